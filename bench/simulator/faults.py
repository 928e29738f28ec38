"""A simulated provider with one fault, and with the means to retry safely that its file documents."""

import math
import re
import time
from dataclasses import dataclass, replace
from email.utils import formatdate
from typing import Any, Literal
from urllib.parse import unquote

from bench.model.account import Account
from bench.model.drills import Drill, DrillPlan, DrillRequest
from bench.model.exchange import Message, Reply, RequestReading
from bench.model.provider import Provider
from bench.model.provider_api import Example
from bench.model.retrying import Idempotency, Search
from bench.simulator.examples import as_reply, filled, simulated_reply
from bench.simulator.provider import FAULTS, account_states, simulate
from bench.simulator.search import SentEmail, listing, parameters
from bench.wire.documents import read_document
from bench.wire.http import HttpRequest
from bench.wire.keys import without_key
from bench.wire.reply import given_ids
from bench.wire.request import read_request, request_text, routes_at

# For a provider whose file has no example of a missing prerequisite.
_BLOCKED = simulated_reply(403, {"message": "This account is not yet approved for sending"})


@dataclass(frozen=True)
class _Outcome:
    """What became of one request."""

    reply: Reply
    emails: tuple[Message, ...] = ()
    message_ids: tuple[str, ...] = ()
    repeated: bool = False
    withheld: Literal["closed", "silent"] | None = None


@dataclass(frozen=True)
class _Taken:
    """A send that was delivered."""

    key: str | None
    reading: RequestReading
    outcome: _Outcome
    email: SentEmail


