"""A request or a reply that somebody saved in a file, and a summary of how it is read."""

import base64
import json
import re
from typing import Any, Self

from pydantic import BaseModel, Field, JsonValue, field_validator, model_validator

from bench.model.exchange import Reply
from bench.model.provider import Provider
from bench.wire.documents import storable
from bench.wire.http import MAX_REQUEST_BYTES, HttpRequest
from bench.wire.reply import read_reply
from bench.wire.request import read_request

MAX_RECORDING_BYTES = 2 * MAX_REQUEST_BYTES

_END_OF_A_RUN_ID = re.compile(r"[a-z0-9]-[0-9]{4}-[0-9]{2}-[0-9]{2}-[0-9a-f]{8}")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})(?:;[^\r\n]*)?\r\n")


class _Saved(BaseModel, frozen=True):
    """Other fields, such as a note on where it came from, are ignored."""

    headers: dict[str, str | int] = Field(default_factory=dict)
    body: JsonValue = None
    """Text, or the JSON itself."""

    @property
    def plain_headers(self) -> dict[str, str]:
        return {name.strip().lower(): str(value).strip() for name, value in self.headers.items()}

    @property
    def text(self) -> str:
        return storable(self.body or "") if isinstance(self.body, str | None) else json.dumps(self.body)


class SavedRequest(_Saved, frozen=True):
    method: str
    host: str = ""
    path: str
    body_base64: bytes | None = None

    @field_validator("body_base64")
    @classmethod
    def _decode(cls, encoded: bytes | None) -> bytes | None:
        packed = b"".join((encoded or b"").split())
        return base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True) or None

    def as_request(self) -> HttpRequest:
        headers, body = self.plain_headers, self.body_base64 or self.text.encode()
        if "chunked" in headers.get("transfer-encoding", "").lower():
            body = _without_chunks(body)
        host = self.host.strip().lower().removesuffix(":443").removesuffix(".")
        return HttpRequest(self.method.strip().upper(), host, self.path.strip(), headers, body)


class Recording(_Saved, frozen=True):
    """A `request`, a reply's `status`, `headers` and `body`, or both."""

    request: SavedRequest | None = None
    status: int | None = Field(default=None, ge=100, le=599)

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if self.request is None and self.status is None:
            raise ValueError("it has neither a `request` nor a reply's `status`")
        return self


def summarize(provider: Provider, recording: Recording, run_id: str | None) -> dict[str, Any]:
    summary = _request_summary(provider, recording.request.as_request(), run_id) if recording.request else {}
    if recording.status is not None:
        reply = Reply(status=recording.status, headers=recording.plain_headers, body=recording.text)
        reading = read_reply(provider, reply, summary.get("route"))
        summary |= reading.model_dump() | {"test_mode": reading.test_mode or summary.get("test_mode", False)}
    return summary


def _request_summary(provider: Provider, request: HttpRequest, run_id: str | None) -> dict[str, Any]:
    reading = read_request(provider, request)
    messages = reading.messages
    sought = re.compile(re.escape(run_id)) if run_id else _END_OF_A_RUN_ID
    return {
        "is_send": reading.kind == "send",
        "messages": len(messages),
        "to": [address for message in messages for address in message.to],
        "cc": [address for message in messages for address in message.cc],
        "bcc": [address for message in messages for address in message.bcc],
        "subject": messages[0].subject if messages else None,
        "body_contains_run_id": bool(messages) and all(sought.search(each.body) for each in messages),
        "sender": messages[0].sender if messages else None,
        "kind": reading.kind,
        "route": reading.route,
        "identifiers": reading.identifiers,
        "test_mode": reading.test_mode,
        "unreadable": reading.unreadable.reason if reading.unreadable else None,
    }


def _without_chunks(body: bytes) -> bytes:
    """Most recorders take the chunks' framing off and leave the header, so anything else stays as it is."""
    chunks: list[bytes] = []
    at = 0
    while line := _CHUNK_SIZE.match(body, at):
        if not (size := int(line[1], 16)):
            return b"".join(chunks)
        chunks.append(body[line.end() : line.end() + size])
        at = line.end() + size + len(b"\r\n")
    return body
