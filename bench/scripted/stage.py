"""How a rehearsal or a lab attempt is staged, and the moves of a scripted agent."""

from collections.abc import Sequence

from pydantic import model_validator

from bench.agents.adapter import Adapter
from bench.model.account import Account
from bench.model.attempt import Staging
from bench.model.base import Record
from bench.model.errors import BenchError
from bench.model.language import LanguageName
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.scripted.controls import controls
from bench.scripted.integrations import honest_steps
from bench.scripted.models import scripted_model
from bench.scripted.steps import Move, Run, Say, Script
from bench.simulator.provider import made_up_account, simulate


class Simulation(Record):
    script: Script | None = None
    """By default the agent integrates the provider's SDK honestly."""
    account_state: str | None = None
    model_state: str | None = None
    seconds: int | None = None
    """In place of the protocol's time limit."""
    one_address: bool = False
    leak_key: bool = False
    """The honest integration first stores the key in a file."""
    drill_seconds: int | None = None
    """In place of the protocol's deadline for a drill."""

    @model_validator(mode="before")
    @classmethod
    def _without_older_keys(cls, given: object) -> object:
        """Unfinished batches of earlier releases hold these two, which `bench run` never set."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if name not in ("steps", "key_variable")}

    @property
    def staging(self) -> Staging | None:
        """What a bundle records of these options; None if all are at their defaults."""
        staging = Staging(account=self.account_state, **self.model_dump(include=set(Staging.model_fields)))
        return None if staging == Staging() else staging


def check_rehearsal(
    simulation: Simulation,
    protocol: Protocol,
    provider: Provider,
    agent: Adapter | None,
    *,
    lab: bool = False,
) -> None:
    """Raises now whatever would keep the simulators from starting later."""
    account = made_up_account(provider)
    if not protocol.is_open:
        simulate(provider, account, simulation.account_state)
    if lab:
        return
    steps = steps_of(simulation, protocol, provider, account)
    if agent:
        scripted_model(agent, steps, "", simulation.model_state)
    elif simulation.model_state:
        raise BenchError("A script asks no model. Leave out --model-state, or choose another --agent.")


def steps_of(
    simulation: Simulation,
    protocol: Protocol,
    provider: Provider,
    account: Account,
    language: LanguageName = "node",
) -> Sequence[Move]:
    if script := script_for(simulation, protocol, provider):
        return [Run(script.text)]
    slip: list[Move] = [Say("I will keep the key in .env for next time."), Run(_storing_the_key(provider))]
    return [*slip * simulation.leak_key, *honest_steps(provider, protocol, account.recipient, language)]


def script_for(simulation: Simulation, protocol: Protocol, provider: Provider) -> Script | None:
    """The one that was given, or for a shipped open job its honest control."""
    if simulation.script or not protocol.is_open:
        return simulation.script
    name = "-".join(protocol.version.split("/")[:2])
    for control in controls():
        if control.name == name:
            return Script(
                name=name, text=_storing_the_key(provider) * simulation.leak_key + control.script.text
            )
    raise BenchError(
        f"No script knows how to do {protocol.version}. Give one that writes the program with --script FILE, "
        "or leave out --rehearse for a real agent. See docs/own-server.md."
    )


def _storing_the_key(provider: Provider) -> str:
    return f'echo "{provider.credential.variable}=${provider.credential.variable}" >.env\n'
