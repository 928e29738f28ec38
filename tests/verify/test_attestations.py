"""Attestations minted under a test root, through `bench verify` and what the site is told."""

import json
import shutil
import subprocess
import sys

import pytest

from bench.archive.attestations import TRUSTED_ROOT, AttestationReader
from bench.archive.git import git
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.study.provenance import Provenance
from tests import synthetic
from tests.study.helpers import cli, cli_json, commit_all, faults, rehash, says, state
from tests.support import PROJECT
from tests.verify.minting import COMMIT, RUN, WORKFLOW, Sigstore

BASE = ("--base", "main")
SIGSTORE = Sigstore()


@pytest.fixture
def bundles(repo):
    """An uncommitted study, in a repository whose main branch trusts the test root."""
    SIGSTORE.be_trusted_by(repo, required=True)
    commit_all(repo)
    return synthetic.add_study(repo, "winter", {"resend": ["passed", "failed", "passed"]}, reviewer=None)


def provenance(repo):
    return Provenance.read(Repository(repo.root))


def test_a_signed_study_is_attested_with_a_link_to_its_run(repo, bundles):
    SIGSTORE.attest(repo, bundles)
    assert cli_json(repo, "verify", *BASE)["attested"] == 4
    study = state(repo, "winter")
    assert provenance(repo).runs_of(study) == (RUN,) and provenance(repo).obstacle(study) is None
    request = cli_json(repo, "submit", "winter")
    assert f"Provenance: attested by {RUN}" in (repo.root / request["body"]).read_text()
    assert not git(repo.root, "status", "--porcelain")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_bases_settings_and_root_may_be_saved_on_windows_and_lie_in_a_subfolder(repo, encoding):
    inner = Repository(repo.root / "benchmark")
    inner.root.mkdir()
    git(repo.root, "mv", "bench.toml", "protocols", ".gitattributes", "benchmark")
    SIGSTORE.be_trusted_by(inner)
    for path in (inner.root / "bench.toml", inner.root / TRUSTED_ROOT):
        text = path.read_text().replace("example/benchmark", "Example/Benchmark")
        path.write_text(text, encoding=encoding, newline="\r\n")
    commit_all(repo)
    bundle = synthetic.add_attempt(inner)
    SIGSTORE.attest(inner, [bundle])
    assert cli_json(inner, "verify", *BASE)["attested"] == 1
    commit_all(repo)
    cli(inner, "withdraw", bundle.run_id, "--purge", "--yes", "--reason", "Private.")
    assert says(cli_json(inner, "verify", *BASE)["effects"], "deletes evidence", "(passed)")


def test_one_unsigned_attempt_makes_its_study_self_reported(repo, bundles):
    SIGSTORE.attest(repo, bundles[:-1])
    cli(repo, "verify", *BASE)
    study, found = state(repo, "winter"), provenance(repo)
    assert [found.run_of(attempt) for attempt in study.attempts] == [RUN, RUN, None]
    assert found.runs_of(study) == () and "1 self-reported attempt" in found.obstacle(study)
    SIGSTORE.be_trusted_by(repo, required=False)
    assert provenance(repo).obstacle(study) is None


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"workflow": WORKFLOW.replace("example", "fork")}, "another workflow"),
        ({"workflow": WORKFLOW.replace("run-study", "tests")}, "another workflow"),
        ({"commit": "6" * 40}, "unlisted commit"),
        ({"runner": "self-hosted"}, "self-hosted runner"),
        ({"run": RUN.replace("attempts/1", "attempts/2")}, "re-run"),
        ({"run": RUN.replace("attempts/1", "attempts/10")}, "re-run"),
        ({"run": "javascript:alert(1)//attempts/1"}, "names no run"),
        ({"issuer": "https://accounts.example.invalid"}, "no valid signature from GitHub Actions"),
        ({"kind": "text/plain"}, "something other than"),
    ],
)
def test_each_wrong_signer_is_refused_by_name(repo, bundles, claims, words):
    path = SIGSTORE.attest(repo, bundles, **claims)
    for arguments in (BASE, ()):
        [message] = faults(repo, *arguments)
        assert path.name in message and words in message
    assert not provenance(repo).runs


