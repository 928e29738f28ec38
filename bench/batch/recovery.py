"""Picks up after a runner that was killed."""

import shutil
from contextlib import closing, suppress
from datetime import UTC, datetime

from bench import __version__
from bench.archive.agents import find_cli
from bench.archive.bundles import read_bundle
from bench.archive.desktop import is_desktop_file
from bench.archive.repository import Repository
from bench.attempt.run import close_journal, finish_attempt, first_record
from bench.attempt.sandboxes import owner_of
from bench.batch.model_access import ENDPOINT_KEY
from bench.batch.plan import Batch, saved_batches
from bench.batch.preflight import without_keys
from bench.batch.runner import Progress
from bench.evidence.journal import INTERRUPTED, Journal, JournalState, journalled_ids, try_lock
from bench.gateway.auth.base import is_telling
from bench.model.attempt import Attempt, Ending, Environment, Fault
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.start import MACHINE_LOST
from bench.sandbox import local
from bench.sandbox.containers import remove_leftovers as remove_containers
from bench.sandbox.engine import ENGINE_ERRORS, connect
from bench.sanitizer.private import Private, key
from bench.simulator.provider import made_up_account
from bench.study.schedule import PlannedRun


def record_abandoned(repository: Repository, progress: Progress) -> list[Bundle]:
    """Turns each attempt that no runner holds into a bundle of what was witnessed. None runs again."""
    bundles = []
    for run_id in journalled_ids(repository):
        with try_lock(repository, run_id) as is_ours:
            if is_ours and (bundle := _record(repository, run_id)):
                progress(f"Recorded {run_id}, left by an earlier run: {bundle.contents.verdict.outcome}")
                bundles.append(bundle)
    for batch in saved_batches(repository):
        if not batch.remaining(repository):
            batch.discard(repository)
    return bundles


def record_lost(
    repository: Repository, batch: Batch, planned: PlannedRun, started_at: datetime, detail: str
) -> Bundle:
    """The bundle of an attempt that started on a machine which was lost, so that nothing was witnessed."""
    ready = without_keys(repository, batch.protocol.version, batch.settings, planned)
    unknown = Environment(
        sandbox="docker",
        platform="unknown",
        harness_version=__version__,
        node_version=None,
        limits=ready.limits,
    )
    attempt = first_record(ready, unknown, made_up_account(ready.provider.spec), None, started_at)
    fault = Fault(cause=MACHINE_LOST, party="harness", detail=detail)
    state = JournalState(attempt=attempt, commit=False, hidden=()).with_faults(fault)
    return finish_attempt(repository, Journal(repository, planned.run_id), state, ())


def remove_leftovers(repository: Repository, *, containers: bool) -> list[str]:
    """Removes the sandboxes of this checkout's attempts that no longer run, and nothing else."""

    def is_running(run_id: str) -> bool:
        with try_lock(repository, run_id) as is_free:
            return not is_free

    removed = local.remove_leftovers(owner_of(repository), is_running)
    if containers:
        with suppress(BenchError, *ENGINE_ERRORS), closing(connect()) as client:
            removed += remove_containers(client, owner_of(repository), is_running)
    return removed


def remove_half_written(repository: Repository) -> list[str]:
    """Removes the files that a killed command left before it could rename them, and a desktop's."""
    folders = repository.root / "data", repository.root / "protocols"
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    parts = [path for path in files if path.match(".*.part") or is_desktop_file(path)]
    for part in parts:
        part.unlink(missing_ok=True)
        with suppress(OSError):
            part.parent.rmdir()  # If it was made for this file alone.
    return [f"the {'stray' if is_desktop_file(part) else 'half-written'} {part}" for part in parts]


def _record(repository: Repository, run_id: str) -> Bundle | None:
    journal = Journal(repository, run_id)
    for half_written in repository.private("staging").glob(f"{run_id}.*"):
        shutil.rmtree(half_written)
    state = journal.load()
    if state is None:
        journal.discard()
        return None
    if (repository.runs / run_id).exists():
        bundle = read_bundle(repository.runs / run_id)
        close_journal(repository, journal, state, bundle)
        return bundle
    last_sign = datetime.fromtimestamp(max(file.stat().st_mtime for file in journal.folder.iterdir()), UTC)
    state = (
        journal.with_model_use(state)
        .with_faults(INTERRUPTED)
        .with_attempt(ended_at=max(last_sign, state.attempt.started_at))
    )
    if state.attempt.ending.how == "not-started" and journal.stdout.exists():
        state = state.with_attempt(ending=Ending(how="stopped"))
    try:
        real_keys = _real_keys(repository, state.attempt)
    except BenchError as error:
        raise BenchError(
            f"The interrupted attempt {run_id} cannot be recorded. {error} Restore that, and try again. "
            f"To give the attempt up, delete {journal.folder}."
        ) from error
    return finish_attempt(repository, journal, state, real_keys)


def _real_keys(repository: Repository, attempt: Attempt) -> list[Private]:
    """For the sanitizer, as far as they are still set. It raises if the attempt's rules are gone."""
    repository.catalog.protocol(attempt.protocol.version)
    provider = repository.catalog.provider(attempt.provider.name, attempt.provider.revision).spec
    if attempt.mode == "rehearsal" and not attempt.own_server:
        return []
    variables, agent = repository.variables(), find_cli(repository, attempt.agent.name)
    shapes = {
        ENDPOINT_KEY: "",
        **{each.key_variable: "" for each in repository.settings.models.values() if each.key_variable},
        **{each.variable: each.shape for each in (agent.service.credentials if agent else ())},
    }
    keys = [key(variables[name], "model-key", shape) for name, shape in shapes.items() if name in variables]
    for secret in provider.credential, provider.credential.second:
        if secret and (value := variables.get(secret.variable)):
            keys.append(key(value, "provider-key", secret.shape))
    return [each for each in keys if is_telling(each.value)]
