"""The agent's stdout, read once as a stream however large it is."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bench.agents.adapter import MAX_LINE_BYTES, Adapter, Line
from bench.agents.collector import read_output
from bench.evidence.journal import read_chunks
from bench.evidence.redactor import HeadAndTail, Redactor
from bench.model.trace import Trace, TraceSummary

STDOUT_BYTES = 500_000


def export_trace(
    stdout: Path, line_times: Sequence[tuple[int, float]], agent: Adapter | None, redactor: Redactor
) -> tuple[TraceSummary, Trace, str]:
    """The figures, the steps, and the stream as the CLI wrote it."""
    chunks = read_chunks(stdout)
    if agent and agent.rejoin:
        chunks = (line if line.endswith(b"\n") else line + b"\n" for line in agent.rejoin(_lines(chunks)))
    ends = HeadAndTail(STDOUT_BYTES)
    lines = _lines(ends.passing(redactor.sanitizer.stream(chunks, "trace")))
    summary, trace = (agent.read if agent else read_output)(_timed(lines, line_times))
    if trace.events_dropped or trace.characters_cut:
        cut = f"{trace.events_dropped:,} steps and {trace.characters_cut:,} characters"
        redactor.omit("trace", f"{cut} were left out, after being scanned and counted.")
    return summary, trace, ends.text(redactor, "stdout")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """With their line ends."""
    unfinished: list[bytes] = []
    size = 0
    for chunk in chunks:
        *whole, rest = chunk.split(b"\n")
        for line in whole:
            if unfinished:
                line, unfinished, size = b"".join([*unfinished, line]), [], 0
            yield line + b"\n"
        if rest:
            unfinished.append(rest)
            size += len(rest)
        if size >= MAX_LINE_BYTES:
            piece, unfinished, size = b"".join(unfinished), [], 0
            yield piece
    if unfinished:
        yield b"".join(unfinished)


def _timed(lines: Iterable[bytes], line_times: Sequence[tuple[int, float]]) -> Iterator[Line]:
    counts = [count for count, _ in line_times]
    number, known_until, seconds = 1, 0, None
    for line in lines:
        if number > known_until and line_times:
            known_until, seconds = line_times[min(bisect_left(counts, number), len(counts) - 1)]
        yield seconds, line
        number += line.endswith(b"\n")
