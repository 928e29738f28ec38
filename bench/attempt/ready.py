"""One attempt to be made."""

from dataclasses import dataclass, field

from bench.agents.adapter import Adapter
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.gateway.model import ModelAccess
from bench.gateway.spending import CostLimits
from bench.model.account import Account
from bench.model.attempt import StudyLink
from bench.model.condition import Condition
from bench.model.language import LanguageName
from bench.model.protocol import Limits
from bench.model.run_settings import RunSettings
from bench.scripted.stage import Simulation


@dataclass(frozen=True)
class ReadyAttempt:
    """One attempt that is ready to start: its files are read, and its keys are at hand."""

    run_id: str
    protocol: ProtocolEntry
    provider: ProviderEntry
    simulation: Simulation = field(default_factory=Simulation)
    agent: Adapter | None = None
    """None for a script."""
    settings: RunSettings = field(default_factory=RunSettings)
    study: StudyLink | None = None
    condition: Condition | None = None
    account: Account | None = None
    """The operator's own. Without one, the provider is simulated."""
    model: ModelAccess | None = None
    """The operator's own. Without one, the agent or its model is scripted."""
    server: str | None = field(default=None, repr=False)
    """The URL of the operator's own server, which answers in the provider's place. It is never published."""
    cost: CostLimits = field(default_factory=CostLimits)

    @property
    def language(self) -> LanguageName:
        return self.settings.language

    @property
    def limits(self) -> Limits:
        limits = self.protocol.spec.limits
        seconds = min(self.simulation.seconds or limits.seconds, limits.seconds)
        return limits.model_copy(update={"seconds": seconds})

    def has_check(self, name: str) -> bool:
        return any(criterion.id == name for criterion in self.protocol.spec.checks)
