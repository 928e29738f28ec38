"""A site is built aside and swapped in whole, so that a failed build leaves the last one in place."""

import os
import tempfile
from pathlib import Path

from bench.model.errors import BenchError

MARKER = ".agent-bench-site"
PAGES_LIMIT = 10**9
WARN_FROM = 0.9 * PAGES_LIMIT


class SiteFolder:
    def __init__(self, out: Path) -> None:
        self.out = out.resolve()
        refuse_other_files(self.out)
        self.out.parent.mkdir(parents=True, exist_ok=True)
        self._aside = tempfile.TemporaryDirectory(prefix=f".{self.out.name}.", dir=self.out.parent)
        self.draft = Path(self._aside.name) / "new"
        self.draft.mkdir()

    def size_warning(self) -> str | None:
        size = sum(
            os.path.getsize(f"{top}/{name}") for top, _, names in os.walk(self.draft) for name in names
        )
        if size < WARN_FROM:
            return None
        return (
            f"The site takes {size / 1e6:,.0f} MB, and GitHub Pages allows {PAGES_LIMIT / 1e6:,.0f}. "
            "Publish further studies from another repository, or on a host that allows more."
        )

    def publish(self) -> None:
        refuse_other_files(self.out)
        (self.draft / MARKER).write_text("The next build replaces this folder.\n")
        previous = self.draft.with_name("previous")
        if self.out.exists():
            self.out.rename(previous)
        self.draft.rename(self.out)
        # As with MkDocs, hidden files such as a branch's .git outlive a build.
        for hidden in previous.glob(".*"):
            if not (self.out / hidden.name).exists():
                hidden.rename(self.out / hidden.name)
        self.discard()

    def discard(self) -> None:
        self._aside.cleanup()


def refuse_inside(out: Path, *sources: Path) -> None:
    """Output among the records or rules would fail verification, and among the pages be built again."""
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise BenchError(
                f"{out} is inside {source.name}/, which holds no output. Name a place outside it."
            )


def refuse_other_files(out: Path) -> None:
    if out.exists() and not (out / MARKER).is_file() and (not out.is_dir() or any(out.iterdir())):
        raise BenchError(
            f"{out} is not a site that was built here, so it is left alone. "
            "Name a new or empty folder, or move this one away."
        )
