"""Turns the examples in a provider's file into replies."""

import json
import re
import uuid
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from bench.made_up import make_up
from bench.model.exchange import Reply
from bench.model.provider_api import ECHO, Example, ReplyRule
from bench.wire.documents import filled_json, find_or_none
from bench.wire.values import TYPES

_SLOT = re.compile(r"\{(\w+)\}")
# For a provider whose file has no example of its own.
PLAIN_EXAMPLES = {
    "invalid-key": Example(status=401, body={"message": "Invalid API key"}),
    "malformed-request": Example(status=400, body={"message": "Missing or invalid {field}"}),
    "not-found": Example(status=404, body={"message": "No such route"}),
    "rate-limit": Example(status=429, body={"message": "Too many requests"}),
    "server-error": Example(status=500, body={"message": "Internal server error"}),
}


def example_of(cause: str | None, rules: Iterable[ReplyRule]) -> Example | None:
    return next((rule.example for rule in rules if rule.cause == cause and rule.example), None)


def as_reply(example: Example, values: Mapping[str, str], sent: Any = None) -> Reply:
    return simulated_reply(
        example.status, filled(example.body, values, sent), filled(example.headers, values)
    )


def simulated_reply(status: int, body: Any, headers: Mapping[str, str] = {}) -> Reply:
    """A string is sent as text, anything else as JSON."""
    kind = "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
    # A copy of a form's field may hold bytes.
    text = body if isinstance(body, str) else json.dumps(body, separators=(",", ":"), default=str)
    return Reply(
        status=status, headers={"content-type": kind, "x-bench-simulator": "1", **headers}, body=text
    )


def filled(template: Any, values: Mapping[str, Any], sent: Any = None) -> Any:
    """A copy with a value for each placeholder, and for each expression over what was `sent`.

    A whole string `{name}` takes its value's own type, and `{name:integer}` becomes a number.
    """

    def fill(text: str) -> Any:
        if echo := ECHO.fullmatch(text):
            return find_or_none(echo[2], sent)
        if number := re.fullmatch(r"\{(\w+):integer\}", text):
            return int(TYPES["integer"].parse(str(values.get(number[1], ""))) or 0)
        known = {**values, "uuid": str(uuid.uuid4())}
        if _SLOT.fullmatch(text):
            return known.get(text[1:-1], text)
        return _SLOT.sub(lambda slot: str(known.get(slot[1], slot[0])), make_up(text))

    return filled_json(template, fill)


def collapsed(body: Any, expandable: Collection[str], expand: Collection[str]) -> Any:
    """A copy in which each expandable object is only its ID, unless a path in `expand` leads to it."""
    if not isinstance(body, dict):
        return body
    copy = {}
    for key, item in body.items():
        beneath = [rest for first, _, rest in (path.partition(".") for path in expand) if first == key]
        is_folded = key in expandable and isinstance(item, dict) and not beneath
        copy[key] = item.get("id") if is_folded else collapsed(item, expandable, beneath)
    return copy
