"""Finds where private values stand in a block of bytes, in time linear in its length."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ahocorasick_rs import BytesAhoCorasick, Implementation

from bench.sanitizer import spellings
from bench.sanitizer.digests import DigestEnd, Hashed, digests_of
from bench.sanitizer.masks import Mask
from bench.sanitizer.parts import Pieces
from bench.sanitizer.phones import PhoneFinder, national_pseudonym
from bench.sanitizer.private import Private
from bench.sanitizer.views import (
    MOST_BYTES_PER_CHARACTER,
    DumpView,
    View,
    agreement,
    as_displayed,
    follows_word,
    squeeze,
)

# A table lookup per byte is the fastest search, but the table grows with the patterns and is slow to make.
_MOST_BYTES_FOR_TABLE = 150_000
_BYTES_WORTH_A_TABLE = 4_000_000
# The account's own values come first, and replies may disclose hundreds more.
_MOST_THOROUGH = 12
_LEAST_REACH = 1000
# A shorter word may also be two ordinary ones with a space between them.
_SHORTEST_WRAPPED_WORD = 10
_LIST_OF_NUMBERS = re.compile(rb"\d{1,3}(?:,[\s\0]*\d{1,3}){4,}")


@dataclass
class Span:
    start: int
    end: int
    private: Private
    pseudonym: str


@dataclass(frozen=True)
class _Anchor:
    """A short part of one form of a key. Any stretch that is long enough to leak holds a whole anchor."""

    key: Private
    form: bytes
    offset: int
    shortest: int

    def stretch(self, text: bytes, at: int) -> tuple[int, int] | None:
        """How far the text agrees with the form around this anchor, if that is far enough."""
        start, end = agreement(text, at, self.form, self.offset)
        if end - start < self.shortest:
            return None
        # In a list of characters, the outer quotes stay.
        return end - len(text[start:end].lstrip(b'"')), start + len(text[start:end].rstrip(b'"'))


class Matcher:
    """Looks for all forms at once, in the text without its gaps."""

    def __init__(self, privates: Sequence[Private]) -> None:
        self._owners: dict[bytes, Private] = {}
        self._anchors: dict[bytes, list[_Anchor]] = {}
        self._digests: dict[bytes, list[DigestEnd]] = {}
        self._masks: dict[bytes, list[Mask]] = {}
        self._add_disguises([each for each in privates if each.is_guessable and not isinstance(each, Pieces)])
        privates = [private for private in privates if not isinstance(private, Hashed)]
        for private in sorted(privates, key=lambda private: isinstance(private, Pieces)):
            for form in spellings.of(private):
                self._owners.setdefault(squeeze(form), private)
            for form, shortest in spellings.of_secret(private) if private.is_key else ():
                length = shortest // 2
                for offset in range(0, len(form) - length + 1, length):
                    anchor = _Anchor(private, form, offset, shortest)
                    self._anchors.setdefault(form[offset : offset + length], []).append(anchor)
        self._forms = list(self._owners | self._anchors | self._digests | self._masks)
        self._automaton = BytesAhoCorasick(self._forms, implementation=Implementation.ContiguousNFA)
        self._until_table = (
            _BYTES_WORTH_A_TABLE if sum(map(len, self._forms)) <= _MOST_BYTES_FOR_TABLE else math.inf
        )
        phones = [private for private in privates if private.kind == "phone"]
        self._phones = PhoneFinder(phones) if phones else None
        self.reach = max([_LEAST_REACH, *(MOST_BYTES_PER_CHARACTER * len(each.value) for each in privates)])
        """No occurrence of a value, or of its digest, is longer."""

    def _add_disguises(self, privates: list[Private]) -> None:
        thorough = [private for private in privates if not isinstance(private, Hashed)][:_MOST_THOROUGH]
        for private in privates:
            for digest in digests_of(private, thorough=private in thorough):
                self._digests.setdefault(digest.anchor, []).append(digest)
        for mask in map(Mask, thorough):
            for anchor in set(mask.anchors()):
                self._masks.setdefault(anchor, []).append(mask)

    def spans(self, data: bytes) -> list[Span]:
        """In order and without overlap. Of values that overlap, a key wins, and otherwise the first."""
        self._until_table -= len(data)
        if self._until_table < 0:
            self._automaton = BytesAhoCorasick(self._forms, implementation=Implementation.DFA)
            self._until_table = math.inf
        source = as_displayed(data)
        found = [Span(*phone) for phone in self._phones.find(source)] if self._phones else []
        found += self._in_view(View(source))
        if dump := DumpView.of(data):
            found += self._in_view(dump)
        merged: list[Span] = []
        for span in sorted(found, key=lambda span: (span.start, -span.end, isinstance(span.private, Pieces))):
            if not merged or span.start >= merged[-1].end:
                merged.append(span)
                continue
            merged[-1].end = max(merged[-1].end, span.end)
            if span.private.is_key:
                merged[-1].private, merged[-1].pseudonym = span.private, span.pseudonym
        for span in merged:
            # A list of bytes stays a list of bytes, or the JSON around it would break.
            if _LIST_OF_NUMBERS.fullmatch(source, span.start, span.end):
                span.pseudonym = ",".join(map(str, span.pseudonym.encode()))
            while span.start and source[span.start - 1] == ord("\\"):
                span.start -= 1
        return merged

    def _in_view(self, view: View) -> Iterator[Span]:
        matches = self._automaton.find_matches_as_indexes(view.text, overlapping=True)
        covered = covered_by_key = 0
        for index, start, end in sorted(matches, key=lambda match: (match[1], -match[2], match[0])):
            form = self._forms[index]
            for anchor in self._anchors.get(form, ()) if end > covered_by_key else ():
                if stretch := anchor.stretch(view.text, start):
                    covered_by_key = max(covered_by_key, stretch[1])
                    yield Span(*view.span(*stretch), anchor.key, anchor.key.pseudonym)
            for digest in self._digests.get(form, ()):
                if found := digest.around(view, start):
                    yield Span(found[0], found[1], digest.private, found[2])
            for mask in self._masks.get(form, ()):
                for shown in mask.around(view.source, *view.span(start, end)):
                    yield Span(*shown, mask.private, f"[masked-{mask.private.kind}]")
            private = self._owners.get(form)
            if private is None or (end <= covered and not private.is_key):
                continue
            if span := self._span(private, form, view, *view.span(start, end)):
                covered = max(covered, end)
                yield span

    def _span(self, private: Private, form: bytes, view: View, start: int, end: int) -> Span | None:
        """None if the match is only a chance likeness."""
        source = view.source
        if isinstance(private, Pieces) and form in private.windows:
            piece = private.around(source, start, end)
            return piece and Span(piece[0], piece[1], private, piece[2])
        goes_on = source[end : end + 1].isalnum()
        # The home folder /root is no part of /rootDir, nor the name Janet of Janette.
        if private.kind == "host-detail" and goes_on and form not in spellings.encoded(private.value):
            return None
        if private.is_word and form == squeeze(private.value.lower().encode()):
            if squeeze(source[start:end], b"\0\\") != form:
                if len(form) < _SHORTEST_WRAPPED_WORD and not isinstance(view, DumpView):
                    return None
            elif goes_on or follows_word(source, start):
                return None
        return Span(
            start, end, private, national_pseudonym(private) if private.kind == "phone" else private.pseudonym
        )
