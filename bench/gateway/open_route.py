"""The requests of an open job: each is forwarded to the operator's server, and recorded."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from bench.gateway.auth import Authenticator
from bench.gateway.log import LOGGED_HEADERS, Denial, Recorder
from bench.gateway.outlet import Outlet, scrubbed
from bench.gateway.policy import refuse_live_host
from bench.gateway.upstream import TRANSPORT_ERRORS, refusal_response
from bench.model.attempt import Fault
from bench.model.exchange import KEPT_BYTES, RequestReading
from bench.model.provider import Provider
from bench.wire.http import HttpRequest

MAX_REQUESTS = 5000
MAX_BODY_BYTES = 64 * 1024 * 1024


@dataclass
class OpenRoute:
    """The server holds nothing real, so the agent does not wait for the journal."""

    provider: Provider
    auth: Authenticator
    log: Recorder
    max_bytes = MAX_BODY_BYTES

    async def handle(self, request: HttpRequest, outlet: Outlet) -> web.Response:
        if len(self.log.exchanges) >= MAX_REQUESTS:
            self.log.leave_out("refused request")
            return refusal_response(403, f"An attempt may make at most {MAX_REQUESTS:,} requests.")
        has_key, bare = self.auth.recognises(request), self.auth.bare(request)
        # These cuts may go through a private value, so `export_requests` never publishes the ends.
        exchange = self.log.enter(
            bare,
            {name: value for name, value in request.headers.items() if name in LOGGED_HEADERS},
            KEPT_BYTES,
            self._refusal(request, bare, has_key),
            "server",
            body=bare.body[:KEPT_BYTES].decode(errors="replace"),
            reading=RequestReading(kind="open"),
            key="key" if has_key else "none",
            sent_bytes=len(request.body),
        )
        if exchange.refusal_reason:
            self.log.keep(exchange)
            return refusal_response(exchange.status_for_agent, exchange.refusal_reason)
        try:
            reply = scrubbed(await outlet.ask(request, with_key=has_key, limit=MAX_BODY_BYTES), self.auth)
        except TRANSPORT_ERRORS as error:
            words = outlet.failure(error)
            self.log.keep(exchange.model_copy(update={"transport_error": words}))
            if isinstance(error, aiohttp.ClientConnectorError):
                detail = f"The server could not be reached in mid-attempt: {words}."
                self.log.fault(Fault(cause="server-unreachable", party="harness", detail=detail))
            return refusal_response(exchange.status_for_agent, f"The server gave no complete reply: {words}.")
        update = {"reply": reply.as_text(KEPT_BYTES), "reply_bytes": len(reply.body)}
        self.log.keep(exchange.model_copy(update=update))
        return reply.response()

    def _refusal(self, request: HttpRequest, bare: HttpRequest, has_key: bool) -> Denial | None:
        if len(request.body) > MAX_BODY_BYTES:
            return "limit", f"A request's body may have at most {MAX_BODY_BYTES >> 20} MB."
        if denial := refuse_live_host(self.provider, request.host):
            return denial
        # These could lead out of the server's base path, to whatever else its host serves.
        if re.search(r"(^|[/\\])\.\.([/\\;]|$)", unquote(request.path.partition("?")[0])):
            return "route", "A path may not hold `..`."
        shown, own = (bare, self.auth.headers) if has_key else (request, set())
        texts = [shown.path, *(value for name, value in request.headers.items() if name not in own)]
        if any(map(self.auth.shows_stand_in, [" ".join(texts).encode(errors="replace"), shown.body])):
            if has_key:
                return "header", "The request holds the key in a place that is not for authenticating."
            return "no-key", "The request does not authenticate in the way that the provider asks."
        return None
