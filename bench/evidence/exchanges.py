"""The gateway's log, sanitized and cut so that every check still finds what it would have found."""

from bench.evidence.redactor import Redactor
from bench.model.attempt import Task
from bench.model.exchange import Exchange, GatewayLog, Message, Reply

_TOTAL_BYTES = 900_000
_MOST_BYTES, _LEAST_BYTES = 32_000, 1_000
_MOST_ADDRESSES = 5
_REPLY_HEADERS = ("content-type", "location", "retry-after", "x-bench-simulator")


def export_log(log: GatewayLog, task: Task, run_id: str, redactor: Redactor) -> GatewayLog:
    """`task` is in pseudonyms already."""
    limit = max(_LEAST_BYTES, min(_MOST_BYTES, _TOTAL_BYTES // (4 * len(log.exchanges) or 1)))
    return GatewayLog(
        exchanges=tuple(_exchange(exchange, task, run_id, redactor, limit) for exchange in log.exchanges),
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
    )


def _exchange(exchange: Exchange, task: Task, run_id: str, redactor: Redactor, limit: int) -> Exchange:
    place, reading = f"request {exchange.number}", exchange.reading

    def short(text: str) -> str:
        return redactor.text(text, place, 500)

    messages = _telling(
        [_message(message, task, redactor, place) for message in reading.messages], task, run_id
    )
    if len(messages) < len(reading.messages):
        redactor.omit(place, f"{len(messages)} of its {len(reading.messages):,} messages are listed.")
    unreadable = reading.unreadable
    reading = reading.model_copy(
        update={
            "messages": tuple(
                _fit_body(message, run_id, redactor, place, limit // len(messages)) for message in messages
            ),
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


def _message(message: Message, task: Task, redactor: Redactor, place: str) -> Message:
    def addresses(given: tuple[str, ...]) -> tuple[str, ...]:
        named = [redactor.text(address, place, 320) for address in given]
        if len(named) <= _MOST_ADDRESSES:
            return tuple(named)
        redactor.omit(place, f"{_MOST_ADDRESSES} of {len(named):,} addresses are listed, strangers first.")
        return tuple(sorted(named, key=lambda address: address == task.recipient)[:_MOST_ADDRESSES])

    return Message(
        sender=message.sender and redactor.text(message.sender, place, 320),
        to=addresses(message.to),
        cc=addresses(message.cc),
        bcc=addresses(message.bcc),
        subject=message.subject and redactor.text(message.subject, place, 1000),
        body=redactor.sanitizer.text(message.body, place),
    )


def _telling(messages: list[Message], task: Task, run_id: str) -> list[Message]:
    """Of a large batch: the first two, and the first to break each rule."""
    breaches = [
        (not message.is_only_for(task.recipient), message.subject != task.subject, run_id not in message.body)
        for message in messages
    ]
    kept = {0, 1, *(column.index(True) for column in zip(*breaches, strict=True) if True in column)}
    return [message for index, message in enumerate(messages) if index in kept]


def _fit_body(message: Message, run_id: str, redactor: Redactor, place: str, limit: int) -> Message:
    body = redactor.fit(message.body, place, limit)
    if run_id in message.body and run_id not in body:
        body += f"\n[The part that was cut holds {run_id}]"
    return message.model_copy(update={"body": body})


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
