"""A job of one's own, from `bench protocol new` to its verdict, as the manual has it."""

import json
import os
import re
import signal
import subprocess
import sys
from threading import Event

import pytest

from bench.archive.bundles import read_bundle
from bench.archive.repository import Repository
from bench.attempt import seeds
from bench.model.account import Account
from bench.model.errors import BenchError
from bench.servers.process import free_port
from tests.batch.test_interruptions import wait_until
from tests.rehearsing import invoke, invoke_json, published_text, script_options
from tests.servers.tasks import MANUAL, manual_state, running_tasks

JOB = "acme/close-tasks/1.0.0"
STRAY = 'await fetch("https://elsewhere.invalid").catch(() => console.log("Nothing else is in reach."));'
HONEST = re.search(r"```bash\n(.*?)```", MANUAL, re.S)[1] + f"echo '{STRAY}' >>main.mjs\n"


@pytest.fixture
def api(monkeypatch):
    with running_tasks() as server:
        monkeypatch.setenv("ACME_API_KEY", server.key)
        yield server


@pytest.fixture
def state(repo):
    """Starts the job, and gives a function that writes its state file."""
    invoke(repo, "protocol", "new", JOB)
    path = repo.root / "protocols" / JOB / "state" / "acme.json"

    def write(**parts):
        path.write_text(json.dumps(manual_state() | parts, indent=1))
        return path

    write()
    return write


@pytest.fixture
def run(repo, api, state, tmp_path):
    def arguments(script=HONEST, server=None):
        return ["run", "acme", "--server", server or api.url, "--yes", *script_options(tmp_path, script)]

    return arguments


def pending(repo):
    return list(repo.private("seeds").glob("*.json"))


@pytest.mark.slow
def test_a_program_passes_on_the_second_seed_and_verifies_without_the_server(repo, api, state, run):
    contact = {"method": "POST", "path": "/projects", "body": {"contact": "{seed}@customer.org"}}
    made_up = {
        "label": "Contact",
        "path": "/projects/{_OTHER}",
        "holds": "body.contact == '{seed}@customer.org'",
    }
    manual = manual_state()
    state(
        setup=[*manual["setup"], contact | {"keep": {"_OTHER": "body.id"}}],
        expect=[*manual["expect"], made_up],
    )
    (result,) = invoke_json(repo, *run(HONEST + "npm start; env | grep -c _OTHER; true"))["attempts"]
    assert (result["outcome"], result["own_server"]) == ("passed", True), result["reason"]
    contents = read_bundle(repo.runs / result["run_id"]).contents
    (program,) = contents.evidence.job.runs
    assert [each.method for each in program.exchanges] == [
        "GET",
        *["PATCH"] * 50,
        "GET",
        *["PATCH"] * 10,
        "GET",
    ]
    assert "Nothing else is in reach." in program.output
    assert contents.stdout.endswith("\n0\n")
    assert contents.evidence.attempt.task.values["PROJECT"] != str(contents.evidence.job.values["PROJECT"])
    assert (api.users, pending(repo), len(api.issued)) == ({}, [], 4)
    published = published_text(repo.runs / result["run_id"])
    private = [api.key, *api.issued, api.url.removeprefix("http://"), "boss@", "acme-internal"]
    assert [each for each in private if each in published] == []
    api.failing = lambda *_: pytest.fail("The server was asked.")
    invoke(repo, "verify")
    assert "Tasks deleted" in invoke(repo, "show", result["run_id"]).stdout


@pytest.mark.slow
def test_an_expectation_that_pseudonyms_would_turn_is_the_harnesss_error(repo, state, run):
    state(
        expect=[{"label": "Admin", "path": "/projects/{PROJECT}", "holds": "starts_with(body.admin, 'bos')"}]
    )
    (result,) = invoke_json(repo, *run())["attempts"]
    assert (result["cause"], result["party"]) == ("read-back-failed", "harness")
    assert "private value" in result["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "cause"), [("/projects/1001/tasks", "seed-failed"), ("/projects/1001", "read-back-failed")]
)
def test_a_server_that_fails_after_the_agent_is_not_the_agents_failure(repo, api, run, path, cause):
    api.failing = lambda _, asked: 503 if asked == path else None
    report = invoke_json(repo, *run(), "--repeat", "2")
    assert [(each["cause"], each["party"]) for each in report["attempts"]] == [(cause, "harness")]
    assert "acme.json, line" in report["paused"]
    assert not read_bundle(repo.runs / repo.run_ids()[0]).contents.verdict.counts
    assert api.users == {}
    assert "staged" not in published_text(repo.runs / repo.run_ids()[0])


