"""A repository's categories, protocols and provider revisions, and the hashes that freeze them."""

import difflib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from bench.archive.files import read_text, sha256_of
from bench.archive.shipped import SHIPPED
from bench.archive.state_files import read_state
from bench.model.category import EMAIL, Category, InCategory, TypeName, category_of
from bench.model.errors import BenchError
from bench.model.parsing import R, parse_document, to_record
from bench.model.protocol import Protocol, ProtocolRef
from bench.model.provider import Provider, ProviderRef
from bench.wire.values import TYPES

Member = TypeVar("Member", bound=InCategory)

_SEAL = "frozen.sha256"
_NUMBERED = re.compile(r"([^/.][^/]*/){0,2}[0-9]+\.[0-9]+\.[0-9]+")
_NAME = re.compile(r"[\w-][\w.-]*")
_PARSED: dict[tuple[type, str], tuple[Any, str]] = {}
"""By a file's text and not by its path, so an edited file is never served stale."""


@dataclass(frozen=True)
class ProtocolEntry:
    spec: Protocol
    prompt: str
    """The prompt's Jinja template."""
    sha256: str
    path: Path
    seal: Path
    """Holds the hash once this version is frozen."""

    @property
    def ref(self) -> ProtocolRef:
        return ProtocolRef(version=self.spec.version, sha256=self.sha256)


@dataclass(frozen=True)
class ProviderEntry:
    spec: Provider
    sha256: str
    path: Path
    seal: Path

    @property
    def ref(self) -> ProviderRef:
        return ProviderRef(name=self.spec.name, revision=self.spec.revision, sha256=self.sha256)


def frozen_hash(entry: ProtocolEntry | ProviderEntry) -> str | None:
    """The hash that the entry was frozen with; None for a draft."""
    return read_text(entry.seal).strip().lower() if entry.seal.exists() else None


