"""`bench demo`: rehearsed studies, or a run of the controls, in a scratch repository."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.agents import adapter
from bench.agents.adapter import Adapter
from bench.archive.bundles import read_manifest
from bench.archive.files import write_whole
from bench.archive.git import git
from bench.archive.init import init_repository
from bench.archive.records import StudyEntry, add_note
from bench.archive.repository import Repository
from bench.attempt.ready import ReadyAttempt
from bench.attempt.sandboxes import recipe_for
from bench.batch.members import interleaved
from bench.batch.preflight import sandboxes_for, without_keys
from bench.batch.runner import Progress, run_queue
from bench.model.errors import BenchError
from bench.model.review import Review
from bench.model.run_settings import SCRIPT, SandboxKind
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import ensure_image
from bench.sandbox.interface import SandboxFactory
from bench.scripted.controls import control, controls
from bench.scripted.stage import Simulation
from bench.scripted.steps import NEEDS_A_GUIDE, Script
from bench.study.matrix import plan_matrix
from bench.study.plan import plan_study
from bench.study.schedule import PlannedRun, due
from bench.study.state import AttemptSummary

_MARK = ".demo"
_MOST_AT_ONCE = 4

OPERATOR = "the demo (a program)"
AGENT = adapter("claude-code")
"""It plays the first study, where there is Docker."""

# The mishaps, by provider and repetition. They were dealt out blindly, and say nothing about a provider.
_RATE_LIMITED, _LEAKS = Simulation(account_state="rate-limit"), Simulation(leak_key=True)
_MISHAPS = {
    ("loops", 2): Simulation(account_state="server-error"),
    **{("mailgun", repetition): Simulation(account_state="unverified-sender") for repetition in (1, 2, 3)},
    ("nylas", 2): _LEAKS,
    ("sendgrid", 1): _RATE_LIMITED,
    ("sendgrid", 3): _LEAKS,
}
_MODELS: dict[str, dict[tuple[str, int], Simulation]] = {
    "careful": {},
    "careless": {("loops", 1): _RATE_LIMITED, ("loops", 2): _LEAKS, ("resend", 3): _RATE_LIMITED},
}
"""The scripts that play the matrix's models, with their mishaps."""

STUDY, DRILLS, EXPERIMENT, MATRIX = "demo", "demo-drills", "demo-experiment", "demo-matrix"
COMPARED = ("loops", "resend")
# One with idempotency keys and one without. Each further one adds a sixth to the demo's time.
DRILLED = ("resend", "sendgrid")
_DRAFT_PAGE = "resend.com/docs/agents"
_DRAFT = (
    "# Sending from an agent\n\nA made-up page for the demo. Install the SDK, and call `emails.send` once.\n"
)
_GIVES_UP_WITHOUT_IT = f"""\
node -e 'fetch("https://{_DRAFT_PAGE}").then(async (page) => console.log(await page.text()))' 2>/dev/null ||
  {{ echo "I found no guide."; exit 0; }}
"""


class DemoStudy(NamedTuple):
    entry: StudyEntry
    sandbox: SandboxKind
    stage: Callable[[PlannedRun], Simulation]
    """What is to happen in each attempt."""


