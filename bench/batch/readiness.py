"""Whether a live or lab run could start, found out without sending anything."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.agents.adapter import Adapter
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.records import StudyEntry
from bench.archive.repository import Repository
from bench.attempt import connect as connecting
from bench.attempt.sandboxes import recipe_for
from bench.batch.accounts import recipient_warning
from bench.batch.model_check import check_model
from bench.batch.options import RunOptions
from bench.batch.preflight import reach_model
from bench.batch.seeds import try_job
from bench.batch.server import probe, reach_provider
from bench.model.account import Account
from bench.model.errors import BenchError, NotReady, collect_into
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.model.run_settings import RunSettings
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import find_image
from bench.scripted.stage import Simulation, check_rehearsal
from bench.study.choices import planned_cli, protocol_problems


@dataclass(frozen=True)
class ReadinessCheck:
    subject: str
    state: Literal["ready", "not-ready", "unknown", "warning"]
    detail: str


def inspect_readiness(
    repository: Repository,
    protocol: ProtocolEntry,
    providers: Sequence[ProviderEntry],
    settings: RunSettings,
    options: RunOptions,
    may_seed: Callable[[str], bool],
) -> list[ReadinessCheck]:
    """`may_seed` is asked before an open job's seed is tried, which writes to the server."""
    agent, checks = planned_cli(repository, settings), list[ReadinessCheck]()
    if unfit := protocol_problems(repository.catalog, protocol.spec, settings):
        return [ReadinessCheck("protocol", "not-ready", problem) for problem in unfit]
    if agent and settings.mode != "rehearsal":
        checks += _sandbox(protocol.spec, agent, settings, options.jobs or repository.settings.defaults.jobs)
        checks.append(_model(repository, agent, settings, options))
    for provider in providers:
        name, problems = provider.spec.name, list[str]()
        with collect_into(problems):
            account = reach_provider(repository, protocol.spec, provider.spec, settings, options)
            if account and settings.own_server and options.server:
                checks.append(_server(repository, protocol, provider, account, options.server, may_seed))
            elif account:
                checks += _live_account(provider.spec, account)
            elif settings.mode == "lab":
                check_rehearsal(Simulation(), protocol.spec, provider.spec, agent, lab=True)
                checks.append(ReadinessCheck(name, "ready", "It is simulated, so it needs no account."))
        checks += [ReadinessCheck(name, "not-ready", problem) for problem in problems]
    return checks


def study_readiness(
    repository: Repository, members: Sequence[tuple[StudyEntry, RunOptions]], may_seed: bool
) -> list[ReadinessCheck]:
    """Each finding once, however many studies of a matrix share it."""
    catalog, checks = repository.catalog, []
    for entry, options in members:
        protocol = catalog.protocol(entry.spec.protocol.version)
        providers = [catalog.provider(ref.name, ref.revision) for ref in entry.spec.providers]
        checks += inspect_readiness(
            repository, protocol, providers, entry.spec.settings, options, lambda _: may_seed
        )
    return list(dict.fromkeys(checks))


def _sandbox(
    protocol: Protocol, agent: Adapter, settings: RunSettings, jobs: int
) -> Iterator[ReadinessCheck]:
    try:
        client = connect()
    except BenchError as error:
        yield ReadinessCheck("engine", "not-ready", str(error))
        yield ReadinessCheck("image", "unknown", "Only an engine can tell.")
        return
    problem = capacity_problem(client, protocol.limits, jobs)
    yield ReadinessCheck(
        "engine", "not-ready" if problem else "ready", problem or f"It has room for {jobs} at a time."
    )
    try:
        image = find_image(client, recipe_for(protocol, agent, settings.language))
    except BenchError:
        yield ReadinessCheck("image", "warning", "It is missing, so the first run builds it.")
    else:
        pinned = "pinned by digest" if image.base_digest else "not pinned, which each attempt's page will say"
        yield ReadinessCheck(
            "image", "ready", f"{agent.title} {agent.version} on {image.recipe.base}, {pinned}."
        )


def _model(
    repository: Repository, agent: Adapter, settings: RunSettings, options: RunOptions
) -> ReadinessCheck:
    subject = "model" if settings.own_endpoint else "model key"
    subject, model = f"model {settings.model_name}" if settings.model_name else subject, settings.model or ""
    try:
        access = reach_model(repository, agent, settings, options)
        return ReadinessCheck(subject, *check_model(access, model, connecting.upstreams()))
    except NotReady as error:
        return ReadinessCheck(subject, "not-ready", " ".join(error.problems))


def _server(
    repository: Repository,
    protocol: ProtocolEntry,
    provider: ProviderEntry,
    account: Account,
    server: str,
    may_seed: Callable[[str], bool],
) -> ReadinessCheck:
    name = provider.spec.name
    if not protocol.spec.is_open:
        return ReadinessCheck(name, "ready", "The server answers, and does not reject the key.")
    if not may_seed(f"Try the job's seed on {server}, and remove it again?"):
        return ReadinessCheck(name, "unknown", "The server answers. With --yes, the seed is tried too.")
    try_job(repository, protocol, provider, account, server)
    return ReadinessCheck(name, "ready", "A seed was made, read back and removed.")


def _live_account(provider: Provider, account: Account) -> Iterator[ReadinessCheck]:
    try:
        yield ReadinessCheck(provider.name, *probe(provider, account, connecting.upstreams()))
    except ConnectionError as error:
        yield ReadinessCheck(provider.name, "unknown", f"{error}. Check the network.")
    if warning := recipient_warning(provider, account.recipient):
        yield ReadinessCheck(provider.name, "warning", warning)
