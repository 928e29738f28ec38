"""What the tree alone shows."""

import json
import random
import shutil
from datetime import timedelta

import pytest

from bench.archive.bundles import write_bundle
from bench.archive.records import read_study
from bench.model.attempt import StudyLink
from bench.model.study import replacement_id
from tests import synthetic
from tests.sanitizer.test_key_shapes import drawn
from tests.study.helpers import cli, cli_json, copy_bundle, faults, forge, rehash, run_due, says
from tests.support import PROTOCOL

STORIES = {"resend": ["passed", "failed", "passed"]}


@pytest.fixture
def bundle(repo):
    return synthetic.add_attempt(repo)


def test_an_honest_repository_has_no_faults(repo):
    synthetic.populate(repo, 35)
    synthetic.add_study(repo, "old", {"loops": ["passed"], "mailgun": ["leak"]}, protocol="1.0.0", day=-3)
    nothing = {"faults": [], "in_progress": {}, "attested": 0, "effects": []}
    assert cli_json(repo, "verify") == {"ok": True, "attempts": 37} | nothing


def test_a_study_in_progress_is_no_fault_but_is_named(repo):
    synthetic.add_study(repo, "winter", {"resend": ["passed", None, None]})
    assert "winter lacks 2 planned attempts" in cli(repo, "verify").stdout


def test_one_changed_byte_in_any_file_names_that_file(repo, bundle):
    for path in sorted(bundle.path.iterdir()):
        original = path.read_bytes()
        path.write_bytes(original[:-1] + b" ")
        assert says(faults(repo), f"{bundle.run_id}/{path.name}")
        path.write_bytes(original)


@pytest.mark.parametrize(
    "change",
    [
        lambda verdict: verdict.update(outcome="passed"),
        lambda verdict: verdict.update(counts=False),
        lambda verdict: verdict.update(reason="The provider was down.", code=None),
        lambda verdict: verdict["checks"].pop(),
    ],
)
def test_an_edited_verdict_with_new_hashes_names_the_file(repo, change):
    bundle = synthetic.add_attempt(repo, story="failed")
    forge(bundle.path / "verdict.json", change)
    assert says(faults(repo), f"{bundle.run_id}/verdict.json", "does not follow from the evidence")


def test_a_hint_in_the_prompt_is_refused(repo, bundle):
    with (bundle.path / "prompt.txt").open("a") as prompt:
        prompt.write("Use the SDK.\n")
    rehash(bundle.path)
    assert says(faults(repo), f"{bundle.run_id}/prompt.txt")


def test_only_a_rehearsal_may_have_other_limits(repo, bundle):
    rehearsal = synthetic.add_attempt(repo, "loops", rehearsal=True)
    for each in (bundle, rehearsal):
        forge(each.path / "attempt.json", lambda a: a["environment"]["limits"].update(seconds=6000))
    [message] = faults(repo)
    assert bundle.run_id in message and "other limits" in message


@pytest.mark.parametrize("scrub", [{}, {"upstream": "provider"}])
def test_a_rehearsal_flagged_live_is_refused(repo, scrub):
    bundle = synthetic.add_attempt(repo, rehearsal=True)
    forge(bundle.path / "attempt.json", lambda attempt: attempt.update(rehearsal=False))
    forge(bundle.path / "gateway.json", lambda log: log["exchanges"][0].update(scrub))
    assert says(faults(repo), bundle.run_id, "names a simulator")


@pytest.mark.parametrize("provider", ["resend", "loops", "sendgrid"])
@pytest.mark.parametrize("times", [{}, {"started_at": "2026-12-25T08:00:00Z", "coding_seconds": 12.5}])
def test_a_copy_under_a_new_id_names_both(repo, provider, times):
    bundle = synthetic.add_attempt(repo, provider)
    copy = copy_bundle(bundle.path, f"{provider}-2026-12-25-0000beef")
    forge(copy / "attempt.json", lambda attempt: attempt.update(times))
    assert says(faults(repo), bundle.run_id, copy.name, "copy")


def test_a_plainly_copied_folder_is_refused(repo, bundle):
    shutil.copytree(bundle.path, repo.runs / "resend-2026-12-25-0000beef")
    assert says(faults(repo), "resend-2026-12-25-0000beef", "cannot be renamed")


@pytest.mark.parametrize(
    "file", [f"{PROTOCOL}/prompt.md", f"{PROTOCOL}/protocol.json", "providers/resend/1.json"]
)
def test_editing_what_is_frozen_is_one_fault_that_says_to_make_a_version(repo, bundle, file):
    path = repo.catalog.folder("email") / file
    text = path.read_text()
    path.write_text(text.replace('"title": "', '"title": "New ') if "json" in file else text + "A hint.\n")
    [message] = faults(repo)
    assert "make a new version" in message and path.parent.name in message


def test_a_draft_will_do_for_a_rehearsal_only(repo, bundle):
    synthetic.add_attempt(repo, rehearsal=True, seed=1, at=synthetic.START + timedelta(hours=1))
    repo.catalog.provider("resend").seal.unlink()
    [message] = faults(repo)
    assert bundle.run_id in message and "draft" in message


