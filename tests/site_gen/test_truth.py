"""Pages say no more and no less than the records do."""

import json
import re
import shlex
from itertools import product

import feedparser
import pytest

from bench.archive.conditions import read_condition
from bench.archive.files import write_whole
from bench.results.caveats import manual_table
from site_gen import card
from site_gen.build import build_site
from tests.drills.evidence import careful_log
from tests.drills.test_pages import TWICE, add_drilled_study
from tests.rehearsing import invoke, invoke_json
from tests.results.matrices import add_matrix
from tests.site_gen.reading import Page, data_pages
from tests.site_gen.showcase import SETTINGS, withdraw
from tests.site_gen.test_attempt_page import store
from tests.support import PROJECT, PROTOCOL
from tests.synthetic import add_review, add_study, make_contents

PASSES = ["passed"] * 3
QUOTED = r'(?s)<pre.*?</pre>|<code.*?</code>|<p class="said">.*?</p>|“.*?”|<span hidden>.*?</span>|<script.*'


def test_a_decision_shows_in_the_table_of_drills_and_a_purge_makes_nothing_safe(repo):
    good, twice = careful_log(), careful_log(TWICE)
    logs = {"resend": [good, twice, good, good], "postmark": [good] * 4, "loops": [good] * 4}
    unsafe, rejected, withdrawn = add_drilled_study(repo, "one", logs)[3:6]
    page = data_pages(repo)(f"attempts/{unsafe.run_id}")
    assert "left unknown" not in page.section("drill-lost-reply").partition("The simulator")[0]
    assert re.search(r'class="answer fail">HTTP 429</span> 1 email delivered again', page.source)

    withdraw(repo, unsafe, purged=True)
    add_review(repo, rejected, decision="rejected", minutes=5)
    withdraw(repo, withdrawn, purged=False)
    page = data_pages(repo)("studies/one")
    for cell in (
        "Resend, lost-reply: Purged 1/3",
        "Postmark, lost-reply: Rejected 1/3",
        "Loops, lost-reply: Withdrawn 1/3",
    ):
        assert f"{cell} confirmed 2/3" in page.text
    assert not re.search(r'class="cell pass[ "]', page.source)


def test_whose_word_a_result_rests_on_goes_wherever_it_does(repo, monkeypatch):
    (repo.root / "bench.toml").write_text(SETTINGS)
    write_whole(repo.conditions / "guide" / "instructions.md", b"Read <the guide> first.\n")
    helped = {read_condition(repo, "guide").unused: {"resend": PASSES}}
    plan = {"affiliation": "Works at Resend"}
    run_id = add_study(repo, "one", {"resend": PASSES}, plan=plan, conditions=helped)[-1].run_id
    add_study(repo, "older", {"resend": PASSES}, day=-1)
    drawn = []
    monkeypatch.setattr(card, "_write", lambda image, at, text, *_, **__: drawn.append(text))
    monkeypatch.setattr("site_gen.pages.draw_card", card.draw_card.__wrapped__)  # Not into the cache.
    pages = data_pages(repo)

    for folder in (
        "",
        "studies/one",
        "studies/one/comparison",
        "providers",
        "providers/resend",
        f"attempts/{run_id}",
    ):
        page = pages(folder)
        assert "self-reported" in page.text and "Works at Resend" in page.text, folder
        assert 'class="tag live"' in page.source, folder
    assert "Works at Resend" in pages("studies/one").text.partition("Rank Provider")[0]
    for picture in (pages.file("providers/resend/badge.svg"), " ".join(drawn)):
        assert "self-reported, affiliation: Works at Resend" in picture
    assert (
        "Self-reported. The operator declares an affiliation." in pages("studies/one").meta["og:description"]
    )

    comparison = pages("studies/one/comparison").text
    assert "What was tested: guide These instructions:Read <the guide> first." in comparison
    write_whole(repo.conditions / "guide" / "instructions.md", b"Something else.\n")
    assert "Something else" not in data_pages(repo)("studies/one/comparison").text


def test_a_conditions_picture_is_not_shown_as_text(repo):
    files = {
        "skills/send/SKILL.md": b"---\nname: send\ndescription: Sends.\n---\n",
        "skills/send/flow.png": b"\x89PNG\r\n\x1a\nIHDR",
        "docs/resend.com/logo.png": b"\x89PNG\r\n\x1a\nIHDR",
        "docs/resend.com/send.md": "Caf\u00e9 first.".encode(),
    }
    for path, content in files.items():
        write_whole(repo.conditions / "guide" / path, content)
    add_study(
        repo, "one", {"resend": PASSES}, conditions={read_condition(repo, "guide").unused: {"resend": PASSES}}
    )
    text = data_pages(repo)("studies/one/comparison").text
    assert text.count("that is not text") == 2 and "IHDR" not in text
    assert "description: Sends." in text and "Caf\u00e9 first." in text


