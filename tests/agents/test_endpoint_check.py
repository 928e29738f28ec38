"""The check before a run, against servers that answer as the usual ones do."""

import json

import pytest
from aiohttp import web

from bench.batch.model_check import check_model, endpoint_problems
from bench.gateway.upstream import Upstreams
from tests.agents.endpoints import endpoint
from tests.agents.test_model_access import access_to

ANSWER = {"choices": [{"message": {"content": "OK"}}], "usage": {"prompt_tokens": 3, "completion_tokens": 1}}


def checked(pages, answer=lambda _body: (200, ANSWER), model="m"):
    """The state and its words. Only the list of models is served before a model has answered."""
    asked = []

    async def handle(_client, request):
        path = request.path.partition("?")[0]
        if request.method == "POST":
            asked.append(request)
            status, body = answer(json.loads(request.body))
            return web.json_response(body, status=status)
        is_there = path in pages and (asked or path == "/v1/models")
        return web.json_response(pages[path]) if is_there else web.Response(status=404)

    with endpoint(handle) as url:
        access = access_to(f"{url}/v1")
        state, words = check_model(access, model, Upstreams())
        assert endpoint_problems(access, model) == ([words] if state == "not-ready" else [])
    return state, words


def contexts(tokens):
    other = {"name": "other:latest", "context_length": 512}
    loaded = {"loaded_instances": [{"id": "m", "config": {"context_length": tokens}}]}
    return [
        (
            {"/api/ps": {"models": [other, {"name": "m:latest", "context_length": tokens}]}},
            "OLLAMA_CONTEXT_LENGTH",
        ),
        ({"/props": {"default_generation_settings": {"n_ctx": tokens}}}, "--ctx-size"),
        ({"/v1/models": {"data": [{"id": "m", "meta": {"n_ctx": tokens, "n_ctx_train": 8}}]}}, "--ctx-size"),
        ({"/v1/models": {"data": [{"id": "m", "max_model_len": tokens}]}}, "--max-model-len"),
        ({"/api/v0/models": {"data": [{"id": "m", "loaded_context_length": tokens}]}}, "--context-length"),
        (
            {"/api/v1/models": {"models": [{"key": "m", "max_context_length": 8, **loaded}]}},
            "--context-length",
        ),
    ]


@pytest.mark.parametrize(("pages", "setting"), contexts(4096))
def test_a_small_context_is_refused_with_the_setting_to_change(pages, setting):
    state, words = checked(pages)
    assert (state, "4,096" in words, setting in words) == ("not-ready", True, True)


@pytest.mark.parametrize(
    "pages",
    [{}, {"/props": {"default_generation_settings": {"n_ctx": 0}}}, *(each for each, _ in contexts(65536))],
)
def test_a_context_that_is_large_or_untold_is_taken(pages):
    assert checked(pages)[0] == "ready"


@pytest.mark.parametrize(
    ("listed", "status", "error", "words"),
    [
        ([{"id": "m"}], 401, "User not found.", "rejects BENCH_MODEL_KEY"),
        ([{"id": "m"}], 400, "Please pass a valid API key", "rejects BENCH_MODEL_KEY"),
        ([{"id": "m"}], 402, "Insufficient credits", "credit is spent"),
        ([{"id": "m"}], 200, {"code": 402, "message": "Insufficient credits"}, "credit is spent"),
        (None, 404, "model 'm' not found", "load the model"),
    ],
)
def test_the_answer_decides_whatever_the_list_says(listed, status, error, words):
    state, said = checked({"/v1/models": {"data": listed}}, lambda _: (status, {"error": error}))
    assert (state, words in said) == ("not-ready", True), said


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, "m does not support tools"),
        (500, "tools param requires --jinja flag"),
        (404, "No endpoints found that support tool use."),
    ],
)
def test_a_model_that_refuses_tools_is_refused(status, error):
    state, words = checked({}, lambda body: (status, {"error": error}) if "tools" in body else (200, ANSWER))
    assert (state, "refuses tools" in words) == ("not-ready", True)


@pytest.mark.parametrize(
    ("listed", "model"),
    [("gpt-5.5", "my-deployment"), ("models/gemini-x", "gemini-x"), ("gemini-x", "models/gemini-x")],
)
def test_a_name_that_the_list_spells_otherwise_or_lacks_is_taken_if_it_answers(listed, model):
    def answer(body):
        return (
            (400, {"error": "Unsupported parameter: 'max_tokens'"}) if "max_tokens" in body else (200, ANSWER)
        )

    assert checked({"/v1/models": {"data": [{"id": listed}]}}, answer, model)[0] == "ready"


def test_a_server_that_answers_with_another_model_is_pointed_out():
    assert "answers for m as any.gguf" in checked({}, lambda _: (200, ANSWER | {"model": "any.gguf"}))[1]
