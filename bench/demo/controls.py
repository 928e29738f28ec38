"""Runs every control agent, and holds its verdict against the expected one."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bench.archive.repository import Repository
from bench.attempt.job import Job
from bench.attempt.runner import Progress, run_jobs
from bench.model.attempt import new_run_id
from bench.model.controls import ControlResult, ControlTable, ControlVerdict
from bench.rehearsal.controls import PROVIDER, Control
from bench.rehearsal.stage import Rehearsal
from bench.sandbox.interface import Host


def run_controls(
    repository: Repository,
    host: Host,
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
            new_run_id(PROVIDER, today),
            catalog.protocol(version),
            catalog.provider(PROVIDER),
            Rehearsal(script=control.script, one_address=one_address),
        )
        for control, version in cases
    ]
    briefs = run_jobs(repository, host, jobs, progress, parallel=parallel).whole()
    results = (
        ControlResult(
            name=control.name,
            kind=control.kind,
            description=control.description,
            protocol=version,
            expected=control.expected[version],
            actual=ControlVerdict(outcome=brief.verdict.outcome, failed_checks=brief.verdict.failed_checks),
        )
        for (control, version), brief in zip(cases, briefs, strict=True)
    )
    return ControlTable(results=tuple(results))
