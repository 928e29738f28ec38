import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.agents import adapter, adapter_names
from bench.agents.gemini import rejoin
from bench.agents.published import read_stdout
from bench.model.parsing import dump_record
from tests.support import FIXTURES

AGENTS = ["claude-code", "codex", "gemini", "opencode"]
BROKEN_LINES = [
    b"",
    b"npm warn deprecated",
    b"\xff\xfe\x00",
    b"[1, 2]",
    b"null",
    b"{}",
    b'{"type": "from-the-future", "x": NaN}',
    b'{"type": ["result"]}',
    b'{"type": "result"}',
    b'{"type": "assistant", "message": {"content": [7, null, {"type": 3}], "usage": "many"}}',
    b'{"type": "item.completed", "item": "text"}',
    b'{"type": "message", "content": "\\ud83d"}',
    b'{"type": "x", "n": ' + b"9" * 5000 + b"}",
    b'{"a":' * 100_000,
    b'{"a": [' + b"{}," * 500_000 + b"{}]}",
    b'{"type": "result", "subtype": "succ',
]


def recording(agent, case="success"):
    return (FIXTURES / "traces" / agent / f"{case}.jsonl").read_bytes().splitlines()


def read(agent, lines):
    encoded = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
    return adapter(agent).read((float(number), line) for number, line in enumerate(encoded))


def fragment(text):
    return json.dumps({"type": "message", "role": "assistant", "content": text, "delta": True}).encode()


def test_an_agent_is_found_however_its_name_is_typed():
    assert adapter_names() == sorted(AGENTS)
    assert adapter(" Codex ").name == "codex"


@pytest.mark.parametrize("agent", AGENTS)
def test_the_same_work_reads_as_the_same_steps(agent):
    steps = [event for event in read(agent, recording(agent))[1].events if event.kind != "reasoning"]
    assert [(event.kind, event.status) for event in steps] == [
        ("message", None),
        ("tool", "ok"),
        ("tool", "error"),
        ("tool", "ok"),
        ("message", None),
    ]
    said, write, _, shell, _ = steps
    assert said.text == "I will create the file."
    assert (write.tool_kind, write.target) == ("write", "/workspace/hello.txt")
    assert (shell.tool_kind, shell.text.strip()) == ("shell", "hello")
    assert said.seconds < write.seconds < shell.seconds


@pytest.mark.parametrize(
    ("agent", "case", "stop", "words"),
    [
        ("claude-code", "max-turns", "turn-limit", "maximum number of turns"),
        ("claude-code", "auth-error", "model-error", "401"),
        ("codex", "auth-error", "model-error", "401"),
        ("opencode", "auth-error", "model-error", "401"),
        ("gemini", "max-turns", "turn-limit", "max session turns"),
        ("gemini", "auth-error", "model-error", "API key not valid"),
    ],
)
def test_stops_are_told_apart(agent, case, stop, words):
    summary, _ = read(agent, recording(agent, case))
    assert summary.stop == stop
    assert words in summary.stop_detail


def test_geminis_loop_is_a_stop_although_it_reports_success():
    *work, result = recording("gemini")
    loop = {"type": "error", "severity": "warning", "message": "Loop detected, stopping execution"}
    assert read("gemini", [*work, loop, result])[0].stop == "loop"


def test_an_error_that_opencode_got_over_excuses_its_exit_status_from_the_second_reader_on():
    overflow = json.dumps({"type": "error", "error": {"name": "ContextOverflowError"}})
    work = b"\n".join(recording("opencode")).decode()

    def exited_well(stdout, **reader):
        return read_stdout(adapter("opencode"), stdout, (), **reader)[0].exited_well(1)

    assert exited_well(f"{overflow}\n{work}")
    assert not exited_well(f"{overflow}\n{work}", reader=1)
    assert not exited_well(work) and not exited_well(f"{overflow}\n{work}\n{overflow}")


def test_a_full_context_is_not_the_model_services_failure():
    failed = {"type": "turn.failed", "error": {"message": "Codex ran out of room in the context window."}}
    assert read("codex", [failed])[0].stop == "error"


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_a_killed_cli_leaves_its_call_unfinished(agent):
    summary, trace = read(agent, recording(agent, "killed-midway"))
    assert (summary.stop, trace.events[-1].status) == (None, "unfinished")


@pytest.mark.parametrize("agent", AGENTS)
def test_broken_lines_lose_nothing_else(agent):
    lines = recording(agent)
    mixed = [*BROKEN_LINES, *lines[:5], *BROKEN_LINES, *lines[5:], *BROKEN_LINES]
    summary, trace = read(agent, mixed)
    assert summary == read(agent, lines)[0]
    assert [event.status for event in trace.events if event.kind == "tool"] == ["ok", "error", "ok"]
    assert b"from-the-future" in dump_record(trace)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("flaw", [b"\xff", b"\\ud83d", b"\\uDC00"])
def test_an_event_with_broken_unicode_still_counts(agent, flaw):
    lines = [line.replace(b"hello", b"\\\\ud83d \\ud83d\\ude00" + flaw) for line in recording(agent)]
    summary, trace = read(agent, lines)
    assert summary == read(agent, recording(agent))[0]
    assert trace.events[-1].text.startswith("\\ud83d 😀\ufffd")


ODD = st.sampled_from([None, True, -1, 10**400, 1e308, float("nan"), "", "\udc00", [], [[]], {}, {"a": 1}])


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("agent", AGENTS)
@settings(max_examples=150)
@given(data=st.data())
def test_no_value_of_any_field_makes_a_reader_raise(agent, data):
    events = [json.loads(line) for line in recording(agent)]
    found = list(places(events))
    for index, value in data.draw(st.lists(st.tuples(st.integers(0, len(found) - 1), ODD), max_size=30)):
        holder, key = found[index]
        holder[key] = value
    summary, trace = read(agent, events)
    assert json.loads(dump_record(summary))["tool_calls"] == sum(e.kind == "tool" for e in trace.events)
    assert all(isinstance(json.loads(event.arguments), dict) for event in trace.events if event.arguments)


