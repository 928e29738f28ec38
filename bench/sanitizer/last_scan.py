"""The last look at a finished bundle.

It shares no method with the sanitizer, so that one mistake cannot pass both: the sanitizer encodes
the values and searches the text, and this decodes the text and searches for the values.
"""

import base64
import hashlib
import html
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

import phonenumbers

from bench.sanitizer.digests import Hashed
from bench.sanitizer.private import Private

_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{16,}")
_HEX_RUN = re.compile(r"[0-9A-Fa-f]{16,}")
_ENTITY = re.compile(r"&#?\w{1,10};")
_BACKSLASH_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|([^\w\s]))")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,30}[mK]")
_ESCAPED_LINE_END = re.compile(r"(?<![\\ ])\\{1,4}n")
_DUMP_LINE = re.compile(r"\b\d[\da-f]{6,7}(?::((?: \w+)+)|( [^|\n]+))")
_LIST_PUNCTUATION = re.compile(r"[\s,'\"]+|0x")
_DECIMAL_RUN = re.compile(r"\b(?:\d{1,3}[,\s]+){7,}\d{1,3}\b")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ ().-]{1,3}(?=\d)")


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
        decoded = unicodedata.normalize("NFC", "\n".join(_decodings(text))).lower()
        unquoted = unicodedata.normalize("NFC", unquote(plain)).lower()
        sought = (private for private in privates if not isinstance(private, Hashed))
        hits += [(name, private) for private in sought if _is_in(private, plain, unquoted, decoded)]
    return hits


def _is_in(private: Private, plain: str, unquoted: str, decoded: str) -> bool:
    value = unicodedata.normalize("NFC", private.value).lower()
    if private.kind == "host-detail":
        # A short path, such as /root, would turn up in other decodings by chance.
        texts = plain, unquoted
        return any(re.search(re.escape(value) + "(?![a-z0-9])", text) for text in texts if value in text)
    if private.is_guessable and hashlib.sha256(private.value.lower().encode()).hexdigest() in plain:
        return True
    if private.kind == "phone":
        national = str(phonenumbers.parse(value).national_number)
        return (national if len(national) >= 9 else value[1:]) in _BETWEEN_DIGITS.sub("", decoded)
    # A bare word or number may also be one of the bundle's own.
    return not private.is_word and (value in plain or value in decoded)


def _decodings(text: str) -> Iterator[str]:
    unescaped = unquote(_BACKSLASH_ESCAPE.sub(_unescape, text))
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), unescaped)
    yield unescaped
    shown = _COLOUR.sub("", _ESCAPED_LINE_END.sub("\n", unescaped))
    cells = "".join(hexadecimal or other for hexadecimal, other in _DUMP_LINE.findall(shown))
    joined = _LIST_PUNCTUATION.sub("", f"{shown}|{cells}")
    yield from (shown, joined)
    for run in set(_DECIMAL_RUN.findall(shown)):
        yield "".join(chr(int(number)) for number in re.findall(r"\d+", run))
    for run in set(_BASE64_RUN.findall(unescaped)):
        standard = run.replace("-", "+").replace("_", "/")
        for offset in range(4):
            shifted = standard[offset:]
            yield base64.b64decode(shifted + "A" * (-len(shifted) % 4)).decode(errors="replace")
    for run in set(_HEX_RUN.findall(joined)):
        for offset in range(2):
            yield bytes.fromhex(run[offset : len(run) - (len(run) - offset) % 2]).decode(errors="replace")
    # `hexdump` shows each two bytes in reverse.
    words = re.findall(r"\b[\da-f]{4}\b", cells)
    yield b"".join(bytes.fromhex(word)[::-1] for word in words).decode("latin-1")


def _unescape(escape: re.Match[str]) -> str:
    return escape[3] or chr(int(escape[1] or escape[2], 16))
