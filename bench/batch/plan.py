"""Turns the options of `bench run` into batches.

A batch is the attempts of one command. It is saved before it starts, so that `--resume` can finish it.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from bench.agents import adapter, adapter_names
from bench.agents.adapter import Adapter
from bench.archive.catalog import unknown
from bench.archive.files import write_whole
from bench.archive.records import read_study
from bench.archive.repository import Repository, new_run_id
from bench.attempt.sandboxes import docker_factory
from bench.model.attempt import SCRIPT
from bench.model.base import Stored
from bench.model.errors import BenchError, NotReady, nothing_started
from bench.model.parsing import dump_record
from bench.model.protocol import ProtocolRef
from bench.rehearsal.stage import Rehearsal
from bench.study.schedule import PlannedRun, due

SandboxKind = Literal["docker", "local"]


class Batch(Stored):
    """The attempts of one `bench run`, with the options that they share."""

    NEWEST_FORMAT = 2

    name: str
    protocol: ProtocolRef
    agent: str
    model: str | None
    sandbox: SandboxKind
    rehearsal: Rehearsal | None
    study: str | None
    commit: bool
    max_cost: float | None
    orders: tuple[PlannedRun, ...]

    @property
    def cli(self) -> Adapter | None:
        return cli_named(self.agent)

    def remaining(self, repository: Repository) -> list[PlannedRun]:
        return [order for order in self.orders if not (repository.runs / order.run_id).exists()]

    def save(self, repository: Repository) -> None:
        write_whole(self._path(repository), dump_record(self))

    def discard(self, repository: Repository) -> None:
        self._path(repository).unlink(missing_ok=True)

    def _path(self, repository: Repository) -> Path:
        return repository.private("batches") / f"{self.name}.json"


def cli_named(name: str) -> Adapter | None:
    """None for a script."""
    if (name := name.strip().lower()) not in (names := [*adapter_names(), SCRIPT]):
        raise BenchError(unknown("agent", name, names))
    return None if name == SCRIPT else adapter(name)


def saved_batches(repository: Repository) -> list[Batch]:
    """Oldest first."""
    batches = []
    for file in sorted(repository.private("batches").glob("*.json")):
        # Another runner may have just finished it.
        with suppress(FileNotFoundError):
            batches.append(Batch.model_validate_json(file.read_bytes()))
    return batches


@dataclass(frozen=True)
class RunOptions:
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
    jobs: int | None = None
    study: str | None = None
    smoke: bool = False
    shard: tuple[int, int] | None = None
    resume: bool = False


def plan_batches(repository: Repository, options: RunOptions, progress: Callable[[str], None]) -> list[Batch]:
    """With `resume`, the saved batches; otherwise a new one, in a study or outside any."""
    if options.resume and ((saved := _unfinished_batches(repository, options)) or not options.study):
        if not saved:
            progress("No attempt is left to run.")
        return saved
    if not options.study:
        return [_loose_batch(repository, options)]
    batch, waiting = _study_batch(repository, options, options.study)
    if waiting and not batch.orders and not options.smoke:
        raise nothing_started(waiting)
    for line in waiting or ([] if batch.orders else ["Nothing of the study is due."]):
        progress(line)
    return [batch]


def _loose_batch(repository: Repository, options: RunOptions) -> Batch:
    """Attempts outside any study."""
    catalog, defaults = repository.catalog, repository.settings.defaults
    protocol = catalog.protocol(options.protocol or defaults.protocol).ref
    refs = dict.fromkeys(catalog.provider(name).ref for name in options.providers or catalog.provider_names())
    today = datetime.now(UTC).date()
    orders = [
        PlannedRun(run_id=new_run_id(ref.name, today), provider=ref)
        for _ in range(options.repeat)
        for ref in refs
    ]
    chosen = options.agent or (SCRIPT if options.rehearsal.script else None)
    needs_cli = options.model or options.rehearsal.model_state
    agent = (chosen or defaults.agent).strip().lower()
    can_be_local = options.rehearse and (agent == SCRIPT or not (chosen or needs_cli))
    sandbox = options.sandbox or _sandbox(repository, protocol, agent, can_be_local)
    if sandbox == "local" and can_be_local:
        agent = SCRIPT
    model = options.model or (defaults.model if agent == defaults.agent else None)
    return _batch(options, protocol, agent, model, sandbox, options.rehearse, None, orders)


def _study_batch(repository: Repository, options: RunOptions, name: str) -> tuple[Batch, list[str]]:
    """The study's attempts that are due, and what is held back."""
    entry = read_study(repository, name)
    study, cli = entry.spec, cli_named(entry.spec.agent)
    fixed = {"protocol": study.protocol.version, "agent": study.agent, "model": study.model}
    for option, planned in fixed.items():
        if getattr(options, option) not in (None, planned):
            raise BenchError(f"The study {entry.name} fixes its {option} as {planned}. Leave out --{option}.")
    if not study.rehearsal and (options.rehearse or options.rehearsal != Rehearsal()):
        raise BenchError(
            f"{entry.name} is live. To rehearse: `bench plan NAME --from {entry.name} --rehearse`."
        )
    if cli and cli.version != study.cli_version:
        raise BenchError(
            f"The study {entry.name} needs {cli.title} {study.cli_version}, not this release's "
            f"{cli.version}. Use the release that planned it, or plan again with --from {entry.name}."
        )
    refs = {ref.name: ref for ref in study.providers}
    wanted = {typed.strip().lower() for typed in options.providers} or set(refs)
    for stranger in wanted - set(refs):
        raise BenchError(unknown(f"provider in {entry.name} named", stranger, list(refs)))
    schedule = due(repository, entry, smoke=options.smoke, shard=options.shard)
    orders = [planned for planned in schedule.attempts if planned.provider.name in wanted]
    sandbox = options.sandbox or _sandbox(
        repository, study.protocol, study.agent, study.rehearsal and not cli
    )
    batch = _batch(
        options, study.protocol, study.agent, study.model, sandbox, study.rehearsal, entry.name, orders
    )
    return batch, schedule.waiting


def _unfinished_batches(repository: Repository, options: RunOptions) -> list[Batch]:
    """`--rehearse` never picks up a live batch, nor `--study` another study's."""
    name = options.study and read_study(repository, options.study).name
    raised = {} if options.max_cost is None else {"max_cost": options.max_cost}
    return [
        batch.model_copy(update={"commit": batch.commit or options.commit, **raised})
        for batch in saved_batches(repository)
        if (batch.rehearsal or not options.rehearse) and name in (None, batch.study)
    ]


def _sandbox(repository: Repository, protocol: ProtocolRef, agent: str, can_be_local: bool) -> SandboxKind:
    """The default sandbox. A rehearsal that a script could do falls back to the local one without Docker."""
    default = repository.settings.defaults.sandbox
    if default == "docker" and can_be_local:
        spec = repository.catalog.protocol(protocol.version).spec
        try:
            docker_factory(repository, spec, cli_named(agent), 1)
        except NotReady:
            return "local"
    return default


def _batch(
    options: RunOptions,
    protocol: ProtocolRef,
    agent: str,
    model: str | None,
    sandbox: SandboxKind,
    rehearse: bool,
    study: str | None,
    orders: list[PlannedRun],
) -> Batch:
    cli = cli_named(agent)
    return Batch(
        name=f"batch-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}",
        protocol=protocol,
        agent=agent,
        model=(model or cli.default_model) if cli else None,
        sandbox=sandbox,
        rehearsal=options.rehearsal if rehearse else None,
        study=study,
        commit=options.commit,
        max_cost=options.max_cost,
        orders=tuple(orders),
    )
