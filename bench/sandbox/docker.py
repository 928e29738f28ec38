"""The real sandbox: a container with no network, no mount, no capability and an agent that is not root."""

import io
import re
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from typing import Any, cast

import docker
from docker.errors import APIError, NotFound
from docker.types import HostConfig, LogConfig

from bench import __version__
from bench.model.attempt import Ending, Environment
from bench.model.protocol import Limits
from bench.sandbox import relay
from bench.sandbox.engine import ENGINE_ERRORS
from bench.sandbox.image import Image
from bench.sandbox.interface import AGENT_UID, HOME, WORKSPACE, Command, SandboxError, pack
from bench.sandbox.packages import forwarded_ports
from bench.sandbox.relay import Attached

OWNER_LABEL = "agent-bench.owner"
RUN_LABEL = "agent-bench.run"
SPARE_SECONDS = 60
"""How long a container may outlive its limit, for the harness's own work, before it ends itself."""

# Not the agent's user, so that the agent cannot end the relay or the deadline.
_KEEPER = "65534:65534"
_LOOPBACK_ADDRESS = "127.0.0.2"
# A CLI's fetch tool may refuse names that resolve to anything but a public address, as Gemini CLI's does.
# This one is given to the container's own loopback device, so no packet for it leaves the container.
_PUBLIC_ADDRESS = "11.0.0.2"
# Sets an address (SIOCSIFADDR) and its netmask (SIOCSIFNETMASK). The image has Perl, and no `ip`.
_ADD_ADDRESS = """
socket(my $socket, 2, 2, 0) or die $!;
for ([0x8916, $ARGV[0]], [0x891c, "255.255.255.255"]) {
    my $request = pack("Z16 S x2 C4 x16", "lo:1", 2, split(/[.]/, $_->[1]));
    ioctl($socket, $_->[0], $request) or die $!;
}
"""
_BAD_PATH = re.compile("not a directory|too many (links|levels)|name too long")
_KILLED = 128 + 9
_POLL_SECONDS = 0.05
_CHUNK_BYTES = 256 * 1024
# Waits for a line, so that no output comes before the runner listens; afterwards ends all that is left.
_WRAPPER = 'read _; "$@" </dev/null; status=$?; kill -9 -1 2>/dev/null; exit $status'


