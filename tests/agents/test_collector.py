import json

import pytest

from bench.agents import adapter
from bench.agents.collector import MAX_TEXT, read_output
from bench.model.parsing import dump_record
from bench.model.trace import TraceSummary


def command(number, text):
    item = {"id": f"item_{number}", "type": "command_execution", "command": text, "aggregated_output": text}
    return None, json.dumps({"type": "item.completed", "item": item | {"status": "failed"}}).encode()


@pytest.mark.parametrize("character", ["x", "\x01", "😀", '"'])
def test_a_long_trace_keeps_its_ends_and_counts_everything(character):
    summary, trace = adapter("codex").read(command(number, character * 7000) for number in range(900))
    steps = [event.step for event in trace.events]
    assert len(dump_record(trace)) < 1_200_000
    assert (summary.tool_calls, summary.tool_errors) == (900, 900)
    assert (steps[0], steps[-1], len(steps) + trace.events_dropped) == (1, 900, 900)
    assert steps == sorted(set(steps))
    assert trace.characters_cut >= 900 * (7000 - MAX_TEXT)
    assert "characters cut" in "".join(json.loads(trace.events[0].arguments).values())


def test_a_trace_that_fits_is_whole():
    _, trace = adapter("codex").read(command(number, "ls") for number in range(800))
    assert (len(trace.events), trace.events_dropped, trace.characters_cut) == (800, 0, 0)


def test_bulky_arguments_stay_a_json_object():
    call = {"type": "tool_use", "tool_name": "x", "parameters": {"rows": [["cell"] * 100] * 100}}
    _, trace = adapter("gemini").read([(None, json.dumps(call).encode())])
    assert list(json.loads(trace.events[0].arguments)) == ["clipped"]


def test_a_script_claims_nothing_whatever_it_prints():
    line = b'{"type": "result", "subtype": "success", "total_cost_usd": 1}'
    summary, trace = read_output([(0.0, line)])
    assert summary == TraceSummary()
    assert [(event.kind, event.text) for event in trace.events] == [("output", line.decode())]


def test_a_scripts_lines_are_grouped_by_pauses():
    _, trace = read_output([(1.0, b"a\r\n"), (1.0, b"\n"), (1.1, b"\xff\xe2\x82\xac\n"), (5.0, b"later")])
    assert [(event.seconds, event.text) for event in trace.events] == [(1.0, "a\n\n\ufffd€"), (5.0, "later")]
