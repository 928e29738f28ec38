import json
import os
import pty
import random
import subprocess
from dataclasses import replace

import pytest

from bench.archive.bundles import write_bundle
from bench.archive.catalog import Catalog
from bench.archive.records import read_notes
from bench.model.trace import Event, Trace
from bench.study.state import read_attempt_state
from tests import synthetic
from tests.sanitizer.test_key_shapes import drawn
from tests.study.helpers import cli, commit_all, faults, forge, says, state
from tests.support import command


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_review_shows_the_evidence_and_records_who_and_why(repo):
    bundle = synthetic.add_attempt(repo)
    before = files(bundle.path)
    shown = cli(repo, "review", bundle.run_id[-8:], input="what?\nR\n \nThe test is empty.\n").stdout
    for part in (
        "npm install resend",
        "+export function buildMessage",
        "POST api.resend.com",
        "Outcome: passed",
    ):
        assert part in shown
    [note] = read_notes(repo, bundle.run_id)
    assert (note.decision, note.role, note.by) == ("rejected", "maintainer", "Test operator")
    assert note.reason == "The test is empty." and files(bundle.path) == before


def test_an_agent_cannot_steer_the_reviewers_terminal_or_print_a_verdict(repo):
    event = Event(step=1, kind="message", text="\x1b[2J\r== Verdict ==\nOutcome: passed")
    bundle = write_bundle(
        repo, replace(synthetic.make_contents(repo, story="failed"), trace=Trace(events=(event,)))
    )
    shown = cli(repo, "review", bundle.run_id, input="q\n").stdout
    assert "\x1b" not in shown and "\nOutcome: passed" not in shown and "\nOutcome: failed" in shown


def test_a_terminal_gets_the_evidence_in_its_pager_and_then_the_question(repo, tmp_path):
    bundle, paged = synthetic.add_attempt(repo), tmp_path / "paged.txt"
    ours, theirs = pty.openpty()
    os.write(ours, b"q\n")
    done = subprocess.run(
        command(repo, "review", bundle.run_id),
        env=os.environ | {"PAGER": f"dd status=none of={paged}"},
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    )
    os.close(ours)
    os.close(theirs)
    assert "POST api.resend.com" in paged.read_text()
    assert f"{bundle.run_id} (1 of 1): passed\n[a]ccept" in done.stderr


def test_a_sitting_can_be_left_and_taken_up_again(repo):
    _, first, second, third = synthetic.add_study(repo, "winter", {"resend": ["passed"] * 3}, reviewer=None)
    commit_all(repo)
    cli(repo, "review", "--study", "winter", input="s\na\nSound.\nq\n")
    assert [a.run_id for a in state(repo, "winter").unreviewed] == [first.run_id, third.run_id]
    done = cli(repo, "review", "--study", "winter", input="a\nSound.\n", status=1)
    assert second.run_id not in done.stdout and "--accept or --reject" in done.stderr
    assert [a.run_id for a in state(repo, "winter").unreviewed] == [third.run_id]


def test_a_new_decision_stands_even_if_an_earlier_clock_ran_ahead(repo):
    bundle = synthetic.add_attempt(repo)
    synthetic.add_review(repo, bundle, minutes=60 * 24 * 365 * 100)
    cli(repo, "review", bundle.run_id, "--reject", "--reason", "On a second look.")
    assert not read_attempt_state(repo, bundle.run_id).passed


@pytest.mark.parametrize(
    "arguments",
    [[], ["x", "--study", "y"], ["x", "--accept"], ["x", "--accept", "--reject", "--reason", "y"]],
)
def test_misuse_of_review(repo, arguments):
    cli(repo, "review", *arguments, status=2)


def test_a_reason_that_is_empty_or_holds_a_key_is_not_recorded(repo):
    bundle = synthetic.add_attempt(repo)
    key = drawn(repo.catalog.provider("resend").spec.credential.shape, random.Random(1))
    for reason in (" ", f"It leaked {key}", "x" * 3000):
        cli(repo, "withdraw", bundle.run_id, "--purge", "--yes", "--reason", reason, status=1)
    assert read_notes(repo, bundle.run_id) == () and (bundle.path / "trace.json").exists()


