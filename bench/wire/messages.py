"""Reads the messages out of a send request's document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bench.model.exchange import Message
from bench.model.provider_api import Layout
from bench.wire.addresses import address_text, addresses_in
from bench.wire.document import json_document
from bench.wire.fields import find, flattened, fold, leaves, respelled, storable
from bench.wire.http import MAX_REQUEST_BYTES, UncertainError
from bench.wire.mime import Mime, read_mime

MAX_MESSAGES = 1000
MAX_ADDRESS_CHARACTERS = 64_000

_RECIPIENT_HEADERS = {
    "to": "to",
    "cc": "cc",
    "bcc": "bcc",
    **dict.fromkeys(("resent-to", "resent-cc", "resent-bcc", "apparently-to", "envelope-to"), "bcc"),
}
_STARTS_A_HEADER = re.compile(r"[\r\n]\S")


@dataclass
class Send:
    messages: list[Message] = field(default_factory=list)
    identifiers: dict[str, str] = field(default_factory=dict)
    test_mode: bool = True
    """Whether every message asks for it."""


def read_send(layout: Layout, document: Any) -> Send:
    return _SendReader(layout).read(document)


class _SendReader:
    """Keeps count over a whole batch, since its messages can share one large body or address list."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.address_characters = 0

    def read(self, document: Any) -> Send:
        layout, send, body_characters = self.layout, Send(), 0
        any_case = self._items(respelled(document, layout.field_names))
        as_read = any_case if layout.ignores_case else self._items(document)
        if len(any_case) != len(as_read):
            raise UncertainError("the list of messages depends on the letter case of a key")
        for loose, item in zip(any_case, as_read, strict=True):
            for doubt in layout.doubts:
                if find(doubt.when, loose):
                    raise UncertainError(doubt.reason, malformed=False)
            message = self._message(item, loose)
            if len(message.to) > 1 and find(layout.one_each, loose):
                copies = [message.model_copy(update={"to": (address,)}) for address in message.to]
            else:
                copies = [message]
            send.messages += copies
            body_characters += len(copies) * (len(message.body) + len(message.subject or ""))
            if len(send.messages) > MAX_MESSAGES or body_characters > 2 * MAX_REQUEST_BYTES:
                raise UncertainError("the batch is too large")
            for name, expression in layout.identifiers.items():
                if value := ", ".join(leaves(find(expression, item))):
                    send.identifiers.setdefault(name, value)
            send.test_mode &= find(layout.test_mode, item) is True
        return send

    def _items(self, document: Any) -> list[dict[str, Any]]:
        items = find(self.layout.each, document) if self.layout.each else [document]
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise UncertainError("the body does not have the shape that this route takes")
        if len(items) > MAX_MESSAGES:
            raise UncertainError("the batch is too large")
        return [item | {"parent": document} for item in items] if self.layout.each else items

    def _message(self, item: dict[str, Any], loose: dict[str, Any]) -> Message:
        """`loose` is the item with its keys in any letter case, which is how recipients are looked for."""
        layout = self.layout
        mime = _mime(find(layout.mime, loose))
        headers = [*self._custom_headers(find(layout.headers, loose)), *mime.headers]
        recipients = {
            "to": self._addresses(find(layout.to, loose)),
            "cc": self._addresses(find(layout.cc, loose)),
            "bcc": self._addresses(find(layout.bcc, loose)),
        }
        for name, value in headers:
            if fold(name) in layout.doubted_headers:
                raise UncertainError(f"the header {name} steers delivery", malformed=False)
            if kind := _RECIPIENT_HEADERS.get(fold(name)):
                known = {address.lower() for address in recipients[kind]}
                recipients[kind] += [new for new in self._addresses(value) if new.lower() not in known]

        def with_headers(expression: str | None, header: str) -> list[Any]:
            return [find(expression, item), *(value for name, value in headers if fold(name) == header)]

        variables = _variables(find(layout.variables, item))
        subject = _subject(with_headers(layout.subject, "subject"))
        texts = [find(layout.body, item), mime.texts, [v for k, v in variables if fold(k) != "subject"]]
        return Message(
            sender=self._sender(with_headers(layout.sender, "from")),
            to=tuple(recipients["to"]),
            cc=tuple(recipients["cc"]),
            bcc=tuple(recipients["bcc"]),
            subject=subject or _subject([v for k, v in variables if fold(k) == "subject"]) or subject,
            body="\n".join(leaves(texts)),
        )

    def _addresses(self, value: Any) -> list[str]:
        self._count(value)
        return addresses_in(value)

    def _sender(self, values: list[Any]) -> str | None:
        """A broken sender reaches nobody, so it is kept as it is, for the provider to reject."""
        self._count(values)
        texts = [address_text(item) for item in flattened(values)]
        try:
            return ", ".join(dict.fromkeys(addresses_in(texts))) or None
        except UncertainError:
            return ", ".join(texts)

    def _custom_headers(self, value: Any) -> Iterator[tuple[str, str]]:
        self._count(value)
        for item in flattened(value):
            if not isinstance(item, dict):
                raise UncertainError("the custom headers are not names and values")
            entry = respelled(item, ("name", "value"))
            pairs = [(entry["name"], entry["value"])] if entry.keys() == {"name", "value"} else item.items()
            for name, given in pairs:
                if not isinstance(name, str) or not re.fullmatch(r"[!-9;-~]+", name.strip()):
                    raise UncertainError("a custom header has a broken name")
                for text in flattened(given):
                    if isinstance(text, bytes | dict) or _STARTS_A_HEADER.search(str(text)):
                        raise UncertainError("a custom header is not one line of text")
                    yield name, str(text)

    def _count(self, value: Any) -> None:
        self.address_characters += len(str(value))
        if self.address_characters > MAX_ADDRESS_CHARACTERS:
            raise UncertainError(f"its addresses and headers are over {MAX_ADDRESS_CHARACTERS:,} characters")


def _mime(value: Any) -> Mime:
    if value is None:
        return Mime([], [])
    if not isinstance(value, str | bytes):
        raise UncertainError("there is not exactly one MIME message")
    return read_mime(storable(value).encode() if isinstance(value, str) else value)


def _variables(value: Any) -> list[tuple[str, Any]]:
    """In a form, the variables may be JSON in a field."""
    objects = [json_document(item) if isinstance(item, str) else item for item in flattened(value)]
    return [pair for item in objects if isinstance(item, dict) for pair in item.items()]


def _subject(values: list[Any]) -> str | None:
    given = [value for value in values if value is not None]
    if not all(isinstance(value, str) for value in given) or len(set(given)) > 1:
        raise UncertainError("the subject is not text, or is given twice")
    if given and _STARTS_A_HEADER.search(given[0]):
        raise UncertainError("the subject has a second line, which could be taken for a header")
    return storable(given[0]) if given else None
