"""Requests to the model service: streamed through with the real key, and logged by status alone."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import aiohttp
from aiohttp import web

from bench.gateway.keys import KeySwap
from bench.gateway.log import Recorder
from bench.gateway.upstream import (
    TRANSPORT_ERRORS,
    describe_failure,
    open_request,
    refusal_response,
    returned_headers,
)
from bench.model.exchange import ModelCall
from bench.model.text import one_line
from bench.wire.http import HttpRequest

MAX_PROMPT_BYTES = 32 * 1024 * 1024
# Well within an attempt's limit, so that a service which hangs is not taken for a slow agent.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=20, sock_read=150)
_ERROR_BYTES = 2000


@dataclass(frozen=True)
class ModelService:
    hosts: tuple[str, ...]
    routes: tuple[str, ...]
    model_route: str
    swap: KeySwap


@dataclass
class ModelRoute:
    service: ModelService
    log: Recorder

    async def handle(
        self, client: web.BaseRequest, request: HttpRequest, session: aiohttp.ClientSession
    ) -> web.StreamResponse:
        swap, path = self.service.swap, request.path.partition("?")[0]
        route = f"{request.method} {path}"
        is_open = any(re.fullmatch(pattern, route) for pattern in self.service.routes)
        if not is_open or len(request.body) > MAX_PROMPT_BYTES:
            return refusal_response(403, "This request is not open to the agent.")
        headers = swap.swap_in(request.headers)
        seconds = self.log.seconds()

        def log_call(status: int | None, error: str | None) -> None:
            if headers and re.fullmatch(self.service.model_route, route):
                self.log.model_calls.append(
                    ModelCall(seconds=seconds, path=one_line(path), status=status, error=error)
                )

        response, start = web.StreamResponse(), b""
        try:
            outgoing = replace(request, headers=headers or request.headers)
            async with await open_request(session, outgoing, _TIMEOUT) as reply:
                response.set_status(reply.status)
                response.headers.update(returned_headers(reply.headers, swap))
                await response.prepare(client)
                async for chunk in swap.swap_out_stream(reply.content.iter_any()):
                    start += chunk[: _ERROR_BYTES - len(start)]
                    await response.write(chunk)
        except TRANSPORT_ERRORS as error:
            if client.transport is None or client.transport.is_closing():
                return response
            words = describe_failure(error, swap)
            log_call(None, words)
            if not response.prepared:
                return refusal_response(502, f"The model service gave no reply: {words}.")
            # Ending the stream properly would pass half a reply off as a whole one.
            client.transport.abort()
            return response
        log_call(reply.status, start.decode(errors="replace") if reply.status >= 300 else None)
        with suppress(ConnectionError):
            await response.write_eof()
        return response
