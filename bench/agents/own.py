"""An agent of one's own: the file `agents/NAME.json` of a benchmark repository, and its adapter."""

import json
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from bench.agents import adapter
from bench.agents.adapter import EXACT_VERSIONS, NO_DEFAULT_MODEL, Adapter, Assignment, Extensions, Launch
from bench.agents.collector import read_output
from bench.agents.services import ALIASES, Dialect, Service
from bench.model.base import HandWritten, matching
from bench.model.text import one_line

SLOTS = ("prompt", "model", "turns", "base_url", "key_variable", "home")

_SLOT = re.compile(r"\{\{\s*([\w-]+)\s*\}\}")
_PACKAGES = {"npm": r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*", "pypi": r"[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?"}


def _under_home(path: str) -> str:
    path = path.removeprefix("~/").removesuffix("/")
    parts = path.split("/")
    if (
        not all(re.fullmatch(r"[\w.@+-]+", part) and part.strip(".") for part in parts)
        or parts[0] == ".trust"
    ):
        raise ValueError("give a plain path under the agent's home, such as .config/acme/settings.json")
    return path


def _printable(text: str) -> str:
    if one_line(text) != text:
        raise ValueError("write it on one line, with single spaces and no control characters")
    return text


ShortText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_printable)
]
WithoutNul = Annotated[str, matching(r"^[^\x00]*$", "take out the NUL character")]
HomePath = Annotated[str, StringConstraints(max_length=200), AfterValidator(_under_home)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,99}$")]


class AgentFile(HandWritten):
    """`agents/NAME.json`, of at most 64 KiB. `command`, `variables` and `files` may hold slots."""

    format: Literal[1] = 1
    title: ShortText
    """Its name on pages."""
    installer: Literal["npm", "pypi"]
    """The registry that has it."""
    package: ShortText
    """Its bare name there."""
    version: ShortText
    """An exact one, so that a study can be run again."""
    dialect: Dialect
    """The API that it speaks to its model."""
    command: tuple[WithoutNul, ...] = Field(min_length=1, max_length=100)
    """The program and its arguments. No shell reads them."""
    variables: dict[VariableName, WithoutNul] = Field(default_factory=dict, max_length=100)
    """Its environment. Put no real key here: the gateway adds that."""
    files: dict[HomePath, WithoutNul] = Field(default_factory=dict, max_length=20)
    """Text to write under its home, by path. In a `.json` file, a slot's value is escaped for a string."""
    default_model: ShortText | None = None
    """Without one, `--model` is needed."""
    trace: Literal["text", "claude-code", "codex", "gemini", "opencode"] = "text"
    """The built-in agent whose events it prints. With `text` it has finished if it exits with 0, and its
    turns, tool calls and use of skills are unknown."""
    instructions_file: HomePath | None = None
    """Where under its home it reads a condition's instructions."""
    skills_folder: HomePath | None = None
    """Where under its home it finds a condition's skills. It cannot take MCP servers."""
    last_command: WithoutNul | None = None
    """For an agent that ends only when its model runs this. A rehearsal's scripted model then does."""
    calls_tools: bool = True
    """False for an agent that reads its commands out of the model's text."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not re.fullmatch(_PACKAGES[self.installer], self.package, re.ASCII):
            raise ValueError(
                f"`package` must be a bare name on {self.installer}, with no version, path or URL"
            )
        if not re.fullmatch(EXACT_VERSIONS[self.installer], self.version, re.ASCII):
            raise ValueError("`version` must be one exact version, such as 1.2.3")
        if strangers := self.slots - set(SLOTS):
            known = ", ".join(f"{{{{{slot}}}}}" for slot in SLOTS)
            raise ValueError(f"there is no slot {{{{{min(strangers)[:40]}}}}}; choose from {known}")
        for needed, purpose in (("prompt", "its task"), ("base_url", "where its model is")):
            if needed not in self.slots:
                raise ValueError(
                    f"put {{{{{needed}}}}} in `command`, `variables` or `files`, to tell it {purpose}"
                )
        return self

    @property
    def slots(self) -> set[str]:
        texts = (*self.command, *self.variables.values(), *self.files.values())
        return {slot for text in texts for slot in _SLOT.findall(text)}

    def configure(self, assignment: Assignment, service: Service) -> Launch:
        values = {
            "prompt": assignment.prompt,
            "model": assignment.model,
            "turns": str(assignment.turns),
            "base_url": service.base_url,
            "key_variable": assignment.key_variable or "",
            "home": assignment.home,
        }

        def filled(text: str, *, in_json: bool = False) -> str:
            return _SLOT.sub(
                lambda slot: json.dumps(values[slot[1]])[1:-1] if in_json else values[slot[1]], text
            )

        return Launch(
            tuple(map(filled, self.command)),
            {name: filled(value) for name, value in self.variables.items()},
            {path: filled(text, in_json=path.endswith(".json")) for path, text in self.files.items()},
        )

    def as_adapter(self, name: str, sha256: str) -> Adapter:
        reader = None if self.trace == "text" else adapter(self.trace)
        return Adapter(
            name=name,
            title=self.title,
            package=self.package,
            version=self.version,
            service=ALIASES[self.dialect],
            default_model=self.default_model or NO_DEFAULT_MODEL,
            enforces_turns="turns" in self.slots,
            configure=self.configure,
            read=reader.read if reader else read_output,
            tidy=reader.tidy if reader else None,
            # Nothing is known of how it lists a skill, but that the list has its name.
            extensions=Extensions(self.instructions_file, self.skills_folder, skill_sign="{}"),
            installer=self.installer,
            last_command=self.last_command,
            calls_tools=self.calls_tools,
            sha256=sha256,
        )
