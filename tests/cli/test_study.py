import shutil

import pytest

from bench.agents import adapter
from bench.archive.records import read_studies
from tests import synthetic
from tests.study.helpers import cli, cli_json, commit_all, faults, run_due
from tests.support import PROVIDERS, new_repository


def test_a_plan_fixes_everything_by_default(repo):
    plan = cli_json(repo, "plan", " Winter-2026 ")
    cli_agent = adapter("claude-code")
    assert (plan["name"], plan["operator"], plan["rehearsal"]) == ("winter-2026", "Test operator", False)
    assert (plan["cli_version"], plan["model"]) == (cli_agent.version, cli_agent.default_model)
    assert [ref["name"] for ref in plan["providers"]] == PROVIDERS and len(plan["attempts"]) == 28
    cli(repo, "verify")


def test_the_first_protocol_has_no_smoke_attempt(repo):
    plan = cli_json(repo, "plan", "winter", "Resend,loops", "resend", "--protocol", "1.0.0")
    assert [(a["provider"], a["repetition"]) for a in plan["attempts"]] == [("resend", 1), ("loops", 1)]
    assert plan["next"]["command"] == "bench run --study winter"


def test_from_repeats_a_study_with_another_agent_or_model(repo):
    first = cli_json(repo, "plan", "a", "loops", "--repeat", "5", "--model", "one", "--affiliation", "none")
    other_model = cli_json(repo, "plan", "b", "--from", "A", "--model", "two")
    other_agent = cli_json(
        repo, "plan", "c", "--from", "a", "--agent", "Codex", "--operator", "Another operator"
    )
    for plan in (other_model, other_agent):
        assert all(plan[field] == first[field] for field in ("protocol", "providers", "repetitions"))
    assert (other_model["model"], other_model["affiliation"]) == ("two", "none")
    assert (other_agent["model"], other_agent["affiliation"]) == (
        adapter("codex").default_model,
        "not stated",
    )
    cli(repo, "verify")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["WINTER"], "exists"),
        (["../x"], "cannot name a study"),
        (["index.html"], "cannot name a study"),
        (["x", "resnd"], "Did you mean resend"),
        (["x", "--repeat", "2"], "3 to 100"),
        (["x", "--repeat", "1000000"], "3 to 100"),
        (["x", "--agent", "script"], "--rehearse"),
        (["x", "--agent", "nobody"], "no agent"),
        (["x", "--from", "wintr"], "Did you mean winter"),
        (["x", "--operator", " "], "--operator is empty"),
    ],
)
def test_a_bad_plan_says_why_and_writes_nothing(repo, arguments, words):
    cli(repo, "plan", "winter")
    assert words in cli(repo, "plan", *arguments, status=1).stderr
    assert list(read_studies(repo)) == ["winter"]


def test_a_draft_can_be_planned_for_a_rehearsal_only(repo):
    max(repo.catalog.folder("email").glob("providers/loops/*.sha256")).unlink()
    assert "draft" in cli(repo, "plan", "winter", status=1).stderr
    cli(repo, "plan", "winter", "--rehearse")


def test_two_studies_of_one_name_stay_apart(repo, tmp_path):
    cli(repo, "plan", "winter", "resend")
    shutil.copy(cli_json(new_repository(tmp_path / "other"), "plan", "winter", "loops")["path"], repo.studies)
    first, second = read_studies(repo)
    assert first == "winter" and second.startswith("winter-")
    assert cli_json(repo, "status", first)["providers"][0]["provider"] == "resend"
    assert cli_json(repo, "status", second)["providers"][0]["provider"] == "loops"
    cli(repo, "verify")
    (repo.root / "bench.toml").write_text('[site]\nfeatured_study = "wintre"\n')
    assert "needs another featured_study" in faults(repo)[0]


@pytest.mark.parametrize("command", ["status", "submit"])
def test_two_studies_at_once_are_misuse(repo, command):
    assert "Name one study" in cli(repo, command, "trial", "--study", "other", status=2).stderr


def test_reviewing_a_study_by_its_name_suggests_the_option(repo):
    cli(repo, "plan", "trial")
    assert "bench review --study trial" in cli(repo, "review", "Trial", status=1).stderr


def test_status_leads_from_the_plan_to_the_site(repo):
    def step():
        return cli_json(repo, "status")["next"]["command"]

    assert step().startswith("bench plan")
    synthetic.add_study(repo, "winter", {"resend": [None] * 3})
    for folder in (repo.runs, repo.reviews):
        shutil.rmtree(folder)
    assert step() == "bench run --study winter --smoke"
    [smoke] = run_due(repo, "winter", smoke=True)
    assert step() == "bench review --study winter"
    cli(repo, "review", "--study", "winter", "--accept", "--reason", "Sound.")
    report, cost = cli_json(repo, "status", "Winter"), smoke.attempt.usage.cost_usd
    assert (report["planned"], report["done"], report["reviewed"]) == (3, 0, 0)
    assert (report["cost_usd"], report["cost_to_come_usd"]) == pytest.approx((cost, 3 * cost))
    assert step() == "bench run --study winter"
    run_due(repo, "winter")
    assert step() == "bench submit winter"
    commit_all(repo)
    assert step() == "bench review --study winter"
    cli(repo, "review", "--study", "winter", "--accept", "--reason", "Sound.")
    assert step() == "bench submit winter"
    commit_all(repo)
    assert step() == "bench site build"


def test_status_lists_attempts_outside_a_study_and_never_calls_an_unknown_cost_zero(repo):
    bundle = synthetic.add_attempt(repo, story="blocked", rehearsal=True)
    [row] = [line for line in cli(repo, "status").stdout.splitlines() if bundle.run_id in line]
    assert row.split()[1:4] == ["rehearsal", "blocked", "unreviewed"]
    synthetic.add_study(repo, "old", {"resend": ["timeout"], "loops": [None]}, protocol="1.0.0")
    assert "Cost so far: unknown" in cli(repo, "status", "old").stdout
