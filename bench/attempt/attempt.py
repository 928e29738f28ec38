"""One attempt, from its journal's first entry to its bundle."""

import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from bench.archive import git
from bench.archive.bundles import write_bundle
from bench.archive.repository import Repository
from bench.attempt import faults
from bench.attempt.agent_run import AgentRun, Keys
from bench.attempt.export import export
from bench.attempt.job import Job, Live, Wiring, upstreams
from bench.attempt.journal import Journal, Raw, claim
from bench.attempt.retest import run_tests
from bench.attempt.workspace_archive import TooManyFiles
from bench.gateway.keys import KeySwap
from bench.model.account import address_hash, configured_host, make_up
from bench.model.attempt import SCRIPT, AgentInfo, Attempt, Task
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.provider import Credential
from bench.rehearsal.stage import set_stage
from bench.sandbox.interface import HOME, Host
from bench.sandbox.packages import registry
from bench.sanitizer.private import Private, host_details

_CLOCK_DRIFT_SECONDS = 30
_FULL_DISK_BYTES = 1024 * 1024


def make_attempt(
    repository: Repository, host: Host, job: Job, stop: threading.Event, *, commit: bool = False
) -> Bundle | None:
    """None if it has been made before, or another runner has it: no run ID ever runs twice."""
    journal = Journal(repository, job.run_id)
    with claim(repository, job.run_id) as is_ours:
        if not is_ours or journal.load() or (repository.runs / job.run_id).exists():
            return None
        with _connect(repository, job) as wiring:
            keys = Keys(
                _swap(job.provider.spec.credential, wiring.account.key),
                _swap(wiring.model_key.credential, wiring.model_key.key) if wiring.model_key else None,
            )
            hidden = (*keys.as_private(real=False), *_host_details(repository, host, job))
            raw = Raw(attempt=_opening(host, job, wiring), commit=commit, hidden=hidden)
            journal.save(raw)
            raw = _observe(host, job, AgentRun(job, wiring, keys, journal, stop), journal, raw, stop)
        return conclude(repository, journal, raw, keys.as_private(real=True))


def conclude(repository: Repository, journal: Journal, raw: Raw, real_keys: Sequence[Private] = ()) -> Bundle:
    """Writes the bundle and commits it. The journal stays until both are done."""
    contents = export(repository, journal, raw, real_keys)
    try:
        try:
            bundle = write_bundle(repository, contents)
        except OSError:
            journal.drop_bulk()
            bundle = write_bundle(repository, contents)
    except OSError as error:
        raise BenchError(
            f"The bundle of {raw.attempt.run_id} could not be written: {error.strerror}. "
            "Make room, then run `bench run --resume`; the journal keeps the attempt until then."
        ) from error
    settle(repository, journal, raw, bundle)
    return bundle


def settle(repository: Repository, journal: Journal, raw: Raw, bundle: Bundle) -> None:
    if raw.commit:
        kind = "rehearsal" if bundle.attempt.rehearsal else "attempt"
        try:
            git.commit(
                repository, [bundle.path], f"Add {kind} {bundle.run_id}: {bundle.contents.verdict.outcome}"
            )
        except BenchError as error:
            raise BenchError(
                f"{error}\n{bundle.path} is safe. Mend that, and `bench run --resume` commits it."
            ) from error
    journal.discard()


def _observe(host: Host, job: Job, agent: AgentRun, journal: Journal, raw: Raw, stop: threading.Event) -> Raw:
    # The monotonic clock stands still while a machine sleeps, and the wall clock does not.
    offset = time.time() - time.monotonic()
    try:
        raw = agent.run(host, raw)
        with suppress(OSError):
            journal.save(raw)
        if journal.workspace.exists() and not stop.is_set():
            raw = run_tests(host, job, journal, raw, stop)
    except TooManyFiles:
        raw = raw.with_faults(faults.WORKSPACE_TOO_LARGE)
    except Exception as error:
        raw = raw.with_faults(faults.breakdown(error))
    if stop.is_set():
        raw = raw.with_faults(faults.INTERRUPTED)
    if abs(time.time() - time.monotonic() - offset) > _CLOCK_DRIFT_SECONDS:
        raw = raw.with_faults(faults.HOST_SLEPT)
    if shutil.disk_usage(journal.folder).free < _FULL_DISK_BYTES:
        raw = raw.with_faults(faults.DISK_FULL)
    return raw.with_attempt(ended_at=datetime.now(UTC))


@contextmanager
def _connect(repository: Repository, job: Job) -> Iterator[Wiring]:
    if isinstance(job.mode, Live):
        yield Wiring(job.mode.account, job.mode.model_key, upstreams(), None)
        return
    inbox = repository.private("simulator") / "inbox.jsonl"
    with set_stage(job.mode, job.protocol.spec, job.provider.spec, job.agent, inbox, job.run_id) as stage:
        yield Wiring(stage.account, stage.model_key, upstreams(stage.simulators), stage.script)


def _opening(host: Host, job: Job, wiring: Wiring) -> Attempt:
    account, cli, now = wiring.account, job.agent, datetime.now(UTC)
    return Attempt(
        run_id=job.run_id,
        rehearsal=wiring.upstreams.simulators is not None,
        protocol=job.protocol.ref,
        provider=job.provider.ref,
        study=job.study,
        agent=AgentInfo(
            name=cli.name if cli else SCRIPT,
            cli_version=cli.version if cli else None,
            model=(job.model or cli.default_model) if cli else None,
            enforces_turns=cli.enforces_turns if cli else False,
            script=wiring.script.name if wiring.script else None,
        ),
        environment=host.describe(job.limits),
        task=Task(
            recipient=account.recipient,
            recipient_sha256=address_hash(account.recipient),
            sender=account.sender,
            subject=job.protocol.spec.subject(job.run_id),
            host=configured_host(job.provider.spec, account.values),
            values=dict(account.values),
        ),
        started_at=now,
        ended_at=now,
    )


def _swap(credential: Credential, real: str) -> KeySwap:
    return KeySwap(credential, real, make_up(credential.shape))


def _host_details(repository: Repository, host: Host, job: Job) -> list[Private]:
    replacements = {
        str(Path.home()): HOME,
        str(repository.root): "/repository",
        **host.host_paths(job.run_id),
    }
    if found := registry():
        replacements |= {found.url.rstrip("/"): "https://registry.invalid"}
        if "." in found.host:
            replacements |= {found.host: "registry.invalid"}
    return host_details(replacements)
