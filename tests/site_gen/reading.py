"""Reads a built site as a browser would, without one."""

import csv
import hashlib
import html
import io
import re
from functools import cache, cached_property
from html.parser import HTMLParser
from os.path import dirname, join, normpath, relpath
from urllib.parse import unquote, urlsplit

from bench.archive.repository import Repository
from site_gen.pages import write_pages
from site_gen.writer import Writer
from site_gen.written import WrittenPages


class _Parser(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.pieces.append(" " * (tag in ("td", "th", "dd", "dt", "small", "li")))

    def handle_data(self, data):
        self.pieces.append(data)


class Page:
    def __init__(self, path):
        self.source = path.read_text()

    @cached_property
    def _parsed(self):
        return _Parser(self.source)

    @property
    def elements(self):
        return self._parsed.elements

    @cached_property
    def text(self):
        return " ".join("".join(self._parsed.pieces).split())

    def section(self, anchor):
        """The text from an element to the end of the section that it is, or is in."""
        source = self.source.partition(f'id="{anchor}"')[2].partition(">")[2].partition("</section>")[0]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", source)).split())

    @cached_property
    def commands(self):
        """The lines that the page offers to run as they stand."""
        blocks = re.findall(r'(?s)<(?:pre|code) class="command"[^>]*>(.*?)</', self.source)
        return html.unescape("\n".join(blocks)).splitlines()

    @cached_property
    def meta(self):
        tags = [found for tag, found in self.elements if tag in ("meta", "link")]
        return {
            f.get("name") or f.get("property") or f.get("rel"): f.get("content") or f.get("href")
            for f in tags
        }

    @cached_property
    def ids(self):
        return [attributes["id"] for _, attributes in self.elements if "id" in attributes]

    @cached_property
    def links(self):
        return [found[name] for _, found in self.elements for name in ("href", "src") if name in found]


class Pages:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, folder=""):
        return Page(self.folder / folder / "index.html")

    def file(self, path):
        return (self.folder / path).read_text()

    def table(self, name):
        return list(csv.DictReader(io.StringIO(self.file(f"data/{name}.csv"))))


def data_pages(repo, *, demo=False):
    """The pages made from data, without the time that MkDocs takes. Returns a reader of them."""
    out = repo.root / f"pages-{len(list(repo.root.glob('pages-*')))}"
    writer = Writer(Repository(repo.root), out, lambda root, section: "@@head@@@@body@@")  # Settings anew.
    write_pages(writer, WrittenPages(), rank_rehearsals=demo)
    return Pages(out)


@cache
def pages_of(site):
    """Every page of a finished site, by its path. Tests share them, since parsing takes seconds."""
    return {path: Page(path) for path in site.rglob("*.html")}


def broken_links(site):
    pages = {str(path): page for path, page in pages_of(site).items() if path.name != "404.html"}
    files, broken = {str(path) for path in site.rglob("*") if path.is_file()}, []
    for path, page in pages.items():
        for link in set(page.links):
            address = urlsplit(link)
            if address.scheme:
                continue
            target = normpath(join(dirname(path), unquote(address.path))) if address.path else path
            if target not in files or (
                address.fragment and unquote(address.fragment) not in pages[target].ids
            ):
                broken.append(f"{relpath(path, site)}: {link}")
    return broken


def fingerprint(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
