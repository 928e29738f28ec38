"""Writes a command's output to the journal as it comes, out of the agent's reach."""

import time
from collections.abc import Iterator
from pathlib import Path

MAX_OUTPUT_BYTES = 1024**3
_CHUNK_BYTES = 256 * 1024
_MOST_TIMES = 20_000


class OutputLimit(Exception):
    pass


class Capture:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._started = time.monotonic()
        self._size = self._lines = 0
        self.line_times: list[tuple[int, float]] = []

    def start_clock(self) -> None:
        self._started = time.monotonic()

    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def write(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > MAX_OUTPUT_BYTES:
            raise OutputLimit
        self._file.write(data)
        self._file.flush()
        if ended := data.count(b"\n"):
            self._lines += ended
            if len(self.line_times) == _MOST_TIMES:
                del self.line_times[::2]
            self.line_times.append((self._lines, self.seconds()))

    def close(self) -> None:
        self._file.close()


def read_chunks(path: Path) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
