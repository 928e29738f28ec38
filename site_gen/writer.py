"""Renders autoescaped templates into the theme's shell. Nothing here passes through Markdown."""

import os
import posixpath
import traceback
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.text import visible
from site_gen.formats import FILTERS

Shell = Callable[[str, str], str]
"""From the way back to the site's root and a section's name, a page with a slot for its head and body."""

OWN_TEMPLATES = "templates"
"""The folder of a benchmark repository whose files replace the templates of the same name."""
PLAIN_CARD = "assets/card.png"


class SearchEntry(NamedTuple):
    """A page for the search to find. It holds no text from a bundle."""

    path: str
    title: str
    text: str


class _Environment(jinja2.Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """No template has its own, and every include and import would walk Jinja's chain of the two."""
        return self.globals


class Writer:
    def __init__(self, repository: Repository, folder: Path, shell: Shell) -> None:
        self.repository = repository
        self.folder = folder
        self.shell = shell
        self.site = repository.settings.site
        self.base = self.site.url.rstrip("/") + "/" if self.site.url else ""
        """The site's address with its closing slash; empty if the settings give none."""
        self.pages: list[SearchEntry] = []
        self._folders: set[str] = set()
        self._own = repository.root / OWN_TEMPLATES
        shipped = jinja2.PackageLoader("site_gen")
        own = jinja2.FileSystemLoader(self._own, encoding="utf-8-sig")
        self.templates = _Environment(
            loader=jinja2.ChoiceLoader([own, shipped, jinja2.PrefixLoader({"default": shipped})]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=jinja2.FileSystemBytecodeCache(),  # Compiling is half of a small build.
        )
        self.templates.filters.update(FILTERS)
        self.templates.globals["site"] = self.site

    def render(self, template: str, /, **context: object) -> str:
        try:
            # On the whole text, so that no template can forget it for a field.
            return visible(self.templates.get_template(template).render(context))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if own := [frame for frame in frames if Path(frame.filename).is_relative_to(self._own)]:
                place = f"{own[-1].filename}, line {own[-1].lineno}"
            elif isinstance(error, UnicodeDecodeError):
                place = f"A file in {self._own} is not UTF-8"
            else:
                raise
            raise BenchError(f"{place}: {error}. Correct that template, or remove it.") from error

    def page(
        self, place: str, title: str, template: str, description: str, card: str = PLAIN_CARD, **context: Any
    ) -> None:
        """`place` is the page's folder, or else its file, and `card` the path of its picture.

        `title` and `description` must hold no text from a bundle.
        """
        path = place if place.endswith(".html") else posixpath.join(place, "index.html")
        root = posixpath.relpath(".", posixpath.dirname(path) or ".")
        start, _, rest = self.shell(root, path.partition("/")[0]).partition("@@head@@")
        middle, _, end = rest.partition("@@body@@")
        head = self.render(
            "head.html",
            title=title,
            description=description,
            card=(self.base or f"{root}/") + card,
            canonical=self.base and self.address(path),
        )
        self.file(path, start + head + middle + self.render(template, root=root, **context) + end)
        self.pages.append(SearchEntry(path, title, description))

    def address(self, path: str) -> str:
        """Where a file is published. Without the site's address, that is relative to its root."""
        return self.base + path.removesuffix("index.html") if self.base else path

    def file(self, path: str, content: str | bytes) -> None:
        if (folder := posixpath.dirname(path)) not in self._folders:
            os.makedirs(f"{self.folder}/{folder}", exist_ok=True)
            self._folders.add(folder)
        try:
            with open(f"{self.folder}/{path}", "xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except FileExistsError as error:
            raise BenchError(f"{path} is made from the data. Rename its namesake in docs/.") from error
