"""The real sandbox: one of the containers of `containers.py`, in which the agent is not root."""

import io
import re
import tarfile
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from itertools import chain

import docker
from docker.auth import resolve_repository_name
from docker.errors import APIError, NotFound

from bench import __version__
from bench.model.attempt import Ending, Environment
from bench.model.protocol import Limits
from bench.sandbox import relay
from bench.sandbox.containers import Containers, ContainerSpec, engine_call
from bench.sandbox.image import Image
from bench.sandbox.interface import (
    AGENT_UID,
    CHUNK_BYTES,
    HOME,
    KILLED,
    POLL_SECONDS,
    TAR_END,
    WORKSPACE,
    Command,
    SandboxError,
    SandboxFactory,
    Stream,
    pack,
)
from bench.sandbox.relay import Attached

SPARE_SECONDS = 60
"""How long a container may outlive its limit, for the harness's own work, before it ends itself."""

_BAD_PATH = re.compile("not a directory|too many (links|levels)|name too long")
_COPY_SECONDS = 600
# Unpacks archives that come on stdin in counted pieces, and prints an empty line or tar's complaint.
# A later archive may replace what an earlier one holds, even a link (-P) or a file in a read-only folder.
# The command then waits for a line, so that the runner starts its clock. Afterwards all that is left ends.
_WRAPPER = """
piece() { read -r size && [ "$size" -gt 0 ] && dd bs="$size" count=1 iflag=fullblock status=none; }
unpack() { TAR_OPTIONS= tar -xpPf - -C / -b 512 --ignore-zeros --delay-directory-restore --warning=none; }
complain() { cat >/dev/null; printf %.1000s "$1"; exit 1; }
while piece; do :; done | { why=$(unpack 2>&1) || complain "$why"; } || exit
until [ -s /etc/hosts ]; do sleep 0.01; done
echo
read -r _ || exit
PATH=$BENCH_PATH_PREFIX$PATH "$@" </dev/null
status=$?
kill -9 -1 2>/dev/null
exit $status
"""


class DockerFactory(SandboxFactory):
    side_by_side = True

    def __init__(self, client: docker.APIClient, image: Image, owner: str) -> None:
        self._client, self._image, self._containers = client, image, Containers(client, image, owner)

    def describe(self, limits: Limits) -> Environment:
        image, recipe = self._image, self._image.recipe
        return Environment(
            sandbox="docker",
            platform=image.platform,
            harness_version=__version__,
            node_version=image.node_version,
            python_version=image.python_version,
            base_image=resolve_repository_name(recipe.base)[1],
            base_image_overridden=recipe.base != recipe.protocol_image,
            base_image_digest=image.base_digest and image.base_digest.rpartition("@")[2],
            image_id=image.id,
            limits=limits,
        )

    def prepare(self, run_id: str, limits: Limits, *, with_gateway: bool) -> None:
        self._containers.start_ahead(ContainerSpec(run_id, limits, with_gateway))

    @contextmanager
    def open(self, run_id: str, limits: Limits, gateway_port: int | None) -> Iterator["DockerSandbox"]:
        deadline = (limits.seconds if gateway_port else limits.test_seconds) + SPARE_SECONDS
        with self._containers.take(ContainerSpec(run_id, limits, bool(gateway_port)), deadline) as container:
            carrier = relay.Relay(container.keeper, gateway_port) if gateway_port else None
            yield DockerSandbox(self._client, container.id, carrier)

    def settle(self) -> None:
        self._containers.settle()


