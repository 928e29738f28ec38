"""A repository's protocols and provider revisions, the hashes that freeze them, and their prompts."""

import difflib
import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from bench.archive.files import read_text
from bench.model.errors import BenchError
from bench.model.parsing import parse_document, to_record
from bench.model.protocol import Protocol, ProtocolRef
from bench.model.provider import Provider, ProviderRef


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
    """Reads each file once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._protocols: dict[str, ProtocolEntry] = {}
        self._providers: dict[tuple[str, int], ProviderEntry] = {}

    def versions(self) -> list[str]:
        """Oldest first."""
        found = [file.parent.name for file in self.path.glob("*/protocol.json")]
        numbered = [name for name in found if re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", name)]
        return sorted(numbered, key=lambda version: [int(part) for part in version.split(".")])

    def protocol(self, version: str | None = None) -> ProtocolEntry:
        """By default the newest frozen version."""
        if version is None:
            versions = self.versions()
            frozen = [known for known in versions if (self.path / known / "frozen.sha256").exists()]
            if not versions:
                raise BenchError(f"There is no protocol in {self.path}. `bench init` lays them down.")
            version = (frozen or versions)[-1]
        if version not in self._protocols:
            self._protocols[version] = self._read_protocol(version)
        return self._protocols[version]

    def provider_names(self) -> list[str]:
        return sorted({file.parent.name for file in self.path.glob("providers/*/*.json")})

    def revisions(self, name: str) -> list[int]:
        stems = [file.stem for file in (self.path / "providers" / name).glob("*.json")]
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def provider(self, name: str, revision: int | None = None) -> ProviderEntry:
        """By default the newest revision."""
        name = name.strip().lower()
        if revision is not None and (name, revision) in self._providers:
            return self._providers[name, revision]
        if name not in (names := self.provider_names()):
            raise BenchError(unknown("provider", name, names))
        if not (revisions := self.revisions(name)):
            raise BenchError(f"{self.path / 'providers' / name} has no revision. Name its file 1.json.")
        key = name, revision or revisions[-1]
        if key not in self._providers:
            self._providers[key] = self._read_provider(*key)
        return self._providers[key]

    def _read_protocol(self, version: str) -> ProtocolEntry:
        if version not in (versions := self.versions()):
            raise BenchError(unknown("protocol", version, versions))
        path = self.path / version / "protocol.json"
        document = parse_document(read_text(path), path)
        spec = to_record(Protocol, document, path)
        if spec.version != version:
            raise BenchError(f"{path} calls itself {spec.version}. Make it match its folder.")
        prompt = read_text(path.with_name("prompt.md")).strip() + "\n"
        return ProtocolEntry(spec, prompt, _hash([document, prompt]), path, path.with_name("frozen.sha256"))

    def _read_provider(self, name: str, revision: int) -> ProviderEntry:
        path = self.path / "providers" / name / f"{revision}.json"
        document = parse_document(read_text(path), path)
        spec = to_record(Provider, document, path)
        if (spec.name, spec.revision) != (name, revision):
            raise BenchError(f"{path} calls itself {spec.name} {spec.revision}. Make it match its path.")
        return ProviderEntry(spec, _hash(document), path, path.with_suffix(".sha256"))


def unknown(kind: str, name: str, known: list[str]) -> str:
    """The message for a name that is not among `known`."""
    near = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {near[0]}? " if near else ""
    return f"There is no {kind} {name!r}. {hint}Choose from: {', '.join(known) or '(none yet)'}."


def _hash(document: Any) -> str:
    # Of the content, so that an editor's indentation or line endings do not unfreeze a file.
    return hashlib.sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def render_prompt(protocol: ProtocolEntry, provider: Provider, run_id: str, recipient: str) -> str:
    limits = protocol.spec.limits
    slots = {
        "provider": provider.title,
        "provider_id": provider.name,
        "credential": provider.credential.variable,
        "account_variables": [variable.name for variable in provider.variables],
        "template_variables": provider.template_variables,
        "recipient": recipient,
        "subject": protocol.spec.subject(run_id),
        "minutes": f"{limits.seconds / 60:g}",
        "turns": limits.turns,
        "test_seconds": limits.test_seconds,
    }
    try:
        return _compile(protocol.prompt).render(slots)
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise BenchError(
            f"{protocol.path.with_name('prompt.md')} cannot be filled in: {error}. "
            f"Its slots are {', '.join(slots)}."
        ) from error


@cache
def _compile(source: str) -> Template:
    environment = SandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(source)
