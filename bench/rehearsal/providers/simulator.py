"""Answers requests as a provider would for one made-up account."""

from bench.archive.catalog import unknown
from bench.model.account import Account, configured_host
from bench.model.errors import BenchError
from bench.model.exchange import Message, Reply, RequestReading
from bench.model.provider import Provider
from bench.model.provider_api import Example, Route
from bench.rehearsal.providers.examples import PLAIN_EXAMPLES, as_reply, example_of
from bench.wire.http import presented_keys
from bench.wire.reply import read_reply
from bench.wire.request import HttpRequest, is_among, read_request, request_text
from bench.wire.routes import routes_at

FAULTS = ("invalid-key", "rate-limit", "server-error")
"""States in which a send fails without being blocked."""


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
