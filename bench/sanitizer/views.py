"""Text without what tools put between a value's characters, and the way back to positions in the text."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import takewhile
from operator import eq
from string import ascii_lowercase, ascii_uppercase

GAPS = b" \t\r\n\0\\,:"
"""Wrapped lines, UTF-16, escaping backslashes, and the separators of byte lists."""

MOST_BYTES_PER_CHARACTER = 40
"""Enough for a character with colour codes of its own, inside JSON."""

_FOLDED = bytes.maketrans(f"{ascii_uppercase}'".encode(), f'{ascii_lowercase}"'.encode())
_SEQUENCE = rb"(?:\[[0-9;:?]{0,24}[A-Za-z]|\(B)"
TERMINAL_ESCAPE = re.compile(rb"\x1b" + _SEQUENCE)
# Two patterns, since a search is fast only if it starts with one fixed character.
_TERMINAL_ESCAPES = {b"\x1b": TERMINAL_ESCAPE, b"\\": re.compile(rb"\\(?:u001[bB]|x1[bB]|033|e)" + _SEQUENCE)}
_STRIDE = 256
_ENDS_WITH_ESCAPE = re.compile(rb"(?:\\[a-z]|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|%(?:25)?[0-9a-f]{2})$", re.I)

# An offset, then the cells of `xxd`, of a dump with a text column between bars, or of any other `od`.
# Inside JSON a row ends with an escaped line end, which is also how `od -c` shows one.
_ROW = re.compile(
    rb"0(?<![0-9.-]0)[0-9a-f]{5,7}+(?=[: ])"
    rb"(?::((?: [0-9a-f]{2,8}){1,64})"
    rb"|((?: {1,2}[0-9a-f]{2,8}){1,64}+) +[|>]"
    rb"|( (?:(?!\\n0|(?<![ \\])\\n {7})[^\n]){1,200}))",
    re.I,
)
# With two output types, `od` prints a second line for each row.
_REST_OF_ROW = re.compile(rb"[^\n]{0,200}(?:\n {7}[^\n]{0,200})?")
_REST_OF_ROW_IN_JSON = re.compile(rb'(?:\\[^n]|\\n {7}|[^\n"\\]){0,400}')
_MOST_BETWEEN_ROWS = 400


def squeeze(text: bytes, gaps: bytes = GAPS) -> bytes:
    """In lower case, with one kind of quote, and without the gaps."""
    return text.translate(_FOLDED, gaps)


def agreement(text: bytes, at: int, form: bytes, offset: int) -> tuple[int, int]:
    """The longest stretch of `text` around `at` that equals `form` around `offset`."""
    before = map(eq, reversed(text[max(0, at - offset) : at]), reversed(form[:offset]))
    after = map(eq, text[at : at + len(form)], form[offset:])
    return at - sum(takewhile(bool, before)), at + sum(takewhile(bool, after))


def follows_word(source: bytes, start: int) -> bool:
    before = source[max(0, start - 6) : start]
    return before[-1:].isalnum() and not _ENDS_WITH_ESCAPE.search(before)


def blank(patterns: Mapping[bytes, re.Pattern[bytes]], data: bytes) -> bytes:
    """Overwrites each match with NULs, so that all positions stay. Patterns go by their first byte."""
    for first, pattern in patterns.items():
        if first in data:  # Ten times as fast as the pattern's own search.
            data = pattern.sub(lambda match: bytes(len(match[0])), data)
    return data


def as_displayed(data: bytes) -> bytes:
    """As long as `data`, with terminal escapes blanked and JSON's line ends made real."""
    data = blank(_TERMINAL_ESCAPES, data)
    return data.replace(b"\\n", b"\0\n") if b"\\" in data else data


class View:
    """`text` is the squeezed form of `source`."""

    def __init__(self, source: bytes, gaps: bytes = GAPS) -> None:
        self.source, self._gaps = source, gaps
        self.text = squeeze(source, gaps)
        self._last = 0, 0

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` stands in the source."""
        first = self.position(start)
        return first, self._after(first, end - start)

    def position(self, index: int) -> int:
        """Where `text[index]` stands. Matches come nearly in order, so it counts on from the last one."""
        last, position = self._last
        while last > index:
            start = position - (last - index)
            last, position = last - len(self.source[start:position].translate(None, self._gaps)), start
        self._last = index, self._after(position, index - last + 1) - 1
        return self._last[1]

    def _after(self, position: int, kept: int) -> int:
        """Where so many bytes of the text end, counted from a position in the source."""
        source, gaps = self.source, self._gaps
        while kept:
            found = len(source[position : position + kept].translate(None, gaps))
            position, kept = position + kept, kept - found
            if not found:  # The gap may be a long one.
                ahead = source[position : position + _STRIDE]
                position += len(ahead) - len(ahead.lstrip(gaps))
        return position


class DumpView(View):
    """Only the cells of the rows that `od`, `xxd` and `hexdump` print, without offsets and text columns."""

    def __init__(self, data: bytes, rows: list[re.Match[bytes]]) -> None:
        self._data, self._starts = data, [row.start() for row in rows]
        cells, last_end = bytearray(len(data)), 0
        for row in rows:
            start, end = row.span(row.lastindex or 0)
            if start - last_end > _MOST_BETWEEN_ROWS:
                cells[row.start()] = ord("\f")
            cells[start:end], last_end = data[start:end], end
        super().__init__(bytes(cells))

    @classmethod
    def of(cls, data: bytes) -> "DumpView | None":
        # Each row has a space, which spares trying each zero in a long run of hex.
        return cls(data, rows) if b" " in data and (rows := list(_ROW.finditer(data))) else None

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Up to the end of the last row, whose text column shows the same bytes."""
        start, end = super().span(start, end)
        row = self._starts[bisect_right(self._starts, end) - 1]
        rest = _REST_OF_ROW if self._data[row - 1 : row] in (b"", b"\n") else _REST_OF_ROW_IN_JSON
        return start, found.end() if (found := rest.match(self._data, end)) else end
