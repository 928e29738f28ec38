"""A bundle's trace, tokens, cost, model and time follow from its evidence.

Bundles of format 1 are not checked: their runner kept no totals, and its trace readers have since changed.
"""

from collections.abc import Iterator
from contextlib import suppress

from bench.agents.adapter import Adapter
from bench.agents.published import before_cut, read_stdout
from bench.archive.agents import find_agent
from bench.archive.repository import Repository
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.trace import Trace, TraceSummary
from bench.verify.faults import RESTORE, FileFaults, differing_fields

_SLACK_SECONDS = 1
_CLOCK_DRIFT = 1.1
"""The coding timer and the wall clock may run at different speeds, as under WSL2."""
_CALLS_COMPARED = 20


def check_figures(repository: Repository, bundle: Bundle, faults: FileFaults, *, is_new: bool) -> None:
    attempt, record = bundle.attempt, bundle.path / "attempt.json"
    if attempt.format == 1:
        return
    for problem in (*_totals_problems(bundle), *_time_problems(bundle)):
        faults.add(record, f"{problem}. {RESTORE}")
    agent = None
    with suppress(BenchError):
        agent = None if attempt.agent.is_script else find_agent(repository, attempt.agent.name)
    if attempt.agent.is_script or (agent and agent.sha256 == attempt.agent.sha256):
        _check_stream(bundle, agent, faults)
    # An agent's file may change after its attempts are published.
    elif is_new or attempt.agent.sha256 is None:
        faults.add(
            record,
            f"was made by an agent, {attempt.agent.name}, that is not here as it was. Restore its file "
            "under agents/, and have it merged first.",
        )


def _totals_problems(bundle: Bundle) -> Iterator[str]:
    stated, log = bundle.attempt.witnessed, bundle.contents.evidence.gateway
    if stated != log.totals:
        what = differing_fields(stated, log.totals) if stated and log.totals else "the model's use"
        yield f"differs from the totals in gateway.json on {what}"
    elif log.model_calls and log.totals is None:
        yield "lacks the gateway's totals of the model's use"


def _time_problems(bundle: Bundle) -> Iterator[str]:
    attempt, log = bundle.attempt, bundle.contents.evidence.gateway
    if (seconds := attempt.coding_seconds) is None:
        if attempt.ending.how == "exited":
            yield "gives no coding time for an agent that ran to its end"
        return
    timed = log.exchanges, log.model_calls, bundle.contents.trace.events
    last = max([0, *(each.seconds or 0 for part in timed for each in part)])
    whole = (attempt.ended_at - attempt.started_at).total_seconds()
    if seconds < last - _SLACK_SECONDS:
        yield f"gives a coding time of {seconds:g} s, but has a request or step after {last:g} s"
    # With a fault, the clock may have jumped or the end be a guess.
    if seconds > whole * _CLOCK_DRIFT + _SLACK_SECONDS and not attempt.faults:
        yield f"gives a coding time of {seconds:g} s, but the whole attempt took {whole:g} s"


def _check_stream(bundle: Bundle, agent: Adapter | None, faults: FileFaults) -> None:
    stated, trace, stdout = bundle.attempt.usage, bundle.contents.trace, bundle.contents.stdout
    if not stdout and (stated, trace) == (TraceSummary(), Trace(format=trace.format)):
        return  # The agent never started, or its evidence was withheld.
    head = before_cut(stdout)
    usage, derived = read_stdout(agent, stdout if head is None else head, trace.line_times, trace.reader)
    if head is None and usage != stated:
        what = differing_fields(stated, usage)
        faults.add(bundle.path / "attempt.json", f"differs from stdout.txt on {what}. {RESTORE}")
    derived = derived.model_copy(update={"format": trace.format})
    if not (trace == derived if head is None else _starts_alike(trace, derived)):
        faults.add(bundle.path / "trace.json", f"is not the trace of stdout.txt. {RESTORE}")


def _starts_alike(whole: Trace, head: Trace) -> bool:
    """Where stdout.txt was cut, only its first tool calls are sure to be in the trace."""
    ours, theirs = ([event.tool for event in trace.events if event.tool] for trace in (head, whole))
    ours = ours[:_CALLS_COMPARED]
    return theirs[: len(ours)] == ours and bool(whole.events or not head.events)
