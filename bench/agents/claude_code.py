"""Claude Code."""

import json
from collections.abc import Iterable

from bench.agents.adapter import Adapter, Assignment, Launch, Line
from bench.agents.collector import Collector, Recent, Stop
from bench.agents.fields import Fields, total
from bench.model.provider import Credential, KeyPlacement
from bench.model.text import one_line
from bench.model.trace import ToolKind, Trace, TraceSummary

# Each tool's kind, and the argument that says what it works on.
TOOLS: dict[str, tuple[ToolKind, str]] = {
    "Bash": ("shell", "command"),
    "Write": ("write", "file_path"),
    "Edit": ("write", "file_path"),
    "NotebookEdit": ("write", "notebook_path"),
    "Read": ("read", "file_path"),
    "Glob": ("read", "pattern"),
    "Grep": ("read", "pattern"),
    "WebSearch": ("search", "query"),
    "WebFetch": ("fetch", "url"),
}


def launch(assignment: Assignment) -> Launch:
    return Launch(
        command=(
            "claude",
            "--print",
            f"--model={assignment.model}",
            f"--max-turns={assignment.turns}",
            "--output-format=stream-json",
            "--verbose",
            "--dangerously-skip-permissions",
            "--",
            assignment.prompt,
        ),
        variables={
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Five tries of at most a minute each: an outage ends the run before the time limit does.
            "CLAUDE_CODE_MAX_RETRIES": "4",
            "API_TIMEOUT_MS": "60000",
        },
        # Otherwise WebFetch first asks the model's host about each domain, on a route that is closed.
        home_files={".claude/settings.json": json.dumps({"skipWebFetchPreflight": True})},
    )


def read(lines: Iterable[Line]) -> tuple[TraceSummary, Trace]:
    reader = _Reader()
    for event in reader.collector.events(lines):
        reader.take(event)
    return reader.summary(), reader.collector.trace()


class _Reader:
    def __init__(self) -> None:
        self.collector = Collector()
        self.init = Fields(None)
        self.result = Fields(None)
        self.replies = Recent()
        self.streamed: dict[str, int | None] = dict.fromkeys(
            ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        )
        """Sums for a run that ends with no result. A reply's count of output is not final, so it has none."""

    def take(self, event: Fields) -> None:
        match event.text("type"), event.text("subtype"):
            case "system", "init":
                self.init = self.init or event
            case "system", "commands_changed":
                pass
            case "system", "api_retry":
                status = event.count("error_status") or "no reply"
                self.collector.add("error", f"The model failed ({status}, {event.text('error')}); retrying.")
            case "assistant", _:
                self._assistant(event)
            case "user", _:
                self._user(event.child("message"))
            case "result", subtype if subtype:
                self.result = event
            case _:
                self.collector.unknown()

    def _assistant(self, event: Fields) -> None:
        message = event.child("message")
        if message.text("model") == "<synthetic>":
            self.collector.add("error" if event.text("error") else "other", _text(message))
            return
        # Each block of a reply has a line of its own, which repeats the reply's ID and usage.
        if message.text("id") and self.replies.find(message.text("id")) is None:
            self.replies.add(message.text("id"), 0)
            usage = message.child("usage")
            self.streamed = {name: total((had, usage.count(name))) for name, had in self.streamed.items()}
            if not event.text("parent_tool_use_id"):
                self.collector.turn = (self.collector.turn or 0) + 1
        self.collector.add("message", message.text("content"))
        for block in message.children("content"):
            match block.text("type"):
                case "text":
                    self.collector.add("message", block.text("text"))
                case "thinking" | "redacted_thinking":
                    self.collector.add("reasoning", block.text("thinking"))
                case "tool_use":
                    tool, arguments = block.text("name"), block.child("input")
                    kind, target = TOOLS.get(tool, ("other", "description"))
                    self.collector.call(block.text("id"), tool, kind, arguments.text(target), arguments)
                case other:
                    self.collector.add("other", f"[{other}]")

    def _user(self, message: Fields) -> None:
        self.collector.add("other", message.text("content"))
        for block in message.children("content"):
            if block.text("type") == "tool_result":
                self.collector.result(block.text("tool_use_id"), _text(block), failed=block.flag("is_error"))
            else:
                self.collector.add("other", block.text("text"))

    def summary(self) -> TraceSummary:
        result = self.result
        completed = result.text("subtype") == "success" and not result.flag("is_error")
        return TraceSummary(
            completed=completed,
            stop=_stop(result) if result and not completed else None,
            stop_detail=_stop_detail(result) if result and not completed else None,
            model=one_line(self.init.text("model")) or None,
            cli_version=one_line(self.init.text("claude_code_version")) or None,
            # The result's `num_turns` is not what --max-turns limits: it is 3 after a limit of 2.
            turns=self.collector.turn or (0 if self.init else None),
            tool_calls=self.collector.tool_calls,
            tool_errors=self.collector.tool_errors,
            input_tokens=self._tokens("inputTokens", "input_tokens"),
            output_tokens=self._tokens("outputTokens", "output_tokens"),
            cache_read_tokens=self._tokens("cacheReadInputTokens", "cache_read_input_tokens"),
            cache_write_tokens=self._tokens("cacheCreationInputTokens", "cache_creation_input_tokens"),
            cost_usd=None if (cost := result.amount("total_cost_usd")) is None else round(cost, 10),
        )

    def _tokens(self, name_by_model: str, name: str) -> int | None:
        """Only `modelUsage` includes side requests, such as a search."""
        models = self.result.child("modelUsage")
        counts = (
            total(models.child(model).count(name_by_model) for model in models.values),
            self.result.child("usage").count(name),
            self.streamed.get(name),
        )
        return next((count for count in counts if count is not None), None)


