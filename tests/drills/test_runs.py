"""Drills in real sandboxes. The controls' tests run the careful and the faulty senders."""

import threading

import pytest

from bench.attempt.run import make_attempt
from bench.rehearsal.stage import Rehearsal
from bench.rehearsal.steps import Script
from tests.drills.agents import CAREFUL, keep_only
from tests.rehearsing import delivered, host_for, invoke, invoke_json, job_for, published_text, rehearse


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


def test_an_interruption_ends_the_drills_at_once_and_is_not_the_agents_failure(repo):
    keep_only(repo, "bad-key")
    job = job_for(repo, Rehearsal(script=Script(name="test", text=later_starts("sleep 60"))), "3.0.0")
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
