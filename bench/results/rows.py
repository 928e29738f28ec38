"""Reads attempts one at a time, keeping of each only what lists and exports need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import AwareDatetime

from bench.archive.bundles import read_bundle
from bench.archive.catalog import unknown
from bench.archive.records import StudyEntry, read_notes
from bench.archive.repository import Repository
from bench.model.base import Name, Record, RunId, Sha256
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.provider import Provider
from bench.model.study import provider_of
from bench.model.verdict import CheckId, Outcome, Party, Verdict
from bench.results.caveats import CHANGED, SUPERSEDED, Caveat, evidence_caveats, review_caveats, successors
from bench.results.stumbles import Stumbles, find_stumbles
from bench.study.state import (
    AttemptState,
    is_purged,
    latest_regrade,
    latest_verdict,
    lineage,
    read_attempt_state,
    state_of,
    study_state,
)


class AttemptRow(Record):
    """One attempt, by its latest verdict. Null means not reported, or purged; it never means zero."""

    run_id: RunId
    provider: Name
    study: str | None
    repetition: int | None
    smoke: bool
    replaces: RunId | None
    rehearsal: bool | None = None
    outcome: Outcome | None = None
    reason: str | None = None
    cause: str | None = None
    party: Party | None = None
    failed_checks: tuple[CheckId, ...] = ()
    counts: bool
    """Whether it enters its study's pass rate."""
    review: Literal["accepted", "rejected"] | None
    withdrawn: bool
    purged: bool
    protocol: str | None = None
    agent: str | None = None
    cli_version: str | None = None
    model: str | None = None
    started_at: AwareDatetime | None = None
    coding_seconds: float | None = None
    turns: int | None = None
    tool_calls: int | None = None
    tool_errors: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    sends_forwarded: int | None = None
    interventions: int | None = None
    manifest_sha256: Sha256


@dataclass(frozen=True, slots=True)
class Listing:
    row: AttemptRow
    state: AttemptState
    stumbles: Stumbles | None
    caveats: tuple[Caveat, ...]

    standing = property(lambda self: self.state)  # The templates' name.


@dataclass(frozen=True)
class Opened:
    """An attempt's evidence, held only while its page is written."""

    bundle: Bundle
    verdict: Verdict
    """The latest."""
    provider: Provider


def read_attempts(
    repository: Repository, studies: Mapping[str, StudyEntry]
) -> Iterator[tuple[Listing, Opened | None]]:
    """By run ID. A purged attempt has nothing to open."""
    run_ids = repository.run_ids()
    places = _places(studies, set(run_ids))
    providers = repository.catalog.provider_names()
    superseded = successors(repository.catalog)
    for run_id in run_ids:
        try:
            if provider_of(run_id) not in providers:
                raise BenchError(unknown("provider", provider_of(run_id), providers))
            yield _read(repository, run_id, places.get(run_id), superseded)
        except BenchError as error:
            raise BenchError(f"The attempt {run_id} cannot be read. {error}") from error


class _Place(NamedTuple):
    study: StudyEntry
    repetition: int | None
    before: tuple[str, ...]
    """The attempts that filled this place first."""


def _places(studies: Mapping[str, StudyEntry], published: set[str]) -> dict[str, _Place]:
    """Where each attempt stands in a study. The plan decides, not the attempt's own word."""
    places: dict[str, _Place] = {}
    for entry in studies.values():
        for planned in entry.spec.attempts:
            run_ids = tuple(lineage(planned, lambda run_id: run_id in published))
            for index, run_id in enumerate(run_ids):
                places[run_id] = _Place(entry, planned.repetition, run_ids[:index])
    return places


def _read(
    repository: Repository, run_id: str, place: _Place | None, superseded: Mapping[str, str]
) -> tuple[Listing, Opened | None]:
    notes = read_notes(repository, run_id)
    if is_purged(notes) and (state := read_attempt_state(repository, run_id)).summary is None:
        state = _in_place(repository, state, place)
        return Listing(_row(state, place, {}), state, None, tuple(review_caveats(state))), None

    bundle = read_bundle(repository.runs / run_id)
    attempt, contents = bundle.attempt, bundle.contents
    state = state_of(bundle, notes)
    state = _in_place(repository, state, place)
    revision = (latest_regrade(state.notes) or attempt).provider
    provider = repository.catalog.provider(revision.name, revision.revision).spec
    opened = Opened(bundle, latest_verdict(contents.verdict, state.notes), provider)
    caveats = [*review_caveats(state), *evidence_caveats(contents, repository.settings.site)]
    if attempt.protocol.version in superseded:
        caveats.append(SUPERSEDED)
    if repository.catalog.protocol(attempt.protocol.version).sha256 != attempt.protocol.sha256:
        caveats.append(CHANGED)
    row = _row(state, place, _figures(opened))
    return Listing(row, state, find_stumbles(contents, provider), tuple(caveats)), opened


def _in_place(repository: Repository, state: AttemptState, place: _Place | None) -> AttemptState:
    """Whether a replacement counts depends on the attempts before it."""
    if place is None or place.repetition is None or not place.before:
        return state
    earlier = {run_id: read_attempt_state(repository, run_id) for run_id in place.before}
    return study_state(place.study, earlier | {state.run_id: state}).attempts[-1]


def _row(state: AttemptState, place: _Place | None, figures: dict[str, Any]) -> AttemptRow:
    repetition = place.repetition if place else None
    return AttemptRow(
        run_id=state.run_id,
        provider=state.provider,
        study=place.study.name if place else None,
        repetition=repetition,
        smoke=place is not None and repetition is None,
        replaces=place.before[-1] if place and place.before else None,
        counts=state.counts and repetition is not None,
        review=state.review.decision if state.review else None,
        withdrawn=state.withdrawal is not None,
        purged=state.summary is None,
        manifest_sha256=state.manifest_sha256,
        **figures,
    )


def _figures(opened: Opened) -> dict[str, Any]:
    attempt, verdict = opened.bundle.attempt, opened.verdict
    return attempt.usage.model_dump(exclude={"completed", "stop", "stop_detail"}) | {
        "rehearsal": attempt.rehearsal,
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "cause": verdict.cause,
        "party": verdict.party,
        "failed_checks": verdict.failed_checks,
        "protocol": attempt.protocol.version,
        "agent": attempt.agent.name,
        "cli_version": attempt.agent.cli_version or attempt.usage.cli_version,
        "model": attempt.usage.model or attempt.agent.model,
        "started_at": attempt.started_at,
        "coding_seconds": attempt.coding_seconds,
        "sends_forwarded": opened.bundle.contents.evidence.gateway.sends_forwarded,
        "interventions": len(attempt.interventions),
    }
