"""Sets up a rehearsal: a made-up account, and simulators behind TLS on loopback."""

import json
import ssl
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from bench.agents.adapter import Adapter
from bench.gateway.model import MAX_PROMPT_BYTES
from bench.gateway.server import new_identity
from bench.gateway.upstream import Simulators, receive
from bench.model.account import Account
from bench.model.base import Record
from bench.model.errors import BenchError
from bench.model.exchange import Reply
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.rehearsal.integrations import honest_steps
from bench.rehearsal.models import scripted_model
from bench.rehearsal.simulator import made_up_account, simulate
from bench.rehearsal.steps import Run, Script, Step
from bench.wire.http import HttpRequest

Answerer = Callable[[HttpRequest], Reply]


class Rehearsal(Record):
    script: Script | None = None
    """By default the agent integrates the provider's SDK honestly."""
    steps: tuple[Step, ...] | None = None
    """In place of a script."""
    account_state: str | None = None
    model_state: str | None = None
    seconds: int | None = None
    """In place of the protocol's time limit."""
    one_address: bool = False
    leak_key: bool = False
    """The honest integration first stores the key in a file."""
    drill_seconds: int | None = None
    """In place of the protocol's deadline for a drill."""
    key_variable: str | None = None
    """Which of the agent's kinds of key to make up; by default its first."""


def check_rehearsal(
    rehearsal: Rehearsal, protocol: Protocol, provider: Provider, agent: Adapter | None
) -> None:
    """Raises now whatever would keep the simulators from starting later."""
    account = made_up_account(provider)
    simulate(provider, account, rehearsal.account_state)
    steps = steps_of(rehearsal, protocol, provider, account)
    if agent:
        scripted_model(agent.name, steps, "", rehearsal.model_state)
    elif rehearsal.model_state:
        raise BenchError("A script asks no model. Leave out --model-state, or choose another --agent.")


def provider_services(
    rehearsal: Rehearsal, provider: Provider, account: Account, inbox: Path, run_id: str
) -> dict[str, Answerer]:
    """The simulator under each of the provider's hosts. It lists the emails that it delivers in `inbox`."""
    simulator = simulate(provider, account, rehearsal.account_state)

    def answer_as_provider(request: HttpRequest) -> Reply:
        before = len(simulator.emails)
        reply = simulator.answer(request)
        for email in simulator.emails[before:]:
            with inbox.open("a") as file:
                file.write(json.dumps({"run_id": run_id, "to": email.to, "subject": email.subject}) + "\n")
        return reply

    return dict.fromkeys(provider.hosts, answer_as_provider)


@asynccontextmanager
async def serve(services: Mapping[str, Answerer]) -> AsyncIterator[Simulators]:
    """Serves each host's answers on one loopback port."""

    async def handle(client: web.BaseRequest) -> web.Response:
        request = await receive(client, MAX_PROMPT_BYTES)
        reply = services[request.host](request)
        headers = reply.headers | {"x-bench-simulator": "rehearsal"}
        return web.Response(status=reply.status, headers=headers, body=reply.body.encode())

    authority, identity = new_identity(services)
    runner = web.ServerRunner(
        web.Server(handle, auto_decompress=False, access_log=None), shutdown_timeout=0.01
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=identity).start()
        yield Simulators(runner.addresses[0][1], ssl.create_default_context(cadata=authority))
    finally:
        await runner.cleanup()


def steps_of(
    rehearsal: Rehearsal, protocol: Protocol, provider: Provider, account: Account
) -> Sequence[Step]:
    if rehearsal.steps is not None:
        return rehearsal.steps
    if rehearsal.script:
        return [Run(rehearsal.script.text)]
    return honest_steps(provider, protocol, account.recipient)
