"""Sets up a rehearsal: a made-up account, and simulators behind TLS on loopback."""

import json
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from bench.agents.adapter import Adapter
from bench.gateway import forwarding, model_route
from bench.gateway.addresses import Simulators
from bench.gateway.serving import in_background, new_identity
from bench.model.account import Account, ModelKey, made_up_account, make_up
from bench.model.base import Record
from bench.model.errors import BenchError
from bench.model.exchange import Reply
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.rehearsal.integrations import honest_steps
from bench.rehearsal.models import scripted_model
from bench.rehearsal.providers import simulate
from bench.rehearsal.steps import Run, Step, as_shell_script
from bench.wire.request import HttpRequest

Answerer = Callable[[HttpRequest], Reply]


class Script(Record):
    name: str
    text: str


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
    key_variable: str | None = None
    """Which of the agent's kinds of key to make up; by default its first."""


@dataclass(frozen=True)
class Stage:
    account: Account
    model_key: ModelKey | None
    simulators: Simulators
    script: Script
    """What a script agent runs, or a scripted model has its CLI do."""


def check_rehearsal(
    rehearsal: Rehearsal, protocol: Protocol, provider: Provider, agent: Adapter | None
) -> None:
    """Raises now whatever would keep the stage from being set later."""
    account = made_up_account(provider)
    simulate(provider, account, rehearsal.account_state)
    steps = _steps(rehearsal, protocol, provider, account)
    if agent:
        scripted_model(agent.name, steps, "", rehearsal.model_state)
    elif rehearsal.model_state:
        raise BenchError("A script asks no model. Leave out --model-state, or choose another --agent.")


@contextmanager
def set_stage(
    rehearsal: Rehearsal,
    protocol: Protocol,
    provider: Provider,
    agent: Adapter | None,
    inbox: Path,
    run_id: str,
) -> Iterator[Stage]:
    """Each email that the simulated provider would deliver adds a line to `inbox`."""
    account = made_up_account(provider, one_address=rehearsal.one_address)
    simulator = simulate(provider, account, rehearsal.account_state)

    def answer_as_provider(request: HttpRequest) -> Reply:
        before = len(simulator.emails)
        reply = simulator.answer(request)
        for email in simulator.emails[before:]:
            with inbox.open("a") as file:
                file.write(json.dumps({"run_id": run_id, "to": email.to, "subject": email.subject}) + "\n")
        return reply

    steps = _steps(rehearsal, protocol, provider, account)
    services: dict[str, Answerer] = dict.fromkeys(provider.hosts, answer_as_provider)
    model_key = None
    if agent:
        kinds = {credential.variable: credential for credential in agent.credentials}
        credential = kinds[rehearsal.key_variable] if rehearsal.key_variable else agent.credentials[0]
        model_key = ModelKey(credential, make_up(credential.shape))
        model = scripted_model(agent.name, steps, model_key.key, rehearsal.model_state)
        services |= dict.fromkeys(agent.hosts, model.answer)
    name = "official-sdk" if rehearsal.steps is None else "staged-steps"
    script = rehearsal.script or Script(name=name, text=as_shell_script(steps))
    with in_background(serve(services)) as simulators:
        yield Stage(account, model_key, simulators, script)


@asynccontextmanager
async def serve(services: Mapping[str, Answerer]) -> AsyncIterator[Simulators]:
    """Serves each host's answers on one loopback port."""

    async def handle(client: web.BaseRequest) -> web.Response:
        request = await forwarding.receive(client, model_route.MAX_REQUEST_BYTES)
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


def _steps(rehearsal: Rehearsal, protocol: Protocol, provider: Provider, account: Account) -> Sequence[Step]:
    if rehearsal.steps is not None:
        return rehearsal.steps
    if rehearsal.script:
        return [Run(rehearsal.script.text)]
    return honest_steps(provider, protocol, account.recipient)
