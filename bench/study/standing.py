"""Where an attempt and a study stand once reviews, regrades and withdrawals are taken in."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from bench.archive.bundles import MANIFEST, read_manifest
from bench.archive.notes import read_notes
from bench.archive.repository import Repository
from bench.archive.studies import StudyEntry
from bench.model.attempt import Attempt, StudyLink
from bench.model.bundle import MAX_BUNDLE_BYTES, Manifest
from bench.model.errors import BenchError
from bench.model.reading import Model, parse_document, read_bytes, to_record
from bench.model.review import Note, Regrade, Review, Withdrawal
from bench.model.study import PlannedAttempt, provider_of, replacement_id
from bench.model.verdict import Outcome, Verdict


@dataclass(frozen=True, slots=True)
class Result:
    """The few figures of an attempt that lists and rates need, by its latest verdict."""

    outcome: Outcome
    reason: str
    counts: bool
    rehearsal: bool
    study: StudyLink | None
    started_at: datetime
    coding_seconds: float | None
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Standing:
    run_id: str
    manifest_sha256: str
    result: Result | None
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
        return self.result.outcome if self.result else "purged"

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
        return not self.surplus and (self.result is None or self.result.counts)

    @property
    def passed(self) -> bool:
        """For a rate, in which a rejected or withdrawn pass is not one."""
        return self.outcome == "passed" and self.counts and not self.discredited

    @property
    def inconclusive(self) -> bool:
        return self.result is not None and is_inconclusive(self.result)


@dataclass(frozen=True)
class Slot:
    """One planned attempt, with what has been published for it."""

    planned: PlannedAttempt
    attempts: tuple[Standing, ...]
    """The planned attempt and then each replacement. Empty until it has run."""

    @property
    def is_smoke(self) -> bool:
        return self.planned.repetition is None

    @property
    def signed_off(self) -> bool:
        return (
            bool(self.attempts) and self.attempts[-1].review is not None and not self.attempts[-1].discredited
        )

    @property
    def wants_replacement(self) -> bool:
        if not self.attempts:
            return False
        last = self.attempts[-1]
        if self.is_smoke:
            return not self.signed_off and (last.inconclusive or last.discredited)
        return last.inconclusive and not last.surplus


@dataclass(frozen=True)
class StudyStanding:
    entry: StudyEntry
    slots: tuple[Slot, ...]
    """In running order."""

    def only(self, provider: str) -> "StudyStanding":
        return StudyStanding(self.entry, tuple(s for s in self.slots if s.planned.provider == provider))

    @property
    def run_ids(self) -> set[str]:
        """Of all that is published, smoke attempts too."""
        return {attempt.run_id for slot in self.slots for attempt in slot.attempts}

    @property
    def smoke_attempts(self) -> list[Standing]:
        return [attempt for slot in self.slots if slot.is_smoke for attempt in slot.attempts]

    @property
    def attempts(self) -> list[Standing]:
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
    def complete(self) -> bool:
        return not self.missing

    @property
    def unreviewed(self) -> list[Standing]:
        return [a for a in self.attempts if a.review is None or a.review.role != "maintainer"]

    @property
    def unsigned(self) -> list[Standing]:
        """Smoke attempts that wait for a decision."""
        smoke = [slot for slot in self.slots if slot.is_smoke and slot.attempts]
        return [slot.attempts[-1] for slot in smoke if not slot.signed_off and not slot.wants_replacement]

    @property
    def reviewed(self) -> bool:
        return bool(self.attempts) and not self.unreviewed

    @property
    def self_reviewed(self) -> bool:
        operator = _person(self.entry.spec.operator)
        return any(a.review is not None and _person(a.review.by) == operator for a in self.attempts)

    @property
    def live(self) -> bool:
        return not self.entry.spec.rehearsal and not any(result.rehearsal for result in self.results)

    @property
    def results(self) -> list[Result]:
        """Of every attempt that still has its evidence, smoke attempts too."""
        return [a.result for slot in self.slots for a in slot.attempts if a.result is not None]

    @property
    def spent(self) -> float:
        """In US dollars, as far as the agent reported it."""
        return sum(result.cost_usd or 0.0 for result in self.results)


def is_inconclusive(verdict: Verdict | Result) -> bool:
    """A harness error that was not the agent's, which may get a replacement."""
    return verdict.outcome == "harness-error" and not verdict.counts


