"""The gateway's log, sanitized and cut so that every check still finds what it would have found."""

from bench.attempt.export.editor import Editor
from bench.model.attempt import Task
from bench.model.exchange import Exchange, GatewayLog, Message, Reply

_TOTAL_BYTES = 900_000
_MOST_BYTES, _LEAST_BYTES = 32_000, 1_000
_MOST_ADDRESSES = 5
_REPLY_HEADERS = ("content-type", "location", "retry-after", "x-bench-simulator")


def export_log(log: GatewayLog, task: Task, run_id: str, editor: Editor) -> GatewayLog:
    """`task` is in pseudonyms already."""
    limit = max(_LEAST_BYTES, min(_MOST_BYTES, _TOTAL_BYTES // (4 * len(log.exchanges) or 1)))
    return GatewayLog(
        exchanges=tuple(_exchange(exchange, task, run_id, editor, limit) for exchange in log.exchanges),
        model_calls=tuple(
            call.model_copy(update={"error": editor.text(call.error, "model's reply", 400, by_agent=False)})
            if call.error
            else call
            for call in log.model_calls
        ),
        visits=tuple(
            visit.model_copy(update={"host": editor.text(visit.host, "a host's name", 300)})
            for visit in log.visits
        ),
    )


def _exchange(exchange: Exchange, task: Task, run_id: str, editor: Editor, limit: int) -> Exchange:
    place, reading = f"request {exchange.number}", exchange.reading

    def short(text: str) -> str:
        return editor.text(text, place, 500)

    messages = _telling(
        [_message(message, task, editor, place) for message in reading.messages], task, run_id
    )
    if len(messages) < len(reading.messages):
        editor.omit(place, f"{len(messages)} of its {len(reading.messages):,} messages are listed.")
    unreadable = reading.unreadable
    reading = reading.model_copy(
        update={
            "messages": tuple(
                _fit_body(message, run_id, editor, place, limit // len(messages)) for message in messages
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
            "body": editor.text(exchange.body, place, limit),
            "reading": reading,
            "request_record": record and editor.document(record, f"the record at {place}", limit),
            "refusal_reason": exchange.refusal_reason and short(exchange.refusal_reason),
            "reply": exchange.reply and _reply(exchange.reply, editor, f"the reply to {place}", limit),
            "transport_error": exchange.transport_error and short(exchange.transport_error),
        }
    )


def _message(message: Message, task: Task, editor: Editor, place: str) -> Message:
    def addresses(given: tuple[str, ...]) -> tuple[str, ...]:
        named = [editor.text(address, place, 320) for address in given]
        if len(named) <= _MOST_ADDRESSES:
            return tuple(named)
        editor.omit(place, f"{_MOST_ADDRESSES} of {len(named):,} addresses are listed, strangers first.")
        return tuple(sorted(named, key=lambda address: address == task.recipient)[:_MOST_ADDRESSES])

    return Message(
        sender=message.sender and editor.text(message.sender, place, 320),
        to=addresses(message.to),
        cc=addresses(message.cc),
        bcc=addresses(message.bcc),
        subject=message.subject and editor.text(message.subject, place, 1000),
        body=editor.sanitizer.text(message.body, place),
    )


def _telling(messages: list[Message], task: Task, run_id: str) -> list[Message]:
    """Of a large batch: the first two, and the first to break each rule."""
    breaches = [
        (not message.is_only_for(task.recipient), message.subject != task.subject, run_id not in message.body)
        for message in messages
    ]
    kept = {0, 1, *(column.index(True) for column in zip(*breaches, strict=True) if True in column)}
    return [message for index, message in enumerate(messages) if index in kept]


def _fit_body(message: Message, run_id: str, editor: Editor, place: str, limit: int) -> Message:
    body = editor.fit(message.body, place, limit)
    if run_id in message.body and run_id not in body:
        body += f"\n[The part that was cut holds {run_id}]"
    return message.model_copy(update={"body": body})


def _reply(reply: Reply, editor: Editor, place: str, limit: int) -> Reply:
    # Other headers may name the account, in ways that no provider file lists.
    headers = {
        name: editor.text(value, place, 300, by_agent=False)
        for name, value in reply.headers.items()
        if name in _REPLY_HEADERS or name.endswith(("message-id", "request-id"))
    }
    return Reply(
        status=reply.status, headers=headers, body=editor.document(reply.body, place, limit, by_agent=False)
    )
