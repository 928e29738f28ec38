"""Each way of authenticating, from an agent through the gateway to the simulator's own check."""

import base64
import json
import time
from contextlib import ExitStack
from urllib.parse import quote, urlencode

import botocore.auth
import pytest
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pydantic import ValidationError

from bench.model.account import Account
from bench.simulator.entrance import Entrance
from tests.gateway.open_rig import HOST, KEY, VALUES, OpenRig, provider_with
from tests.gateway.rig import SHIPPED

OAUTH = {"placements": [{"scheme": "bearer"}], "oauth": {"token_path": "/token", "client_id": "ACME_ID"}}
SIGV4 = {"sigv4": {"key_id": "ACME_ID", "service": "s3"}}
TWO = {"placements": [{"header": "X-Key"}], "second": {"header": "X-App", "variable": "ACME_APP_KEY"}}


@pytest.fixture
def rig():
    """The server admits what the simulator would, and repeats all that it got."""

    def start(credential, key=KEY):
        provider = provider_with(SHIPPED, **credential)
        entrance = Entrance(provider.credential, Account(KEY, VALUES, {}))

        def answer(request, _url):
            if reply := entrance.token_reply(request):
                return {"status": reply.status, "text": reply.body}
            echo = json.dumps([request.path, request.headers])
            return {"status": 200 if entrance.admits(request) else 401, "text": echo}

        return OpenRig(stack, provider, answer, account=Account(key, VALUES, {}))

    with ExitStack() as stack:
        yield start


