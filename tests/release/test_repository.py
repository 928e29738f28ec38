"""A benchmark repository that the first release's `bench init` made works without an edit.

`repository.tar.gz` holds what that command wrote, but for the manual's screenshot.
"""

import tarfile
from pathlib import Path

from bench.archive.git import git
from bench.archive.repository import Repository
from tests.rehearsing import invoke, invoke_json, script_options


def test_it_runs_verifies_and_builds(tmp_path):
    with tarfile.open(Path(__file__).with_name("repository.tar.gz")) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    repo = Repository(tmp_path / "old")
    git(repo.root, "init", "--initial-branch=main")
    git(repo.root, "add", ".")
    git(
        repo.root,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "--message",
        "Start",
    )

    plan = invoke_json(
        repo, "plan", "trial", "--rehearse", "--agent", "script", "--operator", "Test operator"
    )
    assert (plan["format"], plan["protocol"]["version"], len(plan["providers"])) == (1, "2.0.0", 7)
    (attempt,) = invoke_json(repo, "run", "resend", "--study", "trial", "--smoke", *script_options(tmp_path))[
        "attempts"
    ]
    assert attempt["outcome"] == "passed"
    assert invoke_json(repo, "verify")["ok"]
    assert "Warning" not in invoke(repo, "site", "build").stderr
    for page in (
        "method.html",
        "add-a-provider.html",
        f"attempts/{attempt['run_id']}/index.html",
        "feed.xml",
    ):
        assert (repo.root / "site" / page).exists()
    assert not (repo.root / "site" / "providers" / "twilio").exists()
    assert git(repo.root, "status", "--porcelain", "--untracked-files=no") == ""
