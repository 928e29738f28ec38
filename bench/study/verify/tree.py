"""Which files may be under `data/`. No link is followed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.archive.repository import Repository
from bench.model.base import RUN_ID_PATTERN
from bench.model.bundle import MAX_BUNDLE_BYTES
from bench.model.reading import MAX_BYTES
from bench.study.verify.fault import Faults

_NAME = r"[a-z0-9][a-z0-9.-]*"
_FOLDER = re.compile(rf"data(/(studies|(runs|reviews)(/{RUN_ID_PATTERN})?|providers(/{_NAME})?))?")
_RECORD = re.compile(r"data/(controls|(studies|(reviews|providers)/[^/]+)/\w[\w.-]*)\.json", re.ASCII)
_LINK = "is a link or a special file. Only plain files are published: remove it."
_STRAY = "does not belong under data/. Remove it, or move it elsewhere."


@dataclass
class Tree:
    """What is safe to open."""

    bundles: list[Path] = field(default_factory=list)
    evidence: list[Path] = field(default_factory=list)
    records: list[Path] = field(default_factory=list)

    def under(self, folder: Path) -> list[Path]:
        return [path for path in self.records if path.is_relative_to(folder)]


def survey(repository: Repository, faults: Faults) -> Tree:
    tree = Tree()

    def visit(folder: Path, name: str) -> None:
        if folder.parent == repository.runs:
            tree.bundles.append(folder)
            # Its manifest says what belongs in it.
            files = [entry for entry in _entries(folder) if entry.is_file(follow_symlinks=False)]
            tree.evidence += [Path(file) for file in files if file.stat().st_size <= MAX_BUNDLE_BYTES]
            return
        for entry in _entries(folder):
            path, relative = Path(entry), f"{name}/{entry.name}"
            if entry.is_dir(follow_symlinks=False) and _FOLDER.fullmatch(relative):
                with faults.reading(path):
                    visit(path, relative)
            elif entry.is_symlink() or not (entry.is_file() or entry.is_dir()):
                faults.add(path, _LINK)
            elif entry.is_dir() or not _RECORD.fullmatch(relative):
                if entry.name != ".gitkeep" or entry.is_dir() or entry.stat().st_size:
                    faults.add(path, _STRAY)
            elif entry.stat().st_size > MAX_BYTES:
                faults.add(path, f"is over a record's limit of {MAX_BYTES:,} bytes. Remove it.")
            else:
                tree.records.append(path)

    data = repository.runs.parent
    if data.is_symlink():
        faults.add(data, _LINK)
    elif data.exists():
        with faults.reading(data):
            visit(data, data.name)
    return tree


def rules_are_plain(repository: Repository, faults: Faults) -> bool:
    """Whether the settings and protocols can be read without following a link."""
    tops = [repository.root / "bench.toml", repository.catalog.path.parent]
    links = [link for top in tops for link in _links(top)]
    for link in links:
        faults.add(link, "is a link. Put the file itself there, then verify again.")
    return not links


def _links(path: Path) -> Iterator[Path]:
    if path.is_symlink():
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            yield from _links(child)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    return sorted(os.scandir(folder), key=lambda entry: entry.name)