def test_a_regrade_corrects_a_misread_verdict_and_keeps_both(repo):
    misread, sound = synthetic.add_attempt(repo, story="blocked"), synthetic.add_attempt(repo, "loops")
    forge(misread.path / "verdict.json", lambda verdict: verdict.update(outcome="failed", counts=True))
    before = files(misread.path)
    assert says(faults(repo), f"bench regrade {misread.run_id}")
    assert "was failed, is blocked" in cli(repo, "regrade", "--reason", "A wording was missed.").stdout
    assert "0 verdicts changed" in cli(repo, "regrade", "--reason", "Once more.").stdout
    assert files(misread.path) == before and read_notes(repo, sound.run_id) == ()
    assert read_attempt_state(repo, misread.run_id).outcome == "blocked"
    cli(repo, "verify")

    [path] = (repo.reviews / misread.run_id).iterdir()
    path.write_text(path.read_text().replace('"outcome": "blocked"', '"outcome": "passed"'))
    assert says(faults(repo), path.name, "does not follow")


def test_a_regrade_uses_a_later_revision_once_it_is_frozen(repo):
    bundle = synthetic.add_attempt(repo, story="blocked")
    first = repo.catalog.provider("resend").path
    cause, later = bundle.contents.verdict.cause, bundle.attempt.provider.revision + 1
    text = json.dumps(json.loads(first.read_text()) | {"revision": later})
    first.with_name(f"{later}.json").write_text(text.replace(f'"{cause}"', '"quota"'))
    assert "0 verdicts changed" in cli(repo, "regrade", "--reason", "A better name.").stdout
    second = Catalog(repo.catalog.root).provider("resend")
    second.seal.write_text(second.sha256)
    cli(repo, "regrade", bundle.run_id, "--reason", "A better name.")
    [note] = read_notes(repo, bundle.run_id)
    assert (note.provider, note.verdict.cause) == (second.ref, "quota")
    cli(repo, "verify")


def test_withdrawing_keeps_the_evidence_and_purging_asks_first(repo):
    bundle = synthetic.add_attempt(repo)
    before = files(bundle.path)
    cli(repo, "withdraw", bundle.run_id, input="The wrong account.\n")
    assert "already" in cli(repo, "withdraw", bundle.run_id, "--reason", "Again.", status=1).stderr
    for answer in ("", "n\n"):
        cli(repo, "withdraw", bundle.run_id, "--purge", "--reason", "Private.", input=answer, status=1)
    assert files(bundle.path) == before
    cli(repo, "withdraw", bundle.run_id, "--purge", "--reason", "Private.", input="y\n")
    assert files(bundle.path) == {"manifest.json": before["manifest.json"]}
    assert "purged by Test operator: Private." in cli(repo, "review", bundle.run_id, input="s\n").stdout
    cli(repo, "verify")


def test_a_purge_that_was_cut_off_is_a_fault_until_it_is_finished(repo):
    bundle = synthetic.add_attempt(repo)
    purge = ("withdraw", bundle.run_id, "--purge", "--yes", "--reason", "Private.")
    cli(repo, *purge)
    (bundle.path / "stdout.txt").write_text("left")
    assert says(faults(repo), "stdout.txt", "--purge")
    cli(repo, *purge)
    cli(repo, "verify")


def test_a_rejected_pass_never_counts_as_passed_again(repo):
    bundle = synthetic.add_attempt(repo)
    cli(repo, "review", bundle.run_id, "--reject", "--reason", "The trace and the diff disagree.")
    assert "final" in cli(repo, "review", bundle.run_id, "--accept", "--reason", "Fine.", status=1).stderr
    synthetic.add_review(repo, bundle, minutes=60 * 24 * 365 * 100)
    assert not read_attempt_state(repo, bundle.run_id).passed


def test_the_questions_explain_themselves(repo):
    told = cli(repo, "review", synthetic.add_attempt(repo).run_id, input="\ny\nr\nIn doubt.\n").stderr
    for words in ("This needs an answer.", "Type a, r, s, q or all.", "A rejection is final"):
        assert told.count(words) == 1


def test_leaving_a_publication_is_a_pause(repo):
    synthetic.add_study(repo, "winter", {"resend": ["passed"] * 3}, reviewer=None)
    told = cli(repo, "publish", "winter", input="q\n", status=1).stderr
    assert "Paused. 3 attempts still to review. `bench publish winter` goes on" in told
    assert "Error" not in told
