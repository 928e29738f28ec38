"""The state of an attempt after its reviews, regrades and withdrawals, and of a study against its plan."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bench.archive.bundles import DRILLS, read_listed, read_manifest
from bench.archive.catalog import Catalog
from bench.archive.records import StudyEntry, read_notes
from bench.archive.repository import Repository
from bench.judge.drills import judge_drills
from bench.model.attempt import Attempt
from bench.model.bundle import Bundle
from bench.model.drills import DrillLog, DrillResult
from bench.model.exchange import GatewayLog
from bench.model.review import Note, Regrade, Review, Withdrawal
from bench.model.study import PlannedAttempt, provider_of, replacement_id
from bench.model.verdict import Outcome, Verdict


@dataclass(frozen=True, slots=True)
class AttemptSummary:
    """What commands, checks and lists keep of a bundle, so that thousands fit in memory."""

    path: Path
    attempt: Attempt
    verdict: Verdict
    """The latest, with only its failed checks."""
    sends_forwarded: int
    first_inconclusive: bool
    """Its verdict before any regrade allowed a replacement."""
    drills: tuple[DrillResult, ...]

    @property
    def cost_usd(self) -> float | None:
        return self.attempt.cost_usd


@dataclass(frozen=True, slots=True)
class AttemptState:
    """A published attempt with the notes on it: reviews, regrades and withdrawals."""

    run_id: str
    manifest_sha256: str
    summary: AttemptSummary | None
    """None once the evidence is purged."""
    notes: tuple[Note, ...]
    """Oldest first."""
    surplus: bool = False
    """It replaced an attempt that counts after all, through a regrade or a purge. A slot counts once."""

    @property
    def provider(self) -> str:
        return provider_of(self.run_id)

    @property
    def outcome(self) -> Outcome | Literal["purged"]:
        return self.summary.verdict.outcome if self.summary else "purged"

    @property
    def reviews(self) -> list[Review]:
        return [note for note in self.notes if isinstance(note, Review)]

    @property
    def review(self) -> Review | None:
        """The latest decision stands, but a maintainer's rejection is final: no rate improves afterwards."""
        final = [each for each in self.reviews if (each.role, each.decision) == ("maintainer", "rejected")]
        return next(reversed(final or self.reviews), None)

    @property
    def withdrawal(self) -> Withdrawal | None:
        return next((note for note in reversed(self.notes) if isinstance(note, Withdrawal)), None)

    @property
    def discredited(self) -> bool:
        return self.withdrawal is not None or (self.review is not None and self.review.decision == "rejected")

    @property
    def counts(self) -> bool:
        """A purged attempt always counts, as nobody can check a claim that it should not."""
        return not self.surplus and (self.summary is None or self.summary.verdict.counts)

    @property
    def passed(self) -> bool:
        """For a rate, in which a rejected or withdrawn pass is not one."""
        return self.outcome == "passed" and self.counts and not self.discredited

    @property
    def inconclusive(self) -> bool:
        return self.summary is not None and is_inconclusive(self.summary.verdict)


def is_inconclusive(verdict: Verdict) -> bool:
    """A harness error that was not the agent's, which may get a replacement."""
    return verdict.outcome == "harness-error" and not verdict.counts


def latest_regrade(notes: Iterable[Note]) -> Regrade | None:
    return next((note for note in reversed(list(notes)) if isinstance(note, Regrade)), None)


def latest_verdict(original: Verdict, notes: Iterable[Note]) -> Verdict:
    regrade = latest_regrade(notes)
    return regrade.verdict if regrade else original


def summarize(bundle: Bundle, notes: Sequence[Note], catalog: Catalog) -> AttemptSummary:
    evidence, first = bundle.contents.evidence, bundle.contents.verdict
    return _summary(bundle.path, bundle.attempt, evidence.gateway, evidence.drills, first, notes, catalog)


