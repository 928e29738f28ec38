"""Where things are in a benchmark repository."""

import os
import re
import secrets
from functools import cached_property
from pathlib import Path

from bench.archive.catalog import Catalog
from bench.archive.settings import read_settings, read_variables
from bench.model.base import RUN_ID_PATTERN
from bench.model.errors import BenchError
from bench.model.settings import Settings


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.catalog = Catalog(self.root / "protocols" / "email")
        self.runs = self.root / "data" / "runs"
        self.studies = self.root / "data" / "studies"
        self.reviews = self.root / "data" / "reviews"
        self.providers = self.root / "data" / "providers"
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
        if part in matches:
            return part
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise BenchError(
                f"{len(matches)} attempts match {typed!r}, such as {matches[0]}. Type more of it."
            )
        raise BenchError(f"There is no attempt {typed!r} in {self.runs}. `bench status` lists what there is.")


def write_whole(path: Path, content: bytes) -> None:
    """Writes aside and renames, so that no reader and no crash leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        write_durably(aside, content)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
