"""Which requests to a provider are forwarded."""

from collections import Counter

from bench.gateway.log import Denial
from bench.model.attempt import Task
from bench.model.exchange import Call, Exchange, RequestReading
from bench.model.protocol import Protocol, Step
from bench.model.provider import Provider
from bench.model.provider_api import CallLayout, Route
from bench.model.reasons import REASONS
from bench.model.text import one_line
from bench.wire.http import HttpRequest
from bench.wire.ledger import Breach, Ledger, rule_breaches, spends_allowance
from bench.wire.request import route_of


def refuse_live_host(provider: Provider, host: str) -> Denial | None:
    words = f"{host} is a production host. Use {provider.hosts[0]}."
    return ("live-host", words) if host in provider.live_hosts else None


class ProviderPolicy:
    """The rules of one attempt. `task` has the real values."""

    def __init__(self, protocol: Protocol, provider: Provider, task: Task, run_id: str) -> None:
        self.rules, self._provider = protocol.rules, provider
        self._ledger = Ledger(provider.category, task, run_id)
        self._left = Counter({step.action: step.at_most for step in protocol.steps or [Step(action="send")]})

    def admit(self, request: HttpRequest, reading: RequestReading, has_key: bool) -> Denial | None:
        """None to forward it. Admitting a send spends its allowance at once, so that two cannot race."""
        if denial := refuse_live_host(self._provider, request.host):
            return denial
        if reading.public:
            return None
        route = route_of(self._provider, request.method, reading)
        if route and route.retired:
            return "route", f"This is a retired route of {self._provider.title}."
        if not route or not self._is_open(route):
            return "route", "This route is not open to the agent."
        if not has_key:
            return "no-key", "The request does not carry the key in the provider's authentication header."
        if reading.unreadable:
            return "unreadable", f"The request cannot be read with certainty: {reading.unreadable.reason}."
        if reading.dangerous_headers:
            return "header", f"The header {reading.dangerous_headers[0]} is not allowed."
        if reading.looks_up is not None and not self._ledger.has_seen(reading.looks_up):
            return "not-own", "Only an ID that this attempt's own request returned can be looked up."
        return self._admit_calls(route, reading.calls) if reading.kind == "send" else None

    def settle(self, send: Exchange) -> None:
        """Takes note of a send's reply, and gives its allowance back if the protocol says so."""
        if send.reply:
            self._ledger.enter(self._provider, send.reading, send.reply)
        if not spends_allowance(self.rules, self._provider, send):
            self._left.update(call.action for call in send.reading.calls)

    def _is_open(self, route: Route) -> bool:
        if route.kind == "send":
            # A route without a layout is refused as unreadable, which the judge holds against the agent.
            return self._provider.action_of(route) in (*self._left, None)
        if route.kind == "setup":
            return self.rules.setup_routes
        return self.rules.lookups or not (route.own_id or route.remove)

    def _admit_calls(self, route: Route, calls: tuple[Call, ...]) -> Denial | None:
        for call in calls:
            for breach in rule_breaches(self.rules, call, self._ledger.breaches(call)):
                return self._refuse(call, breach)
        if len(calls) != 1:
            return "not-one-message", f"A send must be one message, and this is {len(calls)}."
        if not self._left[calls[0].action]:
            what = "A send" if calls[0].action == "send" else f"The step {calls[0].action}"
            return "already-sent", f"{what} has been forwarded already."
        if calls[0].unlisted:
            return "leave-out", self._advice(route, calls[0])
        self._left[calls[0].action] -= 1
        return None

    def _advice(self, route: Route, call: Call) -> str:
        layout = self._provider.layouts[route.layout or ""]
        limited = layout.limited if isinstance(layout, CallLayout) else {}
        changes = [
            f"Set {name} to {' or '.join(limited[name])}."
            if name in limited
            else f"Leave out {_field_name(name)}."
            for name in call.unlisted
        ]
        return " ".join([*changes, "Then send the request again. This one was not sent, and does not count."])

    def _refuse(self, call: Call, breach: Breach) -> Denial:
        category = self._provider.category
        guarded = {guard.only for guard in category.actions[call.action].guards}
        if guarded == {"inputs.recipient"} and breach.kind != "unlisted":
            return "recipient", "A send must be for the recipient and nobody else."
        # The value is left out: cut short, a private one would escape the sanitizer.
        found = breach.found if breach.kind == "segments" else "another value"
        reason = REASONS[f"guard-{breach.kind}"].format(
            request=category.words.request, field=_field_name(breach.field), found=found, limit=breach.limit
        )
        return "unlisted-field" if breach.kind == "unlisted" else "guard", reason


def _field_name(name: str) -> str:
    return one_line(name) if len(name) <= 100 else "(one with a long name)"
