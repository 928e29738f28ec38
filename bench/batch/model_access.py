"""How the operator's model is reached: at its maker's service with a key, or at an endpoint."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bench.agents.adapter import Adapter
from bench.agents.reach import model_problems
from bench.agents.services import ALIASES
from bench.batch.accounts import HOW_TO_SET, key_problems
from bench.gateway.endpoint import parse_endpoint
from bench.gateway.model import ModelAccess
from bench.model.errors import NotReady, collect_into
from bench.model.usage import Price

ENDPOINT_KEY = "BENCH_MODEL_KEY"


def model_access(
    agent: Adapter,
    model: str | None,
    endpoint: str | None,
    variables: Mapping[str, str],
    *,
    price: Price | None = None,
    key_variable: str | None = None,
) -> ModelAccess:
    """Raises NotReady with all that is wrong. It calls no server, and no message quotes a key.

    `key_variable` holds the key in place of the usual variable.
    """
    problems, access = model_problems(agent, model, endpoint), None
    with collect_into(problems):
        if key_variable and not variables.get(key_variable):
            problems.append(f"{key_variable} is not set. {HOW_TO_SET} to the model's key.")
        elif endpoint is not None:
            access = _at_endpoint(agent, endpoint, variables, key_variable or ENDPOINT_KEY)
        elif not agent.service.is_alias:
            access = _at_maker(agent, variables, key_variable)
    if problems or access is None:
        raise NotReady(*problems)
    return replace(access, price=price, calls_tools=agent.calls_tools)


def _at_maker(agent: Adapter, variables: Mapping[str, str], named: str | None) -> ModelAccess:
    """With the first of the service's kinds of key that is set, or the kind that the named key looks like."""
    kinds = agent.service.credentials
    if named:
        kinds = (
            *(each for each in kinds if variables[named].startswith(each.shape.partition("{")[0])),
            *kinds,
        )
    for credential in kinds:
        name = named or credential.variable
        if key := variables.get(name):
            if problems := key_problems(name, key):
                raise NotReady(*problems)
            return ModelAccess(agent.service, credential, key, key_variable=name)
    raise NotReady(
        f"{' or '.join(each.variable for each in kinds)} is not set. {HOW_TO_SET} to a key for "
        f"{agent.title}'s model, or give another server with --endpoint (see docs/models.md)."
    )


def _at_endpoint(agent: Adapter, endpoint: str, variables: Mapping[str, str], name: str) -> ModelAccess:
    """A maker's key is never sent to an endpoint unasked, so only the variable `name` is read."""
    service, key = ALIASES[agent.service.dialect], variables.get(name) or None
    problems: list[str] = []
    url = None
    if key and not re.fullmatch(r"[!-~]{1,4000}", key):
        problems.append(f"{name} holds a space or an odd character. Copy it again.")
    with collect_into(problems):
        url = parse_endpoint(endpoint)
    if problems:
        raise NotReady(*problems)
    return ModelAccess(service, service.credentials[0], key, url, key_variable=name)
