"""What was planned for one attempt, where it ran and how it ended."""

from typing import Literal

from pydantic import model_validator

from bench.model import email_files
from bench.model.base import (
    Amount,
    Count,
    Format,
    Integer,
    Moment,
    Name,
    Record,
    RunId,
    Sha256,
    Stored,
    added,
)
from bench.model.condition import ConditionUse
from bench.model.language import LanguageName
from bench.model.protocol import Limits, ProtocolRef
from bench.model.provider import ProviderRef
from bench.model.run_settings import SCRIPT, StoredMode
from bench.model.trace import TraceSummary
from bench.model.usage import Witnessed, figures
from bench.model.verdict import Party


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
    sha256: Sha256 | None = added(None)
    """Of its file under `agents/`; null for an agent that comes with the tool."""

    @property
    def is_script(self) -> bool:
        return self.name == SCRIPT


class Environment(Record):
    sandbox: Literal["docker", "local"]
    platform: str
    harness_version: str
    node_version: str | None
    python_version: str | None = added(None)
    base_image: str | None = None
    base_image_overridden: bool = False
    """BENCH_BASE_IMAGE replaced the protocol's image."""
    base_image_digest: str | None = None
    """Null if the image is not pinned."""
    image_id: str | None = None
    limits: Limits


class Task(Record):
    """What the agent was asked to keep, in the bundle's pseudonyms."""

    recipient_sha256: Sha256
    """Of the real address, since the agent's record is checked against it."""
    host: str
    values: dict[str, str]
    inputs: dict[str, str]
    """The category's inputs by name."""

    _converted = model_validator(mode="before")(email_files.task)

    @property
    def recipient(self) -> str:
        return self.inputs.get("recipient", "")


class Ending(Record):
    how: Literal["exited", "timeout", "out-of-memory", "cost-limit", "stopped", "not-started"]
    """`stopped`: the harness ended the agent, or lost sight of it. `cost-limit`: a plan's own."""
    exit_code: Integer | None = None


class Fault(Record):
    """Something that went wrong around the agent's work."""

    cause: Name
    party: Party
    detail: str


class Redaction(Record):
    """A secret or private value that the sanitizer replaced."""

    kind: Literal["provider-key", "model-key", "address", "domain", "phone", "identifier", "host-detail"]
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


class Staging(Record):
    """The options with which a simulation was made to go a certain way."""

    account: str | None = None
    model_state: str | None = None
    one_address: bool = False
    leak_key: bool = False


class Attempt(StoredMode, Stored):
    format: Format = 3
    run_id: RunId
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
    findings: tuple[Redaction, ...] = ()
    omissions: tuple[Omission, ...] = ()
    interventions: tuple[Intervention, ...] = ()
    own_endpoint: bool = added(False)
    """The model ran at an endpoint that the operator chose, so nobody else can tell what answered."""
    no_web: bool = added(False)
    """A lab or live attempt could reach only the package registry, as a rehearsal always does."""
    staging: Staging | None = added(None)
    witnessed: Witnessed | None = added(None)
    """The model's use as the gateway counted it; `usage` is what the agent's CLI reported."""
    condition: ConditionUse | None = added(None)
    language: LanguageName = added("node")
    own_server: bool = added(False)
    """The provider was a server that the operator ran, so this says nothing about a provider's service."""
    model_name: Name | None = added(None)
    """The model's name under `[models]` in the settings."""
    max_attempt_cost: Amount | None = added(None)
    """The plan's own limit in US dollars. Reaching it counts against the agent."""

    @property
    def figures(self) -> TraceSummary:
        """The model, tokens and cost as the gateway witnessed them, and the rest as the CLI reported it."""
        return figures(self.usage, self.witnessed)

    @property
    def cost_usd(self) -> float | None:
        return self.figures.cost_usd

    @property
    def is_smoke(self) -> bool:
        return self.study is not None and self.study.repetition is None