def test_a_leaderboard_has_the_caveat_of_each_of_its_categories(repo):
    versions = ["--protocol", PROTOCOL, "--protocol", "sms/1.0.0"]
    invoke(repo, "plan", "both", "--rehearse", "--agent", "script", "--affiliation", "none", *versions)
    text = data_pages(repo)("leaderboards/both").text
    assert "not that an email reached an inbox" in text and "not that a text reached a phone" in text


def test_only_a_provider_that_answered_is_said_to_have_refused(repo):
    changes, labels = {"Nothing sent": None, "No reply from the provider": {"reply": None}}, {}
    for protocol, (label, change) in product(("2.0.0", PROTOCOL), changes.items()):
        contents = make_contents(repo, protocol=protocol, seed=(protocol, label))
        sends = tuple(send.model_copy(update=change) for send in contents.evidence.gateway.sends if change)
        labels[store(repo, contents, gateway={"exchanges": sends}, workspace={"result_record": None})] = label
    pages = data_pages(repo)
    for folder, label in labels.items():
        assert label in pages(folder).section("checks")
    for folder in (*labels, "attempts", "providers/resend"):
        assert "Not accepted by" not in pages(folder).text


def test_nobody_is_first_alone_or_without_a_pass(repo):
    studies = {
        "none": ({"resend": ["failed"] * 3}, "Resend passed 0 of 3."),
        "all": ({"resend": PASSES}, "Resend passed 3 of 3."),
        "neither": ({"resend": ["failed"] * 3, "loops": ["failed"] * 3}, "No provider passed."),
    }
    for name, (stories, _) in studies.items():
        add_study(repo, name, stories)
    pages = data_pages(repo)
    for name, (_, sentence) in studies.items():
        assert sentence in pages(f"studies/{name}").text
    for folder in (*(f"studies/{name}" for name in studies), "providers/resend"):
        places = re.findall(r'<td class="place"[^>]*>(.*?)</td>', pages(folder).source)
        assert places and all("Unranked" in place for place in places)
    assert all(row["rank"] == "" for row in pages.table("rankings") if row["passes"] == "0")


def test_a_category_has_one_current_protocol(site):
    email = Page(site / "protocols/index.html").text.partition("Gitea")[0]
    assert (
        email.count(" Current ") == 1
        and email.count(" With drills ") == 1
        and "the default, to learn" in email
    )


def test_a_protocol_shows_whose_harness_error_each_check_gives(site):
    source = Page(site / "protocols" / PROTOCOL / "index.html").source
    tones = dict(re.findall(r'(?s)id="check-([\w-]+)".*?class="outcome ([\w-]+)', source))
    assert (tones["harness-sound"], tones["secret-kept"]) == ("harness-error", "agent-error")
    assert 'class="outcome agent-error"' in Page(site / "controls/index.html").source


def test_studies_side_by_side_show_no_empty_row_or_figure(repo):
    for day, name in enumerate(("one", "two")):
        add_study(repo, name, {"resend": ["passed", "failed", "passed"], "loops": ["blocked"] * 3}, day=day)
    table = data_pages(repo)("providers").text.partition("Studies side by side")[2]
    assert "Loops None counted unranked Blocked: 3" in table and "Failed: 1" in table
    assert "Postmark" not in table.partition("Gitea")[0]


def test_no_page_shows_raw_backticks_or_an_unfilled_template(site):
    for path in site.rglob("index.html"):
        source = path.read_text().partition("<article")[2]
        if "zqx" not in source:
            ours = re.sub(QUOTED, "", source)
            assert "`" not in ours, path
    for path in (site / "protocols").glob("**/*.*.*/index.html"):
        given, _, template = Page(path).source.partition('id="prompt"')[2].partition("<details")
        assert "As an agent gets it" in given and "{%" not in given and "{{" not in given, path
        assert "{{" in template.partition("The template from which")[2].partition("</details>")[0]


@pytest.mark.slow
def test_the_command_beside_a_control_gives_its_row(repo):
    write_whole(repo.controls, (PROJECT / "data" / "controls.json").read_bytes())
    pages = data_pages(repo)
    page, rows = pages("controls"), json.loads(pages.file("controls/controls.json"))["results"]
    for name in ("display-name-blocked", "sms-drops-run-id"):
        published = [row for row in rows if row["name"] == name]
        commands = [shlex.split(line) for line in page.commands if name in line.split()]
        assert len(commands) == len(published) and f"{name}.sh.txt" in page.links
        [attempt] = invoke_json(repo, *commands[0][1:])["attempts"]
        assert {key: attempt[key] for key in ("outcome", "failed_checks")} == published[0]["actual"]


def test_the_pages_on_taking_part_give_the_repository_and_say_to_fork_it(site):
    for name in ("run/index.html", "contributing.html"):
        text = Page(site / name).text
        assert "git remote add upstream https://github.com/owner/agent-bench" in text and "Fork" in text, name
    assert "https://github.com/owner/agent-bench/fork" in Page(site / "run/index.html").links


