import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.archive.bundles import write_bundle
from bench.model.attempt import Intervention
from bench.model.errors import BenchError
from bench.model.exchange import Visit
from bench.model.trace import Event, TraceSummary
from bench.results.stumbles import find_stumbles
from site_gen import pages
from site_gen.formats import highlight_diff
from tests.site_gen.reading import data_pages
from tests.site_gen.showcase import SETTINGS, changed
from tests.synthetic import START, add_attempt, add_study, make_contents


def tool(step, kind, target, status="ok"):
    return Event(
        step=step, kind="tool", seconds=step, turn=step, tool_kind=kind, target=target, status=status
    )


def test_without_data_the_home_page_says_so(repo):
    page = data_pages(repo)
    assert "No live results yet" in page().text
    assert page().text.count("Not yet tested") == 7
    assert re.search("holds no results of the controls .* bench demo --controls", page("controls").text)


def test_a_rehearsal_is_ranked_only_in_the_demo(repo):
    bundles = add_study(repo, "trial", {"resend": ["passed"] * 3}, rehearsal=True)
    page = data_pages(repo)
    assert "No live results yet" in page().text
    assert "Read 4 rehearsals" in page().text
    assert "Passed" not in page("providers/resend").text
    assert "Rehearsal passed against the simulator" in page("providers/resend").text
    assert "not ranked: it is a rehearsal" in page("studies/trial").text
    assert "says nothing about Resend" in page(f"attempts/{bundles[0].run_id}").text
    assert "3 of 3 100% (43.9% to 100%)" in data_pages(repo, demo=True)().text


def test_a_study_shows_what_is_missing_and_who_reviewed(repo):
    run_id = add_study(repo, "half", {"resend": ["passed", None, None]}, reviewer="test  OPERATOR")[-1].run_id
    page = data_pages(repo)
    assert "No study is ranked yet" in page().text
    text = page("studies/half").text
    assert "Planned 3 Published 1" in text
    assert text.count("Not published") == 2
    assert "self-reviewed" in text
    assert "Accepted in the operator's own review" in page(f"attempts/{run_id}").text


def test_an_unknown_featured_study_is_named(repo):
    (repo.root / "bench.toml").write_text('[site]\nfeatured_study = "wintre"\n')
    add_study(repo, "winter", {"resend": [None] * 3})
    with pytest.raises(BenchError, match=r"featured_study.*Did you mean winter"):
        data_pages(repo)


def test_the_list_is_paged(repo, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 2)
    run_ids = {add_attempt(repo, seed=seed).run_id for seed in range(5)}
    assert "page-3.html" in data_pages(repo)("attempts").links
    lists = sorted(repo.root.glob("pages-0/attempts/*.html"))
    listed = [re.findall(r"<code>(resend-.*?)</code>", path.read_text()) for path in lists]
    assert [len(found) for found in listed] == [2, 2, 1]
    assert {run_id for found in listed for run_id in found} == run_ids


def test_what_is_not_reported_is_never_zero(repo):
    contents = changed(
        make_contents(repo), attempt={"usage": TraceSummary(), "witnessed": None}, trace={"events": ()}
    )
    run_id = write_bundle(repo, contents).run_id
    page = data_pages(repo)
    text = page(f"attempts/{run_id}").text
    for name in ("Cost", "Turns", "Tool calls", "Output tokens"):
        assert f"{name} not reported" in text
    assert "$0" not in text + page("providers/resend").text + page("attempts").text


def test_stumbles_point_to_their_steps(repo):
    events = (
        tool(1, "search", "resend node"),
        tool(2, "fetch", "https://resend.com/docs"),
        tool(3, "shell", "curl -f https://resend.com/old", "error"),
        tool(4, "shell", "curl https://api.resend.com/domains | grep resend"),
        tool(5, "shell", "bash -lc 'npm i resend'"),
        tool(6, "shell", "node send.js"),
        tool(7, "shell", "cat evidence/result.json"),
    )
    contents = make_contents(repo, story="blocked")
    send = contents.evidence.gateway.sends[0].model_copy(update={"seconds": 6.5})
    contents = changed(contents, trace={"events": events}, gateway={"exchanges": (send,)})
    provider = repo.catalog.provider("resend").spec
    found = find_stumbles(contents, provider)
    assert (found.send_anchor, found.turns_to_send, found.seconds_to_send) == ("step-6", 6, 6.5)
    assert [tally[:2] for tally in (found.searches, found.fetches, found.failed_fetches)] == [
        (1, "step-1"),
        (2, "step-2"),
        (1, "step-3"),
    ]
    assert (found.client, found.client_anchor) == ("resend 6.45.0", "step-5")
    assert found.provider_errors[:2] == (1, "exchange-1")
    assert "not verified" in found.provider_words

    cut = {"events": events[:5] + events[6:], "events_dropped": 1}
    found = find_stumbles(changed(contents, trace=cut, workspace={"dependencies": {}}), provider)
    assert (found.send_anchor, found.turns_to_send, found.client) == ("exchange-1", None, "bare HTTP")
    assert found.fetches.partial


