"""An attempt's raw evidence under `.bench/`, written as it happens so that a crash loses nothing.

It holds addresses and stand-in keys, but never a real key, and goes once the bundle is in place.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from bench.archive.repository import Repository, write_whole
from bench.model.attempt import Attempt, Fault, Intervention, Omission
from bench.model.base import Record, Stored
from bench.model.errors import BenchError
from bench.model.exchange import Exchange, GatewayLog
from bench.model.reading import dump_record
from bench.sanitizer.private import Private


class RawTestRun(Record):
    exit_code: int | None
    seconds: float
    replaced: tuple[str, ...]


class Raw(Stored):
    """What is known so far. Nothing in it is sanitized."""

    attempt: Attempt
    commit: bool
    hidden: tuple[Private, ...]
    """The stand-in keys and the operator's paths."""
    gateway: GatewayLog = GatewayLog()
    """Filled in once the agent has ended; until then each exchange has a file of its own."""
    line_times: tuple[tuple[int, float], ...] = ()
    """How many lines of stdout had arrived by when."""
    tests: RawTestRun | None = None
    tests_bite: RawTestRun | None = None

    def with_attempt(self, **changes: object) -> "Raw":
        return self.model_copy(update={"attempt": self.attempt.model_copy(update=changes)})

    def with_faults(self, *faults: Fault) -> "Raw":
        known = {fault.cause: fault for fault in reversed((*self.attempt.faults, *faults))}
        return self.with_attempt(faults=tuple(reversed(known.values())))

    def with_omissions(self, *omissions: Omission) -> "Raw":
        return self.with_attempt(omissions=(*self.attempt.omissions, *omissions))


class Journal:
    def __init__(self, repository: Repository, run_id: str) -> None:
        self.folder = repository.private("journal") / run_id
        self.stdout, self.stderr = self.folder / "stdout", self.folder / "stderr"
        self.tests, self.tests_bite = self.folder / "tests", self.folder / "tests-bite"
        self.workspace = self.folder / "workspace.tar"
        self._raw = self.folder / "raw.json"

    def save(self, raw: Raw) -> None:
        write_whole(self._raw, dump_record(raw))

    def load(self) -> Raw | None:
        """None if the attempt never began."""
        return Raw.model_validate_json(self._raw.read_bytes()) if self._raw.exists() else None

    def add_exchange(self, exchange: Exchange) -> None:
        write_whole(self.folder / f"exchange-{exchange.number:04}.json", dump_record(exchange))

    def exchanges(self) -> tuple[Exchange, ...]:
        files = sorted(self.folder.glob("exchange-*.json"))
        return tuple(Exchange.model_validate_json(file.read_bytes()) for file in files)

    def add_intervention(self, intervention: Intervention) -> None:
        write_whole(self.folder / f"intervention-{secrets.token_hex(4)}.json", dump_record(intervention))

    def interventions(self) -> tuple[Intervention, ...]:
        found = [
            Intervention.model_validate_json(file.read_bytes()) for file in self.folder.glob("intervention-*")
        ]
        return tuple(sorted(found, key=lambda intervention: intervention.at))

    def drop_bulk(self) -> None:
        for path in (self.stdout, self.stderr, self.tests, self.tests_bite, self.workspace):
            path.unlink(missing_ok=True)

    def discard(self) -> None:
        self._raw.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def journalled_ids(repository: Repository) -> list[str]:
    return sorted(folder.name for folder in repository.private("journal").iterdir() if folder.is_dir())


@contextmanager
def claim(repository: Repository, name: str) -> Iterator[bool]:
    """Whether this runner now has the attempt or batch to itself. The claim dies with the process."""
    path = repository.private("locks") / name
    lock = FileLock(path, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        # Safe while held: whoever claims the name next looks again at what is already done.
        path.unlink(missing_ok=True)
        lock.release()


def running_journal(repository: Repository, typed: str) -> Journal:
    """The journal of the one attempt under way that a person means."""
    running = journalled_ids(repository)
    matches = [run_id for run_id in running if typed.strip().lower() in run_id]
    if len(matches) != 1:
        choice = (
            f"Choose from: {', '.join(running)}." if running else "Help is recorded while `bench run` runs."
        )
        raise BenchError(f"{typed!r} does not name one attempt that is under way. {choice}")
    return Journal(repository, matches[0])