def basic(user, password):
    return {"authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def token(rig, how="header"):
    fields, client = {"grant_type": "client_credentials"}, (VALUES["ACME_ID"], rig.agent.key)
    if how != "header":
        fields |= dict(zip(("client_id", "client_secret"), client, strict=True))
    body = json.dumps(fields) if how == "json" else urlencode(fields)
    granted = rig.ask("/token", basic(*client) if how == "header" else {}, "POST", body).json()
    return {"authorization": f"Bearer {granted['access_token']}"}


def signed(rig, path, signer=botocore.auth.S3SigV4Auth, secret=None, service="s3"):
    request = AWSRequest("GET", f"https://{HOST}{path}")
    signer(Credentials(VALUES["ACME_ID"], secret or rig.agent.key), service, "eu-west-1").add_auth(request)
    return request.url.removeprefix(f"https://{HOST}"), dict(request.headers)


WAYS = {
    "a prefix": (
        {"placements": [{"prefix": "token"}]},
        lambda r: ("/a", {"authorization": f"Token {r.agent.key}"}),
    ),
    "a prefix with =": (
        {"placements": [{"prefix": "Token token="}]},
        lambda r: ("/a", {"authorization": f"Token token={r.agent.key}"}),
    ),
    "basic": (
        {"placements": [{"scheme": "basic", "user": "{ACME_ID}"}]},
        lambda r: ("/a", basic(VALUES["ACME_ID"], r.agent.key)),
    ),
    "the query": ({"placements": [{"query": "key"}]}, lambda r: (f"/a?x=%2f&key={r.agent.key}&y", {})),
    "either, and both used": (
        {"placements": [{"header": "x-key"}, {"query": "key"}]},
        lambda r: (f"/a?key={r.agent.key}", {"x-key": r.agent.key}),
    ),
    "two headers": (TWO, lambda r: ("/a", {"x-key": r.agent.key, "x-app": r.agent.values["ACME_APP_KEY"]})),
    "oauth": (OAUTH, lambda r: ("/a", token(r))),
    "oauth by form": (OAUTH, lambda r: ("/a", token(r, "form"))),
    "oauth by json": (OAUTH, lambda r: ("/a", token(r, "json"))),
    "signed": (SIGV4, lambda r: signed(r, "/b/Zo%C3%AB%20a.txt?prefix=a%2Fb&acl")),
    "signed for another service": (
        SIGV4,
        lambda r: signed(r, "/v2/a%40b", botocore.auth.SigV4Auth, service="ses"),
    ),
    "presigned": (SIGV4, lambda r: signed(r, "/b/a%20b", botocore.auth.S3SigV4QueryAuth)),
}


@pytest.mark.parametrize("way", WAYS)
def test_no_stand_in_reaches_the_server_and_no_secret_the_agent_or_the_log(rig, way):
    credential, authenticate = WAYS[way]
    rig = rig(credential)
    reply = rig.ask(*authenticate(rig))
    assert reply.status == 200
    assert {each.key for each in rig.log.exchanges.values()} == {"key"}
    stand_ins = [value for value, _ in rig.auth.secrets(real=False)]
    assert not any(each in repr(rig.seen) for each in stand_ins)
    sent = "".join(each.path + each.body + repr(each.headers) for each in rig.log.exchanges.values())
    assert not any(each in sent for each in stand_ins)
    real = [KEY, quote(KEY, safe=""), VALUES["ACME_APP_KEY"]]
    if credential is not SIGV4 and "authorization" in rig.seen[-1].headers:
        real.append(rig.seen[-1].headers["authorization"].split()[-1])
    assert not any(each in reply.body.decode() + rig.logged for each in real)


@pytest.mark.parametrize("way", ["a prefix", "the query", "two headers", "oauth", "signed"])
def test_the_harness_authenticates_its_own_requests_and_sees_a_wrong_key(rig, way):
    assert rig(WAYS[way][0]).client.ask("PUT", "/b/Zoë a?x=1", b"{}").status == 200
    assert rig(WAYS[way][0], key="wrong-key-12345").client.ask("GET", "/a").status == 401
    checked = WAYS[way][0] | ({} if way == "oauth" else {"checked_by": "GET /me"})
    assert [rig(checked, key).client.rejects_key() for key in (KEY, "wrong-key-12345")] == [False, True]


def test_a_request_without_the_right_stand_ins_gets_no_real_secret(rig):
    two, s3, oauth = rig(TWO), rig(SIGV4), rig(OAUTH)
    assert two.ask("/a", {"x-key": two.agent.key}).status == 401
    assert two.ask("/a", {"authorization": f"Bearer {two.agent.key}"}).status == 401
    assert not two.seen
    assert s3.ask(*signed(s3, "/a", secret="another")).status == 401
    assert s3.ask("/other", signed(s3, "/a")[1]).status == 401
    assert (
        oauth.ask("/token", basic("client-4711", "guess"), "POST", "grant_type=client_credentials").status
        == 401
    )
    assert oauth.ask("/a", {"authorization": f"Bearer {oauth.agent.key}"}).status == 401
    assert {each.key for one in (two, s3, oauth) for each in one.log.exchanges.values()} == {"none"}


def test_a_token_expires_and_a_new_one_works(rig, monkeypatch):
    rig, now = rig(OAUTH), time.monotonic
    old = token(rig)
    assert rig.client.ask("GET", "/a").status == 200
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3601)
    assert [rig.ask("/a", each).status for each in (old, token(rig))] == [401, 200]
    assert rig.client.ask("GET", "/a").status == 200


def test_a_password_that_is_an_ordinary_word_garbles_no_reply(rig):
    rig = rig({"placements": [{"scheme": "basic", "user": "me"}]}, key="accept")
    reply = rig.ask("/a", basic("me", rig.agent.key) | {"accept": "*/*"})
    assert reply.json()[1]["accept"] == "*/*"
    assert reply.json()[1]["authorization"] == basic("me", rig.agent.key)["authorization"]
    assert rig.auth.secrets(real=True) == []


@pytest.mark.parametrize(
    ("credential", "words"),
    [
        ({}, "say where the key travels"),
        ({"placements": [{"header": "x-key", "query": "key"}]}, "give `query` alone"),
        ({"placements": [{"scheme": "bearer", "prefix": "token"}]}, "not both"),
        ({"placements": [{"prefix": "token {KEY}"}]}, "prefix"),
        (SIGV4 | {"placements": [{}]}, "leave out `placements`"),
        (OAUTH | TWO, "at most one"),
    ],
)
def test_a_credential_that_cannot_work_is_refused(credential, words):
    with pytest.raises(ValidationError, match=words):
        provider_with(SHIPPED, **credential)
