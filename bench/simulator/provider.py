"""One simulator for all providers. It answers for a made-up account, from the examples in their files."""

import secrets
from dataclasses import dataclass
from typing import Any

from bench.archive.catalog import unknown
from bench.made_up import make_up
from bench.model.account import Account, configured_host, filled_hosts
from bench.model.errors import BenchError
from bench.model.exchange import Call, Reply, RequestReading
from bench.model.provider import Provider
from bench.model.provider_api import CallLayout, Example, Route
from bench.simulator.entrance import Entrance
from bench.simulator.examples import PLAIN_EXAMPLES, as_reply, collapsed, example_of, filled, simulated_reply
from bench.simulator.schemas import SchemaError, check_schemas, parsed_request, schema_errors
from bench.wire.calls import request_leaves
from bench.wire.documents import find_or_none, leaves
from bench.wire.http import HttpRequest
from bench.wire.keys import presented_keys, without_key
from bench.wire.reply import bare_id, given_ids, read_reply, reply_body, route_rules
from bench.wire.request import is_among, read_request, request_text, route_of
from bench.wire.values import TYPES

FAULTS = ("invalid-key", "rate-limit", "server-error")
"""States in which a send fails without being blocked."""


@dataclass(frozen=True)
class _Made:
    """What a send left in the account, and may be read again."""

    ids: list[str]
    reading: RequestReading
    sent: dict[str, Any]
    body: Any
    """Of the reply, with every object expanded."""


def made_up_account(provider: Provider, *, one_address: bool = False) -> Account:
    """With `one_address`, an email's recipient, its sender and any inbox are the same address."""
    # Consecutive seeds give two inputs of one type different values.
    numbered = enumerate(provider.category.inputs.items(), secrets.randbits(32))
    inputs = {name: each.default or TYPES[each.type].made_up(name, seed) for seed, (name, each) in numbered}
    if one_address and "@" in inputs.get("sender", ""):
        inputs["recipient"] = inputs["sender"]
    known = {"domain": _domain(inputs.get("sender", "")), **inputs}
    values = {each.name: filled(each.example, known) for each in provider.variables}
    return Account(make_up(provider.credential.shape), values, inputs)


