"""One version of the task and its rules."""

import re
from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from bench.model.base import Amount, HandWritten, Positive, Record, Sha256, Stored, Version
from bench.model.verdict import CheckId


class Limits(Record):
    cpus: Amount = Field(gt=0)
    memory_mb: Positive
    processes: Positive
    seconds: Positive
    """Wall clock for the agent."""
    turns: Positive
    test_seconds: Positive
    """Wall clock for each run of the tests."""


class Commands(Record):
    prepare: tuple[str, ...]
    """Shell commands that make the empty repository, before the timer starts."""
    test: str


class Rules(HandWritten):
    """Everything in which versions differ, other than their prompts and checks."""

    subject: str
    """The exact subject; `{run_id}` stands for the run ID."""
    gives_account: bool
    """The agent gets the run ID, recipient, sender, subject and account identifiers as variables."""
    setup_routes: bool
    """The provider's setup routes are open."""
    test_modes: bool
    """A provider's test mode, or its test token, counts as acceptance."""
    sends: Literal["one-request", "until-accepted"]
    """With `until-accepted`, another send may follow a definite rejection or a test-mode send."""
    waived_when_blocked: tuple[CheckId, ...] = ()
    readme_patterns: dict[str, str] = Field(default_factory=dict)
    """For each kind of command that the README must give, a regular expression; case is ignored."""


class Criterion(HandWritten):
    id: CheckId
    holds_when: str
    on_failure: Literal["harness-error", "failed", "failed-or-blocked"]


class Protocol(Stored):
    version: Version
    title: str
    summary: str
    published: date
    supersedes: Version | None = None
    changes: tuple[str, ...] = ()
    """What differs from the superseded version, in words."""
    image: str
    limits: Limits
    commands: Commands
    smoke: bool
    """Each provider needs a signed-off smoke attempt before its repetitions."""
    repetitions: Positive
    rules: Rules
    checks: tuple[Criterion, ...]
    artifacts: tuple[str, ...]
    """What each attempt publishes, in words."""

    @model_validator(mode="after")
    def _is_judgeable(self) -> Self:
        listed = [criterion.id for criterion in self.checks]
        if len(set(listed)) < len(listed):
            raise ValueError("a check is listed twice")
        if not {"harness-sound", "accepted"} <= set(listed):
            raise ValueError("checks must include harness-sound and accepted")
        for kind, pattern in self.rules.readme_patterns.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"the README pattern for {kind} is broken ({error})") from error
        return self

    def subject(self, run_id: str) -> str:
        return self.rules.subject.replace("{run_id}", run_id)


class ProtocolRef(Record):
    version: Version
    sha256: Sha256
