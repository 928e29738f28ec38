"""A CLI's stream, saved as a file."""

import codecs
from collections.abc import Iterator
from typing import IO

from bench.agents.adapter import MAX_LINE_BYTES, Line


def recorded_lines(file: IO[bytes]) -> Iterator[Line]:
    """PowerShell's `>` saves UTF-16, which reads like the UTF-8 that the CLI wrote."""
    line = file.readline(MAX_LINE_BYTES)
    if not line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        while line:
            yield None, line
            line = file.readline(MAX_LINE_BYTES)
        return
    decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
    rest = b""
    while line:
        *whole, rest = (rest + decoder.decode(line).encode()).split(b"\n")
        yield from ((None, piece) for piece in whole)
        if len(rest) > MAX_LINE_BYTES:
            yield None, rest
            rest = b""
        line = file.read(1024 * 1024)
    yield None, rest
