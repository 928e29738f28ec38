"""The agents that a benchmark repository can run: the built-in ones, and its own under `agents/`."""

import json
from pathlib import Path

from bench.agents import adapter, adapter_names
from bench.agents.adapter import Adapter
from bench.agents.own import AgentFile
from bench.archive.catalog import unknown
from bench.archive.conditions import check_name
from bench.archive.files import read_record, sha256_of
from bench.archive.repository import Repository
from bench.model.base import FolderName
from bench.model.errors import BenchError
from bench.model.run_settings import SCRIPT

MAX_AGENT_BYTES = 64 * 1024


def agent_names(repository: Repository) -> list[str]:
    return sorted({*adapter_names(), *_own_files(repository)})


def find_agent(repository: Repository, name: str, version: str | None = None) -> Adapter:
    """With `version` in place of its pinned one. Raises BenchError for an unknown name or a bad file."""
    name = name.strip().lower()
    if path := _own_files(repository).get(name):
        agent = _read_agent(name, path)
    elif name in adapter_names():
        agent = adapter(name)
    else:
        raise BenchError(unknown("agent", name, agent_names(repository)))
    return agent.at_version(version) if version else agent


def _read_agent(name: str, path: Path) -> Adapter:
    if name in (*adapter_names(), SCRIPT):
        raise BenchError(f"{path} has the name of a built-in agent. Rename it, as in my-{name}.json.")
    check_name(FolderName, name, f"{path} needs a name of letters, digits and hyphens, as in my-agent.json.")
    spec = read_record(AgentFile, path, MAX_AGENT_BYTES)
    # Of what it says, so that neither an editor's layout nor a later release's new field changes it.
    content = json.dumps(spec.model_dump(exclude_defaults=True), sort_keys=True)
    return spec.as_adapter(name, sha256_of(content.encode()))


def find_cli(repository: Repository, name: str, version: str | None = None) -> Adapter | None:
    """The agent of this name, by default at this release's version; None for a script."""
    if (name := name.strip().lower()) not in (names := [*agent_names(repository), SCRIPT]):
        raise BenchError(unknown("agent", name, names))
    return None if name == SCRIPT else find_agent(repository, name, version)


def _own_files(repository: Repository) -> dict[str, Path]:
    files = sorted(repository.agents.glob("[!.]*.[jJ][sS][oO][nN]"))
    return {path.stem.lower(): path for path in files}
