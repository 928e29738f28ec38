"""Scripted models: simulated model services that lead a real agent CLI through fixed steps."""

import importlib
import importlib.util
from collections.abc import Sequence

from bench.model.errors import BenchError
from bench.rehearsal.models.service import MODEL_STATES, ScriptedModel
from bench.rehearsal.steps import Step

__all__ = ["MODEL_STATES", "ScriptedModel", "scripted_model"]


def scripted_model(agent_name: str, steps: Sequence[Step], key: str, state: str | None) -> ScriptedModel:
    """An agent's model is the class `Model` in the module that has the agent's name."""
    if state is not None and state not in MODEL_STATES:
        raise BenchError(f"There is no model state {state!r}. Choose one of {', '.join(MODEL_STATES)}.")
    module = agent_name.replace("-", "_").replace(".", "_")
    if importlib.util.find_spec(f"{__name__}.{module}") is None:
        raise BenchError(
            f"{agent_name} has no scripted model, so it cannot be rehearsed. "
            f"Add bench/rehearsal/models/{module}.py, as docs/add-an-agent.md describes."
        )
    model: ScriptedModel = importlib.import_module(f"{__name__}.{module}").Model(steps, key, state)
    return model
