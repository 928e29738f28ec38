"""What verification finds wrong with a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.archive.bundles import BrokenBundle
from bench.model.base import Record
from bench.model.errors import BenchError
from bench.model.text import one_line

RESTORE = "Bundles are never edited: restore this one as the runner wrote it."


@dataclass(frozen=True, order=True)
class FileFault:
    path: str
    """Relative to the repository."""
    message: str
    """One line that starts with the path."""

    @property
    def annotation(self) -> str:
        """As a command for GitHub Actions, which shows it beside the file."""
        file = _escape(self.path).replace(":", "%3A").replace(",", "%2C")
        return f"::error file={file},title=bench verify::{_escape(self.message)}"


class FileFaults:
    """Gathers them, so that all are reported at once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.found: set[FileFault] = set()

    def add(self, path: Path, message: str) -> None:
        name = path.as_posix().removeprefix(f"{self._root}/")
        message = message.replace(f"{self._root}/", "")
        self.found.add(
            FileFault(_inert(name), _inert(message if message.startswith(name) else f"{name} {message}"))
        )

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Turns a failure to read `path` into a fault, and goes on after the block."""
        try:
            yield
        except BrokenBundle as error:
            for file, message in error.faults.items():
                self.add(file, message)
        except BenchError as error:
            self.add(path, str(error) if str(error).startswith(str(path)) else f"cannot be checked. {error}")
        except OSError as error:
            self.add(path, f"cannot be read: {error.strerror}. Check its permissions.")


def differing_fields(stated: Record, derived: Record) -> str:
    return ", ".join(name for name, value in stated if value != getattr(derived, name))


def _inert(text: str) -> str:
    # A runner obeys `::` at the start of a line, and `##[` anywhere in it.
    return one_line(text, 1000).replace("##[", "## [")


def _escape(text: str) -> str:
    return text.replace("%", "%25")
