"""`bench verify --base` and `bench submit`."""

import shlex
import shutil

import pytest

from bench.archive.git import git
from bench.archive.records import read_study
from tests import synthetic
from tests.study.helpers import cli, cli_json, commit_all, faults, rehash, says

STORIES = {"resend": ["passed", "failed", "passed"]}
BASE = ("--base", "main")


@pytest.fixture
def merged(repo):
    bundles = synthetic.add_study(repo, "autumn", STORIES, day=-9)
    commit_all(repo)
    git(repo.root, "switch", "--create", "proposal")
    return bundles


def new_study(repo, name="winter", stories=STORIES, **options):
    return synthetic.add_study(repo, name, stories, reviewer=None, **options)


@pytest.mark.parametrize("committed", [False, True])
def test_a_whole_study_passes_and_one_without_its_failure_does_not(repo, merged, committed):
    failed = new_study(repo)[2]
    cli(repo, "verify", *BASE)
    shutil.rmtree(failed.path)
    if committed:
        commit_all(repo)
    cli(repo, "verify")
    [message] = faults(repo, *BASE)
    assert failed.run_id in message and "is missing" in message


def test_a_merged_bundle_cannot_be_edited_even_consistently(repo, merged):
    (merged[1].path / "stderr.txt").write_text("tidied\n")
    rehash(merged[1].path)
    shutil.rmtree(repo.reviews / merged[1].run_id)
    cli(repo, "verify")
    messages = faults(repo, *BASE)
    assert says(messages, f"{merged[1].run_id}/stderr.txt", "edits it")
    assert says(messages, f"reviews/{merged[1].run_id}", "removes it")


def test_a_merged_study_cannot_vanish(repo, merged):
    shutil.rmtree(repo.root / "data")
    messages = faults(repo, *BASE)
    assert all(says(messages, f"runs/{bundle.run_id} is published") for bundle in merged)
    assert says(messages, "studies/autumn")


def test_a_frozen_version_cannot_be_thawed(repo, merged):
    (repo.catalog.folder("email") / "1.0.0/frozen.sha256").unlink()
    assert says(faults(repo, *BASE), "1.0.0/frozen.sha256", "new version")


def test_a_purge_is_the_one_way_to_remove_evidence(repo, merged):
    cli(repo, "withdraw", merged[1].run_id, "--purge", "--yes", "--reason", "It shows a home address.")
    cli(repo, "verify", *BASE)
    request = cli_json(repo, "submit")
    assert "delete the evidence of 1 attempt" in request["title"]
    assert says([(repo.root / request["body"]).read_text()], "deletes evidence", merged[1].run_id)
    assert git(repo.root, "ls-files", str(merged[1].path)).split() == [
        f"data/runs/{merged[1].run_id}/manifest.json"
    ]
    assert not git(repo.root, "status", "--porcelain")


@pytest.mark.parametrize(
    "name", ["bench/judge.py", ".github/workflows/x.yml", "protocols/notes", "bench.toml"]
)
def test_a_submission_holds_only_data(repo, merged, name):
    (repo.root / name).parent.mkdir(parents=True, exist_ok=True)
    with (repo.root / name).open("a") as file:
        file.write("# more\n")
    commit_all(repo)
    cli(repo, "verify", *BASE)
    new_study(repo)
    assert says(faults(repo, *BASE), name, "change of its own")


def test_a_submission_brings_no_maintainer_review_and_touches_no_other_attempt(repo, merged):
    own = new_study(repo)[1]
    assert (
        "cannot be submitted together"
        in cli(repo, "review", own.run_id, "--accept", "--reason", "Mine.").stderr
    )
    cli(repo, "withdraw", merged[1].run_id, "--reason", "A rival's pass.")
    messages = faults(repo, *BASE)
    assert says(messages, own.run_id, "maintainer's review")
    assert says(messages, merged[1].run_id, "outside this submission")


