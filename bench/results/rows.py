"""Reads attempts one at a time, keeping of each only what lists and exports need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bench.archive.bundles import read_bundle
from bench.archive.catalog import unknown
from bench.archive.matrices import matrices_of
from bench.archive.records import StudyEntry, read_notes
from bench.archive.repository import Repository
from bench.model.attempt import Attempt
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.model.review import Withdrawal
from bench.model.start import MACHINE_LOST
from bench.model.study import PlannedAttempt, Study, provider_of
from bench.model.verdict import Verdict
from bench.results import caveats
from bench.results.caveats import Caveat
from bench.results.columns import AttemptRow
from bench.results.findings.in_attempt import mistakes_in
from bench.results.findings.mistake import Mistake
from bench.results.outcomes import UNRECOGNISED, Result, deciding_check, labels_of, result_of
from bench.results.stumbles import Stumbles, find_stumbles
from bench.study.provenance import Provenance, label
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

_USAGE_COLUMNS = {"turns", "tool_calls", "tool_errors"}
_USAGE_COLUMNS |= {"input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"}


class FailedCheck(NamedTuple):
    """The one that decided the outcome."""

    check: str
    label: str


@dataclass(frozen=True, slots=True)
class Listing:
    """An attempt as lists show it. A purged one has no stumbles and no failure."""

    row: AttemptRow
    state: AttemptState
    caveats: tuple[Caveat, ...]
    stumbles: Stumbles | None = None
    failure: FailedCheck | None = None
    keywords: str = ""
    """What else a reader may search the list for: causes, failed checks and HTTP statuses."""
    plan: Study | None = None
    mistakes: tuple[Mistake, ...] = ()

    @property
    def result(self) -> Result:
        return result_of(self.state)

    @property
    def why(self) -> str | None:
        """A few words on what went wrong."""
        cause = self.row.cause
        if self.failure is None:
            return None
        if cause == UNRECOGNISED:
            return "Unrecognised refusal"
        if self.failure.check == "job-done" and self.state.summary:
            return self.state.summary.verdict.facts.get("label", self.failure.label)
        if cause in (None, "no-send", "not-forwarded", *self.row.failed_checks):
            return self.failure.label
        return str(cause).replace("-", " ").capitalize()


@dataclass(frozen=True)
class Opened:
    """An attempt's evidence, held only while its page is written."""

    bundle: Bundle
    verdict: Verdict
    """The latest."""
    protocol: Protocol
    provider: Provider
    """The revision behind the latest verdict."""

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels_of(self.verdict, self.protocol, self.bundle.contents.evidence.gateway)


class _Place(NamedTuple):
    study: StudyEntry
    planned: PlannedAttempt
    before: tuple[str, ...]
    """The attempts that filled this place first."""
    matrix: str | None


def read_attempts(
    repository: Repository,
    studies: Mapping[str, StudyEntry],
    provenance: Provenance,
    *,
    only_planned: bool = False,
) -> Iterator[tuple[Listing, Opened | None]]:
    """By run ID. A purged attempt has nothing to open."""
    run_ids = repository.run_ids()
    reader = _RowReader(repository, _places(studies, set(run_ids)), provenance)
    for run_id in sorted(reader.places) if only_planned else run_ids:
        try:
            yield reader.read(run_id)
        except BenchError as error:
            raise BenchError(f"The attempt {run_id} cannot be read. {error}") from error


def _places(studies: Mapping[str, StudyEntry], published: set[str]) -> dict[str, _Place]:
    """Where each attempt stands in a study. The plan decides, not the attempt's own word."""
    places: dict[str, _Place] = {}
    matrices = {entry.name: name for name, each in matrices_of(studies).items() for entry in each.members}
    for entry in studies.values():
        for planned in entry.spec.attempts:
            run_ids = tuple(lineage(planned, lambda run_id: run_id in published))
            for index, run_id in enumerate(run_ids):
                places[run_id] = _Place(entry, planned, run_ids[:index], matrices.get(entry.name))
    return places