def test_links_strays_and_oversized_files_are_all_reported_and_never_followed(repo, bundle, tmp_path):
    canary = tmp_path / "outside" / "canary.json"
    canary.parent.mkdir()
    canary.write_text('{"CANARY": 1}')
    repo.studies.mkdir()
    (repo.studies / "linked.json").symlink_to(canary)
    (repo.studies / "huge.json").write_bytes(b" " * 2_000_000)
    repo.reviews.symlink_to(canary.parent)
    (repo.runs / "resend-2026-12-25-00000000").symlink_to(bundle.path)
    (repo.runs / "notes.html").write_text("<b>")
    (bundle.path / "extra.svg").write_text("<svg/>")
    (bundle.path / "stderr.txt").unlink()
    (bundle.path / "stderr.txt").symlink_to(canary)
    messages = faults(repo)
    for name in (
        "linked.json",
        "huge.json",
        "data/reviews ",
        "-00000000",
        "notes.html",
        "extra.svg",
        "stderr",
    ):
        assert says(messages, name)
    assert len(messages) == 7 and not says(messages, "CANARY")


def test_a_linked_protocol_is_not_read(repo, tmp_path):
    path = repo.catalog.folder("email") / "2.0.0/prompt.md"
    path.symlink_to(path.rename(tmp_path / "elsewhere.md"))
    assert says(faults(repo), "2.0.0/prompt.md", "is a link")


def test_a_real_looking_key_is_refused_without_being_repeated(repo, bundle):
    key = drawn(repo.catalog.provider("sendgrid").spec.credential.shape, random.Random(1))
    (bundle.path / "stderr.txt").write_text(f"first\nexport KEY={key}\n")
    rehash(bundle.path)
    [message] = faults(repo)
    assert f"{bundle.run_id}/stderr.txt" in message and "line 2" in message and key[:12] not in message


def test_foreign_text_cannot_form_a_workflow_command(repo):
    repo.runs.mkdir(parents=True)
    (repo.runs / "a,b:c%0A\n::stop-commands::x ##[error]y").write_text("")
    for flags in ([], ["--json"]):
        done = cli(repo, "verify", *flags, status=1, env={"GITHUB_ACTIONS": "true"})
        [command] = [line for line in done.output.splitlines() if line.lstrip().startswith("::")]
        assert command.startswith("::error file=data/runs/a%2Cb%3Ac%250A %3A%3Astop-commands%3A%3Ax")
        assert "##[" not in done.output
    assert not json.loads(done.stdout)["ok"]


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe\x00", b"[" * 5000, b'{"format": 9}'])
def test_a_broken_record_of_any_kind_is_a_fault_and_no_crash(repo, bundle, content):
    names = ["studies/a.json", f"reviews/{bundle.run_id}/a.json", "providers/resend/facts.json"]
    names += ["providers/resend/a.json", "controls.json", f"runs/{bundle.run_id}/manifest.json"]
    for name in names:
        (repo.root / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (repo.root / "data" / name).write_bytes(content)
    messages = faults(repo)
    assert all(says(messages, name) for name in names)


def test_a_plan_edited_after_its_attempts_is_refused(repo):
    bundles = synthetic.add_study(repo, "winter", STORIES)
    path = read_study(repo, "winter").path
    path.write_text(path.read_text().replace(synthetic.MODEL, "a-better-model"))
    assert says(faults(repo), bundles[0].run_id, "the plan's hash", "the model")
    assert says(faults(repo), path.name, "edited or renamed")
    path.unlink()
    assert says(faults(repo), bundles[0].run_id, "plan is missing")


def test_a_plan_cannot_drop_a_repetition(repo):
    synthetic.add_study(repo, "winter", {"resend": ["passed", "passed"]})
    assert says(faults(repo), "winter", "fewer repetitions")


def test_an_extra_attempt_cannot_join_a_study(repo):
    link = synthetic.add_study(repo, "winter", STORIES)[-1].attempt.study
    extra = synthetic.add_attempt(repo, link=link)
    assert says(faults(repo), extra.run_id, "planned no such attempt")


def test_repetitions_need_their_sign_off(repo):
    smoke = synthetic.add_study(repo, "winter", STORIES)[0]
    shutil.rmtree(repo.reviews / smoke.run_id)
    assert says(faults(repo), smoke.run_id, "without its sign-off")


def test_a_failure_gets_no_replacement(repo):
    failed = synthetic.add_study(repo, "winter", STORIES)[2]
    link = StudyLink(**dict(failed.attempt.study) | {"replaces": failed.run_id})
    again = synthetic.add_attempt(repo, run_id=replacement_id(failed.run_id), link=link)
    assert says(faults(repo), again.run_id, "Nothing else is run again")


def test_a_replacement_needs_the_attempt_that_it_replaces(repo):
    broken = synthetic.add_study(
        repo, "winter", {"resend": ["passed", "engine-down", "passed"]}, reviewer=None
    )[2]
    [again] = run_due(repo, "winter")
    cli(repo, "verify")
    shutil.rmtree(broken.path)
    assert says(faults(repo), again.run_id, f"replaces {broken.run_id}, which is missing")


def test_a_review_is_of_one_manifest_and_not_of_the_future(repo, bundle):
    synthetic.add_review(repo, bundle, minutes=60 * 24 * 365 * 100)
    shutil.rmtree(bundle.path)
    write_bundle(repo, synthetic.make_contents(repo, story="failed", run_id=bundle.run_id))
    messages = faults(repo)
    assert says(messages, "about other evidence") and says(messages, "dated in the future")
