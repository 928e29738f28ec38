"""Fills in a state file's requests, and reads their replies by its expressions."""

import base64
import json
from typing import Any
from urllib.parse import quote

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import JsonValue

from bench.model.exchange import Reply
from bench.model.parsing import parse_json
from bench.model.state_file import (
    PLACEHOLDER,
    StateRequest,
    Values,
    as_text,
    filled,
    filled_expression,
    reads_status,
)
from bench.wire.documents import filled_json

UNANSWERABLE = (JMESPathError, TypeError, KeyError)
"""A value of the wrong type, or a placeholder without a value."""


def can_fill(request: StateRequest, values: Values) -> bool:
    """A value may come from what an agent made, so it must not lead the operator's key to another path."""
    in_path = PLACEHOLDER.findall(request.path.partition("?")[0])
    return request.placeholders() <= values.keys() and not any(
        part in ("", ".", "..") for name in in_path for part in as_text(values[name]).split("/")
    )


def request_path(request: StateRequest, values: Values, *, safe: str = "/") -> str:
    return PLACEHOLDER.sub(lambda slot: quote(as_text(values[slot[1]]), safe=safe), request.path)


def request_headers(request: StateRequest, values: Values) -> dict[str, str]:
    headers = {name.lower(): filled(text, values) for name, text in request.headers.items()}
    if request.basic:
        pair = filled(request.basic, values).encode()
        headers["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    return headers


def request_body(request: StateRequest, values: Values) -> str:
    """A string that is only a placeholder takes the kept value's own type."""
    document = filled_json(
        request.body, lambda text: values[text[1:-1]] if PLACEHOLDER.fullmatch(text) else filled(text, values)
    )
    if document is None:
        return ""
    is_json = "json" in request_headers(request, values).get("content-type", "json")
    return json.dumps(document, ensure_ascii=False) if is_json else as_text(document)


def kept(request: StateRequest, reply: Reply, values: Values) -> dict[str, JsonValue]:
    """What the request keeps of its reply. A value that is not there is left out."""
    found = {name: _search(expression, reply, values) for name, expression in request.keep.items()}
    return {name: value for name, value in found.items() if value is not None}


def is_true(expression: str, reply: Reply, values: Values) -> bool:
    """An error's reply is not the state, so only an expression that reads `status` can hold of it."""
    return is_truthy(_search(expression, reply, values)) and (
        reply.status < 300 or reads_status(expression, values)
    )


def is_truthy(value: Any) -> bool:
    """As in JMESPath, where 0 is true."""
    return value is not None and value is not False and value not in ("", [], {})


def reply_document(reply: Reply) -> JsonValue:
    try:
        body = parse_json(reply.body.removeprefix("\ufeff"))
    except ValueError:
        body = reply.body
    return {"status": reply.status, "headers": dict(reply.headers), "body": body}


def _search(expression: str, reply: Reply, values: Values) -> Any:
    try:
        return jmespath.search(filled_expression(expression, values), reply_document(reply))
    except UNANSWERABLE:
        return None
