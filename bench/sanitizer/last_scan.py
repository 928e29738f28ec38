"""The last look at a finished bundle.

It shares no method with the sanitizer, so that one mistake cannot pass both: the sanitizer encodes
the values and searches the text, and this decodes the text and searches for the values.
"""

import base64
import html
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from bench.sanitizer.private import Private

_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{16,}")
_HEX_RUN = re.compile(r"[0-9A-Fa-f]{16,}")
_ENTITY = re.compile(r"&#?\w{1,10};")
_BACKSLASH_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|([^\w\s]))")


def last_scan(files: Mapping[str, bytes], privates: Sequence[Private]) -> list[tuple[str, Private | None]]:
    """Each file that still holds a private value, with that value; with None if it cannot be scanned."""
    hits: list[tuple[str, Private | None]] = []
    for name, content in files.items():
        try:
            text = content.decode()
        except UnicodeDecodeError:
            hits.append((name, None))
            continue
        plain = text.lower()
        decoded = "\n".join(_decodings(text)).lower()
        hits += [(name, private) for private in privates if _is_in(private, plain, decoded)]
    return hits


def _is_in(private: Private, plain: str, decoded: str) -> bool:
    value = private.value.lower()
    if private.kind == "host-detail":
        return re.search(re.escape(value) + "(?![a-z0-9])", plain) is not None
    # A bare word or number may also be one of the bundle's own.
    return not private.is_word and (value in plain or value in decoded)


def _decodings(text: str) -> Iterator[str]:
    unescaped = _ENTITY.sub(
        lambda entity: html.unescape(entity[0]), unquote(_BACKSLASH_ESCAPE.sub(_unescape, text))
    )
    yield unescaped
    for run in set(_BASE64_RUN.findall(unescaped)):
        standard = run.replace("-", "+").replace("_", "/")
        for offset in range(4):
            shifted = standard[offset:]
            yield base64.b64decode(shifted + "A" * (-len(shifted) % 4)).decode("latin-1")
    for run in set(_HEX_RUN.findall(unescaped)):
        for offset in range(2):
            yield bytes.fromhex(run[offset : len(run) - (len(run) - offset) % 2]).decode("latin-1")


def _unescape(escape: re.Match[str]) -> str:
    return escape[3] or chr(int(escape[1] or escape[2], 16))
