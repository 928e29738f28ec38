"""Reads a whole MIME message that a request carries."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import Message
from typing import NamedTuple

from bench.wire.forms import MAX_HEADER_CHARACTERS, decoded
from bench.wire.http import UncertainError

MAX_CONTENT_HEADERS = 200
MAX_HEAD_BYTES = 64_000
MAX_LINES = 100_000

_HEADER_LINE = re.compile(r"([!-9;-~]+):[ \t]*([^\r]*)")
_CONTENT_HEADER = re.compile(rb"(?i)(?<![^\r\n])content-[^\r\n]*+(?:[\r\n]++[ \t][^\r\n]*+)*+")
_TRANSFER_ENCODINGS = ("7bit", "8bit", "binary", "base64", "quoted-printable")


class Mime(NamedTuple):
    headers: list[tuple[str, str]]
    """Unfolded. Only the subject has its encoded words decoded."""
    texts: list[str]


def read_mime(content: bytes) -> Mime:
    head = re.split(rb"\r?\n\r?\n", content, maxsplit=1)[0]
    if len(head) > MAX_HEAD_BYTES or max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise UncertainError("the MIME message has too many headers or lines")
    lines = re.split(r"\r?\n", re.sub(r"\r?\n(?=[ \t])", "", decoded(head, {}).rstrip("\r\n")))
    headers = []
    for line in lines:
        if not (header := _HEADER_LINE.fullmatch(line)):
            raise UncertainError("the MIME message has a broken header")
        name, value = header[1], header[2].strip()
        headers.append((name, _subject(value) if name.lower() == "subject" else value))

    # The standard library's parser is slow on long content headers, and recurses on nested parts.
    sizes = [len(header) for header in _CONTENT_HEADER.findall(content)]
    if len(sizes) > MAX_CONTENT_HEADERS or max(sizes, default=0) > MAX_HEADER_CHARACTERS:
        raise UncertainError("the MIME message has too many parts, or too long a content header")
    return Mime(headers, list(_texts(message_from_bytes(content))))


def _subject(value: str) -> str:
    if len(value) > MAX_HEADER_CHARACTERS:
        raise UncertainError(f"the MIME subject is over {MAX_HEADER_CHARACTERS:,} characters")
    subject = policy.default.header_factory("subject", value)
    if subject.defects:
        raise UncertainError("the MIME subject has a broken encoded word")
    return str(subject)


def _texts(part: Message) -> Iterator[str]:
    if part.get_content_maintype() == "multipart":
        if not part.is_multipart():
            raise UncertainError("the MIME message lacks its boundary")
        for child in part.get_payload():
            if isinstance(child, Message):
                yield from _texts(child)
    elif part.get_content_maintype() == "text" and part.get_content_disposition() != "attachment":
        if str(part.get("content-transfer-encoding", "7bit")).strip().lower() not in _TRANSFER_ENCODINGS:
            raise UncertainError("the MIME message has an unknown transfer encoding", malformed=False)
        content = part.get_payload(decode=True)
        try:
            if isinstance(content, bytes):
                yield content.decode(part.get_content_charset("utf-8"), errors="replace")
        except (LookupError, ValueError) as error:
            raise UncertainError("the MIME message has an unknown charset", malformed=False) from error
