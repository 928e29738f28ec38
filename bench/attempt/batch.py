"""What one `bench run` is to do. It is saved before it starts, so that `--resume` can finish it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from bench.agents import adapter, adapter_names
from bench.agents.adapter import Adapter
from bench.archive.catalog import unknown
from bench.archive.repository import Repository, write_whole
from bench.model.attempt import SCRIPT, StudyLink
from bench.model.base import Record, RunId, Stored
from bench.model.errors import BenchError
from bench.model.protocol import ProtocolRef
from bench.model.provider import ProviderRef
from bench.model.reading import dump_record
from bench.rehearsal.stage import Rehearsal

SandboxKind = Literal["docker", "local"]


class Order(Record):
    run_id: RunId
    provider: ProviderRef
    study: StudyLink | None = None


class Batch(Stored):
    name: str
    protocol: ProtocolRef
    agent: str
    model: str | None
    sandbox: SandboxKind
    rehearsal: Rehearsal | None
    study: str | None
    commit: bool
    max_cost: float | None
    orders: tuple[Order, ...]

    @property
    def cli(self) -> Adapter | None:
        return cli_named(self.agent)

    def remaining(self, repository: Repository) -> list[Order]:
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
