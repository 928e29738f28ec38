"""An agent that is one file under `agents/`."""

import json

import pytest

from bench.agents.adapter import Assignment
from bench.agents.conditions import parts_refused
from bench.archive.agents import agent_names, find_agent
from bench.archive.bundles import read_bundle
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from tests.agents.test_conditions import condition
from tests.rehearsing import invoke
from tests.support import FIXTURES, PROJECT, PROTOCOL

GUIDE = (PROJECT / "docs" / "add-an-agent.md").read_text("utf-8")
EXAMPLE = json.loads(GUIDE.partition("```json\n")[2].partition("```")[0])
PROMPT = 'Send "it" $(now)\n{{model}} \\1'


@pytest.fixture
def bare(tmp_path):
    """A repository with nothing in it."""
    return Repository(tmp_path)


def add(repo, name="mini", **changes):
    repo.agents.mkdir(exist_ok=True)
    (repo.agents / f"{name}.json").write_text(json.dumps(EXAMPLE | changes))
    return find_agent(repo, name)


def launch(agent, **options):
    return agent.launch(Assignment(PROMPT, "org/m:7b", 40, "OPENAI_API_KEY", (), **options))


def test_the_guides_example_gets_the_prompt_unchanged(bare):
    agent = add(bare)
    started = launch(agent)
    assert (agent.requirement, agent.enforces_turns) == ("mini-swe-agent==2.4.6", True)
    assert {f"--task={PROMPT}", "--model=openai/org/m:7b", "--config=agent.step_limit=40"} <= set(
        started.command
    )
    assert started.variables["OPENAI_BASE_URL"] == "https://model.agent-bench.example/v1"
    assert agent_names(bare) == ["claude-code", "codex", "gemini", "mini", "opencode"]


def test_a_slot_in_a_json_file_stays_one_string(bare):
    files = {"~/.a/task.json": '{"task": "{{ prompt }}"}', "task.txt": "{{prompt}}"}
    written = launch(add(bare, files=files)).home_files
    assert json.loads(written[".a/task.json"])["task"] == written["task.txt"] == PROMPT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_hash_is_of_the_content_however_it_was_saved(bare, encoding):
    sha256 = add(bare).sha256
    text = json.dumps(dict(reversed(EXAMPLE.items())) | {"installer": " PyPI", "trace": "text"}, indent=4)
    (bare.agents / "Saved.JSON").write_text(text, encoding, newline="\r\n")
    assert find_agent(bare, " saved").sha256 == sha256 != add(bare, version="2.4.7").sha256


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": "latest"}, "one exact version"),
        ({"installer": "npm", "version": "^2.4.6"}, "one exact version"),
        ({"package": "--index-url=https://a.example"}, "bare name"),
        ({"installer": "NPM", "package": "git+https://a.example/b"}, "bare name"),
        ({"installer": "brew"}, "'npm' or 'pypi'"),
        ({"dialect": "openai"}, "chat-completions"),
        ({"command": "mini --yolo"}, "command"),
        ({"command": ["mini"]}, "top level: put {{prompt}}"),
        ({"command": ["mini", "{{prompt}}", "{{modle}}"]}, "no slot {{modle}}"),
        ({"command": ["mini", "{{prompt}}", "{{base-url}}"]}, "no slot {{base-url}}"),
        ({"variables": {}}, "put {{base_url}}"),
        ({"files": {"../workspace/a": ""}}, "under the agent's home"),
        ({"files": {"/etc/hosts": ""}}, "under the agent's home"),
        ({"comand": []}, "unknown field"),
        ({"title": "x" * 70_000}, "over the limit"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(bare, changes, words):
    with pytest.raises(BenchError) as refused:
        add(bare, **changes)
    assert ("mini.json" in str(refused.value), words in str(refused.value)) == (True, True)


@pytest.mark.parametrize("name", ["codex", "script", "my agent"])
def test_a_name_that_is_taken_or_odd_is_refused(bare, name):
    with pytest.raises(BenchError, match=r"as in my-"):
        add(bare, name)


def test_it_takes_the_parts_of_a_condition_that_its_file_has_a_place_for(bare):
    assert len(parts_refused(add(bare), condition())) == 3
    agent = add(bare, instructions_file="RULES.md", skills_folder=".skills/")
    (problem,) = parts_refused(agent, condition())
    assert "mcp.json" in problem
    assert set(launch(agent, condition=condition()).home_files) == {"RULES.md", ".skills/send/SKILL.md"}


def test_its_output_is_text_unless_it_names_a_reader(repo):
    recording = FIXTURES / "traces" / "codex" / "success.jsonl"
    add(repo), add(repo, "fork", trace="codex")
    as_text, as_events = (
        invoke(repo, "trace", recording, "--agent", name, "--json") for name in ("mini", "fork")
    )
    assert (json.loads(as_text.stdout)["tool_calls"], json.loads(as_events.stdout)["tool_calls"]) == (None, 3)


def test_a_plan_freezes_the_file(repo):
    add(repo)
    invoke(repo, "plan", "trial", "resend", "--rehearse", "--agent", "mini", "--affiliation", "none")
    add(repo, title="Another")
    assert "mini.json" in invoke(repo, "run", "--study", "trial", "--smoke", status=1).stderr


@pytest.mark.docker
def test_it_is_installed_and_run_and_its_figures_are_the_gateways(repo):
    # Codex stands in for the guide's example, whose hundred dependencies take minutes to install.
    config = (
        'model_provider = "own"\nweb_search = "disabled"\nfeatures = {plugins = false, apps = false}\n'
        '[model_providers.own]\nname = "own"\nbase_url = "{{base_url}}"\nenv_key = "{{key_variable}}"\n'
    )
    command = ["codex", "exec", "--dangerously-bypass-approvals-and-sandbox", "-m", "{{model}}", "{{prompt}}"]
    package = {"installer": "npm", "package": "@openai/codex", "version": find_agent(repo, "codex").version}
    settings = {"dialect": "responses", "command": command, "files": {".codex/config.toml": config}}
    agent = add(repo, "own", **package, **settings, variables={}, last_command=None)
    invoke(repo, "image", "build", "--agent", "own", "--protocol", PROTOCOL)
    invoke(repo, "run", "resend", "--rehearse", "--agent", "own", "--sandbox", "docker")
    invoke(repo, "verify")
    contents = read_bundle(repo.runs / repo.run_ids()[0]).contents
    attempt = contents.evidence.attempt
    assert (contents.verdict.outcome, attempt.agent.sha256) == ("passed", agent.sha256)
    assert {event.kind for event in contents.trace.events} == {"output"}
    assert (attempt.usage.output_tokens, attempt.figures.output_tokens > 0) == (None, True)
