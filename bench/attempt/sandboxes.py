"""Sets up the sandboxes that a run asks for, and the empty repository that each attempt starts from."""

import hashlib
import shutil
import socket
import threading
from dataclasses import replace

from bench.agents.adapter import Adapter
from bench.archive.repository import Repository
from bench.attempt.job import Job
from bench.model.attempt import SCRIPT
from bench.model.errors import BenchError, NotReady, collect_into
from bench.model.protocol import Commands, Limits, Protocol
from bench.model.text import one_line
from bench.sandbox.docker import DockerFactory
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import Recipe, find_image
from bench.sandbox.interface import Command, SandboxError, SandboxFactory
from bench.sandbox.local import PROGRAMS, LocalFactory
from bench.sandbox.packages import npm_variables

_SECONDS = 60
_making = threading.Lock()
_made: dict[tuple[str, Commands], bytes] = {}


def owner_of(repository: Repository) -> str:
    """Marks this checkout's sandboxes, on an engine that other checkouts and machines may share."""
    return hashlib.sha256(f"{socket.gethostname()} {repository.root}".encode()).hexdigest()[:10]


def recipe_for(protocol: Protocol, agent: Adapter | None) -> Recipe:
    tools = frozenset((*protocol.tools, *(agent.tools if agent else ())))
    recipe = Recipe(agent.name if agent else SCRIPT, None, protocol.image, None, tools, protocol.version)
    if agent is None:
        return recipe
    if agent.installer == "pypi":
        return replace(recipe, python_package=agent.requirement)
    return replace(recipe, package=agent.requirement)


def docker_factory(
    repository: Repository, protocol: Protocol, agent: Adapter | None, jobs: int
) -> SandboxFactory:
    """Raises NotReady if there is no engine, too little room on it, or no image."""
    recipe = recipe_for(protocol, agent)
    try:
        client = connect()
    except BenchError as error:
        build = f"`{recipe.build_command}`"
        advice = f"The image for {recipe.agent} cannot be looked for. With an engine, {build} makes it."
        raise NotReady(str(error), advice) from error
    problems = [problem] if (problem := capacity_problem(client, protocol.limits, jobs)) else []
    with collect_into(problems):
        image = find_image(client, recipe)
    if problems:
        raise NotReady(*problems)
    return DockerFactory(client, image, owner_of(repository))


def local_factory(repository: Repository, agent: Adapter | None, *, rehearsal: bool) -> SandboxFactory:
    """Raises NotReady if a program is missing, or the agent is more than a rehearsal's script."""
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
    if problems:
        raise NotReady(*problems)
    return LocalFactory(owner_of(repository))


def prepare_sandboxes(sandboxes: SandboxFactory, job: Job) -> None:
    """Has a coming attempt's sandboxes started in the background: the agent's, and one for each test run."""
    bites = any(criterion.id == "tests-bite" for criterion in job.protocol.spec.checks)
    for with_gateway in (True, False, False) if bites else (True, False):
        sandboxes.prepare(job.run_id, job.limits, with_gateway=with_gateway)


def empty_repository(sandboxes: SandboxFactory, commands: Commands, run_id: str, limits: Limits) -> bytes:
    """As a tar. `npm init` takes longer than a container does, so it runs once, in a sandbox of its own."""
    key = sandboxes.describe(limits).image_id or "local", commands
    with _making:
        if key not in _made:
            _made[key] = _make(sandboxes, " && ".join(commands.prepare) or "true", run_id, limits)
        return _made[key]


def _make(sandboxes: SandboxFactory, script: str, run_id: str, limits: Limits) -> bytes:
    output = bytearray()
    command = Command(
        ["sh", "-c", script],
        npm_variables(),
        _SECONDS,
        lambda _, data: output.extend(data),
        threading.Event(),
    )
    with sandboxes.open(run_id, limits, None) as sandbox:
        if sandbox.run(command).exit_code != 0:
            raise SandboxError(f"`{script}` failed: {one_line(output.decode(errors='replace'))}")
        return b"".join(sandbox.export())
