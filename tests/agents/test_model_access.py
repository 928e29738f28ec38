"""What is said before anything starts: about the model, its key and its endpoint."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

from bench.agents import adapter
from bench.agents.reach import model_problems
from bench.batch.model_access import model_access
from bench.batch.model_check import check_model, endpoint_problems
from bench.gateway.endpoint import parse_endpoint, route_url
from bench.gateway.upstream import Upstreams
from bench.model.errors import BenchError, NotReady
from bench.scripted.models import scripted_model
from tests.agents.endpoints import endpoint

KEY = "the-operators-real-key"


def access_to(url, agent="opencode", key=KEY):
    return model_access(
        adapter(agent), "m", url, {"BENCH_MODEL_KEY": key, "OPENAI_API_KEY": "the-makers-key"}
    )


def server(speaks_as="opencode", models=("m",), key=KEY, state=None):
    model = scripted_model(adapter(speaks_as), [], key, state)
    listing = {"data": [{"id": name} for name in models]}
    model.pages = {} if models == () else {"/v1/models": listing, "/v1beta/models": listing}

    async def handle(client, request):
        if request.method == "POST" and json.loads(request.body).get("model") == "absent":
            return web.Response(status=404)
        # A server of several dialects takes its key in any of their headers.
        keys = {"x-api-key": request.headers.get("authorization", "")[7:]}
        return await model.respond(
            client, type(request)(**vars(request) | {"headers": keys | request.headers})
        )

    return endpoint(handle)


@pytest.mark.parametrize(
    ("typed", "dialect", "called"),
    [
        (" HTTP://LocalHost:11434 ", "chat-completions", "http://localhost:11434/v1/chat/completions"),
        (
            "http://10.0.0.7:8000/v1/chat/completions",
            "chat-completions",
            "http://10.0.0.7:8000/v1/chat/completions",
        ),
        ("http://[::1]:8080/v1/", "chat-completions", "http://[::1]:8080/v1/chat/completions"),
        ("https://a.example/api", "chat-completions", "https://a.example/api/v1/chat/completions"),
        ("https://a.example/paas/v4", "chat-completions", "https://a.example/paas/v4/chat/completions"),
        (
            "https://a.example/v1beta/openai/",
            "chat-completions",
            "https://a.example/v1beta/openai/chat/completions",
        ),
        ("https://a.example/api/v1", "messages", "https://a.example/api/v1/messages"),
        ("https://a.example/anthropic", "messages", "https://a.example/anthropic/v1/messages"),
    ],
)
def test_a_base_url_is_taken_as_the_servers_docs_give_it(typed, dialect, called):
    path = "/v1/messages" if dialect == "messages" else "/v1/chat/completions"
    assert str(route_url(parse_endpoint(typed), dialect, path)) == called


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("localhost:11434", "starts with http://"),
        ("", "starts with http://"),
        ("ftp://localhost", "starts with http://"),
        ("http://local host/v1", "not a URL"),
        ("http://localhost:port", "not a URL"),
        ("http://localhost/" + "a" * 2000, "not a URL"),
        ("https://me:hunter2@a.example/v1", "BENCH_MODEL_KEY"),
        ("https://a.example/v1?key=hunter2", "BENCH_MODEL_KEY"),
        ("http://11.0.0.2/v1", "plain HTTP"),
        ("http://[::ffff:11.0.0.2]/v1", "plain HTTP"),
        ("http://184549378/v1", "not a URL"),
    ],
)
def test_a_bad_endpoint_is_refused_without_being_quoted(typed, words):
    with pytest.raises(BenchError, match=words) as refused:
        parse_endpoint(typed)
    assert "hunter2" not in str(refused.value)


def test_plain_http_to_a_name_with_a_public_address_sends_nothing(monkeypatch):
    monkeypatch.setattr("bench.gateway.upstream.is_public", lambda _: True)
    asked = []
    with endpoint(lambda *request: asyncio.sleep(0, asked.append(request) or web.Response())) as url:
        (problem,) = endpoint_problems(access_to(url.replace("127.0.0.1", "localhost")), "m")
    assert ("plain HTTP" in problem, asked) == (True, [])


@pytest.mark.parametrize(
    ("url", "hidden", "kept"),
    [
        ("http://127.0.0.1:8080/v1", "127.0.0.1:8080", "127.0.0.1"),
        ("http://ollama:11434", "ollama:11434", "ollama"),
        ("http://192.168.1.20:8000/v1", "192.168.1.20", "/v1"),
        ("https://gpu.firm.example/team-42/v1", "gpu.firm.example/team-42/v1", "/v1"),
    ],
)
def test_the_address_is_hidden_but_not_what_everybody_has(url, hidden, kept):
    access = access_to(url)
    assert (hidden in access.hidden, kept in access.hidden) == (True, False)
    assert KEY not in repr(access)


def test_a_makers_key_never_goes_to_an_endpoint():
    assert access_to("http://localhost:1", "codex", key="").key is None


def test_a_named_variable_takes_the_place_of_the_usual_one():
    variables = {"MINE": "sk-ant-oat01-mine", "BENCH_MODEL_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
    for url in (None, "http://localhost:1"):
        access = model_access(adapter("claude-code"), None, url, variables, key_variable="MINE")
        assert (access.key, "OAUTH" in access.credential.variable) == (variables["MINE"], url is None)
        with pytest.raises(NotReady, match="OTHER is not set"):
            model_access(adapter("claude-code"), None, url, variables, key_variable="OTHER")


def test_all_problems_are_named_at_once():
    with pytest.raises(NotReady) as refused:
        model_access(adapter("opencode"), None, "localhost", {"BENCH_MODEL_KEY": "two words"})
    assert [problem.split()[:2] for problem in refused.value.problems] == [
        ["OpenCode", "has"],
        ["BENCH_MODEL_KEY", "holds"],
        ["The", "endpoint"],
    ]


@pytest.mark.parametrize(
    ("agent", "model", "way"),
    [
        ("claude-code", "gpt-5.5", "--agent codex"),
        ("codex", "Claude-Opus-5", "--agent claude-code"),
        ("codex", "gemini-3.8-flash", "--agent gemini"),
        ("codex", "gpt-oss-20b", "--endpoint"),
        ("claude-code", "qwen3-coder:30b", "--endpoint"),
        ("gemini", "anthropic/claude-sonnet-5", "--endpoint"),
        ("opencode", "gpt-5.5", "--endpoint"),
    ],
)
def test_a_model_that_the_agent_cannot_reach_is_refused_with_the_way_to_do_it(agent, model, way):
    (problem,) = model_problems(adapter(agent), model, None)
    assert way in problem
    assert model_problems(adapter(agent), model, "http://localhost:11434") == []


@pytest.mark.parametrize(
    ("agent", "model"),
    [("claude-code", None), ("claude-code", "opus[1m]"), ("codex", "ft:gpt-5.5:a"), ("codex", "new")],
)
def test_a_makers_own_or_unknown_model_is_left_to_the_maker(agent, model):
    assert model_problems(adapter(agent), model, None) == []


@pytest.mark.parametrize("agent", ["claude-code", "codex", "opencode", "gemini"])
@pytest.mark.parametrize("models", [("a", "m"), ("m:latest",), ()])
def test_an_endpoint_with_the_model_and_the_dialect_is_ready(agent, models):
    with server(agent, models) as url:
        assert check_model(access_to(url, agent), "m", Upstreams())[0] == "ready"
        assert endpoint_problems(access_to(url, agent), "m") == []


@pytest.mark.parametrize(
    ("options", "key", "model", "words"),
    [
        ({"models": ("llama", "qwen")}, KEY, "absent", "one of: qwen, llama"),
        ({"models": ()}, KEY, "absent", "does not answer for absent"),
        ({"speaks_as": "claude-code"}, KEY, "m", "in the Chat Completions API (HTTP 404"),
        ({}, "another-key", "m", "rejects BENCH_MODEL_KEY"),
        ({}, "", "m", "needs a key"),
    ],
)
def test_readiness_says_what_the_endpoint_lacks(options, key, model, words):
    with server(**options) as url:
        state, detail = check_model(access_to(url, key=key), model, Upstreams())
        assert endpoint_problems(access_to(url, key=key), model) == [detail]
    assert state == "not-ready"
    assert words in detail


def test_a_busy_endpoint_is_not_called_wrong():
    with server(state="down") as url:
        assert check_model(access_to(url), "m", Upstreams())[0] == "unknown"


def test_a_server_that_is_not_running_stops_a_run():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        (problem,) = endpoint_problems(access_to(f"http://127.0.0.1:{unused.getsockname()[1]}"), "m")
    assert "server is running" in problem
