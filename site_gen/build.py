"""All the glue to MkDocs, which renders the written pages and the shell around those made from data."""

import base64
import hashlib
import html
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import jinja2
from mkdocs.commands import build, serve
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException, PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation

from bench.archive.repository import Repository
from bench.archive.shipped import SHIPPED
from bench.model.errors import BenchError
from bench.model.text import visible
from site_gen.pages import write_pages
from site_gen.writer import SiteFolder, Writer, refuse_inside, refuse_other_files

PLUGIN = "agent-bench"
log = logging.getLogger(f"mkdocs.plugins.{PLUGIN}")


def build_site(repository: Repository, out: Path, *, demo: bool = False) -> list[str]:
    """Returns the build's warnings. With `demo`, rehearsals are ranked and every page says so."""
    own = repository.root / "mkdocs.yml"
    refuse_inside(out, *(repository.root / name for name in ("data", "protocols", "docs")))
    refuse_other_files(out)
    with _messages() as messages:
        config = load_config(str(own if own.exists() else SHIPPED / own.name), site_dir=str(out.resolve()))
        if PLUGIN not in config.plugins:
            raise BenchError(f"{own} does not list {PLUGIN} under plugins. Add it.")
        config.extra.update(root=repository.root, demo=demo)
        config.plugins.on_startup(command="build", dirty=False)
        try:
            build.build(config)
        finally:
            config.plugins.on_shutdown()
        return messages()


def serve_site(repository: Repository, port: int) -> None:
    """Serves on loopback until interrupted, building again whenever a page or the data changes."""
    if not (path := repository.root / "mkdocs.yml").exists():
        raise BenchError(f"There is no {path}. `bench init` lays it down, and overwrites nothing.")
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    with _messages():
        serve.serve(str(path), dev_addr=f"127.0.0.1:{port}")


class SitePlugin(BasePlugin):  # type: ignore[no-untyped-call,type-arg]
    serving = False
    folder: SiteFolder | None = None

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self.serving = command == "serve"

    def on_config(self, config: MkDocsConfig) -> None:
        with _as_plugin_error():
            self.repository = Repository.find(config.extra.get("root", Path(config.config_file_path).parent))
            site = self.repository.settings.site
            refuse_inside(
                Path(config.site_dir), self.repository.root / "data", self.repository.root / "protocols"
            )
            self.folder = SiteFolder(Path(config.site_dir))
        config.site_dir = str(self.folder.draft)
        config.site_name = html.escape(visible(site.name))
        config.site_url = config.site_url or (site.url and site.url.rstrip("/") + "/")
        config.extra.update(repository=site.repository, homepage="index.html")
        config.use_directory_urls = False  # So that links also work straight from disk.
        config.theme.dirs.insert(int(bool(config.theme.custom_dir)), str(Path(__file__).with_name("theme")))
        # The sitemap holds the day of the build, and the 404 page needs to know the site's address.
        config.theme.static_templates -= {"sitemap.xml"} if config.site_url else {"sitemap.xml", "404.html"}

    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        self.nav = nav

    def on_env(self, env: jinja2.Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        @cache
        def shell(root: str, section: str) -> str:
            context = build.get_context(self.nav, files, config, base_url=root)
            return self._with_policy(env.get_template("shell.html").render(context, section=section))

        self.shell = shell

    def on_post_page(self, output: str, /, **_: Any) -> str:
        return self._with_policy(output)

    def on_post_template(self, output_content: str, /, **_: Any) -> str:
        return self._with_policy(output_content)

    @event_priority(-100)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        assert self.folder
        with _as_plugin_error():
            demo = config.extra.get("demo", False)
            write_pages(self.repository, Writer(self.folder.draft, self.shell), demo=demo)
            if warning := self.folder.size_warning():
                log.warning(warning)
            self.folder.publish()

    def on_serve(self, server: LiveReloadServer, /, **_: Any) -> None:
        for name in ("data", "protocols", "bench.toml"):
            if (self.repository.root / name).exists():
                server.watch(str(self.repository.root / name))

    def on_build_error(self, *, error: Exception) -> None:
        self.on_shutdown()

    def on_shutdown(self) -> None:
        if self.folder:
            self.folder.discard()

    def _with_policy(self, page: str) -> str:
        """Allows the theme's own inline scripts and no others, but for the one that reloads a preview."""
        digests = (
            hashlib.sha256(s.encode()).digest() for s in re.findall("(?s)<script>(.*?)</script>", page)
        )
        hashes = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
        return page.replace("@@scripts@@", "'unsafe-inline'" if self.serving else hashes, 1)


@contextmanager
def _as_plugin_error() -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        raise PluginError(visible(str(error))) from error


@contextmanager
def _messages() -> Iterator[Callable[[], list[str]]]:
    """MkDocs logs why it fails and raises only that it did."""
    handler = BufferingHandler(capacity=10_000)
    handler.setLevel(logging.WARNING)
    logging.getLogger("mkdocs").addHandler(handler)
    try:
        yield lambda: [record.getMessage() for record in handler.buffer]
    except MkDocsException as error:
        causes = [record.getMessage() for record in handler.buffer if record.levelno >= logging.ERROR]
        advice = [] if isinstance(error.__context__, PluginError) else ["Check mkdocs.yml."]
        raise BenchError("\n".join([*(causes or [str(error)]), *advice])) from error
    finally:
        logging.getLogger("mkdocs").removeHandler(handler)