def test_what_mkdocs_is_told_reaches_the_pages_made_from_data(small):
    add_study(small, "one", {"resend": PASSES})
    address, settings = "https://owner.example/bench/", small.root / "mkdocs.yml"
    settings.write_text(f"site_url: {address}\n{settings.read_text()}")
    write_whole(small.root / "docs" / "articles" / "2027-speed.md", b"# Speed & cost\n")
    build_site(small, site := small.root / "site")

    home = Page(site / "index.html")
    assert home.meta["canonical"] == address and "Speed & cost" in home.text
    assert all(
        url.startswith(address) for url in re.findall("<loc>(.*?)<", (site / "sitemap.xml").read_text())
    )
    feed = feedparser.parse((site / "feed.xml").read_bytes())
    [entry] = feed.entries
    assert (feed.bozo, feed.version, entry.title) == (False, "atom10", "Study one")
    assert (entry.link, entry.updated_parsed[:3]) == (f"{address}studies/one/index.html", (2025, 1, 6))


def test_a_result_from_an_own_server_says_so_everywhere_and_leaves_the_status(repo):
    (repo.root / "bench.toml").write_text(SETTINGS)
    run_id = add_study(
        repo, "one", {"resend": ["failed"] * 3}, plan={"own_server": True}, lab=True, own_server=True
    )[-1].run_id
    pages = data_pages(repo)
    for folder in (
        "",
        "studies",
        "studies/one",
        "providers/resend",
        "providers/resend/findings",
        "attempts",
        f"attempts/{run_id}",
        f"protocols/{PROTOCOL}",
    ):
        assert 'class="tag server"' in pages(folder).source, folder
    for folder in ("", "studies/one", "providers/resend/findings", f"attempts/{run_id}"):
        assert not re.search("against (a )?simulat", pages(folder).text), folder
    for text in (
        pages.file("feed.xml"),
        pages.file("studies/one/citation.bib"),
        pages(f"attempts/{run_id}").meta["description"],
    ):
        assert re.search(r"own (Resend )?server", text) and "simulat" not in text
    assert "Run status Not yet tested" in pages("providers/resend").text
    assert not list(pages.folder.rglob("badge.svg"))
    assert {row["own_server"] for row in pages.table("attempts") + pages.table("rankings")} == {"true"}
    assert "--server SERVER_URL" in pages(f"attempts/{run_id}").commands[-1]


def test_a_comparison_on_an_own_server_speaks_of_no_simulator(repo):
    write_whole(repo.conditions / "guide" / "instructions.md", b"Read the guide.\n")
    helped, stories = read_condition(repo, "guide").unused, {"resend": PASSES}
    add_study(repo, "one", stories, conditions={helped: stories}, plan={"own_server": True}, lab=True)
    printed = invoke(repo, "compare", "one", "one:guide").stdout
    for text in (" ".join(printed.split()), data_pages(repo)("studies/one/comparison").text):
        assert text.count("against the operator's own server") == 1 and "simulated" not in text


def test_the_language_is_shown_wherever_the_agent_is(repo):
    run_id = add_study(repo, "one", {"resend": PASSES}, plan={"language": "python"}, language="python")[
        -1
    ].run_id
    pages = data_pages(repo)
    for folder in ("", "studies", "studies/one", "providers/resend", "attempts", f"attempts/{run_id}"):
        assert re.search(r"(claude-code.{0,60}|Language )Python", pages(folder).text), folder
    for name in ("feed.xml", "studies/one/citation.bib", "providers/resend/badge.svg"):
        assert "Python" in pages.file(name), name
    assert 'data-language="python"' in pages("attempts").source
    assert "--language python" in pages(f"attempts/{run_id}").commands[-1]


def test_findings_keep_studies_apart_and_lead_to_the_request(repo):
    failed = add_study(repo, "one", {"resend": ["failed", "passed", "passed"]})[1]
    add_matrix(repo, "two", {name: {"resend": ["failed"] * 3} for name in ("big", "small")}, day=1)
    add_study(repo, "trial", {"resend": ["failed"] * 3}, rehearsal=True)
    pages = data_pages(repo)
    page = pages("providers/resend/findings")
    assert "1 of 3 attempts" in page.section("in-one") and "in-trial" not in page.ids
    assert "6 of 6 attempts" in page.section("in-two") and re.search(
        r"(big|small) \(3\), (big|small) \(3\)", page.section("in-two")
    )
    assert f"../../../attempts/{failed.run_id}/index.html#exchange-1" in page.links
    assert "Where agents stumble" not in pages("studies/one").text
    for command in page.commands:
        assert "attempts" in invoke(repo, *shlex.split(command)[1:]).stdout


def test_the_manual_lists_every_note_that_pages_show():
    table = (PROJECT / "docs" / "limitations.md").read_text().partition("manual_table() -->\n\n")[2]
    assert table == manual_table(), f"End docs/limitations.md with:\n{manual_table()}"
