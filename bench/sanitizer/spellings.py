"""The forms in which programs print a value. The search ignores their case and the gaps of `views.GAPS`."""

import base64
import re
from collections.abc import Iterator
from itertools import combinations, takewhile
from operator import eq

from bench.sanitizer.parts import Pieces
from bench.sanitizer.phones import unmistakable_digits
from bench.sanitizer.private import SHORTEST, Private
from bench.sanitizer.views import squeeze

LEAK_LENGTH = 16
"""This many consecutive characters of a key, past its public prefix, are a leak."""

_ESCAPES = (b"%%%02x", b"%%25%02x", b"\\u%04x", b"\\x%02x", b"&#%d;", b"&#x%02x;", b"=%02x")
# As Buffer, byte arrays, `xxd -i`, `od -b` and C strings show a byte.
_BYTE_FORMATS = (b"%02x", b"%d", b"0x%02x", b"\\x%02x", b"%03o")
# As `hexdump` and `od` show two bytes by default, and as `od -tx4` and `xxd -e` show four.
_WORD_FORMATS = ((2, b"%04x"), (2, b"%06o"), (4, b"%08x"))
_MOST_MIXED_SYMBOLS = 5
# Shorter stretches of base64 or hex would turn up in any lockfile by chance.
_SHORTEST_ENCODED = 8


def of(private: Private) -> set[bytes]:
    """The forms that count only when whole."""
    if isinstance(private, Pieces):
        return _of_pieces(private)
    if private.kind == "host-detail":
        raw = private.value.encode()
        return {raw, raw.replace(b"/", b"%2f"), raw.replace(b" ", b"%20")}
    if private.kind == "phone":
        # In plain text the phone finder looks for it. Here it is in a dump, wrapped or encoded.
        return _of_value(private.value[1:]) | _of_value(unmistakable_digits(private.value))
    return _of_value(private.value)


def _of_value(value: str) -> set[bytes]:
    """An address, a domain or an identifier, whole."""
    raw = value.encode()
    spellings = {*_escaped(raw), _characters(raw)}
    for cased in {value, value.lower(), value.upper()}:
        encoded = (*_base64(cased.encode()), cased.encode().hex().encode())
        spellings.update(
            form for form in encoded if len(form) >= _SHORTEST_ENCODED + 2 * (len(raw) < SHORTEST)
        )
        spellings.update((cased.encode(), cased.encode("unicode_escape")))
    if len(raw) >= SHORTEST:
        spellings.update(_bytes(raw), _words(raw), [b"".join(f"{byte:08b}".encode() for byte in raw)])
    if b"@" in raw:
        spellings.update(
            raw.replace(b"@", between) for between in (b"", b'""', b"[at]", b"(at)", b"&commat;")
        )
    return spellings


def _of_pieces(pieces: Pieces) -> set[bytes]:
    """The windows, and longer ones as bytes: Node prints only the start of a long Buffer."""
    raw = pieces.value.encode()
    longer = [part for part in _windows(raw, _SHORTEST_ENCODED) if part[1:-1].lower() in pieces.windows]
    return {*pieces.windows, *(form for part in longer for form in _bytes(part, _BYTE_FORMATS[:2]))}


def of_secret(key: Private) -> set[tuple[bytes, int]]:
    """The forms of a key past its public prefix, each with the length of the shortest stretch that leaks."""
    public = sum(takewhile(bool, map(eq, key.value, key.shape.partition("{")[0])))
    secret = key.value[public:].encode()
    if len(secret) < LEAK_LENGTH:
        return set()
    listed = (squeeze(form) for form in (_characters(secret), *_bytes(secret), *_words(secret)))
    return {
        (squeeze(secret), LEAK_LENGTH),
        *((squeeze(form), LEAK_LENGTH * 4 // 3 - 1) for form in _base64(secret)),
        *((form, len(form) * LEAK_LENGTH // len(secret)) for form in listed),
    }


def _windows(text: bytes, length: int, stride: int = 1) -> Iterator[bytes]:
    return (text[start : start + length] for start in range(0, len(text) - length + 1, stride))


def _characters(raw: bytes) -> bytes:
    """As in `['a', 'b']`."""
    return b'","'.join(_windows(raw, 1))


def _bytes(raw: bytes, formats: tuple[bytes, ...] = _BYTE_FORMATS) -> Iterator[bytes]:
    return (each * len(raw) % tuple(raw) for each in formats)


def _words(raw: bytes) -> Iterator[bytes]:
    """At each alignment, the little-endian words that lie wholly inside the value."""
    for size, each in _WORD_FORMATS:
        for skipped in range(size):
            words = list(_windows(raw[skipped:], size, stride=size))
            if len(words) * size >= SHORTEST:
                yield b"".join(each % int.from_bytes(word, "little") for word in words)


def _base64(raw: bytes) -> Iterator[bytes]:
    """At each of three alignments, the characters that do not depend on the neighbouring bytes."""
    for offset, skipped in enumerate((0, 2, 3)):
        stable = base64.b64encode(bytes(offset) + raw)[skipped : (offset + len(raw)) * 4 // 3]
        yield stable
        yield stable.translate(bytes.maketrans(b"+/", b"-_"))
        yield stable.replace(b"+", b"%2B").replace(b"/", b"%2F")


def _escaped(raw: bytes) -> Iterator[bytes]:
    """Encoders differ in which symbols they escape, so every choice is covered."""
    parts = re.split(rb"([^0-9A-Za-z])", raw)
    symbols = sorted(set(parts[1::2]))
    sizes = range(1, len(symbols) + 1) if len(symbols) <= _MOST_MIXED_SYMBOLS else (1, len(symbols))
    choices = [choice for size in sizes for choice in combinations(symbols, size)]
    for escape in _ESCAPES:
        for chosen in choices:
            yield b"".join([escape % part[0] if part in chosen else part for part in parts])
        for cased in {raw, raw.lower(), raw.upper()}:
            yield escape * len(cased) % tuple(cased)
