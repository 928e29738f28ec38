"""Reads a provider's reply by the rules in its file."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from bench.model.exchange import Reply, ReplyReading
from bench.model.parsing import parse_json
from bench.model.provider import Provider
from bench.model.provider_api import ReplyRule
from bench.model.text import one_line
from bench.wire.documents import find_or_none, fold, leaves
from bench.wire.request import routes_at

MAX_WORDS_SEARCHED = 2000


def read_reply(provider: Provider, reply: Reply, route: str | None = None) -> ReplyReading:
    """The reply to a send. A batch's list of results is accepted only if each of them is."""
    rules = [*route_rules(provider, route, sends=True), *provider.replies]
    body = reply_body(reply)
    results = body if isinstance(body, list) and body else [body]
    readings = [_read(provider, rules, reply, result) for result in results]
    return next((reading for reading in readings if reading.outcome != "accepted"), readings[0])


def given_ids(provider: Provider, reply: Reply, route: str | None) -> list[str]:
    """Each ID that the reply to a send gives for what was sent, without angle brackets."""
    rules = [*route_rules(provider, route, sends=True), *provider.replies]
    body = reply_body(reply)
    view = reply_view(reply, body[0] if isinstance(body, list) and body else body)
    answer = read_reply(provider, reply, route)
    others = [find_or_none(rule.other_ids, view) for rule in rules if rule.cause == answer.cause]
    return [bare_id(found) for found in leaves([answer.message_id, others])]


def bare_id(text: str) -> str:
    """Providers give an email's ID with angle brackets in one place, and without in another."""
    return text.strip().strip("<>")


def without_fields(reply: Reply, names: Collection[str]) -> Reply:
    """The reply with these fields deleted at any depth. A success that is not JSON loses its whole body."""
    unwanted = set(map(fold, names))
    try:
        document = json.loads(
            reply.body.removeprefix("\ufeff"),
            object_pairs_hook=lambda pairs: {key: item for key, item in pairs if fold(key) not in unwanted},
        )
    except (ValueError, RecursionError):
        return reply if reply.status >= 400 else reply.model_copy(update={"body": ""})
    return reply.model_copy(update={"body": json.dumps(document, separators=(",", ":"))})


def read_lookup(provider: Provider, reply: Reply, route: str | None) -> ReplyReading | None:
    """The reply to a read or setup request; None if it shows nothing wrong."""
    rules = route_rules(provider, route, sends=False)
    if reply.status >= 300:
        return _read(provider, [*rules, *provider.replies], reply, reply_body(reply))
    reading = _read(provider, rules, reply, reply_body(reply))
    return None if reading.cause == "unrecognised" else reading


def disclosed_values(provider: Provider, reply: Reply, route: str | None) -> list[str]:
    """The account's identifiers, domains and names that this reply holds."""
    view = reply_view(reply, reply_body(reply))
    found = [find_or_none(candidate.discloses, view) for candidate in routes_at(provider, route)]
    return list(dict.fromkeys(leaves(found)))


def reply_body(reply: Reply) -> Any:
    """The parsed JSON; None for any other body."""
    try:
        return parse_json(reply.body.removeprefix("\ufeff"))
    except ValueError:
        return None


def route_rules(provider: Provider, path: str | None, *, sends: bool) -> list[ReplyRule]:
    routes = [route for route in routes_at(provider, path) if (route.kind == "send") == sends]
    return [rule for route in routes for rule in route.replies]


def reply_view(reply: Reply, body: Any) -> dict[str, Any]:
    """What the expressions of a rule see."""
    headers = {name.lower(): value for name, value in reply.headers.items()}
    return {"body": body, "headers": headers, "text": reply.body.strip(), "status": reply.status}


def _read(provider: Provider, rules: Iterable[ReplyRule], reply: Reply, body: Any) -> ReplyReading:
    view = reply_view(reply, body)
    said = " ".join(dict.fromkeys(leaves(find_or_none(provider.words, view)))) or view["text"]
    searched = one_line(said, MAX_WORDS_SEARCHED)
    words = one_line(said) or f"HTTP {reply.status} with no body"
    for rule in rules:
        if _applies(rule, view, searched):
            return ReplyReading(
                outcome=rule.outcome,
                cause=rule.cause,
                words=words,
                message_id=next(leaves(find_or_none(rule.message_id, view)), None),
                test_mode=rule.test_mode,
            )
    cause = "server-error" if reply.status >= 500 else "rate-limit" if reply.status == 429 else "unrecognised"
    return ReplyReading(outcome="failed", cause=cause, words=words)


def _applies(rule: ReplyRule, view: dict[str, Any], words: str) -> bool:
    status = view["status"]
    # Whatever its words, a redirect or a server's failure is neither acceptance nor a fact about the account.
    classes = {"accepted": (2,), "blocked": (2, 4), "failed": (2, 3, 4, 5) if rule.status else (2, 4)}
    return (
        status // 100 in classes[rule.outcome]
        and (not rule.status or status in rule.status)
        and (rule.when is None or bool(find_or_none(rule.when, view)))
        and (rule.says is None or bool(re.search(rule.says, words, re.IGNORECASE)))
    )
