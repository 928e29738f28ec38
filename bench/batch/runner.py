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
from bench.attempt.ready import ReadyAttempt
from bench.attempt.run import make_attempt
from bench.attempt.sandboxes import prepare_sandboxes
from bench.batch.spending import NO_PRICE, NO_USAGE, has_unknown_cost
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.text import dollars
from bench.sandbox.interface import SandboxFactory
from bench.study.state import AttemptSummary, summarize

Progress = Callable[[str], None]

# The next attempt would meet the same end, and be spent for nothing.
_LASTING_FAULTS = {
    "sandbox-broke",
    "disk-full",
    "registry-unreachable",
    "fake-ip-dns",
    "condition-not-loaded",
}
_SERVER_FAULTS = {"server-unreachable", "seed-failed", "read-back-failed", "no-reply", "invalid-key"}
_EVERY_MODEL = ""


@dataclass
class BatchResult:
    summaries: list[AttemptSummary] = field(default_factory=list)
    pauses: dict[str, str] = field(default_factory=dict)
    """Why attempts were left unspent, by the model that it holds for."""
    error: Exception | None = None
    signal: int | None = None

    @property
    def paused(self) -> str | None:
        return "\n".join(f"{model}: {why}" if model else why for model, why in self.pauses.items()) or None

    def whole(self) -> list[AttemptSummary]:
        """The summaries if every attempt ran; otherwise raises what stopped the batch."""
        if self.signal:
            raise KeyboardInterrupt
        if self.error or self.paused:
            raise self.error or BenchError(f"The run could not go on. {self.paused}")
        return self.summaries


def run_queue(
    repository: Repository,
    queue: Sequence[tuple[SandboxFactory, ReadyAttempt]],
    progress: Progress,
    *,
    parallel: int = 1,
    commit: bool = False,
) -> BatchResult:
    """Runs each attempt in its own kind of sandbox. A model that cannot go on pauses alone."""
    result, stop, lock = BatchResult(), threading.Event(), threading.Lock()
    obstacles = {each.settings.model_label: NO_PRICE for _, each in queue if _cannot_keep_budget(each)}
    is_mixed = len({ready.study and ready.study.name for _, ready in queue}) > 1

    def obstacle(ready: ReadyAttempt) -> str | None:
        """The model, if any, under which the reason is kept that this attempt may not start."""
        if (budget := ready.cost.budget).is_spent:
            obstacles[_EVERY_MODEL] = (
                f"{dollars(budget.spent)} is spent, and --max-cost allows this run {dollars(budget.limit)}. "
                "Give a higher one, or `none`."
            )
        return next((each for each in (_EVERY_MODEL, ready.settings.model_label) if each in obstacles), None)

    def run(number: int) -> AttemptSummary | None:
        sandboxes, ready = queue[number]
        study = f" ({ready.study.name})" if ready.study and is_mixed else ""
        label = f"[{number + 1}/{len(queue)}] {ready.run_id}{study}"
        with lock:
            if stop.is_set() or result.error:
                return None
            if (model := obstacle(ready)) is not None:
                result.pauses[model] = obstacles[model]
                return None
            progress(f"{label} started")
            coming = [each for each in queue[number + parallel :][:1] if obstacle(each[1]) is None]
        try:
            for each in coming:
                prepare_sandboxes(*each)
            bundle = make_attempt(repository, sandboxes, ready, stop, commit=commit)
        except (BenchError, OSError) as error:
            result.error = error
            return None
        with lock:
            progress(
                f"{label} {bundle.contents.verdict.outcome}" if bundle else f"{label} is another runner's"
            )
            obstacles.update(_obstacles_after(ready, bundle) if bundle else {})
        return summarize(bundle, (), repository.catalog) if bundle else None

    with _stop_on_signal(stop, result), ThreadPoolExecutor(parallel) as pool:
        result.summaries = [each for each in pool.map(run, range(len(queue))) if each]
        for sandboxes in dict.fromkeys(sandboxes for sandboxes, _ in queue):
            sandboxes.settle()
    return result


def _cannot_keep_budget(ready: ReadyAttempt) -> bool:
    has_price = ready.model is None or ready.model.has_price(ready.settings.model or "")
    return ready.cost.budget.limit is not None and not has_price


def _obstacles_after(ready: ReadyAttempt, bundle: Bundle) -> dict[str, str]:
    verdict, model = bundle.contents.verdict, ready.settings.model_label
    causes = {verdict.cause, *(fault.cause for fault in bundle.attempt.faults)}
    if causes & _LASTING_FAULTS or (ready.server and causes & _SERVER_FAULTS):
        return {_EVERY_MODEL: verdict.reason}
    if verdict.party == "model-service" or "default-cost-limit" in causes:
        return {model: verdict.reason}
    if ready.model and ready.cost.budget.limit is not None and has_unknown_cost(bundle.attempt):
        return {model: NO_USAGE}
    return {}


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
