"""How the work tree differs from the branch that it is to be merged into."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench.archive.desktop import is_desktop_file
from bench.archive.git import git, read_committed
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.parsing import R

CONTROLS = "data/controls.json"
RULES = ("protocols", "agents", "conditions")
"""The folders whose files a plan names by hash."""

_USUAL_BRANCHES = ("main", "master", "trunk")


@dataclass(frozen=True)
class Change:
    """Paths are relative to the repository. Committed or not makes no difference."""

    repository: Repository
    base: str
    tip: str
    """The base's commit."""
    parted: str
    """The last commit of the base that the work tree builds on."""
    added: frozenset[str]
    edited: frozenset[str]
    removed: frozenset[str]
    untracked: frozenset[str]
    """Those of `added` that git has not been given yet."""
    gained: frozenset[str]
    """What the base has added under `data/` since the two parted, which the work tree may lack."""

    def adds(self, path: Path) -> bool:
        return path in self.added_files

    @cached_property
    def added_files(self) -> frozenset[Path]:
        return frozenset(self.repository.root / name for name in self.added)

    def read_gained(self, model: type[R], folder: Path) -> dict[Path, R]:
        """The records that the base has gained in this folder."""
        root = self.repository.root
        names = (name for name in self.gained if (root / name).parent == folder and name.endswith(".json"))
        return {root / name: read_committed(model, root, self.base, name) for name in names}

    def added_under(self, folder: str) -> list[str]:
        return sorted(name for name in self.added if name.startswith(f"{folder}/") and name.endswith(".json"))

    @property
    def paths(self) -> frozenset[str]:
        return self.added | self.edited | self.removed

    @property
    def outside_records(self) -> list[str]:
        """The changed files that are no record of results: rules, settings, code and documents."""
        return sorted(name for name in self.paths if not name.startswith("data/") or name == CONTROLS)

    @cached_property
    def new_attempts(self) -> frozenset[str]:
        manifests = [path.split("/") for path in self.added if path.endswith("/manifest.json")]
        return frozenset(parts[2] for parts in manifests if parts[:2] == ["data", "runs"] and len(parts) == 4)


def read_change(repository: Repository, base: str) -> Change:
    """Since the two parted, so that what the base has gained meanwhile does not look removed."""
    root = repository.root
    try:
        commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}").strip()
        parted = git(root, "merge-base", commit, "HEAD").strip()
    except BenchError as error:
        raise BenchError(
            f"Cannot compare with {base!r}: git does not know it here, or it shares no history with HEAD. "
            f"Fetch it in full, or give another --base, such as origin/main. {error}"
        ) from error
    listed = _differences(root, parted)
    # After a squash merge the base has the branch's files, though not its commits.
    if squashed := listed.keys() - _differences(root, commit).keys():
        listed, parted = {path: listed[path] for path in listed.keys() - squashed}, commit
    # Elsewhere, a file that git does not track is somebody's scratch and no part of the change.
    others = git(root, "ls-files", "--others", "-z", "--", "data")
    others += git(root, "ls-files", "--others", "--exclude-standard", "-z", "--", *RULES, ".github")
    untracked = [path for path in others.split("\0") if path and not is_desktop_file(path)]
    listed = dict.fromkeys(untracked, "A") | listed
    only_new = "--name-only", "--no-renames", "--diff-filter=A", "--relative", "-z"
    gained = git(root, "diff", *only_new, f"HEAD...{commit}", "--", "data").split("\0")
    return Change(
        repository=repository,
        base=base,
        tip=commit,
        parted=parted,
        added=frozenset(path for path, status in listed.items() if status == "A"),
        edited=frozenset(path for path, status in listed.items() if status not in ("A", "D")),
        removed=frozenset(path for path, status in listed.items() if status == "D"),
        untracked=frozenset(untracked),
        gained=frozenset(filter(None, gained)),
    )


def _differences(root: Path, commit: str) -> dict[str, str]:
    """Each tracked file that differs from the commit's, with git's letter for how."""
    fields = git(root, "diff", "--name-status", "--no-renames", "--relative", "-z", commit, "--").split("\0")
    return dict(zip(fields[1::2], fields[::2], strict=False))


@contextmanager
def copy_of(repository: Repository, commit: str, names: Collection[str]) -> Iterator[Repository]:
    """A temporary repository with those of these files and folders that the commit has."""
    with tempfile.TemporaryDirectory() as folder:
        if listed := git(repository.root, "ls-tree", "--name-only", "-z", commit, "--", *names):
            archive, present = f"{folder}/copy.zip", filter(None, listed.split("\0"))
            git(repository.root, "archive", f"--output={archive}", "-0", commit, "--", *present)
            shutil.unpack_archive(archive, folder)
        copy = Repository(Path(folder))
        copy.catalog = repository.catalog
        yield copy


def usual_base(repository: Repository) -> str | None:
    """The branch that results are published on, as far as git knows.

    A fork's own may be ahead of or behind what is published, so `upstream` comes first. A renamed default
    branch often leaves a stale one behind, so of several the one nearest to the work tree is taken.
    """
    root = repository.root
    listing = git(root, "for-each-ref", "--sort=-committerdate", "--format=%(refname) %(symref:lstrip=3)")
    refs = {name: target for name, _, target in (line.partition(" ") for line in listing.splitlines())}
    configured = git(root, "config", "--default=main", "init.defaultBranch").strip()
    names = {*_USUAL_BRANCHES, configured, *filter(None, refs.values())}
    for place in ("refs/remotes/upstream/", "refs/remotes/origin/", "refs/heads/"):
        if found := [ref for ref in refs if ref.removeprefix(place) in names]:
            default = place + refs.get(f"{place}HEAD", "")
            nearest = min(
                found, key=lambda ref: (int(git(root, "rev-list", "--count", f"{ref}..HEAD")), ref != default)
            )
            return nearest.split("/", 2)[2]
    return None


def unpublished(repository: Repository) -> Change | None:
    """For advice only: None where there is nothing to compare with."""
    try:
        base = usual_base(repository)
        return read_change(repository, base) if base else None
    except BenchError:
        return None
