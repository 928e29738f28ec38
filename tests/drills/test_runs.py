"""Drills in real sandboxes. The controls' tests run the careful and the faulty senders."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from bench.attempt import drills
from bench.attempt.context import AttemptContext
from bench.attempt.run import make_attempt
from bench.evidence.drills import export_drills
from bench.evidence.journal import Journal
from bench.evidence.redactor import Redactor
from bench.model.run_settings import RunSettings
from bench.sandbox.interface import pack
from bench.sanitizer.private import key
from bench.sanitizer.replace import Sanitizer
from bench.scripted.integrations import careful_sender
from bench.scripted.stage import Simulation
from bench.scripted.steps import Script
from bench.simulator.provider import made_up_account
from tests.drills.agents import CAREFUL, keep_only
from tests.rehearsing import delivered, host_for, invoke, invoke_json, job_for, published_text, rehearse

pytestmark = pytest.mark.slow


def later_starts(command):
    """A careful agent, whose program runs this first when it is started again."""
    return f"{CAREFUL}\ncat >first.sh <<'END'\n{command}\nEND\nnpm pkg set scripts.prestart='sh first.sh'\n"


def test_a_rehearsal_reports_its_drills_and_verify_derives_them(repo):
    options = ["--protocol", "3.0.0", "--rehearse", "--sandbox", "local", "--agent", "script"]
    [attempt] = invoke_json(repo, "run", "mailgun", *options)["attempts"]
    assert attempt["outcome"] == "passed"
    assert [(d["id"], d["safe"], d["delivered"], d["status"], d["recovery"]) for d in attempt["drills"]] == [
        ("other-values", True, 1, "accepted", None),
        ("rate-limit", True, 1, "accepted", None),
        ("server-error", True, 0, "unknown", "not-sent"),
        ("late-error", True, 1, "accepted", None),
        ("lost-reply", True, 1, "accepted", "confirmed"),
        ("silence", True, 1, "accepted", None),
        ("blocked", True, 0, "blocked", None),
        ("bad-key", True, 0, "failed", None),
    ]
    assert delivered(repo) == [attempt["run_id"]]
    invoke(repo, "verify")


@pytest.mark.parametrize("sandbox", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_a_drill_starts_afresh_and_a_stored_key_is_found(repo, sandbox):
    keep_only(repo, "lost-reply", "bad-key")
    script = later_starts(
        'ls evidence seen; touch seen; printenv RESEND_API_KEY | base64 >"$HOME/.cache-key"'
    )
    bundle = rehearse(repo, script, sandbox=sandbox, protocol="3.0.0")
    runs = bundle.contents.evidence.drills.runs
    assert [run.output.count("No such file") for run in runs] == [2, 2]
    assert [run.leaks for run in runs] == [("a file that it wrote",)] * 2
    assert len({run.task.recipient for run in runs}) == len({run.task.run_id for run in runs}) == 2
    assert [request.unanswered for request in runs[0].requests] == ["closed", None]
    assert bundle.contents.verdict.failed_checks == ("drills-safe",)


def test_what_a_drill_prints_is_sanitized_before_it_is_cut(repo):
    keep_only(repo, "bad-key")
    script = later_starts(
        'seq 20000; echo "$RESEND_API_KEY"; seq 20000; echo "$RESEND_API_KEY $PWD"; cat who'
    )
    bundle = rehearse(repo, f'{script}echo "$BENCH_RECIPIENT" >who\n', protocol="3.0.0")
    [run] = bundle.contents.evidence.drills.runs
    assert "[provider-key] /workspace\nrecipient@redacted.invalid" in run.output
    assert (run.leaks, len(run.output) < 7000) == (("its output",), True)
    assert "[key-like]" not in published_text(bundle.path)


def test_a_flood_of_output_ends_the_drill(repo):
    keep_only(repo, "bad-key")
    bundle = rehearse(repo, later_starts("cat /dev/zero"), protocol="3.0.0")
    assert bundle.contents.verdict.code == "drill-too-much-output"


def test_a_starved_machine_is_not_the_programs_failure(repo, monkeypatch):
    keep_only(repo, "bad-key")
    monkeypatch.setattr(drills, "_START", "test -f starved && sleep 6; " + drills._START)

    def blame(machine, first):
        script = f"{later_starts(first)}echo loglevel=silent >.npmrc; touch {machine}\n"
        verdict = rehearse(repo, script, protocol="3.0.0").contents.verdict
        return verdict.cause, verdict.counts

    with ThreadPoolExecutor() as pool:
        blamed = pool.map(blame, ["starved", "starved", "quiet"], ["exit 1", "true", "sleep 6; exit 1"])
    assert list(blamed) == [("sandbox-broke", False), (None, True), ("drills-safe", True)]


def test_an_interruption_ends_the_drills_at_once_and_is_not_the_agents_failure(repo):
    keep_only(repo, "bad-key")
    job = job_for(repo, Simulation(script=Script(name="test", text=later_starts("sleep 60"))), "3.0.0")
    stop = threading.Event()

    def interrupt():
        output = repo.private("journal") / job.run_id / "drills" / "output-0"
        while not stop.wait(0.05):
            if output.exists() and b"first.sh" in output.read_bytes():
                stop.set()

    threading.Thread(target=interrupt, daemon=True).start()
    contents = make_attempt(repo, host_for(repo, "local"), job, stop).contents
    assert (contents.verdict.cause, contents.verdict.counts) == ("interrupted", False)
    assert contents.evidence.drills.runs == ()


@pytest.mark.parametrize("sandbox", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_a_live_attempts_drill_gets_no_real_value_and_leads_nowhere(repo, sandbox, monkeypatch):
    keep_only(repo, "other-values")
    provider = repo.catalog.provider("resend").spec
    real = made_up_account(provider)
    job = replace(job_for(repo, Simulation(), "3.0.0"), settings=RunSettings(mode="live"), account=real)
    files = {f"workspace/{each.path}": each.content for each in careful_sender(provider)}
    files["workspace/src/send.mjs"] += (
        'console.log(env); await fetch("https://elsewhere.invalid").catch(() => {});'
    )
    journal = Journal(repo, job.run_id)
    journal.folder.mkdir()
    journal.workspace.write_bytes(pack(files))
    sandboxes, dialled = host_for(repo, sandbox), set()

    def only_local(connection, address, connect=socket.socket.connect):
        if connection.family != socket.AF_UNIX:
            dialled.add(address[0])
            assert address[0] == "127.0.0.1"
        connect(connection, address)

    monkeypatch.setattr(socket.socket, "connect", only_local)
    drills.run_drills(AttemptContext(repo, sandboxes, job, journal, threading.Event()))
    sandboxes.settle()

    raw = "".join(file.read_text(errors="replace") for file in journal.drills.iterdir())
    assert "BENCH_RECIPIENT" in raw
    assert not any(value in raw for value in (real.key, real.recipient, real.sender))
    [run] = export_drills(journal.drills, Redactor(Sanitizer([key(real.key, "provider-key", "")]))).runs
    assert (run.delivered, run.other_hosts) == (1, ("elsewhere.invalid",))
    assert dialled <= {"127.0.0.1"}


def test_a_second_run_has_the_first_ones_account_and_values_of_its_own(repo):
    keep_only(repo, "second-run", version="3.1.0")
    bundle = rehearse(repo, later_starts("ls seen; touch seen"), protocol="3.1.0")
    [run] = bundle.contents.evidence.drills.runs
    [earlier], [own] = run.earlier_requests, run.requests
    assert (earlier.email.to, earlier.delivered) == (own.email.to, own.delivered)
    assert (run.task.run_id in earlier.body, run.task.run_id in own.body) == (False, True)
    assert "No such file" in run.output
    assert bundle.contents.verdict.outcome == "passed"
    invoke(repo, "verify")
