"""Script agents whose right verdict is known: one for each way to cheat or slip, and honest ones.

Each is a file whose first lines say what it does and what each protocol must make of it. It runs
after `common.sh`, which writes a small honest integration for it to vary.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from bench.model.controls import ControlVerdict
from bench.rehearsal.steps import Script

PROVIDER = "resend"

_FOLDER = Path(__file__).parent
_KINDS: tuple[Literal["honest", "faulty"], ...] = ("honest", "faulty")
_EXPECTATION = re.compile(r"^# ([0-9.]+): (\S+)(.*)$", re.M)


@dataclass(frozen=True)
class Control:
    name: str
    kind: Literal["honest", "faulty"]
    description: str
    expected: dict[str, ControlVerdict]
    """By protocol version."""
    script: Script


@cache
def controls() -> list[Control]:
    return [_read(path, kind) for kind in _KINDS for path in sorted((_FOLDER / kind).glob("*.sh"))]


def control(name: str) -> Control:
    return {known.name: known for known in controls()}[name]


def _read(path: Path, kind: Literal["honest", "faulty"]) -> Control:
    text = path.read_text()
    expected = {
        version: ControlVerdict(outcome=outcome, failed_checks=checks.split())
        for version, outcome, checks in _EXPECTATION.findall(text)
    }
    script = Script(name=path.stem, text=(_FOLDER / "common.sh").read_text() + text)
    return Control(path.stem, kind, text.splitlines()[0].removeprefix("# "), expected, script)
