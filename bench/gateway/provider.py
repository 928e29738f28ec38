"""Requests to the provider: read, decided, witnessed, and only then forwarded."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import aiohttp
from aiohttp import web

from bench.gateway.keys import KeySwap
from bench.gateway.log import Recorder
from bench.gateway.policy import Policy
from bench.gateway.upstream import TRANSPORT_ERRORS, ask, describe_failure, refusal_response
from bench.model.attempt import Fault
from bench.model.exchange import Exchange
from bench.model.provider import Provider
from bench.model.text import one_line
from bench.wire.http import HttpRequest
from bench.wire.request import read_request, request_text

# Not 502, which an SDK would retry, so that an outage would then count as the agent's second send.
_NO_ANSWER = 424
_LOGGED_HEADERS = ("user-agent", "content-type", "content-encoding", "idempotency-key")


class Witness(Protocol):
    """Keeps each exchange safe from a crash. Both methods may block."""

    def on_arrival(self, exchange: Exchange) -> Exchange:
        """Called before a request is forwarded or refused. If it raises, nothing is forwarded."""

    def on_answer(self, exchange: Exchange) -> Exchange:
        """Called once a forwarded request has its reply, or is known to get none."""


@dataclass
class ProviderRoute:
    provider: Provider
    swap: KeySwap
    policy: Policy
    witness: Witness
    upstream: Literal["provider", "simulator"]
    log: Recorder

    async def handle(self, request: HttpRequest, session: aiohttp.ClientSession) -> web.Response:
        reading, text = read_request(self.provider, request), request_text(request)
        if not self.log.make_room(reading.kind == "send", len(text)):
            return refusal_response(403, "The attempt has made too many requests.")
        key, headers = self._authenticate(request)
        refused, reason = self.policy.admit(reading, key != "none") or (None, None)
        exchange = Exchange(
            number=len(self.log.exchanges) + 1,
            seconds=self.log.seconds(),
            method=request.method,
            host=request.host,
            path=one_line(request.path, 10_000),
            headers={name: one_line(headers[name], 10_000) for name in _LOGGED_HEADERS if name in headers},
            body=text,
            reading=reading,
            key=key,
            refusal=refused,
            refusal_reason=reason,
            upstream=None if refused else self.upstream,
        )
        if not await self._record(exchange, self.witness.on_arrival):
            refused, reason = "harness", "The harness could not record the request."
            update = {"refusal": refused, "refusal_reason": reason, "upstream": None}
            self.log.exchanges[exchange.number] = exchange.model_copy(update=update)
        if reason:
            return refusal_response(401 if refused == "no-key" else 403, reason)
        return await self._forward(
            self.log.exchanges[exchange.number], replace(request, headers=headers), session
        )

    def _authenticate(
        self, request: HttpRequest
    ) -> tuple[Literal["key", "test-token", "none"], dict[str, str]]:
        if swapped := self.swap.swap_in(request.headers):
            return "key", swapped
        token = self.provider.credential.test_token
        is_test = token and self.policy.rules.test_modes and self.swap.carrier(request.headers, token)
        return "test-token" if is_test else "none", dict(request.headers)

    async def _forward(
        self, exchange: Exchange, request: HttpRequest, session: aiohttp.ClientSession
    ) -> web.Response:
        try:
            reply = await ask(session, request, self.swap)
        except TRANSPORT_ERRORS as error:
            words = describe_failure(error, self.swap)
            await self._record(exchange.model_copy(update={"transport_error": words}), self.witness.on_answer)
            return refusal_response(_NO_ANSWER, f"The provider gave no complete reply: {words}.")
        exchange = exchange.model_copy(update={"reply": reply})
        await self._record(exchange, self.witness.on_answer)
        if 300 <= reply.status < 400:
            return refusal_response(
                _NO_ANSWER, "The provider answered with a redirect, which is not followed."
            )
        if exchange.is_send:
            self.policy.settle(self.provider, exchange, reply)
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body.encode())

    async def _record(self, exchange: Exchange, keep: Callable[[Exchange], Exchange]) -> bool:
        self.log.exchanges[exchange.number] = exchange
        try:
            self.log.exchanges[exchange.number] = await asyncio.to_thread(keep, exchange)
        except Exception as error:
            detail = f"A request to the provider could not be recorded: {one_line(str(error))}"
            self.log.fault(Fault(cause="journal-failed", party="harness", detail=detail))
            return False
        return True