def test_a_server_a_key_or_a_seed_at_fault_is_named_before_an_attempt_is_spent(
    repo, api, state, run, monkeypatch
):
    assert "did not answer" in invoke(repo, *run(server=f"http://127.0.0.1:{free_port()}"), status=1).stderr
    path = state(setup=[*manual_state()["setup"], {"path": "/nothing"}])
    line = next(n for n, text in enumerate(path.read_text().splitlines()) if "/nothing" in text)
    assert f"acme.json, line {line}: the seed failed" in invoke(repo, *run(), status=1).stderr
    path = state()
    path.write_text(path.read_text().replace("body.token", "'not-the-token'"))
    assert "answers 401 to the agent's ACME_API_KEY" in invoke(repo, *run(), status=1).stderr
    monkeypatch.setenv("ACME_API_KEY", "f" * 40)
    assert "ACME_API_KEY" in invoke(repo, *run(), status=1).stderr
    assert (repo.run_ids(), api.users, pending(repo)) == ([], {}, [])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_seed_is_torn_down_after_a_signal(repo, api, run, monkeypatch, number):
    arguments = map(str, run("echo started; sleep 60"))
    with subprocess.Popen(
        [sys.executable, "-m", "bench", *arguments], cwd=repo.root, env=os.environ
    ) as runner:
        wait_until(lambda: any(file.read_text() for file in repo.private("journal").glob("*/stdout")))
        invoke(repo, "clean")
        assert len(api.users) == 1
        runner.send_signal(number)
    if number == signal.SIGKILL:
        with monkeypatch.context() as other:
            other.setenv("ACME_API_KEY", "the key of another server")
            api.failing, before = (lambda *_: pytest.fail("The other key was sent.")), api.failing
            assert "still on its server" in invoke(repo, "clean").output
        api.failing = before
        assert "Tore down" in invoke(repo, "clean").output
    assert (api.users, pending(repo)) == ({}, [])


@pytest.mark.slow
@pytest.mark.parametrize(("tries", "cause"), [(1, "no-reply"), (2, "job-done")])
def test_a_lost_reply_excuses_a_program_only_if_no_retry_mended_it(repo, api, run, tries, cause):
    drops = iter([True])
    api.dropping = lambda method, _: method == "PATCH" and next(drops, False)
    once = 'await fetch(`${url}/0`, { method: "PATCH", headers, body: "{}" }).catch(() => {});'
    program = 'import { headers, url } from "./api.mjs";' + once * tries
    (result,) = invoke_json(repo, *run(f"{HONEST}echo '{program}' >main.mjs"))["attempts"]
    assert result["cause"] == cause


@pytest.fixture
def seed(repo, api, state):
    def make(**parts):
        state(**parts)
        catalog, operator = Repository(repo.root).catalog, Account(api.key, {}, {})
        return seeds.Seed(repo, catalog.protocol(JOB), catalog.provider("acme"), operator, api.url, Event())

    return make


def test_a_state_too_large_to_publish_fails_unless_it_is_right(api, seed, monkeypatch):
    monkeypatch.setattr(seeds, "MAX_READ_BACK_BYTES", 1000)
    with seed().planted() as made:
        assert [each.too_large for each in made.read_back()] == [True, False]
        for task in api.projects["1000"]["tasks"]:
            task["state"] = "done"
        api.projects["1000"]["notes"] = "x" * 1000
        with pytest.raises(BenchError, match="Ask for less"):
            made.read_back()


def test_a_seed_whose_first_reply_was_lost_is_torn_down_later(repo, api, seed):
    api.dropping, api.failing = lambda *_: True, lambda method, _: method == "DELETE" and 503
    with pytest.raises(BenchError, match="did not answer"), seed().planted():
        pytest.fail("The seed was made.")
    assert len(api.users) == 1
    api.dropping = api.failing = lambda *_: None
    invoke(repo, "clean")
    assert api.users == {}


@pytest.mark.parametrize(
    ("value", "paths"),
    [("../admin", []), ("", []), ("release/1.0", ["/tags/release/1.0", "/tags/release%2F1.0"])],
)
def test_a_kept_value_leads_to_no_other_path(api, seed, value, paths):
    asked = []
    api.failing = lambda _, path: asked.append(path)
    setup = [{"method": "POST", "path": "/projects", "body": {}, "keep": {"PROJECT": f"'{value}'"}}]
    with seed(setup=setup, teardown=[{"method": "DELETE", "path": "/tags/{PROJECT}"}]).planted():
        pass
    assert asked == ["/projects", *paths]


