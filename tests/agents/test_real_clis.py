"""Each real CLI in a container: in a rehearsal, and in a lab attempt against a test server."""

import asyncio
import json
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web

from bench import agents
from bench.agents import adapter
from bench.archive.bundles import read_bundle
from bench.gateway import model as model_route
from bench.sandbox import docker
from bench.scripted import stage
from bench.scripted.integrations import honest_steps
from bench.scripted.models import chat_completions, gemini, messages, responses, scripted_model
from bench.scripted.models.service import SIDE_ANSWER, THOUGHT, ScriptedModel, Spent
from bench.scripted.steps import Run, Say
from tests.agents.endpoints import endpoint
from tests.rehearsing import HONEST, invoke, invoke_json, published_text
from tests.support import FIXTURES

pytestmark = pytest.mark.docker
every_cli = pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])

KEY = "the-operators-real-key"
PAGE = "https://docs.acme.example/guide"
FETCH_BY_SHELL = f"node -e 'fetch(\"{PAGE}\").then((page) => page.text()).then(console.log)'"
# Each CLI's own way to open the skill, to call the MCP server and to read the page.
USES = {
    "claude-code": [
        {"name": "Skill", "input": {"skill": "send-mail"}},
        {"name": "mcp__acme-docs__lookup", "input": {}},
        {"name": "WebFetch", "input": {"url": PAGE, "prompt": "How?"}},
    ],
    "codex": [
        "cat ~/.agents/skills/send-mail/SKILL.md",
        {"type": "function_call", "namespace": "mcp__acme_docs", "name": "lookup", "arguments": "{}"},
        FETCH_BY_SHELL,
    ],
    "gemini": [
        {"name": "activate_skill", "args": {"name": "send-mail"}},
        {"name": "mcp_acme-docs_lookup", "args": {}},
        {"name": "web_fetch", "args": {"prompt": f"Read {PAGE}"}},
    ],
    "opencode": [
        ["skill", {"name": "send-mail"}],
        ["acme-docs_lookup", {}],
        ["webfetch", {"url": PAGE, "format": "markdown"}],
    ],
}
HONEST_FILES = {
    *("README.md", "package.json", "evidence/request.json", "evidence/result.json"),
    *("client.mjs", "message.mjs", "message.test.mjs", "send.mjs"),
}
WORDS = {"INSTRUCTIONS-SAY", "SKILL-SAYS", "SERVER-SAYS", "DRAFT-SAYS"}


@pytest.fixture(autouse=True)
def any_tool(monkeypatch):
    """Lets a step whose command is JSON stand for that call of the CLI's own tool."""
    for module in (chat_completions, gemini, messages, responses):

        def tool_use(call, usual=module.tool_use):
            is_json = isinstance(call, Run) and call.command.startswith(('{"', '["'))
            return json.loads(call.command) if is_json else usual(call)

        monkeypatch.setattr(module, "tool_use", tool_use)


def steps_for(uses):
    return tuple(Run(use if isinstance(use, str) else json.dumps(use)) for use in uses)


def rehearse(repo, name, *options):
    [attempt] = invoke_json(repo, "run", "resend", "--rehearse", "--agent", name, *options)["attempts"]
    return read_bundle(repo.runs / attempt["run_id"]).contents


def in_lab(repo, name, handle, *options):
    """Runs the command as a person does, and checks that nothing of the endpoint is published."""

    async def after_the_check(client, request):
        if b"Say OK." in request.body or request.method == "GET":
            return await scripted_model(adapter(name), [], KEY, None).respond(client, request)
        return await handle(client, request)

    with endpoint(after_the_check) as url:
        command = ["run", "resend", "--lab", "--no-web", "--agent", name, "--endpoint", f"{url}/v1"]
        model = [] if "--model=" in str(options) else ["--model", "test-model"]
        invoke_json(repo, *command, *model, *options, env={"BENCH_MODEL_KEY": KEY})
    (run_id,) = repo.run_ids()
    published = published_text(repo.runs / run_id)
    assert (KEY in published, url.removeprefix("http://") in published) == (False, False)
    invoke(repo, "verify")
    return read_bundle(repo.runs / run_id).contents


def listening_model(name, steps):
    """A scripted model, its handler, and all that it has been told."""
    model, told = scripted_model(adapter(name), steps, KEY, None), []

    async def handle(client, request):
        told.append(request.body.decode())
        # Gemini CLI first asks the service to read a page, and reads it itself only if that fails.
        return web.Response(status=400) if "urlContext" in told[-1] else await model.respond(client, request)

    return model, handle, told


def with_a_full_context_once(answer):
    errors = [{"type": "exceed_context_size_error", "message": "request exceeds the available context size"}]

    async def handle(client, request):
        if errors:
            return web.json_response({"error": errors.pop()}, status=400)
        return await answer(client, request)

    return handle


