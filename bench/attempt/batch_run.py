"""A batch from start to end: checked, confirmed, saved, run and put away."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import median

from bench.archive.repository import Repository
from bench.archive.studies import read_study
from bench.attempt.account_check import recipient_warning
from bench.attempt.batch import Batch
from bench.attempt.job import Job, Live
from bench.attempt.journal import claim
from bench.attempt.preflight import preflight
from bench.attempt.recovery import remove_leftovers
from bench.attempt.runner import Budget, Progress, Report, run_jobs
from bench.model.attempt import Attempt
from bench.model.errors import BenchError
from bench.model.reading import read_record
from bench.model.text import counted
from bench.study.schedule import spent

_COSTS_TO_SAMPLE = 200


def run_batch(
    repository: Repository,
    batch: Batch,
    parallel: int,
    progress: Progress,
    confirm: Callable[[], None] | None,
) -> Report:
    """`confirm` is called before a live batch starts, and raises to call it off."""
    with claim(repository, batch.name) as is_ours:
        if not is_ours:
            return Report()
        if not batch.remaining(repository):
            batch.discard(repository)
            return Report()
        host, jobs = preflight(repository, batch, parallel)
        for line in _announcement(repository, batch, jobs):
            progress(line)
        if confirm and not batch.rehearsal:
            confirm()
        remove_leftovers(repository, containers=batch.sandbox == "docker")
        batch.save(repository)
        budget = Budget(batch.max_cost, _spent(repository, batch))
        report = run_jobs(
            repository, host, jobs, progress, parallel=parallel, commit=batch.commit, budget=budget
        )
        # A paused study needs no batch to go on: its plan says what is left.
        if not batch.remaining(repository) or (batch.study and not report.signal):
            batch.discard(repository)
        return report


def _announcement(repository: Repository, batch: Batch, jobs: Sequence[Job]) -> list[str]:
    agent = f"{batch.cli.title} ({batch.model})" if batch.cli else "a script"
    place = "Docker" if batch.sandbox == "docker" else "the local sandbox, which isolates nothing"
    what = f"{counted(len(jobs), 'attempt')} under protocol {batch.protocol.version}, by {agent} in {place}"
    if batch.rehearsal:
        return [f"Rehearsal: {what}. All is simulated, and says nothing about any provider."]
    accounts = {job.provider.spec.name: (job.provider.spec, job.mode) for job in jobs}
    live = [
        (provider, mode.account.recipient) for provider, mode in accounts.values() if isinstance(mode, Live)
    ]
    recipients = ", ".join(dict.fromkeys(recipient for _, recipient in live))
    return [
        f"Live run: {what}.",
        f"It may send {counted(len(jobs), 'real email')} to {recipients}.",
        _cost_outlook(repository, batch, len(jobs)),
        *(f"Warning: {warning}" for provider, to in live if (warning := recipient_warning(provider, to))),
    ]


def _cost_outlook(repository: Repository, batch: Batch, attempts: int) -> str:
    earlier = _attempts(repository, repository.run_ids()[-_COSTS_TO_SAMPLE:])
    alike = [attempt for attempt in earlier if not attempt.rehearsal and attempt.agent.model == batch.model]
    costs = [attempt.usage.cost_usd for attempt in alike if attempt.usage.cost_usd]
    if costs:
        basis = counted(len(costs), "earlier attempt")
        outlook = f"The model may cost about ${median(costs) * attempts:.2f}, going by {basis}"
    else:
        outlook = "The model's cost is unknown, as no live attempt here has reported one for it"
    if batch.max_cost is None:
        return f"{outlook}. There is no limit; --max-cost sets one."
    return f"{outlook}. No attempt starts once ${batch.max_cost:.2f} is spent."


def _spent(repository: Repository, batch: Batch) -> float:
    if batch.study and batch.max_cost is not None:
        return spent(repository, read_study(repository, batch.study))
    return sum(
        attempt.usage.cost_usd or 0 for attempt in _attempts(repository, [o.run_id for o in batch.orders])
    )


def _attempts(repository: Repository, run_ids: Sequence[str]) -> list[Attempt]:
    """Those of them that are there and can be read."""
    attempts = []
    for run_id in run_ids:
        with suppress(BenchError):
            attempts.append(read_record(Attempt, repository.runs / run_id / "attempt.json"))
    return attempts