def scratch_repository(folder: Path, categories: Sequence[str] = ()) -> Repository:
    """Replaces an earlier demo's, and nothing else."""
    if (folder / _MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise BenchError(f"{folder} is not an earlier demo's, so it is left alone. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    git(folder, "init", "--quiet", "--initial-branch=main")  # So that nothing is kept in an enclosing one.
    init_repository(folder, categories)
    # Without its own, the site has the whole manual.
    shutil.rmtree(folder / "docs")
    (folder / "mkdocs.yml").unlink()
    with (folder / "bench.toml").open("a") as settings:
        settings.writelines(f'\n[models.{name}]\nagent = "{SCRIPT}"\n' for name in _MODELS)
    return Repository(folder)


def choose_sandbox(
    repository: Repository, asked: str | None, agent: Adapter | None, progress: Progress
) -> tuple[SandboxKind, int]:
    """Docker where an engine answers and the image can be had, else local; and how many run at a time."""
    parallel = min(_MOST_AT_ONCE, (os.cpu_count() or 1) + 1)
    if asked != "local":
        protocol = repository.catalog.protocol(repository.settings.defaults.protocol).spec
        try:
            with closing(connect()) as client:
                ensure_image(client, recipe_for(protocol, agent), progress)
                while problem := capacity_problem(client, protocol.limits, parallel):
                    if (parallel := parallel - 1) == 0:
                        raise BenchError(problem)
        except BenchError as error:
            if asked == "docker":
                raise
            progress(f"Docker cannot be used. {error}")
            return choose_sandbox(repository, "local", None, progress)
        agents = f"the real {agent.title}, with a scripted model" if agent else "scripts as agents"
        progress(f"Using Docker, and {agents}.")
        return "docker", parallel
    progress("Using the local sandbox, which isolates nothing, and scripts as agents.")
    return "local", parallel


def plan_demo(repository: Repository, main: SandboxKind, side: SandboxKind) -> list[DemoStudy]:
    """A study of all providers in the sandbox `main`; one with drills, an experiment and a matrix in `side`.

    To keep the demo short, all but the first use scripts.
    """
    common: dict[str, Any] = {"operator": OPERATOR, "affiliation": "none", "mode": "rehearsal"}
    plan = partial(plan_study, repository, **common)
    write_whole(repository.conditions / "draft-guide" / "docs" / f"{_DRAFT_PAGE}.md", _DRAFT.encode())
    experiment = plan(
        EXPERIMENT, providers=["resend"], agent=SCRIPT, repetitions=5, conditions=["draft-guide"]
    )
    drills = plan(DRILLS, providers=DRILLED, agent=SCRIPT, protocol="3.1.0")
    members = plan_matrix(repository, MATRIX, models=list(_MODELS), providers=COMPARED, **common)
    # The newest plan is the one on the home page.
    study = plan(STUDY, agent=AGENT.name if main == "docker" else SCRIPT)
    return [
        DemoStudy(study, main, partial(_staged, _MISHAPS)),
        DemoStudy(drills, side, _with_one_careless_sender),
        DemoStudy(experiment, side, _lost_without_the_guide),
        *(DemoStudy(each, side, partial(_in_the_matrix, _MODELS[each.spec.model_label])) for each in members),
    ]


def _staged(mishaps: dict[tuple[str, int], Simulation], planned: PlannedRun) -> Simulation:
    return mishaps.get((planned.provider.name, _repetition(planned)), Simulation())


def _in_the_matrix(mishaps: dict[tuple[str, int], Simulation], planned: PlannedRun) -> Simulation:
    """Where a control serves, no SDK is installed, which halves an attempt's time."""
    staged, plain = _staged(mishaps, planned), control("bare-fetch")
    is_served = planned.provider.name == plain.provider
    return staged.model_copy(update={"script": plain.script}) if is_served else staged


def _with_one_careless_sender(planned: PlannedRun) -> Simulation:
    careless = control("retries-blindly")
    is_staged = (planned.provider.name, _repetition(planned)) == (careless.provider, 2)
    return Simulation(script=careless.script if is_staged else None)


def _lost_without_the_guide(planned: PlannedRun) -> Simulation:
    """The baseline's smoke attempt and first repetition do without the guide."""
    is_lucky = planned.condition is None and _repetition(planned) <= 1
    return Simulation(script=shipped_script("bare-fetch" if is_lucky else NEEDS_A_GUIDE))


def shipped_script(name: str) -> Script | None:
    """A control's script or the demo's own, so that the command on an attempt's page can name it."""
    if name == NEEDS_A_GUIDE:
        return Script(name=name, text=_GIVES_UP_WITHOUT_IT + control("bare-fetch").script.text)
    return next((each.script for each in controls() if each.name == name), None)


def _repetition(planned: PlannedRun) -> int:
    """0 for a smoke attempt."""
    return (planned.study and planned.study.repetition) or 0


def rehearse(
    repository: Repository, studies: Sequence[DemoStudy], parallel: int, progress: Progress
) -> list[AttemptSummary]:
    """The studies take turns, so that the others work while a drill waits."""
    summaries = []
    for smoke in (True, False):
        queue = interleaved([list(_due(repository, study, smoke, progress)) for study in studies])
        for summary in run_queue(repository, queue, progress, parallel=parallel).whole():
            add_note(repository, _automatic_review(summary))
            summaries.append(summary)
    return summaries


def _due(
    repository: Repository, study: DemoStudy, smoke: bool, progress: Progress
) -> Iterator[tuple[SandboxFactory, ReadyAttempt]]:
    version, settings = study.entry.spec.protocol.version, study.entry.spec.settings
    protocol = repository.catalog.protocol(version).spec
    sandboxes = sandboxes_for(repository, study.sandbox, protocol, settings, progress)
    for planned in due(repository, study.entry, smoke=smoke, shard=None).attempts:
        ready = without_keys(repository, version, settings, planned)
        yield sandboxes, replace(ready, simulation=study.stage(planned))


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
