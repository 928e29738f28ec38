"""Sets up the sandboxes that a run asks for, and the empty repository that each attempt starts from."""

import hashlib
import shutil
import socket
import threading
from collections.abc import Callable

from bench.agents.adapter import Adapter
from bench.archive.repository import Repository
from bench.attempt.ready import ReadyAttempt
from bench.model.errors import NotReady
from bench.model.language import LanguageName
from bench.model.protocol import Commands, Limits, Protocol
from bench.model.run_settings import SCRIPT
from bench.model.text import one_line
from bench.sandbox.docker import DockerFactory
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import Recipe, ensure_image
from bench.sandbox.interface import Command, SandboxError, SandboxFactory
from bench.sandbox.local import PROGRAMS, LocalFactory
from bench.sandbox.packages import package_variables

_SECONDS = 60
_making = threading.Lock()
_made: dict[tuple[str, Commands], bytes] = {}


def owner_of(repository: Repository) -> str:
    """Marks this checkout's sandboxes, on an engine that other checkouts and machines may share."""
    return hashlib.sha256(f"{socket.gethostname()} {repository.root}".encode()).hexdigest()[:10]


def recipe_for(protocol: Protocol, agent: Adapter | None, language: LanguageName = "node") -> Recipe:
    tools = frozenset((*protocol.tools, *(agent.tools if agent else ())))
    name, installs = (agent.name, {agent.installer: agent.requirement}) if agent else (SCRIPT, {})
    return Recipe(name, installs.get("npm"), protocol.image, installs.get("pypi"), tools, language)


def docker_factory(
    repository: Repository,
    protocol: Protocol,
    agent: Adapter | None,
    progress: Callable[[str], None] = lambda _: None,
    language: LanguageName = "node",
) -> SandboxFactory:
    """Builds the image if it is missing. Raises if there is no engine, or no room on it for an attempt."""
    client = connect()
    if problem := capacity_problem(client, protocol.limits, 1):
        raise NotReady(problem)
    image = ensure_image(client, recipe_for(protocol, agent, language), progress)
    return DockerFactory(client, image, owner_of(repository))


def local_factory(
    repository: Repository, agent: Adapter | None, *, rehearsal: bool, language: LanguageName = "node"
) -> SandboxFactory:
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
    return LocalFactory(owner_of(repository), language)


def prepare_sandboxes(sandboxes: SandboxFactory, ready: ReadyAttempt) -> None:
    """Has a coming attempt's sandboxes started in the background: the agent's, and one for each test run."""
    for with_gateway in (True, False, False) if ready.has_check("tests-bite") else (True, False):
        sandboxes.prepare(ready.run_id, ready.limits, with_gateway=with_gateway)


def empty_repository(sandboxes: SandboxFactory, commands: Commands, run_id: str, limits: Limits) -> bytes:
    """As a tar. `npm init` takes longer than a container does, so it runs once, in a sandbox of its own."""
    key = sandboxes.describe(limits).image_id or "local", commands
    with _making:
        if key not in _made:
            script, output = " && ".join(commands.prepare) or "true", bytearray()
            command = Command(
                ["sh", "-c", script], package_variables(), _SECONDS, lambda _, data: output.extend(data)
            )
            with sandboxes.open(run_id, limits, None) as sandbox:
                if sandbox.run(command).exit_code != 0:
                    raise SandboxError(f"`{script}` failed: {one_line(output.decode(errors='replace'))}")
                _made[key] = b"".join(sandbox.export())
        return _made[key]
