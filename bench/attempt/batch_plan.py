"""Turns what the operator typed into the batches to run."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bench.archive.catalog import unknown
from bench.archive.repository import Repository
from bench.archive.studies import read_study
from bench.attempt.batch import Batch, Order, SandboxKind, cli_named, saved_batches
from bench.attempt.hosts import docker_host
from bench.model.attempt import SCRIPT, new_run_id
from bench.model.errors import BenchError
from bench.model.protocol import ProtocolRef
from bench.rehearsal.stage import Rehearsal
from bench.study.schedule import due


@dataclass(frozen=True)
class Wishes:
    """What the operator typed. The rest comes from the study, or from `bench.toml`."""

    providers: Sequence[str] = ()
    protocol: str | None = None
    agent: str | None = None
    model: str | None = None
    repeat: int = 1
    sandbox: SandboxKind | None = None
    rehearse: bool = False
    rehearsal: Rehearsal = field(default_factory=Rehearsal)
    commit: bool = False
    max_cost: float | None = None


def loose_batch(repository: Repository, wishes: Wishes) -> Batch:
    """Attempts outside any study."""
    catalog, defaults = repository.catalog, repository.settings.defaults
    protocol = catalog.protocol(wishes.protocol or defaults.protocol).ref
    refs = dict.fromkeys(catalog.provider(name).ref for name in wishes.providers or catalog.provider_names())
    today = datetime.now(UTC).date()
    orders = [
        Order(run_id=new_run_id(ref.name, today), provider=ref) for _ in range(wishes.repeat) for ref in refs
    ]
    chosen = wishes.agent or (SCRIPT if wishes.rehearsal.script else None)
    needs_cli = wishes.model or wishes.rehearsal.model_state
    agent = (chosen or defaults.agent).strip().lower()
    can_be_local = wishes.rehearse and (agent == SCRIPT or not (chosen or needs_cli))
    sandbox = wishes.sandbox or _sandbox(repository, protocol, agent, can_be_local)
    if sandbox == "local" and can_be_local:
        agent = SCRIPT
    model = wishes.model or (defaults.model if agent == defaults.agent else None)
    return _batch(wishes, protocol, agent, model, sandbox, wishes.rehearse, None, orders)


def study_batch(
    repository: Repository, wishes: Wishes, name: str, *, smoke: bool, shard: tuple[int, int] | None
) -> tuple[Batch, list[str]]:
    """The study's attempts that are due, and what is held back."""
    entry = read_study(repository, name)
    study, cli = entry.spec, cli_named(entry.spec.agent)
    fixed = {"protocol": study.protocol.version, "agent": study.agent, "model": study.model}
    for option, planned in fixed.items():
        if getattr(wishes, option) not in (None, planned):
            raise BenchError(f"The study {entry.name} fixes its {option} as {planned}. Leave out --{option}.")
    if not study.rehearsal and (wishes.rehearse or wishes.rehearsal != Rehearsal()):
        raise BenchError(
            f"{entry.name} is live. To rehearse: `bench plan NAME --from {entry.name} --rehearse`."
        )
    if cli and cli.version != study.cli_version:
        raise BenchError(
            f"The study {entry.name} needs {cli.title} {study.cli_version}, not this release's "
            f"{cli.version}. Use the release that planned it, or plan again with --from {entry.name}."
        )
    refs = {ref.name: ref for ref in study.providers}
    wanted = {typed.strip().lower() for typed in wishes.providers} or set(refs)
    for stranger in wanted - set(refs):
        raise BenchError(unknown(f"provider in {entry.name} named", stranger, list(refs)))
    schedule = due(repository, entry, smoke=smoke, shard=shard)
    orders = [
        Order(run_id=attempt.run_id, provider=refs[attempt.provider], study=attempt.link)
        for attempt in schedule.attempts
        if attempt.provider in wanted
    ]
    sandbox = wishes.sandbox or _sandbox(repository, study.protocol, study.agent, study.rehearsal and not cli)
    batch = _batch(
        wishes, study.protocol, study.agent, study.model, sandbox, study.rehearsal, entry.name, orders
    )
    return batch, schedule.waiting


def unfinished_batches(repository: Repository, wishes: Wishes, study: str | None) -> list[Batch]:
    """`--rehearse` never picks up a live batch, nor `--study` another study's."""
    name = study and read_study(repository, study).name
    raised = {} if wishes.max_cost is None else {"max_cost": wishes.max_cost}
    return [
        batch.model_copy(update={"commit": batch.commit or wishes.commit, **raised})
        for batch in saved_batches(repository)
        if (batch.rehearsal or not wishes.rehearse) and name in (None, batch.study)
    ]


def _sandbox(repository: Repository, protocol: ProtocolRef, agent: str, can_be_local: bool) -> SandboxKind:
    """A rehearsal that insists on nothing does without Docker where Docker is not ready."""
    default = repository.settings.defaults.sandbox
    if default == "docker" and can_be_local:
        spec = repository.catalog.protocol(protocol.version).spec
        if isinstance(docker_host(repository, spec, cli_named(agent), 1), list):
            return "local"
    return default


def _batch(
    wishes: Wishes,
    protocol: ProtocolRef,
    agent: str,
    model: str | None,
    sandbox: SandboxKind,
    rehearse: bool,
    study: str | None,
    orders: list[Order],
) -> Batch:
    cli = cli_named(agent)
    return Batch(
        name=f"batch-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}",
        protocol=protocol,
        agent=agent,
        model=(model or cli.default_model) if cli else None,
        sandbox=sandbox,
        rehearsal=wishes.rehearsal if rehearse else None,
        study=study,
        commit=wishes.commit,
        max_cost=wishes.max_cost,
        orders=tuple(orders),
    )
