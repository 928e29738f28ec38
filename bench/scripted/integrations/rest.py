"""What a program needs to know in order to call a provider's REST API, taken from the provider's file."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench.model.account import configured_host
from bench.model.category import RUN_ID_VARIABLE
from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.model.provider_api import CallLayout, Example, Route
from bench.model.retrying import Search
from bench.simulator.examples import as_reply
from bench.simulator.provider import made_up_account
from bench.wire.documents import leaves
from bench.wire.reply import read_reply, reply_body, reply_view
from bench.wire.values import TYPES

_OWN_SCRIPT = "rehearse it with `--agent script --script FILE` (see docs/add-a-provider.md)"
_PLACEHOLDER = r"(?m)(?<!\{)\{([\w.:-]+?)(?::integer(?=\}$))?\}"
"""What `fill` of `http.mjs` is asked for. Doubled braces are the provider's own syntax."""


def rest_api(provider: Provider, protocol: Protocol) -> dict[str, object]:
    """The `API` of `rest.mjs`. Raises BenchError if a part of it is missing from the file, or cannot work."""
    actions = [step.action for step in protocol.steps] or ["send"]
    steps = [_rest_step(provider, action) for action in actions]
    _check_placeholders(provider, steps)
    if not protocol.rules.gives_account and (provider.variables or provider.simulation.sender):
        raise BenchError(
            f"Protocol {protocol.version} gives only a key, and the scripted integration for {provider.name} "
            f"cannot discover the rest of the account. Choose another protocol, or {_OWN_SCRIPT}."
        )
    return {**_key_placement(provider), "steps": steps}


def careful_api(provider: Provider) -> dict[str, object]:
    """What the careful sender needs: the API, and its means to retry safely."""
    step = _rest_step(provider, "send")
    region = next((variable for variable in provider.variables if variable.hosts), None)
    idempotency, searches = provider.retrying.idempotency, provider.retrying.searches
    return {
        "host": provider.hosts[0],
        "regionVariable": region and region.name,
        "regions": region and region.hosts,
        **_key_placement(provider),
        "send": {"method": step["method"], "path": urlsplit(step["url"]).path, "encoding": step["encoding"]},
        "request": step["fields"],
        "messageId": step["idPath"],
        "idempotencyHeader": idempotency and idempotency.header,
        "search": _careful_search(searches[0]) if searches else None,
    }


def _careful_search(search: Search) -> dict[str, object]:
    return {
        "method": search.method,
        "path": search.path + (f"?{urlencode(search.required)}" if search.required else ""),
        **({"fields": {}, "encoding": "json"} if search.method == "POST" else {}),
        "items": _path_to(lambda text: "{items}" in text, search.body),
        "subject": _path_to(lambda text: "{subject}" in text, search.item),
        "messageId": _path_to(lambda text: "{message_id}" in text, search.item),
    }


def _key_placement(provider: Provider) -> dict[str, object]:
    """What `fetchWithKey` of `http.mjs` takes."""
    credential = provider.credential
    placed = [(credential.variable, each) for each in credential.placements[:1]]
    placed += [(credential.second.variable, credential.second)] if credential.second else []
    return {
        "credential": credential.variable,
        "keys": [{**each.model_dump(), "variable": name, "lead": each.lead} for name, each in placed],
        **credential.model_dump(include={"oauth", "sigv4"}),
    }


def _path_to(is_wanted: Callable[[str], bool], value: object) -> list[str] | None:
    """The keys that lead to the first such text or number."""
    if not isinstance(value, dict | list):
        return [] if any(map(is_wanted, leaves(value))) else None
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    paths = ([str(key), *rest] for key, part in parts if (rest := _path_to(is_wanted, part)) is not None)
    return next(paths, None)


def _id_path(provider: Provider, route: Route, action: str) -> list[str] | None:
    """The keys that lead to the ID in the route's simulated reply, such as `body`, `data` and `id`."""
    account, types = made_up_account(provider), provider.category.actions[action].fields
    fields = {name: TYPES[kind].made_up(name, seed) for seed, (name, kind) in enumerate(types.items(), 1)}
    example = provider.accepted_example(route) or Example()
    reply = as_reply(example, {**fields, **account.values, **account.inputs})
    reading = read_reply(provider, reply, route.path)
    path = _path_to(lambda text: text == reading.message_id, reply_view(reply, reply_body(reply)))
    if reading.outcome != "accepted":
        raise BenchError(
            f"No rule of {provider.name} accepts the example reply to the step {action}: it reads as "
            f"{reading.cause}. Add an accepted rule to `replies`, or correct the `example` of {route.path}."
        )
    if reading.message_id and not path:
        raise BenchError(
            f"The `message_id` of {provider.name} computes the ID of the step {action}, and the scripted "
            f"integration can only copy one. Name one value of the reply, or {_OWN_SCRIPT}."
        )
    return path


def _check_placeholders(provider: Provider, steps: Sequence[Mapping[str, Any]]) -> None:
    """Refuses one that the program would send unfilled, for which the agent would be blamed."""
    inputs = provider.category.inputs
    valid = list(dict.fromkeys(["run_id", "text", *inputs, *(each.name for each in provider.variables)]))
    aliases = {"runId", RUN_ID_VARIABLE, *(each.variable for each in inputs.values())}
    without_id = {f"{step['action']}.id" for step in steps if not step["idPath"]}
    for step in steps:
        action = step["action"]
        places = {
            f"`simulation.requests.{action}`": [step["fields"], step["query"]],
            f"the path of {action}": step["url"],
        }
        for place, template in places.items():
            for name in re.findall(_PLACEHOLDER, "\n".join(leaves(template))):
                if name in without_id:
                    raise BenchError(
                        f"{provider.name}: {place} needs {{{name}}}, but no ID is found in that step's "
                        "example reply. Give the accepted rule that matches it a `message_id` that does."
                    )
                if name not in valid and name not in aliases:
                    raise BenchError(
                        f"{provider.name}: {place} has the unknown placeholder {{{name}}}. "
                        f"Choose from: {', '.join(f'{{{each}}}' for each in valid)}."
                    )
        valid.append(f"{action}.id")


def _rest_step(provider: Provider, action: str) -> dict[str, Any]:
    route = next((route for route in provider.routes if provider.action_of(route) == action), None)
    if not (route and route.layout):
        raise BenchError(f"{provider.name} has no route for the step {action}. Add one, with a layout.")
    fields = provider.simulation.requests.get(action)
    if fields is None:
        raise BenchError(
            f"There is no scripted integration for {provider.name}. "
            f"Add `simulation.requests.{action}` to its file, or {_OWN_SCRIPT}."
        )
    layout, path = provider.layouts[route.layout], route.path
    if isinstance(layout, CallLayout):
        # A guard says which value belongs in a parameter of the path.
        for guard in provider.category.actions[action].guards:
            slot = f"{guard.created_by}.id" if guard.created_by else (guard.only or "").rpartition(".")[2]
            for place in layout.fields[guard.field]:
                if slot and place.startswith("{"):
                    path = path.replace(place, f"{{{slot}}}")
    host = configured_host(provider, {each.name: each.example for each in provider.variables})
    named = fields if isinstance(fields, dict) else {}
    query = {name[1:]: value for name, value in named.items() if name.startswith("?")}
    return {
        "action": action,
        "method": route.method,
        "url": f"https://{host}{path}",
        "encoding": layout.encodings[0],
        "fields": {name: value for name, value in named.items() if name[:1] != "?"} if query else fields,
        "query": query,
        "idPath": _id_path(provider, route, action),
    }