class Catalog:
    """All categories under `protocols/`. It reads each file once.

    Where a method takes a category, it means email unless told otherwise.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._categories: dict[str, Category] = {}
        self._protocols: dict[str, ProtocolEntry] = {}
        self._providers: dict[tuple[str, int], ProviderEntry] = {}

    def categories(self) -> list[str]:
        """Each folder that has any file of a category, sound or not. Email comes first."""
        marks = ("category.json", "**/protocol.json", "providers/*/*.json")
        names = [each.name for each in self.root.glob("*/") if any(any(each.glob(mark)) for mark in marks)]
        return sorted(names, key=lambda name: (name != EMAIL, name))

    def folder(self, category: str) -> Path:
        return self.root / category

    def category(self, name: str) -> Category:
        if name not in self._categories:
            self._categories[name] = self._read_category(name)
        return self._categories[name]

    def assume(self, category: Category) -> None:
        """From now on, reads protocols and providers as if this were in their category's file."""
        self._categories[category.name], self._protocols, self._providers = category, {}, {}

    def versions(self, category: str = EMAIL) -> list[str]:
        """Full names, such as `sms/1.0.0`: the guarded versions, then each open job's, oldest first."""
        files = self.folder(category).glob("**/protocol.json")
        names = [file.parent.relative_to(self.root).as_posix().removeprefix(f"{EMAIL}/") for file in files]
        numbered = [name for name in names if _NUMBERED.fullmatch(name) and category_of(name) == category]
        return sorted(numbered, key=lambda name: (job_of(name), version_numbers(name)))

    def all_versions(self) -> list[str]:
        return [version for category in self.categories() for version in self.versions(category)]

    def protocol_path(self, version: str) -> Path:
        return self.root / (job_of(version) or EMAIL) / version.rpartition("/")[2] / "protocol.json"

    def protocol(self, version: str | None = None) -> ProtocolEntry:
        """By default, email's default version. `CATEGORY/JOB` means that job's."""
        if version is None:
            return self.default_protocol(EMAIL)
        version = version.strip().lower().removeprefix(f"{EMAIL}/")
        if version not in self._protocols:
            is_job = "/" in version and not _NUMBERED.fullmatch(version)
            if is_job and version in map(job_of, self.all_versions()):
                return self.default_protocol(version)
            self._protocols[version] = self._read_protocol(version)
        return self._protocols[version]

    def default_protocol(self, name: str) -> ProtocolEntry:
        """Of a category or of `CATEGORY/JOB`: the newest frozen version, or without any the newest draft.

        Email stays within its major version, since a new one is another job. The first release did move
        to the newest of a repository's own versions, so those that it wrote still count.
        """
        category = name.partition("/")[0]
        listed = self.versions(category)
        versions = [each for each in listed if (job_of(each) or EMAIL) == name] or listed
        if len(jobs := sorted(set(map(job_of, versions)))) > 1:
            raise BenchError(f"{category} has several jobs. Name one with --protocol: {', '.join(jobs)}.")
        if not versions:
            others = self.all_versions()
            advice = f"Choose from: {', '.join(others)}." if others else "`bench init` lays them down."
            raise BenchError(f"There is no protocol in {self.folder(category)}. {advice}")
        frozen = [each for each in versions if self.protocol_path(each).with_name(_SEAL).exists()]
        chosen, *newer = frozen or versions
        for version in newer:
            same_major = version_numbers(version)[0] == version_numbers(chosen)[0]
            if category != EMAIL or same_major or self.protocol(version).spec.is_of_first_release:
                chosen = version
        return self.protocol(chosen)

    def provider_names(self, category: str = EMAIL) -> list[str]:
        """Those that a command means if it names none. A self-hosted one is among them only if all are."""
        names, hosted = self._names_in(category), []
        for name in names:
            with suppress(BenchError):  # A broken file is reported where it is used.
                if self.provider(name).spec.self_hosted:
                    continue
            hosted.append(name)
        return hosted or names

    def all_provider_names(self) -> list[str]:
        """By category, and then by name."""
        return list(dict.fromkeys(name for each in self.categories() for name in self._names_in(each)))

    def _names_in(self, category: str) -> list[str]:
        return sorted({file.parent.name for file in self.folder(category).glob("providers/*/[!.]*.json")})

    def category_of_provider(self, name: str) -> str:
        found = sorted({file.parents[2].name for file in self._provider_files(name)})
        if not found:
            raise BenchError(unknown("provider", name, self.all_provider_names()))
        if len(found) > 1:
            raise BenchError(
                f"{name} is a provider in both {self.folder(found[0])} and {self.folder(found[1])}. "
                f"Names are unique across categories, so rename one, as in {name}-{found[1]}."
            )
        return found[0]

    def provider_path(self, name: str, revision: int) -> Path:
        return self.folder(self.category_of_provider(name)) / "providers" / name / f"{revision}.json"

    def revisions(self, name: str) -> list[int]:
        stems = {file.stem for file in self._provider_files(name)}
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def provider(self, name: str, revision: int | None = None) -> ProviderEntry:
        """By default the newest revision."""
        name = name.strip().lower()
        if revision is None and not (revision := max(self.revisions(name), default=0)):
            raise BenchError(f"{self.provider_path(name, 1).parent} has no revision. Name its file 1.json.")
        if (name, revision) not in self._providers:
            self._providers[name, revision] = self._read_provider(name, revision)
        return self._providers[name, revision]

    def select(
        self, providers: Sequence[str], protocol: str | None, default: str | None
    ) -> tuple[ProtocolEntry, list[ProviderEntry]]:
        """What a command means by the providers and the protocol that were typed, and the settings' default.

        With neither typed it means email, so that a bare command never starts texting or paying.
        """
        named = list({entry.spec.name: entry for entry in map(self.provider, providers)}.values())
        chosen = self.protocol(protocol) if protocol else None
        category = chosen.spec.category_name if chosen else named[0].spec.category.name if named else EMAIL
        for entry in named:
            if (own := entry.spec.category.name) != category:
                other = f"protocol {chosen.spec.version}" if chosen else named[0].spec.name
                raise BenchError(
                    f"{entry.spec.name} is a provider of {own}, and {other} belongs to {category}. "
                    f"Take one category at a time. The versions of {own}: {', '.join(self.versions(own))}."
                )
        if not (named or self.provider_names(category)):
            others = ", ".join(self.all_provider_names())
            advice = f"Name what you mean: {others}." if others else "See docs/add-a-provider.md."
            raise BenchError(
                f"No provider was named. That means those of {category}, and there is none. {advice}"
            )
        if chosen is None:
            fits = default and category_of(default) == category
            chosen = self.protocol(default) if fits else self.default_protocol(category)
        return chosen, named or list(map(self.provider, chosen.spec.states or self.provider_names(category)))

    def _provider_files(self, name: str) -> list[Path]:
        return list(self.root.glob(f"*/providers/{name}/[!.]*.json")) if _NAME.fullmatch(name) else []

    def _read_category(self, name: str) -> Category:
        path = self.folder(name) / "category.json"
        if name == EMAIL:
            return _email_category(path)
        if not path.exists():
            raise BenchError(f"{path} is missing. Restore it, or write it as docs/categories.md describes.")
        category, _ = _parse(Category, path)
        if category.name != name:
            raise BenchError(f"{path} calls itself {category.name}. Make it match its folder.")
        for input_name, given in category.inputs.items():
            _check_value(given.type, given.default, f"{path}: the default of {input_name}")
        return category

    def _read_protocol(self, version: str) -> ProtocolEntry:
        if not (_NUMBERED.fullmatch(version) and (path := self.protocol_path(version)).is_file()):
            raise BenchError(unknown("protocol", version, self.all_versions()))
        category = self.category(category_of(version))
        spec, canonical = _parse(Protocol, path)
        if spec.version != version:
            raise BenchError(f"{path} calls itself {spec.version}. Make it match its folder: {version}.")
        spec = _within(category, spec, path)
        for name, value in spec.inputs.items():
            _check_value(category.inputs[name].type, value, f"{path}: the input {name}")
        prompt = read_text(path.with_name("prompt.md")).strip() + "\n"
        hashed = [json.loads(canonical), prompt]
        if category.name != EMAIL:
            # What the protocol takes from its category freezes with it. The words and other actions do not.
            actions = {step.action for step in spec.steps}
            taken: Any = {"keys": True, "inputs": {"__all__": {"type", "variable"}}, "actions": actions}
            hashed.append(category.model_dump(mode="json", include=taken, exclude_defaults=True))
        if spec.is_open:
            files = sorted(path.with_name("state").glob("[!.]*.json"))
            states = {file.stem: read_state(file) for file in files}
            spec = spec.with_states({name: state for name, (state, _) in states.items()})
            hashed.append({name: written for name, (_, written) in states.items()})
        return ProtocolEntry(
            spec, prompt, sha256_of(_canonical(hashed).encode()), path, path.with_name(_SEAL)
        )

    def _read_provider(self, name: str, revision: int) -> ProviderEntry:
        path = self.provider_path(name, revision)
        spec, canonical = _parse(Provider, path)
        if (spec.name, spec.revision) != (name, revision):
            raise BenchError(f"{path} calls itself {spec.name} {spec.revision}. Make it match its path.")
        spec = _within(self.category(path.parents[2].name), spec, path)
        try:
            if not path.with_suffix(".sha256").exists():
                spec.check_routes()
        except ValueError as error:
            raise BenchError(f"{path} cannot work. {error}.") from error
        return ProviderEntry(spec, sha256_of(canonical.encode()), path, path.with_suffix(".sha256"))