def test_a_changed_or_dropped_bundle_is_refused(repo, bundles):
    loose = synthetic.add_attempt(repo, "loops", "failed")
    SIGSTORE.attest(repo, [*bundles, loose])
    (bundles[1].path / "stderr.txt").write_text("tidied\n")
    rehash(bundles[1].path)
    shutil.rmtree(loose.path)
    messages = faults(repo, *BASE)
    assert len(messages) == 2 and says(messages, bundles[1].run_id, "was changed after")
    assert says(messages, loose.run_id, "is missing, though")
    assert provenance(repo).runs_of(state(repo, "winter")) == ()


def test_a_pull_request_brings_neither_its_root_nor_its_commit(repo, bundles):
    own = Sigstore()
    own.write_root(repo)
    path = own.attest(repo, bundles)
    cli(repo, "verify")
    messages = faults(repo, *BASE)
    assert says(messages, TRUSTED_ROOT, "Only the root on main is trusted")
    assert says(messages, path.name, "no valid signature", "on main")

    SIGSTORE.write_root(repo)
    SIGSTORE.attest(repo, bundles, commit="6" * 40)
    settings = repo.root / "bench.toml"
    settings.write_text(settings.read_text().replace(COMMIT, "6" * 40))
    cli(repo, "verify")
    assert says(faults(repo, *BASE), "unlisted commit", "bench.toml on main")


def test_a_commit_stops_being_accepted_together_with_its_attestations(repo, bundles):
    path = SIGSTORE.attest(repo, bundles)
    commit_all(repo)
    settings = repo.root / "bench.toml"
    settings.write_text(settings.read_text().replace(COMMIT, "6" * 40))
    assert says(faults(repo, *BASE), "unlisted commit")
    path.unlink()
    assert says(cli_json(repo, "verify", *BASE)["effects"], "become self-reported", path.name)
    git(repo.root, "restore", "bench.toml")
    synthetic.add_attempt(repo)
    assert says(faults(repo, *BASE), path.name, "which this submission deletes")


def test_a_purged_attempt_stays_attested(repo, bundles):
    SIGSTORE.attest(repo, bundles)
    commit_all(repo)
    cli(repo, "withdraw", bundles[1].run_id, "--purge", "--yes", "--reason", "Private.")
    assert cli_json(repo, "verify", *BASE)["attested"] == 4


def test_no_damaged_attestation_verifies_or_crashes(repo, bundles):
    path = SIGSTORE.attest(repo, bundles)
    whole = path.read_text()
    reader = AttestationReader(Repository(repo.root))
    assert reader.read(path).run == RUN
    document = json.loads(whole)
    entry, envelope = document["verificationMaterial"]["tlogEntries"][0], document["dsseEnvelope"]
    signed = [
        envelope["payload"],
        envelope["signatures"][0]["sig"],
        document["verificationMaterial"]["certificate"]["rawBytes"],
        entry["canonicalizedBody"],
        entry["inclusionPromise"]["signedEntryTimestamp"],
    ]
    places = [whole.index(part) + offset for part in signed for offset in range(0, len(part) - 4, 23)]
    damaged = [whole[:at] + "AB"[whole[at] == "A"] + whole[at + 1 :] for at in places]
    for text in [*damaged, "", "{}", "[" * 100_000, whole[:-1]]:
        path.write_text(text)
        with pytest.raises(BenchError, match="self-reported"):
            reader.read(path)


@pytest.mark.parametrize(
    ("root", "words"), [(None, "`bench init` adds"), ("{}", "not a Sigstore trusted root")]
)
def test_a_missing_or_broken_root_is_named(repo, bundles, root, words):
    SIGSTORE.attest(repo, bundles)
    (repo.root / TRUSTED_ROOT).unlink()
    if root:
        (repo.root / TRUSTED_ROOT).write_text(root)
    assert says(faults(repo), words)
    assert not provenance(repo).runs


def test_the_shipped_root_loads_and_does_not_trust_the_test_authority(repo, bundles):
    SIGSTORE.attest(repo, bundles)
    shutil.copy(PROJECT / TRUSTED_ROOT, repo.root / TRUSTED_ROOT)
    assert says(faults(repo), "no valid signature", "certificate chain")


def test_sigstore_is_not_imported_without_an_attestation(repo, bundles):
    command = [sys.executable, "-X", "importtime", "-m", "bench", "--root", repo.root, "verify"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "bench.verify.attestations" in imported and "sigstore" not in imported
