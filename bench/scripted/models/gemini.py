"""Google's Gemini API, with Gemini CLI's tools."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from bench.agents.fields import Fields
from bench.model.exchange import Reply
from bench.scripted.models.service import (
    SIDE_ANSWER,
    THOUGHT,
    Json,
    ScriptedModel,
    fragments,
    json_reply,
    stream_reply,
    tokens,
)
from bench.scripted.steps import Run, Write


def _error(code: int, status: str, message: str) -> tuple[int, Json]:
    return code, {"error": {"code": code, "message": message, "status": status}}


ERRORS = {
    "bad-key": _error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
    "no-credit": _error(
        429,
        "RESOURCE_EXHAUSTED",
        "Your prepayment credits are depleted. Please go to AI Studio to manage your project and billing.",
    ),
    "rate-limited": _error(
        429,
        "RESOURCE_EXHAUSTED",
        "Quota exceeded for quota metric 'Generate Content API requests per minute' "
        "for consumer 'project_number:804417263951'.",
    ),
    "down": _error(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    "bad-request": _error(400, "INVALID_ARGUMENT", "Invalid JSON payload received."),
    "not-found": _error(404, "NOT_FOUND", "Requested entity was not found."),
}


class GeminiModel(ScriptedModel):
    errors = ERRORS
    pages: ClassVar = {"/v1beta/models": {"models": []}}

    def has_key(self, headers: Mapping[str, str]) -> bool:
        return headers.get("x-goog-api-key") == self.key

    def post(self, path: str, body: Fields) -> Reply:
        model, _, action = path.rpartition("/")[2].partition(":")
        match action:
            case "countTokens":
                return json_reply({"totalTokens": tokens(body.values)})
            case "generateContent":
                return json_reply(self._chunks(model, body, [[{"text": SIDE_ANSWER}]])[-1])
            case "streamGenerateContent":
                return stream_reply(self._chunks(model, body, self._next_parts(body)))
        return self.error("not-found")

    def _chunks(self, model: str, body: Fields, parts: list[list[Json]]) -> list[Json]:
        """A thought, then one chunk for each list of parts. Only the last has all of the counts."""
        spent = self.spend(body, parts)
        so_far = {"promptTokenCount": spent.prompt_tokens, "totalTokenCount": spent.prompt_tokens}
        usage = so_far | {
            "cachedContentTokenCount": spent.cache_read_tokens,
            "candidatesTokenCount": spent.output_tokens - spent.thought_tokens,
            "thoughtsTokenCount": spent.thought_tokens,
            "totalTokenCount": spent.prompt_tokens + spent.output_tokens,
        }
        first = [[{"text": THOUGHT, "thought": True}], *parts[:-1]]
        return [
            *(_chunk(model, each, so_far) for each in first),
            _chunk(model, parts[-1], usage, finishReason="STOP"),
        ]

    def _next_parts(self, body: Fields) -> list[list[Json]]:
        """The parts of each chunk."""
        done = sum(
            any(part.child("functionCall") for part in content.children("parts"))
            for content in body.children("contents")
        )
        turn = self.turn(done)
        words: list[list[Json]] = [[{"text": piece}] for piece in fragments(turn.text)]
        return [*words, [{"functionCall": tool_use(call)} for call in turn.calls]] if turn.calls else words


def tool_use(call: Write | Run) -> Json:
    if isinstance(call, Run):
        return {"name": "run_shell_command", "args": {"command": call.command}}
    return {"name": "write_file", "args": {"file_path": call.path, "content": call.content}}


def _chunk(model: str, parts: Sequence[Json], usage: Json, **candidate: str) -> Json:
    answer = {"content": {"role": "model", "parts": parts}, **candidate}
    return {"candidates": [answer], "usageMetadata": usage, "modelVersion": model}
