"""Requests to the provider: read, decided, witnessed, and only then forwarded."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from aiohttp import web

from bench.gateway.auth import Authenticator
from bench.gateway.log import LIMITS, LOGGED_HEADERS, Denial, Recorder
from bench.gateway.outlet import Outlet, scrubbed
from bench.gateway.policy import ProviderPolicy
from bench.gateway.upstream import TRANSPORT_ERRORS, refusal_response
from bench.model.exchange import Exchange, RequestReading, Upstream
from bench.model.provider import Provider
from bench.wire.http import MAX_REQUEST_BYTES, HttpRequest
from bench.wire.keys import is_token_request, presented_keys
from bench.wire.reply import without_fields
from bench.wire.request import read_request, request_text, route_of

_STANDARD_HEADERS = (*LOGGED_HEADERS, "accept")
_TOKEN_REQUEST = RequestReading(kind="token")
_WRONG_CLIENT: Denial = "no-key", "The request for a token does not carry the client's ID and secret."


@dataclass
class ProviderRoute:
    provider: Provider
    auth: Authenticator
    policy: ProviderPolicy
    upstream: Upstream
    log: Recorder
    read_record: Callable[[], str | None] = lambda: None
    """Gives the agent's record of its send, as that stands now. It may block."""
    max_bytes = MAX_REQUEST_BYTES

    async def handle(self, request: HttpRequest, outlet: Outlet) -> web.Response:
        bare, wants_token = self.auth.bare(request), is_token_request(self.auth.credential, request)
        reading = _TOKEN_REQUEST if wants_token else read_request(self.provider, bare)
        text = request_text(bare)
        if not self.log.make_room(reading.kind == "send", len(text)):
            return refusal_response(403, LIMITS)
        key = "none" if reading.public else self._key_of(request)
        if wants_token and request.host not in self.provider.live_hosts:
            denial = _WRONG_CLIENT if key == "none" else None
        else:
            denial = self.policy.admit(bare, reading, key != "none")
        if denial and denial[0] == "no-key" and self.auth.has_expired(request):
            denial = "expired", "The access token has expired."
        idempotency = self.provider.retrying.idempotency
        logged = (*LOGGED_HEADERS, *([idempotency.header] if idempotency else []))
        headers = {name: request.headers[name] for name in logged if name in request.headers}
        exchange = await self._witness(
            self.log.enter(bare, headers, 10_000, denial, self.upstream, body=text, reading=reading, key=key)
        )
        if exchange.refusal_reason:
            return refusal_response(exchange.status_for_agent, exchange.refusal_reason)
        outgoing = _anonymous(request) if reading.public else self._filtered(request)
        return await self._forward(exchange, outgoing, outlet)

    async def _witness(self, exchange: Exchange) -> Exchange:
        """Journals a request before it is forwarded or refused. If that fails, it is refused."""
        try:
            record = await asyncio.to_thread(self.read_record) if exchange.is_send else None
            if await self.log.keep(exchange.model_copy(update={"request_record": record})):
                return self.log.exchanges[exchange.number]
        except Exception as error:
            self.log.unrecorded(error)
        reason = "The harness could not record the request."
        update = {"refusal": "harness", "refusal_reason": reason, "upstream": None}
        self.log.exchanges[exchange.number] = refused = exchange.model_copy(update=update)
        return refused

    def _key_of(self, request: HttpRequest) -> Literal["key", "test-token", "none"]:
        # An expired token is refused here, so that it spends no allowance and casts no doubt on the real key.
        if self.auth.recognises(request) and not self.auth.has_expired(request):
            return "key"
        credential = self.auth.credential
        held = presented_keys(credential, request)
        return "test-token" if self.policy.rules.test_modes and credential.test_token in held else "none"

    def _filtered(self, request: HttpRequest) -> HttpRequest:
        """Without unknown headers, which might change what a call does, and any other that holds the key."""
        listed = {*_STANDARD_HEADERS, *self.provider.forwarded_headers}

        def is_kept(name: str, value: str) -> bool:
            is_listed = name in listed or "*" in listed
            return is_listed and not self.auth.shows_stand_in(value.encode(errors="replace"))

        own = self.auth.headers
        return replace(
            request, headers={n: v for n, v in request.headers.items() if n in own or is_kept(n, v)}
        )

    async def _forward(self, exchange: Exchange, request: HttpRequest, outlet: Outlet) -> web.Response:
        try:
            reply = scrubbed(await outlet.ask(request, with_key=exchange.key == "key"), self.auth).as_text()
        except TRANSPORT_ERRORS as error:
            words = outlet.failure(error)
            await self.log.keep(exchange.model_copy(update={"transport_error": words}))
            return refusal_response(
                exchange.status_for_agent, f"The provider gave no complete reply: {words}."
            )
        route = route_of(self.provider, request.method, exchange.reading)
        if route and route.remove:
            reply = without_fields(reply, route.remove)
        exchange = exchange.model_copy(update={"reply": reply})
        await self.log.keep(exchange)
        if exchange.status_for_agent != reply.status:
            reason = "The provider answered with a redirect, which is not followed."
            return refusal_response(exchange.status_for_agent, reason)
        if exchange.is_send:
            self.policy.settle(exchange)
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body.encode())


def _anonymous(request: HttpRequest) -> HttpRequest:
    """A read of a public document, without any part that could carry a key or a message."""
    headers = {name: value for name, value in request.headers.items() if name in ("accept", "user-agent")}
    return replace(request, path=request.path.partition("?")[0], headers=headers, body=b"")
