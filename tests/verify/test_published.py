"""No later change improves a published result, moves its address or stops the site."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from bench.archive.git import git
from bench.archive.records import add_note, read_studies, read_study
from bench.archive.repository import Repository
from bench.model.review import Regrade
from bench.model.study import replacement_id
from tests import synthetic
from tests.study.helpers import cli, cli_json, commit_all, faults, forge, run_due, says

BASE = ("--base", "main")
INCONCLUSIVE = {"outcome": "harness-error", "counts": False, "party": "harness"}


def study_ending_in(repo, story, name="winter", **options):
    stories = {"resend": ["passed", "passed", story]}
    return synthetic.add_study(repo, name, stories, reviewer=None, **options)


def regrade(repo, bundle, hours, later=0, **invented):
    note = Regrade(
        run_id=bundle.run_id,
        manifest_sha256=bundle.manifest_sha256,
        at=bundle.attempt.ended_at + timedelta(hours=hours),
        by=synthetic.MAINTAINER,
        reason="Misread.",
        provider=Repository(repo.root)
        .catalog.provider("resend", bundle.attempt.provider.revision + later)
        .ref,
        verdict=bundle.contents.verdict.model_copy(update=invented),
    )
    return add_note(repo, note)


def replace_by_a_pass(repo, bundle):
    link = bundle.attempt.study.model_copy(update={"replaces": bundle.run_id})
    at = bundle.attempt.ended_at + timedelta(days=1)
    return synthetic.add_attempt(repo, run_id=replacement_id(bundle.run_id), link=link, at=at)


def test_a_true_regrade_does_not_hide_an_invented_one(repo):
    blocked = study_ending_in(repo, "blocked")[-1]
    invented = regrade(repo, blocked, 1, **INCONCLUSIVE)
    regrade(repo, blocked, 2)
    assert says(faults(repo, *BASE), invented.name, "does not follow")
    commit_all(repo)
    cli(repo, "verify", *BASE)
    replace_by_a_pass(repo, blocked)
    assert says(faults(repo, *BASE), "by its latest verdict is blocked")


def test_a_true_regrade_does_not_hide_an_invented_first_verdict(repo):
    blocked = study_ending_in(repo, "blocked")[-1]
    forge(blocked.path / "verdict.json", lambda verdict: verdict.update(INCONCLUSIVE))
    cli(repo, "regrade", "--reason", "Misread.")
    [message] = faults(repo, *BASE)
    assert "verdict.json does not follow" in message and "A regrade does not mend" in message
    commit_all(repo)  # A published verdict may come from an earlier judge.
    cli(repo, "verify", *BASE)
    replace_by_a_pass(repo, blocked)
    [message] = faults(repo, *BASE)
    assert "by its latest verdict is blocked" in message


def test_a_revision_is_merged_before_its_regrades_and_never_gone_back_on(repo):
    bundle = synthetic.add_attempt(repo)
    commit_all(repo)
    cli(repo, "protocol", "new", "resend")
    cli(repo, "protocol", "freeze", "resend")
    regrade(repo, bundle, 1, later=1)
    assert says(faults(repo, *BASE), "providers/resend/", "Merge the revision first")
    assert "Merge the revision first" in cli(repo, "submit", status=1).stderr
    git(repo.root, "add", "protocols")
    git(repo.root, "commit", "--message", "Revise")
    cli(repo, "verify", *BASE)
    regrade(repo, bundle, 2)
    assert says(faults(repo), "older revision")


@pytest.mark.parametrize("branch_has_the_review", [True, False])
def test_a_maintainers_review_ends_replacements(repo, branch_has_the_review):
    _, first, _, broken = study_ending_in(repo, "engine-down")
    commit_all(repo)
    git(repo.root, "branch", "early")
    late = replace_by_a_pass(repo, broken)
    cli(repo, "verify", *BASE)
    shutil.rmtree(late.path)
    assert cli_json(repo, "status", "winter")["waiting"]
    synthetic.add_review(repo, first)
    commit_all(repo)
    report = cli_json(repo, "status", "winter")
    assert (report["waiting"], report["cost_to_come_usd"], run_due(repo, "winter")) == ([], 0, [])
    git(repo.root, "switch", "main" if branch_has_the_review else "early")
    replace_by_a_pass(repo, broken)
    assert says(faults(repo, *BASE), late.run_id, "a maintainer has reviewed")


def test_a_review_locks_out_no_planned_attempt(repo):
    synthetic.add_study(repo, "winter", {"resend": ["passed", "engine-down", None]})
    commit_all(repo)
    [third] = run_due(repo, "winter")
    assert third.attempt.study.repetition == 3
    cli(repo, "verify", *BASE)


@pytest.mark.parametrize(
    ("planned_at", "words"),
    [
        (datetime(2999, 1, 1, tzinfo=UTC), "in the future"),
        (synthetic.START + timedelta(days=2), "started before"),
    ],
)
def test_a_plan_is_dated_before_its_attempts(repo, planned_at, words):
    study_ending_in(repo, "passed", plan={"planned_at": planned_at})
    assert says(faults(repo), words)


def test_clocks_may_differ_by_hours(repo):
    study_ending_in(repo, "passed", plan={"planned_at": synthetic.START + timedelta(hours=20)})
    cli(repo, "verify")


@pytest.mark.parametrize("branch_has_the_study", [True, False])
def test_a_published_study_keeps_its_address(repo, branch_has_the_study):
    git(repo.root, "branch", "early")
    study_ending_in(repo, "passed")
    commit_all(repo)
    published = read_study(repo, "winter").path
    study_ending_in(repo, "passed", day=1)
    assert read_studies(repo)["winter"].path == published
    git(repo.root, "switch", "main" if branch_has_the_study else "early")
    cli(repo, "verify", *BASE)
    study_ending_in(repo, "passed", day=-1)
    [message] = faults(repo, *BASE)
    assert "would take the name winter" in message


def test_a_study_named_like_anothers_file_hides_neither(repo):
    for day in (0, 1):
        study_ending_in(repo, "passed", day=day)
    _, second = read_studies(repo)
    study_ending_in(repo, "passed", second, day=-1)
    studies = read_studies(repo)
    assert len(studies) == 3 and studies[second].spec.name == "winter"


def test_records_that_would_stop_the_site_are_faults(repo):
    study_ending_in(repo, "passed")
    [plan] = repo.studies.iterdir()
    plan.with_stem("index.html-00000000").write_text(
        re.sub(r'"name": "\w+"', '"name": "index.html"', plan.read_text(), count=1)
    )
    huge = synthetic.add_attempt(repo, "loops")
    forge(huge.path / "workspace.json", lambda workspace: workspace["files"][0].update(size=10**400))
    purged = synthetic.add_attempt(repo, "nylas")
    cli(repo, "withdraw", purged.run_id, "--purge", "--yes", "--reason", "Private.")
    providers = repo.catalog.folder("email") / "providers"
    shutil.rmtree(providers / "nylas")
    (providers / "pigeon").mkdir()
    (providers / "pigeon/draft.json").write_text("{}")
    shutil.copy(providers / "resend/1.json", providers / "resend/01.json")
    messages = faults(repo)
    assert says(messages, "studies/index.html", "cannot end in .html")
    assert says(messages, huge.run_id, "files.0.size")
    assert says(messages, purged.run_id, "does not have")
    assert all(says(messages, name, "revision's number") for name in ("draft.json", "01.json"))
