from functools import partial

import pytest

from bench import demo
from bench.archive.git import git
from bench.archive.init import init_repository
from bench.archive.repository import Repository
from bench.scripted.controls import control
from tests.drills.agents import keep_only
from tests.rehearsing import invoke, invoke_json


def with_one_drill(folder, categories):
    init_repository(folder, categories)
    keep_only(Repository(folder), "lost-reply", version="3.1.0")


@pytest.mark.slow
def test_the_demo_shows_each_outcome_with_its_page_and_leaves_the_tree_clean(repo, tmp_path, monkeypatch):
    # Each SDK has its own test, and these two meet every kind of staged mishap.
    monkeypatch.setattr(demo, "plan_study", partial(demo.plan_study, providers=["mailgun", "sendgrid"]))
    monkeypatch.setattr(demo, "DRILLED", [control("retries-blindly").provider])
    monkeypatch.setattr(demo, "COMPARED", ("resend",))
    monkeypatch.setattr(demo, "init_repository", with_one_drill)
    attempts = invoke_json(repo, "demo", env={"DOCKER_HOST": f"unix://{tmp_path}/none"})["attempts"]
    assert {attempt["outcome"] for attempt in attempts} == {"passed", "failed", "blocked", "harness-error"}
    for attempt in attempts:
        page = (repo.root / "build" / "demo" / "attempts" / attempt["run_id"] / "index.html").read_text()
        assert "Simulated" in page
    assert {drill["safe"] for attempt in attempts for drill in attempt["drills"]} == {True, False}
    records = Repository(repo.root / "build" / "demo-records")
    (row,) = invoke_json(records, "compare", "demo-experiment:none", "demo-experiment:draft-guide")[
        "providers"
    ]
    assert row["finding"] == "better"
    assert (
        repo.root / "build" / "demo" / "studies" / "demo-experiment" / "comparison" / "index.html"
    ).exists()
    ranked = invoke_json(records, "leaderboard", "demo-matrix")["models"]
    assert [(row["name"], row["rank"]) for row in ranked] == [("careful", 1), ("careless", 2)]
    assert "leaderboards/demo-matrix/index.html" in (repo.root / "build" / "demo" / "index.html").read_text()
    invoke(records, "verify")
    assert git(repo.root, "status", "--porcelain") == ""


def test_a_folder_that_is_not_the_demos_is_left_alone(repo):
    (repo.root / "out-records").mkdir()
    (repo.root / "out-records" / "mine").touch()
    assert "left alone" in invoke(repo, "demo", "--out", repo.root / "out", status=1).stderr
    assert (repo.root / "out-records" / "mine").exists()
