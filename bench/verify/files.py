"""Which files may be under `data/`, and that none holds a key. No link is followed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.archive.attestations import TRUSTED_ROOT
from bench.archive.changes import RULES
from bench.archive.desktop import is_desktop_file
from bench.archive.files import MAX_BYTES
from bench.archive.replays import MAX_REPLAY_BYTES
from bench.archive.repository import Repository
from bench.model.base import RUN_ID_PATTERN
from bench.model.bundle import MAX_BUNDLE_BYTES
from bench.sanitizer.key_shapes import key_like_spans
from bench.verify.faults import FileFaults

_NAME = r"[a-z0-9][a-z0-9.-]*"
_FOLDER = re.compile(
    rf"data(/(studies|attestations|starts|(runs|reviews|replays)(/{RUN_ID_PATTERN})?|providers(/{_NAME})?))?"
)
_RECORD = re.compile(
    r"data/(controls|(studies|attestations|starts|(reviews|replays|providers)/[^/]+)/\w[\w.-]*)\.json",
    re.ASCII,
)
_HALF_WRITTEN = "was left half written by a command that was killed. `bench clean` removes it."
_LINK = "is a link or a special file. Only plain files are published: remove it."
_STRAY = "does not belong under data/. Remove it, or move it elsewhere."


@dataclass
class DataFiles:
    """What is safe to open."""

    bundles: dict[Path, list[str]] = field(default_factory=dict)
    """Each bundle's folder, with the paths of its plain files."""
    records: list[Path] = field(default_factory=list)

    def under(self, folder: Path) -> list[Path]:
        return [path for path in self.records if str(path).startswith(f"{folder}{os.sep}")]


def list_files(repository: Repository, faults: FileFaults) -> DataFiles:
    tree = DataFiles()

    def visit(folder: Path, name: str) -> None:
        if folder.parent == repository.runs:
            tree.bundles[folder] = []
            # Its manifest says what belongs in it.
            files = [entry for entry in _entries(folder) if entry.is_file(follow_symlinks=False)]
            tree.bundles[folder] += [file.path for file in files if file.stat().st_size <= MAX_BUNDLE_BYTES]
            return
        limit = MAX_REPLAY_BYTES if folder.parent == repository.replays else MAX_BYTES
        for entry in _entries(folder):
            path, relative = Path(entry), f"{name}/{entry.name}"
            if entry.is_dir(follow_symlinks=False) and _FOLDER.fullmatch(relative):
                with faults.reading(path):
                    visit(path, relative)
            elif entry.is_symlink() or not (entry.is_file() or entry.is_dir()):
                faults.add(path, _LINK)
            elif entry.is_dir() or not _RECORD.fullmatch(relative):
                if entry.is_file() and entry.name.startswith(".") and entry.name.endswith(".part"):
                    faults.add(path, _HALF_WRITTEN)
                elif entry.name != ".gitkeep" or entry.is_dir() or entry.stat().st_size:
                    faults.add(path, _STRAY)
            elif entry.stat().st_size > limit:
                faults.add(path, f"is over a record's limit of {limit:,} bytes. Remove it.")
            else:
                tree.records.append(path)

    data = repository.runs.parent
    if data.is_symlink():
        faults.add(data, _LINK)
    elif data.exists():
        with faults.reading(data):
            visit(data, data.name)
    return tree


def rules_are_plain(repository: Repository, faults: FileFaults) -> bool:
    """Whether the settings and protocols can be read without following a link."""
    tops = [repository.root / name for name in ("bench.toml", TRUSTED_ROOT, *RULES)]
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
    entries = (entry for entry in os.scandir(folder) if not is_desktop_file(entry.name))
    return sorted(entries, key=lambda entry: entry.name)


def check_keys(path: Path | str, shapes: frozenset[str], faults: FileFaults) -> None:
    with open(path, "rb", buffering=0) as file:
        text = file.readall().decode("latin-1")
    if spans := key_like_spans(text, shapes):
        line = text.count("\n", 0, spans[0][0]) + 1
        faults.add(
            Path(path),
            f"holds what looks like a real key, on line {line}. Revoke it, and keep the file out of git; "
            "`bench withdraw RUN_ID --purge` removes an attempt's evidence.",
        )
