"""The operator's accounts and model key, from the environment or `.env`."""

import re
from collections.abc import Mapping

from bench.agents.adapter import Adapter
from bench.model.account import Account, ModelKey
from bench.model.protocol import Protocol
from bench.model.provider import AccountVariable, Provider

_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)+")
_KEY = re.compile(r"[!-~]{8,1000}")
_WHERE = "Set it in .env (see .env.example) or the environment"


def read_account(protocol: Protocol, provider: Provider, variables: Mapping[str, str]) -> Account | list[str]:
    """The account, or all that is wrong with its variables. No message quotes a value."""
    problems: list[str] = []
    needs_account = protocol.rules.gives_account

    def address(name: str, purpose: str, *, required: bool) -> str | None:
        own_name = f"{name}_{re.sub(r'[^A-Z0-9]', '_', provider.name.upper())}"
        name = own_name if own_name in variables else name
        value = variables.get(name)
        if value is None and required:
            problems.append(f"{name} is not set. {_WHERE} to {purpose}.")
        elif value is not None and not _ADDRESS.fullmatch(value):
            problems.append(f"{name} is not one bare address. Write it like name@domain.org.")
        return value

    key_name = provider.credential.variable
    if key_name not in variables:
        problems.append(
            f"{key_name} is not set. {_WHERE} to a key from {provider.title} (see docs/accounts.md)."
        )
    else:
        problems += _key_problems(key_name, variables[key_name])
    recipient = address("BENCH_RECIPIENT", "a mailbox of yours", required=True)
    sender = address("BENCH_SENDER", "the address that the account may send from", required=needs_account)
    values = {}
    for variable in provider.variables:
        value = variables.get(variable.name, variable.default)
        if value is None:
            if needs_account:
                problems.append(f"{variable.name} is not set. {_WHERE}. {variable.description}")
        elif (spelled := _as_listed(variable, value)) is None:
            problems.append(f"{variable.name} must be one of: {', '.join(variable.hosts or ())}.")
        else:
            values[variable.name] = spelled
    return problems or Account(variables[key_name], recipient or "", sender, values)


def read_model_key(agent: Adapter, variables: Mapping[str, str]) -> ModelKey | list[str]:
    for credential in agent.credentials:
        if key := variables.get(credential.variable):
            return _key_problems(credential.variable, key) or ModelKey(credential, key)
    names = " or ".join(credential.variable for credential in agent.credentials)
    return [f"{names} is not set. {_WHERE} to a key for {agent.title}'s model (see docs/agents.md)."]


def _key_problems(name: str, key: str) -> list[str]:
    return (
        []
        if _KEY.fullmatch(key)
        else [f"{name} is too short, or holds a space or an odd character. Copy it again."]
    )


def _as_listed(variable: AccountVariable, value: str) -> str | None:
    if not variable.hosts:
        return value
    return next((choice for choice in variable.hosts if choice.lower() == value.lower().rstrip("/")), None)