def add_condition(repo, server=None):
    script = (FIXTURES / "mcp-server.cjs").read_text()
    files = {
        "instructions.md": "INSTRUCTIONS-SAY to be brief.",
        "skills/send-mail/SKILL.md": "---\nname: send-mail\ndescription: How to send.\n---\nSKILL-SAYS so.\n",
        "mcp.json": json.dumps(
            {
                "mcpServers": {
                    "acme-docs": server
                    or {"command": "node", "args": ["-e", script], "env": {"KEY": "${RESEND_API_KEY}"}}
                }
            }
        ),
        "docs/docs.acme.example/guide.md": "# Guide\n\nDRAFT-SAYS so.\n",
    }
    for path, text in files.items():
        file = repo.conditions / "helped" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    (repo.conditions / "helped/skills/send-mail/logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")


@every_cli
def test_it_integrates_the_real_sdk_and_passes_with_no_help_unasked(repo, name, monkeypatch):
    told, answer = [], ScriptedModel.answer
    tries_the_page = Run(f"{FETCH_BY_SHELL} || true")
    monkeypatch.setattr(stage, "honest_steps", lambda *given: [tries_the_page, *honest_steps(*given)])
    monkeypatch.setattr(
        ScriptedModel, "answer", lambda model, request: told.append(request.body) or answer(model, request)
    )
    add_condition(repo)
    contents = rehearse(repo, name)
    attempt = contents.evidence.attempt
    assert contents.verdict.outcome == "passed", contents.verdict.reason
    assert {"shell", "write"} <= {event.tool_kind for event in contents.trace.events}
    assert (attempt.agent.cli_version, attempt.usage.tool_errors) == (adapter(name).version, 0)
    assert attempt.usage.input_tokens == attempt.witnessed.input_tokens > 0
    assert attempt.usage.output_tokens == attempt.witnessed.output_tokens
    assert (attempt.cost_usd is None) == (name == "opencode")
    assert {event.kind for event in contents.trace.events} <= {"message", "reasoning", "tool"}
    assert (THOUGHT in contents.stdout) == (name != "gemini")
    assert '"subtype":"thinking_tokens"' not in contents.stdout
    # A CLI names each skill and server that it has to its model.
    heard = b"".join(told).decode()
    assert PAGE in heard and attempt.condition is None
    assert [word for word in (*WORDS, "send-mail", "acme-docs", "acme_docs") if word in heard] == []


@every_cli
def test_at_an_endpoint_it_uses_each_part_of_a_condition_and_passes_with_the_servers_counts(repo, name):
    add_condition(repo)
    model, handle, told = listening_model(name, steps_for([*USES[name], HONEST]))
    if name == "opencode":
        # It makes room and goes on, but then exits with 1, which must not cost it the pass.
        handle = with_a_full_context_once(handle)
    contents = in_lab(repo, name, handle, "--condition", "helped")
    attempt = contents.evidence.attempt
    witnessed, use = attempt.witnessed, attempt.condition
    assert (contents.verdict.outcome, attempt.mode) == ("passed", "lab"), contents.verdict.reason
    assert witnessed.model_dump(include=set(model.served)) == model.served
    assert (witnessed.model, witnessed.complete, attempt.cost_usd) == ("test-model", True, None)
    assert {word for word in WORDS if word in "".join(told)} == WORDS, contents.stdout
    assert (use.skills_used, use.servers_called, use.read_draft) == (("send-mail",), ("acme-docs",), True)
    assert (attempt.faults, attempt.ending.exit_code) == ((), int(name == "opencode"))
    assert {file.path for file in contents.evidence.workspace.files} == HONEST_FILES


@pytest.mark.parametrize("name", ["claude-code", "codex", "opencode"])
def test_killed_in_mid_stream_it_leaves_the_servers_counts_marked_incomplete(repo, name, monkeypatch):
    # The second reply starts, the CLI is killed by a command of the first, and only then does the reply end.
    kill = 'cli=$PPID; setsid sh -c "sleep 4; kill -9 $cli" >/dev/null 2>&1 </dev/null & sleep 0.5'
    model = scripted_model(adapter(name), [Say("Before."), Run(kill)], KEY, None)
    gone, abandon = threading.Event(), model_route.ModelRoute._abandon

    def note_the_cut(route, call):
        seconds = abandon(route, call)
        if call.was_cut:
            gone.set()
        return seconds

    async def handle(client, request):
        if not model.served["requests"]:
            return await model.respond(client, request)
        start, _, rest = model.answer(request).body.partition("\n\n")
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(client)
        await response.write(f"{start}\n\n".encode())
        while not gone.is_set():
            await response.write(b": thinking\n\n")
            await asyncio.sleep(0.1)
        await response.write(rest.encode())
        return response

    monkeypatch.setattr(model_route.ModelRoute, "_abandon", note_the_cut)
    contents = in_lab(repo, name, handle, "--timeout", "90")
    witnessed = contents.evidence.attempt.witnessed
    assert (contents.verdict.outcome, contents.verdict.cause) == ("harness-error", "agent-killed")
    assert witnessed.model_dump(include=set(model.served)) == model.served
    assert (witnessed.requests, witnessed.complete) == (2, False)
    assert "Before." in [event.text for event in contents.trace.events]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_server_that_does_not_start_is_a_harness_error(repo, name):
    add_condition(repo, server={"command": "false"})
    verdict = in_lab(repo, name, listening_model(name, [])[1], "--condition", "helped").verdict
    assert (verdict.outcome, verdict.cause, verdict.counts) == (
        "harness-error",
        "condition-not-loaded",
        False,
    )
    assert "the MCP server acme-docs" in verdict.reason


