"""A site is built aside and swapped in whole, so that a failed build leaves the last one in place."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from bench.archive.repository import Repository
from bench.model.errors import BenchError

MARKER = ".agent-bench-site"
PAGES_LIMIT = 10**9
WARN_FROM = 0.9 * PAGES_LIMIT
_LINKS = "sites"
"""Under `.bench/`: a link to the working folder of each build, by which a killed one is found."""


class SiteFolder:
    def __init__(self, repository: Repository, out: Path) -> None:
        self.out = out.resolve()
        refuse_other_files(self.out)
        self.out.parent.mkdir(parents=True, exist_ok=True)
        self._aside = Path(tempfile.mkdtemp(prefix=f".{self.out.name}.", dir=self.out.parent))
        self._lock = _lock(self._aside)
        self._link: Path | None = None
        with suppress(OSError):  # A repository that is read-only can still be built elsewhere.
            link = repository.private(_LINKS) / self._aside.name
            link.symlink_to(self._aside)
            self._link = link
        self.draft = self._aside / "new"
        self.draft.mkdir()

    def size_warning(self) -> str | None:
        size = sum(
            os.path.getsize(f"{top}/{name}") for top, _, names in os.walk(self.draft) for name in names
        )
        if size < WARN_FROM:
            return None
        return (
            f"The site takes {size / 1e6:,.0f} MB, and GitHub Pages allows {PAGES_LIMIT / 1e6:,.0f}. "
            "Publish further studies from another repository, or on a host that allows more."
        )

    def publish(self) -> None:
        refuse_other_files(self.out)
        (self.draft / MARKER).write_text("The next build replaces this folder.\n")
        if self.out.exists():
            self.out.rename(self._aside / "previous")
        self.draft.rename(self.out)
        self.discard()

    def discard(self) -> None:
        if self._lock is not None:
            _remove(self._aside)
            if self._link:
                self._link.unlink(missing_ok=True)
            os.close(self._lock)
            self._lock = None


def remove_abandoned(repository: Repository) -> list[str]:
    """Removes the working folders of killed builds, and describes each. A running build is left alone."""
    links = sorted((repository.root / ".bench" / _LINKS).glob("*"))
    removed = []
    for aside in sorted({*(link.resolve() for link in links), *repository.root.glob(".site.????????")}):
        if _is_working_folder(aside) and (lock := _lock(aside)) is not None:
            _remove(aside)
            os.close(lock)
            removed.append(f"the unfinished site {aside}")
    for link in links:
        if not link.exists():
            link.unlink(missing_ok=True)
    return removed


def refuse_inside(out: Path, *sources: Path) -> None:
    """Output among the records or rules would fail verification, and among the pages be built again."""
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise BenchError(
                f"{out} is inside {source.name}/, which holds no output. Name a place outside it."
            )


def refuse_other_files(out: Path) -> None:
    if out.exists() and not (out / MARKER).is_file() and (not out.is_dir() or any(out.iterdir())):
        raise BenchError(
            f"{out} is not a site that was built here, so it is left alone. "
            "Name a new or empty folder, or move this one away."
        )


def _is_working_folder(path: Path) -> bool:
    if path.is_symlink() or not (path.is_dir() and path.match(".?*.????????")):
        return False
    return set(os.listdir(path)) <= {"new", "previous"}


def _lock(folder: Path) -> int | None:
    """An open descriptor that holds the folder's lock, or None if another has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _remove(aside: Path) -> None:
    """Keeps what matters of the previous site: all of it if no new one took its place."""
    out, previous = aside.with_name(aside.stem[1:]), aside / "previous"
    if previous.exists() and not out.exists():
        previous.rename(out)
    # As with MkDocs, hidden files such as a branch's .git outlive a build.
    for hidden in previous.glob(".*"):
        if not (out / hidden.name).exists():
            hidden.rename(out / hidden.name)
    shutil.rmtree(aside)
