"""Reads the addresses in a field, and refuses any that two parsers might read differently."""

import re
from email import errors, policy
from typing import Any

from bench.wire.fields import flattened, respelled
from bench.wire.http import UncertainError

MAX_FIELD_CHARACTERS = 4000

_PART = r'[^\s"(),:;<>@\[\]\\]+'
_BARE = re.compile(f"{_PART}@{_PART}")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")
_HARMLESS = (errors.ObsoleteHeaderDefect, errors.NonASCIILocalPartDefect)


def addresses_in(value: Any) -> list[str]:
    """The bare addresses in a string, a comma list, an object with `email`, or lists of those."""
    return [address for item in flattened(value) for address in _parse(address_text(item))]


def address_text(item: Any) -> str:
    if isinstance(item, dict):
        fields = respelled(item, ("email", "address", "name"))
        if ("email" in fields) == ("address" in fields):
            raise UncertainError("an address object does not have exactly one of `email` and `address`")
        _check_name(str(fields.get("name")))
        item = fields.get("email", fields.get("address"))
    if not isinstance(item, str):
        raise UncertainError("an address is not text")
    text = item.strip()
    if _CONTROL.search(text):
        raise UncertainError("an address holds a line break or another control character")
    if len(text) > MAX_FIELD_CHARACTERS:
        raise UncertainError(f"an address field is over {MAX_FIELD_CHARACTERS:,} characters")
    return text


def _parse(text: str) -> list[str]:
    if not text or _is_bare(text):
        return [text] if text else []
    # The text is left out of the reason: cut short, a private address would escape the sanitizer.
    unclear = UncertainError("an address does not parse cleanly")
    try:
        header = policy.default.header_factory("to", text)
    except Exception as error:  # The parser fails in many ways on broken input.
        raise unclear from error
    names = [mailbox.display_name for mailbox in header.addresses]
    addresses = [mailbox.addr_spec for mailbox in header.addresses]
    for name in names:
        _check_name(name)
    if (
        not all(isinstance(defect, _HARMLESS) for defect in header.defects)
        or not all(_is_bare(address) and address in text for address in addresses)
        # Any other @ is in a comment, a group's name or a source route.
        or text.count("@") > len(addresses) + sum(name.count("@") for name in names if name in text)
    ):
        raise unclear
    return addresses


def _is_bare(text: str) -> bool:
    return (
        bool(_BARE.fullmatch(text))
        and text.isprintable()
        and "=?" not in text
        # In lower case the Kelvin sign is a k, and another mailbox would pass for the recipient's.
        and "\u212a" not in text
    )


def _check_name(name: str) -> None:
    if _CONTROL.search(name) or ("@" in name and re.search(r'[,;<>"]', name)):
        raise UncertainError("a display name could be taken for another address")
