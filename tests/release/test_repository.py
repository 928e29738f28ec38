"""A benchmark repository that a release made works without an edit.

`half-run-N.tar.xz` holds what release N's `bench init` wrote, but for the manual's screenshot, and its
rehearsed study `half`: both smoke attempts are signed off, and only Postmark's repetitions have run.
Never edit or regenerate them.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from bench.archive.bundles import read_bundle
from bench.archive.git import git
from bench.archive.repository import Repository
from tests.rehearsing import invoke, invoke_json, script_options
from tests.study.helpers import commit_all
from tests.support import new_repository

HERE = Path(__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize(("release", "protocol"), [(1, "2.0.0"), (2, "2.1.0")])
def test_a_half_run_study_verifies_finishes_and_builds(tmp_path, release, protocol):
    with tarfile.open(HERE / f"half-run-{release}.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    repo = Repository(tmp_path / "old")
    git(repo.root, "init", "--initial-branch=main")
    git(repo.root, "config", "user.name", "Test operator")
    git(repo.root, "config", "user.email", "operator@example.invalid")
    commit_all(repo)
    assert [invoke_json(repo, "show", run_id)["outcome"] for run_id in repo.run_ids()] == ["passed"] * 5
    report = invoke_json(repo, "verify")
    assert (report["ok"], len(report["in_progress"]["half"])) == (True, 3)

    attempts = invoke_json(repo, "run", "--study", "half", *script_options(tmp_path))["attempts"]

    assert [(each["provider"], each["outcome"]) for each in attempts] == [("resend", "passed")] * 3
    report = invoke_json(repo, "verify", "--base", "main")
    assert (report["ok"], report["attempts"], report["in_progress"]) == (True, 8, {})
    plan = invoke_json(repo, "plan", "trial", "--rehearse", "--agent", "script")
    assert (plan["protocol"]["version"], len(plan["providers"])) == (protocol, 7)
    assert "Warning" not in invoke(repo, "site", "build").stderr
    for page in ("method.html", "feed.xml", *(f"attempts/{each}/index.html" for each in repo.run_ids())):
        assert (repo.root / "site" / page).exists()
    assert not (repo.root / "site" / "providers" / "twilio").exists()
    assert git(repo.root, "status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize(
    "left", [HERE / "unfinished", *sorted(HERE.parent.glob("formats/*/unfinished"))], ids=["1", "2", "3"]
)
def test_a_run_that_was_killed_under_a_release_resumes(tmp_path, left):
    repo = new_repository(tmp_path / "benchmark")
    private = shutil.copytree(left, repo.root / ".bench", ignore=shutil.ignore_patterns("seeds"))
    [batch] = (private / "batches").iterdir()
    begun, waiting = [order["run_id"] for order in json.loads(batch.read_text())["orders"]]

    attempts = invoke_json(repo, "run", "--resume")["attempts"]

    assert [attempt["run_id"] for attempt in attempts] == [begun, waiting]
    recovered, fresh = (read_bundle(repo.runs / run_id).contents for run_id in (begun, waiting))
    assert recovered.verdict.cause == "interrupted"
    assert recovered.stdout == "Sending.\nSent to recipient@redacted.invalid 200\n"
    assert [each.evidence.gateway.sends_forwarded for each in (recovered, fresh)] == [1, 1]
    assert invoke_json(repo, "verify")["ok"]
    assert not batch.exists()
    assert not (private / "journal" / begun).exists()
