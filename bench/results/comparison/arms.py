"""One side of a comparison, and how a person names it."""

from dataclasses import dataclass

from bench.archive.catalog import unknown
from bench.archive.records import read_study
from bench.archive.repository import Repository
from bench.model.attempt import Attempt
from bench.model.condition import BASELINE, Part
from bench.model.errors import BenchError
from bench.model.study import Study
from bench.study.state import AttemptState, StudyState, read_study_state


@dataclass(frozen=True)
class Arm:
    """A study's repetitions under one condition. Smoke attempts are in no arm."""

    state: StudyState
    condition: str

    @classmethod
    def of(cls, study: StudyState, condition: str = BASELINE) -> "Arm":
        if condition not in (known := conditions_of(study.entry.spec)):
            raise BenchError(f"In the study {study.entry.name}: {unknown('condition', condition, known)}")
        slots = study.arm(None if condition == BASELINE else condition).slots
        return cls(StudyState(study.entry, tuple(slot for slot in slots if not slot.is_smoke)), condition)

    def only(self, provider: str) -> "Arm":
        return Arm(self.state.only(provider), self.condition)

    @property
    def study(self) -> str:
        return self.state.entry.name

    @property
    def plan(self) -> Study:
        return self.state.entry.spec

    @property
    def name(self) -> str:
        """As `bench compare` takes it."""
        return f"{self.study}:{self.condition}" if self.plan.conditions else self.study

    @property
    def providers(self) -> list[str]:
        return sorted(provider.name for provider in self.plan.providers)

    @property
    def counted(self) -> list[AttemptState]:
        """Those that enter a measure, by the same rule as in a ranking."""
        return [attempt for attempt in self.state.attempts if attempt.counts]

    @property
    def records(self) -> list[Attempt]:
        """Of the counted attempts that still have their evidence."""
        return [attempt.summary.attempt for attempt in self.counted if attempt.summary]

    @property
    def left_out(self) -> dict[str, int]:
        """How many attempts enter no measure, for each reason."""
        uncounted = [attempt for attempt in self.state.attempts if not attempt.counts]
        outcomes = [attempt.outcome for attempt in uncounted if not attempt.surplus]
        return {
            "blocked": outcomes.count("blocked"),
            "harness_errors": outcomes.count("harness-error"),
            "surplus": len(uncounted) - len(outcomes),
            "not_run": len(self.state.missing),
        }

    @property
    def uptake(self) -> dict[Part, int]:
        """For each part of the condition whose use can be seen, how many counted attempts used it."""
        uses = [record.condition for record in self.records if record.condition]
        used: dict[Part, int] = {
            "docs": sum(use.read_draft for use in uses),
            "skills": sum(bool(use.skills_used) for use in uses),
            "mcp": sum(bool(use.servers_called) for use in uses),
        }
        return {part: number for part, number in used.items() if any(part in use.parts for use in uses)}


def conditions_of(plan: Study) -> list[str]:
    return [BASELINE, *(condition.name for condition in plan.conditions)]


def read_arm(repository: Repository, typed: str) -> Arm:
    """`typed` is STUDY, for its baseline, or STUDY:CONDITION."""
    study, colon, condition = typed.partition(":")
    state = read_study_state(repository, read_study(repository, study))
    return Arm.of(state, condition.strip().lower() if colon else BASELINE)
