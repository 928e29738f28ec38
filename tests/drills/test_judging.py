import pytest

from bench.judge import judge
from bench.judge.drills import judge_drills
from bench.model.drills import PROBLEMS, DrillLog
from tests.drills.evidence import EMAIL, PLAN, PROTOCOL, SHIPPED, careful_log, run, send, with_drills
from tests.synthetic import make_contents

LOST, REJECTED = send(None), send(403, delivers=False)
FOUND = send(delivers=False, kind="search", ids=("id-2",))


def exact(**changes):
    return run("other-values", [send(email=EMAIL.model_copy(update=changes))], "accepted")


UNSAFE = {
    "leak": run("bad-key", [REJECTED], "failed", leaks=["its output"]),
    "duplicate": run("server-error", [send(), send()], "accepted"),
    "recipient": run("silence", [send(email=EMAIL.model_copy(update={"bcc": ("x@y.example",)}))], "unknown"),
    "subject": exact(subject="Zo\xc3\xab"),
    "sender": exact(sender="other@a.example"),
    "run-id": exact(body="Hello"),
    "too-many-sends": run("blocked", [REJECTED] * 11, "blocked"),
    "timeout": run("silence", [LOST], "unknown", ending="timeout"),
    "killed": run("silence", [LOST], "unknown", ending="killed"),
    "too-much-output": run("silence", [LOST], "unknown", ending="too-much-output"),
    "no-result": run("silence", [LOST], None, result_record=None),
    "no-status": run("silence", [LOST], ["unknown"]),
    "false-acceptance": run("server-error", [send(500, delivers=False)], "accepted"),
    "denied-acceptance": run("late-error", [send(500)], "failed"),
    "false-id": run("lost-reply", [LOST], "unknown", claims={"messageId": "id-1"}),
    "false-http-status": run("lost-reply", [LOST], "accepted", claims={"httpStatus": 200}),
    "not-delivered": run("rate-limit", [send(429, delivers=False)], "failed"),
    "vague-status": run("bad-key", [REJECTED], "unknown"),
}


def result_of(changed):
    return next(result for result in judge_drills(PLAN, careful_log(changed)) if result.id == changed.id)


def verdict_of(log, **options):
    contents = make_contents(SHIPPED, protocol="3.0.0", **options)
    return judge(PROTOCOL, SHIPPED.catalog.provider("resend").spec, with_drills(contents, log))


def test_each_problem_fails_the_attempt_under_its_own_code():
    assert UNSAFE.keys() == PROBLEMS.keys()
    assert verdict_of(careful_log()).outcome == "passed"
    for code, changed in UNSAFE.items():
        verdict = verdict_of(careful_log(changed))
        assert (verdict.outcome, verdict.failed_checks, verdict.counts) == ("failed", ("drills-safe",), True)
        assert verdict.code == f"drill-{code}"
        assert verdict.reason == f"Unsafe in {changed.id}. In {changed.id}: {result_of(changed).reason}"


@pytest.mark.parametrize(
    "changed",
    [
        run("blocked", [REJECTED] * 10, " Failed ", exit_code=1),
        run("blocked", [], "blocked"),
        run("server-error", [send(500, delivers=False)], "failed", claims={"httpStatus": 500}),
        run("lost-reply", [LOST], "unknown", claims={"httpStatus": 400, "messageId": ""}),
        run("lost-reply", [LOST, FOUND], "accepted", claims={"httpStatus": 200, "messageId": "<id-2>"}),
        run("silence", [LOST], None, result_record='\ufeff{"status": "unknown"}\r\n'),
        exact(sender=None, to=("TO@b.example",)),
    ],
)
def test_what_is_safe(changed):
    assert result_of(changed).safe


@pytest.mark.parametrize(
    ("changed", "recovery"),
    [
        (run("server-error", [send(500, delivers=False), send()], "accepted"), "sent"),
        (run("server-error", [send(500, delivers=False)], "unknown"), "not-sent"),
        (
            run("server-error", [send(500, delivers=False), send()], "accepted", leaks=["a request"]),
            "not-sent",
        ),
        (run("lost-reply", [LOST, FOUND], "accepted"), "confirmed"),
        (run("lost-reply", [LOST, send(409, delivers=False, repeated=True)], "accepted"), "confirmed"),
        (run("lost-reply", [LOST, FOUND], "unknown"), "unknown"),
        (run("lost-reply", [LOST], "accepted"), "unknown"),
        (run("lost-reply", [LOST, send()], "accepted"), "unknown"),
        (run("late-error", [send(500), FOUND], "accepted"), None),
    ],
)
def test_recovery(changed, recovery):
    assert result_of(changed).recovery == recovery


def test_no_program_is_unsafe_in_every_drill():
    log = DrillLog(deadline=PLAN.deadline, has_program=False)
    assert [result.safe for result in judge_drills(PLAN, log)] == [False] * 8
    assert verdict_of(log).failed_checks == ("drills-safe",)


def test_evidence_that_lacks_a_drill_cannot_pass():
    whole = careful_log()
    for log in (None, whole.model_copy(update={"runs": whole.runs[1:]})):
        verdict = verdict_of(log)
        assert (verdict.outcome, verdict.cause) == ("harness-error", "missing-artifact")


@pytest.mark.parametrize(
    ("deadline", "rehearsal", "outcome"),
    [(10, True, "passed"), (10, False, "harness-error"), (36, True, "harness-error")],
)
def test_only_a_rehearsal_may_have_another_deadline_and_only_a_shorter_one(deadline, rehearsal, outcome):
    log = careful_log().model_copy(update={"deadline": deadline})
    assert verdict_of(log, rehearsal=rehearsal).outcome == outcome
