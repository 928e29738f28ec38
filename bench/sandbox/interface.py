"""What an attempt needs from a sandbox, and the tar archives that carry files into one."""

import io
import tarfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, Protocol

from bench.model.attempt import Ending, Environment
from bench.model.protocol import Limits

WORKSPACE = "/workspace"
HOME = "/home/agent"

Stream = Literal["stdout", "stderr"]

AGENT_UID = 1000
KILLED = 128 + 9
"""The exit status after SIGKILL."""
CHUNK_BYTES = 256 * 1024
POLL_SECONDS = 0.05
TAR_END = bytes(1024)
"""What ends an archive, and is all of an empty one."""


class SandboxError(Exception):
    """The sandbox broke, through no fault of the agent's."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    variables: Mapping[str, str]
    seconds: float
    on_output: Callable[[Stream, bytes], None]
    stop: threading.Event = field(default_factory=threading.Event)
    on_start: Callable[[], None] = field(default=lambda: None)


class Sandbox(Protocol):
    home: str
    """The agent's home, as programs inside see it."""

    def put(self, files: Mapping[str, str | bytes]) -> None:
        """Writes files under the home."""

    def load(self, archive: Iterable[bytes]) -> None:
        """Unpacks a tar of `workspace/` for the next command. It is as `export` makes it, or no bytes."""

    def run(self, command: Command) -> Ending:
        """Runs in the workspace. Whatever the command started is ended with it."""

    def peek(self, path: str, limit: int) -> bytes | None:
        """The start of a plain file in the workspace, as it is now."""

    def export(self) -> Iterator[bytes]:
        """Ends every process, then gives the workspace as a tar. Links are not followed."""


class SandboxFactory(Protocol):
    """Makes sandboxes."""

    side_by_side: bool
    """Each sandbox has a loopback of its own, so programs in two of them can listen on the same port."""

    def describe(self, limits: Limits) -> Environment: ...

    def prepare(self, run_id: str, limits: Limits, *, with_gateway: bool) -> None:
        """May start a sandbox in the background, which a later `open` with these values then gets."""
        return

    def open(self, run_id: str, limits: Limits, gateway_port: int | None) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox, destroyed on leaving. Without a gateway it has loopback only.

        One attempt may have up to twelve at once, from any threads.
        """

    def settle(self) -> None:
        """Waits until every sandbox that was left, or prepared and never opened, is gone."""
        return

    def host_paths(self, run_id: str) -> dict[str, str]:
        """Paths of the operator's machine that may show inside, each with what to publish instead."""
        return {}


def pack(files: Mapping[str, str | bytes], *, with_folders: bool = True, under: str = "") -> bytes:
    """The files belong to the agent; so do the folders between `under` and them, if those are included."""
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents[:-1]}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in [*(sorted(folders) if with_folders else ()), *files]:
            given = files.get(name, "")
            content = given.encode() if isinstance(given, str) else given
            member = tarfile.TarInfo(under + name)
            member.type = tarfile.REGTYPE if name in files else tarfile.DIRTYPE
            member.size, member.mode, member.mtime = len(content), 0o755, int(time.time())
            member.uid = member.gid = AGENT_UID
            archive.addfile(member, io.BytesIO(content))
        return buffer.getvalue() + TAR_END
