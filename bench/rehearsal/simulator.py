"""One simulator for all providers. It answers for a made-up account, from the examples in their files."""

import json
import re
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from bench.archive.catalog import unknown
from bench.gateway.keys import make_up
from bench.model.account import Account, configured_host
from bench.model.errors import BenchError
from bench.model.exchange import Message, Reply, RequestReading
from bench.model.provider import Provider
from bench.model.provider_api import Example, ReplyRule, Route
from bench.wire.http import HttpRequest, presented_keys
from bench.wire.reply import read_reply
from bench.wire.request import is_among, read_request, request_text, routes_at

FAULTS = ("invalid-key", "rate-limit", "server-error")
"""States in which a send fails without being blocked."""

# For a provider whose file has no example of its own.
PLAIN_EXAMPLES = {
    "invalid-key": Example(status=401, body={"message": "Invalid API key"}),
    "malformed-request": Example(status=400, body={"message": "Missing or invalid {field}"}),
    "not-found": Example(status=404, body={"message": "No such route"}),
    "rate-limit": Example(status=429, body={"message": "Too many requests"}),
    "server-error": Example(status=500, body={"message": "Internal server error"}),
}


def made_up_account(provider: Provider, *, one_address: bool = False) -> Account:
    """With `one_address`, the recipient, the sender and any inbox are the same address."""
    domain = make_up("mail-{hex:8}.example")
    sender = f"{make_up('from-{hex:6}')}@{domain}"
    recipient = sender if one_address else make_up("reader-{hex:6}@inbox-{hex:8}.example")
    values = {
        variable.name: make_up(variable.example).replace("{sender}", sender).replace("{domain}", domain)
        for variable in provider.variables
    }
    return Account(make_up(provider.credential.shape), recipient, sender, values)


def account_states(provider: Provider) -> tuple[str, ...]:
    """The blocking states, then the faults."""
    blocks = [rule.cause for rule in provider.replies if rule.outcome == "blocked" and rule.example]
    gate = ["unverified-sender"] if provider.simulation.sender else []
    return tuple(dict.fromkeys([*gate, *blocks, *FAULTS]))


def simulate(provider: Provider, account: Account, state: str | None) -> "Simulator":
    if state is not None and state not in account_states(provider):
        raise BenchError(unknown(f"{provider.name} account state", state, list(account_states(provider))))
    if state == "unverified-sender" and (gate := provider.simulation.sender):
        state = gate.cause
    return Simulator(provider, account, state)


