"""Frozen protocols and provider revisions are unchanged, and each record names one that exists."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.archive.catalog import Catalog, ProtocolEntry, ProviderEntry, frozen_hash
from bench.archive.files import read_record
from bench.archive.git import git, read_committed
from bench.archive.shipped import SHIPPED
from bench.archive.versions import freeze_command
from bench.model.category import EMAIL, Category
from bench.model.errors import BenchError
from bench.model.protocol import ProtocolRef
from bench.model.provider import ProviderRef
from bench.verify.faults import FileFaults, differing_fields

NEW_VERSION = "What is frozen never changes: restore it from git, and make a new version or revision."


class Versions:
    """Checks every file under `protocols/` when it is made, and then each reference to one."""

    def __init__(self, catalog: Catalog, faults: FileFaults) -> None:
        self._catalog = catalog
        self._faults = faults
        self._frozen: dict[Path, str | None] = {}
        for category in catalog.categories():
            # A broken category is one fault, and not one more for each of its files.
            with faults.reading(catalog.folder(category) / "category.json"):
                self._check_category_file(catalog.category(category))
                self._check_category(category)
        for seal in catalog.root.rglob("[!.]*.sha256"):
            sealed = seal.with_name("protocol.json") if seal.stem == "frozen" else seal.with_suffix(".json")
            if not sealed.exists():
                faults.add(sealed, f"was frozen and is missing. {NEW_VERSION}")

    def protocol(self, ref: ProtocolRef, user: Path, *, live: bool) -> ProtocolEntry | None:
        """What the file `user` refers to, unless that is no longer here as it was."""
        with self._faults.reading(user):
            entry = self._catalog.protocol(ref.version)
            return entry if self._matches(entry, ref.sha256, user, live) else None
        return None

    def provider(self, ref: ProviderRef, user: Path, *, live: bool) -> ProviderEntry | None:
        with self._faults.reading(user):
            entry = self._catalog.provider(ref.name, ref.revision)
            return entry if self._matches(entry, ref.sha256, user, live) else None
        return None

    def _check_category_file(self, current: Category) -> None:
        """A protocol's hash covers part of its category. If an earlier text of that fits, it was edited."""
        catalog, path = self._catalog, self._catalog.folder(current.name) / "category.json"
        if not (broken := _broken_seals(catalog, current.name)):
            return
        for earlier in _earlier_texts(path, current.name):
            catalog.assume(earlier)
            if mended := sorted(broken - _broken_seals(catalog, current.name)):
                self._faults.add(
                    path,
                    f"changed in {differing_fields(current, earlier)}, which froze with {', '.join(mended)}. "
                    "Restore it from git. A new action may be added beside the old.",
                )
                return
        catalog.assume(current)

    def _check_category(self, category: str) -> None:
        catalog, faults = self._catalog, self._faults
        versions = {catalog.protocol_path(version): version for version in catalog.versions(category)}
        for path in catalog.folder(category).glob("**/protocol.json"):
            with faults.reading(path):
                if path in versions:
                    self._check_seal(catalog.protocol(versions[path]))
                elif category != EMAIL:  # The first release let such a folder be, as for a draft set aside.
                    faults.add(path, "is not in a folder named by its version, as 1.0.0 is. Rename that.")
        for path in catalog.folder(category).glob("providers/*/[!.]*.json"):
            with faults.reading(path):
                if re.fullmatch("[1-9][0-9]*", path.stem):
                    self._check_seal(catalog.provider(path.parent.name, int(path.stem)))
                else:
                    faults.add(
                        path, "is not named by a revision's number, as 1.json is. Rename it, or remove it."
                    )

    def _check_seal(self, entry: ProtocolEntry | ProviderEntry) -> None:
        self._frozen[entry.path] = frozen = frozen_hash(entry)
        if frozen not in (None, entry.sha256):
            self._faults.add(entry.path, f"{_hashed_with(entry)}changed after it was frozen. {NEW_VERSION}")

    def _matches(self, entry: ProtocolEntry | ProviderEntry, sha256: str, user: Path, live: bool) -> bool:
        frozen = self._frozen.get(entry.path)
        # An edit to a frozen file is one fault, and not one more for each attempt that ran under it.
        if sha256 not in (entry.sha256, frozen):
            otherwise = ", or delete this rehearsal. If it tried a draft, `bench clean` sets it aside."
            advice = "Restore that text" + ("." if live else otherwise)
            self._faults.add(user, f"names another text of {entry.path} than the one here. {advice}")
        elif live and frozen is None:
            self._faults.add(
                user, f"is no rehearsal, but {entry.path} is a draft. Run `{freeze_command([entry])}`."
            )
        return sha256 == entry.sha256


def _hashed_with(entry: ProtocolEntry | ProviderEntry) -> str:
    if isinstance(entry, ProviderEntry):
        return ""
    states = "a state file, " if entry.spec.is_open else ""
    category = "" if entry.spec.category_name == EMAIL else "or the inputs and actions in category.json, "
    return f"or its prompt.md, {states}{category}" if category else "or its prompt.md "


def _broken_seals(catalog: Catalog, category: str) -> set[str]:
    """The frozen protocols and provider revisions that no longer read as they were frozen."""
    broken = set()
    for seal in catalog.folder(category).rglob("*.sha256"):
        is_protocol, folder = seal.stem == "frozen", seal.parent
        name = folder.relative_to(catalog.root).as_posix() if is_protocol else f"{folder.name}/{seal.stem}"
        broken.add(name)
        with suppress(BenchError, ValueError):
            entry = catalog.protocol(name) if is_protocol else catalog.provider(folder.name, int(seal.stem))
            if frozen_hash(entry) == entry.sha256:
                broken.remove(name)
    return broken


def _earlier_texts(path: Path, name: str) -> Iterator[Category]:
    """The category as git has had it, newest first, and then as the package ships it."""
    with suppress(BenchError):
        for commit in git(path.parent, "log", "-50", "--format=%H", "--", path.name).split():
            with suppress(BenchError):
                if (earlier := read_committed(Category, path.parent, commit, path.name)).name == name:
                    yield earlier
    with suppress(BenchError):
        yield read_record(Category, SHIPPED / "protocols" / name / path.name)
