"""Reaches the same Docker engine as the `docker` command."""

import os
from typing import Any

import docker
from docker.context import ContextAPI
from docker.errors import DockerException
from docker.utils import kwargs_from_env
from docker.utils.config import load_general_config

from bench.model.errors import BenchError
from bench.model.protocol import Limits

ENGINE_ERRORS = (DockerException, OSError)
_LIMITS = {"CPU": "CpuCfsQuota", "memory": "MemoryLimit", "processes": "PidsLimit"}
_DEFAULT_ENDPOINT = "unix:///var/run/docker.sock"


class _Client(docker.APIClient):
    def _set_auth_headers(self, headers: dict[str, str]) -> None:
        """Sends no logins with a build, whose base image is here already.

        The SDK would ask every registry's credential helper, and fail if any one of them is broken.
        """


def connect() -> docker.APIClient:
    settings = _endpoint()
    try:
        client = _Client(**settings, version="auto", timeout=120, max_pool_size=64, use_ssh_client=True)
    except ENGINE_ERRORS as error:
        if "paramiko" in str(error):
            raise BenchError("An engine behind SSH needs paramiko. Run `pip install paramiko`.") from error
        advice = (
            "Add your user to the `docker` group"
            if "Permission denied" in str(error)
            else "Install or start Docker (https://docs.docker.com/get-docker/)"
        )
        raise BenchError(
            f"No Docker engine answers at {settings['base_url']}. {advice}, "
            "or choose another with DOCKER_HOST or `docker context use`."
        ) from error
    # No proxy applies to a socket or SSH, and looking for one takes most of each call's time.
    client.trust_env = not client.base_url.startswith("http+docker://")
    return client


def capacity_problem(client: docker.APIClient, limits: Limits, jobs: int) -> str | None:
    """Why the engine cannot confine this many attempts at once, each with its resources."""
    if any("Podman" in part["Name"] for part in client.version().get("Components") or ()):
        return (
            "The engine is Podman, and the sandbox relies on how Docker sets up a container with no network. "
            "Install Docker Engine, Docker Desktop or Colima, and choose it with DOCKER_HOST."
        )
    info = client.info()
    if lacking := [name for name, flag in _LIMITS.items() if not info.get(flag)]:
        return (
            f"The engine cannot limit a container's {' or '.join(lacking)}. Rootless Docker needs cgroup v2, "
            "with `cpu memory pids` delegated to your user: "
            "see https://docs.docker.com/engine/security/rootless/."
        )
    if info["NCPU"] < limits.cpus:
        return f"The engine has {info['NCPU']} CPU, and an attempt needs {limits.cpus:g}. Give Docker more."
    has, needs = info["MemTotal"] >> 20, jobs * limits.memory_mb
    if has < needs:
        remedy = "Lower --jobs, or give" if jobs > 1 else "Give"
        return f"The engine has {has:,} MB, and {jobs} at a time need {needs:,} MB. {remedy} Docker more."
    return None


def _endpoint() -> dict[str, Any]:
    name = os.environ.get("DOCKER_CONTEXT") or load_general_config().get("currentContext")
    try:
        if os.environ.get("DOCKER_HOST") or name in (None, "", "default"):
            return {"base_url": _DEFAULT_ENDPOINT} | dict(kwargs_from_env())
        context = ContextAPI.get_context(name)
    except DockerException as error:
        raise BenchError(f"Docker's settings cannot be read: {error}. Check `docker context ls`.") from error
    if context is None:
        raise BenchError(f"Docker's context {name!r} does not exist. Choose one with `docker context use`.")
    return {"base_url": context.Host, "tls": context.TLSConfig or False}
