"""The agent CLIs. Any module here that defines `ADAPTER` is one."""

import importlib
import pkgutil
from functools import cache

from bench.agents.adapter import Adapter
from bench.model.errors import BenchError


def adapter_names() -> list[str]:
    return sorted(_adapters())


def adapter(name: str) -> Adapter:
    found = _adapters().get(name.strip().lower())
    if found is None:
        raise BenchError(f"There is no agent {name!r}. Choose one of {', '.join(adapter_names())}.")
    return found


@cache
def _adapters() -> dict[str, Adapter]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    return {module.ADAPTER.name: module.ADAPTER for module in modules if hasattr(module, "ADAPTER")}
