import json
import tomllib

import pytest

from bench.agents import adapter, adapter_names
from bench.agents.adapter import Assignment
from bench.agents.conditions import parts_refused, used
from bench.model.condition import Condition, ConditionRef, McpServer
from bench.model.trace import Event, Trace

ODD = 'a "b" \\ \n \x7f é 😀 {c}'


def condition(**changes):
    parts = {
        "instructions": "Be brief.",
        "skills": {"send": {"SKILL.md": "How to send."}},
        "servers": {
            "docs": McpServer(command="node", args=(ODD,), env={"A B": ODD}),
            "docs_v2": McpServer(url="https://mcp.acme.example/"),
        },
        "pages": {"docs.acme.example": {"a.md": b"A"}},
    }
    return Condition(ConditionRef(name="helped", sha256="0" * 64), **parts | changes)


def launch(name, given):
    return adapter(name).launch(Assignment("Go.", "m", 9, "KEY", ("RESEND_API_KEY",), condition=given))


def calls(*steps):
    events = (
        Event(step=1, kind="tool", tool=tool, tool_kind=kind, target=target, status=status)
        for tool, kind, target, status in steps
    )
    return Trace(events=tuple(events))


@pytest.mark.parametrize("name", adapter_names())
def test_every_part_goes_under_the_home_and_the_baseline_has_none(name):
    helped, baseline = launch(name, condition()).home_files, launch(name, None).home_files
    for words in ("Be brief.", "How to send.", "mcp.acme.example"):
        assert (words in str(helped), words in str(baseline)) == (True, False)
    assert all(path.startswith(".") and ".." not in path for path in helped)
    assert parts_refused(adapter(name), condition()) == []


def test_a_servers_text_stays_text_in_codexs_configuration():
    servers = tomllib.loads(launch("codex", condition()).home_files[".codex/config.toml"])["mcp_servers"]
    assert (servers["docs"]["args"], servers["docs"]["env"]) == ([ODD], {"A B": ODD})
    assert "RESEND_API_KEY" in servers["docs"]["env_vars"]
    assert servers["docs_v2"]["required"]


def test_gemini_passes_the_tasks_variables_to_a_server():
    servers = json.loads(launch("gemini", condition()).home_files[".gemini/settings.json"])["mcpServers"]
    assert servers["docs"]["env"]["RESEND_API_KEY"] == "${RESEND_API_KEY}"


def test_a_script_takes_only_draft_docs():
    assert len(parts_refused(None, condition())) == 3
    assert parts_refused(None, condition(instructions=None, skills={}, servers={})) == []


@pytest.mark.parametrize(
    ("step", "skills", "servers"),
    [
        (("skill", "other", "send", "ok"), ("send",), ()),
        (("skill", "other", "send", "error"), (), ()),
        (("skill", "other", "send-more", "ok"), (), ()),
        (("bash", "shell", "cat ~/.config/opencode/skills/send/SKILL.md", "ok"), ("send",), ()),
        (("bash", "shell", "npm run send && docs_lookup", "ok"), (), ()),
        (("docs_lookup", "other", None, "error"), (), ("docs",)),
        (("docs_v2_lookup", "other", None, "ok"), (), ("docs_v2",)),
    ],
)
def test_what_was_used_is_read_from_the_steps(step, skills, servers):
    assert used(adapter("opencode"), condition(), calls(step)) == (skills, servers)
