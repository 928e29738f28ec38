"""OpenAI's Codex CLI. It has no turn limit, and its stream tells no model, version, cost or turn."""

import re
from collections.abc import Iterable

from bench.agents.adapter import Adapter, Assignment, Launch, Line
from bench.agents.collector import Collector, Stop
from bench.agents.fields import Fields, total
from bench.model.provider import Credential, KeyPlacement
from bench.model.text import one_line
from bench.model.trace import ToolKind, Trace, TraceSummary

# The built-in provider tries a WebSocket first, and its retries cannot be capped.
# Without model discovery, the pinned version alone decides the tools and instructions that a model gets.
CONFIG = """\
model_provider = "bench"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
web_search = "live"

[features]
plugins = false
apps = false
api_key_model_discovery = false
unbounded_connection_retries = false

[shell_environment_policy]
inherit = "all"
ignore_default_excludes = true

[model_providers.bench]
name = "OpenAI through the gateway"
base_url = "https://api.openai.com/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
supports_standalone_web_search = true
request_max_retries = 0
stream_max_retries = 2
stream_idle_timeout_ms = 120000
"""

TOOLS: dict[str, ToolKind] = {
    "command_execution": "shell",
    "file_change": "write",
    "web_search": "search",
    "mcp_tool_call": "other",
    "collab_tool_call": "other",
}
_NOT_ARGUMENTS = {
    "id",
    "call_id",
    "type",
    "status",
    "aggregated_output",
    "exit_code",
    "result",
    "results",
    "error",
}
# A failed turn has words only. These are Codex's for a failure of the service or of the way to it.
_MODEL_FAILURE = re.compile(
    r"status:? \d{3}|stream disconnected|retry limit|quota|usage limit|rate limit|high demand|at capacity"
    r'|connection failed|error sending request|timed out|"error"',
    re.IGNORECASE,
)


def launch(assignment: Assignment) -> Launch:
    return Launch(
        command=(
            "codex",
            "exec",
            "--json",
            "--strict-config",
            "--skip-git-repo-check",
            "--dangerously-bypass-approvals-and-sandbox",
            f"--model={assignment.model}",
            "--",
            assignment.prompt,
        ),
        home_files={".codex/config.toml": CONFIG},
    )


def read(lines: Iterable[Line]) -> tuple[TraceSummary, Trace]:
    collector = Collector()
    usage = Fields(None)
    completed, failure = False, None
    for event in collector.events(lines):
        match event.text("type"):
            case "thread.started" | "turn.started":
                pass
            case "item.started" | "item.updated" | "item.completed" as stage:
                _take_item(collector, event.child("item"), done=stage == "item.completed")
            case "error":
                collector.add("error", event.text("message"))
            case "turn.completed":
                completed, failure, usage = True, None, event.child("usage") or usage
            case "turn.failed":
                completed, failure = False, one_line(event.child("error").text("message"))
            case _:
                collector.unknown()
    prompt = usage.count("input_tokens")
    cache_read, cache_write = usage.count("cached_input_tokens"), usage.count("cache_write_input_tokens")
    summary = TraceSummary(
        completed=completed,
        stop=None if failure is None else _stop(failure),
        stop_detail=failure or None,
        tool_calls=collector.tool_calls,
        tool_errors=collector.tool_errors,
        input_tokens=None if prompt is None else max(0, prompt - (total((cache_read, cache_write)) or 0)),
        output_tokens=usage.count("output_tokens"),
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
    return summary, collector.trace()


def _take_item(collector: Collector, item: Fields, *, done: bool) -> None:
    kind = item.text("type")
    if kind in TOOLS:
        paths = " ".join(change.text("path") for change in item.children("changes"))
        target = item.text("command") or paths or item.text("query") or item.text("tool")
        arguments = {name: value for name, value in item.values.items() if name not in _NOT_ARGUMENTS}
        collector.call(item.text("id"), kind, TOOLS[kind], target, Fields(arguments))
        if done:
            blocks = "\n".join(block.text("text") for block in item.child("result").children("content"))
            output = item.text("aggregated_output") or item.child("error").text("message") or blocks
            collector.result(item.text("id"), output, failed=item.text("status") in ("failed", "declined"))
    elif not done:
        return
    elif kind == "agent_message":
        collector.add("message", item.text("text"))
    elif kind == "reasoning":
        collector.add("reasoning", item.text("text"))
    elif kind == "error":
        collector.add("error", item.text("message"))
    else:
        collector.unknown()


def _stop(failure: str) -> Stop:
    return "model-error" if _MODEL_FAILURE.search(failure) else "error"


ADAPTER = Adapter(
    name="codex",
    title="Codex",
    package="@openai/codex",
    version="0.177.3",
    default_model="gpt-6.3-astra",
    hosts=("api.openai.com",),
    routes=("POST /v1/responses", "POST /v1/alpha/search", "GET /v1/models"),
    model_route="POST /v1/responses",
    credentials=(
        Credential(
            variable="OPENAI_API_KEY",
            shape="sk-proj-{base64url:156}",
            placements=(KeyPlacement(header="authorization", scheme="bearer"),),
        ),
    ),
    key_check_path="/v1/models",
    enforces_turns=False,
    launch=launch,
    read=read,
)