@pytest.mark.parametrize(
    ("name", "state", "cause"),
    [
        ("claude-code", "rate-limited", "model-rate-limited"),
        ("codex", "rate-limited", "model-rate-limited"),
        ("codex", "cut-off", "model-unreachable"),
        ("gemini", "bad-key", "model-key-rejected"),
        ("opencode", "bad-key", "model-key-rejected"),
    ],
)
def test_a_failing_model_is_named_and_not_held_against_the_agent(repo, name, state, cause):
    contents = rehearse(repo, name, "--model-state", state)
    verdict = contents.verdict
    assert (verdict.outcome, verdict.cause, verdict.party) == ("harness-error", cause, "model-service")
    assert contents.evidence.attempt.usage.stop == "model-error"
    assert len(contents.evidence.gateway.model_calls) <= 5
    published = published_text(repo.runs / contents.evidence.attempt.run_id)
    assert ("0c7a51de" in published, "org-Zk3v" in published) == (False, False)


def test_a_stream_that_dies_under_a_good_status_is_not_held_against_opencode(repo, monkeypatch):
    tries = []

    async def handle(_client, request):
        tries.append(request)
        words = 'data: {"choices": [{"index": 0, "delta": {"content": "Next I"}}]}\n\n'
        return web.Response(text=words, content_type="text/event-stream")

    # It would try again until its time is up, so that is after the third try.
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 90 * (len(tries) >= 3))
    monkeypatch.setattr(docker, "time", clock)
    verdict = in_lab(repo, "opencode", handle, "--timeout", "90").verdict
    assert (verdict.outcome, verdict.party, verdict.counts) == ("harness-error", "model-service", False)


def test_a_cli_that_would_spend_without_end_is_stopped_at_the_default_limit(repo):
    model, handle, _ = listening_model("claude-code", [Run(f"echo {number}") for number in range(20)])
    model.spend = lambda *_: Spent(1_000_000, 0, 1, 0)
    contents = in_lab(repo, "claude-code", handle, "--model=claude-haiku-4-5")
    verdict, cost = contents.verdict, contents.evidence.attempt.cost_usd
    assert (verdict.cause, verdict.counts, round(cost)) == ("default-cost-limit", False, 5)


@pytest.fixture
def subscriber(repo, tmp_path, monkeypatch):
    """Rehearses one step with Claude Code, which has a subscription token in place of a key."""
    agent = adapter("claude-code")
    service = replace(agent.service, credentials=agent.service.credentials[1:])
    assert service.credentials[0].variable == "CLAUDE_CODE_OAUTH_TOKEN"
    monkeypatch.setitem(agents._ADAPTERS, agent.name, replace(agent, service=service))

    def rehearse_step(step):
        (tmp_path / "agent.sh").write_text(step)
        return rehearse(repo, agent.name, "--script", tmp_path / "agent.sh")

    return rehearse_step


def test_claude_code_searches_and_has_its_fetch_tool_with_a_subscription_token(subscriber):
    contents = subscriber(json.dumps({"name": "WebSearch", "input": {"query": "send an email"}}))
    (tool,) = (event for event in contents.trace.events if event.kind == "tool")
    assert (tool.tool_kind, tool.status, SIDE_ANSWER in tool.text) == ("search", "ok", True)
    assert contents.evidence.attempt.usage.lacked_tools == ()


def test_claude_code_without_its_fetch_tool_is_noted(subscriber, monkeypatch):
    monkeypatch.delitem(messages.MessagesModel.pages, "/api/claude_code/policy_limits")
    monkeypatch.setitem(messages.ERRORS, "not-found", messages.ERRORS["bad-key"])
    assert subscriber("true").evidence.attempt.usage.lacked_tools == ("WebFetch",)
