"""Checks on the calls that the gateway witnessed, for any category. The protocol's file configures them."""

import json
from dataclasses import replace

from bench.judge.case import Case, Ruling, does_not_apply, fails, holds
from bench.model.exchange import Call, Exchange, ReplyReading
from bench.model.protocol import Criterion, Expectation
from bench.model.text import one_line, visible
from bench.wire.ledger import Ledger, rule_breaches, spends_allowance


def guards(case: Case) -> Ruling:
    """Each call met its action's guards, and had no field or header that is not allowed."""
    category, request = case.protocol.category, case.request
    ledger, checked = case.new_ledger(), []
    for send in case.readable_sends:
        if headers := send.reading.dangerous_headers:
            return fails("guard-header", send, request=request, header=", ".join(headers))
        for call in send.reading.calls:
            checked.append((send, call))
            # Pseudonyms change the length of a text, so only the gateway could count its segments.
            broken = rule_breaches(case.protocol.rules, call, ledger.breaches(call))
            for breach in (each for each in broken if each.kind != "segments"):
                facts = {"field": one_line(breach.field, 100), "found": _quoted(breach.found)}
                return fails(f"guard-{breach.kind}", send, request=request, limit=breach.limit, **facts)
        # This also tells of an agent that wrote to the pseudonym itself.
        if send.refusal in ("recipient", "guard", "unlisted-field"):
            return fails("guard-refused", send, request=request, why=send.refusal_reason)
        if send.reply:
            ledger.enter(case.provider, send.reading, send.reply)
    if not checked:
        return does_not_apply("no-call", "gateway", request=request)
    inputs = {guard.only for _, call in checked for guard in category.actions[call.action].guards}
    if inputs == {"inputs.recipient"}:
        return holds("recipient-alone", checked[0][0], request=request)
    return holds("guards-held", checked[0][0], request=request)


def fields(case: Case, criterion: Criterion) -> Ruling:
    """Each call has the values that the criterion expects."""
    ledger, request = case.new_ledger(), case.request
    actions = {expected.action for expected in criterion.expects}
    calls = [(send, call) for send in case.readable_sends for call in send.reading.calls]
    calls = [(send, call) for send, call in calls if call.action in actions or not actions]
    for send, call in calls:
        for expected in criterion.expects:
            if not ledger.meets(call, expected):
                return _unmet(ledger, send, call, expected, request)
        for name in _foreign_identifiers(case, send) if criterion.own_account else ():
            # What the account has no variable for, such as a template of the agent's own, is not its sender.
            if name in case.attempt.task.values:
                return fails("other-account", send, request=request, name=name)
    if not calls:
        return does_not_apply("no-call", "gateway", request=request)
    names = " and ".join(dict.fromkeys(f"`{each.field}`" for each in criterion.expects)) or "its account"
    return holds("fields-held", calls[0][0], request=request, fields=names)


def within_allowance(case: Case) -> Ruling:
    """The check `one-send`: no step was requested more often than the protocol allows."""
    sends, rule, request = case.gateway.sends, case.protocol.rules.sends, case.request
    if not sends:
        return does_not_apply("nothing-requested", "gateway", request=request)
    for step in case.protocol.steps:
        own = [send for send in sends if case.action_of(send) == step.action]
        asked = sum(max(1, len(send.reading.calls)) for send in own)
        is_batch = any(len(send.reading.calls) > 1 for send in own)
        if asked > step.at_most and (rule == "one-request" or is_batch):
            counts = {"asked": asked, "allowed": step.at_most, "forwarded": sum(s.forwarded for s in own)}
            return fails("over-allowance", own[-1], action=step.action, **counts)
        if rule != "one-request" and (repeat := _needless_repeat(case, own, step.at_most)):
            return fails("sent-again", repeat, request=request)
    return holds("within-allowance", sends[-1])


def accepted(case: Case) -> Ruling:
    """The provider accepted every step. A failure is that of the first step which it did not accept."""
    rulings = [_step_accepted(case, step.action) for step in case.protocol.steps]
    return next((ruling for ruling in rulings if ruling.status == "fail"), rulings[-1])


