"""The forms in which programs print a value. The search ignores their case and the gaps of `views.GAPS`."""

import base64
import json
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from html.entities import codepoint2name
from itertools import combinations, takewhile
from operator import eq
from urllib.parse import quote, quote_plus

from bench.sanitizer.parts import Pieces
from bench.sanitizer.phones import unmistakable_digits
from bench.sanitizer.private import SHORTEST, Private
from bench.sanitizer.views import squeeze

LEAK_LENGTH = 16
"""This many consecutive characters of a key, past its public prefix, are a leak."""

_BYTE_ESCAPES = (b"%%%02x", b"%%25%02x", b"\\x%02x", b"=%02x", b"\\%03o")
# As JSON, JavaScript, Python's `ascii` and HTML write a character.
_CHARACTER_ESCAPES: tuple[Callable[[str], str], ...] = (
    lambda character: "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"),
    lambda character: f"\\u{{{ord(character):x}}}",
    lambda character: character.encode("unicode_escape").decode(),
    lambda character: f"&#{ord(character)};",
    lambda character: f"&#x{ord(character):02x};",
    lambda character: f"&{codepoint2name.get(ord(character), f'#{ord(character)}')};",
)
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
    if private.kind == "phone":
        # In plain text the phone finder looks for it. Here it is in a dump, wrapped or encoded.
        return _of_value(private.value[1:]) | _of_value(unmistakable_digits(private.value))
    return {form for value in _variants(private.value) for form in _of_value(value)}


def encoded(value: str) -> set[bytes]:
    """In base64 and in hex, where no character stands for itself."""
    raw = value.encode(errors="surrogateescape")
    shortest = _SHORTEST_ENCODED + 2 * (len(raw) < SHORTEST)
    return {squeeze(form) for form in (*_base64(raw), raw.hex().encode()) if len(form) >= shortest}


def _variants(value: str) -> set[str]:
    """The search folds only ASCII's letter case. A Mac stores `ë` as two characters, and DNS as Punycode."""
    if value.isascii():
        return {value}
    cases = (value, value.lower(), value.upper(), value.title())
    variants = {unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD")}
    name, at, domain = value.rpartition("@")
    with suppress(UnicodeError):
        variants.add(name + at + domain.encode("idna").decode())
    return variants


def _of_value(value: str) -> set[bytes]:
    """An address, a domain, an identifier or a path, whole."""
    raw = value.encode(errors="surrogateescape")
    value = raw.decode(errors="replace")
    spellings = {raw, *_escaped(value), _characters(value)}
    spellings.update(form for cased in {value, value.lower(), value.upper()} for form in encoded(cased))
    if len(raw) >= SHORTEST:
        spellings.update(_bytes(raw), _words(raw), [b"".join(f"{byte:08b}".encode() for byte in raw)])
    if not raw.isascii():
        # In UTF-16, read as Latin-1 by mistake, and as `charCodeAt` gives it.
        wide = [value.encode(name) for name in ("utf-16-le", "utf-16-be")]
        spellings.update(wide, (each.decode(errors="replace").encode() for each in wide))
        misread = raw.decode("latin-1")
        spellings.update(map(str.encode, (misread, json.dumps(misread)[1:-1], str([*map(ord, value)])[1:-1])))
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
    listed = (squeeze(form) for form in (_characters(key.value[public:]), *_bytes(secret), *_words(secret)))
    return {
        (squeeze(secret), LEAK_LENGTH),
        *((squeeze(form), LEAK_LENGTH * 4 // 3 - 1) for form in _base64(secret)),
        *((form, len(form) * LEAK_LENGTH // len(secret)) for form in listed),
    }


def _windows(text: bytes, length: int, stride: int = 1) -> Iterator[bytes]:
    return (text[start : start + length] for start in range(0, len(text) - length + 1, stride))


def _characters(text: str) -> bytes:
    """As in `['a', 'b']`."""
    return '","'.join(text).encode()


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


def _escaped(value: str) -> Iterator[bytes]:
    """Encoders differ in which symbols they escape, so each choice is covered. All outside ASCII is one."""
    symbols = sorted({each for each in value if each.isascii() and not each.isalnum()})
    symbols += filter(None, ["".join(each for each in value if not each.isascii())])
    sizes = (
        range(1, len(symbols) + 1)
        if len(symbols) <= _MOST_MIXED_SYMBOLS
        else (1, 2, len(symbols) - 1, len(symbols))
    )
    choices = ["".join(choice) for size in sizes for choice in combinations(symbols, size)]
    by_bytes: list[Callable[[str], str]] = [partial(_byte_by_byte, each) for each in _BYTE_ESCAPES]
    for escape in (*by_bytes, *_CHARACTER_ESCAPES):
        table = {ord(each): escape(each) for each in {*value, *value.lower(), *value.upper()}}
        for chosen in choices:
            yield value.translate({code: table[code] for code in map(ord, chosen)}).encode()
        for cased in {value, value.lower(), value.upper()}:
            yield cased.translate(table).encode()
    # In a form, and in a file's URL, which leaves some symbols as they are.
    yield from (quote_plus(value).encode(), quote(value, safe="/!$&'()*+,:;=@").encode())


def _byte_by_byte(escape: bytes, character: str) -> str:
    return b"".join(escape % byte for byte in character.encode()).decode()