def state_of(bundle: Bundle, notes: Iterable[Note], catalog: Catalog) -> AttemptState:
    """For a caller that has read the bundle already."""
    own = tuple(note for note in notes if note.manifest_sha256 == bundle.manifest_sha256)
    return AttemptState(bundle.run_id, bundle.manifest_sha256, summarize(bundle, own, catalog), own)


def _summary(
    path: Path,
    attempt: Attempt,
    log: GatewayLog,
    drills: DrillLog | None,
    first: Verdict,
    notes: Iterable[Note],
    catalog: Catalog,
) -> AttemptSummary:
    verdict = latest_verdict(first, notes)
    failed = tuple(check for check in verdict.checks if check.status == "fail")
    short = verdict.model_copy(update={"checks": failed})
    plan = drills and catalog.protocol(attempt.protocol.version).spec.drills
    results = judge_drills(plan, drills) if plan and drills else ()
    return AttemptSummary(path, attempt, short, log.sends_forwarded, is_inconclusive(first), results)


def is_purged(notes: Iterable[Note]) -> bool:
    return any(isinstance(note, Withdrawal) and note.purged for note in notes)


def read_attempt_state(repository: Repository, run_id: str) -> AttemptState:
    """Opens only the files that a summary needs, each checked against the manifest."""
    folder = repository.runs / run_id
    manifest, manifest_sha256 = read_manifest(folder)
    notes = tuple(note for note in read_notes(repository, run_id) if note.manifest_sha256 == manifest_sha256)
    if is_purged(notes):
        return AttemptState(run_id, manifest_sha256, None, notes)
    files = read_listed(folder, manifest, only=("attempt.json", "gateway.json", "verdict.json", DRILLS))
    attempt, log = files.record(Attempt, "attempt.json"), files.record(GatewayLog, "gateway.json")
    drills, first = files.optional(DrillLog, DRILLS), files.record(Verdict, "verdict.json")
    summary = _summary(folder, attempt, log, drills, first, notes, repository.catalog)
    return AttemptState(run_id, manifest_sha256, summary, notes)


def read_attempt_states(repository: Repository) -> dict[str, AttemptState]:
    return {run_id: read_attempt_state(repository, run_id) for run_id in repository.run_ids()}


@dataclass(frozen=True)
class Slot:
    """One planned attempt, with what has been published for it."""

    planned: PlannedAttempt
    attempts: tuple[AttemptState, ...]
    """The planned attempt and then each replacement. Empty until it has run."""

    @property
    def is_smoke(self) -> bool:
        return self.planned.repetition is None

    @property
    def next_run_id(self) -> str:
        """That of the planned attempt, or of its next replacement."""
        return replacement_id(self.attempts[-1].run_id) if self.attempts else self.planned.run_id

    @property
    def signed_off(self) -> bool:
        return any(last.review and not last.discredited for last in self.attempts[-1:])

    @property
    def wants_replacement(self) -> bool:
        if not self.attempts:
            return False
        last = self.attempts[-1]
        if self.is_smoke:
            return not self.signed_off and (last.inconclusive or last.discredited)
        return last.inconclusive and not last.surplus