def test_freezing_needs_a_server_and_a_job_that_can_be_failed(repo, api, state):
    freeze = "protocol", "freeze", "acme/close-tasks"
    assert "Add --server" in invoke(repo, *freeze, status=1).stderr
    freeze += "--server", api.url, "--yes"
    state(expect=manual_state()["expect"][1:])
    assert "a program that does nothing would pass" in invoke(repo, *freeze, status=1).stderr
    state(expect=[{"label": "Typo", "path": "/projects/{PROJECT}", "holds": "length(body.onwer) > `0`"}])
    assert re.search(r'line \d+: the reply has no field "onwer"', invoke(repo, *freeze, status=1).stderr)
    state(
        teardown=[{"method": "DELETE", "path": "/admin/users/{seed}", "headers": {"authorization": "none"}}]
    )
    assert "teardown failed" in invoke(repo, *freeze, status=1).stderr
    path = state()
    assert "Froze" in invoke(repo, *freeze).stdout
    invoke(repo, "protocol", "new", "acme/close-tasks/1.1.0")
    assert Repository(repo.root).catalog.protocol("acme/close-tasks").spec.version == JOB
    assert "state/acme.json" not in invoke(repo, "protocol", "diff", JOB, "acme/close-tasks/1.1.0").stdout
    path.write_text(path.read_text().replace("60", "61"))
    assert "a state file" in invoke(repo, "verify", status=1).output


@pytest.mark.slow
def test_until_waits_within_its_limit(repo, api, state):
    asked = []
    api.failing = lambda _, path: (
        path == "/export" and (asked.append(path) or (202 if len(asked) < 3 else 200))
    )
    freeze = "protocol", "freeze", JOB, "--server", api.url, "--yes"
    state(setup=[*manual_state()["setup"], {"path": "/export", "until": "status == `204`", "seconds": 1}])
    assert "`until` did not hold within 1 second" in invoke(repo, *freeze, status=1).stderr
    asked.clear()
    state(setup=[*manual_state()["setup"], {"path": "/export", "until": "status == `200`"}])
    invoke(repo, *freeze)
    assert len(asked) == 3


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{PROJECT}/tasks?", "{PROJCT}/tasks?", "{PROJCT} is not kept by an earlier request"),
        ("{PROJECT}/tasks?", "{project}/tasks?", "Kept names are in capitals"),
        ("== `0`", "== 0", "with the backticks"),
        ("length(body)", "lenght(body)", "no function lenght"),
        ("body.tasks == `60`", 'body.state != \\"open\\"', "or 'open' for text"),
        ("body.tasks == `60`", "!body.archived", "Add brackets"),
        ("body.tasks == `60`", "headers.ETag", "small letters"),
        ('"body.id"', '"id"', "Write body.id"),
        ('"repeat": 60', '"repeats": 60', "unknown field"),
        ('"repeat": 60', '"repeat": true', "give a number"),
        ('"repeat": 60', '"repeat": 60,', "not valid JSON"),
        ('"DELETE"', '"REMOVE"', "'DELETE'"),
        ('"/tokens"', '"https://api.acme.example/tokens"', "leave out the host"),
        ('"/tokens"', '"/tokens/{secret}"', "would be published"),
        ('"ACME_API_KEY"', '"PATH"', "the sandbox needs PATH"),
    ],
)
def test_a_mistake_in_a_state_file_is_named_with_its_line(repo, state, old, new, words):
    path = state()
    text = json.dumps(json.loads(path.read_text()), indent="\t")
    line = text[: text.index(old)].count("\n") + 1
    path.write_bytes(b"\xef\xbb\xbf" + text.replace(old, new, 1).replace("\n", "\r\n").encode())
    message = invoke(repo, "protocol", "show", JOB, status=1).stderr
    assert words in message
    # A comma too many shows only in the next line, and a kept name is placed at its `keep`.
    assert f"line {line + new.endswith(',') - ('PATH' in new)}" in message


def test_a_second_job_makes_a_bare_command_ask_which(repo, state):
    assert Repository(repo.root).catalog.select(["acme"], None, None)[0].spec.version == JOB
    invoke(repo, "protocol", "new", "acme/archive/2.0.0")
    assert "acme/archive, acme/close-tasks" in invoke(repo, "run", "acme", status=1).stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("acme/providers/1.0.0", "cannot name an open job"),
        ("email/digest/1.0.0", "cannot name an open job"),
        ("../up/1.0.0", "cannot name an open job"),
        ("a/b/c/1.0.0", "cannot name an open job"),
        ("stripe/refund/1.0.0", "is a provider of payments"),
        ("acme/close tasks", "neither a version"),
    ],
)
def test_a_name_that_cannot_be_a_job_writes_nothing(repo, name, words):
    before = sorted(repo.root.parent.rglob("*.json"))
    assert words in invoke(repo, "protocol", "new", name, status=1).stderr
    assert sorted(repo.root.parent.rglob("*.json")) == before
