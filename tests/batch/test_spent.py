"""A run ID that has run stays spent, whatever becomes of the work tree."""

import shutil
import subprocess
import threading

import pytest

from bench.archive.git import git
from bench.archive.repository import Repository
from bench.attempt.run import make_attempt
from bench.scripted.stage import Simulation
from bench.scripted.steps import Script
from tests.rehearsing import HONEST, delivered, host_for, invoke, invoke_json, job_for, script_options
from tests.study.helpers import commit_all, run_due
from tests.support import new_repository


def switch_branch(repo, run_id):
    git(repo.root, "switch", "--create", "results")
    commit_all(repo)
    git(repo.root, "switch", "main")
    return repo, "on the branch results", "git switch results"


def stash(repo, run_id):
    subprocess.run(["git", "stash", "--all"], cwd=repo.root, check=True)
    (repo.root / "note").touch()
    subprocess.run(["git", "stash", "--include-untracked"], cwd=repo.root, check=True)
    return repo, "in the commit", "git restore --source="


def delete_after_commit(repo, run_id):
    commit_all(repo)
    shutil.rmtree(repo.runs / run_id)
    return repo, "in the commit", "git restore --source="


def reset(repo, run_id):
    commit_all(repo)
    git(repo.root, "reset", "--hard", "HEAD~")
    return repo, "in the commit", "git restore --source="


def second_worktree(repo, run_id):
    git(repo.root, "worktree", "add", "--detach", str(repo.root.with_name("second")))
    return Repository(repo.root.with_name("second")), f"in the work tree {repo.root}", "bench --root"


def clean_all(repo, run_id):
    git(repo.root, "clean", "-xdf")
    return repo, "gone", "bench plan NAME --from trial"


def plan(repo, *options):
    invoke(repo, "plan", "trial", "resend", "--protocol", "1.0.0", *options)
    commit_all(repo)


@pytest.fixture(scope="module")
def after_one_run(tmp_path_factory):
    """To be copied. It is moved, so that a run ID's mark does not lead back to it."""
    folder = tmp_path_factory.mktemp("spent")
    repo = new_repository(folder / "benchmark")
    plan(repo, "--rehearse", "--agent", "script")
    (attempt,) = invoke_json(repo, "run", "--study", "trial", *script_options(folder))["attempts"]
    return repo.root.rename(folder / "kept"), attempt


@pytest.mark.parametrize(
    "move", [switch_branch, stash, delete_after_commit, reset, second_worktree, clean_all]
)
def test_it_never_runs_again_and_status_says_where_it_is(after_one_run, tmp_path, move):
    kept, attempt = after_one_run
    repo = Repository(shutil.copytree(kept, tmp_path / "benchmark"))
    run = ["run", "--study", "trial", *script_options(tmp_path)]
    here, place, command = move(repo, attempt["run_id"])
    before = delivered(here)
    assert place in invoke(here, *run, status=1).stderr
    assert (delivered(here), here.run_ids()) == (before, [])
    for arguments in (["status"], ["status", "trial"]):
        words = invoke(here, *arguments).stdout
        assert f"{attempt['run_id']} has run" in words and place in words
        assert f"Next: {command}" in words and "No attempt has run" not in words


@pytest.mark.parametrize("move", [switch_branch, stash, delete_after_commit, second_worktree])
def test_a_bundle_that_the_first_release_made_has_no_mark_and_is_found_too(repo, move):
    plan(repo)
    (bundle,) = run_due(repo, "trial")
    here, place, _ = move(repo, bundle.run_id)
    assert place in invoke_json(here, "status", "trial")["elsewhere"][bundle.run_id]
    assert run_due(here, "trial") == []


def test_of_two_worktrees_that_both_got_the_job_only_one_runs_it(repo):
    other = second_worktree(repo, None)[0]
    job = job_for(repo, Simulation(script=Script(name="test", text=HONEST)), "1.0.0")
    bundles = [make_attempt(each, host_for(each, "local"), job, threading.Event()) for each in (repo, other)]
    assert [bundle is not None for bundle in bundles] == [True, False]
    assert (delivered(other), invoke(other, "clean").stdout) == ([], "Nothing was left behind.\n")
