"""A condition is help given to the agent: instructions, skills, MCP servers or a draft of the docs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from bench.model.base import Count, HandWritten, Integer, Name, Record, Sha256

BASELINE = "none"
"""What people call the arm of a study that gets no help. Records hold null for it."""

Part = Literal["instructions", "skills", "mcp", "docs"]
ServerName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class McpServer(HandWritten):
    """A program that the agent starts in its sandbox, or a server on the web."""

    type: Literal["stdio", "http"] = "stdio"
    """As other tools write it. Whether `command` or `url` is given decides."""
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)
    url: Annotated[str, StringConstraints(pattern=r"^https://[!-~]+$")] | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        return self


class McpFile(Record):
    """`mcp.json`, in the form that most MCP clients read."""

    servers: dict[ServerName, McpServer] = Field(alias="mcpServers", min_length=1, max_length=20)


class ConditionRef(Record):
    name: Name
    sha256: Sha256


@dataclass(frozen=True)
class Condition:
    """The content of one folder under `conditions/`."""

    ref: ConditionRef
    instructions: str | None
    skills: Mapping[str, Mapping[str, str]]
    """For each skill, the text of its files by their paths in its folder."""
    servers: Mapping[str, McpServer]
    pages: Mapping[str, Mapping[str, bytes]]
    """For each host, its draft files by their paths, such as `guide/send.md`."""

    @property
    def parts(self) -> tuple[Part, ...]:
        given: dict[Part, object] = {
            "instructions": self.instructions,
            "skills": self.skills,
            "mcp": self.servers,
            "docs": self.pages,
        }
        return tuple(part for part, content in given.items() if content)

    @property
    def unused(self) -> "ConditionUse":
        """Its record in an attempt that has yet to use any of it."""
        return ConditionUse(name=self.ref.name, sha256=self.ref.sha256, parts=self.parts)


class PageRequest(Record):
    """Requests for one page on a host that has draft docs."""

    host: str
    path: str
    status: Integer | None
    """Null if the real host gave no reply."""
    draft: bool
    """The gateway answered from the draft."""
    requests: Count = 1


class ConditionUse(Record):
    """The condition that an attempt ran under, and what the agent used of it."""

    name: Name
    sha256: Sha256
    parts: tuple[Part, ...]
    skills_used: tuple[str, ...] = ()
    servers_called: tuple[str, ...] = ()
    pages: tuple[PageRequest, ...] = ()

    @property
    def ref(self) -> ConditionRef:
        return ConditionRef(name=self.name, sha256=self.sha256)

    @property
    def read_draft(self) -> bool:
        return any(page.draft for page in self.pages)
