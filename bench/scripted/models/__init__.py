"""Scripted models: simulated model services that lead a real agent CLI through fixed steps."""

from collections.abc import Sequence

from bench.agents.adapter import Adapter
from bench.agents.services import Dialect
from bench.model.errors import BenchError
from bench.scripted.models import chat_completions, gemini, messages, responses
from bench.scripted.models.service import MODEL_STATES, ScriptedModel
from bench.scripted.steps import Move, Run

_MODELS: dict[Dialect, type[ScriptedModel]] = {
    "messages": messages.MessagesModel,
    "responses": responses.ResponsesModel,
    "chat-completions": chat_completions.ChatCompletionsModel,
    "gemini": gemini.GeminiModel,
}


def scripted_model(agent: Adapter, steps: Sequence[Move], key: str, state: str | None) -> ScriptedModel:
    """The model of the agent's dialect, which accepts only `key`."""
    if state is not None and state not in MODEL_STATES:
        raise BenchError(f"There is no model state {state!r}. Choose one of {', '.join(MODEL_STATES)}.")
    ending = [Run(agent.last_command)] if agent.last_command else []
    return _MODELS[agent.service.dialect]([*steps, *ending], key, state)
