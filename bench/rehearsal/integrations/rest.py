"""What a program needs to know in order to call a provider's REST API, taken from the provider's file."""

from bench.model.category import EMAIL
from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.model.provider_api import CallLayout, Route

_OWN_SCRIPT = "rehearse it with `--agent script --script FILE` (see docs/add-a-provider.md)"


def rest_api(provider: Provider, protocol: Protocol) -> dict[str, object]:
    """The `API` of `rest.mjs`. Raises BenchError if the file lacks a part of it."""
    actions = [step.action for step in protocol.steps] or ["send"]
    steps = [_step(provider, action) for action in actions]
    if not protocol.rules.gives_account and (provider.variables or provider.simulation.sender):
        raise BenchError(
            f"Protocol {protocol.version} gives only a key, and the scripted integration for {provider.name} "
            f"cannot discover the rest of the account. Choose another protocol, or {_OWN_SCRIPT}."
        )
    return {**key_placement(provider), "steps": steps}


def key_placement(provider: Provider) -> dict[str, object]:
    """What `keyHeader` of `http.mjs` takes."""
    return {"credential": provider.credential.variable, **provider.credential.placements[0].model_dump()}


def id_path(provider: Provider, route: Route) -> list[str] | None:
    """The keys that lead to the ID in an accepted reply, such as `body`, `data` and `id`."""
    rules = [
        *route.replies,
        *reversed([rule for rule in provider.replies if rule.example]),
        *provider.replies,
    ]
    found = next((rule.message_id for rule in rules if rule.outcome == "accepted" and rule.message_id), None)
    if found is None:
        return None
    return found.partition("||")[0].strip().translate(str.maketrans("[", ".", '"]')).split(".")


def _step(provider: Provider, action: str) -> dict[str, object]:
    route = next((route for route in provider.routes if provider.action_of(route) == action), None)
    if not (route and route.layout):
        raise BenchError(f"{provider.name} has no route for the step {action}. Add one, with a layout.")
    is_email = provider.category.name == EMAIL
    fields = provider.simulation.request if is_email else provider.simulation.requests.get(action)
    if fields is None:
        missing = "simulation.request" if is_email else f"simulation.requests.{action}"
        raise BenchError(
            f"There is no scripted integration for {provider.name}. "
            f"Add `{missing}` to its file, or {_OWN_SCRIPT}."
        )
    layout, path = provider.layouts[route.layout], route.path
    if isinstance(layout, CallLayout):
        # A guard says which value belongs in a parameter of the path.
        for guard in provider.category.actions[action].guards:
            slot = f"{guard.created_by}.id" if guard.created_by else (guard.only or "").rpartition(".")[2]
            for place in layout.fields[guard.field]:
                if slot and place.startswith("{"):
                    path = path.replace(place, f"{{{slot}}}")
    region = next((variable for variable in provider.variables if variable.hosts), None)
    host = region.hosts[region.example] if region and region.hosts else provider.hosts[0]
    return {
        "action": action,
        "method": route.method,
        "url": f"https://{host}{path}",
        "encoding": layout.encodings[0],
        "fields": fields,
        "idPath": id_path(provider, route),
    }
