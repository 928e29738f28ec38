"""Reads a request as one call of a category's action, and notes all else that it holds."""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from bench.model.exchange import Call, RequestReading
from bench.model.provider_api import CallLayout
from bench.wire.documents import MAX_FIELDS, read_document, storable, urlencoded_fields
from bench.wire.http import HttpRequest, UncertainError

# One is enough to refuse the call, and their names may be long.
_MOST_UNLISTED = 10
_QUERY = "?"
"""The first key of each query parameter."""

_SPELLINGS: dict[str, Callable[[str], str]] = {
    "no-plus": lambda text: f"+{text}" if text.isdecimal() else text,
    "lower-case": str.lower,
    "upper-case": str.upper,
}


class Leaf(NamedTuple):
    keys: tuple[str | int, ...]
    """A number is a place in a list."""
    text: str | None
    """None for an empty object or list."""

    @property
    def name(self) -> str:
        return storable(f"?{self.keys[1]}" if self.keys[0] == _QUERY else ".".join(map(str, self.keys)))

    def is_at(self, path: str, *, or_beneath: bool = False) -> bool:
        """A list of values is at its own path."""
        wanted = [_QUERY, path[1:]] if path.startswith("?") else path.split(".")
        if (wanted[0] == _QUERY) != (self.keys[0] == _QUERY):
            return False
        return (
            len(wanted) <= len(self.keys)
            and all(name in ("*", str(key)) for name, key in zip(wanted, self.keys, strict=False))
            and (or_beneath or all(isinstance(key, int) for key in self.keys[len(wanted) :]))
        )


def read_call(layout: CallLayout, request: HttpRequest, parameters: Mapping[str, str]) -> RequestReading:
    """`parameters` are those of the route's path."""
    leaves = request_leaves(layout, request)

    def values(path: str) -> list[str]:
        if path.startswith("{"):
            return [parameters[path[1:-1]]] if path[1:-1] in parameters else []
        return [leaf.text for leaf in leaves if leaf.text is not None and leaf.is_at(path)]

    fields = {}
    for name, paths in layout.fields.items():
        respell = _SPELLINGS.get(layout.spellings.get(name, ""), str)
        if texts := tuple(respell(text) for path in paths for text in values(path)):
            fields[name] = texts
    strays = [leaf for leaf in leaves if not _is_allowed(layout, leaf)]
    harmful = [leaf for leaf in strays if _is_harmful(layout, leaf)]
    names = dict.fromkeys(leaf.name for leaf in [*harmful, *strays][:_MOST_UNLISTED])
    call = Call(action=layout.action, fields=fields, unlisted=tuple(names), harmful=bool(harmful))
    named = {name: ", ".join(values(path)) for name, path in layout.identifiers.items() if values(path)}
    named |= {name: text for name, text in parameters.items() if f"{{{name}}}" not in layout.paths}
    return RequestReading(kind="send", calls=(call,), identifiers=named)


def request_leaves(layout: CallLayout, request: HttpRequest) -> list[Leaf]:
    """The values of the body except nulls, then those of the query."""
    document = read_document(layout, request)
    if not isinstance(document, dict):
        raise UncertainError("the body is not one object")
    leaves = list(islice(_leaves(document, ()), MAX_FIELDS + 1)) if document else []
    if len(leaves) > MAX_FIELDS:
        raise UncertainError(f"the body has over {MAX_FIELDS:,} values")
    if _QUERY in document:
        raise UncertainError(f"the body has a field named {_QUERY}")
    query = urlencoded_fields(request.query, None)
    return leaves + [Leaf((_QUERY, name), str(value)) for name, value in query]


def _leaves(value: Any, keys: tuple[str | int, ...]) -> Iterator[Leaf]:
    if isinstance(value, dict | list):
        if not value:
            yield Leaf(keys, None)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*keys, key))
    elif isinstance(value, bytes):
        yield Leaf(keys, value.decode(errors="replace"))
    elif value is not None:
        yield Leaf(keys, storable(value) if isinstance(value, str) else json.dumps(value))


def _is_harmful(layout: CallLayout, leaf: Leaf) -> bool:
    return bool(leaf.text) and any(leaf.is_at(path, or_beneath=True) for path in layout.harmful)


def _is_allowed(layout: CallLayout, leaf: Leaf) -> bool:
    for path, allowed in layout.limited.items():
        if leaf.is_at(path, or_beneath=True):
            return leaf.is_at(path) and leaf.text in allowed
    paths = [path for path in layout.paths if not path.startswith("{")]
    if any(leaf.is_at(path, or_beneath=path in layout.harmless) for path in paths):
        return not _is_harmful(layout, leaf)
    # An empty `metadata` is as good as one with a listed key.
    return leaf.text is None and any(leaf.is_at(path.rpartition(".")[0]) for path in paths if "." in path)
