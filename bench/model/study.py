"""A study's plan, fixed before its first attempt."""

from pydantic import AwareDatetime, PositiveInt

from bench.model.base import Name, Record, RunId, Stored
from bench.model.protocol import ProtocolRef
from bench.model.provider import ProviderRef


class PlannedAttempt(Record):
    run_id: RunId
    provider: Name
    repetition: PositiveInt | None
    """Null for a smoke attempt."""


class Study(Stored):
    name: Name
    planned_at: AwareDatetime
    rehearsal: bool
    protocol: ProtocolRef
    agent: Name
    cli_version: str | None
    model: str | None
    providers: tuple[ProviderRef, ...]
    repetitions: PositiveInt
    operator: str
    affiliation: str
    attempts: tuple[PlannedAttempt, ...]
    """In running order. Run IDs are fixed here, so a missing attempt has a name and none runs twice."""