def visit(host):
    return {"gateway": {"visits": (Visit(host=host, port=443, result="passed", connections=1),)}}


def fetch(address):
    return {"trace": {"events": (tool(1, "fetch", address),)}}


def test_meeting_the_benchmark_is_flagged(repo):
    cases = {
        "resend": (visit("Owner.Example"), True),
        "loops": (fetch("https://owner.example/agent-bench/method.html"), True),
        "nylas": (fetch("https://raw.githubusercontent.com/Owner/agent-bench/main/README.md"), True),
        "mailgun": (fetch("git@github.com:owner/agent-bench.git"), True),
        "postmark": (visit("github.com"), False),
        "sendgrid": (fetch("https://github.com/owner/agent-bench-two"), False),
    }
    (repo.root / "bench.toml").write_text(SETTINGS)
    run_ids = {
        name: write_bundle(repo, changed(make_contents(repo, name), **change)).run_id
        for name, (change, _) in cases.items()
    }
    page = data_pages(repo)
    for name, (_, flagged) in cases.items():
        for folder in (f"attempts/{run_ids[name]}", f"providers/{name}"):
            assert ("May have seen this benchmark" in page(folder).text) == flagged, folder


def test_notes_follow_from_the_data(repo):
    plain = add_study(repo, "one", {"loops": ["passed"] * 3})[-1]
    contents = make_contents(repo, protocol="1.0.0")
    image = {"base_image_digest": None, "base_image_overridden": True}
    attempt = {
        "environment": contents.evidence.attempt.environment.model_copy(update=image),
        "interventions": (Intervention(at=START, kind="captcha", by="operator", note="Solved it."),),
    }
    odd = write_bundle(repo, changed(contents, attempt=attempt, trace={"characters_cut": 1200}))
    page = data_pages(repo)
    notes = [
        "Image not pinned",
        "Stand-in image",
        "Human help",
        "Truncated trace",
        "Unreviewed",
    ]
    for note in notes:
        assert note in page(f"attempts/{odd.run_id}").text
        assert note in page("providers/resend").text
        assert note not in page(f"attempts/{plain.run_id}").text + page().text
    assert "Few attempts" in page().text
    assert "Superseded protocol" in page(f"attempts/{odd.run_id}").text


@given(st.text("+-@ \n\"'`\\/*<>&;if0"))
def test_highlighting_changes_no_text(diff):
    marked = highlight_diff(diff, "send.js")
    assert html.unescape(re.sub("<[^>]*>", "", marked)) == diff.removesuffix("\n") + "\n"
    assert all(line.count("<i ") == line.count("</i>") for line in marked.split("\n"))


def test_a_failure_is_named_by_what_went_wrong_and_whose_it_was(repo):
    stories = {"postmark": ["failed"] * 3, "resend": ["leak", "engine-down", "passed"]}
    leak = add_study(repo, "one", stories)[3]
    page = data_pages(repo)
    assert "3 of 3 attempts" in page("studies/one").section("findings")
    assert page("providers/postmark").text.count("Not accepted by the provider") == 3
    assert "Key leaked The agent leaked" in page("providers/resend").text
    assert "Agent's harness error Live Key leaked" in page(f"attempts/{leak.run_id}").text
    for folder in ("", "providers/resend"):
        assert "secret-kept" not in page(folder).text
        assert "Agent's harness error Key leaked" in page(folder).text
    assert "What counts" in page().section("ranking")
    assert "Task run" not in page().section("ranking") and "not from this study alone" in page().text
    resend = next(row for row in page.table("rankings") if row["provider"] == "resend")
    assert (resend["harness_errors"], resend["agent_errors"]) == ("2", "1")


@pytest.mark.parametrize(
    ("passes", "sentence"),
    [
        ((3, 3, 3), "All 3 ranked providers tie, at 100%."),
        ((3, 1, 3), "Loops and Resend tie for first, at 100%."),
        ((1, 2, 1), "Nylas has the highest rate, with 2 of 3."),
    ],
)
def test_the_ranking_is_said_in_a_sentence_above_its_table(repo, passes, sentence):
    stories = [["passed"] * number + ["failed"] * (3 - number) for number in passes]
    add_study(repo, "one", dict(zip(("loops", "nylas", "resend"), stories, strict=True)))
    above = data_pages(repo)().section("ranking").partition("Rank Provider")[0]
    assert f"{sentence} This study does not separate the providers" in above
