"""What the simulated model services share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from bench.agents.fields import Fields, parse_line
from bench.model.exchange import Reply
from bench.rehearsal.steps import Run, Say, Step, Write
from bench.wire.http import HttpRequest

MODEL_STATES = ("bad-key", "no-credit", "rate-limited", "down")
SIDE_ANSWER = "This is a rehearsal, and the scripted model has nothing to add."
"""For what a CLI asks beside the conversation: a search, a page's summary, a title."""

Json = dict[str, Any]


@dataclass
class Turn:
    """One reply. CLIs run a reply's calls side by side, so it holds one command or some files."""

    text: str = ""
    calls: list[Write | Run] = field(default_factory=list)

    def can_take(self, step: Step) -> bool:
        if isinstance(step, Write):
            return all(isinstance(call, Write) and call.path != step.path for call in self.calls)
        return not self.calls


def as_turns(steps: Iterable[Step]) -> list[Turn]:
    """The last turn has words and no call, which ends the CLI's run."""
    turns = [Turn()]
    for step in steps:
        if not turns[-1].can_take(step):
            turns.append(Turn())
        if isinstance(step, Say):
            turns[-1].text = f"{turns[-1].text}\n\n{step.text}".strip()
        else:
            turns[-1].calls.append(step)
    if turns[-1].calls:
        turns.append(Turn())
    turns[-1].text = turns[-1].text or "Done."
    return turns


class ScriptedModel(ABC):
    """Finds its place from the conversation in each request, so a repeated request gets the same reply."""

    errors: ClassVar[Mapping[str, tuple[int, Json]]]
    """Status and body for each of MODEL_STATES, `bad-request` and `not-found`."""
    pages: ClassVar[Mapping[str, Json]]
    """What a GET of each path gives."""

    def __init__(self, steps: Sequence[Step], key: str, state: str | None) -> None:
        self.turns = as_turns(steps)
        self.key = key
        self.state = state

    def answer(self, request: HttpRequest) -> Reply:
        path = request.path.partition("?")[0]
        if self.state == "down":
            return self.error("down")
        if self.state == "bad-key" or not self.has_key(request.headers):
            return self.error("bad-key")
        if request.method != "POST":
            return json_reply(self.pages[path]) if path in self.pages else self.error("not-found")
        if self.state:
            return self.error(self.state)
        body = parse_line(request.body)
        return self.post(path, body) if body else self.error("bad-request")

    def turn(self, number: int) -> Turn:
        return self.turns[min(number, len(self.turns) - 1)]

    def error(self, name: str) -> Reply:
        status, body = self.errors[name]
        return json_reply(body, status)

    @abstractmethod
    def has_key(self, headers: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def post(self, path: str, body: Fields) -> Reply: ...


def json_reply(body: Json, status: int = 200) -> Reply:
    return _reply(status, "application/json", json.dumps(body))


def stream_reply(events: Iterable[Json]) -> Reply:
    """Server-sent events, each named after its `type` if it has one."""
    frames = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return _reply(200, "text/event-stream", "".join(frames))


def tokens(content: object) -> int:
    """A made-up count that grows with the text."""
    return len(json.dumps(content)) // 4 + 1


def _reply(status: int, content_type: str, body: str) -> Reply:
    return Reply(
        status=status, headers={"content-type": content_type, "x-bench-simulator": "model"}, body=body
    )