def latest_regrade(notes: Iterable[Note]) -> Regrade | None:
    return next((note for note in reversed(list(notes)) if isinstance(note, Regrade)), None)


def latest_verdict(original: Verdict, notes: Iterable[Note]) -> Verdict:
    regrade = latest_regrade(notes)
    return regrade.verdict if regrade else original


def standing_of(attempt: Attempt, original: Verdict, manifest_sha256: str, notes: Iterable[Note]) -> Standing:
    """For a caller that has read the bundle already."""
    own = _about(manifest_sha256, notes)
    verdict = latest_verdict(original, own)
    result = Result(
        outcome=verdict.outcome,
        reason=verdict.reason,
        counts=verdict.counts,
        rehearsal=attempt.rehearsal,
        study=attempt.study,
        started_at=attempt.started_at,
        coding_seconds=attempt.coding_seconds,
        cost_usd=attempt.usage.cost_usd,
    )
    return Standing(attempt.run_id, manifest_sha256, result, own)


def is_purged(notes: Iterable[Note]) -> bool:
    return any(isinstance(note, Withdrawal) and note.purged for note in notes)


def read_standing(repository: Repository, run_id: str) -> Standing:
    """Opens only the manifest, the attempt's record, its verdict and its notes."""
    folder = repository.runs / run_id
    manifest, manifest_sha256 = read_manifest(folder)
    notes = _about(manifest_sha256, read_notes(repository, run_id))
    if is_purged(notes):
        return Standing(run_id, manifest_sha256, None, notes)
    attempt = _read_listed(Attempt, folder / "attempt.json", manifest)
    return standing_of(
        attempt, _read_listed(Verdict, folder / "verdict.json", manifest), manifest_sha256, notes
    )


def read_standings(repository: Repository) -> dict[str, Standing]:
    return {run_id: read_standing(repository, run_id) for run_id in repository.run_ids()}


def study_standing(entry: StudyEntry, standings: Mapping[str, Standing]) -> StudyStanding:
    def chain(planned: PlannedAttempt) -> Iterator[Standing]:
        run_id, counted = planned.run_id, False
        while attempt := standings.get(run_id):
            yield replace(attempt, surplus=True) if counted else attempt
            counted = counted or (attempt.counts and planned.repetition is not None)
            run_id = replacement_id(run_id)

    return StudyStanding(entry, tuple(Slot(p, tuple(chain(p))) for p in entry.spec.attempts))


def read_study_standing(repository: Repository, entry: StudyEntry) -> StudyStanding:
    """Opens this study's attempts and no others."""
    standings = {}
    for planned in entry.spec.attempts:
        run_id = planned.run_id
        while os.path.lexists(repository.runs / run_id):
            standings[run_id] = read_standing(repository, run_id)
            run_id = replacement_id(run_id)
    return study_standing(entry, standings)


def _about(manifest_sha256: str, notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(note for note in notes if note.manifest_sha256 == manifest_sha256)


def _person(name: str) -> list[str]:
    return name.casefold().split()


def _read_listed(model: type[Model], path: Path, manifest: Manifest) -> Model:
    content = read_bytes(path, MAX_BUNDLE_BYTES) if path.is_file() and not path.is_symlink() else b""
    if (path.name, hashlib.sha256(content).hexdigest()) not in {(e.path, e.sha256) for e in manifest.files}:
        raise BenchError(f"{path} is missing or does not match {MANIFEST}. `bench verify` lists every fault.")
    return to_record(model, parse_document(content.decode(errors="replace"), path), path)