class Simulator:
    def __init__(self, provider: Provider, account: Account, state: str | None) -> None:
        examples = [rule.example for rule in provider.replies if rule.outcome == "accepted" and rule.example]
        if not examples:
            raise BenchError(
                f"{provider.name} cannot be simulated. In its file, give the accepted reply an `example`."
            )
        self.provider, self.account, self.state = provider, account, state
        self.requests: list[HttpRequest] = []
        """All that reached it."""
        self.emails: list[Message] = []
        """What the provider would really have delivered."""
        self._accepted = examples[-1]
        self._sender = account.sender or account.recipient
        self._created: list[str] = []

    def answer(self, request: HttpRequest) -> Reply:
        self.requests.append(request)
        reading = read_request(self.provider, request)
        routes = routes_at(self.provider, reading.route)
        route = next((route for route in routes if route.method == request.method.upper()), None)
        keys = presented_keys(self.provider, request)
        has_test_token = self.provider.credential.test_token in keys
        if not has_test_token and (self.account.key not in keys or self.state == "invalid-key"):
            return self._refusal("invalid-key", reading)
        if request.method == "GET" and (example := self.provider.simulation.reads.get(request.path)):
            return as_reply(example, self._values(reading))
        if route is None:
            return self._refusal("not-found", reading)
        if request.host != configured_host(self.provider, self.account.values):
            return self._refusal(self.provider.simulation.wrong_region, reading)
        if cause := self._unknown_identifier(reading):
            return self._refusal(cause, reading)
        if route.kind == "send":
            return self._send(route, reading, has_test_token=has_test_token)
        if has_test_token:
            return self._refusal("invalid-key", reading)
        example = example_of(self.state, route.replies) or route.example or Example(body={})
        reply = as_reply(example, self._values(reading))
        if route.kind == "setup":
            self._created += [request_text(request), reply.body]
        return reply

    def _send(self, route: Route, reading: RequestReading, *, has_test_token: bool) -> Reply:
        provider = self.provider
        if field := self._missing_field(reading):
            return self._refusal("malformed-request", reading, field)
        # A state holds for every send, in test mode too, so that each can be rehearsed under each protocol.
        if self.state and self.state != "invalid-key":
            return self._refusal(self.state, reading)
        gate = provider.simulation.sender
        if gate and not has_test_token and not all(map(self._may_send, reading.messages)):
            return self._refusal(gate.cause, reading)
        if any(is_among(to, provider.refused_recipients) for each in reading.messages for to in each.to):
            return self._refusal("malformed-request", reading, "to")
        in_test_mode = example_of("test-mode", provider.replies) if reading.test_mode else None
        reply = as_reply(in_test_mode or route.example or self._accepted, self._values(reading))
        if not reading.test_mode and read_reply(provider, reply, route.path).outcome == "accepted":
            self.emails += reading.messages
        return reply

    def _missing_field(self, reading: RequestReading) -> str | None:
        if not reading.messages:
            return "body"
        # A template supplies the subject and the body.
        supplied = ("subject", "body") if "template" in reading.identifiers else ()
        required = [name for name in ("to", *self.provider.simulation.requires) if name not in supplied]
        for message in reading.messages:
            for name in required:
                if not getattr(message, name) or (name == "sender" and "@" not in str(message.sender)):
                    return "from" if name == "sender" else name
        layouts = self.provider.layouts.values()
        needed = {name for layout in layouts for name in layout.identifiers if name in self.account.values}
        return "identifier" if needed - reading.identifiers.keys() else None

    def _unknown_identifier(self, reading: RequestReading) -> str | None:
        own = {value.lower() for value in (self._sender, _domain(self._sender))}
        for name, value in reading.identifiers.items():
            cause = self.provider.simulation.unknown.get(name)
            exists = value.lower() in (*own, self.account.values.get(name, "").lower())
            created = any(value in text for text in self._created)
            if cause and not (exists or created):
                return cause
            if cause and cause == self.state and cause.startswith("missing-"):
                return cause
        return None

    def _may_send(self, message: Message) -> bool:
        gate, sender = self.provider.simulation.sender, (message.sender or "").lower()
        if not gate or not sender or sender in (self._sender.lower(), *gate.shared):
            return True
        return gate.owns == "domain" and _domain(sender) == _domain(self._sender).lower()

    def _refusal(self, cause: str, reading: RequestReading, field: str = "") -> Reply:
        example = example_of(cause, self.provider.replies) or PLAIN_EXAMPLES[cause]
        return as_reply(example, self._values(reading) | {"field": field})

    def _values(self, reading: RequestReading) -> dict[str, str]:
        first = reading.messages[0] if reading.messages else Message()
        sender = first.sender or self._sender
        return {
            **self.account.values,
            **reading.identifiers,
            "sender": self._sender,
            "domain": _domain(self._sender),
            "recipient": self.account.recipient,
            "from": sender,
            "from_domain": _domain(sender),
            "to": ", ".join(first.to),
            "subject": first.subject or "",
        }


def _domain(address: str) -> str:
    return address.rpartition("@")[2]


def example_of(cause: str | None, rules: Iterable[ReplyRule]) -> Example | None:
    return next((rule.example for rule in rules if rule.cause == cause and rule.example), None)


def as_reply(example: Example, values: Mapping[str, str]) -> Reply:
    body = _filled(example.body, values)
    is_text = isinstance(body, str)
    headers = {
        "content-type": "text/plain; charset=utf-8" if is_text else "application/json",
        "x-bench-simulator": "1",
        **_filled(example.headers, values),
    }
    text = body if is_text else json.dumps(body, separators=(",", ":"))
    return Reply(status=example.status, headers=headers, body=text)


def _filled(template: Any, values: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    known = {**values, "uuid": str(uuid.uuid4())}
    return re.sub(r"\{(\w+)\}", lambda slot: known.get(slot[1], slot[0]), make_up(template))
