import json

import pytest
from click.testing import CliRunner

from bench.cli import main
from tests.support import FIXTURES

TRACES = FIXTURES / "traces"


def trace(*arguments, **options):
    return CliRunner().invoke(main, ["trace", *map(str, arguments)], **options)


@pytest.mark.parametrize("path", sorted(TRACES.glob("*/*.jsonl")), ids=lambda p: f"{p.parent.name}-{p.stem}")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recordings_give_the_expected_figures_however_they_were_saved(path, encoding, tmp_path):
    saved = tmp_path / "trace.jsonl"
    saved.write_text(path.read_text("utf-8"), encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    expected.pop("exit_code", None)
    figures = json.loads(trace(saved, "--agent", path.parent.name, "--json").stdout)
    assert {name: figures[name] for name in expected} == expected


def test_what_a_cli_does_not_report_is_not_shown_as_zero():
    shown = trace("-", "--agent", "codex", input=(TRACES / "codex" / "success.jsonl").read_bytes()).stdout
    rows = [" ".join(line.split()) for line in shown.splitlines()]
    assert {"Cost not reported", "Turns not reported", "Tool calls 3"} <= set(rows)
    assert "cat missing.txt" in shown


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
@pytest.mark.parametrize("writer", ["claude-code", "codex", "gemini"])
def test_the_wrong_agent_is_pointed_out(agent, writer):
    done = trace(TRACES / writer / "success.jsonl", "--agent", agent, "--json")
    assert ("Check --agent" in done.stderr) == (agent != writer)


def test_a_cut_last_line_is_pointed_out_and_loses_nothing_else():
    done = trace(
        "-", "--agent", "codex", "--json", input=(TRACES / "codex" / "success.jsonl").read_bytes()[:-9]
    )
    figures = json.loads(done.stdout)
    assert (figures["tool_calls"], figures["completed"], figures["input_tokens"]) == (3, False, None)
    assert "not whole JSON objects" in done.stderr


def test_an_unknown_agent_is_misuse():
    done = trace(TRACES / "codex" / "success.jsonl", "--agent", "nobody")
    assert done.exit_code == 2
    assert "claude-code, codex, gemini" in done.stderr


def test_the_shell_completes_commands_and_agents():
    def completions(words):
        variables = {
            "_BENCH_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return CliRunner().invoke(main, env=variables, prog_name="bench").stdout.split()

    assert completions("bench tr") == ["plain,trace"]
    assert completions("bench trace --agent co") == ["plain,codex"]
