"""Finds the sandbox that a run asks for, or says all that stands in the way."""

import hashlib
import shutil
import socket

from bench.agents.adapter import Adapter
from bench.archive.repository import Repository
from bench.model.attempt import SCRIPT
from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.sandbox.docker import DockerHost
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import Recipe, find_image
from bench.sandbox.interface import Host
from bench.sandbox.local import PROGRAMS, LocalHost


def owner_of(repository: Repository) -> str:
    """Marks this checkout's sandboxes, on an engine that other checkouts and machines may share."""
    return hashlib.sha256(f"{socket.gethostname()} {repository.root}".encode()).hexdigest()[:10]


def recipe_for(protocol: Protocol, agent: Adapter | None) -> Recipe:
    if agent is None:
        return Recipe(SCRIPT, None, protocol.image)
    return Recipe(agent.name, f"{agent.package}@{agent.version}", protocol.image)


def docker_host(
    repository: Repository, protocol: Protocol, agent: Adapter | None, jobs: int
) -> Host | list[str]:
    recipe = recipe_for(protocol, agent)
    try:
        client = connect()
    except BenchError as error:
        build = f"`bench image build --agent {recipe.agent}`"
        return [
            str(error),
            f"The image for {recipe.agent} cannot be looked for. With an engine, {build} makes it.",
        ]
    problems = [problem] if (problem := capacity_problem(client, protocol.limits, jobs)) else []
    try:
        image = find_image(client, recipe)
    except BenchError as error:
        return [*problems, str(error)]
    return problems or DockerHost(client, image, owner_of(repository))


def local_host(repository: Repository, agent: Adapter | None, *, rehearsal: bool) -> Host | list[str]:
    problems = [
        f"{program} is not on PATH, and the local sandbox needs it. Install it."
        for program in PROGRAMS
        if not shutil.which(program)
    ]
    if agent or not rehearsal:
        problems.append(
            "The local sandbox isolates nothing, so it runs only rehearsals with a script. "
            "Use --sandbox docker, or --rehearse --agent script."
        )
    return problems or LocalHost(owner_of(repository))
