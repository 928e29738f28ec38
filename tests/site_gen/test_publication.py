"""An editor makes the site their own, and readers follow, cite and share it."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from PIL import Image

from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.field_docs import field_docs
from bench.results.exports import TABLES
from site_gen.build import build_site
from site_gen.card import ACCENT, BANDS, HEIGHT
from tests.rehearsing import invoke
from tests.site_gen.reading import Page, broken_links, data_pages, pages_of
from tests.site_gen.showcase import HOSTILE_ID, MARK, SETTINGS
from tests.synthetic import add_study

ADDRESS = "https://owner.example/agent-bench/"
PIN = "https://github.com/someone/agent-bench@" + "a" * 40
PASSES = ["passed"] * 3


def texts(path, tag):
    return [element.text for element in ElementTree.parse(path).iterfind(f".//{{*}}{tag}")]


def test_a_new_site_has_the_readers_pages_its_own_words_and_links_to_the_manual(repo, tmp_path):
    root = tmp_path / "own"
    invoke(repo, "init", root)
    (root / "bench.toml").write_text(
        '[site]\ntitle = "Our <API> & agents"\nintroduction = "One.\\n\\nTwo."\n'
    )
    (root / ".github" / "bench-source.txt").write_text(f"# A comment\n{PIN}\n")
    (root / "docs" / "articles" / "2027-01-findings.md").write_text(
        "# What we found\n\n[How](../studies.md#x)\n"
    )
    site = tmp_path / "site"

    assert build_site(Repository(root), site) == []

    assert {path.stem for path in site.glob("*.html")} == {"index", "method", "limitations", "contributing"}
    assert broken_links(site) == []
    home = Page(site / "index.html")
    assert (
        "<h1>Our &lt;API&gt; &amp; agents</h1>" in home.source and '<p class="lede">Two.</p>' in home.source
    )
    assert "What we found" in home.text and "Articles" in Page(site / "method.html").text
    manual = PIN.replace("@", "/blob/") + "/docs/"
    assert f"{manual}studies.md#x" in Page(site / "articles" / "2027-01-findings.html").links
    assert f"{manual}studies.md" in Page(site / "run" / "index.html").links
    assert f"pip install git+{PIN}" in Page(site / "run" / "index.html").text
    assert "independent of" not in (site / "search" / "search_index.json").read_text()

    assert texts(site / "feed.xml", "entry") == [] and texts(site / "feed.xml", "updated")
    assert Image.open(site / home.meta["og:image"]).size == (1200, 630)
    assert {"method.html", "providers/resend/index.html"} <= set(texts(site / "sitemap.xml", "loc"))


def test_the_sources_own_site_says_how_to_install_from_it(repo):
    (repo.root / "bench.toml").write_text(SETTINGS)
    (repo.root / "pyproject.toml").write_text('[project]\nname = "api-agent-bench"\n')
    text = data_pages(repo)("run").text
    assert "git clone https://github.com/owner/agent-bench benchmark cd benchmark make install" in text


def test_a_template_is_replaced_or_extended_from_the_repository(repo):
    own = repo.root / "templates"
    own.mkdir()
    (own / "studies.html").write_text(
        "\ufeff<h1>{{ results.studies | length }} studies of {{ site.name }}</h1>"
    )
    block = "{% block introduction %}<h1>Ours</h1>{% endblock %}"
    (own / "home.html").write_text('{% extends "default/home.html" %}' + block)
    page = data_pages(repo)
    assert "<h1>0 studies of Agent Bench</h1>" in page("studies").source
    assert "Ours No live results yet" in page().text


@pytest.mark.parametrize("text", [b"\n{% if %}", b"\n{{ missing }}", b"\n{{ 1 / 0 }}", b"\xff\xfe"])
def test_a_broken_template_is_named(repo, text):
    (repo.root / "templates").mkdir()
    (repo.root / "templates" / "studies.html").write_bytes(text)
    with pytest.raises(BenchError, match=r"templates/studies\.html, line 2|templates is not UTF-8"):
        data_pages(repo)


def test_the_sitemap_lists_every_page_by_its_canonical_address(site):
    pages = [page for path, page in pages_of(site).items() if path.name != "404.html"]
    assert sorted(page.meta["canonical"] for page in pages) == texts(site / "sitemap.xml", "loc")
    assert f"{ADDRESS}attempts/{HOSTILE_ID}/" in texts(site / "sitemap.xml", "loc")
    for page in pages:
        assert page.meta["description"]
        assert (site / page.meta["og:image"].removeprefix(ADDRESS)).is_file()


def test_the_feed_has_each_published_study_with_its_mode(site):
    titles = texts(site / "feed.xml", "entry/{*}title")
    assert {"Study winter", "Study autumn", "Rehearsed study trial", "Lab study guide"} <= set(titles)
    dates = texts(site / "feed.xml", "entry/{*}updated")
    assert dates == sorted(dates, reverse=True)
    assert len(set(texts(site / "feed.xml", "id"))) == len(titles) + 1
    assert MARK not in (site / "feed.xml").read_text()


def test_a_card_shows_its_studys_ranking_and_mode(site):
    def colours(path, box):
        return {"#%02x%02x%02x" % rgb for _, rgb in Image.open(site / path).crop(box).getcolors(10_000)}  # noqa: UP031

    band, first_row = (0, HEIGHT - 50, 10, HEIGHT), (1130, 170, 1150, 180)
    assert ACCENT in colours("card.png", first_row)
    assert ACCENT not in colours("studies/trial/card.png", first_row)
    for name, mode in (("winter", "live"), ("guide", "lab"), ("trial", "rehearsal")):
        assert colours(f"studies/{name}/card.png", band) == {BANDS[mode][0]}
        assert (
            Page(site / "studies" / name / "index.html").meta["og:image"]
            == f"{ADDRESS}studies/{name}/card.png"
        )


def test_a_study_has_a_citation(site):
    assert "Agent Bench (2025). Study winter: claude-code" in Page(site / "studies/winter/index.html").text
    bibtex = (site / "studies/winter/citation.bib").read_text()
    assert f"url = {{{ADDRESS}studies/winter/}}" in bibtex and bibtex.count("{") == bibtex.count("}")


def test_a_badge_names_the_newest_ranked_live_study(repo):
    (repo.root / "bench.toml").write_text(SETTINGS)
    add_study(repo, "ranked", {"resend": ["passed", "passed", "failed"], "loops": ["blocked"] * 3})
    add_study(repo, "open", {"resend": PASSES}, day=1, reviewer=None)
    add_study(repo, "lab", {"resend": PASSES}, day=2, rehearsal=True, lab=True)
    page = data_pages(repo)
    [badge] = page.folder.rglob("badge.svg")
    assert texts(badge, "text")[1].startswith("Resend: 2 of 3 passed · ranked, Node.js, 6\xa0Jan\xa02025")
    assert f"({ADDRESS}providers/resend/badge.svg)" in page("providers/resend").text


def test_the_data_page_gives_the_rule_and_every_column(site):
    page = Page(site / "data" / "index.html")
    assert "Equal rates share a rank" in page.section("rule")
    for row in TABLES.values():
        for name, description in field_docs(row).items():
            assert f"{name} {description.replace('`', '')}" in page.text


def test_the_search_finds_data_pages_and_no_attempt(site):
    found = [
        entry["location"] for entry in json.loads((site / "search/search_index.json").read_text())["docs"]
    ]
    assert {"providers/resend/index.html", "studies/winter/index.html"} <= set(found)
    assert not [location for location in found if location.startswith("attempts/")]


def test_a_site_with_only_email_shows_no_categories(repo):
    for folder in (repo.root / "protocols").iterdir():
        if folder.name != "email":
            shutil.rmtree(folder)
    add_study(repo, "one", {"resend": PASSES})
    page = data_pages(repo)
    assert "Can a coding agent integrate an email API?" in page().text
    assert "Accepted is not delivered" in page().text
    for folder in ("", "studies", "studies/one", "providers", "providers/resend", "protocols"):
        assert not [link for link in page(folder).links if "categories" in link]
