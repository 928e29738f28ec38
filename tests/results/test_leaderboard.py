import json

import pytest

from bench.archive.records import read_study
from bench.model.usage import Witnessed
from tests.rehearsing import invoke, invoke_json
from tests.results.matrices import add_matrix
from tests.site_gen.reading import data_pages
from tests.site_gen.showcase import withdraw
from tests.synthetic import MODEL, add_review

P, F, B = "passed", "failed", "blocked"


def costing(dollars):
    return {"witnessed": Witnessed(model=MODEL, input_tokens=900, output_tokens=100, cost_usd=dollars)}


def figures(rows, *names):
    return [tuple(row[name] for name in ("name", *names)) for row in rows]


def test_a_rate_is_the_mean_of_its_cells_and_cost_per_pass_pays_for_the_failures(repo):
    members = {
        "cheap": {"resend": [P, F, F], "loops": [P, B, B]},
        "dear": {"resend": [P, P, P], "loops": [P, P, F]},
    }
    add_matrix(repo, "trio", members, each={"cheap": costing(0.1), "dear": costing(1)}, reviewer=None)
    board = invoke_json(repo, "leaderboard", "trio")
    assert figures(board["models"], "rank", "passed", "counted", "rate", "cost_per_pass_usd") == [
        ("dear", 1, 5, 6, pytest.approx(5 / 6), pytest.approx(1.2)),
        ("cheap", 2, 2, 4, pytest.approx(2 / 3), pytest.approx(0.2)),
    ]
    assert figures(board["providers"], "rate") == [
        ("loops", pytest.approx(5 / 6)),
        ("resend", pytest.approx(2 / 3)),
    ]
    assert board["too_close"]["models"] == [["dear", "cheap"]]
    assert [
        (cell["model"], cell["provider"], cell["passed"], len(cell["run_ids"])) for cell in board["cells"]
    ][:2] == [
        ("cheap", "resend", 1, 3),
        ("cheap", "loops", 1, 3),
    ]
    assert "The data cannot tell apart: dear and cheap." in invoke(repo, "leaderboard", "trio").stdout


def test_a_cell_that_a_row_lacks_is_left_out_and_a_row_that_has_nothing_is_unranked(repo):
    members = {
        "a": {"resend": [P, P, F], "loops": [F, F, F]},
        "b": {"resend": [P, F, P], "loops": [B, B, B]},
        "down": {"resend": ["engine-down"] * 3, "loops": [None] * 3},
    }
    add_matrix(repo, "gaps", members)
    board = invoke_json(repo, "leaderboard", "gaps")
    assert figures(board["models"], "rank", "counted") == [("a", 1, 3), ("b", 1, 3), ("down", None, 0)]
    assert figures(board["providers"], "passed", "counted") == [("resend", 2, 3), ("loops", 0, 3)]
    assert board["left_out"] == {"models": ["loops"], "providers": ["b", "down"]}
    assert "still lacks 3 planned attempts" in board["notes"][-1]


def test_before_any_attempt_every_row_is_unranked(repo):
    bundles = add_matrix(repo, "new", {name: {"resend": [None] * 3} for name in "ab"})
    assert all(each.attempt.is_smoke for each in bundles)
    assert figures(invoke_json(repo, "leaderboard", "new")["models"], "rate") == [("a", None), ("b", None)]
    assert "0 of 0" in invoke(repo, "leaderboard", "new").stdout


def test_decisions_count_and_an_unknown_cost_is_not_zero(repo):
    bundles = add_matrix(repo, "one", {name: {"resend": [P] * 3} for name in "ab"}, **costing(1))
    add_review(repo, bundles[1], decision="rejected", minutes=5)
    withdraw(repo, bundles[-1], purged=True)
    rows = invoke_json(repo, "leaderboard", "one")["models"]
    assert figures(rows, "passed", "counted", "cost_per_pass_usd") == [("a", 2, 3, 1.5), ("b", 2, 3, None)]


