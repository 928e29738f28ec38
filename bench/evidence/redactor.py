"""Sanitizes text, cuts it to size, and lists what was cut."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from bench.model.attempt import Omission
from bench.model.parsing import R, parse_json
from bench.model.text import clip
from bench.sanitizer.key_shapes import key_like_spans
from bench.sanitizer.replace import Sanitizer
from bench.sanitizer.views import TERMINAL_ESCAPE

_MOST_OMISSIONS = 60


class Redactor:
    """Limits are in bytes as a bundle stores them, where one control character takes six."""

    def __init__(self, sanitizer: Sanitizer, key_shapes: frozenset[str] = frozenset()) -> None:
        self.sanitizer, self._key_shapes = sanitizer, key_shapes
        self.omissions: dict[Omission, None] = {}

    def omit(self, place: str, detail: str) -> None:
        if len(self.omissions) >= _MOST_OMISSIONS:
            place, detail = "elsewhere", "More was cut or left out than is listed here."
        self.omissions[Omission(place=place, detail=detail)] = None

    def text(self, text: str, place: str, limit: int, *, by_agent: bool = True) -> str:
        return self.fit(self.sanitizer.text(text, place if by_agent else None), place, limit)

    def document(self, text: str, place: str, limit: int, *, by_agent: bool = True) -> str:
        """JSON stays JSON: long strings and lists in it are shortened, so that it reads as before."""
        text = self.sanitizer.text(text, place if by_agent else None)
        if stored_size(text) <= limit:
            return text
        try:
            document = parse_json(text.removeprefix("\ufeff"))
        except ValueError:
            return self.fit(text, place, limit)
        for length, items in ((2000, 50), (400, 10), (400, 2), (400, 0)):
            shorter = json.dumps(_shorten(document, length, items, top=True))
            if stored_size(shorter) <= limit:
                break
        self.omit(place, f"Long values were shortened; it had {len(text):,} characters.")
        return self.fit(shorter, place, limit)

    def fit(self, text: str, place: str, limit: int) -> str:
        """For text that is sanitized already."""
        shorter, length = clip(text, limit), limit
        while stored_size(shorter) > limit + 100:
            length //= 2
            shorter = clip(text, length)
        if len(text) > length:
            self.omit(place, f"{len(text) - length:,} of {len(text):,} characters were cut from the middle.")
        return shorter

    def log(self, chunks: Iterable[bytes], place: str, limit: int, *, by_agent: bool = True) -> str:
        """A program's output, without its colour codes and other terminal escapes."""
        ends = HeadAndTail(limit)
        for chunk in self.sanitizer.stream(chunks, place if by_agent else None):
            ends.add(TERMINAL_ESCAPE.sub(b"", chunk))
        return ends.text(self, place)

    def mask(self, text: str) -> str:
        """A value that only looks like a key is no leak, but nobody else could tell it from one."""
        parts, position = [], 0
        for start, end in key_like_spans(text, self._key_shapes):
            parts += [text[position:start], "[key-like]"]
            position = end
            self.omit("bundle", "Values that look like keys, but are not this attempt's, are masked.")
        return "".join([*parts, text[position:]])

    def masked(self, record: R) -> R:
        text = record.model_dump_json()
        masked = self.mask(text)
        return record if masked == text else type(record).model_validate_json(masked)


class HeadAndTail:
    """The start and the end of a stream of any length."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._start, self._end, self._size = b"", b"", 0

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        room = self._half - len(self._start)
        self._start += chunk[:room]
        self._end = (self._end + chunk[room:])[-self._half :]

    def passing(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.add(chunk)
            yield chunk

    def text(self, redactor: Redactor, place: str) -> str:
        cut = self._size - len(self._start) - len(self._end)
        if gap := f"\n[… {cut:,} bytes cut …]\n".encode() if cut else b"":
            detail = f"{cut:,} of {self._size:,} bytes were cut from the middle, after being scanned."
            redactor.omit(place, detail)
        # With a NUL in it, git would take the file for a binary.
        text = (self._start + gap + self._end).decode(errors="replace").replace("\0", "\ufffd")
        return redactor.fit(text, place, 3 * self._half)


def stored_size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))


def _shorten(value: Any, length: int, items: int, *, top: bool = False) -> Any:
    if isinstance(value, str):
        return clip(value, length)
    if isinstance(value, list):
        return [_shorten(item, length, items) for item in value[: max(items, 1) if top else items]]
    if isinstance(value, dict):
        return {key: _shorten(item, length, items) for key, item in value.items()} if top or items else {}
    return value
