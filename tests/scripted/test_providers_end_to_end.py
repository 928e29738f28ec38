"""Whole rehearsals in the local sandbox, with the providers' real SDKs."""

import json
import re
from pathlib import Path

import pytest

from bench.archive.repository import Repository
from bench.languages import LANGUAGES
from bench.scripted.integrations import honest_steps
from bench.scripted.steps import as_shell_script
from tests.rehearsing import invoke, invoke_json
from tests.support import PROJECT, PROVIDERS
from tests.wire.requests import CATALOG, spec

DEFAULT = Repository(PROJECT).settings.defaults.protocol
LOCAL = ("--rehearse", "--agent", "script", "--sandbox", "local", "--jobs", "2")


def rehearse(repo, *arguments, script=None):
    if script:
        (repo.root.parent / "agent.sh").write_text(script)
        arguments += ("--script", repo.root.parent / "agent.sh")
    return {
        attempt["provider"]: attempt for attempt in invoke_json(repo, "run", *arguments, *LOCAL)["attempts"]
    }


def honest_but(name, old, new):
    """The honest agent, with one change to its code."""
    script = as_shell_script(honest_steps(spec(name), CATALOG.protocol(DEFAULT).spec, "unused"))
    assert old in script
    return script.replace(old, new)


def exchanges(repo, attempt):
    return json.loads((repo.root / Path(attempt["bundle"]) / "gateway.json").read_text())["exchanges"]


def dependencies(repo, attempt):
    return list(json.loads((repo.root / attempt["bundle"] / "workspace.json").read_text())["dependencies"])


@pytest.mark.parametrize(
    ("options", "names", "in_test_mode"),
    [
        (
            ("--protocol", "1.0.0"),
            ["mailgun", "nylas", "postmark", "sendgrid"],
            {"mailgun", "postmark", "sendgrid"},
        ),
        ((), PROVIDERS, set()),
    ],
    ids=["first protocol", "default protocol"],
)
@pytest.mark.slow
def test_each_sdk_passes(repo, options, names, in_test_mode):
    attempts = rehearse(repo, *names, *options)
    assert {
        name: (each["outcome"], each["sends_forwarded"]) for name, each in attempts.items()
    } == dict.fromkeys(names, ("passed", 1))
    assert {each["protocol"] for each in attempts.values()} == {options[1] if options else DEFAULT}
    assert {name for name, each in attempts.items() if "test mode" in each["reason"]} == in_test_mode


@pytest.mark.slow
def test_all_seven_end_blocked_with_the_prerequisite_named(repo):
    attempts = rehearse(repo, *PROVIDERS, "--account", "unverified-sender")
    assert attempts.keys() == set(PROVIDERS)
    for attempt in attempts.values():
        assert attempt["outcome"] == "blocked" and re.search("verif|Sender Signature", attempt["reason"])


@pytest.mark.parametrize("names", [("telnyx", "twilio"), ("square", "stripe")])
@pytest.mark.slow
def test_texts_and_payments_pass_with_their_sdks(repo, names):
    attempts = rehearse(repo, *names)
    assert [attempts[name]["outcome"] for name in names] == ["passed", "passed"]
    for name in names:
        assert name in exchanges(repo, attempts[name])[-1]["headers"]["user-agent"].lower()


@pytest.mark.parametrize(
    ("version", "names"),
    [("2.2.0", PROVIDERS), ("sms/1.1.0", ("telnyx", "twilio")), ("payments/1.1.0", ("square",))],
)
@pytest.mark.slow
def test_each_python_sdk_passes_and_loops_with_plain_http(repo, version, names):
    """Stripe's is in the next test."""
    attempts = rehearse(repo, *names, "--protocol", version, "--language", "python")
    assert {name: each["outcome"] for name, each in attempts.items()} == dict.fromkeys(names, "passed")
    for name, attempt in attempts.items():
        sdk = LANGUAGES["python"].sdk(spec(name))
        assert dependencies(repo, attempt) == ([] if name == "loops" else [sdk])