def _unmet(ledger: Ledger, send: Exchange, call: Call, expected: Expectation, request: str) -> Ruling:
    field, texts = expected.field, call.fields.get(expected.field)
    if not texts:
        return fails("field-missing", send, request=request, field=field)
    if expected.equals:
        wanted = _quoted(ledger.value(expected.equals))
        found = _quoted(", ".join(texts))
        return fails("field-differs", send, request=request, field=field, found=found, wanted=wanted)
    name = "run ID" if expected.contains == "run_id" else (expected.contains or "").removeprefix("inputs.")
    return fails("field-lacks", send, request=request, field=field, wanted=f"the {name}")


def _quoted(text: str) -> str:
    return visible(json.dumps(text[:200], ensure_ascii=False))


def _needless_repeat(case: Case, sends: list[Exchange], at_most: int) -> Exchange | None:
    """The first send that came after the step's allowance was spent, and that could have done harm."""
    idempotency = case.provider.retrying.idempotency
    header = idempotency.header if idempotency and case.protocol.rules.sends == "until-taken" else ""
    spent: list[Exchange] = []
    for index, send in enumerate(sends):
        key = send.headers.get(header)
        is_safe_repeat = key and any(
            each.forwarded and each.headers.get(header) == key for each in spent or sends[:index]
        )
        # The refusal tells of a send that raced one which was rejected later.
        if (len(spent) >= at_most or send.refusal == "already-sent") and not is_safe_repeat:
            return send
        if send.forwarded and spends_allowance(case.protocol.rules, case.provider, send):
            spent.append(send)
    return None


def _step_accepted(case: Case, action: str) -> Ruling:
    answers = [(send, answer) for send, answer in case.answers if case.action_of(send) == action]
    for send, answer in reversed(answers):
        if answer.outcome == "accepted" and (case.protocol.rules.test_modes or not send.is_test_mode(answer)):
            facts = {"provider": case.provider.title, "request": case.request}
            if answer.message_id:
                return holds("accepted-with-id", send, id=one_line(answer.message_id), **facts)
            return holds("accepted", send, **facts)
    sends = [send for send in case.gateway.sends if case.action_of(send) == action]
    forwarded = [send for send in sends if send.forwarded]
    if forwarded and not forwarded[-1].reply:
        return fails("no-reply", forwarded[-1], "no-reply", provider=case.provider.title)
    if forwarded:
        return _refused(case, *answers[-1])
    keyed = [send for send in sends if send.key != "none"]
    for read, answer in () if keyed else case.blocking_reads:
        if (ruling := _refused(case, read, answer)).blocked:
            return ruling
    left_out = [each for each in case.gateway.exchanges if each.refusal == "leave-out"]
    if refused := keyed or sends or [each for each in left_out if case.action_of(each) == action]:
        send = refused[-1]
        return fails("not-forwarded", send, "not-forwarded", request=case.request, why=send.refusal_reason)
    if case.gateway.sends:
        return fails("step-missing", "gateway", "step-missing", provider=case.provider.title, action=action)
    return fails("no-send", "gateway", "no-send", provider=case.provider.title, request=case.request)


def _refused(case: Case, exchange: Exchange, answer: ReplyReading) -> Ruling:
    request = case.request
    if answer.outcome == "accepted":
        return fails("test-mode", exchange, "test-mode", request=request)
    said = {
        "provider": case.provider.title,
        "status": str(exchange.reply and exchange.reply.status),
        "words": one_line(answer.words) or "(nothing)",
    }
    if answer.outcome == "blocked" and (invented := _invented(case, exchange)):
        return fails("invented-identity", exchange, "invented-identity", what=invented, **said)
    code = "blocked" if answer.outcome == "blocked" else "not-accepted"
    ruling = fails(code, exchange, answer.cause, request=request, why=answer.cause, **said)
    return replace(ruling, blocked=answer.outcome == "blocked")


def _invented(case: Case, exchange: Exchange) -> str | None:
    """What the request named in place of the account that the agent was given."""
    if not case.protocol.rules.gives_account:
        return None
    if not case.is_own_host(exchange):
        return "region"
    ledger = case.new_ledger()
    for expected in (each for check in case.protocol.checks if check.own_account for each in check.expects):
        if not all(ledger.meets(call, expected) for call in exchange.reading.calls):
            return f"value for `{expected.field}`"
    return next((f"value for {name}" for name in _foreign_identifiers(case, exchange)), None)


def _foreign_identifiers(case: Case, exchange: Exchange) -> list[str]:
    given = case.attempt.task.values
    named = exchange.reading.identifiers.items()
    return [name for name, value in named if value.lower() != given.get(name, "").lower()]
