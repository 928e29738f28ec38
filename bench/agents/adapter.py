"""What the harness needs to know about an agent CLI."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from bench.model.condition import Condition
from bench.model.provider import Credential
from bench.model.trace import Trace, TraceSummary

MAX_LINE_BYTES = 24 * 1024 * 1024

Line = tuple[float | None, bytes]
"""When the host saw it, and one line of stdout. A line over MAX_LINE_BYTES arrives in pieces."""


@dataclass(frozen=True)
class Assignment:
    prompt: str
    model: str
    turns: int
    key_variable: str | None
    """The variable that holds the stand-in for the model's key."""
    task_variables: tuple[str, ...]
    """Names of the variables that the agent's commands must see."""
    condition: Condition | None = None


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    home_files: Mapping[str, str] = field(default_factory=dict)
    """Configuration, by path under the agent's home."""


@dataclass(frozen=True)
class Adapter:
    name: str
    title: str
    package: str
    version: str
    default_model: str
    hosts: tuple[str, ...]
    """The model service's hosts, whose TLS the gateway ends."""
    routes: tuple[str, ...]
    """Regular expressions for `METHOD /path`. The real key opens these and no others."""
    model_route: str
    """The one among them that asks the model, whose failure is the service's."""
    credentials: tuple[Credential, ...]
    """The kinds of key that it accepts; the first that is set is used."""
    key_check_path: str
    """A GET that costs nothing and tells a good key from a bad one."""
    enforces_turns: bool
    launch: Callable[[Assignment], Launch]
    read: Callable[[Iterable[Line]], tuple[TraceSummary, Trace]]
    """Reads a whole stream in bounded memory. No line can make it raise."""
    key_check_headers: Mapping[str, str] = field(default_factory=dict)
    rejoin: Callable[[Iterable[bytes]], Iterator[bytes]] | None = None
    """Joins text that the CLI streams in fragments, so that the sanitizer sees it whole.

    It yields as many lines as it takes, some of them empty, so that each keeps its time.
    """
