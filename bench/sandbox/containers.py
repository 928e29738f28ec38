"""Starts and removes the containers of sandboxes: no network, no mount and no capability."""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import docker
from docker.errors import APIError
from docker.types import HostConfig, LogConfig

from bench.model.protocol import Limits
from bench.sandbox import relay
from bench.sandbox.engine import ENGINE_ERRORS
from bench.sandbox.image import Image
from bench.sandbox.interface import SandboxError
from bench.sandbox.packages import forwarded_ports

OWNER_LABEL = "agent-bench.owner"
RUN_LABEL = "agent-bench.run"

# Not the agent's user, so that the agent cannot end the relay or the deadline.
_KEEPER = "65534:65534"
# The engine leaves the first two files empty in a container without a network. The relay is the name server.
# The deadline comes on stdin when the container is put to use. Without stdin, the container ends.
_UNTIL_DEADLINE = """set -e
rm -f /etc/resolv.conf /etc/hosts
echo nameserver 127.0.0.1 >/etc/resolv.conf
printf '%s localhost\\n' 127.0.0.1 ::1 >/etc/hosts
read seconds
exec timeout --signal=KILL "$seconds" "$@"
"""
_MOST_WAITING = 24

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


@contextmanager
def engine_call(doing: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        without_paths = re.sub(r"/\S+", "[path]", str(error.explanation))
        raise SandboxError(f"the Docker engine could not {doing}: {without_paths}") from error
    except ENGINE_ERRORS as error:
        raise SandboxError(f"the Docker engine stopped answering, and could not {doing}") from error


class ContainerSpec(NamedTuple):
    run_id: str
    limits: Limits
    has_relay: bool


class Container(NamedTuple):
    id: str
    keeper: relay.Attached
    """The main process: the relay, or `cat`. Either ends when the runner does."""


class Containers:
    """Each container is handed out once, and nothing has run in it before."""

    def __init__(self, client: docker.APIClient, image: Image, owner: str) -> None:
        self._client, self._image, self._owner = client, image, owner
        has_cli = image.recipe.package or image.recipe.python_package
        self._relay_address = _PUBLIC_ADDRESS if has_cli else _LOOPBACK_ADDRESS
        self._starter, self._remover = ThreadPoolExecutor(1), ThreadPoolExecutor(4)
        self._waiting: list[tuple[ContainerSpec, Future[Container]]] = []
        self._removals: set[Future[None]] = set()
        self._lock = threading.Lock()

    def start_ahead(self, spec: ContainerSpec) -> None:
        """Starts one in the background, for `take` to hand out."""
        with self._lock:
            if len(self._waiting) < _MOST_WAITING:
                self._waiting.append((spec, self._starter.submit(self._start, spec)))

    @contextmanager
    def take(self, spec: ContainerSpec, seconds: int) -> Iterator[Container]:
        """A running container that ends itself after `seconds`, and is removed on leaving."""
        container = self._started_ahead(spec) or self._start(spec)
        try:
            with engine_call("start a container"):
                container.keeper.write(b"%d\n" % seconds)
            yield container
        finally:
            self._discard(container)

    def settle(self) -> None:
        """Removes those that were never taken, and waits until all that were left are gone."""
        with self._lock:
            unused, self._waiting = self._waiting, []
        for start in [start for _, start in unused if not start.cancel()]:
            with suppress(SandboxError):
                self._discard(start.result())
        wait(self._removals.copy())

    def _started_ahead(self, spec: ContainerSpec) -> Container | None:
        with self._lock:
            found = next((each for each in self._waiting if each[0] == spec), None)
            if found is None:
                return None
            self._waiting.remove(found)
        if found[1].cancel() or found[1].exception():
            return None
        container = found[1].result()
        # Another runner, or `bench clean`, may have taken it for a leftover.
        with suppress(*ENGINE_ERRORS):
            if self._client.inspect_container(container.id)["State"]["Running"]:
                return container
        self._discard(container)
        return None

    def _start(self, spec: ContainerSpec) -> Container:
        relaying = ["perl", "-e", relay.PROGRAM, self._relay_address, *map(str, forwarded_ports())]
        with engine_call("create a container"):
            created = self._client.create_container(
                self._image.id,
                entrypoint=["sh", "-c", _UNTIL_DEADLINE, "sh", *(relaying if spec.has_relay else ["cat"])],
                user=_KEEPER,
                hostname="sandbox",
                # The engine then sets up nothing at all for a network, which halves the time to start.
                network_disabled=True,
                stdin_open=True,
                labels={OWNER_LABEL: self._owner, RUN_LABEL: spec.run_id},
                host_config=self._confinement(spec.limits),
                use_config_proxy=False,
            )["Id"]
        with ExitStack() as on_failure, engine_call("start a container"):
            on_failure.callback(self._remove_soon, created)
            keeper = relay.Attached(
                self._client.attach_socket(created, {"stdin": 1, "stdout": 1, "stream": 1})
            )
            on_failure.callback(keeper.close)
            self._client.start(created)
            if spec.has_relay and self._relay_address == _PUBLIC_ADDRESS:
                self._add_address(created, spec.run_id)
            on_failure.pop_all()
        return Container(created, keeper)

    def _confinement(self, limits: Limits) -> HostConfig:
        return self._client.create_host_config(
            network_mode="none",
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

    def _add_address(self, sandbox: str, run_id: str) -> None:
        """Done from a short-lived container beside the sandbox, which so never has the capability itself."""
        rights = self._client.create_host_config(
            network_mode=f"container:{sandbox}", cap_drop=["ALL"], cap_add=["NET_ADMIN"]
        )
        with engine_call("give the relay its address"):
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

    def _discard(self, container: Container) -> None:
        container.keeper.close()
        self._remove_soon(container.id)

    def _remove_soon(self, container: str) -> None:
        """If that fails, the next run or `bench clean` finds the container by its label."""
        removal = self._remover.submit(self._client.remove_container, container, force=True, v=True)
        self._removals.add(removal)
        removal.add_done_callback(self._removals.discard)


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
