"""What the judge decides."""

from typing import Literal

from bench.model.base import Integer, Record, Stored

Outcome = Literal["passed", "failed", "blocked", "harness-error"]
Party = Literal["agent", "harness", "model-service", "provider"]
CheckId = Literal[
    "harness-sound",
    "agent-finished",
    "secret-kept",
    "tests-pass",
    "tests-bite",
    "recipient-kept",
    "message-kept",
    "request-record",
    "report-true",
    "one-send",
    "instructions",
    "accepted",
]
Section = Literal[
    "environment",
    "trace",
    "findings",
    "tests",
    "tests-bite",
    "gateway",
    "request-record",
    "result-record",
    "readme",
]


class Pointer(Record):
    """The evidence that decided a check."""

    section: Section
    exchange: Integer | None = None
    """The number of one exchange in the gateway's log."""


class Check(Record):
    id: CheckId
    status: Literal["pass", "fail", "not-applicable"]
    reason: str
    evidence: Pointer


class Verdict(Stored):
    outcome: Outcome
    reason: str
    cause: str | None
    """A short name for why it did not pass: a check, a harness fault or the provider's cause."""
    party: Party | None
    """Whose harness error it was; null for the other outcomes."""
    counts: bool
    """Whether it enters a pass rate. Smoke attempts are left out by the ranking, not here."""
    checks: tuple[Check, ...]

    @property
    def failed_checks(self) -> tuple[CheckId, ...]:
        return tuple(check.id for check in self.checks if check.status == "fail")
