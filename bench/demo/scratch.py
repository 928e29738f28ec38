"""A benchmark repository that the demo may fill, and the best sandbox that this machine offers."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench.agents import adapter
from bench.agents.adapter import Adapter
from bench.archive.repository import Repository
from bench.archive.scaffold import lay_down
from bench.attempt.hosts import docker_host, local_host, recipe_for
from bench.attempt.runner import Progress
from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import ensure_image
from bench.sandbox.interface import Host

_MARK = ".demo"
_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class Venue:
    host: Host
    agent: Adapter | None
    parallel: int


def scratch_repository(folder: Path) -> Repository:
    """Replaces an earlier demo's, and nothing else."""
    if (folder / _MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise BenchError(f"{folder} is not an earlier demo's, so it is left alone. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    lay_down(folder)
    return Repository(folder)


def choose_venue(
    repository: Repository, sandbox: str | None, agent_name: str | None, progress: Progress
) -> Venue:
    """Docker where an engine answers and the image can be had; otherwise the local sandbox."""
    parallel = min(_MOST_AT_ONCE, (os.cpu_count() or 1) + 1)
    if sandbox != "local":
        agent = adapter(agent_name) if agent_name else None
        try:
            venue = _in_docker(repository, repository.catalog.protocol().spec, agent, parallel, progress)
        except BenchError as error:
            if sandbox == "docker":
                raise
            progress(f"Docker cannot be used. {error}")
        else:
            agents = f"the real {agent.title}, with a scripted model" if agent else "scripts as agents"
            progress(f"Using Docker, and {agents}.")
            return venue
    host = local_host(repository, None, rehearsal=True)
    if isinstance(host, list):
        raise BenchError("\n".join(host))
    progress("Using the local sandbox, which isolates nothing, and scripts as agents.")
    return Venue(host, None, parallel)


def _in_docker(
    repository: Repository, protocol: Protocol, agent: Adapter | None, parallel: int, progress: Progress
) -> Venue:
    client = connect()
    ensure_image(client, recipe_for(protocol, agent), progress)
    while parallel > 1 and capacity_problem(client, protocol.limits, parallel):
        parallel -= 1
    host = docker_host(repository, protocol, agent, parallel)
    if isinstance(host, list):
        raise BenchError(" ".join(host))
    return Venue(host, agent, parallel)