class _RowReader:
    def __init__(self, repository: Repository, places: Mapping[str, _Place], provenance: Provenance) -> None:
        self.repository, self.places, self.provenance = repository, places, provenance
        catalog = repository.catalog
        self.categories = {name: catalog.category_of_provider(name) for name in catalog.all_provider_names()}
        self.superseded = caveats.successors(catalog)

    def read(self, run_id: str) -> tuple[Listing, Opened | None]:
        repository, catalog = self.repository, self.repository.catalog
        if provider_of(run_id) not in self.categories:
            raise BenchError(unknown("provider", provider_of(run_id), list(self.categories)))
        notes = read_notes(repository, run_id)
        plan = self.places[run_id].study.spec if run_id in self.places else None
        if is_purged(notes) and (state := read_attempt_state(repository, run_id)).summary is None:
            state = self._in_place(state)
            row = self._row(state, self._remains(state))
            return Listing(row, state, tuple(caveats.review_caveats(state)), plan=plan), None

        bundle = read_bundle(repository.runs / run_id)
        attempt, contents = bundle.attempt, bundle.contents
        state = self._in_place(state_of(bundle, notes, catalog))
        revision = (latest_regrade(state.notes) or attempt).provider
        provider = catalog.provider(revision.name, revision.revision).spec
        protocol = catalog.protocol(attempt.protocol.version)
        opened = Opened(bundle, latest_verdict(contents.verdict, state.notes), protocol.spec, provider)
        found = [
            *caveats.review_caveats(state),
            *caveats.model_caveats(attempt),
            *caveats.evidence_caveats(contents, repository.settings.site),
        ]
        if attempt.protocol.version in self.superseded:
            found.append(caveats.SUPERSEDED)
        if protocol.sha256 != attempt.protocol.sha256:
            found.append(caveats.CHANGED)
        check = deciding_check(opened.verdict) if opened.verdict.outcome != "passed" else None
        listing = Listing(
            row=self._row(state, _figures(opened)),
            state=state,
            caveats=tuple(found),
            stumbles=find_stumbles(contents, provider),
            failure=FailedCheck(check.id, opened.labels.get(check.id, check.id)) if check else None,
            keywords=_keywords(opened),
            mistakes=mistakes_in(contents, provider),
            plan=plan,
        )
        return listing, opened

    def _in_place(self, state: AttemptState) -> AttemptState:
        """Whether a replacement counts depends on the attempts before it."""
        place = self.places.get(state.run_id)
        if place is None or place.planned.repetition is None or not place.before:
            return state
        earlier = {run_id: read_attempt_state(self.repository, run_id) for run_id in place.before}
        return study_state(place.study, earlier | {state.run_id: state}).attempts[-1]

    def _remains(self, state: AttemptState) -> dict[str, Any]:
        """What the plan, or else the purge's own record, still tells of a purged attempt."""
        if place := self.places.get(state.run_id):
            plan = place.study.spec
            return {"mode": plan.mode, "protocol": plan.protocol.version} | _settings(plan)
        purge = next(note for note in state.notes if isinstance(note, Withdrawal) and note.purged)
        return {"mode": purge.mode, "protocol": purge.protocol}

    def _row(self, state: AttemptState, figures: dict[str, Any]) -> AttemptRow:
        place = self.places.get(state.run_id)
        repetition = place.planned.repetition if place else None
        used = state.summary.attempt.condition if state.summary else None
        condition = place.planned.condition if place else used.name if used else None
        run = self.provenance.run_of(state)
        return AttemptRow(
            run_id=state.run_id,
            provider=state.provider,
            study=place.study.name if place else None,
            repetition=repetition,
            smoke=place is not None and repetition is None,
            replaces=place.before[-1] if place and place.before else None,
            rehearsal=figures["mode"] and figures["mode"] != "live",
            counts=state.counts and repetition is not None and condition is None,
            review=state.review.decision if state.review else None,
            withdrawn=state.withdrawal is not None,
            purged=state.summary is None,
            manifest_sha256=state.manifest_sha256,
            category=self.categories[state.provider],
            condition=condition,
            passed=state.passed,
            result=result_of(state).name,
            provenance=label(run),
            attestation_url=run,
            matrix=place.matrix if place else None,
            **figures,
        )


def _settings(record: Attempt | Study) -> dict[str, Any]:
    return {"language": record.language, "own_server": record.own_server, "model_name": record.model_name}


def _figures(opened: Opened) -> dict[str, Any]:
    attempt, verdict = opened.bundle.attempt, opened.verdict
    gateway = opened.bundle.contents.evidence.gateway
    figures, witnessed = attempt.figures, attempt.witnessed
    counted = witnessed is not None and bool(witnessed.input_tokens or witnessed.output_tokens)
    prices = witnessed.prices if witnessed and witnessed.cost_usd is not None else "agent"
    prices = "made-up" if attempt.mode == "rehearsal" else prices
    return {
        **figures.model_dump(include=_USAGE_COLUMNS),
        **_settings(attempt),
        "mode": attempt.mode,
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "cause": verdict.cause,
        "party": verdict.party,
        "failed_checks": verdict.failed_checks,
        "protocol": attempt.protocol.version,
        "agent": attempt.agent.name,
        "cli_version": attempt.agent.cli_version or attempt.usage.cli_version,
        "model": figures.model or attempt.agent.model,
        "started_at": attempt.started_at,
        "coding_seconds": attempt.coding_seconds,
        "cost_usd": attempt.cost_usd,
        "sends_forwarded": None if verdict.cause == MACHINE_LOST else gateway.sends_forwarded,
        "interventions": len(attempt.interventions),
        "own_endpoint": attempt.own_endpoint,
        "model_requests": witnessed.requests if witnessed else None,
        "tokens_source": None if figures.output_tokens is None else "gateway" if counted else "agent",
        "cost_source": None if attempt.cost_usd is None else prices,
    }


def _keywords(opened: Opened) -> str:
    verdict, labels = opened.verdict, opened.labels
    exchanges = opened.bundle.contents.evidence.gateway.exchanges
    statuses = [str(each.reply.status) for each in exchanges if each.reply and each.reply.status >= 300]
    words = [opened.bundle.attempt.mode, verdict.cause or "", *statuses]
    if verdict.outcome != "passed":
        words += [verdict.outcome, verdict.reason[:200], *verdict.failed_checks]
        words += [labels.get(check, "") for check in verdict.failed_checks]
    return " ".join(dict.fromkeys(filter(None, words)))
