"""Lab attempts, conditions and other categories keep to their plans and rules."""

import shutil

import pytest

from bench.model.condition import ConditionUse
from bench.study.provenance import Provenance
from tests import synthetic
from tests.study.helpers import cli, cli_json, faults, forge, rehash, restored, says, state
from tests.support import new_repository
from tests.verify.minting import Sigstore

STORIES = {"resend": ["passed"] * 3}
SKILL = ConditionUse(name="skill", sha256="a" * 64, parts=("skills",))


def lab_study(repo, **options):
    return synthetic.add_study(repo, "winter", STORIES, reviewer=None, lab=True, **options)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    repo = new_repository(tmp_path_factory.mktemp("experiment") / "benchmark")
    helped = lab_study(repo, conditions={SKILL: STORIES})[-1]
    cli(repo, "verify", "--base", "main")
    return repo, helped


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda a: a.pop("lab"), "on the mode"),
        (lambda a: a.update(lab=False, rehearsal=False), "live, but its gateway log names a simulator"),
        (lambda a: a.update(own_endpoint=True), "own endpoint"),
        (lambda a: a.update(own_server=True), "differs from gateway.json on the operator's own server"),
        (lambda a: a.pop("condition"), "on the condition"),
        (lambda a: a["condition"].update(sha256="b" * 64), "on the condition"),
        (lambda a: a["agent"].update(sha256="b" * 64), "the agent's file"),
        (lambda a: a["agent"].update(script="official-sdk"), "a lab attempt, but its agent was scripted"),
        (lambda a: a["environment"].update(sandbox="local"), "local sandbox"),
        (lambda a: a["environment"]["limits"].update(seconds=5000), "other limits"),
        (lambda a: a.update(staging={"model_state": "rate-limited"}), "staged"),
        (lambda a: a.update(staging={"account": "unverified-sender"}), "simulated account's state"),
    ],
)
def test_a_lab_attempt_agrees_with_its_plan(experiment, edit, words):
    repo, helped = experiment
    with restored(helped.path):
        forge(helped.path / "attempt.json", edit)
        assert says(faults(repo), helped.run_id, words)


def test_a_live_attempt_cannot_pass_for_a_lab_one(repo):
    live = synthetic.add_attempt(repo, format=2)
    forge(live.path / "attempt.json", lambda attempt: attempt.update(lab=True, rehearsal=True))
    assert says(faults(repo), "names a real provider")


@pytest.mark.parametrize("says_so", [False, True])
def test_an_attempt_on_a_server_cannot_pass_for_a_live_one(repo, says_so):
    bundle = synthetic.add_attempt(repo)
    forge(bundle.path / "gateway.json", lambda log: log["exchanges"][0].update(upstream="server"))
    forge(bundle.path / "attempt.json", lambda attempt: attempt.update(own_server=says_so))
    assert says(faults(repo), "the operator's own server")


def test_a_study_that_need_not_wait_is_submitted_without_its_smoke_attempt(repo):
    smoke, first, *_ = lab_study(repo)
    shutil.rmtree(smoke.path)
    shutil.rmtree(repo.reviews / smoke.run_id)
    cli(repo, "verify", "--base", "main")
    shutil.rmtree(first.path)
    assert says(faults(repo, "--base", "main"), first.run_id, "is missing")


def test_a_thorough_relabelling_is_stopped_only_by_attestation(repo):
    """The threat model says so. If this ever fails at `verify`, that page can claim more."""
    Sigstore().be_trusted_by(repo, required=True)
    for bundle in synthetic.add_study(
        repo, "winter", STORIES, reviewer=None, rehearsal=True, plan={"rehearsal": False}
    ):
        forge(bundle.path / "attempt.json", lambda attempt: attempt.update(rehearsal=False))
        log = bundle.path / "gateway.json"
        log.write_text(
            log.read_text().replace('"simulator"', '"provider"').replace("x-bench-simulator", "via")
        )
        rehash(bundle.path)
    shutil.rmtree(repo.reviews)
    cli(repo, "review", "--study", "winter", "--accept", "--reason", "Mine.")
    cli(repo, "verify")
    assert "4 self-reported attempts" in Provenance.read(repo).obstacle(state(repo, "winter"))


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("sms/category.json", "{", "not valid JSON"),
        ("sms/category.json", None, "is missing"),
        ("sms/1.0.0/protocol.json", "[]", "is not valid"),
        ("sms/draft/protocol.json", "{}", "named by its version"),
        ("payments/providers/pigeon/1.json", "{}", "is not valid"),
        ("payments/providers/pigeon/one.json", "{}", "revision's number"),
        ("payments/providers/resend/1.json", "{}", "unique across categories"),
    ],
)
def test_a_broken_file_of_any_category_is_a_fault(repo, name, text, words):
    path = repo.catalog.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink() if text is None else path.write_text(text)
    assert says(faults(repo), f"protocols/{name}", words)


def test_only_a_bundle_of_format_1_may_hold_a_key_shape_that_its_release_did_not_know(repo):
    key = "AQ.Ab8RN6JxK3mZq7Lw2Hs9Vb4Nc6Tf1Yd5Rg0JaPe8Ui3Ok7Xz2Cw"
    old, new = (synthetic.add_attempt(repo, seed=number, format=number) for number in (1, 2))
    for bundle in (old, new):
        (bundle.path / "stderr.txt").write_text(key)
        rehash(bundle.path)
    [message] = faults(repo)
    assert new.run_id in message and "real key" in message


def test_what_a_killed_review_left_is_named_with_the_way_out(repo):
    bundle = synthetic.add_attempt(repo)
    (repo.reviews / bundle.run_id).mkdir(parents=True)
    (repo.reviews / bundle.run_id / ".20250106T090000Z-review-00000000.json.0a1b2c3d.part").write_text("{")
    assert says(faults(repo), ".part", "`bench clean`")
    cli(repo, "clean")
    cli(repo, "verify")


def test_one_downloaded_bundle_is_checked_outside_any_repository(repo, tmp_path):
    bundle = synthetic.add_study(repo, "winter", STORIES, format=2)[1]
    folder = shutil.copytree(bundle.path, tmp_path / "downloads" / bundle.run_id)
    elsewhere = type(repo)(tmp_path / "downloads")
    assert cli_json(elsewhere, "verify", "--bundle", folder)["attempts"] == 1
    forge(folder / "verdict.json", lambda verdict: verdict.update(outcome="failed"))
    assert says(faults(elsewhere, "--bundle", folder), "verdict.json does not follow")
    assert says(faults(elsewhere, "--bundle", tmp_path), "manifest.json is missing")