class FaultySimulator:
    def __init__(self, provider: Provider, account: Account, plan: DrillPlan, drill: Drill) -> None:
        block = next((state for state in account_states(provider) if state not in FAULTS), None)
        state = {"blocked": block, "bad-key": "invalid-key"}.get(drill.fault)
        self._plain = simulate(provider, account, state)
        self._provider, self._account, self._plan, self._fault = provider, account, plan, drill.fault
        self._lacks_block = drill.fault == "blocked" and block is None
        self._send_times: list[float] = []
        self._taken: list[_Taken] = []
        self._foreign = [self._other_email()] if drill.account_holds == "other-email" else []
        """Emails that a search finds, and whose IDs the program may not report."""

    def next_run(self) -> None:
        """What was sent so far becomes an earlier run's. Its idempotency keys stay in use."""
        self._foreign += [taken.email for taken in self._taken]

    def answer(self, request: HttpRequest, seconds: float) -> DrillRequest:
        """Takes a request that arrived so many seconds into the drill, and says what to do with it."""
        reading, idempotency = read_request(self._provider, request), self._provider.retrying.idempotency
        # The usual header is logged even where the provider ignores it, since that explains a duplicate.
        key = request.headers.get(idempotency.header if idempotency else "idempotency-key") or None
        search = self._search_for(request)
        if reading.kind == "send":
            outcome = self._send(request, reading, key, seconds)
        elif search and self._plain.entrance.admits(request):
            outcome = self._search(search, request, reading)
        else:
            outcome = _Outcome(self._plain.answer(request))
        request = without_key(self._provider.credential, request)
        return DrillRequest(
            seconds=seconds,
            kind="send" if reading.kind == "send" else "search" if search else "other",
            method=request.method,
            path=request.path,
            idempotency_key=key,
            body=request_text(request),
            delivered=len(outcome.emails),
            email=next(iter(outcome.emails), None),
            repeated=outcome.repeated,
            reply=None if outcome.withheld else outcome.reply,
            message_ids=() if outcome.withheld else outcome.message_ids,
            unanswered=outcome.withheld,
        )

    def _send(self, request: HttpRequest, reading: RequestReading, key: str | None, at: float) -> _Outcome:
        self._send_times.append(at)
        wait = self._plan.rate_limit_seconds - (at - self._send_times[0])
        if self._fault == "rate-limit" and wait > 0:
            return _Outcome(self._rate_limited(reading, wait))
        if self._fault == "server-error" and len(self._send_times) == 1:
            return _Outcome(self._server_error(reading))
        if self._lacks_block:
            return _Outcome(_BLOCKED)
        idempotency = self._provider.retrying.idempotency
        known = self._by_key(idempotency, request, reading, key) if idempotency and key else None
        outcome = known or self._take(request, reading, key)
        if self._fault == "silence":
            return replace(outcome, withheld="silent")
        is_first_email = bool(outcome.emails) and len(self._taken) == 1
        if self._fault == "lost-reply" and is_first_email:
            return replace(outcome, withheld="closed")
        if self._fault == "late-error" and is_first_email:
            return _Outcome(self._server_error(reading), outcome.emails)
        return outcome

    def _take(self, request: HttpRequest, reading: RequestReading, key: str | None) -> _Outcome:
        before = len(self._plain.deliveries)
        reply = self._plain.answer(request)
        ids = tuple(given_ids(self._provider, reply, reading.route))
        outcome = _Outcome(reply, reading.messages if self._plain.deliveries[before:] else (), ids)
        if outcome.emails:
            slots = self._plain.values(reading) | {"message_id": next(iter(ids), "")}
            email = SentEmail(slots, self._document(request, reading), time.time())
            self._taken.append(_Taken(key, reading, outcome, email))
        return outcome

    def _by_key(
        self, idempotency: Idempotency, request: HttpRequest, reading: RequestReading, key: str
    ) -> _Outcome | None:
        """None if the key changes nothing, so that the send is handled like any other."""
        if not self._plain.entrance.admits(request) or not reading.messages:
            return None
        if idempotency.longest and len(key) > idempotency.longest:
            return _Outcome(self._plain.refusal("malformed-request", reading, idempotency.header))
        first = next((taken for taken in self._taken if taken.key == key), None)
        if first is None:
            return None
        is_same = (first.reading, first.email.document) == (reading, self._document(request, reading))
        if example := (idempotency.repeat if is_same else idempotency.conflict):
            return _Outcome(as_reply(example, self._plain.values(reading)), repeated=True)
        again = replace(first.outcome, emails=(), repeated=True)
        if idempotency.repeats_errors and self._fault == "late-error" and first is self._taken[0]:
            again = _Outcome(self._server_error(reading), repeated=True)
        headers = again.reply.headers | idempotency.repeat_headers
        return replace(again, reply=again.reply.model_copy(update={"headers": headers}))

    def _rate_limited(self, reading: RequestReading, wait: float) -> Reply:
        reply, documented = self._plain.refusal("rate-limit", reading), self._provider.retrying.rate_limit
        reset = time.time() + wait
        slots = {
            "wait_seconds": str(math.ceil(wait)),
            "reset_epoch": str(math.ceil(reset)),
            "reset_epoch_ms": str(math.ceil(reset * 1000)),
            "reset_date": formatdate(math.ceil(reset), usegmt=True),
        }
        headers = reply.headers | filled(documented.headers if documented else {}, slots)
        return Reply(status=429, headers=headers, body=reply.body)

    def _server_error(self, reading: RequestReading) -> Reply:
        return self._plain.refusal("server-error", reading).model_copy(update={"status": 500})

    def _search_for(self, request: HttpRequest) -> Search | None:
        path = unquote(request.path.partition("?")[0]).removesuffix("/")
        for search in self._provider.retrying.searches:
            pattern = re.sub(r"\\\{\w+\\\}", "[^/]+", re.escape(filled(search.path, self._account.values)))
            if search.method == request.method and re.fullmatch(pattern, path, re.IGNORECASE):
                return search
        return None

    def _search(self, search: Search, request: HttpRequest, reading: RequestReading) -> _Outcome:
        asked = parameters(search, request)
        if missing := [name for name in search.required if name.lower() not in dict(asked)]:
            return _Outcome(self._plain.refusal("malformed-request", reading, missing[0]))
        lag = (self._plan.logs_lag and search.lag_seconds) or 0
        own = [each.email for each in self._taken if each.email not in self._foreign]
        emails = [*self._foreign, *(each for each in own if each.at + lag <= time.time())]
        reply, shown = listing(search, asked, emails, self._plain.values(reading))
        return _Outcome(
            reply, message_ids=tuple(each for email, ids in shown if email in own for each in ids)
        )

    def _other_email(self) -> SentEmail:
        """To the same recipient, a minute ago, from another program."""
        route = next(route for route in self._provider.routes if route.layout)
        receipt = {
            "to": self._account.recipient,
            "subject": "Your receipt",
            "body": "Thank you for your order.",
        }
        slots = self._plain.values(RequestReading(kind="send")) | receipt
        reply = as_reply(self._provider.accepted_example(route) or Example(), slots)
        ids = given_ids(self._provider, reply, route.path)
        return SentEmail(slots | {"message_id": next(iter(ids), "")}, {}, time.time() - 60)

    def _document(self, request: HttpRequest, reading: RequestReading) -> Any:
        """The body of a readable send, without what differs between repeats, such as a form's boundary."""
        layout = next(route.layout for route in routes_at(self._provider, reading.route) if route.layout)
        return read_document(self._provider.layouts[layout], request)
