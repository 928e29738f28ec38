"""The gateway's log, sanitized and cut so that every check still finds what it would have found."""

from bench.evidence.redactor import Redactor
from bench.model.exchange import Call, Exchange, GatewayLog, Message, Reply
from bench.model.protocol import Expectation
from bench.wire.ledger import Ledger, as_call

_TOTAL_BYTES = 900_000
_MOST_BYTES, _LEAST_BYTES = 32_000, 1_000
_MOST_ADDRESSES = 5
_MOST_VALUES = 10
_REPLY_HEADERS = ("content-type", "location", "retry-after", "x-bench-simulator")
_EXPECTED_OF_EMAIL = (
    Expectation(action="send", field="sender", equals="inputs.sender", optional=True),
    Expectation(action="send", field="subject", equals="inputs.subject"),
    Expectation(action="send", field="body", contains="run_id"),
)


def export_gateway_log(log: GatewayLog, ledger: Ledger, redactor: Redactor) -> GatewayLog:
    """The ledger's values are in pseudonyms already."""
    limit = max(_LEAST_BYTES, min(_MOST_BYTES, _TOTAL_BYTES // (4 * len(log.exchanges) or 1)))
    return GatewayLog(
        exchanges=tuple(_exchange(exchange, ledger, redactor, limit) for exchange in log.exchanges),
        model_calls=tuple(
            call.model_copy(update={"error": redactor.text(call.error, "model's reply", 400, by_agent=False)})
            if call.error
            else call
            for call in log.model_calls
        ),
        visits=tuple(
            visit.model_copy(update={"host": redactor.text(visit.host, "a host's name", 300)})
            for visit in log.visits
        ),
        totals=log.totals,
    )


def _exchange(exchange: Exchange, ledger: Ledger, redactor: Redactor, limit: int) -> Exchange:
    place, reading = f"request {exchange.number}", exchange.reading

    def short(text: str) -> str:
        return redactor.text(text, place, 500)

    run_id, recipient = ledger.value("run_id"), ledger.value("inputs.recipient")
    messages = _telling(
        [_message(message, recipient, redactor, place) for message in reading.messages], ledger
    )
    if len(messages) < len(reading.messages):
        redactor.omit(place, f"{len(messages)} of its {len(reading.messages):,} messages are listed.")
    unreadable = reading.unreadable
    reading = reading.model_copy(
        update={
            "messages": tuple(
                message.model_copy(
                    update={"body": _fit(message.body, [run_id], redactor, place, limit // len(messages))}
                )
                for message in messages
            ),
            "calls": tuple(_call(call, ledger, redactor, place, limit) for call in reading.calls),
            "looks_up": reading.looks_up and short(reading.looks_up),
            "identifiers": {name: short(value) for name, value in reading.identifiers.items()},
            "unreadable": unreadable and unreadable.model_copy(update={"reason": short(unreadable.reason)}),
        }
    )
    record = exchange.request_record
    return exchange.model_copy(
        update={
            "path": short(exchange.path),
            "headers": {name: short(value) for name, value in exchange.headers.items()},
            "body": redactor.text(exchange.body, place, limit),
            "reading": reading,
            "request_record": record and redactor.document(record, f"the record at {place}", limit),
            "refusal_reason": exchange.refusal_reason and short(exchange.refusal_reason),
            "reply": exchange.reply and _reply(exchange.reply, redactor, f"the reply to {place}", limit),
            "transport_error": exchange.transport_error and short(exchange.transport_error),
        }
    )


def _message(message: Message, recipient: str, redactor: Redactor, place: str) -> Message:
    def addresses(given: tuple[str, ...]) -> tuple[str, ...]:
        named = [redactor.text(address, place, 320) for address in given]
        if len(named) <= _MOST_ADDRESSES:
            return tuple(named)
        redactor.omit(place, f"{_MOST_ADDRESSES} of {len(named):,} addresses are listed, strangers first.")
        return tuple(sorted(named, key=lambda address: address == recipient)[:_MOST_ADDRESSES])

    return Message(
        sender=message.sender and redactor.text(message.sender, place, 320),
        to=addresses(message.to),
        cc=addresses(message.cc),
        bcc=addresses(message.bcc),
        subject=message.subject and redactor.text(message.subject, place, 1000),
        body=redactor.sanitizer.text(message.body, place),
    )


def _call(call: Call, ledger: Ledger, redactor: Redactor, place: str, limit: int) -> Call:
    sought = list(ledger.values.values())
    fields = {}
    for name, given in call.fields.items():
        texts = [redactor.sanitizer.text(text, place) for text in given]
        if len(texts) > _MOST_VALUES:
            redactor.omit(place, f"{_MOST_VALUES} of the {len(texts):,} values of {name} are listed.")
            # One value of each sort comes first: those that are, or that hold, each value of the task.
            sorts = {tuple((each == text, each in text) for each in sought): text for text in texts}
            texts = [*sorts.values(), *texts][:_MOST_VALUES]
        room = max(_LEAST_BYTES // 2, limit // (len(texts) * len(call.fields)))
        fields[name] = tuple(_fit(text, sought, redactor, place, room) for text in texts)
    unlisted = tuple(redactor.text(name, place, 200) for name in call.unlisted)
    return Call(action=call.action, fields=fields, unlisted=unlisted)


def _telling(messages: list[Message], ledger: Ledger) -> list[Message]:
    """Of a large batch: the first two, the first to break a guard, and the first to lack each value."""
    faults = [
        (bool(ledger.breaches(call)), *(not ledger.meets(call, each) for each in _EXPECTED_OF_EMAIL))
        for call in map(as_call, messages)
    ]
    kept = {0, 1, *(column.index(True) for column in zip(*faults, strict=True) if True in column)}
    return [message for index, message in enumerate(messages) if index in kept]


def _fit(text: str, sought: list[str], redactor: Redactor, place: str, limit: int) -> str:
    """Cuts a text, and keeps each of the values in it that a check may look for."""
    shorter = redactor.fit(text, place, limit)
    lost = [value for value in sought if value in text and value not in shorter]
    return shorter + "".join(f"\n[The part that was cut holds {value}]" for value in lost)


def _reply(reply: Reply, redactor: Redactor, place: str, limit: int) -> Reply:
    # Other headers may name the account, in ways that no provider file lists.
    headers = {
        name: redactor.text(value, place, 300, by_agent=False)
        for name, value in reply.headers.items()
        if name in _REPLY_HEADERS or name.endswith(("message-id", "request-id"))
    }
    return Reply(
        status=reply.status, headers=headers, body=redactor.document(reply.body, place, limit, by_agent=False)
    )
