"""One attempt to be made, and what it is connected to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench.agents.adapter import Adapter
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.repository import Repository
from bench.gateway.keys import KeySwap, make_up
from bench.gateway.server import in_background
from bench.gateway.upstream import Simulators, Upstreams
from bench.model.account import Account, ModelKey
from bench.model.attempt import StudyLink
from bench.model.protocol import Limits
from bench.model.provider import Credential
from bench.rehearsal.models import scripted_model
from bench.rehearsal.simulator import made_up_account
from bench.rehearsal.stage import Rehearsal, provider_services, serve, steps_of
from bench.rehearsal.steps import Script, as_shell_script
from bench.sandbox.packages import registry
from bench.sanitizer.private import Kind, Private, key


@dataclass(frozen=True)
class Live:
    """The operator's own account and key."""

    account: Account
    model_key: ModelKey


@dataclass(frozen=True)
class Job:
    """One attempt that is ready to start: its files are read, and its keys are at hand."""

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
class Connections:
    """The account, keys and servers of one attempt. Code that has these treats all modes alike."""

    account: Account
    provider_key: KeySwap
    model_key: KeySwap | None
    upstreams: Upstreams
    script: Script | None = None

    def private_keys(self, *, real: bool) -> list[Private]:
        """The real keys or their stand-ins, for the sanitizer to search for."""
        swaps: dict[Kind, KeySwap | None] = {"provider-key": self.provider_key, "model-key": self.model_key}
        return [
            key(swap.real if real else swap.stand_in, kind, swap.credential.shape)
            for kind, swap in swaps.items()
            if swap
        ]


@contextmanager
def connect(repository: Repository, job: Job) -> Iterator[Connections]:
    """Makes up the stand-in keys. For a rehearsal it also makes up an account and starts the simulators."""
    mode, provider = job.mode, job.provider.spec
    if isinstance(mode, Live):
        model_key = _swap(mode.model_key.credential, mode.model_key.key)
        yield Connections(mode.account, _swap(provider.credential, mode.account.key), model_key, upstreams())
        return
    account = made_up_account(provider, one_address=mode.one_address)
    inbox = repository.private("simulator") / "inbox.jsonl"
    services = provider_services(mode, provider, account, inbox, job.run_id)
    steps, scripted_key = steps_of(mode, job.protocol.spec, provider, account), None
    if job.agent:
        kinds = {credential.variable: credential for credential in job.agent.credentials}
        credential = kinds[mode.key_variable] if mode.key_variable else job.agent.credentials[0]
        scripted_key = _swap(credential, make_up(credential.shape))
        model = scripted_model(job.agent.name, steps, scripted_key.real, mode.model_state)
        services |= dict.fromkeys(job.agent.hosts, model.answer)
    name = "official-sdk" if mode.steps is None else "staged-steps"
    script = mode.script or Script(name=name, text=as_shell_script(steps))
    with in_background(serve(services)) as simulators:
        provider_key = _swap(provider.credential, account.key)
        yield Connections(account, provider_key, scripted_key, upstreams(simulators), script)


def upstreams(simulators: Simulators | None = None) -> Upstreams:
    found = registry()
    return Upstreams((found.host, found.port) if found else None, simulators)


def _swap(credential: Credential, real: str) -> KeySwap:
    return KeySwap(credential, real, make_up(credential.shape))
