import json

from bench.model.account import Account
from bench.model.exchange import Exchange, Reply, RequestReading
from bench.sanitizer.account import account_values
from bench.sanitizer.replace import Sanitizer
from tests.gateway.rig import SHIPPED


def sanitizer_after(provider, account, body, reading=None):
    exchange = Exchange(
        number=1,
        seconds=0,
        method="POST",
        host="",
        path="",
        headers={},
        body="",
        reading=reading or RequestReading(kind="send"),
        key="key",
        reply=Reply(status=200, headers={}, body=json.dumps(body)),
    )
    spec = SHIPPED.catalog.provider(provider).spec
    return Sanitizer(account_values(spec, account, [exchange], "Agent Bench verification"))


def test_what_a_reply_discloses_is_private_but_the_providers_own_pages_are_not():
    words = (
        "Only to\nowner@corp.example. The shop.co.uk domain is not verified: resend.com/domains, from.email"
    )
    account = Account("", {}, {"recipient": "to@a.example", "sender": "from@b.example"})
    assert sanitizer_after("resend", account, {"message": words}).text(words) == (
        "Only to\naddress-3@redacted.invalid. The domain-3.invalid domain is not verified: "
        "resend.com/domains, from.email"
    )


def test_one_address_has_one_pseudonym_and_the_api_host_stays():
    address = "me@agentmail.to"
    account = Account("", {"AGENTMAIL_INBOX_ID": address}, {"recipient": address, "sender": address.upper()})
    text = "api.agentmail.to/v0/inboxes/me%40agentmail.to"
    assert sanitizer_after("agentmail", account, {}).text(text) == (
        "api.agentmail.to/v0/inboxes/recipient@redacted.invalid"
    )


def test_a_region_and_a_message_id_stay():
    account = Account(
        "",
        {"MAILGUN_DOMAIN": "mg.b.example", "MAILGUN_REGION": "eu"},
        {"recipient": "to@a.example", "sender": "from@mg.b.example"},
    )
    reply = {"id": "<2026.1@mg.b.example>", "message": "Queued. Thank you."}
    assert sanitizer_after("mailgun", account, reply).text("eu <2026.1@mg.b.example>") == (
        "eu <2026.1@sender-domain.invalid>"
    )


def test_an_echo_of_the_agents_own_text_and_a_name_in_the_subject_are_no_disclosure():
    account = Account("", {}, {"recipient": "to@a.example"})
    reading = RequestReading(kind="send", messages=[{"body": "See nodejs.org"}])
    assert (
        sanitizer_after("nylas", account, {"body": "See nodejs.org"}, reading).text("nodejs.org")
        == "nodejs.org"
    )
    reading = RequestReading(kind="read", route="/api/v1/api-key")
    for team, shown in [("Agent Bench", "Agent Bench"), ("Acme Mail Ltd", "identifier-1")]:
        assert (
            sanitizer_after("loops", account, {"success": True, "teamName": team}, reading).text(team)
            == shown
        )


def test_a_declared_name_number_or_subdomain_is_private_where_it_stands_alone():
    domains = [{"username": "janedoe", "user_id": 1234567, "dns": {"a": {"data": "u77777.wl.sendgrid.net"}}}]
    reading = RequestReading(kind="read", route="/v3/whitelabel/domains")
    sanitizer = sanitizer_after("sendgrid", Account("", {}, {"recipient": "to@a.example"}), domains, reading)
    assert json.loads(sanitizer.text(json.dumps(domains))) == [
        {"username": "identifier-1", "user_id": 9000002, "dns": {"a": {"data": "domain-1.invalid"}}}
    ]
    assert sanitizer.text("janedoes 91234567 \\njanedoe") == "janedoes 91234567 \\nidentifier-1"