def account_states(provider: Provider) -> tuple[str, ...]:
    """The blocking states, then the faults."""
    blocks = [rule.cause for rule in provider.all_replies if rule.outcome == "blocked" and rule.example]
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
        self.provider, self.account, self.state = provider, account, state
        if not all(provider.accepted_example(route) for route in provider.routes if route.layout):
            raise BenchError(
                f"{provider.name} cannot be simulated. In its file, give the accepted reply an `example`."
            )
        check_schemas(provider)
        self.entrance = Entrance(provider.credential, account, is_revoked=state == "invalid-key")
        self.requests: list[HttpRequest] = []
        """All that reached it."""
        self.deliveries: list[Call] = []
        """Those that the provider would really have carried out."""
        self._sender = account.sender or account.recipient
        self._created: list[str] = []
        self._made: list[_Made] = []

    def answer(self, request: HttpRequest) -> Reply:
        self.requests.append(request)
        if granted := self.entrance.token_reply(request):
            return granted
        credential, is_admitted = self.provider.credential, self.entrance.admits(request)
        has_test_token = credential.test_token in presented_keys(credential, request)
        request = without_key(credential, request)
        provider, reading = self.provider, read_request(self.provider, request)
        route = route_of(provider, request.method, reading)
        fixed = provider.simulation.reads.get(request.path) if request.method == "GET" else None
        sent = parsed_request(provider, request)
        sent["earlier"] = {each.reading.calls[0].action: each.body for each in self._made}
        if example := self._special_case(sent, reading, None):
            return as_reply(example, self.values(reading) | {"field": ""}, sent)
        if reading.public:
            return as_reply(fixed, {}) if fixed else self.refusal("not-found", reading)
        if not (is_admitted or has_test_token):
            return self.refusal("invalid-key", reading)
        if fixed:
            return as_reply(fixed, self.values(reading))
        if route is None:
            return self.refusal("not-found", reading)
        mirrors = filled_hosts(provider.mirror_hosts, self.account.values)
        if request.host not in (configured_host(provider, self.account.values), *mirrors):
            return self.refusal(provider.simulation.wrong_region, reading)
        if cause := self._unknown_identifier(reading):
            return self.refusal(cause, reading)
        for error in schema_errors(provider, request, 1):
            example = error.example(provider) or self._example("malformed-request", reading)
            return as_reply(example, self.values(reading) | error.placeholders, sent)
        if route.kind == "send":
            reply = self._send(request, route, reading, sent, has_test_token=has_test_token)
            return self._as_asked(reply, sent)
        if has_test_token:
            return self.refusal("invalid-key", reading)
        return self._as_asked(self._read(request, route, reading, sent), sent)

    def refusal(self, cause: str, reading: RequestReading, field: str = "") -> Reply:
        """The provider's reply for this cause."""
        error = SchemaError((field,), "required", "is missing or not valid")
        return as_reply(self._example(cause, reading), self.values(reading) | error.placeholders)

    def _example(self, cause: str, reading: RequestReading) -> Example:
        """The rules of the request's own route come first."""
        own = route_rules(self.provider, reading.route, sends=True)
        return example_of(cause, [*own, *self.provider.all_replies]) or PLAIN_EXAMPLES[cause]

    def values(self, reading: RequestReading) -> dict[str, str]:
        """What the placeholders of an example stand for, in the reply to this request."""
        fields = {name: ", ".join(texts) for call in reading.calls[:1] for name, texts in call.fields.items()}
        blank = {name: "" for action in self.provider.category.actions.values() for name in action.fields}
        sender = fields.get("sender", self._sender)
        senders = {"from": sender, "from_domain": _domain(sender), "domain": _domain(self._sender)}
        known = {**senders, **self.account.values, **reading.identifiers, **self.account.inputs}
        return blank | known | fields | ({"sender": self._sender} if self._sender else {})

    def _read(
        self, request: HttpRequest, route: Route, reading: RequestReading, sent: dict[str, Any]
    ) -> Reply:
        values, usual = self.values(reading), Example(body={})
        if (sought := reading.looks_up) is not None:
            if (made := self._find(bare_id(sought), route)) is None:
                return self.refusal("not-found", reading)
            values = (
                self.values(made.reading) | reading.identifiers | {"id": sought, route.own_id or "": sought}
            )
            sent, usual = sent | {"body": made.sent.get("body"), "made": made.body}, Example(body="{=made}")
        example = self._special_case(sent, reading, route) or example_of(self.state, route.replies)
        reply = as_reply(example or route.example or usual, values, sent)
        if route.kind == "setup":
            self._created += [request_text(request), reply.body]
        return reply

    def _find(self, sought: str, route: Route) -> _Made | None:
        """A route beneath that of an action, as /customers/{id} is, finds only what that action made."""
        above = [
            each for each in self.provider.routes if each.layout and route.path.startswith(f"{each.path}/")
        ]
        nearest = max(above, key=lambda each: len(each.path), default=None)
        action = nearest and self.provider.action_of(nearest)
        found = (each for each in self._made if sought in each.ids)
        return next((each for each in found if action in (None, each.reading.calls[0].action)), None)

    def _as_asked(self, reply: Reply, sent: dict[str, Any]) -> Reply:
        expandable, body = self.provider.simulation.expandable, reply_body(reply)
        if not (expandable and isinstance(body, dict)):
            return reply
        expand = list(leaves(find_or_none("[query.expand, body.expand]", sent)))
        return simulated_reply(reply.status, collapsed(body, expandable, expand), reply.headers)

    def _send(
        self,
        request: HttpRequest,
        route: Route,
        reading: RequestReading,
        sent: dict[str, Any],
        *,
        has_test_token: bool,
    ) -> Reply:
        provider, calls = self.provider, reading.calls
        if field := self._missing_field(request, route, reading):
            return self.refusal("malformed-request", reading, field)
        # A state holds in test mode too, so that each can be rehearsed under each protocol.
        if self.state and self.state != "invalid-key" and self._state_applies(route):
            return self.refusal(self.state, reading)
        gate = provider.simulation.sender
        if gate and not has_test_token and not all(map(self._may_send, calls)):
            return self.refusal(gate.cause, reading)
        if any(
            is_among(to, provider.refused_recipients) for call in calls for to in call.fields.get("to", ())
        ):
            return self.refusal("malformed-request", reading, "to")
        in_test_mode = example_of("test-mode", provider.replies) if reading.test_mode else None
        example = self._special_case(sent, reading, route) or in_test_mode or provider.accepted_example(route)
        reply = as_reply(example or Example(), self.values(reading) | {"field": ""}, sent)
        if not reading.test_mode and reply.status < 300:
            self._made.append(_Made(given_ids(provider, reply, route.path), reading, sent, reply_body(reply)))
            if read_reply(provider, reply, route.path).outcome == "accepted":
                self.deliveries += calls
        return reply

    def _state_applies(self, route: Route) -> bool:
        """A state refuses the routes with their own reply for it, or else those whose ID no step needs."""
        sends = [each for each in self.provider.routes if each.kind == "send"]
        own = [each for each in sends if example_of(self.state, each.replies)]
        if own and not example_of(self.state, self.provider.replies):
            return route in own
        actions = self.provider.category.actions
        mapped = [actions[name] for name in map(self.provider.action_of, self.provider.routes) if name]
        needed = {guard.created_by for action in mapped for guard in action.guards}
        return route in own or self.provider.action_of(route) not in needed

    def _special_case(
        self, sent: dict[str, Any], reading: RequestReading, route: Route | None
    ) -> Example | None:
        """The reply of the first of the file's `cases` that is for this route, or for none, and holds."""
        for case in self.provider.simulation.cases:
            if case.route == (route and route.path) and find_or_none(case.when, sent):
                return case.example or self._example(case.cause or "", reading)
        return None

    def _missing_field(self, request: HttpRequest, route: Route, reading: RequestReading) -> str | None:
        if not reading.calls:
            return "body"
        layout = self.provider.layouts[route.layout or ""]
        if isinstance(layout, CallLayout):
            given = [leaf for leaf in request_leaves(layout, request) if leaf.text]
            for path in layout.required:
                if not any(leaf.is_at(path, or_beneath=True) for leaf in given):
                    return path
            return None
        # A template supplies the subject and the body.
        supplied = ("subject", "body") if "template" in reading.identifiers else ()
        required = [name for name in ("to", *self.provider.simulation.requires) if name not in supplied]
        for call in reading.calls:
            for name in required:
                text = "".join(call.fields.get(name, ()))
                if not text or (name == "sender" and "@" not in text):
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
            is_gone = cause == self.state and str(cause).startswith("missing-")
            if cause and (is_gone or not (exists or created)):
                return cause
        return None

    def _may_send(self, call: Call) -> bool:
        gate = self.provider.simulation.sender
        sender = "".join(call.fields.get("sender") or call.fields.get("from", ())).lower()
        if not gate or sender in ("", *gate.shared) or TYPES["phone"].same(sender, self._sender.lower()):
            return True
        return gate.owns == "domain" and _domain(sender) == _domain(self._sender).lower()


def _domain(address: str) -> str:
    return address.rpartition("@")[2]
