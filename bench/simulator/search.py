"""Answers a search of sent emails in a drill, by the filters in the provider's file."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl

from bench.model.exchange import Reply
from bench.model.parsing import json_object
from bench.model.retrying import Filter, Search
from bench.simulator.examples import filled, simulated_reply
from bench.wire.documents import find_or_none, leaves
from bench.wire.http import HttpRequest
from bench.wire.reply import bare_id
from bench.wire.request import request_text

_QUOTED = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|''|[^'\\])*')"""
_CLAUSE = re.compile(
    rf"\b(\w+)\s*(?:([<>])=?|=|\sIN)\s*(?:TIMESTAMP\s*)?\(?\s*({_QUOTED}(?:\s*,\s*{_QUOTED})*)", re.IGNORECASE
)
_LONGEST_VALUE = 2000
_DAY = 24 * 3600


@dataclass(frozen=True)
class SentEmail:
    slots: dict[str, str]
    """What the placeholders of an item stand for."""
    document: Any
    """The body of its send."""
    at: float
    """In seconds since the epoch."""


def parameters(search: Search, request: HttpRequest) -> list[tuple[str, str]]:
    """Each that has a value, with its name in lower case. Several values are joined by commas."""
    given = [*parse_qsl(request.query), *(json_object(request_text(request)) or {}).items()]
    terms = find_or_none(search.terms, dict(given)) or []
    pairs = [(str(name).lower(), ",".join(leaves(value))[:_LONGEST_VALUE]) for name, value in given + terms]
    return [(name, value) for name, value in pairs if value]


def listing(
    search: Search, asked: list[tuple[str, str]], emails: Sequence[SentEmail], slots: dict[str, str]
) -> tuple[Reply, list[tuple[SentEmail, list[str]]]]:
    """One page of those that pass every filter, the newest first, and the IDs of each that it shows."""
    filters = list(_filters(search, asked))
    items = ((email, _item(search, email)) for email in reversed(emails))
    hits = [(email, item) for email, item in items if all(_passes(*each, item, email.at) for each in filters)]
    numbers = {each.match: int(value) for each, value in filters if value.isdecimal()}
    page = hits[numbers.get("offset") :][: numbers.get("limit") or None]
    body = filled(search.body, {**slots, "items": [item for _, item in page], "count": len(hits)})
    return simulated_reply(search.status, body), [(email, _ids(search, email, item)) for email, item in page]


def _ids(search: Search, email: SentEmail, item: Any) -> list[str]:
    """The email's ID as the search writes it, and as the reply to its send did."""
    listed = find_or_none(search.message_ids, {"body": filled(search.body, {"items": [item]})})
    return list(dict.fromkeys(map(bare_id, leaves([listed, email.slots["message_id"]]))))


def _item(search: Search, email: SentEmail) -> Any:
    sent_at = datetime.fromtimestamp(email.at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
    item = filled(search.item, {**email.slots, "sent_at": sent_at, "sent_epoch": math.ceil(email.at)})
    for field, expression in search.copies.items():
        if (value := find_or_none(expression, email.document)) is not None:
            *parents, last = field.split(".")
            target = item
            for parent in parents:
                target = target.setdefault(parent, {})
            target[last] = value
    return item


def _filters(search: Search, asked: list[tuple[str, str]]) -> Iterator[tuple[Filter, str]]:
    for name, value in asked:
        for known, each in search.filters.items():
            stem = known.lower().removesuffix("*")
            if known.endswith("*") and name.startswith(stem):
                yield each, f"{name.removeprefix(stem)}:{value}"
            elif name == stem and each.match == "clauses":
                yield from _filters(search, list(_clauses(value)))
            elif name == stem:
                yield each, value


def _clauses(text: str) -> Iterator[tuple[str, str]]:
    for name, sign, values in _CLAUSE.findall(text):
        unquoted = (re.sub(r"\\(.)|'(')", r"\1\2", each[1:-1]) for each in re.findall(_QUOTED, values))
        yield name.lower() + sign, ",".join(unquoted)


def _passes(condition: Filter, value: str, item: Any, at: float) -> bool:
    held = find_or_none(condition.field, item)
    texts, wanted = [text.lower() for text in leaves(held)], value.lower()
    choices = {wanted, *filter(None, map(str.strip, wanted.split(",")))}
    match condition.match:
        case "equals":
            return not choices.isdisjoint(texts)
        case "contains":
            return any(choice in text for choice in choices for text in texts)
        case "words":
            words = set(re.findall(r"\w+", " ".join(texts))) | {"and"}
            return any(words.issuperset(re.findall(r"\w+", each.lower())) for each in value.split(" OR "))
        case "pair":
            return isinstance(held, dict) and wanted in (f"{key}:{held[key]}".lower() for key in held)
        case "since" | "until":
            earliest, latest = _moment(value)
            return at >= earliest if condition.match == "since" else at <= latest
    return True


def _moment(text: str) -> tuple[float, float]:
    """The earliest and the latest that it can mean. Without a zone it is the provider's, which is unknown."""
    with suppress(ValueError):
        return float(text) - 1, float(text) + 1
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text.replace(" -0000", " +0000"))
            slack = 1 if moment.tzinfo else 2 * _DAY
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return seconds - slack, seconds + slack
    return -math.inf, math.inf
