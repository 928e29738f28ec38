"""`bench demo`: a rehearsed study with each outcome, or a run of the controls, in a scratch repository."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bench.agents import adapter
from bench.agents.adapter import Adapter
from bench.archive.bundles import read_manifest
from bench.archive.git import git
from bench.archive.init import init_repository
from bench.archive.records import StudyEntry, add_note
from bench.archive.repository import Repository, new_run_id
from bench.attempt.job import Job
from bench.attempt.sandboxes import docker_factory, local_factory, recipe_for
from bench.batch.runner import Progress, run_jobs
from bench.model.attempt import SCRIPT
from bench.model.controls import ControlResult, ControlTable, ControlVerdict
from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.model.review import Review
from bench.rehearsal.controls import Control
from bench.rehearsal.stage import Rehearsal
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import ensure_image
from bench.sandbox.interface import SandboxFactory
from bench.study.plan import plan_study
from bench.study.schedule import PlannedRun, due
from bench.study.state import AttemptSummary

_MARK = ".demo"
_MOST_AT_ONCE = 4

OPERATOR = "the demo (a program)"

# Mishaps go by a provider's place in the alphabet and the repetition, not by anything it does.
_ACCOUNT_STATES = {
    (1, 2): "server-error",
    (2, 1): "unverified-sender",
    (2, 2): "unverified-sender",
    (2, 3): "unverified-sender",
    (6, 1): "rate-limit",
}
_LEAKS = {(3, 2), (6, 3)}


@dataclass(frozen=True)
class DemoSandbox:
    sandboxes: SandboxFactory
    agent: Adapter | None
    parallel: int


def scratch_repository(folder: Path) -> Repository:
    """Replaces an earlier demo's, and nothing else."""
    if (folder / _MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise BenchError(f"{folder} is not an earlier demo's, so it is left alone. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    git(folder, "init", "--quiet", "--initial-branch=main")  # So that nothing is kept in an enclosing one.
    init_repository(folder)
    return Repository(folder)


def choose_sandbox(
    repository: Repository, sandbox: str | None, agent_name: str | None, progress: Progress
) -> DemoSandbox:
    """Docker where an engine answers and the image can be had; otherwise the local sandbox."""
    parallel = min(_MOST_AT_ONCE, (os.cpu_count() or 1) + 1)
    if sandbox != "local":
        agent = adapter(agent_name) if agent_name else None
        try:
            chosen = _in_docker(repository, repository.catalog.protocol().spec, agent, parallel, progress)
        except BenchError as error:
            if sandbox == "docker":
                raise
            progress(f"Docker cannot be used. {error}")
        else:
            agents = f"the real {agent.title}, with a scripted model" if agent else "scripts as agents"
            progress(f"Using Docker, and {agents}.")
            return chosen
    sandboxes = local_factory(repository, None, rehearsal=True)
    progress("Using the local sandbox, which isolates nothing, and scripts as agents.")
    return DemoSandbox(sandboxes, None, parallel)


def _in_docker(
    repository: Repository, protocol: Protocol, agent: Adapter | None, parallel: int, progress: Progress
) -> DemoSandbox:
    client = connect()
    ensure_image(client, recipe_for(protocol, agent), progress)
    while parallel > 1 and capacity_problem(client, protocol.limits, parallel):
        parallel -= 1
    return DemoSandbox(docker_factory(repository, protocol, agent, parallel), agent, parallel)


def rehearse_study(repository: Repository, chosen: DemoSandbox, progress: Progress) -> list[AttemptSummary]:
    agent = chosen.agent.name if chosen.agent else SCRIPT
    entry = plan_study(repository, "demo", operator=OPERATOR, affiliation="none", agent=agent, rehearsal=True)
    summaries = []
    for smoke in (True, False):
        progress("Smoke attempts:" if smoke else "Repetitions, some with a staged mishap:")
        attempts = due(repository, entry, smoke=smoke, shard=None).attempts
        jobs = [_job(repository, entry, chosen, attempt) for attempt in attempts]
        for summary in run_jobs(
            repository, chosen.sandboxes, jobs, progress, parallel=chosen.parallel
        ).whole():
            add_note(repository, _automatic_review(summary))
            summaries.append(summary)
    return summaries


def _job(repository: Repository, entry: StudyEntry, chosen: DemoSandbox, attempt: PlannedRun) -> Job:
    catalog = repository.catalog
    protocol, provider = (
        catalog.protocol(entry.spec.protocol.version),
        catalog.provider(attempt.provider.name),
    )
    place = (
        catalog.provider_names().index(attempt.provider.name),
        (attempt.study and attempt.study.repetition) or 0,
    )
    rehearsal = Rehearsal(account_state=_ACCOUNT_STATES.get(place), leak_key=place in _LEAKS)
    return Job(attempt.run_id, protocol, provider, rehearsal, chosen.agent, entry.spec.model, attempt.study)


def _automatic_review(summary: AttemptSummary) -> Review:
    return Review(
        run_id=summary.attempt.run_id,
        manifest_sha256=read_manifest(summary.path)[1],
        at=datetime.now(UTC),
        by=OPERATOR,
        reason="Recorded by the demo so that it has a ranking to show. Nobody read this attempt.",
        role="sign-off" if summary.attempt.is_smoke else "maintainer",
        decision="accepted",
    )


def run_controls(
    repository: Repository,
    sandboxes: SandboxFactory,
    controls: Sequence[Control],
    progress: Progress,
    *,
    parallel: int = 1,
    one_address: bool = False,
) -> ControlTable:
    catalog, today = repository.catalog, datetime.now(UTC).date()
    cases = [(control, version) for control in controls for version in control.expected]
    jobs = [
        Job(
            new_run_id(control.provider, today),
            catalog.protocol(version),
            catalog.provider(control.provider),
            Rehearsal(
                script=control.script,
                account_state=control.account_state,
                drill_seconds=control.drill_seconds,
                one_address=one_address,
            ),
        )
        for control, version in cases
    ]
    summaries = run_jobs(repository, sandboxes, jobs, progress, parallel=parallel).whole()
    results = (
        ControlResult(
            name=control.name,
            kind=control.kind,
            description=control.description,
            protocol=version,
            expected=control.expected[version],
            actual=ControlVerdict(
                outcome=summary.verdict.outcome, failed_checks=summary.verdict.failed_checks
            ),
        )
        for (control, version), summary in zip(cases, summaries, strict=True)
    )
    return ControlTable(results=tuple(results))
