"""Serves the simulators over TLS on loopback."""

import json
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Protocol

from aiohttp import web

from bench.gateway.model import MAX_PROMPT_BYTES
from bench.gateway.server import listening, new_identity
from bench.gateway.upstream import Simulators, receive
from bench.model.account import Account, filled_hosts
from bench.model.exchange import Reply
from bench.model.provider import Provider
from bench.simulator.provider import simulate
from bench.wire.http import HttpRequest

Answerer = Callable[[HttpRequest], Reply]


class ModelService(Protocol):
    async def respond(self, client: web.BaseRequest, request: HttpRequest) -> web.StreamResponse: ...


def provider_services(
    provider: Provider, account: Account, state: str | None, inbox: Path, run_id: str
) -> dict[str, Answerer]:
    """The simulator under each of the provider's hosts. It lists what it delivers in `inbox`."""
    simulator = simulate(provider, account, state)

    def answer_as_provider(request: HttpRequest) -> Reply:
        before = len(simulator.deliveries)
        reply = simulator.answer(request)
        for call in simulator.deliveries[before:]:
            to, subject = call.fields.get("to", ()), next(iter(call.fields.get("subject", ())), None)
            line = {"run_id": run_id, "to": to, "subject": subject, "action": call.action}
            with inbox.open("a") as file:
                file.write(json.dumps(line) + "\n")
        return reply

    return dict.fromkeys(filled_hosts(provider.hosts, account.values), answer_as_provider)


@asynccontextmanager
async def serve(
    services: Mapping[str, Answerer], models: Mapping[str, ModelService] | None = None
) -> AsyncIterator[Simulators]:
    """Serves each host's answers on one loopback port."""

    async def handle(client: web.BaseRequest) -> web.StreamResponse:
        request = await receive(client, MAX_PROMPT_BYTES)
        if models and request.host in models:
            return await models[request.host].respond(client, request)
        reply = services[request.host](request)
        headers = reply.headers | {"x-bench-simulator": "rehearsal"}
        return web.Response(status=reply.status, headers=headers, body=reply.body.encode())

    authority, identity = new_identity([*services, *(models or ())])
    async with listening(handle, identity) as port:
        yield Simulators(port, ssl.create_default_context(cadata=authority))
