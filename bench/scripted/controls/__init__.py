"""Script agents whose right verdict is known: one for each way to cheat or slip, and honest ones.

Each is a file `[FAMILY/]KIND/NAME.sh`. It runs after its family's `common.sh`, which writes a small honest
integration for it to vary; in the family `unattended`, that is its provider's careful sender, or
`model-written.sh`. Its first line says what it does, and the comments after that may be:

    # 2.0.0: harness-error tests-bite     the outcome and the failed checks under a protocol,
                                          and under those that supersede it
    # languages: node python              by default node, but python in the family `python`
    # provider: postmark                  by default Resend
    # account: unverified-sender          the simulated account's state
    # unsafe: late-error lost-reply       the drills of the newest protocol in which it is unsafe
    # deadline: 8                         shorter drills, in seconds
"""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import get_args

from bench.archive.catalog import Catalog
from bench.archive.shipped import SHIPPED
from bench.languages import LANGUAGES
from bench.model.controls import ControlKind, ControlVerdict
from bench.model.language import LanguageName
from bench.scripted.integrations import careful_sender
from bench.scripted.steps import Script, as_shell_script

PROVIDER = "resend"

_FOLDER = Path(__file__).parent
_SHIPPED = Catalog(SHIPPED / "protocols")
_HEADER = re.compile(r"^# ([\w./-]+): (.*)$", re.M)
_shipped_versions = cache(_SHIPPED.all_versions)


@dataclass(frozen=True)
class Control:
    name: str
    kind: ControlKind
    description: str
    expected: dict[str, ControlVerdict]
    """By protocol version."""
    script: Script
    provider: str = PROVIDER
    languages: tuple[LanguageName, ...] = ("node",)
    account_state: str | None = None
    drill_seconds: int | None = None
    unsafe_drills: tuple[str, ...] | None = None
    """None if it has no program for drills to run."""

    @property
    def cases(self) -> list[tuple[str, LanguageName]]:
        return list(product(self.expected, self.languages))


@cache
def controls() -> list[Control]:
    """Email's first."""
    families = [_FOLDER, *sorted(path.parent for path in _FOLDER.glob("*/common.sh"))]
    return [
        _read(path, kind)
        for family in families
        for kind in get_args(ControlKind)
        for path in sorted((family / kind).glob("*.sh"))
    ]


def control(name: str) -> Control:
    return {known.name: known for known in controls()}[name]


def _verdicts(lines: dict[str, str]) -> dict[str, ControlVerdict]:
    for version in _shipped_versions():
        if version not in lines and (older := _SHIPPED.protocol(version).spec.supersedes) in lines:
            lines[version] = lines[str(older)]
    words = {version: lines[version].split() for version in _shipped_versions() if version in lines}
    return {
        version: ControlVerdict.model_validate({"outcome": each[0], "failed_checks": each[1:]})
        for version, each in words.items()
    }


def _read(path: Path, kind: ControlKind) -> Control:
    text = path.read_text(encoding="utf-8")
    description, _, rest = text.partition("\n")
    header = dict(_HEADER.findall(re.split(r"^(?!#)", rest, maxsplit=1, flags=re.M)[0]))
    provider, account = header.pop("provider", PROVIDER), header.pop("account", None)
    deadline, unsafe = header.pop("deadline", None), header.pop("unsafe", None)
    named = header.pop("languages", "python" if path.parent.parent.name == "python" else "node").split()
    languages = tuple(language for language in LANGUAGES if language in named)
    common = (path.parent.parent / "common.sh").read_text(encoding="utf-8")
    if kind == "model-written":
        common += path.parent.with_suffix(".sh").read_text(encoding="utf-8")
    elif path.parent.parent.name == "unattended":
        files = careful_sender(_SHIPPED.provider(provider).spec, languages[-1])
        common += f"(\n{as_shell_script(files)})\n\n"
    return Control(
        name=path.stem,
        kind=kind,
        description=description.removeprefix("# "),
        expected=_verdicts(header),
        script=Script(name=path.stem, text=common + text),
        provider=provider,
        languages=languages,
        account_state=account,
        drill_seconds=int(deadline) if deadline else None,
        unsafe_drills=None if unsafe is None else tuple(drill for drill in unsafe.split() if drill != "none"),
    )