class DockerSandbox:
    home = HOME

    def __init__(self, client: docker.APIClient, container: str, carrier: relay.Relay | None) -> None:
        self._client, self._container, self._relay = client, container, carrier
        self._waiting: list[Iterable[bytes]] = []

    def put(self, files: Mapping[str, str | bytes]) -> None:
        self.load([pack(files, under=f"{HOME[1:]}/")])

    def load(self, archive: Iterable[bytes]) -> None:
        self._waiting.append(archive)

    def _copy_in(self, process: Attached, output: Iterator[tuple[Stream, bytes]]) -> None:
        """Gives the wrapper all that was put or loaded. A copy by the engine costs as much as a command."""
        waiting, self._waiting = self._waiting, []
        for piece in filter(None, chain(*waiting, [TAR_END])):
            process.write(b"%d\n%b" % (len(piece), piece))
        process.write(b"0\n")
        answer = next((data for stream, data in output if stream == "stdout"), b"the container ended")
        if answer != b"\n":
            # Without the name of the file, which comes before the reason.
            reason = answer.decode(errors="replace").partition("\n")[0].rpartition(": ")[2]
            raise SandboxError(f"could not copy files in: {reason}")

    def _start(self, command: Command) -> tuple[str, Attached]:
        """Its ID and its streams. Only the wrapper runs so far."""
        with engine_call("start a command"):
            execution = self._client.exec_create(
                self._container,
                ["sh", "-c", _WRAPPER, "sh", *command.arguments],
                stdin=True,
                user=f"{AGENT_UID}:{AGENT_UID}",
                workdir=WORKSPACE,
                environment={"HOME": HOME, "LANG": "C.UTF-8", "SHELL": "/bin/bash", **command.variables},
            )["Id"]
            return execution, Attached(self._client.exec_start(execution, socket=True))

    def run(self, command: Command) -> Ending:
        execution, process = self._start(command)
        streams = process.output()

        def pass_output() -> None:
            for stream, data in streams:
                command.on_output(stream, data)

        with ThreadPoolExecutor(1) as reader, closing(process):
            with engine_call("copy files in"):
                reader.submit(self._copy_in, process, streams).result(_COPY_SECONDS)
            if self._relay and not self._relay.is_up(SPARE_SECONDS):
                raise SandboxError("the container's relay is not running")
            command.on_start()
            with engine_call("start a command"):
                process.write(b"\n")
            output, deadline = reader.submit(pass_output), time.monotonic() + command.seconds
            while wait([output], POLL_SECONDS).not_done:
                if command.stop.is_set() or time.monotonic() > deadline:
                    self._kill()
                    wait([output], 5)
                    return Ending(how="stopped" if command.stop.is_set() else "timeout")
            output.result()
        return self._ending(execution)

    def peek(self, path: str, limit: int) -> bytes | None:
        with engine_call("read a file"):
            try:
                chunks, _ = self._client.get_archive(self._container, f"{WORKSPACE}/{path}", CHUNK_BYTES)
            except APIError as error:
                if isinstance(error, NotFound) or _BAD_PATH.search(str(error.explanation)):
                    return None
                raise
            start = b""
            for chunk in chunks:
                start += chunk
                if len(start) > limit + CHUNK_BYTES:
                    break
        with tarfile.open(fileobj=io.BytesIO(start), mode="r|") as archive:
            member = archive.next()
            content = archive.extractfile(member) if member and member.isfile() else None
            return content.read(limit) if content else None

    def export(self) -> Iterator[bytes]:
        self._kill()
        with engine_call("export the workspace"):
            yield from self._client.get_archive(self._container, WORKSPACE, CHUNK_BYTES)[0]

    def _is_alive(self) -> bool:
        """Asks the container, since the engine goes on calling a dying one running for a moment."""
        with suppress(APIError):
            probe = self._client.exec_create(self._container, ["echo", "alive"])["Id"]
            return self._client.exec_start(probe) == b"alive\n"
        return False

    def _kill(self) -> None:
        with engine_call("stop the container"):
            try:
                self._client.kill(self._container)
            except APIError:
                if self._client.inspect_container(self._container)["State"]["Running"]:
                    raise

    def _ending(self, execution: str) -> Ending:
        with engine_call("tell how a command ended"):
            patience = time.monotonic() + 5
            while (status := self._client.exec_inspect(execution)["ExitCode"]) is None:
                if time.monotonic() > patience:
                    raise SandboxError("the connection to the container was lost")
                time.sleep(0.01)
            if status == KILLED and not self._is_alive():
                raise SandboxError("the container was stopped from outside")
            if status == KILLED:
                # Older engines tell of running out of memory only once the container has stopped.
                self._kill()
                ran_out = self._client.inspect_container(self._container)["State"]["OOMKilled"]
                return Ending(how="out-of-memory" if ran_out else "exited", exit_code=status)
        if self._relay and not self._relay.is_up(0):
            raise SandboxError("the container's relay ended")
        return Ending(how="exited", exit_code=status)
