"""A benchmark repository: where its files are, its settings, and its run IDs."""

import io
import os
import re
import secrets
from datetime import date
from functools import cached_property
from pathlib import Path

from dotenv.parser import parse_stream

from bench.archive.catalog import Catalog
from bench.archive.files import read_text
from bench.archive.typed_toml import parse_toml, tidy
from bench.model.base import RUN_ID_PATTERN
from bench.model.errors import BenchError
from bench.model.parsing import to_record
from bench.model.settings import Settings

MAX_SETTINGS_BYTES = 64 * 1024
_INVISIBLE = "\u200b\ufeff"


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.catalog = Catalog(self.root / "protocols")
        self.runs = self.root / "data" / "runs"
        self.studies = self.root / "data" / "studies"
        self.reviews = self.root / "data" / "reviews"
        self.providers = self.root / "data" / "providers"
        self.attestations = self.root / "data" / "attestations"
        self.starts = self.root / "data" / "starts"
        self.replays = self.root / "data" / "replays"
        self.agents = self.root / "agents"
        self.conditions = self.root / "conditions"
        self.controls = self.root / "data" / "controls.json"

    @classmethod
    def find(cls, start: Path) -> "Repository":
        """The nearest folder at or above `start` that has a `bench.toml`."""
        for folder in (start.resolve(), *start.resolve().parents):
            if (folder / "bench.toml").is_file():
                return cls(folder)
        raise BenchError(
            f"There is no bench.toml in or above {start}. "
            "Go to a benchmark repository, pass --root, or start one with `bench init`."
        )

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.root / "bench.toml")

    def variables(self) -> dict[str, str]:
        """Secrets and addresses for a live run. A rehearsal never asks for them."""
        return read_variables(self.root / ".env")

    def private(self, name: str) -> Path:
        """A folder under `.bench/`, which only its owner can read and git ignores."""
        top = self.root / ".bench"
        top.mkdir(mode=0o700, exist_ok=True)
        top.chmod(0o700)
        if not (top / ".gitignore").exists():
            (top / ".gitignore").write_text("*\n")
        (top / name).mkdir(parents=True, exist_ok=True)
        return top / name

    def run_ids(self) -> list[str]:
        names = os.listdir(self.runs) if self.runs.is_dir() else []
        return sorted(name for name in names if re.fullmatch(RUN_ID_PATTERN, name))

    def find_run(self, typed: str) -> str:
        """The run ID that a person means by a whole ID, a bundle's path or a unique part of an ID."""
        part = Path(typed.strip()).name.lower()
        matches = [run_id for run_id in self.run_ids() if part and part in run_id]
        if part in matches or len(matches) == 1:
            return part if part in matches else matches[0]
        if matches:
            raise BenchError(
                f"{len(matches)} attempts match {typed!r}, such as {matches[0]}. Type more of it."
            )
        raise BenchError(f"There is no attempt {typed!r} in {self.runs}. `bench status` lists what there is.")


def new_run_id(provider: str, day: date) -> str:
    return f"{provider}-{day.isoformat()}-{secrets.token_hex(4)}"


def read_settings(path: Path) -> Settings:
    return to_record(Settings, tidy(parse_toml(read_text(path, MAX_SETTINGS_BYTES), path), path), path)


def read_variables(path: Path) -> dict[str, str]:
    """The process's environment over `.env`, without blank values. Errors never quote a value."""
    saved: dict[str, str] = {}
    text = read_text(path, MAX_SETTINGS_BYTES) if path.exists() else ""
    text = text.replace("\xa0", " ").translate(dict.fromkeys(map(ord, _INVISIBLE)))
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            raise BenchError(f"{path}, line {line}, is not NAME=value. Correct it, or start it with #.")
        if not binding.key or not (value := (binding.value or "").strip()):
            continue
        name = binding.key.upper()
        if saved.setdefault(name, value) != value:
            raise BenchError(f"{path}, line {line}, gives {name} a second value. Keep one.")
    return saved | {name: value.strip() for name, value in os.environ.items() if value.strip()}
