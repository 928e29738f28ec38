"""A replay: a published program's tests and drills, run again with the newest release of its dependencies."""

from typing import Literal

from pydantic import Field

from bench.model.attempt import Environment
from bench.model.base import Moment, Record, RunId, Sha256, Stored
from bench.model.drills import DrillLog
from bench.model.workspace import TestRun

ReplayOutcome = Literal["survived", "broke", "not-reproduced", "too-cut"]
"""`not-reproduced`: all that broke also breaks with the attempt's own versions, so no update is to blame."""


class Rerun(Record):
    """One installation of the published files, with its tests and drills."""

    installed: bool
    install_output: str
    dependencies: dict[str, str] = Field(default_factory=dict)
    """Each direct dependency with its installed version."""
    tests: TestRun | None = None
    drills: DrillLog | None = None


class Replay(Stored):
    """`data/replays/RUN_ID/TIME-HASH.json`. It never changes a verdict."""

    run_id: RunId
    manifest_sha256: Sha256
    at: Moment
    outcome: ReplayOutcome
    environment: Environment | None = None
    newest: Rerun | None = None
    """Null if the published files are too cut to run."""
    original: Rerun | None = None
    """With the attempt's own versions. It is made only if something broke with the newest."""


class VersionChange(Record):
    package: str
    before: str | None
    after: str | None


class Breakage(Record):
    """Something that held in the attempt and does not in the replay."""

    what: str
    """`install`, `tests` or a drill's ID."""
    reason: str


class ReplayFindings(Record):
    """What is derived from a replay and its attempt."""

    outcome: ReplayOutcome
    summary: str
    changed: tuple[VersionChange, ...] = ()
    broke: tuple[Breakage, ...] = ()
