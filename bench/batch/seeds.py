"""Seeds outside an attempt: the trial of an open job, and the teardown of what a crash left."""

import threading
from contextlib import suppress
from pathlib import Path

from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.files import read_record
from bench.archive.repository import Repository
from bench.archive.state_files import state_path, where
from bench.attempt.seeds import MAX_READ_BACK_BYTES, Seed
from bench.attempt.state_client import PendingTeardown, ServerFailure, StateClient, key_digest
from bench.batch.runner import Progress
from bench.evidence.journal import try_lock
from bench.judge.state import ExpectationResult, expectations
from bench.model.account import Account
from bench.model.errors import BenchError
from bench.model.job_log import JobLog


def try_job(
    repository: Repository, protocol: ProtocolEntry, provider: ProviderEntry, account: Account, server: str
) -> list[ExpectationResult]:
    """Seeds, reads back and tears down, with no program. Raises if any of it fails, or if that passes."""
    with Seed(repository, protocol, provider, account, server, threading.Event()).planted() as seed:
        log = JobLog(values=seed.values, runs=(), read_backs=seed.read_back())
    path = state_path(protocol.path, provider.spec.name)
    if seed.teardown_failure:
        raise ServerFailure(f"{where(path, ('teardown',))}: {seed.teardown_failure}")
    results = expectations(protocol.spec.state_for(provider.spec.name), log)
    for index, result in enumerate(results):
        if log.read_backs[index].too_large:
            limit = f"{MAX_READ_BACK_BYTES:,} bytes"
            raise BenchError(
                f"{where(path, ('expect', index))}: the replies are over {limit} in all. Ask for less."
            )
        if result.lacks_field:
            raise BenchError(
                f"{where(path, ('expect', index, 'holds'))}: the reply has {result.found}, so no "
                "program could pass. Correct the name. If only the job adds it, write (body.NAME || `[]`)."
            )
    if all(each.is_met for each in results):
        raise BenchError(
            f"{where(path, ('expect',))}: a program that does nothing would pass, since every expectation "
            "holds of the seed as it was made. Add one that holds only once the job is done."
        )
    return results


def tear_down_leftovers(repository: Repository, server: str | None, progress: Progress) -> None:
    """Removes the seeds that no running attempt holds."""
    for file in sorted(repository.private("seeds").glob("*.json")):
        with try_lock(repository, file.stem) as is_ours, suppress(FileNotFoundError):
            try:
                if is_ours and file.exists():
                    _tear_down(repository, file, server)
                    progress(f"Tore down the seed {file.stem}, which an earlier run left.")
            except BenchError as error:
                advice = f"`bench clean` tries again. To give it up, delete {file}."
                progress(f"The seed {file.stem} is still on its server. {error} {advice}")


def _tear_down(repository: Repository, file: Path, server: str | None) -> None:
    left, variables = read_record(PendingTeardown, file), repository.variables()
    provider = repository.catalog.provider(left.provider.name, left.provider.revision).spec
    key = variables.get(provider.credential.variable, "")
    # The variable may by now hold a key for somewhere else, which this server must not see.
    if not key or (left.key_sha256 != key_digest(file.stem, key) and server != left.server):
        raise BenchError(f"Set {provider.credential.variable} to the key that made it on {left.server}.")
    names = [*(each.name for each in provider.variables), *provider.credential.user_variables]
    defaults = {each.name: each.default for each in provider.variables}
    account = Account(key, {name: variables.get(name) or defaults.get(name) or "" for name in names}, {})
    StateClient(provider, account, left.server).tear_down(left.requests, left.values)
    file.unlink()
