"""Starts a benchmark repository."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from bench.archive.files import write_whole
from bench.archive.git import git
from bench.archive.shipped import SHIPPED, shipped_files
from bench.model.errors import BenchError

# Without these lines, keys get committed and a bundle's hashes break on checkout.
NEEDED_LINES = {".gitignore": ".env", ".gitattributes": "data/** -text"}
_OUR_SITE = re.compile(rb"^(url|repository|featured_study) *=", re.MULTILINE)


@dataclass(frozen=True)
class InitResult:
    written: tuple[Path, ...]
    """Relative to the folder, like `kept`."""
    kept: tuple[Path, ...]
    """Files that were there already."""
    started_git: bool
    lacking: tuple[tuple[str, str], ...]
    """Each kept file that lacks a needed line, and that line."""


def init_repository(folder: Path) -> InitResult:
    """Adds the files that `folder` lacks, and changes none that it has."""
    files = shipped_files()
    kept = [path for path in files if os.path.lexists(folder / path)]
    written = [path for path in files if path not in kept]
    for parent in sorted({parent for path in written for parent in (folder / path).parents}):
        if os.path.lexists(parent) and not parent.is_dir():
            raise BenchError(
                f"{parent} is not a folder, so nothing was written. Move it, or choose another place."
            )
    folder.mkdir(parents=True, exist_ok=True)
    started_git = not _is_in_repository(folder)
    if started_git:
        git(folder, "init", "--quiet", "--initial-branch=main")
    for path in written:
        write_whole(folder / path, _content(path))
    lacking = [(name, line) for name, line in NEEDED_LINES.items() if not _has_line(folder / name, line)]
    return InitResult(tuple(written), tuple(kept), started_git, tuple(lacking))


def _has_line(path: Path, line: str) -> bool:
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    return line.split() in (present.lstrip("/").split() for present in text.splitlines())


def _is_in_repository(folder: Path) -> bool:
    return any((above / ".git").exists() for above in (folder.resolve(), *folder.resolve().parents))


def _content(path: Path) -> bytes:
    content = (SHIPPED / path).read_bytes()
    # Our site's address and study must not become the new site's.
    return _OUR_SITE.sub(rb"# \g<0>", content) if path == Path("bench.toml") else content
