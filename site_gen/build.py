"""All the glue to MkDocs, which renders the written pages and the shell around those made from data."""

import base64
import hashlib
import html
import json
import logging
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from mkdocs.commands import build, serve
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException, PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page

from bench.archive.desktop import is_desktop_file
from bench.archive.repository import Repository
from bench.archive.shipped import SHIPPED
from bench.model.errors import BenchError
from bench.model.settings import SiteSettings
from bench.model.text import visible
from site_gen.folder import SiteFolder, refuse_inside, refuse_other_files
from site_gen.pages import write_pages
from site_gen.writer import OWN_TEMPLATES, SearchEntry, Writer
from site_gen.written import WrittenPages, manual_of

PLUGIN = "agent-bench"
THEME = Path(__file__).with_name("theme")
ARTICLES = "articles/"
DEMO = "A demo of scripted agents and simulated providers. It says nothing about any real provider."
PREVIEW = "A preview that ranks rehearsals. They say nothing about any real provider."
log = logging.getLogger(f"mkdocs.plugins.{PLUGIN}")

_PAGE_LINK = re.compile(r"\[([^\[\]]+)\]\(([\w./-]+\.md)(#[\w-]*)?\)")


class _Options(NamedTuple):
    """What `bench site` tells the plugin, which MkDocs configures anew for each build."""

    root: Path
    banner: str | None
    """If given, rehearsals are ranked, and every page says this."""


_options: ContextVar[_Options | None] = ContextVar("options", default=None)


def build_site(repository: Repository, out: Path, *, demo: bool = False, preview: bool = False) -> list[str]:
    """Returns the build's warnings. A demo or a preview ranks rehearsals, and says so on every page."""
    own = repository.root / "mkdocs.yml"
    refuse_inside(out, repository.root, "data", "protocols", "docs", OWN_TEMPLATES)
    refuse_other_files(out)
    with _running(_Options(repository.root, DEMO if demo else PREVIEW if preview else None)) as messages:
        config = load_config(str(own if own.exists() else SHIPPED / own.name), site_dir=str(out.resolve()))
        if PLUGIN not in config.plugins:
            raise BenchError(f"{own} does not list {PLUGIN} under plugins. Add it.")
        config.plugins.on_startup(command="build", dirty=False)
        try:
            build.build(config)
        finally:
            config.plugins.on_shutdown()
        return messages()


def serve_site(repository: Repository, port: int, *, preview: bool = False) -> None:
    """Serves on loopback until interrupted, building again whenever a page or the data changes."""
    if not (path := repository.root / "mkdocs.yml").exists():
        raise BenchError(f"There is no {path}. `bench init` lays it down, and overwrites nothing.")
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    with _running(_Options(repository.root, PREVIEW if preview else None)):
        serve.serve(str(path), dev_addr=f"127.0.0.1:{port}")