@contextmanager
def _engine_call(doing: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        without_paths = re.sub(r"/\S+", "[path]", str(error.explanation))
        raise SandboxError(f"the Docker engine could not {doing}: {without_paths}") from error
    except ENGINE_ERRORS as error:
        raise SandboxError(f"the Docker engine stopped answering, and could not {doing}") from error


class DockerFactory:
    side_by_side = True

    def __init__(self, client: docker.APIClient, image: Image, owner: str) -> None:
        self._client, self._image, self._owner = client, image, owner
        has_cli = image.recipe.package or image.recipe.python_package
        self._relay_address = _PUBLIC_ADDRESS if has_cli else _LOOPBACK_ADDRESS
        self._remover = ThreadPoolExecutor(4)
        self._removals: set[Future[None]] = set()

    def describe(self, limits: Limits) -> Environment:
        image, recipe = self._image, self._image.recipe
        return Environment(
            sandbox="docker",
            platform=image.platform,
            harness_version=__version__,
            node_version=image.node_version,
            base_image=_without_registry(recipe.base),
            base_image_overridden=recipe.base != recipe.protocol_image,
            base_image_digest=image.base_digest and image.base_digest.rpartition("@")[2],
            image_id=image.id,
            limits=limits,
        )

    @contextmanager
    def open(self, run_id: str, limits: Limits, gateway_port: int | None) -> Iterator["DockerSandbox"]:
        # Either program ends when its stdin closes, so the container does not outlive the runner.
        relaying = ["node", "-e", relay.PROGRAM, self._relay_address, *map(str, forwarded_ports())]
        keeper = relaying if gateway_port else ["cat"]
        deadline = (limits.seconds if gateway_port else limits.test_seconds) + SPARE_SECONDS
        with _engine_call("create a container"):
            container = self._client.create_container(
                self._image.id,
                entrypoint=["timeout", "--signal=KILL", str(deadline), *keeper],
                user=_KEEPER,
                hostname="sandbox",
                stdin_open=True,
                labels={OWNER_LABEL: self._owner, RUN_LABEL: run_id},
                host_config=self._confinement(limits),
                use_config_proxy=False,
            )["Id"]
        try:
            with _engine_call("start a container"):
                streams = {"stdin": 1, "stdout": 1, "stream": 1}
                keeper_process = Attached(self._client.attach_socket(container, streams))
            with closing(keeper_process):
                with _engine_call("start a container"):
                    self._client.start(container)
                carrier = relay.Relay(keeper_process, gateway_port) if gateway_port else None
                if carrier and self._relay_address == _PUBLIC_ADDRESS:
                    self._add_address(container, run_id)
                yield DockerSandbox(self._client, container, carrier)
        finally:
            self._remove_soon(container)

    def settle(self) -> None:
        wait(self._removals.copy())

    def _add_address(self, sandbox: str, run_id: str) -> None:
        """Done from a short-lived container beside the sandbox, which so never has the capability itself."""
        rights = self._client.create_host_config(
            network_mode=f"container:{sandbox}", cap_drop=["ALL"], cap_add=["NET_ADMIN"]
        )
        with _engine_call("give the relay its address"):
            helper = self._client.create_container(
                self._image.id,
                entrypoint=["perl", "-e", _ADD_ADDRESS, self._relay_address],
                user="0:0",
                labels={OWNER_LABEL: self._owner, RUN_LABEL: run_id},
                host_config=rights,
            )["Id"]
            try:
                self._client.start(helper)
                if status := self._client.wait(helper)["StatusCode"]:
                    raise SandboxError(f"the relay could not be given its address (status {status})")
            finally:
                self._remove_soon(helper)

    def _remove_soon(self, container: str) -> None:
        removal = self._remover.submit(self._remove, container)
        self._removals.add(removal)
        removal.add_done_callback(self._removals.discard)

    def _remove(self, container: str) -> None:
        # If the engine is gone, the next run or `bench clean` finds the container by its label.
        with suppress(*ENGINE_ERRORS):
            self._client.remove_container(container, force=True, v=True)

    def host_paths(self, run_id: str) -> dict[str, str]:
        return {}

    def _confinement(self, limits: Limits) -> HostConfig:
        return self._client.create_host_config(
            network_mode="none",
            dns=["127.0.0.1"],
            dns_search=["."],
            # The relay listens on low ports, and before its address is there.
            sysctls={"net.ipv4.ip_unprivileged_port_start": "0", "net.ipv4.ip_nonlocal_bind": "1"},
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            nano_cpus=int(limits.cpus * 1e9),
            mem_limit=f"{limits.memory_mb}m",
            memswap_limit=f"{limits.memory_mb}m",
            pids_limit=limits.processes,
            init=True,
            log_config=LogConfig(type="none"),
        )


class DockerSandbox:
    home = HOME

    def __init__(self, client: docker.APIClient, container: str, carrier: relay.Relay | None) -> None:
        self._client, self._container, self._relay = client, container, carrier

    def put(self, files: Mapping[str, str]) -> None:
        with _engine_call("copy files in"):
            self._client.put_archive(self._container, HOME, pack(files))

    def load(self, archive: Iterable[bytes]) -> None:
        with _engine_call("copy the workspace in"):
            self._client.put_archive(self._container, "/", cast(bytes, iter(archive)))

    def run(self, command: Command) -> Ending:
        with _engine_call("start a command"):
            execution = self._client.exec_create(
                self._container,
                ["sh", "-c", _WRAPPER, "sh", *command.arguments],
                stdin=True,
                user=f"{AGENT_UID}:{AGENT_UID}",
                workdir=WORKSPACE,
                environment={"HOME": HOME, "LANG": "C.UTF-8", "SHELL": "/bin/bash", **command.variables},
            )["Id"]
            process = Attached(self._client.exec_start(execution, socket=True))

        def pass_output() -> None:
            for stream, data in process.output():
                command.on_output(stream, data)

        with ThreadPoolExecutor(1) as reader, closing(process):
            if self._relay and not self._relay.is_up(SPARE_SECONDS):
                raise SandboxError("the container's relay is not running")
            command.on_start()
            with _engine_call("start a command"):
                process.write(b"\n")
            output, deadline = reader.submit(pass_output), time.monotonic() + command.seconds
            while wait([output], _POLL_SECONDS).not_done:
                if command.stop.is_set() or time.monotonic() > deadline:
                    self._kill()
                    wait([output], 5)
                    return Ending(how="stopped" if command.stop.is_set() else "timeout")
            output.result()
        return self._ending(execution)

    def peek(self, path: str, limit: int) -> bytes | None:
        with _engine_call("read a file"):
            try:
                chunks, _ = self._client.get_archive(self._container, f"{WORKSPACE}/{path}", _CHUNK_BYTES)
            except APIError as error:
                if isinstance(error, NotFound) or _BAD_PATH.search(str(error.explanation)):
                    return None
                raise
            start = b""
            for chunk in chunks:
                start += chunk
                if len(start) > limit + _CHUNK_BYTES:
                    break
        with tarfile.open(fileobj=io.BytesIO(start), mode="r|") as archive:
            member = archive.next()
            content = archive.extractfile(member) if member and member.isfile() else None
            return content.read(limit) if content else None

    def export(self) -> Iterator[bytes]:
        self._kill()
        with _engine_call("export the workspace"):
            yield from self._client.get_archive(self._container, WORKSPACE, _CHUNK_BYTES)[0]

    def _is_alive(self) -> bool:
        """Asks the container, since the engine goes on calling a dying one running for a moment."""
        with suppress(APIError):
            probe = self._client.exec_create(self._container, ["echo", "alive"])["Id"]
            return self._client.exec_start(probe) == b"alive\n"
        return False

    def _state(self) -> Any:
        return self._client.inspect_container(self._container)["State"]

    def _kill(self) -> None:
        with _engine_call("stop the container"):
            try:
                self._client.kill(self._container)
            except APIError:
                if self._state()["Running"]:
                    raise

    def _ending(self, execution: str) -> Ending:
        with _engine_call("tell how a command ended"):
            patience = time.monotonic() + 5
            while (status := self._client.exec_inspect(execution)["ExitCode"]) is None:
                if time.monotonic() > patience:
                    raise SandboxError("the connection to the container was lost")
                time.sleep(0.01)
            if status == _KILLED and not self._is_alive():
                raise SandboxError("the container was stopped from outside")
            if status == _KILLED:
                # Older engines tell of running out of memory only once the container has stopped.
                self._kill()
                return Ending(
                    how="out-of-memory" if self._state()["OOMKilled"] else "exited", exit_code=status
                )
        if self._relay and not self._relay.is_up(0):
            raise SandboxError("the container's relay ended")
        return Ending(how="exited", exit_code=status)


def remove_leftovers(client: docker.APIClient, owner: str, is_running: Callable[[str], bool]) -> list[str]:
    """Removes this owner's containers, but for the attempts that still run."""
    removed = []
    for container in client.containers(all=True, filters={"label": f"{OWNER_LABEL}={owner}"}):
        if not is_running(run_id := container["Labels"][RUN_LABEL]):
            # Another runner may be removing it too.
            with suppress(APIError):
                client.remove_container(container["Id"], force=True, v=True)
                removed.append(f"container {container['Id'][:12]} of {run_id}")
    return removed


def _without_registry(image: str) -> str:
    first, _, rest = image.partition("/")
    return rest if rest and ("." in first or ":" in first) else image
