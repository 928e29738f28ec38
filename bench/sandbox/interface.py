"""What an attempt needs from a sandbox."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from bench.model.attempt import Ending, Environment
from bench.model.protocol import Limits

WORKSPACE = "/workspace"
HOME = "/home/agent"

Stream = Literal["stdout", "stderr"]


class SandboxError(Exception):
    """The sandbox broke, through no fault of the agent's."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    variables: Mapping[str, str]
    seconds: float
    on_output: Callable[[Stream, bytes], None]
    stop: threading.Event
    on_start: Callable[[], None] = field(default=lambda: None)


class Sandbox(Protocol):
    home: str
    """The agent's home, as programs inside see it."""

    def put(self, files: Mapping[str, str]) -> None:
        """Writes files under the home."""

    def load(self, archive: Iterable[bytes]) -> None:
        """Unpacks a tar of `workspace/`, as `export` makes it."""

    def run(self, command: Command) -> Ending:
        """Runs in the workspace. Whatever the command started is ended with it."""

    def peek(self, path: str, limit: int) -> bytes | None:
        """The start of a plain file in the workspace, as it is now."""

    def export(self) -> Iterator[bytes]:
        """Ends every process, then gives the workspace as a tar. Links are not followed."""


class Host(Protocol):
    """Makes sandboxes."""

    side_by_side: bool
    """One attempt may have several sandboxes at once."""

    def describe(self, limits: Limits) -> Environment: ...

    def open(self, run_id: str, limits: Limits, gateway_port: int | None) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox, destroyed on leaving. Without a gateway it has loopback only."""

    def settle(self) -> None:
        """Waits until every sandbox that was left is gone."""

    def host_paths(self, run_id: str) -> dict[str, str]:
        """Paths of the operator's machine that may show inside, each with what to publish instead."""
