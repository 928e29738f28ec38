"""Renders autoescaped templates into the theme's shell. Nothing here passes through Markdown."""

import posixpath
from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import escape

from bench.model.errors import BenchError
from bench.model.text import visible
from site_gen.formats import FILTERS

Shell = Callable[[str, str], str]
"""From the way back to the site's root and a section's name, a page with a slot for title and body."""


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
