"""One attempt, from its journal's first entry to its bundle."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bench.archive import git
from bench.archive.bundles import write_bundle
from bench.archive.repository import Repository
from bench.archive.spent import spend
from bench.attempt.agent import run_agent
from bench.attempt.connect import Connections, connect, provider_keys
from bench.attempt.context import AttemptContext
from bench.attempt.drills import run_drills
from bench.attempt.mishaps import watching
from bench.attempt.program import run_program
from bench.attempt.ready import ReadyAttempt
from bench.attempt.task import describe_task
from bench.attempt.tests import run_tests
from bench.evidence.export import Exporter
from bench.evidence.journal import Journal, JournalState, try_lock
from bench.gateway.auth import authenticator
from bench.model.account import Account
from bench.model.attempt import AgentInfo, Attempt, Environment
from bench.model.bundle import Bundle
from bench.model.condition import Condition
from bench.model.errors import BenchError
from bench.model.run_settings import SCRIPT, mode_keys
from bench.sandbox.interface import HOME, SandboxFactory
from bench.sandbox.packages import hidden_registries
from bench.sanitizer.private import Private, host_details
from bench.scripted.steps import Script

# An export needs much memory, which each thread would keep for itself. Side by side they are no faster.
_EXPORTS = ThreadPoolExecutor(1)


def make_attempt(
    repository: Repository,
    sandboxes: SandboxFactory,
    ready: ReadyAttempt,
    stop: threading.Event,
    *,
    commit: bool = False,
) -> Bundle | None:
    """Runs it and writes its bundle. Returns None if the run ID is spent, or another runner has it."""
    journal = Journal(repository, ready.run_id)
    context = AttemptContext(repository, sandboxes, ready, journal, stop)
    with try_lock(repository, ready.run_id) as is_ours:
        if not is_ours or journal.load() or (repository.runs / ready.run_id).exists():
            return None
        with connect(repository, ready, stop) as connections:
            environment, now = sandboxes.describe(ready.limits), datetime.now(UTC)
            attempt = first_record(ready, environment, connections.auth.for_agent, connections.script, now)
            hidden = _hidden(context, connections)
            state = JournalState(attempt=attempt, commit=commit, hidden=hidden, seeded=connections.seeded)
            journal.save(state)
            if not spend(repository, ready.run_id):
                journal.discard()
                return None
            with watching(journal, stop) as mishaps:
                state = run_agent(context, connections, state)
                with suppress(OSError):
                    journal.save(state)
                if journal.workspace.exists() and not stop.is_set():
                    state = run_tests(context, state)
                if journal.workspace.exists() and not stop.is_set():
                    if ready.protocol.spec.is_open:
                        state = run_program(context, state)
                    run_drills(context)
            state = state.with_faults(*mishaps).with_attempt(ended_at=datetime.now(UTC))
        real_keys = connections.private_keys(real=True)
        if ready.account:  # A seed may have given the agent another.
            real_keys += provider_keys(
                authenticator(ready.provider.spec.credential, ready.account), real=True
            )
        return finish_attempt(repository, journal, state, list(dict.fromkeys(real_keys)), ready.condition)


def first_record(
    ready: ReadyAttempt, environment: Environment, account: Account, script: Script | None, now: datetime
) -> Attempt:
    """What is known of the attempt before it starts."""
    cli, settings = ready.agent, ready.settings
    return Attempt(
        run_id=ready.run_id,
        **mode_keys(settings.mode),
        protocol=ready.protocol.ref,
        provider=ready.provider.ref,
        study=ready.study,
        agent=AgentInfo(
            name=cli.name if cli else SCRIPT,
            cli_version=cli.version if cli else None,
            model=(settings.model or cli.default_model) if cli else None,
            enforces_turns=cli.enforces_turns if cli else False,
            script=script.name if script else None,
            sha256=cli.sha256 if cli else None,
        ),
        environment=environment,
        task=describe_task(ready.protocol.spec, ready.provider.spec, account, ready.run_id),
        started_at=now,
        ended_at=now,
        own_endpoint=ready.model.own_endpoint if ready.model else settings.own_endpoint,
        no_web=settings.no_web,
        language=settings.language,
        own_server=settings.own_server or ready.server is not None,
        model_name=settings.model_name,
        max_attempt_cost=settings.max_attempt_cost,
        staging=ready.simulation.staging,
        condition=ready.condition.unused if ready.condition else None,
    )


def _hidden(context: AttemptContext, connections: Connections) -> tuple[Private, ...]:
    """The stand-in keys, and what would tell of the operator's machine."""
    replacements = {
        str(Path.home()): HOME,
        str(context.repository.root): "/repository",
        **hidden_registries(),
        **context.sandboxes.host_paths(context.ready.run_id),
        **(connections.model.hidden if connections.model else {}),
        **(server.hidden(context.ready.provider.spec) if (server := connections.upstreams.server) else {}),
    }
    return (*connections.private_keys(real=False), *host_details(replacements))


def finish_attempt(
    repository: Repository,
    journal: Journal,
    state: JournalState,
    real_keys: Sequence[Private],
    condition: Condition | None = None,
) -> Bundle:
    """Writes the bundle and commits it. The journal stays until both are done."""
    spend(repository, state.attempt.run_id)  # A runner may have died before it could.
    export = _EXPORTS.submit(lambda: Exporter(repository, journal, state, real_keys, condition).contents())
    contents = export.result()
    try:
        try:
            bundle = write_bundle(repository, contents)
        except OSError:
            journal.drop_bulk()
            bundle = write_bundle(repository, contents)
    except OSError as error:
        raise BenchError(
            f"The bundle of {state.attempt.run_id} could not be written: {error.strerror}. "
            "Make room, then run `bench run --resume`; the journal keeps the attempt until then."
        ) from error
    close_journal(repository, journal, state, bundle)
    return bundle


def close_journal(repository: Repository, journal: Journal, state: JournalState, bundle: Bundle) -> None:
    """Commits the bundle if that was asked for, and deletes the journal."""
    if state.commit:
        kind = {"rehearsal": "rehearsal", "lab": "lab attempt", "live": "attempt"}[bundle.attempt.mode]
        try:
            git.commit(
                repository, [bundle.path], f"Add {kind} {bundle.run_id}: {bundle.contents.verdict.outcome}"
            )
        except BenchError as error:
            raise BenchError(
                f"{error}\n{bundle.path} is safe. Mend that, and `bench run --resume` commits it."
            ) from error
    journal.discard()
