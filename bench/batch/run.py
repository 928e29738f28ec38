"""Carries out `bench run`: batches are checked, confirmed, saved and run."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from bench.archive.repository import Repository
from bench.attempt.ready import ReadyAttempt
from bench.batch.accounts import recipient_warning
from bench.batch.members import interleaved
from bench.batch.options import RunOptions
from bench.batch.plan import Batch, plan_batches
from bench.batch.preflight import last_checks, preflight, sandboxes_for
from bench.batch.recovery import record_abandoned, remove_leftovers
from bench.batch.runner import BatchResult, Progress, run_queue
from bench.batch.seeds import tear_down_leftovers
from bench.batch.server import server_notice
from bench.batch.spending import budget_of
from bench.evidence.journal import try_lock
from bench.model.text import counted
from bench.study.outlook import Share, outlook
from bench.study.state import summarize

_PLACES = {"docker": "Docker", "local": "the local sandbox, which isolates nothing"}


def run_batches(
    repository: Repository, options: RunOptions, progress: Progress, confirm: Callable[[], None] | None
) -> BatchResult:
    """Records what a killed runner left, then runs the batches until one is paused, interrupted or fails.

    `confirm` is called before anything real is used, and raises to call the run off.
    """
    recovered = [summarize(each, (), repository.catalog) for each in record_abandoned(repository, progress)]
    tear_down_leftovers(repository, options.server, progress)
    groups: dict[str, list[Batch]] = {}
    for batch in plan_batches(repository, options, progress):
        groups.setdefault(batch.group or batch.name, []).append(batch)
    summaries, last = recovered if options.resume else [], BatchResult()
    for batches in groups.values():
        with ExitStack() as locks:
            if ours := [batch for batch in batches if _take(repository, batch, locks, progress)]:
                parallel = options.jobs or repository.settings.defaults.jobs
                last = _run_together(repository, ours, parallel, progress, confirm)
                summaries += last.summaries
        if last.signal or last.error or last.paused:
            break
    return replace(last, summaries=summaries)


def _take(repository: Repository, batch: Batch, locks: ExitStack, progress: Progress) -> bool:
    """Whether there is something in it for this process to run."""
    if not locks.enter_context(try_lock(repository, batch.name)):
        progress(f"{batch.name} is being run by another process.")
        return False
    if not (remaining := batch.remaining(repository)):
        batch.discard(repository)
    return bool(remaining)


def _run_together(
    repository: Repository,
    batches: Sequence[Batch],
    parallel: int,
    progress: Progress,
    confirm: Callable[[], None] | None,
) -> BatchResult:
    """One batch, or those of a matrix."""
    options, settings, budget = batches[0].options, batches[0].settings, budget_of(repository, batches)
    queues = preflight(repository, batches, parallel, budget)
    for line in _announcement(repository, batches, queues):
        progress(line)
    if confirm and (settings.mode == "live" or settings.own_server):
        confirm()
    outages, going = last_checks(repository, list(chain(*queues))), []
    for batch, queue in zip(batches, queues, strict=True):
        if why := outages.get(batch.settings.model_label):
            progress(f"{batch.options.study} is left out for now. {why}")
        else:
            protocol = queue[0].protocol.spec
            sandboxes = sandboxes_for(repository, batch.options.sandbox, protocol, batch.settings, progress)
            going.append([(sandboxes, ready) for ready in queue])
    remove_leftovers(repository, containers=any(batch.options.sandbox == "docker" for batch in batches))
    for batch in batches:
        batch.save(repository)
    result = run_queue(repository, interleaved(going), progress, parallel=parallel, commit=options.commit)
    result.pauses |= outages
    if settings.own_server:
        tear_down_leftovers(repository, options.server, progress)
    for batch in batches:
        # A paused study needs no batch to go on: its plan says what is left.
        if not batch.remaining(repository) or (options.study and not result.signal):
            batch.discard(repository)
    return result


def _announcement(
    repository: Repository, batches: Sequence[Batch], queues: Sequence[Sequence[ReadyAttempt]]
) -> list[str]:
    attempts, settings, firsts = list(chain(*queues)), batches[0].settings, [queue[0] for queue in queues]
    versions = _listed(batch.protocol.version for batch in batches)
    agents = _listed(f"{r.agent.title} ({r.settings.model_label})" if r.agent else "a script" for r in firsts)
    kinds = {batch.options.sandbox for batch in batches}
    places = " and ".join(place for kind, place in _PLACES.items() if kind in kinds)
    what = f"{counted(len(attempts), 'attempt')} under protocol {versions}, by {agents} in {places}"
    web = f"the web is {'closed' if settings.no_web else 'open'}"
    if settings.own_server:
        lines = [f"Rehearsal: {what}." if settings.mode == "rehearsal" else f"Lab run: {what}; {web}."]
        notices = (server_notice(r.protocol.spec, r.provider.spec, r.server or "") for r in attempts)
        lines += dict.fromkeys(notices)
    elif settings.mode == "rehearsal":
        lines = [f"Rehearsal: {what}. All is simulated, and says nothing about any provider."]
    elif settings.mode == "lab":
        lines = [f"Lab run: {what}. The provider is simulated and nothing is delivered; {web}."]
    else:
        lines = [f"Live run: {what}.", *_effects(attempts)]
    shares = [
        Share(r.settings, len(queue), r.model.has_price(r.settings.model or ""), r.cost.attempt_usd)
        for r, queue in zip(firsts, queues, strict=True)
        if r.model
    ]
    return lines + (outlook(repository, shares).sentences(attempts[0].cost.budget.limit) if shares else [])


def _effects(attempts: Sequence[ReadyAttempt]) -> list[str]:
    """What a live run may do, for each category."""
    lines = []
    for name in dict.fromkeys(ready.protocol.spec.category.name for ready in attempts):
        own = [ready for ready in attempts if ready.protocol.spec.category.name == name]
        category = own[0].protocol.spec.category
        recipients = _listed(r.account.recipient for r in own if r.account and r.account.recipient)
        kind = "test" if category.keys == "test-only" else "real"
        effects = counted(len(own), f"{kind} {category.words.item}")
        lines.append(f"It may send {effects} to {recipients}." if recipients else f"It may make {effects}.")
    warnings = (recipient_warning(r.provider.spec, r.account.recipient) for r in attempts if r.account)
    return lines + [f"Warning: {warning}" for warning in dict.fromkeys(warnings) if warning]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
