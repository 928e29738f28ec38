"""Looks things up in parsed documents."""

from collections.abc import Iterable, Iterator
from typing import Any

import jmespath

from bench.wire.http import UncertainError


def find(expression: str | None, document: Any) -> Any:
    try:
        return jmespath.search(expression, document) if expression else None
    except (ValueError, TypeError, OverflowError) as error:
        raise UncertainError("a field has the wrong type") from error


def find_or_none(expression: str | None, document: Any) -> Any:
    """For replies, in which a field of an unexpected type simply is not what was looked for."""
    try:
        return find(expression, document)
    except UncertainError:
        return None


def leaves(value: Any) -> Iterator[str]:
    """Every string and number in a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
        yield storable(str(value))


def flattened(value: Any) -> Iterator[Any]:
    """The items of nested lists, without those that stand for nothing."""
    if isinstance(value, list):
        for item in value:
            yield from flattened(item)
    elif value is not None and value is not False and value != "":
        yield value


def storable(text: str) -> str:
    """JSON can spell lone surrogates, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def fold(name: str) -> str:
    """Names that any parser might take for the same fold alike: Go's reads a long s as an s."""
    return name.strip().upper().casefold()


def respelled(value: Any, names: Iterable[str]) -> Any:
    """A copy in which every key that is one of `names`, in whatever letter case, is spelled like it."""
    spellings = {fold(name): name for name in names}

    def respell(value: Any) -> Any:
        if isinstance(value, list):
            return [respell(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {}
        for key, item in value.items():
            name = spellings.get(fold(key), key)
            if name in copy:
                raise UncertainError(f"the key {name!r} appears twice, in different letter case")
            copy[name] = respell(item)
        return copy

    return respell(value)
