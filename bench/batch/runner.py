"""Runs many attempts side by side, until they are done, paused or interrupted."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType

from bench.archive.repository import Repository
from bench.attempt.job import Job
from bench.attempt.run import make_attempt
from bench.attempt.sandboxes import prepare_sandboxes
from bench.model.attempt import Attempt
from bench.model.errors import BenchError
from bench.sandbox.interface import SandboxFactory
from bench.study.state import AttemptSummary, summarize

Progress = Callable[[str], None]

# The next attempt would meet the same end, and be spent for nothing.
_LASTING_FAULTS = (
    "sandbox-broke",
    "disk-full",
    "registry-unreachable",
    "fake-ip-dns",
    "condition-not-loaded",
)


@dataclass
class BatchResult:
    summaries: list[AttemptSummary] = field(default_factory=list)
    paused: str | None = None
    """Why the remaining attempts were left unspent."""
    error: Exception | None = None
    signal: int | None = None

    def whole(self) -> list[AttemptSummary]:
        """The summaries if every attempt ran; otherwise raises what stopped the batch."""
        if self.signal:
            raise KeyboardInterrupt
        if self.error or self.paused:
            raise self.error or BenchError(f"The run could not go on. {self.paused}")
        return self.summaries


@dataclass
class Budget:
    """`--max-cost`. An attempt of unknown cost is taken to cost as much as the dearest one."""

    limit: float | None = None
    _known: list[float] = field(default_factory=list)
    _unknown: int = 0

    def charge(self, attempt: Attempt) -> None:
        if attempt.cost_usd is not None:
            self._known.append(attempt.cost_usd)
        elif attempt.agent.model is not None and attempt.ending.how != "not-started":
            self._unknown += attempt.witnessed is None or attempt.witnessed.model is not None

    def obstacle(self) -> str | None:
        """Why no further attempt may start."""
        spent = sum(self._known) + self._unknown * max(self._known, default=0)
        if self.limit is not None and spent >= self.limit:
            return f"${spent:.2f} is spent, and --max-cost is ${self.limit:.2f}."
        if self.limit is not None and self._unknown and not any(self._known):
            return "The price list lacks the model, so --max-cost cannot be kept. Leave it out."
        return None


def run_jobs(
    repository: Repository,
    sandboxes: SandboxFactory,
    jobs: Sequence[Job],
    progress: Progress,
    *,
    parallel: int = 1,
    commit: bool = False,
    budget: Budget | None = None,
) -> BatchResult:
    result, budget = BatchResult(), budget or Budget()
    stop, lock = threading.Event(), threading.Lock()
    reasons_to_pause: list[str] = []

    def run(numbered: tuple[int, Job]) -> AttemptSummary | None:
        number, job = numbered
        label = f"[{number}/{len(jobs)}] {job.run_id}"
        with lock:
            result.paused = result.paused or next(iter(reasons_to_pause), None) or budget.obstacle()
            if stop.is_set() or result.paused or result.error:
                return None
            progress(f"{label} started")
        try:
            if number + parallel <= len(jobs):
                prepare_sandboxes(sandboxes, jobs[number + parallel - 1])
            bundle = make_attempt(repository, sandboxes, job, stop, commit=commit)
        except (BenchError, OSError) as error:
            result.error = error
            return None
        with lock:
            if bundle is None:
                progress(f"{label} is another runner's")
                return None
            verdict = bundle.contents.verdict
            progress(f"{label} {verdict.outcome}")
            budget.charge(bundle.attempt)
            if verdict.party == "model-service" or verdict.cause in _LASTING_FAULTS:
                reasons_to_pause.append(verdict.reason)
        return summarize(bundle, (), repository.catalog)

    with _stop_on_signal(stop, result), ThreadPoolExecutor(parallel) as pool:
        result.summaries = [each for each in pool.map(run, enumerate(jobs, 1)) if each]
        sandboxes.settle()
    return result


@contextmanager
def _stop_on_signal(stop: threading.Event, result: BatchResult) -> Iterator[None]:
    def handle(number: int, _frame: FrameType | None) -> None:
        if stop.is_set():
            # The journal has what was witnessed, and each sandbox ends with the runner.
            os._exit(128 + number)
        result.signal = number
        stop.set()
        os.write(2, b"\nStopping, and recording what was witnessed. Interrupt again to leave at once.\n")

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if is_main else []
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
