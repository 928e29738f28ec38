"""From a plan to the site with the real runner, between clones of a bare repository."""

import shlex
import shutil
import subprocess
from collections import Counter
from datetime import datetime, timedelta

import pytest

from bench.archive.git import git
from bench.archive.init import init_repository
from bench.archive.repository import Repository
from tests.study.helpers import cli, cli_json, commit_all, copy_bundle, faults, forge, says, state

pytestmark = pytest.mark.slow

BASE = ("--base", "origin/main")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    top = tmp_path_factory.mktemp("publication")
    git(top, "init", "--bare", "--initial-branch=main", "origin.git")

    def make(name, *settings):
        people = [f"user.name=Test {name}", f"user.email={name}@example.invalid"]
        git(top, "clone", *(f"--config={setting}" for setting in (*people, *settings)), "origin.git", name)
        return Repository(top / name)

    founder = make("founder")
    init_repository(founder.root)
    git(founder.root, "switch", "--force-create", "main")
    commit_all(founder, "Start")
    git(founder.root, "push", "origin", "main")
    return make


def run(repo, study, *flags, script="bare-fetch"):
    options = "--study", study, "--sandbox", "local", "--script", script
    return cli_json(repo, "run", *options, *flags)["attempts"]


def submit(repo):
    request = cli_json(repo, "submit")
    subprocess.run(shlex.split(request["commands"][0]), cwd=repo.root, check=True, capture_output=True)
    return request["branch"]


@pytest.fixture(scope="module")
def submissions(clone, tmp_path_factory):
    """Two contributors' branches. The first has two passes and a failure, each from its own shard."""
    idle = tmp_path_factory.mktemp("scripts") / "idle.sh"
    idle.write_text("exit 0\n")
    first, second = clone("first"), clone("second", "core.autocrlf=true")
    plan = cli_json(first, "plan", "winter", "resend", "--rehearse", "--agent", "script")
    run(first, "winter", "--smoke")
    cli(first, "review", "--study", "winter", input="a\nThe harness worked.\n")
    scripts = "bare-fetch", idle, "bare-fetch"
    shards = [run(first, "winter", "--shard", f"{n}/3", script=script) for n, script in enumerate(scripts, 1)]
    cli(second, "plan", "spring", "loops", "--rehearse", "--agent", "script", "--protocol", "1.0.0")
    run(second, "spring", script=idle)
    return {"first": first, "plan": plan, "shards": shards, "branches": [submit(first), submit(second)]}


@pytest.fixture
def proposal(submissions, tmp_path):
    """A copy of the first contributor's clone, to tamper with."""
    return Repository(shutil.copytree(submissions["first"].root, tmp_path / "copy"))


def test_three_shards_run_each_planned_attempt_exactly_once(submissions):
    ran = Counter(attempt["run_id"] for shard in submissions["shards"] for attempt in shard)
    assert ran == {a["run_id"]: 1 for a in submissions["plan"]["attempts"] if a["repetition"]}
    assert [len(shard) for shard in submissions["shards"]] == [1, 1, 1]
    assert run(submissions["first"], "winter") == []


def test_two_submissions_are_verified_merged_reviewed_and_built(clone, submissions, tmp_path):
    maintainer = clone("maintainer", "core.autocrlf=true")
    for branch in submissions["branches"]:
        git(maintainer.root, "switch", branch)
        cli(maintainer, "verify", "--base", "main")
        git(maintainer.root, "switch", "main")
        git(maintainer.root, "merge", "--no-ff", "--no-edit", branch)
    git(maintainer.root, "push", "origin", "main")
    assert not state(maintainer, "winter").reviewed

    cli(maintainer, "review", "--study", "winter", input="a\nSound.\na\nSound.\nr\nIn doubt.\n")
    reviews = submit(maintainer)
    cli(maintainer, "verify", *BASE)
    git(maintainer.root, "switch", "main")
    git(maintainer.root, "merge", reviews)
    study = state(maintainer, "winter")
    assert study.complete and study.reviewed and not study.self_reviewed
    assert [attempt.passed for attempt in study.attempts] == [True, False, False]

    cli(maintainer, "site", "build", "--out", tmp_path / "site")
    pages = [str(path) for path in (tmp_path / "site").rglob("index.html")]
    assert len(maintainer.run_ids()) == 5 and all(says(pages, run_id) for run_id in maintainer.run_ids())


def test_deleting_the_failed_attempt_is_refused(submissions, proposal):
    [failed] = submissions["shards"][1]
    assert failed["outcome"] != "passed"
    shutil.rmtree(proposal.runs / failed["run_id"])
    commit_all(proposal)
    assert says(faults(proposal, *BASE), failed["run_id"], "is missing")


def test_editing_a_merged_bundle_is_refused(submissions, proposal):
    run_id = submissions["shards"][0][0]["run_id"]
    forge(proposal.runs / run_id / "attempt.json", lambda attempt: attempt.update(coding_seconds=0.1))
    assert says(faults(proposal, "--base", "HEAD"), run_id, "edits it")


def test_a_pass_copied_over_the_failure_is_refused(submissions, proposal):
    passed, failed = (shard[0]["run_id"] for shard in submissions["shards"][:2])
    shutil.rmtree(proposal.runs / failed)
    copy = copy_bundle(proposal.runs / passed, failed)

    def disguise(attempt):
        attempt["study"]["repetition"] = 2
        for moment in ("started_at", "ended_at"):
            attempt[moment] = (datetime.fromisoformat(attempt[moment]) + timedelta(seconds=1)).isoformat()

    forge(copy / "attempt.json", disguise)
    [message] = faults(proposal, *BASE)
    assert passed in message and failed in message and "copy" in message


def test_a_rehearsal_flagged_live_is_refused(submissions, proposal):
    run_id = submissions["shards"][0][0]["run_id"]
    forge(proposal.runs / run_id / "attempt.json", lambda attempt: attempt.update(rehearsal=False))
    assert says(faults(proposal, *BASE), run_id, "names a simulator")
