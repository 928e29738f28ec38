"""An attempt in brief."""

from dataclasses import dataclass
from pathlib import Path

from bench.model.attempt import Attempt
from bench.model.bundle import Bundle
from bench.model.verdict import Verdict


@dataclass(frozen=True)
class Brief:
    """What is kept of a bundle, so that a long run holds no traces in memory."""

    attempt: Attempt
    verdict: Verdict
    path: Path
    sends_forwarded: int

    @classmethod
    def of(cls, bundle: Bundle) -> "Brief":
        contents = bundle.contents
        return cls(bundle.attempt, contents.verdict, bundle.path, contents.evidence.gateway.sends_forwarded)
