"""Checks on files: what may be under `data/`, that none holds a key, and that frozen ones are intact."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.archive.catalog import Catalog, ProtocolEntry, ProviderEntry, frozen_hash
from bench.archive.files import MAX_BYTES
from bench.archive.repository import Repository
from bench.model.base import RUN_ID_PATTERN
from bench.model.bundle import MAX_BUNDLE_BYTES
from bench.model.protocol import ProtocolRef
from bench.model.provider import ProviderRef
from bench.sanitizer.key_shapes import key_like_spans
from bench.verify.faults import FileFaults

_NAME = r"[a-z0-9][a-z0-9.-]*"
_FOLDER = re.compile(rf"data(/(studies|(runs|reviews)(/{RUN_ID_PATTERN})?|providers(/{_NAME})?))?")
_RECORD = re.compile(r"data/(controls|(studies|(reviews|providers)/[^/]+)/\w[\w.-]*)\.json", re.ASCII)
_LINK = "is a link or a special file. Only plain files are published: remove it."
_STRAY = "does not belong under data/. Remove it, or move it elsewhere."

NEW_VERSION = "What is frozen never changes: restore it from git, and make a new version or revision."


@dataclass
class DataFiles:
    """What is safe to open."""

    bundles: list[Path] = field(default_factory=list)
    evidence: list[Path] = field(default_factory=list)
    records: list[Path] = field(default_factory=list)

    def under(self, folder: Path) -> list[Path]:
        return [path for path in self.records if path.is_relative_to(folder)]


def list_files(repository: Repository, faults: FileFaults) -> DataFiles:
    tree = DataFiles()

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


def rules_are_plain(repository: Repository, faults: FileFaults) -> bool:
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


def check_keys(path: Path, shapes: frozenset[str], faults: FileFaults) -> None:
    text = path.read_bytes().decode("latin-1")
    if spans := key_like_spans(text, shapes):
        line = text.count("\n", 0, spans[0][0]) + 1
        faults.add(
            path,
            f"holds what looks like a real key, on line {line}. Revoke it, and keep the file out of git; "
            "`bench withdraw RUN_ID --purge` removes an attempt's evidence.",
        )


class Versions:
    def __init__(self, catalog: Catalog, faults: FileFaults) -> None:
        self._catalog = catalog
        self._faults = faults
        self._frozen: dict[Path, str | None] = {}
        for version in catalog.versions():
            with faults.reading(catalog.path / version / "protocol.json"):
                self._check_seal(catalog.protocol(version))
        for name in catalog.provider_names():
            for revision in catalog.revisions(name):
                with faults.reading(catalog.path / "providers" / name / f"{revision}.json"):
                    self._check_seal(catalog.provider(name, revision))
        for path in catalog.path.glob("providers/*/*.json"):
            if not re.fullmatch("[1-9][0-9]*", path.stem):
                faults.add(
                    path, "is not named by a revision's number, as 1.json is. Rename it, or remove it."
                )
        for seal in catalog.path.rglob("*.sha256"):
            sealed = seal.with_name("protocol.json") if seal.stem == "frozen" else seal.with_suffix(".json")
            if not sealed.exists():
                faults.add(sealed, f"was frozen and is missing. {NEW_VERSION}")

    def protocol(self, ref: ProtocolRef, user: Path, *, live: bool) -> ProtocolEntry | None:
        """What the file `user` refers to, unless that is no longer here as it was."""
        with self._faults.reading(user):
            entry = self._catalog.protocol(ref.version)
            if self._matches(entry, ref.sha256, user, live):
                return entry
        return None

    def provider(self, ref: ProviderRef, user: Path, *, live: bool) -> ProviderEntry | None:
        with self._faults.reading(user):
            entry = self._catalog.provider(ref.name, ref.revision)
            if self._matches(entry, ref.sha256, user, live):
                return entry
        return None

    def _check_seal(self, entry: ProtocolEntry | ProviderEntry) -> None:
        self._frozen[entry.path] = frozen = frozen_hash(entry)
        if frozen not in (None, entry.sha256):
            also = "or its prompt.md " if isinstance(entry, ProtocolEntry) else ""
            self._faults.add(entry.path, f"{also}changed after it was frozen. {NEW_VERSION}")

    def _matches(self, entry: ProtocolEntry | ProviderEntry, sha256: str, user: Path, live: bool) -> bool:
        frozen = self._frozen.get(entry.path)
        # An edit to a frozen file is one fault, and not one more for each attempt that ran under it.
        if sha256 not in (entry.sha256, frozen):
            advice = "Restore that text." if live else "Restore that text, or delete this rehearsal."
            self._faults.add(user, f"names another text of {entry.path} than the one here. {advice}")
        elif live and frozen is None:
            self._faults.add(user, f"is live, but {entry.path} is a draft. Run `bench protocol freeze`.")
        return sha256 == entry.sha256