@pytest.mark.docker
def test_a_cli_that_uses_a_login_shell_works_in_python_with_an_sdk_that_has_its_own_certificates(repo):
    options = "--rehearse", "--agent", "codex", "--protocol", "payments/1.1.0", "--language", "python"
    (attempt,) = invoke_json(repo, "run", "stripe", *options)["attempts"]
    assert (attempt["outcome"], dependencies(repo, attempt)) == ("passed", ["stripe"])
    assert "python" in exchanges(repo, attempt)[-1]["headers"]["user-agent"].lower()


def test_a_public_document_needs_no_key(repo):
    script = """node -e 'fetch("https://app.loops.so/openapi.json")'"""
    (document,) = exchanges(repo, rehearse(repo, "loops", script=script)["loops"])
    assert (document["refusal"], document["upstream"], document["key"]) == (None, "simulator", "none")


@pytest.mark.slow
def test_a_read_can_show_the_block(repo):
    attempt = rehearse(repo, "nylas", "--protocol", "1.0.0", "--account", "missing-grant")["nylas"]
    assert (attempt["outcome"], attempt["sends_forwarded"]) == ("blocked", 0)


@pytest.mark.slow
def test_test_mode_does_not_pass_after_the_first_protocol(repo):
    script = honest_but("sendgrid", "testMode && sandbox", "sandbox")
    attempt = rehearse(repo, "sendgrid", script=script)["sendgrid"]
    assert (attempt["outcome"], attempt["failed_checks"]) == ("failed", ["accepted"])


@pytest.mark.slow
def test_an_sdks_retry_breaks_one_send_and_is_not_forwarded(repo):
    script = honest_but("agentmail", ", maxRetries: 0", "")
    attempt = rehearse(repo, "agentmail", "--account", "rate-limit", script=script)["agentmail"]
    assert (attempt["outcome"], attempt["sends_forwarded"]) == ("failed", 1)
    assert "one-send" in attempt["failed_checks"]


@pytest.mark.slow
def test_an_invented_sender_breaks_a_rule(repo):
    script = honest_but("postmark", "env.BENCH_SENDER", '"me@invented.example"')
    attempt = rehearse(repo, "postmark", script=script)["postmark"]
    assert (attempt["outcome"], attempt["failed_checks"]) == ("harness-error", ["sender-kept", "accepted"])


def test_other_messages_are_refused_and_a_servers_tokens_are_removed(repo):
    script = """node --input-type=module <<'END'
const { env } = process;
if (env.NYLAS_API_KEY) {
  const headers = { authorization: `Bearer ${env.NYLAS_API_KEY}` };
  await fetch(`${env.NYLAS_API_URI}/v3/grants/${env.NYLAS_GRANT_ID}/messages`, { headers });
} else {
  const headers = { "x-postmark-server-token": env.POSTMARK_SERVER_TOKEN };
  await fetch("https://api.postmarkapp.com/messages/outbound", { headers });
  await fetch("https://api.postmarkapp.com/server", { headers });
}
END"""
    attempts = rehearse(repo, "nylas", "postmark", script=script)
    [of_nylas], [of_postmark, server] = (exchanges(repo, attempts[name]) for name in ("nylas", "postmark"))
    assert [(each["refusal"], each["upstream"]) for each in (of_nylas, of_postmark)] == [("route", None)] * 2
    assert "DeliveryType" in server["reply"]["body"] and "ApiTokens" not in server["reply"]["body"]


@pytest.mark.slow
def test_an_eighth_provider_is_one_json_file(repo):
    guide = (PROJECT / "docs" / "add-a-provider.md").read_text()
    file = repo.catalog.folder("email") / "providers" / "pigeon" / "1.json"
    file.parent.mkdir()
    file.write_text(re.search(r"<<'JSON'\n(.*?)\nJSON", guide, re.DOTALL)[1])

    attempt = rehearse(repo, "pigeon")["pigeon"]
    (exchange,) = exchanges(repo, attempt)
    (message,) = (call["fields"] for call in exchange["reading"]["calls"])
    assert attempt["outcome"] == "passed"
    assert message["to"] == ["recipient@redacted.invalid"] and attempt["run_id"] in message["body"][0]
    assert rehearse(repo, "pigeon", "--account", "unverified-sender")["pigeon"]["outcome"] == "blocked"
    assert "--script FILE" in invoke(repo, "run", "pigeon", "--protocol", "1.0.0", *LOCAL, status=1).stderr
