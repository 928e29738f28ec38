"""One attempt to be made, and what it is connected to."""

from dataclasses import dataclass

from bench.agents.adapter import Adapter
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.gateway.addresses import Simulators, Upstreams
from bench.model.account import Account, ModelKey
from bench.model.attempt import StudyLink
from bench.model.protocol import Limits, Protocol
from bench.model.provider import Provider
from bench.rehearsal.stage import Rehearsal, Script
from bench.sandbox.packages import registry


@dataclass(frozen=True)
class Live:
    """The operator's own account and key."""

    account: Account
    model_key: ModelKey


@dataclass(frozen=True)
class Job:
    run_id: str
    protocol: ProtocolEntry
    provider: ProviderEntry
    mode: Live | Rehearsal
    agent: Adapter | None = None
    """None for a script."""
    model: str | None = None
    study: StudyLink | None = None

    @property
    def limits(self) -> Limits:
        limits = self.protocol.spec.limits
        if isinstance(self.mode, Rehearsal) and self.mode.seconds:
            return limits.model_copy(update={"seconds": min(self.mode.seconds, limits.seconds)})
        return limits


@dataclass(frozen=True)
class Wiring:
    """From here on, nothing asks whether the attempt is live or a rehearsal."""

    account: Account
    model_key: ModelKey | None
    upstreams: Upstreams
    script: Script | None


def upstreams(simulators: Simulators | None = None) -> Upstreams:
    found = registry()
    return Upstreams((found.host, found.port) if found else None, simulators)


def task_variables(protocol: Protocol, provider: Provider, account: Account, run_id: str) -> dict[str, str]:
    """What the prompt says is in the environment."""
    variables = {provider.credential.variable: account.key}
    if not protocol.rules.gives_account:
        return variables
    return variables | {
        **account.values,
        "BENCH_RUN_ID": run_id,
        "BENCH_RECIPIENT": account.recipient,
        "BENCH_SENDER": account.sender or "",
        "BENCH_SUBJECT": protocol.subject(run_id),
    }
