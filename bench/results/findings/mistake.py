"""One thing that went wrong in one attempt."""

from dataclasses import dataclass
from typing import Literal

MistakeKind = Literal["package", "import", "method", "field", "host", "route", "api-error", "docs", "refused"]
"""Causes before their effects, which is the order of equally frequent findings."""


@dataclass(frozen=True, slots=True)
class Mistake:
    kind: MistakeKind
    cause: str
    """Equal for the same mistake in any attempt."""
    summary: str
    """A sentence, with all text that is not ours between backticks."""
    anchor: str = ""
    """Where it first shows on the attempt's page, such as `step-4` or `exchange-2`."""
    last_read: str | None = None
    """The address of the docs page that the agent read last before it."""