class SitePlugin(BasePlugin):  # type: ignore[no-untyped-call,type-arg]
    serving = False
    folder: SiteFolder | None = None

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self.serving = command == "serve"

    def on_config(self, config: MkDocsConfig) -> None:
        self.options = _options.get() or _Options(Path(config.config_file_path).parent, None)
        with _as_plugin_error():
            self.repository = Repository.find(self.options.root)
            self.manual = manual_of(self.repository)
            categories = [self.repository.catalog.category(n) for n in self.repository.catalog.categories()]
            site = self._adopt_addresses(config)
            refuse_inside(Path(config.site_dir), self.repository.root, "data", "protocols")
            self.folder = SiteFolder(self.repository, Path(config.site_dir))
        config.site_dir = str(self.folder.draft)
        config.site_name = html.escape(visible(site.name))
        config.site_url = config.site_url or (site.url and site.url.rstrip("/") + "/")
        config.site_description = config.site_description or next(
            (c.words.question for c in categories), None
        )
        config.extra.update(repository=site.repository, homepage="index.html", simulated=self.options.banner)
        config.extra.update(caveat=f"{categories[0].words.caveat_title}." if len(categories) == 1 else "")
        config.use_directory_urls = False  # So that links also work straight from disk.
        config.theme.dirs.insert(int(bool(config.theme.custom_dir)), str(THEME))
        # MkDocs's sitemap lacks the data pages, and the 404 page needs to know the site's address.
        config.theme.static_templates -= {"sitemap.xml"} if config.site_url else {"sitemap.xml", "404.html"}

    def _adopt_addresses(self, config: MkDocsConfig) -> SiteSettings:
        """Those in mkdocs.yml go before those in bench.toml, for the pages made from data too."""
        given = {"url": not self.serving and config.site_url, "repository": config.repo_url}
        settings = self.repository.settings
        site = settings.site.model_copy(update={name: address for name, address in given.items() if address})
        self.repository.settings = settings.model_copy(update={"site": site})
        return site

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        for file in [
            each for each in files if each.src_uri == "sitemap.xml" or is_desktop_file(each.src_uri)
        ]:
            files.remove(file)
        # Names that start with a date put the newest first.
        paths = sorted((file.src_uri for file in files.documentation_pages()), reverse=True)
        self.articles = [path for path in paths if path.startswith(ARTICLES)]
        if config.nav and (unlisted := [path for path in self.articles if path not in str(config.nav)]):
            config.nav = [{"Articles": unlisted}, *config.nav]
        self.files = files

    def on_page_markdown(self, markdown: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        """A link to a page of the manual that this site lacks leads to where it is published, if known."""

        def redirected(link: re.Match[str]) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(page.file.src_uri), link[2]))
            if files.get_file_from_path(target) or "/" in target or not (SHIPPED / "docs" / target).is_file():
                return link[0]
            return f"[{link[1]}]({self.manual}{target}{link[3] or ''})" if self.manual else link[1]

        if address := self.repository.settings.site.repository:
            markdown = markdown.replace("ADDRESS_OF_THE_BENCHMARK", shlex.quote(address))
        return _PAGE_LINK.sub(redirected, markdown)

    def on_page_content(self, html: str, /, **_: Any) -> str:
        """So that a keyboard can scroll a table that is wider than the screen."""
        return html.replace("<table>", '<table tabindex="0">')

    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        self.nav = nav

    def on_env(self, env: jinja2.Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        env.bytecode_cache = jinja2.FileSystemBytecodeCache()  # Or each build compiles the theme anew.

        @cache
        def shell(root: str, section: str) -> str:
            context = build.get_context(self.nav, files, config, base_url=root)
            # The search box would add its bytes to each of thousands of attempts.
            searchable = (root, section) != ("../..", "attempts")
            parts = {"section": section, "searchable": searchable}
            return self._with_policy(env.get_template("shell.html").render(context, **parts))

        self.shell = shell

    def on_post_page(self, output: str, /, **_: Any) -> str:
        return self._with_policy(output)

    on_post_template = on_post_page

    @event_priority(-100)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        assert self.folder
        pages = {file.src_uri: file.page for file in self.files.documentation_pages() if file.page}
        articles = {pages[at].url: html.unescape(str(pages[at].title)) for at in self.articles if at in pages}
        written = WrittenPages({path: page.url for path, page in pages.items()}, articles, self.manual)
        with _as_plugin_error():
            writer = Writer(self.repository, self.folder.draft, self.shell)
            write_pages(writer, written, rank_rehearsals=bool(self.options.banner))
            _add_to_search(self.folder.draft / "search" / "search_index.json", writer.pages)
            if warning := self.folder.size_warning():
                log.warning(warning)
            self.folder.publish()

    def on_serve(self, server: LiveReloadServer, /, **_: Any) -> None:
        for name in ("data", "protocols", "bench.toml", OWN_TEMPLATES):
            if (self.repository.root / name).exists():
                server.watch(str(self.repository.root / name))

    def on_shutdown(self, **_: Any) -> None:
        if self.folder:
            self.folder.discard()

    on_build_error = on_shutdown

    def _with_policy(self, page: str) -> str:
        """Allows the theme's own inline scripts and no others, but for the one that reloads a preview."""
        digests = (
            hashlib.sha256(s.encode()).digest() for s in re.findall("(?s)<script>(.*?)</script>", page)
        )
        hashes = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
        return page.replace("@@scripts@@", "'unsafe-inline'" if self.serving else hashes, 1)


def _add_to_search(path: Path, entries: list[SearchEntry]) -> None:
    if path.exists():
        index = json.loads(path.read_bytes())
        # The theme shows what it finds as HTML. A provider's own page comes before a mention of it.
        index["docs"] += [
            {"location": e.path, "title": html.escape(e.title), "text": html.escape(e.text)}
            | {"boost": 2 if "/findings/" in e.path else 5}
            for e in entries
            if not e.path.startswith("attempts/")
        ]
        path.write_text(json.dumps(index, separators=(",", ":")))


@contextmanager
def _as_plugin_error() -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        raise PluginError(visible(str(error))) from error


@contextmanager
def _running(options: _Options) -> Iterator[Callable[[], list[str]]]:
    """Gives MkDocs's warnings, and words its errors: it logs why it fails and raises only that it did."""
    token = _options.set(options)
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
        _options.reset(token)
