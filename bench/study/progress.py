"""Where a study stands: its plan against the attempts that are published."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from bench.archive.repository import Repository
from bench.archive.studies import StudyEntry
from bench.model.study import PlannedAttempt, replacement_id
from bench.study.standing import Result, Standing, read_standing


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


def lineage(planned: PlannedAttempt, is_published: Callable[[str], bool]) -> Iterator[str]:
    """The run IDs of a planned attempt and then each replacement, as far as they are published."""
    run_id = planned.run_id
    while is_published(run_id):
        yield run_id
        run_id = replacement_id(run_id)


def study_standing(entry: StudyEntry, standings: Mapping[str, Standing]) -> StudyStanding:
    def attempts(planned: PlannedAttempt) -> Iterator[Standing]:
        counted = False
        for run_id in lineage(planned, lambda run_id: run_id in standings):
            attempt = standings[run_id]
            yield replace(attempt, surplus=True) if counted else attempt
            counted = counted or (attempt.counts and planned.repetition is not None)

    return StudyStanding(entry, tuple(Slot(p, tuple(attempts(p))) for p in entry.spec.attempts))


def read_study_standing(repository: Repository, entry: StudyEntry) -> StudyStanding:
    """Opens this study's attempts and no others."""
    standings = {
        run_id: read_standing(repository, run_id)
        for planned in entry.spec.attempts
        for run_id in lineage(planned, lambda run_id: os.path.lexists(repository.runs / run_id))
    }
    return study_standing(entry, standings)


def _person(name: str) -> list[str]:
    return name.casefold().split()