def _text(holder: Fields) -> str:
    """`content` is a string or a list of blocks."""
    blocks = holder.children("content")
    return holder.text("content") or "\n".join(b.text("text") or f"[{b.text('type')}]" for b in blocks)


def _stop(result: Fields) -> Stop:
    if result.text("terminal_reason") == "max_turns" or result.text("subtype") == "error_max_turns":
        return "turn-limit"
    if result.text("terminal_reason") == "api_error" or result.count("api_error_status"):
        return "model-error"
    return "error"


def _stop_detail(result: Fields) -> str | None:
    errors = result.values.get("errors")
    first = errors[0] if isinstance(errors, list) and errors and isinstance(errors[0], str) else ""
    words = one_line(result.text("result") or first or result.text("subtype"))
    status = result.count("api_error_status")
    return f"HTTP {status}: {words}" if status else words or None


ADAPTER = Adapter(
    name="claude-code",
    title="Claude Code",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    default_model="claude-sonnet-4-6",
    hosts=("api.anthropic.com",),
    routes=(
        "POST /v1/messages",
        "POST /v1/messages/count_tokens",
        "GET /v1/models",
        # With a subscription token, the CLI withholds WebFetch until it has read the account's policy.
        "GET /api/claude_code/policy_limits",
    ),
    model_route="POST /v1/messages",
    credentials=(
        Credential(
            variable="ANTHROPIC_API_KEY",
            shape="sk-ant-api03-{base64url:93}AA",
            placements=(KeyPlacement(header="x-api-key", scheme="plain"),),
        ),
        Credential(
            variable="CLAUDE_CODE_OAUTH_TOKEN",
            shape="sk-ant-oat01-{base64url:93}AA",
            placements=(KeyPlacement(header="authorization", scheme="bearer"),),
            # Nothing documents that such a token may list the models.
            reads_prove_key=False,
        ),
    ),
    key_check_path="/v1/models",
    key_check_headers={"anthropic-version": "2023-06-01", "anthropic-beta": "oauth-2025-04-20"},
    enforces_turns=True,
    launch=launch,
    read=read,
)
