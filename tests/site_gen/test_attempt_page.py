"""An attempt's page shows the evidence that decided, and what it prints can be run."""

import dataclasses
import shlex
import subprocess
import tarfile

import pytest

from bench.archive.bundles import read_bundle, write_bundle
from bench.archive.repository import Repository
from bench.demo import shipped_script
from bench.judge import judge
from bench.model.attempt import Redaction, Staging
from bench.model.exchange import Reply
from bench.model.trace import Event
from bench.model.workspace import TestRun
from site_gen import downloads
from tests.rehearsing import invoke, invoke_json
from tests.site_gen.reading import data_pages
from tests.site_gen.showcase import changed
from tests.support import new_repository
from tests.synthetic import START, add_attempt, add_study, make_contents


def store(repo, contents, **parts):
    """Writes these contents after a change, which the judge has seen. Returns the folder of their page."""
    contents = changed(contents, **parts)
    attempt, catalog = contents.evidence.attempt, repo.catalog
    specs = catalog.protocol(attempt.protocol.version).spec, catalog.provider(attempt.provider.name).spec
    write_bundle(repo, dataclasses.replace(contents, verdict=judge(*specs, contents.evidence)))
    return f"attempts/{attempt.run_id}"


def publish(repo, contents, **parts):
    folder = store(repo, contents, **parts)
    pages = data_pages(repo)
    return pages, pages(folder)


def test_the_send_that_decided_is_among_those_shown(repo):
    contents = make_contents(repo, protocol="1.0.0")
    [accepted] = contents.evidence.gateway.sends
    refused = accepted.model_copy(update={"reply": Reply(status=429, headers={}, body="{}")})
    sends = [send.model_copy(update={"number": n}) for n, send in enumerate([refused] * 5 + [accepted], 1)]
    _, page = publish(repo, contents, gateway={"exchanges": tuple(sends)})
    seen = page.section("claims")
    assert "6 send requests" in seen and "the log has all" in seen
    assert "Request 6 POST /emails Decided the verdict Reply HTTP 200, accepted" in seen


def test_the_failing_test_is_shown_and_the_whole_output_is_linked(repo):
    passing, folders = "\x1b[32mok - keeps the subject\x1b[39m\n" * 200, []
    for failing in ("not ok 41 - sends once", "  \u2716 sends once", " FAIL  a.js > sends once"):
        output = f"{passing}\x1b[31m{failing}\x1b[39m\n{passing}# fail 1\n"
        run = TestRun(exit_code=1, seconds=1, output=output)
        folders.append(store(repo, make_contents(repo, seed=failing), workspace={"tests": run}))
    pages = data_pages(repo)
    for folder in folders:
        page = pages(folder)
        assert "sends once" in page.section("tests") and "# fail 1" in page.section("tests")
        assert "tests.txt" in page.links
        assert pages.file(f"{folder}/tests.txt").count("keeps the subject") == 400
        assert "x1b" not in page.source


def test_a_finding_links_to_its_place_and_colours_are_dropped(repo):
    events = tuple(
        Event(step=step, kind="tool", text=text)
        for step, text in enumerate(["\x1b[1;32mready\x1b[0m", "KEY=[provider-key]"], 1)
    )
    places = ("file send.js", "trace", "the record at request 1", "test output", "git history")
    findings = tuple(Redaction(kind="provider-key", place=place, count=1) for place in places)
    _, page = publish(repo, make_contents(repo), attempt={"findings": findings}, trace={"events": events})
    for anchor, place in zip(("file-4", "step-2", "exchange-1", "tests"), places, strict=False):
        assert f'<a href="#{anchor}">{place}</a>' in page.source
    assert page.section("file-4").startswith("send.js")
    assert "in git history" in page.text
    assert "<pre>ready</pre>" in page.source


def test_an_unrecognised_refusal_is_marked_with_the_way_to_regrade(repo):
    contents = make_contents(repo, story="failed")
    reply = Reply(status=418, headers={}, body='{"message": "Something new."}')
    send = contents.evidence.gateway.sends[0].model_copy(update={"reply": reply})
    known = add_attempt(repo, story="blocked")
    pages, page = publish(repo, contents, gateway={"exchanges": (send,)})
    assert "#unrecognised" in page.links
    assert "bench protocol new resend" in page.section("unrecognised")
    assert f"bench regrade {contents.evidence.attempt.run_id}" in page.section("unrecognised")
    assert "Unrecognised refusal" in pages("providers/resend").text
    assert "recognise" not in pages(f"attempts/{known.run_id}").text


