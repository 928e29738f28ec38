"""`bench publish`, as one person at a terminal uses it."""

import pytest

from bench.agents import adapter
from bench.archive.git import git
from bench.batch import publish
from bench.batch.readiness import ReadinessCheck
from bench.batch.runner import BatchResult
from bench.made_up import make_up
from tests import synthetic
from tests.rehearsing import delivered
from tests.study.helpers import cli, run_due, state

ACCEPT = "a\nIt is sound.\n"


@pytest.mark.slow
def test_a_rehearsed_study_is_published_in_three_sittings_and_nothing_runs_twice(repo):
    cli(repo, "plan", "trial", "resend", "--rehearse", "--agent", "script", "--operator", "Another name")
    (repo.root / "notes.txt").write_text("mine")
    command = "publish", "Trial", "--sandbox", "local", "--script", "bare-fetch"
    first = cli(repo, *command, status=1)
    assert "Witnessed requests" in first.stdout
    assert "`bench publish trial --sandbox local` goes on" in first.stderr
    assert len(repo.run_ids()) == 1
    assert "2 attempts still to review" in cli(repo, *command, input=ACCEPT * 2 + "q\n", status=1).stderr
    last = cli(repo, *command, input=ACCEPT + "r\nIn doubt.\n")
    assert "resend: 2 of 3 passed\ntrial is committed, and self-reviewed." in last.stdout

    study = state(repo, "trial")
    assert study.reviewed and study.self_reviewed and sorted(delivered(repo)) == sorted(study.run_ids)
    assert git(repo.root, "status", "--porcelain", "--branch") == "## main\n?? notes.txt\n"
    head = git(repo.root, "rev-parse", "HEAD")
    cli(repo, *command)
    assert git(repo.root, "rev-parse", "HEAD") == head


@pytest.fixture
def live(repo, monkeypatch):
    """A live study, whose attempts are made up. Their outcomes are taken from the returned list."""
    stories = []

    def made_up_run(repository, options, _progress, confirm):
        if confirm:
            confirm()
        del stories[: len(run_due(repository, options.study, stories, smoke=options.smoke))]
        return BatchResult()

    monkeypatch.setattr(publish, "run_batches", made_up_run)
    monkeypatch.setattr(publish, "study_readiness", lambda *_: [ReadinessCheck("resend", "ready", "Yes.")])
    cli(repo, "plan", "winter", "resend", "--protocol", "2.0.0")
    monkeypatch.setattr(synthetic, "CLI_VERSION", state(repo, "winter").entry.spec.cli_version)
    return stories


def test_nothing_live_starts_unasked(repo, live):
    assert "not confirmed" in cli(repo, "publish", "winter", input="n\n", status=1).stderr
    assert not repo.run_ids()


@pytest.mark.parametrize(("answer", "rate"), [("y", "3 of 3"), ("n", "2 of 2")])
def test_a_replacement_is_offered_before_the_review_closes_the_study(repo, live, answer, rate):
    live += ["passed", "engine-down"]
    done = cli(repo, "publish", "winter", "--yes", input=f"{ACCEPT}{answer}\n{ACCEPT * 4}")
    assert "The engine is down" in done.stderr and f"resend: {rate} passed" in done.stdout


@pytest.mark.parametrize(("story", "typed"), [("engine-down", ""), ("failed", "r\nThe key is wrong.\n")])
def test_a_bad_smoke_attempt_stops_it_until_the_next_start(repo, live, story, typed):
    live.append(story)
    assert "Fix the cause" in cli(repo, "publish", "winter", "--yes", input=typed, status=1).stderr
    assert len(repo.run_ids()) == 1
    cli(repo, "publish", "winter", "--yes", input=ACCEPT * 4)
    assert len(repo.run_ids()) == 5


def test_a_fault_is_found_before_anything_is_spent(repo, live):
    (repo.root / "data/stray.txt").write_text("")
    assert "data/stray.txt" in cli(repo, "publish", "winter", "--yes", status=1).stderr
    assert not repo.run_ids()


@pytest.mark.parametrize(
    ("line", "is_committed"),
    [
        ('endpoint = "http://localhost:11434/v1"', True),
        ('endpoint = "http://localhost.corp.example/v1"', False),
        (f"# {make_up(adapter('claude-code').service.credentials[0].shape)}", False),
    ],
    ids=["loopback", "private address", "key"],
)
def test_all_are_accepted_at_once_and_harmless_settings_go_along(repo, live, line, is_committed):
    with (repo.root / "bench.toml").open("a") as file:
        file.write(f'[models.mine]\nagent = "opencode"\n{line}\n')
    cli(repo, "publish", "winter", "--yes", input=f"{ACCEPT}r\nIn doubt.\nall\nThey agree.\n")
    decisions = [(each.review.decision, each.review.reason) for each in state(repo, "winter").attempts]
    assert decisions == [("rejected", "In doubt."), *[("accepted", "They agree.")] * 2]
    assert ("[models.mine]" in git(repo.root, "show", "HEAD:bench.toml")) == is_committed


def test_it_names_the_rules_that_a_push_would_leave_behind(repo, live):
    cli(repo, "protocol", "new", "loops")
    assert "not committed: protocols" in cli(repo, "publish", "winter", "--yes", input=ACCEPT * 4).stderr


def test_readiness_names_all_that_a_live_study_lacks(repo):
    cli(repo, "plan", "winter", "resend")
    unset = dict.fromkeys(["RESEND_API_KEY", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
    words = cli(repo, "publish", "winter", "--yes", status=1, env=unset).stderr
    assert all(part in words for part in ("Nothing was started", "RESEND_API_KEY", "ANTHROPIC_API_KEY"))
