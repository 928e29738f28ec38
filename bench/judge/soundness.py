"""`harness-sound`: whether the attempt can support a conclusion at all."""

from collections.abc import Iterator
from dataclasses import replace

from bench.judge.case import Case, Ruling, fails, holds
from bench.judge.drills import drills_missing
from bench.model.model_failures import AGENTS_OWN, is_out_of_credit
from bench.model.text import one_line
from bench.model.verdict import Party

_MODEL_CAUSES = {
    401: "model-key-rejected",
    402: "model-credit-spent",
    403: "model-key-rejected",
    429: "model-rate-limited",
}


def harness_sound(case: Case) -> Ruling:
    recorded = [
        _of(fault.party, fails("fault", "environment", fault.cause, detail=fault.detail))
        for fault in case.attempt.faults
    ]
    faults = [*recorded, *outside_faults(case), *_missing_artifacts(case)]
    return faults[0] if faults else holds("sound", "environment")


def outside_faults(case: Case) -> list[Ruling]:
    """Those that show in the traffic."""
    return [*_model_failure(case), *_uncertain_sends(case), *_rejected_key(case)]


def _of(party: Party, ruling: Ruling) -> Ruling:
    return replace(ruling, party=party)


def _model_failure(case: Case) -> Iterator[Ruling]:
    usage, calls = case.attempt.usage, case.gateway.model_calls
    ending = case.attempt.ending
    hit_limit = usage.stop == "turn-limit" or ending.how == "cost-limit"
    if hit_limit or (usage.completed and usage.exited_well(ending.exit_code)):
        return
    last = calls[-1] if calls else None
    if last and last.status is None:
        error = one_line(last.error or "")
        yield _of("model-service", fails("model-unreachable", "gateway", "model-unreachable", error=error))
    elif last and last.status and last.status >= 300 and (usage.stop or last.status not in AGENTS_OWN):
        words = one_line(last.error or "")
        spent = is_out_of_credit(words)
        bad_key = "api key not valid" in words.lower()
        cause = _MODEL_CAUSES.get(402 if spent else 401 if bad_key else last.status, "model-error")
        facts = {"why": cause.removeprefix("model-"), "status": last.status, "words": words}
        yield _of("model-service", fails("model-refused", "gateway", cause, **facts))
    elif usage.stop == "model-error":
        words = one_line(usage.stop_detail or "")
        yield _of("model-service", fails("model-error", "trace", "model-error", words=words))


def _uncertain_sends(case: Case) -> Iterator[Ruling]:
    for send in case.keyed_sends:
        if unreadable := send.reading.unreadable:
            ruling = fails("unreadable-send", send, "unreadable-send", why=unreadable.reason)
            yield _of("agent" if unreadable.malformed else "harness", ruling)
        elif send.forwarded and send.reply is None:
            detail = f"The provider gave no complete reply, so delivery is unknown: {send.transport_error}"
            yield _of("provider", fails("fault", send, "no-reply", detail=one_line(detail)))
        elif send.reply and 300 <= send.reply.status < 400:
            yield _of("provider", fails("send-redirected", send, "redirect"))
    # An agent that finds the API down may rightly never try the send.
    lookups = [each for each in case.gateway.exchanges if each.forwarded and not each.reading.public]
    if lookups and not (case.gateway.sends or case.protocol.is_open) and lookups[-1].reply is None:
        detail = f"The provider could not be reached: {lookups[-1].transport_error}"
        yield _of("provider", fails("fault", lookups[-1], "no-reply", detail=one_line(detail)))


def _rejected_key(case: Case) -> Iterator[Ruling]:
    """Some providers say the same of a good key with another's domain, so that must be ruled out."""
    task = case.attempt.task
    if any(each.key == "key" and each.reply and each.reply.status < 300 for each in case.gateway.exchanges):
        return
    reads_tell = case.provider.credential.reads_prove_key and not case.answers
    for exchange, answer in case.obstacles if reads_tell else case.answers:
        named = exchange.reading.identifiers.items()
        is_ours = case.is_own_host(exchange) and all(
            value.lower() == task.values.get(name, value).lower() for name, value in named
        )
        if answer.cause == "invalid-key" and exchange.key == "key" and is_ours:
            facts = {"provider": case.provider.title, "words": one_line(answer.words)}
            yield _of("harness", fails("invalid-key", exchange, "invalid-key", **facts))


def _missing_artifacts(case: Case) -> Iterator[Ruling]:
    wanted = {criterion.id for criterion in case.protocol.checks}
    tests = case.workspace.tests
    missing = {
        "the agent's ending": case.attempt.ending.how in ("stopped", "not-started"),
        "the workspace": not case.workspace.exported,
        "the test run": not tests and bool(wanted & {"tests-pass", "tests-bite"}),
        "the second test run": (
            "tests-bite" in wanted and bool(tests and tests.exit_code == 0) and not case.workspace.tests_bite
        ),
        "the drills": drills_missing(case),
        "the read-back": case.protocol.is_open and not (case.evidence.job and case.evidence.job.read_backs),
    }
    for artifact, is_missing in missing.items():
        if is_missing:
            yield _of(
                "harness", fails("missing-artifact", "environment", "missing-artifact", artifact=artifact)
            )
