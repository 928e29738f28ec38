"""The forms in which programs print a value. All are in lower case, since the search ignores case."""

import base64
from collections.abc import Callable, Iterator
from itertools import combinations, takewhile
from operator import eq

LEAK_LENGTH = 16
"""This many consecutive characters of a key, past its public prefix, are a leak."""

_ESCAPES: tuple[Callable[[int], bytes], ...] = (
    lambda byte: b"%%%02x" % byte,
    lambda byte: b"%%25%02x" % byte,
    lambda byte: b"\\u%04x" % byte,
    lambda byte: b"\\\\u%04x" % byte,
    lambda byte: b"\\x%02x" % byte,
    lambda byte: b"&#%d;" % byte,
    lambda byte: b"&#x%02x;" % byte,
    lambda byte: b"=%02x" % byte,
    lambda byte: b"\\%c" % byte,
    lambda byte: b"\\\\%c" % byte,
)
_MOST_MIXED_SYMBOLS = 5
# Shorter stretches of base64 or hex would turn up in any lockfile by chance.
_SHORTEST_ENCODED = 8


def of_value(value: str) -> set[bytes]:
    """An address, a domain or an identifier, whole."""
    spellings: set[bytes] = set()
    for cased in {value, value.lower(), value.upper()}:
        raw = cased.encode()
        spellings.update(
            form for form in (*_base64(raw), raw.hex().encode()) if len(form) >= _SHORTEST_ENCODED
        )
        spellings.update(_escaped(raw))
        spellings.add(cased.encode("unicode_escape"))
    spellings.add(value.encode("utf-16-le").removesuffix(b"\0"))
    return {spelling.lower() for spelling in spellings}


def of_host_detail(value: str) -> set[bytes]:
    """A path or a host's name, as tools print them: plain, in JSON or in a URL."""
    raw = value.encode().lower()
    return {raw, raw.replace(b"/", b"\\/"), raw.replace(b"/", b"%2f"), raw.replace(b" ", b"%20")}


def of_key(key: str, shape: str) -> set[bytes]:
    """A key, whole or in any piece that is long enough to matter."""
    public = sum(takewhile(bool, map(eq, key, shape.partition("{")[0])))
    secret = key[public:].encode()
    spellings = of_value(key)
    if len(secret) >= LEAK_LENGTH:
        spellings.update(_pieces(secret, LEAK_LENGTH))
        spellings.update(_pieces(secret.hex().encode(), 2 * LEAK_LENGTH, stride=2))
        for encoded in _base64(secret):
            spellings.update(_pieces(encoded, LEAK_LENGTH * 4 // 3 - 1))
    return {spelling.lower() for spelling in spellings}


def _pieces(text: bytes, length: int, stride: int = 1) -> Iterator[bytes]:
    return (text[start : start + length] for start in range(0, len(text) - length + 1, stride))


def _base64(raw: bytes) -> Iterator[bytes]:
    """At each of three alignments, the characters that do not depend on the neighbouring bytes."""
    for offset, skipped in enumerate((0, 2, 3)):
        stable = base64.b64encode(bytes(offset) + raw)[skipped : (offset + len(raw)) * 4 // 3]
        yield stable
        yield stable.translate(bytes.maketrans(b"+/", b"-_"))
        yield stable.replace(b"+", b"%2B").replace(b"/", b"%2F")


def _escaped(raw: bytes) -> Iterator[bytes]:
    """Encoders differ in which symbols they escape, so every choice is covered."""
    symbols = sorted({byte for byte in raw if not bytes([byte]).isalnum()})
    sizes = range(1, len(symbols) + 1) if len(symbols) <= _MOST_MIXED_SYMBOLS else (1, len(symbols))
    choices = [set(choice) for size in sizes for choice in combinations(symbols, size)]
    yield raw
    for escape in _ESCAPES:
        for chosen in choices:
            yield b"".join(escape(byte) if byte in chosen else bytes([byte]) for byte in raw)
    for escape in _ESCAPES:
        yield b"".join(map(escape, raw))
