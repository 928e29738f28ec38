"""Digests of private values. A phone number or an address has so few candidates that its hash gives it away.

Each becomes the same digest of the value's pseudonym, so a check that compares two hashes still holds.
"""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.sanitizer.phones import national_pseudonym, unmistakable_digits
from bench.sanitizer.private import Private
from bench.sanitizer.views import View, agreement, follows_word

_COMMON = ("md5", "sha1", "sha256", "sha512")
_RARE = sorted(
    {name for name in hashlib.algorithms_guaranteed if name not in _COMMON and "shake" not in name}
    | hashlib.algorithms_available & {"ripemd160", "sha512_256"}
)
_ANCHOR = 6
# A shorter stretch counts only as a word of its own.
_UNMISTAKABLE, _UNMISTAKABLE_WITH_GAPS = 10, 16
_REST_OF_UUID = re.compile(rb"(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)


class Hashed(Private):
    """Text that is published with pseudonyms in it, so that only its digest would give anything away."""


@dataclass(frozen=True)
class DigestEnd:
    """Either end of one digest in one encoding, since programs often print only its start or its end."""

    private: Private
    form: bytes
    pseudonym: str
    offset: int

    @property
    def anchor(self) -> bytes:
        return self.form[self.offset : self.offset + _ANCHOR]

    def around(self, view: View, at: int) -> tuple[int, int, str] | None:
        """Start, end and pseudonym of the stretch of this digest whose anchor is at `view.text[at]`."""
        source, (start, end) = view.source, agreement(view.text, at, self.form, self.offset)
        first, anchor = self.offset - (at - start), view.span(at, at + 1)[0]
        margin = max(0, anchor - len(self.form))
        near = source[margin : anchor + len(self.form)].lower()
        left, right = (margin + each for each in agreement(near, anchor - margin, self.form, self.offset))
        # Across a gap, the next word may agree for a letter or two by chance.
        if end - start >= max(_UNMISTAKABLE_WITH_GAPS, right - left + 4) or self.form == view.text[start:end]:
            return *view.span(start, end), self.pseudonym[first : first + end - start]
        is_word = not follows_word(source, left) and not source[right : right + 1].isalnum()
        if right - left < (_ANCHOR + source[left:right].isdigit() if is_word else _UNMISTAKABLE):
            return None
        if right - left == 8 and (rest := _REST_OF_UUID.match(source, right)):
            cuts = ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32))
            return left, rest.end(), "-".join(self.pseudonym[a:b] for a, b in cuts)
        first = self.offset - (anchor - left)
        return left, right, self.pseudonym[first : first + right - left]


def digests_of(private: Private, *, thorough: bool) -> Iterator[DigestEnd]:
    """Unless `thorough`, only the common ones of the value in lower case, as an avatar's address has."""
    pairs = {private.value.lower(): private.pseudonym.lower()}
    if isinstance(private, Hashed):
        pairs = {private.value: private.pseudonym}
    elif thorough:
        # Each has a pseudonym of its own, or a hash of the wrong letter case would read as the right one.
        pairs.setdefault(private.value, private.pseudonym.title() + " ")
        pairs.setdefault(private.value.upper(), private.pseudonym.upper() + " ")
        if private.kind == "phone":
            pairs[unmistakable_digits(private.value)] = national_pseudonym(private)
            pairs[private.value[1:]] = private.pseudonym[1:]
    for value, pseudonym in pairs.items():
        yield from _digests(
            private,
            value,
            pseudonym,
            [*_COMMON, *_RARE, "crc32"] if thorough else _COMMON[:3],
            has_ends=thorough,
        )
        # As `echo` and `JSON.stringify` hand it on.
        for wrap in ("{}\n".format, json.dumps) if thorough else ():
            yield from _digests(private, wrap(value), wrap(pseudonym), _COMMON[:3])


def salted(private: Private, salt: str) -> Iterator[Hashed]:
    """The value joined to a public one, as in an idempotency key."""
    for between in ("", ":", "|", "-", "_", " ", "\n"):
        yield Hashed(salt + between + private.value, private.kind, salt + between + private.pseudonym)
        yield Hashed(private.value + between + salt, private.kind, private.pseudonym + between + salt)


def _digests(
    private: Private, value: str, pseudonym: str, algorithms: Sequence[str], *, has_ends: bool = False
) -> Iterator[DigestEnd]:
    for name in algorithms:
        for form, shown in dict(
            zip(_encodings(name, value), _encodings(name, pseudonym), strict=True)
        ).items():
            # Each anchor slows the search, and only the usual digests are printed by their ends.
            offsets = {0, len(form) - _ANCHOR} if has_ends and name in _COMMON else {0}
            for offset in offsets if len(form) >= _ANCHOR else ():
                yield DigestEnd(private, form.lower().encode(), re.sub("%2.", "-", shown), offset)


def _encodings(algorithm: str, text: str) -> list[str]:
    data = text.encode(errors="replace")
    if algorithm == "crc32":
        return [f"{zlib.crc32(data):08x}", str(zlib.crc32(data))]
    digest = hashlib.new(algorithm, data, usedforsecurity=False).digest()
    standard, for_urls = (
        each(digest).decode().rstrip("=") for each in (base64.b64encode, base64.urlsafe_b64encode)
    )
    return [digest.hex(), standard.replace("+", "%2B").replace("/", "%2F"), for_urls, standard]
