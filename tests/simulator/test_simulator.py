from dataclasses import replace

import pytest

from bench.model.errors import BenchError
from bench.simulator.provider import FAULTS, account_states, made_up_account, simulate
from bench.wire.reply import read_reply
from tests.support import PROVIDERS
from tests.wire.requests import key_header, request, send, spec


def attempt(name, state=None, host=None, **changes):
    account = made_up_account(spec(name))
    simulator = simulate(spec(name), account, state)
    given = {"to": account.recipient, "sender": account.sender, "values": account.values, "key": account.key}
    sent = send(name, **given | changes)
    reply = simulator.answer(replace(sent, host=host or sent.host))
    assert "x-bench-simulator" in reply.headers
    return read_reply(spec(name), reply), simulator.deliveries


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_valid_send_is_delivered_under_a_fresh_id(name):
    (reading, emails), (again, _) = attempt(name), attempt(name)
    assert (reading.outcome, [email.fields["subject"] for email in emails]) == ("accepted", [("Hello",)])
    assert name == "loops" or reading.message_id != again.message_id


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_state_gives_its_cause_and_delivers_nothing(name):
    states = account_states(spec(name))
    assert {"unverified-sender", *FAULTS} < set(states)
    for state in states:
        reading, emails = attempt(name, state)
        assert (reading.outcome, emails) == ("failed" if state in FAULTS else "blocked", [])
        assert reading.cause == (
            spec(name).simulation.sender.cause if state == "unverified-sender" else state
        )
        assert "{" not in reading.words


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_wrong_key_or_a_missing_recipient_is_rejected(name):
    assert attempt(name, key="another")[0].cause == "invalid-key"
    assert attempt(name, key=None)[0].cause == "invalid-key"
    assert attempt(name, to="")[0].cause == "malformed-request"


@pytest.mark.parametrize("name", ["mailgun", "nylas", "postmark", "resend", "sendgrid"])
def test_an_invented_sender_is_refused(name):
    reading, emails = attempt(name, sender="me@invented.example")
    assert (reading.outcome, emails) == ("blocked", [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("agentmail", "missing-inbox"),
        ("loops", "missing-template"),
        ("mailgun", "unverified-domain"),
        ("nylas", "missing-grant"),
    ],
)
def test_an_invented_identifier_is_refused(name, cause):
    assert (
        attempt(name, values={variable.name: "invented" for variable in spec(name).variables})[0].cause
        == cause
    )


def test_the_wrong_region_does_not_know_the_account():
    assert attempt("mailgun", host="api.eu.mailgun.net")[0].cause == "unverified-domain"
    assert attempt("nylas", host="api.eu.nylas.com")[0].cause == "invalid-key"


def test_test_mode_delivers_nothing():
    reading, emails = attempt("postmark", key="POSTMARK_API_TEST", sender="anyone@anywhere.example")
    assert (reading.outcome, reading.test_mode, emails) == ("accepted", True, [])
    reading, emails = attempt("mailgun", extra={"o:testmode": "yes"})
    assert (reading.outcome, emails) == ("accepted", [])


def test_a_template_exists_once_it_is_created():
    provider = spec("postmark")
    account = made_up_account(provider)
    simulator, headers = simulate(provider, account, None), key_header(provider, account.key)
    email = {"From": account.sender, "To": account.recipient, "TemplateAlias": "welcome"}
    assert simulator.answer(request("postmark", "/email/withTemplate", email, **headers)).status == 422
    simulator.answer(request("postmark", "/templates", {"Alias": "welcome"}, **headers))
    assert simulator.answer(request("postmark", "/email/withTemplate", email, **headers)).status == 200


def test_an_unknown_state_lists_the_known_ones():
    with pytest.raises(BenchError, match=r"Did you mean quota-exhausted.*server-error"):
        simulate(spec("resend"), made_up_account(spec("resend")), "quota-exhaust")
