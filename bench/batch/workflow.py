"""The first and last steps of the Study workflow, whose shards run on machines that can be lost.

Each attempt that is about to start is recorded on the branch. The record goes when its shard reports.
If the shard never does, the attempt becomes a harness error, so that it does not run again unseen.
"""

import json
import shutil
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from bench.archive.attestations import accepts
from bench.archive.files import read_record, write_whole
from bench.archive.git import commit, git
from bench.archive.matrices import Plans, read_plans
from bench.archive.repository import Repository
from bench.batch.options import RunOptions
from bench.batch.plan import study_batches
from bench.batch.preflight import sandboxes_for
from bench.batch.recovery import record_lost
from bench.batch.runner import Progress
from bench.model.errors import BenchError, nothing_started
from bench.model.parsing import dump_record, to_record
from bench.model.start import Start
from bench.study.schedule import due
from bench.verify import require_no_faults


def start(
    repository: Repository,
    name: str,
    *,
    smoke: bool,
    shards: int,
    run: str,
    workflow: str,
    progress: Progress,
) -> dict[str, str]:
    """Commits what an earlier run lost, and then a record of each attempt that is due.

    `run` is this run's address, and `workflow` is this workflow as OWNER/REPOSITORY/PATH@COMMIT.
    Returns the job's outputs. The shards check out the commit before the record, where the attempts are due.
    """
    plans, settings = read_plans(repository, name), repository.settings.attestation
    if plans.members[0].spec.own_server:
        raise nothing_started(
            [f"{plans.name} needs --server, which the workflow cannot give. Run it yourself."]
        )
    if not (sign := accepts(settings.accepted, workflow)):
        problem = f"{workflow} is not accepted under [attestation] in bench.toml"
        if settings.required:
            raise nothing_started([f"{problem}, so the study could not be ranked. Name one in study.yml."])
        progress(f"{problem}, so the attempts will be self-reported.")
    # Runs on one branch never overlap, so a record that is still here belongs to one that is over.
    if _close(repository, _read_starts(repository), progress):
        commit(repository, [repository.root / "data"], "Record the attempts of a lost machine")
    require_no_faults(repository)  # Afterwards, a fault would keep the bundles from being committed.
    before = git(repository.root, "rev-parse", "HEAD").strip()
    starts = _starts_due(repository, plans, smoke, shards, run, progress)
    for each in starts:
        write_whole(_path(repository, each), dump_record(each))
    if starts:
        commit(repository, [repository.root / "data"], f"Start attempts of the study {plans.name}\n\n{run}")
    return {
        "commit": before,
        "shards": json.dumps(sorted({s.shard for s in starts})),
        "sign": json.dumps(sign),
    }


def build_images(repository: Repository, name: str, progress: Progress) -> None:
    for study in (entry.spec for entry in read_plans(repository, name).members):
        protocol = repository.catalog.protocol(study.protocol.version).spec
        sandboxes_for(repository, "docker", protocol, study.settings, progress)


def gather(repository: Repository, run: str, handed_over: Path, progress: Progress) -> None:
    """Verifies and commits what this run's shards handed over, and records the attempts of the others."""
    for source in sorted([*handed_over.glob("data/runs/*"), *handed_over.glob("data/attestations/*")]):
        target = repository.root / source.relative_to(handed_over)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)
    starts = [each for each in _read_starts(repository) if each.workflow_run == run]
    reported = {each.shard for each in starts if (handed_over / f"reported-{each.shard}").exists()}
    _close(repository, starts, progress, reported)
    require_no_faults(repository)
    commit(
        repository, [repository.root / "data"], f"Add the attempts of a run of the Study workflow\n\n{run}"
    )


def _starts_due(
    repository: Repository, plans: Plans, smoke: bool, shards: int, run: str, progress: Progress
) -> list[Start]:
    batches, waiting = study_batches(repository, RunOptions(smoke=smoke, sandbox="docker"), plans)
    if waiting and not any(batch.orders for batch in batches):
        raise nothing_started(waiting)
    for line in waiting:
        progress(line)
    names = {batch.options.study for batch in batches}
    shared = {"smoke": smoke, "at": datetime.now(UTC), "workflow_run": run}
    return [
        to_record(Start, shared | {"study": entry.name, "run_id": each.run_id, "shard": shard}, "A start")
        for entry in plans.members
        if entry.name in names
        for shard in range(1, shards + 1)
        for each in due(repository, entry, smoke=smoke, shard=(shard, shards)).attempts
    ]


def _close(
    repository: Repository, starts: Collection[Start], progress: Progress, reported: Collection[int] = ()
) -> bool:
    """Removes the records. One with no bundle, whose shard has not `reported`, leaves a harness error."""
    for each in starts:
        _path(repository, each).unlink()
        if each.shard in reported or (repository.runs / each.run_id).exists():
            continue
        options = RunOptions(smoke=each.smoke, sandbox="docker")
        [batch], _ = study_batches(repository, options, read_plans(repository, each.study))
        planned = next((order for order in batch.orders if order.run_id == each.run_id), None)
        if planned is None:
            raise BenchError(f"{each.run_id} was started, but is not due in {each.study}. Restore the plan.")
        detail = f"Shard {each.shard} of {each.workflow_run} never reported, so the attempt may have run."
        record_lost(repository, batch, planned, each.at, detail)
        progress(f"Recorded {each.run_id} as a harness error. {detail}")
    return bool(starts)


def _read_starts(repository: Repository) -> list[Start]:
    return [read_record(Start, path) for path in sorted(repository.starts.glob("[!.]*.json"))]


def _path(repository: Repository, start: Start) -> Path:
    return repository.starts / f"{start.run_id}.json"
