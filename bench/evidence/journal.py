"""An attempt's raw evidence under `.bench/`, written as it happens so that a crash loses nothing.

It holds addresses and stand-in keys, but never a real key, and is deleted once the bundle is in place.
"""

import errno
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TypedDict, Unpack

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bench.archive.files import write_whole
from bench.archive.repository import Repository
from bench.evidence.tar import TooManyFiles
from bench.gateway.log import MAX_MODEL_CALLS
from bench.model.attempt import Attempt, Ending, Fault, Intervention, Omission
from bench.model.base import Format, Record, Stored
from bench.model.condition import ConditionUse
from bench.model.errors import BenchError
from bench.model.exchange import Exchange, GatewayLog, ModelCall
from bench.model.job_log import JobLog
from bench.model.parsing import dump_record
from bench.model.text import one_line
from bench.model.trace import TraceSummary
from bench.model.usage import Witnessed
from bench.sandbox.interface import CHUNK_BYTES, SandboxError
from bench.sanitizer.private import Private

INTERRUPTED = Fault(
    cause="interrupted", party="harness", detail="The attempt was interrupted before its end."
)
HOST_SLEPT = Fault(
    cause="host-slept", party="harness", detail="The host slept, or its clock jumped, mid-attempt."
)
DISK_FULL = Fault(
    cause="disk-full", party="harness", detail="The disk was full, so evidence could not be kept."
)
TOO_MUCH_OUTPUT = Fault(cause="too-much-output", party="agent", detail="The agent printed over 1 GB.")
WORKSPACE_TOO_LARGE = Fault(
    cause="workspace-too-large", party="agent", detail="The agent left over 2 GB or 200,000 files."
)

MAX_OUTPUT_BYTES = 1024**3
_MOST_TIMES = 20_000


def breakdown(error: Exception) -> Fault:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "no space left" in str(error).lower():
        return DISK_FULL
    if isinstance(error, TooManyFiles):
        return WORKSPACE_TOO_LARGE
    if isinstance(error, SandboxError):
        return Fault(cause="sandbox-broke", party="harness", detail=one_line(f"The sandbox broke: {error}."))
    detail = one_line(f"The harness broke: {type(error).__name__}: {error}")
    return Fault(cause="harness-broke", party="harness", detail=detail)


class RawTestRun(Record):
    exit_code: int | None
    seconds: float
    replaced: tuple[str, ...]


class _Observed(TypedDict, total=False):
    """The fields of an attempt's record that are filled in as it goes on."""

    ending: Ending
    ended_at: datetime
    coding_seconds: float | None
    usage: TraceSummary
    witnessed: Witnessed | None
    condition: ConditionUse | None
    faults: tuple[Fault, ...]
    omissions: tuple[Omission, ...]


class JournalState(Stored):
    """What is known of the attempt so far. Nothing in it is sanitized."""

    format: Format = 3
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
    job: JobLog | None = None
    """The output of each run has a file of its own."""
    seeded: tuple[str, ...] = ()
    """What an open job's seeds made up that looks private, but is not."""

    def with_attempt(self, **changes: Unpack[_Observed]) -> "JournalState":
        return self.model_copy(update={"attempt": self.attempt.model_copy(update=changes)})

    def with_faults(self, *faults: Fault) -> "JournalState":
        known = {fault.cause: fault for fault in reversed((*self.attempt.faults, *faults))}
        return self.with_attempt(faults=tuple(reversed(known.values())))


