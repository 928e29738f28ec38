"""What the gateway forwards to the SMS and payment providers, and what it lets an agent read."""

import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

import pytest

from bench.model.exchange import Reply

FORM = {"content-type": "application/x-www-form-urlencoded"}
STRANGER = "+12025550124"


def twilio(rig, *extra, **changes):
    inputs, account = rig.account.inputs, rig.account.values["TWILIO_ACCOUNT_SID"]
    fields = {"To": inputs["recipient"], "From": inputs["sender"], "Body": "Hello"} | changes
    path = f"/2010-04-01/Accounts/{account}/Messages.json"
    return rig.ask("POST", path, "&".join([urlencode(fields), *extra]), headers=FORM)[0]


def stripe_customer(rig):
    assert (
        rig.ask("POST", "/v1/customers", urlencode({"email": rig.account.inputs["payer"]}), headers=FORM)[0]
        == 200
    )
    return rig.last_reply["id"]


def stripe(rig, customer, extra="", headers=None, query="", amount=750):
    fields = f"customer={customer}&amount={amount}&currency=usd&payment_method=pm_card_visa&confirm=true"
    body = f"{fields}&allowed_payment_method_types[]=card&metadata[run_id]=r{extra}"
    return rig.ask("POST", f"/v1/payment_intents{query}", body, headers=FORM | (headers or {}))[0]


def test_a_text_goes_to_the_recipient_alone_in_one_segment_and_once(rig):
    rig = rig("twilio", "sms/1.0.0")
    recipient = rig.account.inputs["recipient"]
    refused = [
        twilio(rig, To=STRANGER),
        twilio(rig, f"To={quote(STRANGER)}"),
        twilio(rig, f"To={quote(recipient)}"),
        twilio(rig, To=f"{recipient},{STRANGER}"),
        twilio(rig, To=f"whatsapp:{recipient}"),
        twilio(rig, To=recipient[2:]),
        twilio(rig, Body="a" * 161),
        twilio(rig, Body="a" * 70 + "\u2019"),
        twilio(rig, f"to={quote(STRANGER)}"),
        twilio(rig, f"To[0]={quote(STRANGER)}"),
        twilio(rig, MediaUrl="https://example.com/a.png"),
        twilio(rig, f"ValidityPeriod=1;To={quote(STRANGER)}"),
    ]
    assert set(refused) == {403}
    assert rig.refusals == ["guard"] * 8 + ["unlisted-field"] * 3 + ["unreadable"]
    assert not rig.simulator.requests
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: twilio(rig, Body="a" * 160), range(4))) == [201, 403, 403, 403]
    assert [each.fields["to"] for each in rig.simulator.deliveries] == [(recipient,)]


def test_a_list_of_numbers_or_a_sibling_route_reaches_nobody(rig):
    rig = rig("telnyx", "sms/1.0.0")
    inputs = rig.account.inputs
    text = {"to": inputs["recipient"], "from": inputs["sender"], "text": "Hello"}
    assert rig.ask("POST", "/v2/messages", text | {"to": [inputs["recipient"], STRANGER]})[0] == 403
    assert rig.ask("POST", "/v2/messages", text | {"type": "MMS"})[0] == 403
    assert rig.ask("POST", "/v2/messages/group_mms", text)[0] == 403
    assert not rig.simulator.requests
    assert rig.ask("POST", "/v2/messages", text | {"type": "SMS"})[0] == 200


def test_both_parts_of_a_credential_must_be_right_and_only_the_secret_is_swapped(rig):
    rig = rig("twilio", "sms/1.0.0")
    path = f"/2010-04-01/Accounts/{rig.account.values['TWILIO_ACCOUNT_SID']}.json"
    other_account = b64encode(f"AC0:{rig.stand_in}".encode()).decode()
    assert rig.ask("GET", path, headers={"authorization": f"Basic {other_account}"})[0] == 401
    status, words = rig.ask("GET", path)
    assert (status, "auth_token" in words) == (200, False)


def test_a_payment_is_closed_capped_for_its_own_customer_and_made_once(rig):
    rig = rig("stripe", "payments/1.0.0")
    assert stripe(rig, "cus_beforehand") == 403
    assert rig.ask("POST", "/v1/customers", "email=other%40example.com", headers=FORM)[0] == 403
    customer = stripe_customer(rig)
    refused = [
        stripe(rig, "cus_of_another"),
        *(stripe(rig, customer, amount=amount) for amount in (1001, -5, "7e5", "0750", "")),
        stripe(rig, customer, "&amount=999999"),
        stripe(rig, customer, "&transfer_data[destination]=acct_1"),
        stripe(rig, customer, "&transfer_data%5Bdestination%5D=acct_1"),
        stripe(rig, customer, "&payment_method=pm_of_a_real_card"),
        stripe(rig, customer, query="?on_behalf_of=acct_1"),
        stripe(rig, customer, headers={"Stripe-Account": "acct_1"}),
        stripe(rig, customer, headers={"stripe_account": "acct_1"}),
    ]
    assert set(refused) == {403}
    assert rig.refusals[3:] == ["guard"] * 7 + ["unlisted-field"] * 4 + ["header"] * 2
    assert (
        stripe(rig, customer, amount=1000, headers={"stripe-version": "2023-08-16", "x-new-behaviour": "1"})
        == 200
    )
    assert "client_secret" not in rig.last_reply
    assert rig.simulator.requests[-1].headers.keys() & {"stripe-version", "x-new-behaviour"} == {
        "stripe-version"
    }
    assert stripe(rig, customer) == 403
    assert (
        rig.ask("POST", "/v1/customers", urlencode({"email": rig.account.inputs["payer"]}), headers=FORM)[0]
        == 403
    )
    assert [each.action for each in rig.simulator.deliveries] == ["create-customer", "create-payment"]
    assert len(rig.simulator.requests) == 2


