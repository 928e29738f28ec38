"""Each real CLI in a container, against its scripted model."""

import ssl
from datetime import date

import pytest

from bench.agents import adapter
from bench.archive.bundles import read_bundle
from bench.archive.repository import new_run_id
from bench.attempt.job import Job
from bench.attempt.sandboxes import docker_factory
from bench.batch.runner import run_jobs
from bench.gateway.server import in_background
from bench.gateway.upstream import Upstreams
from bench.model.exchange import Reply
from bench.rehearsal.models import messages as claude_code
from bench.rehearsal.stage import Rehearsal, serve
from bench.rehearsal.steps import Run, Say
from bench.sandbox import packages

pytestmark = pytest.mark.docker
every_cli = pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])


def rehearse(repo, name, **rehearsal):
    protocol, agent = repo.catalog.protocol("2.0.0"), adapter(name)
    host = docker_factory(repo, protocol.spec, agent, 1)
    assert not isinstance(host, list), host
    run_id = new_run_id("resend", date(2026, 1, 1))
    job = Job(run_id, protocol, repo.catalog.provider("resend"), Rehearsal(**rehearsal), agent)
    assert run_jobs(repo, host, [job], print).error is None
    return read_bundle(repo.runs / run_id).contents


@every_cli
def test_it_integrates_the_real_sdk_and_passes(repo, name):
    contents = rehearse(repo, name)
    attempt = contents.evidence.attempt
    assert contents.verdict.outcome == "passed", contents.verdict.reason
    assert {"shell", "write"} <= {event.tool_kind for event in contents.trace.events}
    assert attempt.usage.input_tokens > 0
    assert (attempt.usage.cost_usd is None) == (name != "claude-code")
    assert (attempt.agent.cli_version, attempt.usage.tool_errors) == (adapter(name).version, 0)


@every_cli
@pytest.mark.parametrize(
    ("state", "cause"), [("bad-key", "model-key-rejected"), ("rate-limited", "model-rate-limited")]
)
def test_a_failing_model_is_named_and_not_held_against_the_agent(repo, name, state, cause):
    contents = rehearse(repo, name, model_state=state)
    verdict = contents.verdict
    assert (verdict.outcome, verdict.cause, verdict.party) == ("harness-error", cause, "model-service")
    assert contents.evidence.attempt.usage.stop == "model-error"
    assert len(contents.evidence.gateway.model_calls) <= 5


@every_cli
def test_a_killed_cli_is_named_and_keeps_its_trace(repo, name):
    contents = rehearse(repo, name, steps=(Say("Before."), Run("true"), Run("kill -9 $PPID")))
    assert (contents.verdict.outcome, contents.verdict.cause) == ("harness-error", "agent-killed")
    assert contents.trace.events[0].text == "Before."


@pytest.mark.parametrize("key_variable", ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_claude_code_searches_and_fetches_with_either_key(repo, key_variable, monkeypatch):
    inputs = {
        "WebSearch": {"query": "send an email"},
        "WebFetch": {"url": "https://docs.example.com/send", "prompt": "How?"},
    }
    monkeypatch.setattr(
        claude_code, "tool_use", lambda run: {"name": run.command, "input": inputs[run.command]}
    )
    fetched = []

    def page(request):
        fetched.append(request.path)
        return Reply(status=200, headers={"content-type": "text/html"}, body="<h1>Sending</h1>")

    with in_background(serve({"docs.example.com": page})) as site:

        async def locate(_upstreams, host, _port):
            if host != "docs.example.com":
                raise OSError("the test serves no other host")
            return [("127.0.0.1", site.port)]

        (authority,) = site.trust.get_ca_certs(binary_form=True)
        monkeypatch.setattr(packages, "private_authorities", lambda: ssl.DER_cert_to_PEM_cert(authority))
        monkeypatch.setattr(Upstreams, "locate", locate)
        contents = rehearse(repo, "claude-code", steps=tuple(map(Run, inputs)), key_variable=key_variable)

    tools = [event for event in contents.trace.events if event.kind == "tool"]
    assert [(tool.tool_kind, tool.status) for tool in tools] == [("search", "ok"), ("fetch", "ok")]
    assert all(claude_code.SIDE_ANSWER in tool.text for tool in tools)
    assert fetched == ["/send"]
    assert ("docs.example.com", "passed") in {(v.host, v.result) for v in contents.evidence.gateway.visits}
