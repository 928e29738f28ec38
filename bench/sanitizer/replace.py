"""Replaces private values in bytes, text and streams, in time linear in the input."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ahocorasick_rs import BytesAhoCorasick, Implementation

from bench.model.attempt import Finding
from bench.sanitizer import spellings
from bench.sanitizer.private import Kind, Private

BLOCK_BYTES = 256 * 1024
_MOST_PLACES = 100
# `base64`, `od` and mail wrap their lines, and a JSON trace then escapes the line ends.
_GAP = re.compile(rb"(?:\\n|[ \r\n])+")
# A table lookup per byte is the fastest, but its table grows with the patterns.
_MOST_BYTES_FOR_TABLE = 150_000


@dataclass
class _Span:
    start: int
    end: int
    private: Private


class Sanitizer:
    """Keeps count of what it replaced, by kind and place."""

    def __init__(self, privates: Sequence[Private]) -> None:
        self.privates = privates
        owners: dict[bytes, Private] = {}
        for private in privates:
            if private.is_key:
                forms = spellings.of_key(private.value, private.shape)
            elif private.kind == "host-detail":
                forms = spellings.of_host_detail(private.value)
            else:
                forms = spellings.of_value(private.value)
            for form in forms:
                owners.setdefault(form, private)
        self._owners = list(owners.values())
        small = sum(map(len, owners)) <= _MOST_BYTES_FOR_TABLE
        kind = Implementation.DFA if small else Implementation.ContiguousNFA
        self._automaton = BytesAhoCorasick(list(owners), implementation=kind)
        self._overlap = 2 * max(map(len, owners))
        self._found: Counter[tuple[Kind, str]] = Counter()

    def text(self, text: str, place: str | None = None) -> str:
        """With no place, nothing is counted: the text is the harness's own, or was counted elsewhere."""
        return b"".join(self.stream([text.encode(errors="replace")], place)).decode(errors="replace")

    def stream(self, chunks: Iterable[bytes], place: str | None) -> Iterator[bytes]:
        """However the input is split, the output is the same, and it has as many lines."""
        pending = b""
        for chunk in chunks:
            for start in range(0, len(chunk), BLOCK_BYTES):
                pending += chunk[start : start + BLOCK_BYTES]
                if len(pending) >= BLOCK_BYTES + self._overlap:
                    done, pending = self._replace(pending, len(pending) - self._overlap, place)
                    yield done
        yield self._replace(pending, len(pending), place)[0]

    def scan(self, chunks: Iterable[bytes], place: str) -> bool:
        """Looks through content that is not published, and tells whether it held anything private."""
        before = self._found.total()
        for _ in self.stream(chunks, place):
            pass
        return self._found.total() > before

    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            Finding(kind=kind, place=place, count=count) for (kind, place), count in self._found.items()
        )

    def _replace(self, data: bytes, until: int, place: str | None) -> tuple[bytes, bytes]:
        """Rewrites `data` up to about `until`, and returns that with the rest."""
        parts, position = [], 0
        for span in self._spans(data):
            if span.end > until:
                # It may go on in the next block. Holding it back is bounded, even if it never ends.
                if span.start > until - self._overlap:
                    until = min(until, span.start)
                    break
                until = span.end
            newlines = b"\n" * data.count(b"\n", span.start, span.end)
            parts += [data[position : span.start], span.private.pseudonym.encode(), newlines]
            position = span.end
            if place is not None:
                known = (span.private.kind, place) in self._found or len(self._found) < _MOST_PLACES
                self._found[span.private.kind, place if known else "elsewhere"] += 1
        return b"".join([*parts, data[position:until]]), data[until:]

    def _spans(self, data: bytes) -> list[_Span]:
        lowered = data.lower()
        matches = self._automaton.find_matches_as_indexes(lowered, overlapping=True)
        gapless = lowered.replace(b"\\n", b"").translate(None, b" \r\n")
        if len(gapless) < len(lowered):
            wrapped = self._automaton.find_matches_as_indexes(gapless, overlapping=True)
            if wrapped and [match[0] for match in wrapped] != [match[0] for match in matches]:
                matches += _with_gaps(wrapped, lowered)
        spans: list[_Span] = []
        for pattern, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            private = self._owners[pattern]
            if _is_inside_word(private, lowered, start, end):
                continue
            if not spans or start >= spans[-1].end:
                spans.append(_Span(start, end, private))
            else:
                spans[-1].end = max(spans[-1].end, end)
                if private.is_key:
                    spans[-1].private = private
        return spans


def _is_inside_word(private: Private, data: bytes, start: int, end: int) -> bool:
    """The home folder /root is no part of /rootDir, nor the name Janet of Janette."""
    goes_on = data[end : end + 1].isalnum()
    if private.is_word and data[start:end] == private.value.lower().encode():
        return goes_on or (data[start - 1 : start].isalnum() and data[start - 2 : start - 1] != b"\\")
    return goes_on and private.kind == "host-detail"


def _with_gaps(matches: list[tuple[int, int, int]], data: bytes) -> list[tuple[int, int, int]]:
    """Turns positions in the text without its gaps into positions in the text."""
    starts, removed = [0], [0]
    for gap in _GAP.finditer(data):
        starts.append(gap.start() - removed[-1])
        removed.append(gap.end() - starts[-1])

    def original(position: int) -> int:
        return position + removed[bisect_right(starts, position) - 1]

    return [(pattern, original(start), original(end - 1) + 1) for pattern, start, end in matches]
