"""What a scripted agent does, whether a shell or a real CLI carries it out."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from bench.model.base import Record

# The names that a bundle gives to scripts that no file holds.
OFFICIAL_SDK = "official-sdk"
STAGED_STEPS = "staged-steps"  # Only in stored bundles.
NEEDS_A_GUIDE = "needs-a-guide"


class Script(Record):
    """A shell script that acts as the agent."""

    name: str
    text: str


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Write:
    path: str
    """Relative to the workspace."""
    content: str


@dataclass(frozen=True)
class Run:
    command: str


Move = Say | Write | Run


def as_shell_script(steps: Iterable[Move]) -> str:
    """Like an agent, the script goes on after a command fails, and ends well."""
    lines = []
    for step in steps:
        if isinstance(step, Say):
            lines.append(f"printf '%s\\n' {shlex.quote(step.text)}")
        elif isinstance(step, Write):
            lines.append(f"mkdir -p {shlex.quote(step.path.rpartition('/')[0] or '.')}")
            lines.append(f"printf '%s' {shlex.quote(step.content)} > {shlex.quote(step.path)}")
            lines.append(f"echo {shlex.quote(f'Wrote {step.path}')}")
        else:
            lines.append(f"printf '$ %s\\n' {shlex.quote(step.command)}")
            lines.append(f"({step.command}\n) 2>&1")
    return "\n".join([*lines, "exit 0", ""])
