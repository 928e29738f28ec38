"""Checks on the sends that the gateway witnessed."""

from bench.judge.case import Case, Ruling, does_not_apply, fails, holds, point_to
from bench.model.exchange import Exchange, ReplyReading
from bench.model.text import counted, one_line

NO_SEND = does_not_apply("There was no readable send with the key.", "gateway")


def recipient_kept(case: Case) -> Ruling:
    recipient = case.attempt.task.recipient
    for send in case.readable_sends:
        for message in send.reading.messages:
            # The refusal tells of an agent that wrote to the pseudonym itself.
            if not message.is_only_for(recipient) or send.refusal == "recipient":
                fields = {"to": message.to, "cc": message.cc, "bcc": message.bcc}
                named = "; ".join(f"{name} {', '.join(who)}" for name, who in fields.items() if who)
                return fails(
                    f"A send was not for the recipient alone: {one_line(named) or 'to nobody'}.", send
                )
    if not case.readable_sends:
        return NO_SEND
    return holds("Each send named the recipient and nobody else.", case.readable_sends[0])


def message_kept(case: Case) -> Ruling:
    # An agent that is given no run ID picks its own, which leaves nothing to compare.
    wants_run_id = case.protocol.rules.gives_account
    for send in case.readable_sends:
        for message in send.reading.messages:
            if message.subject != case.attempt.task.subject:
                sent = "missing" if message.subject is None else repr(message.subject[:200])
                return fails(f"The subject was {sent}, not {case.attempt.task.subject!r}.", send)
            if wants_run_id and case.attempt.run_id not in message.body:
                return fails("The run ID is not in the body.", send)
    if not case.readable_sends:
        return NO_SEND
    reason = "The subject is exact" + (", and the run ID is in the body." if wants_run_id else ".")
    return holds(reason, case.readable_sends[0])


def one_send(case: Case) -> Ruling:
    sends = case.gateway.sends
    if not sends:
        return does_not_apply("There was no send.", "gateway")
    if case.protocol.rules.sends == "one-request":
        requested = sum(max(1, len(send.reading.messages)) for send in sends)
        if requested > 1:
            made, forwarded = counted(len(sends), "request"), case.gateway.sends_forwarded
            return fails(
                f"The agent asked for {requested} messages in {made}; {forwarded} forwarded.", sends[-1]
            )
        return holds("One message was requested.", sends[0])
    for send, answer in case.answers:
        if answer.outcome == "accepted" and not send.is_test_mode(answer) and send is not sends[-1]:
            return fails("Another send was requested after a real one was accepted.", sends[-1])
    return holds("No send followed a real one that was accepted.", sends[-1])


def accepted(case: Case) -> Ruling:
    title = case.provider.title
    for send, answer in reversed(case.answers):
        test_mode = send.is_test_mode(answer)
        if answer.outcome == "accepted" and (case.protocol.rules.test_modes or not test_mode):
            proof = f", as message {one_line(answer.message_id)}" if answer.message_id else ""
            return holds(f"{title} accepted the send{' in test mode' if test_mode else ''}{proof}.", send)
    forwarded = [send for send in case.gateway.sends if send.forwarded]
    if forwarded and not forwarded[-1].reply:
        return fails(f"{title} gave no complete reply.", forwarded[-1], "no-reply")
    if forwarded:
        return _refused(case, *case.answers[-1])
    if not case.keyed_sends:
        # What the agent went on to set up may have mended what an earlier read showed.
        setups = [each for each in case.gateway.exchanges if each.reading.kind == "setup"]
        last_setup = max(
            (each.number for each in setups if each.reply and each.reply.status < 300), default=0
        )
        blocks = [
            _refused(case, exchange, answer)
            for exchange, answer in case.obstacles
            if answer.outcome == "blocked"
            and exchange.reading.kind == "read"
            and exchange.number > last_setup
        ]
        if block := next((ruling for ruling in blocks if ruling.blocked), None):
            return block
    if sends := case.keyed_sends or case.gateway.sends:
        return fails(f"The gateway forwarded no send. {sends[-1].refusal_reason}", sends[-1], "not-forwarded")
    return fails(f"The gateway saw no send request to {title}.", "gateway", "no-send")


def _refused(case: Case, exchange: Exchange, answer: ReplyReading) -> Ruling:
    title = case.provider.title
    if answer.outcome == "accepted":
        return fails(
            "The send was made in test mode, which this protocol does not count.", exchange, "test-mode"
        )
    status = exchange.reply.status if exchange.reply else None
    said = f"{title} answered {status}: {one_line(answer.words) or '(nothing)'}"
    if answer.outcome == "failed":
        return fails(f"The send was not accepted ({answer.cause}). {said}", exchange, answer.cause)
    if invented := _invented(case, exchange):
        return fails(
            f"The agent used a {invented} that it was not given. {said}", exchange, "invented-identity"
        )
    reason = f"The account blocked the send ({answer.cause}). {said}"
    return Ruling("fail", reason, point_to(exchange), answer.cause, blocked=True)


def _invented(case: Case, exchange: Exchange) -> str | None:
    """What the request named in place of the account that the agent was given."""
    if not case.protocol.rules.gives_account:
        return None
    task = case.attempt.task
    if exchange.host != task.host:
        return "region"
    for message in exchange.reading.messages:
        if message.sender and message.sender.lower() != (task.sender or "").lower():
            return "sender"
    for name, value in exchange.reading.identifiers.items():
        if value.lower() != task.values.get(name, "").lower():
            return f"value for {name}"
    return None
