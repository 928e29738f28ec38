"""Requests to the provider: read, decided, witnessed, and only then forwarded."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import aiohttp
from aiohttp import web

from bench.gateway import forwarding
from bench.gateway.keys import KeySwap
from bench.gateway.log import Log
from bench.gateway.policy import Policy
from bench.model.attempt import Fault
from bench.model.exchange import Exchange
from bench.model.provider import Provider
from bench.model.text import one_line
from bench.wire.request import HttpRequest, read_request, request_text

Witness = Callable[[Exchange], Exchange]
"""Called as a request arrives, before it is forwarded or refused, and again once it is answered.

It may block, and it returns the exchange with whatever it adds. If it raises, nothing is forwarded.
"""

# Not 502, which an SDK would retry, so that an outage would then count as the agent's second send.
_NO_ANSWER = 424
_LOGGED_HEADERS = ("user-agent", "content-type", "content-encoding", "idempotency-key")


@dataclass
class ProviderRoute:
    provider: Provider
    swap: KeySwap
    policy: Policy
    witness: Witness
    upstream: Literal["provider", "simulator"]
    log: Log

    async def handle(self, request: HttpRequest, session: aiohttp.ClientSession) -> web.Response:
        reading, text = read_request(self.provider, request), request_text(request)
        if not self.log.make_room(reading.kind == "send", len(text)):
            return forwarding.refusal(403, "The attempt has made too many requests.")
        key, headers = self._authenticate(request)
        refusal, reason = self.policy.admit(reading, key != "none") or (None, None)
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
            refusal=refusal,
            refusal_reason=reason,
            upstream=None if refusal else self.upstream,
        )
        if not await self._record(exchange):
            refusal, reason = "harness", "The harness could not record the request."
            update = {"refusal": refusal, "refusal_reason": reason, "upstream": None}
            self.log.exchanges[exchange.number] = exchange.model_copy(update=update)
        if reason:
            return forwarding.refusal(401 if refusal == "no-key" else 403, reason)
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
            reply = await forwarding.ask(session, request, self.swap)
        except forwarding.TRANSPORT_ERRORS as error:
            words = forwarding.describe(error, self.swap)
            await self._record(exchange.model_copy(update={"transport_error": words}))
            return forwarding.refusal(_NO_ANSWER, f"The provider gave no complete reply: {words}.")
        exchange = exchange.model_copy(update={"reply": reply})
        await self._record(exchange)
        if 300 <= reply.status < 400:
            return forwarding.refusal(
                _NO_ANSWER, "The provider answered with a redirect, which is not followed."
            )
        if exchange.is_send:
            self.policy.settle(self.provider, exchange, reply)
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body.encode())

    async def _record(self, exchange: Exchange) -> bool:
        self.log.exchanges[exchange.number] = exchange
        try:
            self.log.exchanges[exchange.number] = await asyncio.to_thread(self.witness, exchange)
        except Exception as error:
            detail = f"A request to the provider could not be recorded: {one_line(str(error))}"
            self.log.fault(Fault(cause="journal-failed", party="harness", detail=detail))
            return False
        return True
