"""URL-encoded and multipart forms, read more strictly than any server does."""

import re
from collections.abc import Collection, Iterable
from email.message import Message
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from bench.wire.fields import fold
from bench.wire.http import UncertainError

MAX_FIELDS = 2000
MAX_HEADER_CHARACTERS = 2000

Field = tuple[str, str | bytes]
"""A file's content is bytes."""


def header_parameters(value: str) -> tuple[str, dict[str, str]]:
    """The main value and the parameters of a Content-Type or Content-Disposition."""
    if len(value) > MAX_HEADER_CHARACTERS or not value.replace("\t", " ").isprintable():
        raise UncertainError("a content header is too long or holds a control character")
    if re.search(r"(?i);\s*(?!filename\*)[\w-]+\*", value):
        raise UncertainError("a content header has an encoded parameter", malformed=False)
    holder = Message()
    holder["content-type"] = re.sub(r"(?i)(;\s*filename)\*", r"\1-encoded", value)
    (main, _), *pairs = holder.get_params() or [("", "")]
    parameters = {name.lower(): collapse_rfc2231_value(text) for name, text in pairs if name}
    if len(parameters) < sum(bool(name) for name, _ in pairs):
        raise UncertainError("a content header repeats a parameter")
    return main.lower(), parameters


def decoded(content: bytes, parameters: dict[str, str]) -> str:
    charset = parameters.get("charset", "utf-8").lower()
    agrees_with_utf8 = content.isascii() and charset in ("us-ascii", "iso-8859-1", "latin1", "windows-1252")
    if charset not in ("utf-8", "utf8") and not agrees_with_utf8:
        raise UncertainError(f"the charset {charset[:40]!r} is not supported", malformed=False)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise UncertainError("the body is not valid UTF-8") from error


def urlencoded_fields(text: str, names: Collection[str]) -> list[Field]:
    """`names` are those that matter, folded."""
    # Older servers take a semicolon for an ampersand.
    if any(stem(unquote_plus(name)) in names for name in re.findall(r";([^=&;]*)=", text)):
        raise UncertainError("a semicolon in the form may start another field")
    try:
        return list(parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS))
    except ValueError as error:
        raise UncertainError(f"the form is not valid UTF-8, or has over {MAX_FIELDS:,} fields") from error


def multipart_fields(body: bytes, boundary: str) -> list[Field]:
    # The standard library's parser forgives stray delimiters, which could hide a field from us.
    delimiter = b"--" + boundary.encode()
    if not boundary or not 0 < body.count(delimiter) <= MAX_FIELDS:
        raise UncertainError(f"the multipart body lacks its boundary, or has over {MAX_FIELDS:,} parts")
    preamble, *parts, end = body.split(delimiter)
    newline = b"\r\n" if not parts or parts[0].startswith(b"\r\n") else b"\n"
    if (
        (preamble and not preamble.endswith(newline))
        or end.rstrip() != b"--"
        or not all(part.startswith(newline) and part.endswith(newline) for part in parts)
    ):
        raise UncertainError("the multipart body is cut short or has a stray boundary")
    return [_part(part[len(newline) : -len(newline)], newline) for part in parts]


def as_document(fields: Iterable[Field]) -> dict[str, Any]:
    """A repeated field, or `to[0]`, makes a list. `h:Cc` becomes `Cc` in an object named `h`."""
    values: dict[str, list[Any]] = {}
    for name, value in fields:
        name, indexed, _ = name.partition("[")
        values.setdefault(name, []).append([value] if indexed else value)
    document: dict[str, Any] = {}
    for name, given in values.items():
        prefix, colon, rest = name.partition(":")
        if colon and prefix in values:
            raise UncertainError(f"{prefix[:40]!r} is both a field and a prefix")
        holder = document.setdefault(prefix, {}) if colon else document
        holder[rest if colon else name] = given[0] if len(given) == 1 else given
    return document


def stem(name: str) -> str:
    """The key under which a field ends up in the document, folded."""
    return fold(re.split(r"[\[:]", name, maxsplit=1)[0])


def _part(part: bytes, newline: bytes) -> Field:
    head, separator, content = part.partition(newline * 2)
    if not separator or len(head) > MAX_HEADER_CHARACTERS:
        raise UncertainError("a multipart field has no headers, or too many")
    headers = HeaderParser().parsestr(decoded(head, {}))
    dispositions = headers.get_all("content-disposition", [])
    repeated = len({name.lower() for name in headers}) < len(headers)
    if headers.defects or headers.get_payload() or repeated or not dispositions:
        raise UncertainError("a multipart field has broken headers")
    kind, parameters = header_parameters(re.sub(r"\r?\n", "", dispositions[0]))
    name = parameters.get("name", "")
    if (
        kind != "form-data"
        or not name
        or re.search(r'[\\"%]', name)
        or re.search(r'\bname="[^"]*\\', dispositions[0])
    ):
        raise UncertainError("a multipart field has no plain name")
    if headers.get("content-transfer-encoding", "binary").strip().lower() not in ("7bit", "8bit", "binary"):
        raise UncertainError("a multipart field has a transfer encoding", malformed=False)
    if "filename" in parameters or "filename-encoded" in parameters:
        return name, content
    return name, decoded(content, header_parameters(headers.get("content-type", ""))[1])