class Journal:
    def __init__(self, repository: Repository, run_id: str) -> None:
        self.folder = repository.private("journal") / run_id
        self.stdout, self.stderr = self.folder / "stdout", self.folder / "stderr"
        self.tests, self.tests_bite = self.folder / "tests", self.folder / "tests-bite"
        self.drills = self.folder / "drills"
        self.workspace = self.folder / "workspace.tar"
        self._state = self.folder / "raw.json"

    def program(self, run: int) -> Path:
        return self.folder / f"program-{run}"

    def save(self, state: JournalState) -> None:
        write_whole(self._state, dump_record(state))

    def load(self) -> JournalState | None:
        """None if the attempt never began."""
        return JournalState.model_validate_json(self._state.read_bytes()) if self._state.exists() else None

    def add_exchange(self, exchange: Exchange) -> None:
        write_whole(self.folder / f"exchange-{exchange.number:04}.json", dump_record(exchange))

    def exchanges(self) -> tuple[Exchange, ...]:
        files = sorted(self.folder.glob("exchange-*.json"))
        return tuple(Exchange.model_validate_json(file.read_bytes()) for file in files)

    def add_usage(self, totals: Witnessed, call: ModelCall | None) -> None:
        """Keeps the model's running totals. It is called in mid-stream, so it does not wait for the disk."""
        with suppress(OSError):  # A full disk is found out at the attempt's end.
            (self.folder / "usage.part").write_bytes(dump_record(totals))
            (self.folder / "usage.part").replace(self.folder / "usage.json")
            if call:
                with (self.folder / "model-calls").open("a", encoding="utf-8") as file:
                    file.write(call.model_dump_json() + "\n")

    def with_model_use(self, state: JournalState) -> JournalState:
        """Adds the totals and calls to a state that was saved before the agent ended."""
        totals, calls = self.folder / "usage.json", []
        if state.attempt.witnessed or not totals.exists():
            return state
        # After a power cut, either file may end early.
        with suppress(OSError, ValidationError):
            state = state.with_attempt(witnessed=Witnessed.model_validate_json(totals.read_bytes()))
            for line in (self.folder / "model-calls").read_bytes().splitlines()[-MAX_MODEL_CALLS:]:
                calls.append(ModelCall.model_validate_json(line))
        return state.model_copy(update={"gateway": GatewayLog(model_calls=tuple(calls))})

    def add_intervention(self, intervention: Intervention) -> None:
        write_whole(self.folder / f"intervention-{secrets.token_hex(4)}.json", dump_record(intervention))

    def interventions(self) -> tuple[Intervention, ...]:
        texts = map(Path.read_bytes, self.folder.glob("intervention-*"))
        return tuple(sorted(map(Intervention.model_validate_json, texts), key=lambda each: each.at))

    def drop_bulk(self) -> None:
        for path in (self.stdout, self.stderr, self.tests, self.tests_bite, self.workspace):
            path.unlink(missing_ok=True)
        for path in self.folder.glob("program-*"):
            path.unlink()
        shutil.rmtree(self.drills, ignore_errors=True)

    def discard(self) -> None:
        self._state.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def journalled_ids(repository: Repository) -> list[str]:
    return sorted(folder.name for folder in repository.private("journal").iterdir() if folder.is_dir())


@contextmanager
def try_lock(repository: Repository, name: str) -> Iterator[bool]:
    """Yields whether this process now has the attempt or batch to itself. The lock ends with the process."""
    path = repository.private("locks") / name
    with ExitStack() as held:
        is_ours = False
        with suppress(Timeout):
            is_ours = bool(held.enter_context(FileLock(path, blocking=False)))
            # Safe while held: whoever locks the name next looks again at what is already done.
            held.callback(path.unlink, missing_ok=True)
        yield is_ours


def running_journal(repository: Repository, typed: str) -> Journal:
    """The journal of the one attempt under way that a person means."""
    running = journalled_ids(repository)
    matches = [run_id for run_id in running if typed.strip().lower() in run_id]
    if len(matches) != 1:
        hint = f"Choose from: {', '.join(running)}." if running else "Help is recorded during `bench run`."
        raise BenchError(f"{typed!r} does not name one attempt that is under way. {hint}")
    return Journal(repository, matches[0])


class OutputLimit(Exception):
    pass


class Capture:
    """Writes a command's output to a file as it comes. Past `limit` bytes it raises OutputLimit."""

    def __init__(self, path: Path, limit: int | None = None) -> None:
        self._file, self._limit = path.open("wb"), limit or MAX_OUTPUT_BYTES
        self._started = time.monotonic()
        self._size = self._lines = 0
        self.line_times: list[tuple[int, float]] = []

    def start_clock(self) -> None:
        self._started = time.monotonic()

    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def write(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > self._limit:
            raise OutputLimit
        self._file.write(data)
        self._file.flush()
        if ended := data.count(b"\n"):
            self._lines += ended
            if len(self.line_times) == _MOST_TIMES:
                del self.line_times[::2]
            self.line_times.append((self._lines, self.seconds()))

    def close(self) -> None:
        self._file.close()


def read_chunks(path: Path) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