def test_the_archive_of_a_studys_attempt_verifies_alone(repo, tmp_path):
    bundle = add_study(repo, "one", {"resend": ["passed", None, None]}, trace_bytes=200_000)[-1]
    pages = data_pages(repo)
    unpack, verify = [
        line for line in pages(f"attempts/{bundle.run_id}").commands if "tar" in line or "--bundle" in line
    ]
    folder = pages.folder / "attempts" / bundle.run_id
    subprocess.run(shlex.split(unpack), cwd=folder, check=True)
    assert read_bundle(folder / bundle.run_id).manifest_sha256 == bundle.manifest_sha256
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        invoke(new_repository(tmp_path / "other"), *shlex.split(verify)[1:])


def test_only_an_old_and_large_bundle_goes_without_an_archive(repo, monkeypatch):
    monkeypatch.setattr(downloads, "ARCHIVED_ATTEMPTS", 1)
    small, old = add_attempt(repo, "sendgrid"), add_attempt(repo, trace_bytes=200_000)
    new = add_attempt(repo, "loops", at=START.replace(year=2026), trace_bytes=200_000)
    pages = data_pages(repo)
    archives = {path.parent.name: path for path in pages.folder.rglob("*.tar.gz")}
    assert archives.keys() == {small.run_id, new.run_id}
    assert "in the repository only" in pages(f"attempts/{old.run_id}").text
    with tarfile.open(archives[new.run_id]) as tar:
        assert {(member.mtime, member.uid, member.uname) for member in tar} == {(0, 0, "")}


@pytest.mark.parametrize(
    "options", [["--account", "unverified-sender", "--one-address"], ["--leak-key", "--timeout", "90"]]
)
@pytest.mark.slow
def test_the_commands_that_an_attempts_page_prints_run_and_repeat_its_outcome(repo, options):
    run = ["run", "resend", "--rehearse", "--agent", "script", "--sandbox", "local", *options]
    [first] = invoke_json(repo, *run)["attempts"]
    commands = [shlex.split(line) for line in data_pages(repo)(f"attempts/{first['run_id']}").commands]
    for command in commands:
        if command[0] == "bench" and "--bundle" not in command:
            invoke(repo, *command[1:])
    assert set(options) <= set(commands[-1])
    outcomes = [read_bundle(repo.runs / run_id).contents.verdict for run_id in repo.run_ids()]
    assert [(verdict.outcome, verdict.cause) for verdict in outcomes] == [
        (first["outcome"], first["cause"])
    ] * 2
    assert first["outcome"] != "passed"


@pytest.mark.slow
def test_the_commands_that_other_pages_print_run(repo):
    (repo.root / "bench.toml").write_text('[defaults]\nsandbox = "local"\n')
    add_study(repo, "one", {"resend": [None] * 3})
    pages, repo = data_pages(repo), Repository(repo.root)
    commands = [
        line for folder in ("run", "studies/one", "protocols/1.0.0") for line in pages(folder).commands
    ]
    assert [line.split()[1] for line in commands] == ["verify", "run", "run", "plan", "run"]
    for line in (line for line in commands if "--lab" not in line):  # That one is in test_commands.py.
        invoke(repo, *shlex.split(line)[1:])


def test_a_script_that_the_command_cannot_find_is_said_to_be_missing(repo):
    folders = {}
    for script in ("gives-up", "needs-a-guide", "mine.sh"):
        contents = make_contents(repo, rehearsal=True, seed=script)
        agent = contents.evidence.attempt.agent.model_copy(update={"script": script})
        folders[script] = store(repo, contents, attempt={"agent": agent})
    pages = data_pages(repo)
    for script, folder in folders.items():
        page = pages(folder)
        assert page.commands[-1].endswith(f"--script {script}")
        assert ("not part of the bundle" in page.text) == (shipped_script(script) is None)


def test_a_lab_attempt_is_repeated_as_one(repo):
    settings = {"lab": True, "own_endpoint": True, "no_web": True, "staging": Staging(account="rate-limit")}
    bundle = add_attempt(repo, rehearsal=True, **settings)
    page = data_pages(repo)(f"attempts/{bundle.run_id}")
    assert page.commands[-1].endswith("--lab --endpoint URL --no-web --account rate-limit")
    assert "in place of URL" in page.text
