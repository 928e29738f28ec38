"""Replaces private values in bytes, text and streams, in time linear in the input."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from bench.model.attempt import Redaction
from bench.sanitizer.private import Kind, Private
from bench.sanitizer.search import Matcher

BLOCK_BYTES = 256 * 1024
_MOST_PLACES = 100
# What stands before a value tells whether it starts a word, or is in a row of a dump.
_CONTEXT_BYTES = 512


class Sanitizer:
    """Keeps count of what it replaced, by kind and place."""

    def __init__(self, privates: Sequence[Private]) -> None:
        self._search = Matcher(privates)
        self._found: Counter[tuple[Kind, str]] = Counter()

    def text(self, text: str, place: str | None = None) -> str:
        """With no place, nothing is counted: the text is the harness's own, or was counted elsewhere."""
        return b"".join(self.stream([text.encode(errors="replace")], place)).decode(errors="replace")

    def stream(self, chunks: Iterable[bytes], place: str | None) -> Iterator[bytes]:
        """However the input is split, the output is the same, and it has as many lines."""
        pending, written, reach = b"", 0, self._search.reach
        for chunk in chunks:
            for start in range(0, len(chunk), BLOCK_BYTES):
                pending += chunk[start : start + BLOCK_BYTES]
                if len(pending) - written >= BLOCK_BYTES + reach:
                    done, until = self._replace(pending, written, len(pending) - reach, place)
                    written = min(until, _CONTEXT_BYTES)
                    pending = pending[until - written :]
                    yield done
        yield self._replace(pending, written, len(pending), place)[0]

    def scan(self, chunks: Iterable[bytes], place: str) -> bool:
        """Looks through content that is not published, and tells whether it held anything private."""
        before = self._found.total()
        deque(self.stream(chunks, place), maxlen=0)
        return self._found.total() > before

    def findings(self) -> tuple[Redaction, ...]:
        return tuple(Redaction(kind=kind, place=place, count=n) for (kind, place), n in self._found.items())

    def _replace(self, data: bytes, position: int, until: int, place: str | None) -> tuple[bytes, int]:
        """Rewrites `data` from `position` up to about `until`, and returns that with where it stopped."""
        parts = []
        for span in self._search.spans(data):
            if span.end <= position:
                continue
            start = max(span.start, position)
            if span.end > until:
                # It may go on in the next block. Holding it back is bounded, even if it never ends.
                if start > until - self._search.reach:
                    until = max(position, min(until, start))
                    break
                until = span.end
            line_ends = b"\n" * data.count(b"\n", start, span.end)
            parts += [data[position:start], span.pseudonym.encode(), line_ends]
            position = span.end
            if place is not None:
                known = (span.private.kind, place) in self._found or len(self._found) < _MOST_PLACES
                self._found[span.private.kind, place if known else "elsewhere"] += 1
        return b"".join([*parts, data[position:until]]), until