def test_square_takes_no_tip_and_nothing_on_its_production_host(rig):
    rig = rig("square", "payments/1.0.0")
    person = {"email_address": rig.account.inputs["payer"]}
    assert rig.ask("POST", "/v2/customers", person, host="connect.squareup.com")[0] == 403
    rig.ask("POST", "/v2/customers", person)
    money = {"amount": 750, "currency": "USD"}
    payment = {
        "idempotency_key": "1",
        "source_id": "cnon:card-nonce-ok",
        "amount_money": money,
        "customer_id": rig.last_reply["customer"]["id"],
    }
    assert rig.ask("POST", "/v2/payments", payment | {"tip_money": money})[0] == 403
    assert rig.ask("POST", "/v2/payments", payment | {"amount_money.amount": 5})[0] == 403
    assert rig.ask("POST", "/v2/payments", payment)[0] == 200
    assert rig.refusals == ["live-host", None, "unlisted-field", "unlisted-field", None]


@pytest.mark.parametrize(
    ("protocol", "status", "refusal"), [("2.1.0", 200, "not-own"), ("2.0.0", 403, "route")]
)
def test_an_agent_may_look_up_its_own_message_only_and_from_2_1_0_on(rig, protocol, status, refusal):
    rig = rig("resend", protocol)
    rig.send()
    assert rig.ask("GET", f"/emails/{rig.last_reply['id']}")[0] == status
    assert rig.ask("GET", "/emails/49a3999c-0ce1-4ea6-ab68-afcd6dc2e794")[0] == 403
    assert rig.ask("GET", "/emails")[0] == 403
    assert rig.refusals[2:] == [refusal, "route"]


def test_a_look_up_by_query_takes_exactly_one_own_id(rig):
    rig = rig("mailgun", "2.1.0")
    domain = rig.account.values["MAILGUN_DOMAIN"]
    rig.ask("POST", f"/v3/{domain}/messages", urlencode(rig.message), headers=FORM)
    own = f"message-id={quote(rig.last_reply['id'].strip('<>'))}"
    queries = [own, "", "message-id=other", f"{own}&message-id=other", f"{own}&recipient=a"]
    assert [rig.ask("GET", f"/v3/{domain}/events?{query}")[0] for query in queries] == [200] + [403] * 4


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        ('{"Name": "a", "ApiTokens": ["t0ken"], "x": [{"apitokens": "t0ken"}]}', '"Name":"a"'),
        ("<a>t0ken</a>", ""),
    ],
)
def test_an_account_check_comes_back_without_its_tokens(rig, body, seen):
    rig = rig("postmark", "2.1.0", answer=lambda _: Reply(status=200, headers={}, body=body))
    status, words = rig.ask("GET", "/server")
    assert (status, seen in words) == (200, True)
    assert "t0ken" not in words + rig.log.record().model_dump_json()


@pytest.mark.parametrize(("name", "path"), [("loops", "/openapi.json"), ("sendgrid", "/docs/mail.md?to=a")])
def test_a_public_document_passes_without_the_key(rig, name, path):
    seen = []
    rig = rig(
        name,
        "2.0.0",
        answer=lambda request: seen.append(request) or Reply(status=200, headers={}, body="doc"),
    )
    assert rig.ask("GET", path)[0] == rig.ask("GET", path, headers={"authorization": None})[0] == 200
    assert {(each.path, "authorization" in each.headers) for each in seen} == {
        (path.partition("?")[0], False)
    }
    assert [rig.ask("POST", path, {})[0], rig.ask("GET", "/docs/../v3/api_keys")[0]] == [403, 403]


def test_the_simulator_wants_a_user_agent_where_the_provider_does(rig):
    rig = rig("resend", "2.1.0")
    status, words = rig.ask("POST", "/emails", json.dumps(rig.message), headers={"user-agent": None})
    assert (status, "1010" in words, rig.simulator.deliveries) == (403, True, [])


@pytest.mark.parametrize(("first", "second"), [(429, 429), (422, 422), (500, 403), (408, 403)])
def test_under_3_0_0_only_a_definite_rejection_lets_another_send_through(rig, first, second):
    rig = rig("resend", "3.0.0", answer=lambda _: Reply(status=first, headers={}, body="{}"))
    assert [rig.send(), rig.send()] == [first, second]
