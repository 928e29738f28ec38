"""One attempt's published evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.model.attempt import Attempt
from bench.model.base import Count, Record, RunId, Sha256, Stored
from bench.model.drills import DrillLog
from bench.model.exchange import GatewayLog
from bench.model.job_log import JobLog
from bench.model.trace import Trace
from bench.model.verdict import Verdict
from bench.model.workspace import Workspace

MAX_BUNDLE_BYTES = 5_000_000


class ManifestEntry(Record):
    path: str
    size: Count
    sha256: Sha256


class Manifest(Stored):
    run_id: RunId
    files: tuple[ManifestEntry, ...]


@dataclass(frozen=True)
class Evidence:
    """All that the judge sees."""

    attempt: Attempt
    gateway: GatewayLog
    workspace: Workspace
    drills: DrillLog | None = None
    """Under a protocol with drills, once they have run."""
    job: JobLog | None = None
    """Of an open job, once its state was read back."""


@dataclass(frozen=True)
class Contents:
    """All that a bundle holds."""

    evidence: Evidence
    verdict: Verdict
    trace: Trace
    prompt: str
    stdout: str
    """The agent's own stream, from which `trace` was read."""
    stderr: str
    lockfile: str | None


@dataclass(frozen=True)
class Bundle:
    """A bundle on disk, whose files matched its manifest when it was read."""

    path: Path
    manifest: Manifest
    manifest_sha256: str
    contents: Contents
    files: Mapping[str, bytes] = field(repr=False)
    """Each file that the manifest lists, as it is stored."""

    @property
    def run_id(self) -> str:
        return self.manifest.run_id

    @property
    def attempt(self) -> Attempt:
        return self.contents.evidence.attempt
