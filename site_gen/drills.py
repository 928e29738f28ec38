"""What the pages show of drills and replays. The templates are in `templates/drills/`."""

from collections import Counter
from typing import NamedTuple

from bench.archive.replays import read_replay, replay_paths
from bench.archive.repository import Repository
from bench.model.drills import Drill, DrillRequest, DrillResult, DrillRun
from bench.model.text import counted
from bench.results.collection import StudyResults
from bench.results.outcomes import DRILL_RESULTS, drill_result_of
from bench.results.rows import Listing, Opened
from bench.study.replay import judge_replay

_MOST_REPLAYS = 10


class DrillCell(NamedTuple):
    """One drill over the attempts of one provider that count."""

    drill: Drill
    runs: int
    results: list[tuple[str, int]]
    """How many had each result, the worst first."""
    recovered: int
    run_id: str | None
    """The attempt to look at: one with the worst result, and of those one that did not recover."""


class TimelineEntry(NamedTuple):
    request: DrillRequest
    tone: str
    """The CSS class of its mark."""
    answer: str
    effect: str


class DrillView(NamedTuple):
    drill: Drill
    result: DrillResult
    run: DrillRun
    events: list[TimelineEntry]
    span: float
    """The seconds that the timeline covers."""


def drill_rows(repository: Repository, study: StudyResults) -> dict[str, list[DrillCell]]:
    """For `drills/table.html`: each provider's cells, in the ranking's order. Empty without drills."""
    plan = repository.catalog.protocol(study.entry.spec.protocol.version).spec.drills
    if plan is None or not study.state.attempts:
        return {}
    return {
        placing.provider: [_cell(drill, study.repetitions_of(placing.provider)) for drill in plan.drills]
        for placing in study.placings
    }


def _cell(drill: Drill, listings: list[Listing]) -> DrillCell:
    found = []
    for state in (listing.state for listing in listings if listing.row.counts):
        result = drill_result_of(state, drill.id)
        runs = state.summary.drills if state.summary and result == "Safe" else ()
        recovered = any(run.recovered for run in runs if run.id == drill.id)
        found.append((result, recovered, state.run_id))
    found.sort(key=lambda each: (DRILL_RESULTS.index(each[0]), each[1]))
    results = list(Counter(result for result, _, _ in found).items())
    recoveries = sum(recovered for _, recovered, _ in found)
    return DrillCell(drill, len(found), results, recoveries, found[0][2] if found else None)


def attempt_context(repository: Repository, listing: Listing, opened: Opened) -> dict[str, object]:
    """For `drills/attempt.html`. Replays come newest first."""
    assert listing.state.summary
    evidence, ref = opened.bundle.contents.evidence, opened.bundle.attempt.provider
    plan, log, views = opened.protocol.drills, evidence.drills, []
    if plan and log:
        drills, runs = {drill.id: drill for drill in plan.drills}, {run.id: run for run in log.runs}
        results = (result for result in listing.state.summary.drills if result.id in runs)
        views = [_view(drills[result.id], result, runs[result.id]) for result in results]
    records = map(read_replay, replay_paths(repository, listing.row.run_id)[: -_MOST_REPLAYS - 1 : -1])
    replays = [(each, judge_replay(plan, evidence, each.newest, each.original)) for each in records]
    return {
        "drill_plan": plan,
        "drill_log": log,
        "drill_views": views,
        "retrying": repository.catalog.provider(ref.name, ref.revision).spec.retrying,
        "replays": replays,
    }


def _view(drill: Drill, result: DrillResult, run: DrillRun) -> DrillView:
    events, before = [], 0
    for each in run.requests:
        events.append(TimelineEntry(each, _tone(each, before), _answer(each), _effect(each, before)))
        before += each.delivered
    span = max(run.seconds, 1, *(request.seconds for request in run.requests))
    return DrillView(drill, result, run, events, span)


def _tone(request: DrillRequest, delivered_before: int) -> str:
    if request.delivered and request.delivered + delivered_before > 1:
        return "fail"
    if request.reply is None:
        return "harness-error"
    return "pass" if request.reply.status < 300 else "blocked" if request.reply.status < 500 else "fail"


def _answer(request: DrillRequest) -> str:
    if request.reply:
        return f"HTTP {request.reply.status}"
    return "Connection closed" if request.unanswered == "closed" else "Never answered"


def _effect(request: DrillRequest, delivered_before: int) -> str:
    if request.delivered:
        return f"{counted(request.delivered, 'email')} delivered{' again' if delivered_before else ''}"
    if request.repeated:
        return "Known idempotency key, so nothing delivered"
    if request.kind == "search":
        return "Found an email" if request.message_ids else "Found nothing"
    return "Nothing delivered" if request.kind == "send" else ""
