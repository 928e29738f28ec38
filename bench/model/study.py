"""A study's plan, fixed before its first attempt."""

import hashlib
from typing import Self

from pydantic import Field, model_validator

from bench.model.base import FolderName, Moment, Name, Positive, Record, RunId, Stored
from bench.model.protocol import ProtocolRef
from bench.model.provider import ProviderRef

MAX_REPETITIONS = 100


def provider_of(run_id: str) -> str:
    return run_id[: -len("-2000-01-01-00000000")]


def replacement_id(run_id: str) -> str:
    """Derived, so that every machine agrees on it and no attempt is replaced twice."""
    return run_id[:-8] + hashlib.sha256(f"replaces {run_id}".encode()).hexdigest()[:8]


class PlannedAttempt(Record):
    run_id: RunId
    provider: Name
    repetition: Positive | None
    """Null for a smoke attempt."""


class Study(Stored):
    name: FolderName
    planned_at: Moment
    rehearsal: bool
    protocol: ProtocolRef
    agent: Name
    cli_version: str | None
    model: str | None
    providers: tuple[ProviderRef, ...] = Field(min_length=1)
    repetitions: int = Field(ge=1, le=MAX_REPETITIONS)
    operator: str
    affiliation: str
    attempts: tuple[PlannedAttempt, ...]
    """In running order. Run IDs are fixed here, so a missing attempt has a name and none runs twice."""

    @model_validator(mode="after")
    def _plans_each_repetition_once(self) -> Self:
        names = [provider.name for provider in self.providers]
        rounds: list[int | None] = [*range(1, self.repetitions + 1)]
        if any(planned.repetition is None for planned in self.attempts):
            rounds.append(None)
        listed = {(planned.provider, planned.repetition) for planned in self.attempts}
        if len(self.attempts) != len(names) * len(rounds) or listed != {
            (n, r) for n in names for r in rounds
        }:
            raise ValueError("attempts must list each repetition of each provider once")
        if len({planned.run_id for planned in self.attempts}) < len(self.attempts):
            raise ValueError("a run ID is listed twice")
        if any(provider_of(planned.run_id) != planned.provider for planned in self.attempts):
            raise ValueError("each run ID must start with its provider")
        return self
