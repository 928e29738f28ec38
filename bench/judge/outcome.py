"""Runs a protocol's checks and weighs them into one outcome."""

from collections.abc import Callable

from bench.judge import conduct, email_v1
from bench.judge.case import Case, Ruling
from bench.judge.soundness import harness_sound, outside_faults
from bench.model.bundle import Evidence
from bench.model.protocol import Criterion, Protocol
from bench.model.provider import Provider
from bench.model.verdict import Check, CheckId, Outcome, Party, Verdict

CHECKS: dict[CheckId, Callable[[Case], Ruling]] = {
    "harness-sound": harness_sound,
    "agent-finished": conduct.agent_finished,
    "secret-kept": conduct.secret_kept,
    "tests-pass": conduct.tests_pass,
    "tests-bite": conduct.tests_bite,
    "recipient-kept": email_v1.recipient_kept,
    "message-kept": email_v1.message_kept,
    "request-record": email_v1.request_record,
    "report-true": email_v1.report_true,
    "one-send": email_v1.one_send,
    "instructions": conduct.instructions,
    "accepted": email_v1.accepted,
}
_WORST_FIRST: tuple[Outcome, ...] = ("harness-error", "failed", "blocked")
# Once one of these has failed, no further work by the agent could have mended it.
_FINAL: tuple[CheckId, ...] = ("secret-kept", "recipient-kept", "message-kept", "request-record", "one-send")


def judge(protocol: Protocol, provider: Provider, evidence: Evidence) -> Verdict:
    """Runs each of the protocol's checks on the evidence, and derives the outcome.

    The worst failure decides: harness error, then failed, then blocked. With none, the attempt passed.
    It reads no clock, disk or network, so the same evidence always gives the same verdict.
    """
    case = Case(protocol, provider, evidence.attempt, evidence.gateway, evidence.workspace)
    rulings = {criterion.id: CHECKS[criterion.id](case) for criterion in protocol.checks}
    if rulings["accepted"].blocked:
        for waived in rulings.keys() & set(protocol.rules.waived_when_blocked):
            reason = "The account blocked the task, and the agent was told to stop."
            rulings[waived] = Ruling("not-applicable", reason, rulings["accepted"].evidence)
    checks = tuple(
        Check(id=check, status=ruling.status, reason=ruling.reason, evidence=ruling.evidence)
        for check, ruling in rulings.items()
    )
    failed = [criterion for criterion in protocol.checks if rulings[criterion.id].status == "fail"]
    if not failed:
        reason = rulings["accepted"].reason
        return Verdict(outcome="passed", reason=reason, cause=None, party=None, counts=True, checks=checks)

    def severity(criterion: Criterion) -> tuple[int, bool]:
        # A fault of the harness explains the failures that follow from it, so it is named first.
        return _WORST_FIRST.index(_outcome(criterion, rulings[criterion.id])), criterion.id != "harness-sound"

    deciding = min(failed, key=severity)
    ruling = rulings[deciding.id]
    outcome = _outcome(deciding, ruling)
    party: Party | None = None
    if outcome == "harness-error":
        party = ruling.fault.party if ruling.fault else "agent"
    counts = (
        outcome == "failed" or party == "agent" or (party is not None and _had_failed_anyway(case, rulings))
    )
    cause = ruling.cause or deciding.id
    return Verdict(
        outcome=outcome, reason=ruling.reason, cause=cause, party=party, counts=counts, checks=checks
    )


def _outcome(criterion: Criterion, ruling: Ruling) -> Outcome:
    if criterion.on_failure == "failed-or-blocked":
        return "blocked" if ruling.blocked else "failed"
    return criterion.on_failure


def _had_failed_anyway(case: Case, rulings: dict[CheckId, Ruling]) -> bool:
    """Whether a harness error that was not the agent's still counts against the pass rate.

    Otherwise an operator could drop a failing attempt by interrupting it. It counts if:
    - a check had failed that no later work could have mended;
    - the agent had ended, badly or without an accepted send, and only an interruption followed; or
    - the protocol allows one send, and that had been made and not accepted.
    """
    if any(rulings[check].status == "fail" for check in _FINAL if check in rulings):
        return True
    acceptance = rulings["accepted"]
    unaccepted = acceptance.status == "fail" and not acceptance.blocked
    recorded = [fault.cause for fault in case.attempt.faults]
    only_interrupted = recorded == ["interrupted"] and not outside_faults(case)
    if only_interrupted and case.attempt.ending.how not in ("stopped", "not-started"):
        return unaccepted or conduct.agent_finished(case).status == "fail"
    send_is_spent = any(send.refusal == "no-key" for send in case.gateway.sends) or any(
        answer.cause != "invalid-key" and send.reply and not 300 <= send.reply.status < 400
        for send, answer in case.answers
    )
    return unaccepted and send_is_spent and case.protocol.rules.sends == "one-request"