@dataclass(frozen=True)
class StudyState:
    """A plan, with what has been published for each of its attempts."""

    entry: StudyEntry
    slots: tuple[Slot, ...]
    """In running order."""

    def only(self, provider: str) -> "StudyState":
        return replace(self, slots=tuple(s for s in self.slots if s.planned.provider == provider))

    def arm(self, condition: str | None) -> "StudyState":
        """The attempts under one condition. None is the baseline, which also has the smoke attempts."""
        return replace(self, slots=tuple(s for s in self.slots if s.planned.condition == condition))

    @property
    def baseline(self) -> "StudyState":
        """All that may enter a ranking."""
        return self.arm(None)

    @property
    def signed_off(self) -> bool:
        return all(slot.signed_off for slot in self.slots if slot.is_smoke)

    @property
    def run_ids(self) -> set[str]:
        """Of all that is published, smoke attempts too."""
        return {attempt.run_id for slot in self.slots for attempt in slot.attempts}

    @property
    def smoke_attempts(self) -> list[AttemptState]:
        return [attempt for slot in self.slots if slot.is_smoke for attempt in slot.attempts]

    @property
    def attempts(self) -> list[AttemptState]:
        """Repetitions and their replacements: all that a rate may draw on."""
        return [attempt for slot in self.slots if not slot.is_smoke for attempt in slot.attempts]

    @property
    def planned(self) -> int:
        """Like `published` and `replaced`, without smoke attempts."""
        return sum(not slot.is_smoke for slot in self.slots)

    @property
    def published(self) -> int:
        return sum(bool(slot.attempts) for slot in self.slots if not slot.is_smoke)

    @property
    def replaced(self) -> int:
        return len(self.attempts) - self.published

    @property
    def missing(self) -> list[PlannedAttempt]:
        return [slot.planned for slot in self.slots if not slot.attempts]

    @property
    def open_slots(self) -> list[Slot]:
        """Those that may still run. A maintainer's first review ends the replacing of repetitions."""
        closed = len(self.unreviewed) < len(self.attempts)
        return [
            slot
            for slot in self.slots
            if not slot.attempts or (slot.wants_replacement and (slot.is_smoke or not closed))
        ]

    @property
    def complete(self) -> bool:
        return not self.missing

    @property
    def unreviewed(self) -> list[AttemptState]:
        return [a for a in self.attempts if a.review is None or a.review.role != "maintainer"]

    @property
    def unsigned(self) -> list[AttemptState]:
        """Smoke attempts that wait for a decision."""
        smoke = [slot for slot in self.slots if slot.is_smoke and slot.attempts]
        return [slot.attempts[-1] for slot in smoke if not slot.signed_off and not slot.wants_replacement]

    @property
    def reviewed(self) -> bool:
        return bool(self.attempts) and not self.unreviewed

    @property
    def self_reviewed(self) -> bool:
        operator = self.entry.spec.operator.casefold().split()
        return any(a.review is not None and a.review.by.casefold().split() == operator for a in self.attempts)

    @property
    def other_models(self) -> list[str]:
        """The models that answered in place of the planned one."""
        seen = [each.attempt.witnessed for each in self.summaries if each.attempt.witnessed]
        return sorted(
            {each.model for each in seen if each.model and not each.answered_as(self.entry.spec.model)}
        )

    @property
    def summaries(self) -> list[AttemptSummary]:
        """Of every attempt that still has its evidence, smoke attempts too."""
        return [a.summary for slot in self.slots for a in slot.attempts if a.summary]

    @property
    def spent(self) -> float:
        """In US dollars, as far as it is known."""
        return sum(each.cost_usd or 0.0 for each in self.summaries)


def lineage(planned: PlannedAttempt, is_published: Callable[[str], bool]) -> Iterator[str]:
    """The run IDs of a planned attempt and then each replacement, as far as they are published."""
    run_id = planned.run_id
    while is_published(run_id):
        yield run_id
        run_id = replacement_id(run_id)


def study_state(entry: StudyEntry, states: Mapping[str, AttemptState]) -> StudyState:
    def attempts(planned: PlannedAttempt) -> Iterator[AttemptState]:
        counted = False
        for run_id in lineage(planned, lambda run_id: run_id in states):
            attempt = states[run_id]
            yield replace(attempt, surplus=True) if counted else attempt
            counted = counted or (attempt.counts and planned.repetition is not None)

    return StudyState(entry, tuple(Slot(p, tuple(attempts(p))) for p in entry.spec.attempts))


def read_study_state(repository: Repository, entry: StudyEntry) -> StudyState:
    """Opens this study's attempts and no others."""
    states = {
        run_id: read_attempt_state(repository, run_id)
        for planned in entry.spec.attempts
        for run_id in lineage(planned, lambda run_id: os.path.lexists(repository.runs / run_id))
    }
    return study_state(entry, states)
