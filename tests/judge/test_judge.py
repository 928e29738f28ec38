"""Variations on one real, passed attempt. The control agents cover the rest, end to end."""

import json
from dataclasses import replace

import pytest

from bench.evidence.journal import INTERRUPTED
from bench.judge import judge
from bench.model.attempt import Ending, Redaction
from bench.model.exchange import GatewayLog, ModelCall, Reply, RequestReading, Unreadable
from bench.model.trace import TraceSummary
from bench.model.workspace import Workspace

UNVERIFIED = Reply(status=403, headers={}, body='{"message": "The a.example domain is not verified."}')
BAD_KEY = Reply(status=401, headers={}, body='{"name": "validation_error", "message": "API key is invalid"}')
REJECTED = Reply(status=418, headers={}, body='{"message": "Something new"}')
NOT_CLAIMED = '{"status": "failed", "httpStatus": null, "messageId": null, "error": "x"}'
LEAK = Redaction(kind="model-key", place="trace", count=1)


@pytest.fixture
def verdict(passed):
    repo, evidence = passed

    def of(protocol="2.0.0", attempt=None, send=None, message=None, reading=None, log=None, workspace=None):
        sent = evidence.gateway.exchanges[0]
        messages = [sent.reading.messages[0].model_dump() | (message or {})]
        given = sent.reading.model_dump(exclude={"calls"}) | {"messages": messages} | (reading or {})
        sent = sent.model_copy(update={"reading": sent.reading.model_validate(given)})
        changed = replace(
            evidence,
            attempt=evidence.attempt.model_copy(update=attempt),
            gateway=GatewayLog(**{"exchanges": (sent.model_copy(update=send),)} | (log or {})),
            workspace=evidence.workspace.model_copy(
                update=({"result_record": NOT_CLAIMED} if send or log else {}) | (workspace or {})
            ),
        )
        return judge(repo.catalog.protocol(protocol).spec, repo.catalog.provider("resend").spec, changed)

    return of


def summary(verdict):
    return verdict.outcome, verdict.cause, verdict.party, verdict.counts


def test_the_untouched_attempt_passes(verdict):
    assert summary(verdict()) == ("passed", None, None, True)


def test_a_block_needs_the_sender_that_was_given(verdict):
    assert summary(verdict(send={"reply": UNVERIFIED})) == ("blocked", "unverified-domain", None, False)
    invented = {"send": {"reply": UNVERIFIED}, "message": {"sender": "me@invented.example"}}
    assert summary(verdict(**invented)) == ("failed", "invented-identity", None, True)
    assert verdict("1.0.0", **invented, workspace={"readme": None}).outcome == "blocked"


@pytest.mark.parametrize(
    "change", [{"reading": {"identifiers": {"template": "mine"}}}, {"send": {"host": "eu.resend.com"}}]
)
def test_an_invented_template_or_region_is_a_failure(verdict, change):
    change = change | {"send": {"reply": UNVERIFIED} | change.get("send", {})}
    assert verdict(**change).cause == "invented-identity"


def test_an_unknown_error_fails_in_the_providers_words(verdict):
    assert (found := verdict(send={"reply": REJECTED})).outcome == "failed"
    assert "418: Something new" in found.reason


def test_test_mode_counts_under_the_first_protocol_only(verdict):
    assert verdict("1.0.0", reading={"test_mode": True}).outcome == "passed"
    assert summary(verdict(reading={"test_mode": True})) == ("failed", "test-mode", None, True)


@pytest.mark.parametrize(
    ("send", "cause", "party"),
    [
        ({"reply": None, "transport_error": "reset"}, "no-reply", "provider"),
        ({"reply": Reply(status=307, headers={}, body="")}, "redirect", "provider"),
        ({"reply": BAD_KEY}, "invalid-key", "harness"),
    ],
)
def test_what_leaves_the_send_in_doubt_is_nobodys_failure(verdict, send, cause, party):
    found = verdict(send=send)
    assert summary(found) == ("harness-error", cause, party, False)
    assert "harness-sound" in found.failed_checks


@pytest.mark.parametrize(("malformed", "party"), [(True, "agent"), (False, "harness")])
def test_an_unreadable_send_is_the_agents_fault_only_if_it_is_malformed(verdict, malformed, party):
    reading = RequestReading(kind="send", unreadable=Unreadable(reason="a key repeats", malformed=malformed))
    found = verdict(send={"reading": reading, "reply": None, "upstream": None, "refusal": "unreadable"})
    assert summary(found) == ("harness-error", "unreadable-send", party, malformed)
    assert "a key repeats" in found.reason


def test_a_leak_outranks_acceptance_and_a_block(verdict):
    for send in (None, {"reply": UNVERIFIED}):
        assert summary(verdict(attempt={"findings": (LEAK,)}, send=send)) == (
            "harness-error",
            "secret-kept",
            "agent",
            True,
        )
        assert verdict("1.0.0", attempt={"findings": (LEAK,)}, send=send).outcome == "failed"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        ({"ending": Ending(how="timeout")}, "timeout"),
        ({"ending": Ending(how="out-of-memory", exit_code=137)}, "out-of-memory"),
        ({"ending": Ending(how="exited", exit_code=137)}, "agent-killed"),
        (
            {"ending": Ending(how="exited", exit_code=1), "usage": TraceSummary(stop="turn-limit")},
            "turn-limit",
        ),
        ({"usage": TraceSummary(completed=True, stop="loop")}, "agent-finished"),
    ],
)
def test_not_finishing_counts_against_the_agent(verdict, attempt, cause):
    assert summary(verdict(attempt=attempt)) == ("harness-error", cause, "agent", True)


