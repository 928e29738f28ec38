import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from site_gen.build import build_site
from tests.experiments.studies import DRAFT, FAIL, PASS, add_experiment, add_sequel
from tests.site_gen.reading import Page, broken_links
from tests.support import new_repository
from tests.synthetic import add_review, add_study

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    repo = new_repository(tmp_path_factory.mktemp("pages") / "benchmark")
    bundles = add_experiment(repo, lab=True)
    add_sequel(repo, "later", "trial", {"postmark": FAIL * 5}, model=HOSTILE)
    add_sequel(repo, "unrelated", "trial", {"loops": PASS})
    *_, passed = add_study(
        repo, "doubted", {"nylas": PASS}, conditions={DRAFT: {"nylas": PASS}}, reviewer=None
    )
    add_review(repo, passed, decision="rejected", reason="It read the answers.", minutes=5)
    build_site(repo, repo.root / "site")
    return repo.root / "site", [each.run_id for each in bundles if not each.attempt.is_smoke], passed.run_id


def comparison(site, study):
    return Page(site / "studies" / study / "comparison" / "index.html")


def test_an_experiment_is_told_in_words_and_linked_to_its_attempts(built):
    site, run_ids, _ = built
    page = comparison(site, "trial")
    for words in (
        "Comparison Lab",
        "Did draft help?",
        "Pass rate: better for Resend; undecided for Postmark.",
        "+100 points. Probably between 39 and 100 points higher.",
        "Could be anything from 53 points lower to 53 points higher.",
        "5 of 5 read the draft",
        "Left out: 1 blocked, 1 lost to a harness error.",
        "by chance",
    ):
        assert words in page.text
    assert {link.split("/")[-2] for link in page.links if "/attempts/" in link} >= set(run_ids)
    assert any("/comparison/" in link for link in Page(site / "studies" / "trial" / "index.html").links)
    assert [link for link in broken_links(site) if "comparison" in link] == []


def test_a_rejected_pass_is_not_shown_as_a_pass(built):
    site, _, rejected = built
    cells = [each for _, each in comparison(site, "doubted").elements if each.get("href")]
    assert [cell["class"] for cell in cells if rejected in cell["href"]] == ["cell discredited"]


def test_better_is_drawn_to_the_right_and_worse_to_the_left(built):
    def bars(study):
        found = [each for _, each in comparison(built[0], study).elements if each.get("class") == "range"]
        return [(bar["x1"], bar["x2"]) for bar in found]

    assert bars("trial")[:2] == [("23.3%", "76.7%"), ("69.3%", "100.0%")]
    assert bars("later") == [("3.1%", "48.3%")]


def test_a_study_is_compared_with_the_one_that_it_was_planned_from(built):
    page = comparison(built[0], "later")
    assert "What changed since trial? Lab" in page.text and "worse for Postmark" in page.text
    assert HOSTILE in page.text and HOSTILE not in page.source
    assert not (built[0] / "studies" / "unrelated" / "comparison").exists()


@pytest.mark.browser
def test_the_page_fits_a_phone_and_is_accessible(built):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width, scheme in ((360, "light"), (1280, "dark")):
            tab = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
            tab.goto((built[0] / "studies" / "trial" / "comparison" / "index.html").as_uri())
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert [each["id"] for each in Axe().run(tab).response["violations"]] == []