def test_tokens_mean_the_same_for_all():
    usage = {"inputTokens": 50, "cacheReadInputTokens": 450, "outputTokens": 15}
    endings = {
        "claude-code": {"type": "result", "subtype": "success", "modelUsage": {"a": usage, "b": usage}},
        "codex": {
            "type": "turn.completed",
            "usage": {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 30},
        },
        "gemini": {
            "type": "result",
            "status": "success",
            "stats": {"input_tokens": 1000, "cached": 900, "output_tokens": 10, "total_tokens": 1030},
        },
    }
    for agent, ending in endings.items():
        summary, _ = read(agent, [ending])
        assert (summary.input_tokens, summary.cache_read_tokens, summary.output_tokens) == (100, 900, 30)
        assert (summary.cache_write_tokens, summary.cost_usd) == (None, None)


def test_parallel_results_find_their_calls_and_a_subagent_takes_no_turn():
    def call(reply, name, parent=None):
        block = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": name}}
        return {
            "type": "assistant",
            "message": {"id": reply, "content": [block]},
            "parent_tool_use_id": parent,
        }

    def result(name):
        block = {"type": "tool_result", "tool_use_id": name, "content": [{"type": "text", "text": name}]}
        return {"type": "user", "message": {"content": [block]}}

    lines = [call("m1", "a"), call("m1", "b"), call("m2", "c", "b"), result("c"), result("b"), result("a")]
    summary, trace = read("claude-code", lines)
    assert (summary.turns, summary.tool_calls) == (1, 3)
    assert [(event.target, event.text) for event in trace.events] == [("a", "a"), ("b", "b"), ("c", "c")]


def test_codex_tells_a_searchs_query_only_at_its_end():
    item = {"id": "item_0", "type": "web_search"}
    lines = [
        {"type": "item.started", "item": item | {"query": ""}},
        {"type": "item.completed", "item": item | {"query": "resend"}},
    ]
    (search,) = read("codex", lines)[1].events
    assert (search.tool_kind, search.target, search.status) == ("search", "resend", "ok")


def test_rejoin_makes_a_split_key_whole_and_keeps_the_count_of_lines():
    lines = [b"first\n", fragment("re_abc") + b"\n", fragment("def") + b"\n", b"other\n", fragment("end")]
    first, empty, whole, other, end = rejoin(lines)
    assert (first, empty, other) == (b"first\n", b"", b"other\n")
    assert (json.loads(whole)["content"], whole[-1:], json.loads(end)["content"]) == (
        "re_abcdef",
        b"\n",
        "end",
    )


def test_rejoin_splits_an_endless_message_between_words():
    parts = ["word " * 100_000, "word " * 100_000 + "re_abc", "def and more"]
    texts = [json.loads(line)["content"] for line in rejoin(map(fragment, parts)) if line]
    assert "".join(texts) == "".join(parts)
    assert texts[1] == "re_abcdef and more"


@pytest.mark.parametrize(
    ("action", "target"),
    [({"type": "open_page", "url": "https://a.example/b"}, "https://a.example/b"), ({"type": "other"}, None)],
)
def test_a_page_that_codex_opens_is_no_search(action, target):
    item = {"id": "item_0", "type": "web_search", "query": ""}
    lines = [
        {"type": "item.started", "item": item | {"action": {"type": "other"}}},
        {"type": "item.completed", "item": item | {"action": action}},
    ]
    (page,) = read("codex", lines)[1].events
    assert (page.tool_kind, page.target) == ("fetch", target)


def test_claude_codes_counts_of_thinking_and_of_a_subscription_are_neither_steps_nor_published():
    noise = [
        b'{"type":"system","subtype":"thinking_tokens","estimated_tokens":7}',
        b'{"type":"rate_limit_event","rate_limit_info":{"utilization":0.9}}',
    ]
    said = b'{"type":"assistant","message":{"content":[{"type":"tool_use","name":"rate_limit_event"}]}}'
    lines = [said, *recording("claude-code")]
    noisy = [line for kept in lines for line in (*noise * 100, kept)]
    steps = [
        [(event.kind, event.text) for event in read("claude-code", each)[1].events] for each in (noisy, lines)
    ]
    assert steps[0] == steps[1]
    tidied = list(adapter("claude-code").tidy(noisy))
    assert (len(tidied), list(filter(None, tidied))) == (len(noisy), lines)


def test_claude_codes_notices_of_a_slow_command_are_no_steps():
    notices = [b'{"type":"system","subtype":"task_%b"}' % each for each in (b"started", b"notification")]
    lines = recording("claude-code")
    assert read("claude-code", [*lines, *notices])[1] == read("claude-code", lines)[1]


def test_a_price_that_claude_code_made_up_is_not_reported():
    result = {"type": "result", "subtype": "success", "total_cost_usd": 0.5}
    assert read("claude-code", [result | {"modelUsage": {"m": {"costBasis": "unknown"}}}])[0].cost_usd is None


def test_a_failure_after_claude_code_was_woken_is_its_ending():
    failed = {
        "type": "assistant",
        "error": "unknown",
        "message": {"model": "<synthetic>", "content": "API Error"},
    }
    result = {"type": "result", "subtype": "success", "is_error": True, "api_error_status": 529}
    summary, _ = read("claude-code", [*recording("claude-code"), failed, result])
    assert (summary.completed, summary.stop) == (False, "model-error")
