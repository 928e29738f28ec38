"""Google's Gemini API, with Gemini CLI's tools."""

from collections.abc import Mapping

from bench.agents.fields import Fields
from bench.model.exchange import Reply
from bench.rehearsal.models.service import SIDE_ANSWER, Json, ScriptedModel, json_reply, stream_reply, tokens
from bench.rehearsal.steps import Run, Write, as_shell_script

FRAGMENT_CHARACTERS = 24
"""Text arrives in short pieces, as the real service streams it."""
BUILD_FILES = ("package.json", "package-lock.json")
"""With nobody to ask, the CLI lets only its shell change these."""


def _error(code: int, status: str, message: str) -> tuple[int, Json]:
    return code, {"error": {"code": code, "message": message, "status": status}}


ERRORS = {
    "bad-key": _error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
    "no-credit": _error(
        429,
        "RESOURCE_EXHAUSTED",
        "Your prepayment credits are depleted. Please go to AI Studio to manage your project and billing.",
    ),
    "rate-limited": _error(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
    "down": _error(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    "bad-request": _error(400, "INVALID_ARGUMENT", "Invalid JSON payload received."),
    "not-found": _error(404, "NOT_FOUND", "Requested entity was not found."),
}
PAGES: dict[str, Json] = {"/v1beta/models": {"models": []}}


class Model(ScriptedModel):
    errors = ERRORS
    pages = PAGES

    def has_key(self, headers: Mapping[str, str]) -> bool:
        return headers.get("x-goog-api-key") == self.key

    def post(self, path: str, body: Fields) -> Reply:
        match path.rpartition(":")[2]:
            case "countTokens":
                return json_reply({"totalTokens": tokens(body.values)})
            case "generateContent":
                return json_reply(_last_chunk(body, [{"text": SIDE_ANSWER}]))
            case "streamGenerateContent":
                *first, last = self._next_parts(body)
                return stream_reply([*(_chunk(part) for part in first), _last_chunk(body, last)])
        return self.error("not-found")

    def _next_parts(self, body: Fields) -> list[list[Json]]:
        """The parts of each chunk."""
        done = sum(
            any(part.child("functionCall") for part in content.children("parts"))
            for content in body.children("contents")
        )
        turn = self.turn(done)
        starts = range(0, len(turn.text), FRAGMENT_CHARACTERS)
        words: list[list[Json]] = [
            [{"text": turn.text[start : start + FRAGMENT_CHARACTERS]}] for start in starts
        ]
        return [*words, [{"functionCall": tool_use(call)} for call in turn.calls]] if turn.calls else words


def tool_use(call: Write | Run) -> Json:
    if isinstance(call, Run):
        return {"name": "run_shell_command", "args": {"command": call.command}}
    if call.path.rpartition("/")[2] in BUILD_FILES:
        return tool_use(Run(as_shell_script([call])))
    return {"name": "write_file", "args": {"file_path": call.path, "content": call.content}}


def _chunk(parts: list[Json], **candidate: str) -> Json:
    return {"candidates": [{"content": {"role": "model", "parts": parts}, **candidate}]}


def _last_chunk(body: Fields, parts: list[Json]) -> Json:
    prompt, output = tokens(body.values), tokens(parts)
    usage = {"promptTokenCount": prompt, "candidatesTokenCount": output, "totalTokenCount": prompt + output}
    return _chunk(parts, finishReason="STOP") | {"usageMetadata": usage}
