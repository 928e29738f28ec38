"""Runs the control agents, each under every protocol and in every language that it has a verdict for."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from bench.archive.repository import Repository, new_run_id
from bench.attempt.ready import ReadyAttempt
from bench.batch.preflight import sandboxes_for
from bench.batch.runner import Progress, run_queue
from bench.model.account import Account
from bench.model.controls import ControlResult, ControlTable, ControlVerdict
from bench.model.run_settings import RunSettings
from bench.scripted.controls import Control
from bench.scripted.stage import Simulation
from bench.servers.gitea import gitea


def run_controls(
    repository: Repository, chosen: Sequence[Control], sandbox: str, progress: Progress, *, parallel: int = 1
) -> ControlTable:
    """Those of open jobs get a Gitea on loopback."""
    catalog, today = repository.catalog, datetime.now(UTC).date()
    cases = {new_run_id(each.provider, today): (each, *case) for each in chosen for case in each.cases}
    # The newest protocol's image has every tool that an older one has.
    newest = {language: catalog.protocol(version).spec for _, version, language in cases.values()}
    sandboxes = {
        language: sandboxes_for(repository, sandbox, protocol, RunSettings(language=language), progress)
        for language, protocol in newest.items()
    }
    with ExitStack() as running:
        server, queue = None, []
        for run_id, (control, version, language) in cases.items():
            protocol, provider = catalog.protocol(version), catalog.provider(control.provider)
            simulation = Simulation(
                script=control.script,
                account_state=control.account_state,
                drill_seconds=control.drill_seconds,
            )
            settings = RunSettings(language=language, own_server=protocol.spec.is_open)
            ready = ReadyAttempt(run_id, protocol, provider, simulation, settings=settings)
            if protocol.spec.is_open:
                server = server or running.enter_context(gitea(repository.private("gitea")))
                key = server.variables[provider.spec.credential.variable]
                ready = replace(ready, account=Account(key, {}, {}), server=server.url)
            queue.append((sandboxes[language], ready))
        summaries = run_queue(repository, queue, progress, parallel=parallel).whole()
    results = (
        ControlResult(
            name=control.name,
            kind=control.kind,
            description=control.description,
            protocol=version,
            language=language,
            expected=control.expected[version],
            actual=ControlVerdict(outcome=done.verdict.outcome, failed_checks=done.verdict.failed_checks),
        )
        for (control, version, language), done in zip(cases.values(), summaries, strict=True)
    )
    return ControlTable(results=tuple(results))
