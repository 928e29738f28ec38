"""The sandbox's image: the protocol's base, git and one agent's CLI."""

import hashlib
import io
import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import docker
from docker.errors import ImageNotFound

from bench.model.errors import BenchError
from bench.model.text import one_line
from bench.sandbox.engine import ENGINE_ERRORS
from bench.sandbox.interface import pack
from bench.sandbox.packages import private_authorities, registry

_DOCKERFILE = Path(__file__).with_name("Dockerfile").read_text()
_DIGEST_LABEL = "agent-bench.base-digest"
_NODE_LABEL = "agent-bench.node-version"


@dataclass(frozen=True)
class Recipe:
    agent: str
    package: str | None
    """The CLI, as npm's `name@version`; a script agent has none."""
    protocol_image: str

    @property
    def base(self) -> str:
        return os.environ.get("BENCH_BASE_IMAGE", "").strip() or self.protocol_image

    @property
    def tag(self) -> str:
        """Changes with anything that goes into the image, so that a stale one is never used."""
        contents = hashlib.sha256(f"{self.base}\n{self.package}\n{_DOCKERFILE}".encode()).hexdigest()
        return f"agent-bench/{self.agent}:{contents[:12]}"


@dataclass(frozen=True)
class Image:
    recipe: Recipe
    id: str
    platform: str
    node_version: str
    base_digest: str | None


def find_image(client: docker.APIClient, recipe: Recipe) -> Image:
    try:
        details = client.inspect_image(recipe.tag)
    except ImageNotFound as error:
        raise BenchError(
            f"The image for {recipe.agent} on {recipe.base} is missing. "
            f"Run `bench image build --agent {recipe.agent}`."
        ) from error
    labels = details["Config"]["Labels"]
    platform = f"{details['Os']}/{details['Architecture']}"
    return Image(recipe, details["Id"], platform, labels[_NODE_LABEL], labels[_DIGEST_LABEL] or None)


def ensure_image(client: docker.APIClient, recipe: Recipe, progress: Callable[[str], None]) -> Image:
    try:
        return find_image(client, recipe)
    except BenchError:
        progress(f"Building the image for {recipe.agent}, once.")
        return build_image(client, recipe, progress)


def build_image(client: docker.APIClient, recipe: Recipe, progress: Callable[[str], None]) -> Image:
    digest = _base_digest(client, recipe.base, progress)
    arguments = {"BASE": digest or recipe.base, "PACKAGE": recipe.package or ""}
    if found := registry():
        arguments["npm_config_registry"] = found.url
    last_lines: deque[str] = deque(maxlen=12)
    try:
        for event in client.build(
            fileobj=io.BytesIO(pack({"Dockerfile": _DOCKERFILE, "authorities.pem": private_authorities()})),
            custom_context=True,
            tag=recipe.tag,
            buildargs=arguments,
            labels={_DIGEST_LABEL: digest or "", _NODE_LABEL: _node_version(client, recipe.base)},
            network_mode="host",
            forcerm=True,
            rm=True,
            decode=True,
        ):
            if "error" in event:
                raise BenchError("\n".join([*last_lines, f"The image did not build: {event['error']}"]))
            if line := one_line(event.get("stream", ""), 160):
                last_lines.append(line)
                if line.startswith("Step") and " : RUN " in line:
                    progress(one_line(line, 100))
    except ENGINE_ERRORS as error:
        raise BenchError(f"The image did not build: {error}. Check that {recipe.base} has Node.") from error
    return find_image(client, recipe)


def _base_digest(client: docker.APIClient, base: str, progress: Callable[[str], None]) -> str | None:
    """An image that came from no registry has no digest."""
    try:
        try:
            details = client.inspect_image(base)
        except ImageNotFound:
            progress(f"Pulling {base}")
            client.pull(base)
            details = client.inspect_image(base)
    except ENGINE_ERRORS as error:
        raise BenchError(
            f"The base image {base} cannot be had: {one_line(str(error))}. "
            "Check the network, or name a local image with Node 22 in BENCH_BASE_IMAGE."
        ) from error
    return next(iter(details.get("RepoDigests") or ()), None)


def _node_version(client: docker.APIClient, base: str) -> str:
    offline = client.create_host_config(network_mode="none")
    container = client.create_container(base, entrypoint=["node", "--version"], host_config=offline)
    try:
        client.start(container)
        client.wait(container)
        return one_line(client.logs(container).decode(errors="replace"), 40)
    finally:
        client.remove_container(container, force=True, v=True)
