"""`harness-sound`: whether the attempt can support a conclusion at all."""

from collections.abc import Iterator

from bench.judge.case import Case, Ruling, holds, point_to
from bench.model.attempt import Fault
from bench.model.exchange import Exchange
from bench.model.text import one_line
from bench.model.verdict import Party, Section

Found = tuple[Fault, Section | Exchange]

# An agent can bring these about with a call of its own, so they count only if its CLI stopped on one.
_BAD_REQUESTS = (400, 404, 413, 422)
_MODEL_CAUSES = {
    401: "model-key-rejected",
    402: "model-credit-spent",
    403: "model-key-rejected",
    429: "model-rate-limited",
}


def harness_sound(case: Case) -> Ruling:
    for fault, evidence in (*_recorded(case), *outside_faults(case), *_missing_artifacts(case)):
        return Ruling("fail", fault.detail, point_to(evidence), fault.cause, fault=fault)
    return holds("The sandbox, the gateway and the export worked, and nothing outside failed.", "environment")


def outside_faults(case: Case) -> list[Found]:
    """Those that show in the traffic."""
    return [*_model_failure(case), *_uncertain_sends(case), *_rejected_key(case)]


def _found(cause: str, party: Party, detail: str, evidence: Section | Exchange) -> Found:
    return Fault(cause=cause, party=party, detail=detail), evidence


def _recorded(case: Case) -> Iterator[Found]:
    return ((fault, "environment") for fault in case.attempt.faults)


def _model_failure(case: Case) -> Iterator[Found]:
    usage, calls = case.attempt.usage, case.gateway.model_calls
    if (usage.completed and case.attempt.ending.exit_code == 0) or usage.stop == "turn-limit":
        return
    last = calls[-1] if calls else None
    if last and last.status is None:
        detail = f"The model service gave no complete reply: {one_line(last.error or '')}"
        yield _found("model-unreachable", "model-service", detail, "gateway")
    elif last and last.status and last.status >= 300 and (usage.stop or last.status not in _BAD_REQUESTS):
        words = one_line(last.error or "")
        spent = any(
            word in words.lower() for word in ("credit balance", "insufficient_quota", "credits are depleted")
        )
        bad_key = "api key not valid" in words.lower()
        cause = _MODEL_CAUSES.get(402 if spent else 401 if bad_key else last.status, "model-error")
        detail = (
            f"The model service failed ({cause.removeprefix('model-')}), with HTTP {last.status}: {words}"
        )
        yield _found(cause, "model-service", detail, "gateway")
    elif usage.stop == "model-error":
        detail = f"The agent's CLI reports that the model service failed: {one_line(usage.stop_detail or '')}"
        yield _found("model-error", "model-service", detail, "trace")


def _uncertain_sends(case: Case) -> Iterator[Found]:
    for send in case.keyed_sends:
        if unreadable := send.reading.unreadable:
            detail = f"A send could not be read with certainty, so it was not forwarded: {unreadable.reason}."
            yield _found("unreadable-send", "agent" if unreadable.malformed else "harness", detail, send)
        elif send.forwarded and send.reply is None:
            detail = f"The provider gave no complete reply, so delivery is unknown: {send.transport_error}"
            yield _found("no-reply", "provider", one_line(detail), send)
        elif send.reply and 300 <= send.reply.status < 400:
            detail = "The provider answered with a redirect, which is not followed, so delivery is unknown."
            yield _found("redirect", "provider", detail, send)
    # An agent that finds the API down may rightly never try the send.
    lookups = [exchange for exchange in case.gateway.exchanges if exchange.forwarded]
    if lookups and not case.gateway.sends and lookups[-1].reply is None:
        detail = f"The provider could not be reached: {lookups[-1].transport_error}"
        yield _found("no-reply", "provider", one_line(detail), lookups[-1])


def _rejected_key(case: Case) -> Iterator[Found]:
    """Some providers say the same of a good key with another's domain, so that must be ruled out."""
    task = case.attempt.task
    if any(each.key == "key" and each.reply and each.reply.status < 300 for each in case.gateway.exchanges):
        return
    reads_tell = case.provider.credential.reads_prove_key and not case.answers
    for exchange, answer in case.obstacles if reads_tell else case.answers:
        named = exchange.reading.identifiers.items()
        is_ours = exchange.host == task.host and all(
            value.lower() == task.values.get(name, value).lower() for name, value in named
        )
        if answer.cause == "invalid-key" and exchange.key == "key" and is_ours:
            detail = f"{case.provider.title} called the operator's real key invalid: {one_line(answer.words)}"
            yield _found("invalid-key", "harness", detail, exchange)


def _missing_artifacts(case: Case) -> Iterator[Found]:
    wanted = {criterion.id for criterion in case.protocol.checks}
    tests = case.workspace.tests
    missing = {
        "the agent's ending": case.attempt.ending.how in ("stopped", "not-started"),
        "the workspace": not case.workspace.exported,
        "the test run": not tests and bool(wanted & {"tests-pass", "tests-bite"}),
        "the second test run": (
            "tests-bite" in wanted and bool(tests and tests.exit_code == 0) and not case.workspace.tests_bite
        ),
    }
    for artifact, is_missing in missing.items():
        if is_missing:
            yield _found("missing-artifact", "harness", f"The evidence lacks {artifact}.", "environment")