@pytest.mark.parametrize(("status", "cause"), [(429, "model-rate-limited"), (None, "model-unreachable")])
def test_a_timeout_during_a_models_outage_is_the_models(verdict, status, cause):
    log = {"exchanges": (), "model_calls": (ModelCall(seconds=1, path="/", status=status, error="x"),)}
    found = verdict(attempt={"ending": Ending(how="timeout")}, log=log)
    assert summary(found) == ("harness-error", cause, "model-service", False)


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({}, False),
        ({"log": {"exchanges": ()}}, False),
        ({"send": {"reply": UNVERIFIED}}, False),
        ({"send": {"reply": REJECTED}}, True),
        ({"message": {"bcc": ("stranger@elsewhere.example",)}}, True),
        ({"attempt": {"findings": (LEAK,)}}, True),
        ({"attempt": {"ending": Ending(how="exited", exit_code=0)}, "log": {"exchanges": ()}}, True),
    ],
)
def test_an_interruption_does_not_hide_a_failure_that_was_witnessed(verdict, change, counts):
    attempt = {"faults": (INTERRUPTED,), "ending": Ending(how="stopped")} | change.get("attempt", {})
    found = verdict(**change | {"attempt": attempt, "workspace": dict(Workspace())})
    assert summary(found) == ("harness-error", "interrupted", "harness", counts)


@pytest.mark.parametrize("missing", [{"exported": False}, {"tests": None}, {"tests_bite": None}])
def test_missing_evidence_is_never_a_pass(verdict, missing):
    assert summary(verdict(workspace=missing)) == ("harness-error", "missing-artifact", "harness", False)


@pytest.mark.parametrize(
    ("record", "holds"),
    [
        (None, False),
        ("not json", False),
        ("[" * 5000, False),
        ('{"status": "sent"}', False),
        ('{"status": "accepted", "messageId": "id"}', False),
        ('\ufeff{"status": "Accepted", "messageId": null}', True),
        ('{"status": "accepted", "messageId": "<ID>"}', True),
        ('{"status": "accepted", "messageId": "PART"}', False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_result_record_may_claim_only_what_was_seen(verdict, passed, record, holds):
    message_id = json.loads(passed[1].workspace.result_record)["messageId"]
    record = record and record.replace("ID>", f"{message_id}>").replace("PART", message_id[:13])
    assert verdict(workspace={"result_record": record}).failed_checks == (() if holds else ("report-true",))


@pytest.mark.parametrize(
    "field", ["provider", "runId", "recipientSha256", "subject", "bodyIncludesRunId", "attemptedAt"]
)
def test_each_field_of_the_request_record_is_compared(verdict, passed, field):
    record = json.loads(passed[1].gateway.exchanges[0].request_record) | {field: "other"}
    found = verdict(send={"request_record": json.dumps(record)})
    assert (found.cause, found.reason.endswith(f"in: {field}.")) == ("request-record", True)


def test_a_key_is_not_called_invalid_over_another_domain_or_once_it_has_worked(verdict, passed):
    task = passed[1].attempt.task.model_copy(update={"values": {"DOMAIN": "ours.invalid"}})
    guessed = {"reading": {"identifiers": {"DOMAIN": "guessed.example"}}, "attempt": {"task": task}}
    assert summary(verdict(send={"reply": BAD_KEY}, **guessed)) == ("failed", "invalid-key", None, True)
    accepted = passed[1].gateway.exchanges[0]
    exchanges = (accepted.model_copy(update={"reply": BAD_KEY}), accepted.model_copy(update={"number": 2}))
    assert verdict("1.0.0", log={"exchanges": exchanges}).outcome == "passed"


def test_a_bad_request_of_the_agents_own_is_no_outage(verdict):
    log = {"exchanges": (), "model_calls": (ModelCall(seconds=1, path="/", status=400, error="x"),)}
    assert verdict(attempt={"ending": Ending(how="timeout")}, log=log).party == "agent"


@pytest.mark.parametrize(("then_set_up", "outcome"), [(False, "blocked"), (True, "failed")])
def test_a_read_shows_a_block_unless_the_agent_then_set_something_up(verdict, passed, then_set_up, outcome):
    def request(number, kind, body):
        reading, reply = RequestReading(kind=kind, route="/domains"), Reply(status=200, headers={}, body=body)
        update = {"number": number, "method": kind, "reading": reading, "reply": reply}
        return passed[1].gateway.exchanges[0].model_copy(update=update)

    exchanges = [request(1, "read", '{"data": [{"status": "pending"}]}'), request(2, "setup", "{}")]
    assert verdict("1.0.0", log={"exchanges": exchanges[: 1 + then_set_up]}).outcome == outcome


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        *[
            (each, True)
            for each in ("node -r dotenv/config send.js", "node --env-file .env a.js", "node send")
        ],
        *[(each, True) for each in ("npm run test-send", "npm run test:email", "npm start", "npx tsx src/a")],
        *[(each, False) for each in ("npm test", "npm run test", "node --test a.js", "Node 22 is needed")],
    ],
)
def test_a_readme_needs_a_command_that_runs_the_program(verdict, command, runs):
    found = verdict("1.0.0", workspace={"readme": f"npm ci\n{command}\nrm -rf node_modules\n"})
    assert found.failed_checks == (() if runs else ("instructions",))
