"""Writes pages into a draft folder, which replaces the site only once it is whole.

Templates are autoescaped, and nothing here passes through Markdown.
"""

import os
import posixpath
import tempfile
from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import escape

from bench.model.errors import BenchError
from bench.model.text import visible
from site_gen.formats import FILTERS

Shell = Callable[[str, str], str]
"""From the way back to the site's root and a section's name, a page with a slot for title and body."""

MARKER = ".agent-bench-site"
PAGES_LIMIT = 10**9
WARN_FROM = 0.9 * PAGES_LIMIT


class Writer:
    def __init__(self, folder: Path, shell: Shell) -> None:
        self.folder = folder
        self.shell = shell
        self._folders: set[str] = set()
        self.templates = jinja2.Environment(
            loader=jinja2.PackageLoader("site_gen"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.templates.filters.update(FILTERS)

    def render(self, template: str, **context: object) -> str:
        # On the whole text, so that no template can forget it for a field.
        return visible(self.templates.get_template(template).render(context))

    def page(self, path: str, title: str, template: str, **context: object) -> None:
        root = posixpath.relpath(".", posixpath.dirname(path) or ".")
        head, _, foot = self.shell(root, path.partition("/")[0]).partition("@@body@@")
        body = self.render(template, root=root, **context)
        self.file(path, head.replace("@@title@@", escape(visible(title))) + body + foot)

    def file(self, path: str, content: str | bytes) -> None:
        if (parent := posixpath.dirname(path)) not in self._folders:
            (self.folder / parent).mkdir(parents=True, exist_ok=True)
            self._folders.add(parent)
        try:
            with open(f"{self.folder}/{path}", "xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except FileExistsError as error:
            raise BenchError(f"{path} is made from the data. Rename its namesake in docs/.") from error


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
