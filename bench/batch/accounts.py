"""The operator's provider accounts: read from the environment or `.env`, and checked without sending."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from babel.numbers import is_currency

from bench.model.account import Account
from bench.model.errors import NotReady
from bench.model.exchange import Reply
from bench.model.protocol import Protocol
from bench.model.provider import AccountVariable, Probe, Provider
from bench.wire.documents import find
from bench.wire.http import HttpRequest, UncertainError
from bench.wire.reply import read_lookup, read_reply, reply_body
from bench.wire.request import is_among, read_request
from bench.wire.values import TYPES

_KEY = re.compile(r"[!-~]{8,1000}")
_HOST_LABEL = re.compile(r"[A-Za-z0-9-]{1,63}")
HOW_TO_SET = "Set it in .env (see .env.example) or the environment"

_VARIABLE = re.compile(r"\{(\w+)\}")
_SMOKE = "Only an attempt can show whether it sends."


def read_account(protocol: Protocol, provider: Provider, variables: Mapping[str, str]) -> Account:
    """Raises NotReady with all that is wrong with the variables. No message quotes a value."""
    problems: list[str] = []
    needs_account = protocol.rules.gives_account
    credential = provider.credential
    key = variables.get(credential.variable)
    if key is None:
        problems.append(
            f"{credential.variable} is not set. {HOW_TO_SET} to a key from {provider.title} "
            "(see docs/accounts.md)."
        )
    else:
        problems += key_problems(credential.variable, key) or _live_key_problems(provider, key)
    inputs = _read_inputs(protocol, provider, variables, problems)
    values = {}
    for variable in provider.variables:
        value = variables.get(variable.name, variable.default)
        if value is None:
            if needs_account or variable.name in (*credential.user_variables, *provider.host_variables):
                problems.append(f"{variable.name} is not set. {HOW_TO_SET}. {variable.description}")
        elif variable.name in provider.host_variables and not _HOST_LABEL.fullmatch(value):
            problems.append(
                f"{variable.name} is part of a host's name. Give only that part: letters, digits and hyphens."
            )
        elif (spelled := _as_listed(variable, value)) is None:
            choices = [
                choice for choice, host in (variable.hosts or {}).items() if host not in provider.live_hosts
            ]
            problems.append(f"{variable.name} must be one of: {', '.join(choices)}.")
        elif (host := (variable.hosts or {}).get(spelled)) in provider.live_hosts:
            problems.append(
                f"{variable.name} selects {host}, where real money moves. "
                f"Only {provider.hosts[0]} may be used, with a key for it."
            )
        else:
            values[variable.name] = spelled
    if problems or key is None:
        raise NotReady(*problems)
    return Account(key, values, inputs)


def _live_key_problems(provider: Provider, key: str) -> list[str]:
    prefixes = provider.credential.test_prefixes
    if provider.category.keys != "test-only" or not prefixes or key.startswith(prefixes):
        return []
    return [
        f"{provider.credential.variable} is not a test key, and a live key is never used. "
        f"Set it to one that starts with {' or '.join(prefixes)}."
    ]


def _read_inputs(
    protocol: Protocol, provider: Provider, variables: Mapping[str, str], problems: list[str]
) -> dict[str, str]:
    """The inputs that the operator sets. `NAME_PROVIDER` sets one for a single provider."""
    inputs = {}
    for name, wanted in protocol.category.inputs.items():
        if name in protocol.fixed_inputs(""):
            continue
        own = f"{wanted.variable}_{re.sub(r'[^A-Z0-9]', '_', provider.name.upper())}"
        variable, kind = own if own in variables else wanted.variable, TYPES[wanted.type]
        value = variables.get(variable, wanted.default)
        if value is None:
            # An agent that is given only a key still finds its recipient in the prompt.
            if protocol.rules.gives_account or name == "recipient":
                problems.append(f"{variable} is not set. {HOW_TO_SET} to {wanted.description}.")
        elif wanted.variable == "BENCH_CURRENCY":  # Its type is frozen as any text.
            inputs[name] = value.upper()
            if not is_currency(inputs[name]):
                problems.append(f"{variable} is not a currency's ISO 4217 code. Write it like USD or EUR.")
        elif (parsed := kind.parse(value)) is None:
            problems.append(f"{variable} is not {kind.expected}.")
        else:
            # APIs want a phone number without the spaces that people type, and an address as it is.
            inputs[name] = parsed if wanted.type == "phone" else value
    return inputs


def key_problems(name: str, key: str) -> list[str]:
    problem = f"{name} is too short, or holds a space or an odd character. Copy it again."
    return [] if _KEY.fullmatch(key) else [problem]


def _as_listed(variable: AccountVariable, value: str) -> str | None:
    if not variable.hosts:
        return value
    return next((choice for choice in variable.hosts if choice.lower() == value.lower().rstrip("/")), None)


class AccountCheck(NamedTuple):
    state: Literal["ready", "not-ready", "unknown"]
    detail: str
    """Our own words only: a reply may hold tokens."""


def check_account(provider: Provider, account: Account, fetch: Callable[[str], Reply]) -> AccountCheck:
    """`fetch` makes a GET with the real key on the configured host. What it raises passes through."""
    if account.key == provider.credential.test_token:
        variable = provider.credential.variable
        return AccountCheck("not-ready", f"{variable} is the public test token. Use the account's own.")
    fetch_once = cache(fetch)
    doubts = []
    # Under a protocol that gives the agent only a key, the other variables need not be set.
    probes = [probe for probe in provider.readiness if all(map(account.values.get, _variables(probe)))]
    for probe in probes:
        check = _run(provider, account, probe, fetch_once)
        if check and check.state == "not-ready":
            return check
        doubts += [check] if check else []
    if not probes:
        return AccountCheck(
            "unknown", f"With these variables there is no read to check the account by. {_SMOKE}"
        )
    unchecked = f" Not checked: {provider.unchecked}." if provider.unchecked else ""
    ready = AccountCheck("ready", f"The key works, and no read shows a block.{unchecked}")
    return next(iter(doubts), ready)


def recipient_warning(provider: Provider, recipient: str) -> str | None:
    advice = "Set BENCH_RECIPIENT to a mailbox of your own."
    if is_among(recipient, provider.refused_recipients):
        return f"{provider.title} refuses to send to this recipient. {advice}"
    if is_among(recipient, provider.dropped_recipients):
        return f"{provider.title} accepts mail for this recipient and silently drops it, as a test. {advice}"
    return None


def _variables(probe: Probe) -> list[str]:
    return [name for path in probe.reads.values() for name in _VARIABLE.findall(path)]


def _run(
    provider: Provider, account: Account, probe: Probe, fetch: Callable[[str], Reply]
) -> AccountCheck | None:
    """None if the probe is satisfied."""
    addresses = {name: value.lower() for name, value in account.inputs.items() if "@" in value}
    domain = addresses.get("sender", "").rpartition("@")[2] or None
    known: dict[str, Any] = {**account.values, "domain": domain, **account.inputs, **addresses}
    unclear = AccountCheck("unknown", f"{provider.title}'s reply has an unexpected form. {_SMOKE}")
    for name, template in probe.reads.items():
        path = _VARIABLE.sub(lambda slot: quote(account.values[slot[1]], safe=""), template)
        reading = read_request(provider, HttpRequest("GET", provider.hosts[0], path, {}, b""))
        if reading.kind == "send":
            return AccountCheck("unknown", f"The probe {template} is a send. Correct the provider's file.")
        reply = fetch(path)
        if reply.status // 100 != 2:
            return _refused(provider, probe, reply, reading.route)
        known[name] = reply_body(reply)
        if known[name] is None:
            return unclear
    try:
        return None if find(probe.needs, known) else AccountCheck("not-ready", probe.otherwise)
    except UncertainError:
        return unclear


def _refused(provider: Provider, probe: Probe, reply: Reply, route: str | None) -> AccountCheck:
    reading = read_lookup(provider, reply, route) or read_reply(provider, reply)
    title, variable = provider.title, provider.credential.variable
    regions = "".join(f" and {each.name}" for each in provider.variables if each.hosts)
    if reading.outcome == "blocked":
        names = (" and ".join(_variables(probe)) or "the account") + regions
        detail = f"{title} reports {reading.cause}. Check {names}; see docs/accounts.md."
        return AccountCheck("not-ready", detail)
    if reading.cause == "invalid-key" and provider.credential.reads_prove_key:
        return AccountCheck("not-ready", f"{title} calls the key invalid. Check {variable}{regions}.")
    if reading.cause == "invalid-key":
        detail = f"{title} refused the read, as it does for a bad key and for one that may only send."
        return AccountCheck("unknown", f"{detail} {_SMOKE}")
    if reply.status in (401, 403):
        return AccountCheck("unknown", f"The key may not read this; perhaps it may only send. {_SMOKE}")
    return AccountCheck("unknown", f"{title} answered HTTP {reply.status}. Try again later.")