def test_what_the_base_gained_meanwhile_is_not_removed(repo):
    git(repo.root, "branch", "proposal")
    synthetic.add_study(repo, "autumn", STORIES, day=-9)
    commit_all(repo)
    git(repo.root, "switch", "proposal")
    new_study(repo)
    cli(repo, "verify", *BASE)


def test_a_newer_plan_on_the_base_does_not_stop_a_change_that_adds_none(repo):
    git(repo.root, "branch", "proposal")
    repo.studies.mkdir(parents=True)
    (repo.studies / "later-00000000.json").write_text('{"format": 99}')
    commit_all(repo)
    git(repo.root, "switch", "proposal")
    synthetic.add_attempt(repo)
    cli(repo, "verify", *BASE)


@pytest.mark.parametrize("base", ["nowhere", "--output=x", ""])
def test_an_unknown_base_says_what_to_give(repo, base):
    assert "another --base" in cli(repo, "verify", f"--base={base}", status=1).stderr


def test_submit_commits_one_study_and_leaves_the_rest(repo):
    new_study(repo, plan={"affiliation": "`@everyone` ![](https://example.invalid/x)"})
    new_study(repo, "spring", {"loops": ["passed", None, None]}, day=-5)
    (repo.root / "notes.txt").write_text("mine")
    assert "spring plans it" in cli(repo, "submit", status=1).stderr
    assert git(repo.root, "branch", "--show-current") == "main\n"

    request = cli_json(repo, "submit", "WINTER")
    assert git(repo.root, "branch", "--show-current").strip() == request["branch"]
    committed = git(repo.root, "diff", "--name-only", "main").split()
    assert all("resend" in name or "winter" in name for name in committed)
    assert read_study(repo, "winter").path.name in " ".join(committed)
    text = (repo.root / request["body"]).read_text()
    assert "| resend | 3 | 0 | 2 | 1 | 0 | 0 | 0 |" in text
    assert "Affiliation: `'@everyone' ![](https://example.invalid/x)`\n" in text
    assert shlex.split(request["commands"][1])[-1] == request["body"]
    assert cli_json(repo, "submit", "winter") == request


def test_submit_with_nothing_new_says_so(repo):
    assert "nothing to submit" in cli(repo, "submit", status=1).stderr


def test_a_second_submission_does_not_take_the_first_along(repo):
    cli(repo, "plan", "a1", "resend")
    cli(repo, "plan", "b1", "resend")
    cli(repo, "submit", "a1")
    assert "`git switch --detach main`" in cli(repo, "submit", "b1", status=1).stderr
    git(repo.root, "switch", "--detach", "main")
    cli(repo, "submit", "b1")
    [committed] = git(repo.root, "diff", "--name-only", "main").split()
    assert committed.startswith("data/studies/b1-")


def test_submit_leaves_no_rules_behind(repo):
    cli(repo, "protocol", "new", "resend")
    cli(repo, "protocol", "freeze", "resend")
    cli(repo, "plan", "winter", "resend")
    assert "protocols/ has changes" in cli(repo, "submit", status=1).stderr


def test_a_new_plan_in_format_1_is_refused(repo, merged):
    new_study(repo, format=1)
    [message] = faults(repo, *BASE)
    assert "new plan in format 1" in message and "bench plan NAME --from winter" in message


def test_a_format_1_attempt_is_accepted_only_in_a_merged_format_1_study(repo, merged):
    bundles = new_study(repo, format=1)
    git(repo.root, "switch", "main")
    git(repo.root, "add", "data/studies")
    git(repo.root, "commit", "--message", "Plan")
    git(repo.root, "switch", "--create", "old-study")
    assert bundles[0].attempt.format == 1
    cli(repo, "verify", *BASE)
    loose = synthetic.add_attempt(repo, format=1)
    [downgraded, *_] = new_study(repo, "spring", format=1, plan={"format": 3}, day=3)
    messages = faults(repo, *BASE)
    assert all(says(messages, each.run_id, "new attempt in format 1") for each in (loose, downgraded))
