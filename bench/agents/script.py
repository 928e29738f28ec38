"""A shell script as the agent. What it prints is text, even where it looks like a CLI's events."""

from collections.abc import Iterable

from bench.agents.adapter import Line
from bench.agents.collector import Collector
from bench.model.trace import Trace, TraceSummary


def read_output(lines: Iterable[Line]) -> tuple[TraceSummary, Trace]:
    collector = Collector()
    for seconds, line in lines:
        collector.output(seconds, line)
    return TraceSummary(), collector.trace()
