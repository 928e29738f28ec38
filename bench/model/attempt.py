"""What was planned for one attempt, where it ran and how it ended."""

from typing import Literal

from bench.model.base import Amount, Count, Integer, Moment, Name, Record, RunId, Sha256, Stored
from bench.model.protocol import Limits, ProtocolRef
from bench.model.provider import ProviderRef
from bench.model.trace import TraceSummary
from bench.model.verdict import Party

SCRIPT = "script"
"""The name of the agent that is a shell script, and no CLI."""


class StudyLink(Record):
    name: Name
    sha256: Sha256
    """Of the study's file, which ties the attempt to the plan as it stood."""
    repetition: Integer | None
    """Counts from 1; null for a smoke attempt."""
    replaces: RunId | None = None


class AgentInfo(Record):
    name: Name
    cli_version: str | None
    """As installed in the image; null for a script."""
    model: str | None
    """As requested. The trace's summary has the one that answered."""
    enforces_turns: bool
    script: str | None = None
    """The name of a script agent, or of the scripted model's behaviour."""

    @property
    def is_script(self) -> bool:
        return self.name == SCRIPT


class Environment(Record):
    sandbox: Literal["docker", "local"]
    platform: str
    harness_version: str
    node_version: str | None
    base_image: str | None = None
    base_image_overridden: bool = False
    """BENCH_BASE_IMAGE replaced the protocol's image."""
    base_image_digest: str | None = None
    """Null if the image is not pinned."""
    image_id: str | None = None
    limits: Limits


class Task(Record):
    """What the agent was asked to keep, in the bundle's pseudonyms."""

    recipient: str
    recipient_sha256: Sha256
    sender: str | None
    subject: str
    host: str
    values: dict[str, str]


class Ending(Record):
    how: Literal["exited", "timeout", "out-of-memory", "stopped", "not-started"]
    """`stopped`: the harness ended the agent, or lost sight of it."""
    exit_code: Integer | None = None


class Fault(Record):
    """Something that went wrong around the agent's work."""

    cause: Name
    party: Party
    detail: str


class Finding(Record):
    """A secret or private value that the sanitizer replaced."""

    kind: Literal["provider-key", "model-key", "address", "domain", "identifier", "host-detail"]
    place: str
    count: Count

    @property
    def is_leak(self) -> bool:
        return self.kind in ("provider-key", "model-key")


class Omission(Record):
    """Something that the bundle cuts or leaves out."""

    place: str
    detail: str


class Intervention(Record):
    at: Moment
    kind: Literal["authorisation", "captcha"]
    by: str
    note: str


class Attempt(Stored):
    run_id: RunId
    rehearsal: bool
    protocol: ProtocolRef
    provider: ProviderRef
    study: StudyLink | None
    agent: AgentInfo
    environment: Environment
    task: Task
    started_at: Moment
    ended_at: Moment
    coding_seconds: Amount | None = None
    """From the agent's start to its end; null if that is not known."""
    ending: Ending = Ending(how="not-started")
    usage: TraceSummary = TraceSummary()
    faults: tuple[Fault, ...] = ()
    findings: tuple[Finding, ...] = ()
    omissions: tuple[Omission, ...] = ()
    interventions: tuple[Intervention, ...] = ()

    @property
    def is_smoke(self) -> bool:
        return self.study is not None and self.study.repetition is None