def _parse(model: type[R], path: Path) -> tuple[R, str]:
    """The record, and the text that its hash covers. Each text is parsed once in a process."""
    text = read_text(path)
    if (model, text) not in _PARSED:
        document = parse_document(text, path)
        _PARSED[model, text] = to_record(model, document, path), _canonical(document)
    return _PARSED[model, text]


def _email_category(path: Path) -> Category:
    """Older repositories have no such file, and their frozen protocols rest on the package's rules."""
    shipped, _ = _parse(Category, SHIPPED / "protocols" / EMAIL / "category.json")
    own = _parse(Category, path)[0] if path.exists() else shipped
    if own.model_copy(update={"title": shipped.title, "words": shipped.words}) != shipped:
        raise BenchError(
            f"{path} changes email's inputs or actions, which are fixed. "
            "Change only its title and words, or delete it to use the package's."
        )
    return own


def _within(category: Category, spec: Member, path: Path) -> Member:
    try:
        return spec.within(category)
    except ValueError as error:
        raise BenchError(f"{path} does not fit its category: {error}. Correct the file.") from error


def _check_value(kind: TypeName, value: str | None, place: str) -> None:
    if value is not None and TYPES[kind].parse(value) is None:
        raise BenchError(f"{place} is not {TYPES[kind].expected}. Correct the file.")


def job_of(version: str) -> str:
    """What the versions of one job share: `sms`, `gitea/triage`, or nothing for email."""
    return version.rpartition("/")[0]


def version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.rpartition("/")[2].split(".")]


def unknown(kind: str, name: str, known: list[str]) -> str:
    """The message for a name that is not among `known`."""
    near = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {near[0]}? " if near else ""
    return f"There is no {kind} {name!r}. {hint}Choose from: {', '.join(known) or '(none yet)'}."


def _canonical(document: Any) -> str:
    """Only the content, so that an editor's indentation or line endings do not unfreeze a file."""
    return json.dumps(document, sort_keys=True, separators=(",", ":"))