def test_languages_are_compared_and_said_to_be_put_together(repo):
    members = {("a", "node"): {"resend": [P] * 9}, ("a", "python"): {"resend": [F] * 9}}
    add_matrix(repo, "both", members)
    board, pages = invoke_json(repo, "leaderboard", "both"), data_pages(repo)
    assert figures(board["languages"], "rate") == [("node", 1), ("python", 0)]
    assert board["too_close"]["languages"] == []
    for folder in ("", "leaderboards/both"):
        assert "The rates put together the languages node and python." in pages(folder).text
    assert json.loads(pages.file("leaderboards/both/leaderboard.json")) == board


def test_the_home_page_leads_to_it_and_each_cell_to_its_attempts(repo):
    members = {"a": {"resend": [P, P, F], "loops": [P] * 3}, "b": {"resend": [F] * 3, "loops": [P] * 3}}
    add_matrix(repo, "duo", members, each={"a": costing(0.5), "b": costing(0.06)})
    pages = data_pages(repo)
    assert "a has the highest rate, at 83.3%, but the data cannot tell it from b." in pages().section(
        "ranking"
    )
    for folder in ("", "studies", "studies/duo.b.node"):
        assert any(link.endswith("leaderboards/duo/index.html") for link in pages(folder).links), folder
    page = pages("leaderboards/duo")
    assert "b, Resend: 0 of 3" in page.text and "$0.60" in page.section("models")
    assert "../../studies/duo.b.node/index.html#attempts-resend" in page.links
    assert "attempts-resend" in pages("studies/duo.b.node").ids
    points = [found for tag, found in page.elements if tag == "circle" and found["r"] == "7"]
    assert [(point["cx"], point["cy"]) for point in points] == [("75%", "46.7"), ("15%", "140.0")]
    assert "1,000 hardly any spread" in page.section("models")
    assert "$0.00 $0.20 $0.40 $0.60 $0.80" in page.section("plot")


@pytest.mark.parametrize("fault", ["dropped", "unreviewed"])
def test_a_matrix_has_no_ranks_without_its_bad_member(repo, fault):
    members = {"good": {"resend": [P] * 3}, "fair": {"resend": [P, P, F]}, "bad": {"resend": [F] * 3}}
    add_matrix(repo, "trio", members, each={"bad": {"reviewer": None}})
    if fault == "dropped":
        read_study(repo, "trio.bad.node").path.unlink()
        assert "lacks trio.bad.node" in invoke(repo, "leaderboard", "trio", status=1).stderr
    pages = data_pages(repo)
    for page in (pages(), pages("leaderboards/trio")):
        assert "This matrix is not ranked" in page.text and "trio.bad.node" in page.text
        assert "highest rate" not in page.text and 'class="place"' not in page.source
    assert not list(pages.folder.rglob("leaderboard.json"))


def test_an_unknown_name_is_explained(repo):
    add_matrix(repo, "winter", {name: {"resend": [None] * 3} for name in "ab"})
    assert "Did you mean winter" in invoke(repo, "leaderboard", "wintre", status=1).stderr


def test_a_matrix_says_once_why_it_is_unranked_and_the_home_page_promises_no_answer(repo):
    add_matrix(repo, "trial", {name: {"resend": [P] * 3} for name in "abc"}, rehearsal=True)
    add_matrix(repo, "half", {name: {"resend": [P, None, None]} for name in "ab"})
    pages = data_pages(repo)
    assert "This matrix is not ranked: it is a rehearsal." in pages("leaderboards/trial").text
    assert "This matrix is not ranked: it lacks 4 planned attempts." in pages("leaderboards/half").text
    assert "lacks 4 planned attempts" in invoke(repo, "leaderboard", "half").stdout
    assert "Which model does best" not in pages().text
    assert "cannot tell apart: a, b and c." in invoke(repo, "leaderboard", "trial").stdout
