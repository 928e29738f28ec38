"""A bundle's files: writing them whole, and reading them only if they match their manifest."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bench.archive.desktop import is_desktop_file
from bench.archive.files import read_bytes, sha256_of, write_durably
from bench.archive.repository import Repository
from bench.model.attempt import Attempt
from bench.model.bundle import MAX_BUNDLE_BYTES, Bundle, Contents, Evidence, Manifest, ManifestEntry
from bench.model.drills import DrillLog
from bench.model.errors import BenchError
from bench.model.exchange import GatewayLog
from bench.model.job_log import JobLog
from bench.model.parsing import R, dump_record, parse_document, to_record
from bench.model.trace import Trace
from bench.model.verdict import Verdict
from bench.model.workspace import Workspace

MANIFEST = "manifest.json"
REQUIRED_FILES = frozenset(
    {
        "attempt.json",
        "verdict.json",
        "gateway.json",
        "workspace.json",
        "workspace.diff",
        "trace.json",
        "prompt.txt",
        "stdout.txt",
        "stderr.txt",
    }
)
# Not package-lock.json, or GitHub would raise dependency alerts for every attempt.
LOCKFILE = "lockfile.txt"
DRILLS = "drills.json"
JOB = "job.json"

_RESTORE = "Bundles are never edited: restore this one from git."
_SECTION = re.compile(r"^diff --git .*\nnew file mode 100644\n--- /dev/null\n\+\+\+ (.*)\n", re.M)


class BrokenBundle(BenchError):
    def __init__(self, faults: dict[Path, str]) -> None:
        super().__init__("\n".join(faults.values()))
        self.faults = faults
        """Each file at fault, with a message that names it."""


def _broken(path: Path, what: str) -> BrokenBundle:
    return BrokenBundle({path: f"{path} {what}"})


@dataclass(frozen=True)
class BundleFiles:
    """Files of one bundle, by name."""

    folder: Path
    content: dict[str, bytes]

    def text(self, name: str) -> str:
        try:
            return self.content[name].decode()
        except UnicodeDecodeError as error:
            raise _broken(self.folder / name, "is not UTF-8. Restore the bundle from git.") from error

    def record(self, model: type[R], name: str) -> R:
        path = self.folder / name
        try:
            return to_record(model, parse_document(self.text(name), path), path)
        except BenchError as error:
            raise BrokenBundle({path: str(error)}) from error

    def quick_record(self, model: type[R], name: str) -> R:
        """For a file in which a repeated key does no harm. The strict parser only words an error."""
        try:
            return model.model_validate_json(self.content[name])
        except ValueError:
            return self.record(model, name)

    def optional(self, model: type[R], name: str) -> R | None:
        return self.record(model, name) if name in self.content else None


def bundle_files(contents: Contents) -> dict[str, bytes]:
    """Every file but the manifest."""
    listing, diff = split_diff(contents.evidence.workspace)
    files = {
        "attempt.json": dump_record(contents.evidence.attempt),
        "verdict.json": dump_record(contents.verdict),
        "gateway.json": dump_record(contents.evidence.gateway),
        "workspace.json": dump_record(listing),
        "workspace.diff": diff.encode(),
        "trace.json": dump_record(contents.trace),
        "prompt.txt": contents.prompt.encode(),
        "stdout.txt": contents.stdout.encode(),
        "stderr.txt": contents.stderr.encode(),
    }
    if contents.lockfile is not None:
        files[LOCKFILE] = contents.lockfile.encode()
    if contents.evidence.drills is not None:
        files[DRILLS] = dump_record(contents.evidence.drills)
    if contents.evidence.job is not None:
        files[JOB] = dump_record(contents.evidence.job)
    return files


def write_bundle(repository: Repository, contents: Contents) -> Bundle:
    run_id = contents.evidence.attempt.run_id
    files = bundle_files(contents)
    entries = [
        ManifestEntry(path=name, size=len(content), sha256=sha256_of(content))
        for name, content in sorted(files.items())
    ]
    manifest = Manifest(run_id=run_id, files=tuple(entries))
    listing = dump_record(manifest)
    target = repository.runs / run_id
    if target.exists():
        raise BenchError(f"{target} exists, and a bundle is never written twice.")
    aside = Path(tempfile.mkdtemp(prefix=f"{run_id}.", dir=repository.private("staging")))
    try:
        for name, content in (files | {MANIFEST: listing}).items():
            write_durably(aside / name, content)
        aside.chmod(0o755)
        repository.runs.mkdir(parents=True, exist_ok=True)
        aside.rename(target)
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    return Bundle(target, manifest, sha256_of(listing), contents, files)


def read_manifest(folder: Path) -> tuple[Manifest, str]:
    """The manifest and its hash, which is all that a purged bundle has."""
    path = folder / MANIFEST
    if folder.is_symlink() or path.is_symlink() or not path.is_file():
        raise _broken(path, "is missing or a link. Restore the bundle from git.")
    content = read_bytes(path)
    manifest = BundleFiles(folder, {MANIFEST: content}).quick_record(Manifest, MANIFEST)
    if manifest.run_id != folder.name:
        raise _broken(path, f"belongs to {manifest.run_id}. A bundle cannot be renamed.")
    if content != dump_record(manifest):
        raise _broken(path, "is not as the runner writes it. Restore the bundle from git.")
    return manifest, sha256_of(content)


def read_bundle(folder: Path) -> Bundle:
    """Raises BrokenBundle with every file that is missing, stray, a link, changed or invalid."""
    manifest, manifest_sha256 = read_manifest(folder)
    files = read_listed(folder, manifest)
    attempt = files.record(Attempt, "attempt.json")
    if attempt.run_id != manifest.run_id:
        raise _broken(folder / "attempt.json", f"belongs to {attempt.run_id}. A bundle cannot be copied.")
    workspace = join_diff(files.record(Workspace, "workspace.json"), files.text("workspace.diff"))
    drills, job = files.optional(DrillLog, DRILLS), files.optional(JobLog, JOB)
    contents = Contents(
        evidence=Evidence(attempt, files.record(GatewayLog, "gateway.json"), workspace, drills, job),
        verdict=files.record(Verdict, "verdict.json"),
        trace=files.quick_record(Trace, "trace.json"),  # Most of a bundle, and no verdict reads it.
        prompt=files.text("prompt.txt"),
        stdout=files.text("stdout.txt"),
        stderr=files.text("stderr.txt"),
        lockfile=files.text(LOCKFILE) if LOCKFILE in files.content else None,
    )
    return Bundle(folder, manifest, manifest_sha256, contents, files.content)


def read_listed(folder: Path, manifest: Manifest, only: Collection[str] | None = None) -> BundleFiles:
    """All files or `only` these, each checked against the manifest."""
    if sum(entry.size for entry in manifest.files) > MAX_BUNDLE_BYTES:
        raise _broken(
            folder / MANIFEST, f"lists more than a bundle's limit of {MAX_BUNDLE_BYTES:,} bytes. {_RESTORE}"
        )
    listed = {entry.path: entry for entry in manifest.files}
    entries = (entry for entry in os.scandir(folder) if not is_desktop_file(entry.name))
    present = {entry.name: entry for entry in entries if entry.name != MANIFEST}
    names = listed.keys() | present.keys() | REQUIRED_FILES
    files: dict[str, bytes] = {}
    faults: dict[str, str] = {}
    for name in sorted(names if only is None else names.intersection(only)):
        if name not in REQUIRED_FILES and name not in (LOCKFILE, DRILLS, JOB):
            faults[name] = "does not belong in a bundle"
        elif name not in present:
            faults[name] = "is missing"
        elif name not in listed:
            faults[name] = "is not in the manifest"
        elif not present[name].is_file(follow_symlinks=False):
            faults[name] = "is a link or a folder, not a plain file"
        elif present[name].stat().st_size != listed[name].size:
            faults[name] = "does not have the size in the manifest"
        else:
            with open(present[name], "rb", buffering=0) as file:
                files[name] = file.readall()
            if sha256_of(files[name]) != listed[name].sha256:
                faults[name] = "does not match its hash in the manifest"
    if faults:
        raise BrokenBundle(
            {folder / name: f"{folder / name} {what}. {_RESTORE}" for name, what in faults.items()}
        )
    return BundleFiles(folder, files)


def split_diff(workspace: Workspace) -> tuple[Workspace, str]:
    """The workspace without its hunks, and the diff that holds them."""
    sections = [
        f"diff --git {_quoted('a', file.path)} {_quoted('b', file.path)}\nnew file mode 100644\n"
        f"--- /dev/null\n+++ {_quoted('b', file.path)}\n" + file.diff.removesuffix("\n") + "\n"
        for file in workspace.files
        if file.diff
    ]
    files = tuple(file.model_copy(update={"diff": None}) if file.diff else file for file in workspace.files)
    return workspace.model_copy(update={"files": files}), "".join(sections)


def join_diff(workspace: Workspace, diff: str) -> Workspace:
    _, *parts = _SECTION.split(diff)
    hunks = dict(zip(parts[::2], parts[1::2], strict=True))
    files = tuple(
        file.model_copy(update={"diff": hunks.get(_quoted("b", file.path), file.diff)})
        for file in workspace.files
    )
    return workspace.model_copy(update={"files": files})


def _quoted(side: str, path: str) -> str:
    name = f"{side}/{path}"
    return name if re.fullmatch(r"[\w./@+-]+", name) else json.dumps(name, ensure_ascii=False)
