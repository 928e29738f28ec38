"""Starts a benchmark repository, or adds what a newer release has for it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.archive.files import write_whole
from bench.archive.git import git
from bench.archive.starter import Files, category_files, common_files
from bench.model.category import EMAIL, CategoryName
from bench.model.errors import BenchError
from bench.model.parsing import is_valid

# Without these lines, keys get committed and a bundle's hashes break on checkout.
NEEDED_LINES = {".gitignore": ".env", ".gitattributes": "data/** -text"}


@dataclass(frozen=True)
class InitResult:
    written: tuple[Path, ...]
    """Relative to the folder, like `kept`."""
    kept: tuple[Path, ...]
    """Files that were there already."""
    started_git: bool
    lacking: tuple[tuple[str, str], ...]
    """Each kept file that lacks a needed line, and that line."""
    categories: tuple[str, ...]
    """Those that were started or brought up to date."""


def init_repository(folder: Path, categories: Sequence[str] = ()) -> InitResult:
    """Adds the files that `folder` lacks, and changes none that it has.

    Without `categories`, it takes those that the folder has, or else email.
    """
    present = sorted(
        {file.relative_to(folder).parts[1] for file in folder.glob("protocols/*/**/protocol.json")}
    )
    names = list(dict.fromkeys(map(category_name, categories))) or present or [EMAIL]
    files: Files = {}
    for name in names:
        files |= category_files(name, folder)
    files |= common_files(names, files)
    kept = sorted(path for path in files if os.path.lexists(folder / path))
    written = sorted(files.keys() - kept)
    for parent in sorted({parent for path in written for parent in (folder / path).parents}):
        if os.path.lexists(parent) and not parent.is_dir():
            raise BenchError(
                f"{parent} is not a folder, so nothing was written. Move it, or choose another place."
            )
    folder.mkdir(parents=True, exist_ok=True)
    started_git = not any(
        (above / ".git").exists() for above in (folder.resolve(), *folder.resolve().parents)
    )
    if started_git:
        git(folder, "init", "--quiet", "--initial-branch=main")
    # A category counts as there once it has a protocol, so after an interruption the rest is still added.
    for path in sorted(written, key=lambda path: path.name == "protocol.json"):
        write_whole(folder / path, files[path].encode())
    lacking = [(name, line) for name, line in NEEDED_LINES.items() if not _has_line(folder / name, line)]
    return InitResult(tuple(written), tuple(kept), started_git, tuple(lacking), tuple(names))


def category_name(typed: str) -> str:
    name = typed.strip().lower()
    if not is_valid(CategoryName, name):
        raise BenchError(
            f"{typed[:80]!r} cannot name a category. Use up to 40 letters, digits and "
            "single hyphens, starting with a letter, as in `calendar` or `file-storage`."
        )
    return name


def _has_line(path: Path, line: str) -> bool:
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    return line.split() in (present.lstrip("/").split() for present in text.splitlines())
