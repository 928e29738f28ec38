import json
import re

import pytest

from bench.agents import adapter
from bench.scripted.models import scripted_model
from bench.scripted.models.service import ERROR_STATES, as_turns
from bench.scripted.steps import Run, Say, Write
from bench.wire.http import HttpRequest

PATHS = {
    "claude-code": "/v1/messages",
    "codex": "/v1/responses",
    "gemini": "/v1beta/models/gemini-3.8-flash:streamGenerateContent",
    "opencode": "/v1/chat/completions",
}
CREDENTIALS = [(name, credential) for name in PATHS for credential in adapter(name).service.credentials]


def ask(model, name, credential, key, method="POST", body=None):
    service = adapter(name).service
    (place,) = credential.placements
    headers = {
        "anthropic-beta": "oauth-2025-04-20",
        place.header: f"Bearer {key}" if place.scheme == "bearer" else key,
    }
    path = PATHS[name] if method == "POST" else ("/v1beta/models" if name == "gemini" else "/v1/models")
    assert method == "GET" or re.fullmatch(service.model_route, f"POST {path}")
    content = json.dumps(body or {"model": "m"}).encode()
    return model.answer(HttpRequest(method, service.host, f"{path}?a=b", headers, content))


@pytest.mark.parametrize(("name", "credential"), CREDENTIALS)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_only_the_key_opens_the_service(name, credential, method):
    key = credential.shape.partition("{")[0] + "made-up"
    model = scripted_model(adapter(name), [], key, None)
    good, bad = (ask(model, name, credential, offered, method) for offered in (key, key + "x"))
    assert (good.status, bad.status) == (200, 400 if name == "gemini" else 401)
    assert "x-bench-simulator" in good.headers


@pytest.mark.parametrize("name", PATHS)
def test_each_state_has_an_error_of_its_own(name):
    credential = adapter(name).service.credentials[0]
    replies = [
        ask(scripted_model(adapter(name), [], "k", state), name, credential, "k") for state in ERROR_STATES
    ]
    assert min(reply.status for reply in replies) >= 400
    assert len({json.loads(reply.body)["error"]["message"] for reply in replies}) == len(ERROR_STATES)


def test_files_share_a_turn_and_a_command_has_its_own():
    a, b, run = Write("a", "1"), Write("b", "2"), Run("ls")
    turns = as_turns([Say("Hello."), a, b, a, run, Say("Next."), run])
    assert [(turn.text, turn.calls) for turn in turns] == [
        ("Hello.", [a, b]),
        ("", [a]),
        ("", [run]),
        ("Next.", [run]),
        ("Done.", []),
    ]


@pytest.mark.parametrize(
    ("output", "next_call"),
    [
        ("Process running with session ID 7\nOutput:\n", "write_stdin"),
        ("Process exited with code 0\nOutput:\nProcess running with session ID 7\n", "second"),
    ],
)
def test_codex_is_told_to_wait_for_a_running_command(output, next_call):
    model = scripted_model(adapter("codex"), [Run("first"), Run("second")], "k", None)
    history = [{"type": "function_call_output", "call_id": "call_0_0", "output": output}]
    assert (
        next_call
        in ask(model, "codex", adapter("codex").service.credentials[0], "k", body={"input": history}).body
    )
