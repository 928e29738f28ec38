"""The agent's stdout, read once as a stream however large it is."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.agents.adapter import MAX_LINE_BYTES, Adapter
from bench.agents.published import LineTimes, before_cut, read_lines, read_stdout
from bench.evidence.journal import read_chunks
from bench.evidence.redactor import HeadAndTail, Redactor
from bench.model.trace import Trace, TraceSummary

STDOUT_BYTES = 500_000
MOST_TIMES = 2_000


def export_trace(
    stdout: Path, line_times: LineTimes, agent: Adapter | None, redactor: Redactor
) -> tuple[TraceSummary, Trace, str]:
    """The figures, the steps and the stream, sanitized and masked.

    Unless the stream had to be cut, the first two are read from the third, as `bench verify` does again.
    """
    chunks = read_chunks(stdout)
    if agent and agent.tidy:
        chunks = (line if line.endswith(b"\n") else line + b"\n" for line in agent.tidy(_lines(chunks)))
    ends = HeadAndTail(STDOUT_BYTES)
    lines = _lines(ends.passing(redactor.sanitizer.stream(chunks, "trace")))
    summary, trace = read_lines(agent, lines, line_times)
    text = redactor.mask(ends.text(redactor, "stdout"))
    if before_cut(text) is not None:
        summary, trace = redactor.masked(summary), redactor.masked(trace)
    else:
        summary, trace = read_stdout(agent, text, _thinned(line_times, text))
    if trace.events_dropped or trace.characters_cut:
        cut = f"{trace.events_dropped:,} steps and {trace.characters_cut:,} characters"
        redactor.omit("trace", f"{cut} were left out, after being scanned and counted.")
    return summary, trace, text


def _thinned(line_times: LineTimes, text: str) -> LineTimes:
    """Without the moments at which only emptied lines came, and at most MOST_TIMES of the rest."""
    lines = text.split("\n")
    starts = (0, *(count for count, _ in line_times))
    telling = [
        moment for start, moment in zip(starts, line_times, strict=False) if any(lines[start : moment[0]])
    ]
    return telling[:: -(len(telling) // MOST_TIMES + 1)][::-1]


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """With their line ends."""
    line = bytearray()
    for chunk in chunks:
        for piece in io.BytesIO(chunk):
            line += piece
            if piece.endswith(b"\n") or len(line) >= MAX_LINE_BYTES:
                yield bytes(line)
                line.clear()
    if line:
        yield bytes(line)
