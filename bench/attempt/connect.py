"""An attempt's first stage: stand-in keys, an open job's first seed, and whatever its mode simulates."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from bench.archive.repository import Repository
from bench.attempt.ready import ReadyAttempt
from bench.attempt.seeds import Seed
from bench.gateway.auth import Authenticator, authenticator
from bench.gateway.model import ModelAccess
from bench.gateway.own_server import parse_server
from bench.gateway.server import in_background
from bench.gateway.upstream import Simulators, Upstreams
from bench.made_up import make_up
from bench.sandbox.packages import registries
from bench.sanitizer.private import Private, key
from bench.scripted.models import scripted_model
from bench.scripted.stage import script_for, steps_of
from bench.scripted.steps import OFFICIAL_SDK, Script, as_shell_script
from bench.simulator.provider import made_up_account
from bench.simulator.server import provider_services, serve


@dataclass(frozen=True)
class Connections:
    """The keys and servers of one attempt. With these, the gateway works alike in every mode."""

    auth: Authenticator
    model: ModelAccess | None
    model_key: Authenticator | None
    upstreams: Upstreams
    script: Script | None
    seeded: tuple[str, ...]
    """What the first seed made up."""

    def private_keys(self, *, real: bool) -> list[Private]:
        """The real keys or their stand-ins, for the sanitizer to search for."""
        of_model = self.model_key.secrets(real=real) if self.model_key else []
        return provider_keys(self.auth, real=real) + [
            key(value, "model-key", shape) for value, shape in of_model
        ]


@contextmanager
def connect(repository: Repository, ready: ReadyAttempt, stop: threading.Event) -> Iterator[Connections]:
    """Raises BenchError if the seed fails."""
    protocol, provider, simulation = ready.protocol.spec, ready.provider.spec, ready.simulation
    account = ready.account or made_up_account(provider, one_address=simulation.one_address)
    mode, model, script, models = ready.settings.mode, ready.model, None, {}
    if mode == "rehearsal":
        steps = steps_of(simulation, protocol, provider, account, ready.language)
        script = script_for(simulation, protocol, provider)
        script = script or Script(name=OFFICIAL_SDK, text=as_shell_script(steps))
        if ready.agent:
            service = ready.agent.service
            kind = service.credentials[0]
            made_up_key = make_up(kind.shape)
            model = ModelAccess(service, kind, made_up_key)
            models[service.host] = scripted_model(ready.agent, steps, made_up_key, simulation.model_state)
    with ExitStack() as running:
        services, simulators, seed = {}, None, None
        if protocol.is_open:
            seed = running.enter_context(seed_for(repository, ready, stop).planted())
        elif mode != "live" and not ready.server:
            inbox = repository.private("simulator") / "inbox.jsonl"
            services = provider_services(provider, account, simulation.account_state, inbox, ready.run_id)
        if services or models:
            simulators = running.enter_context(in_background(serve(services, models)))
        web_is_open = mode != "rehearsal" and not ready.settings.no_web
        reach = replace(
            upstreams(simulators, web_is_open=web_is_open, lab=mode == "lab"),
            registries=registries(ready.language),
            server=parse_server(ready.server) if ready.server else None,
        )
        auth = authenticator(provider.credential, seed.account if seed else account)
        swap, seeded = model.new_swap() if model else None, tuple(seed.sent if seed else ())
        yield Connections(auth, model, swap, reach, script, seeded)


def seed_for(repository: Repository, ready: ReadyAttempt, stop: threading.Event) -> Seed:
    assert ready.account, "an open job runs only on a server, with the operator's key"
    assert ready.server
    return Seed(repository, ready.protocol, ready.provider, ready.account, ready.server, stop)


def provider_keys(auth: Authenticator, *, real: bool) -> list[Private]:
    return [key(value, "provider-key", shape) for value, shape in auth.secrets(real=real)]


def upstreams(
    simulators: Simulators | None = None, *, web_is_open: bool = False, lab: bool = False
) -> Upstreams:
    return Upstreams(registries(), simulators, web_is_open, lab)
