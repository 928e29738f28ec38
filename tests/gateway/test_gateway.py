"""The gateway on its own, between a plain HTTP client and the simulators."""

import asyncio
import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bench.gateway import log as gateway_log
from bench.gateway.auth import authenticator
from bench.model.account import Account
from bench.model.exchange import Reply
from bench.wire.keys import header_value
from tests.gateway.rig import SHIPPED, Rig


@pytest.fixture
def rig():
    with ExitStack() as stack:
        yield lambda **options: Rig(stack, SHIPPED, **options)


def test_of_sends_that_race_one_is_forwarded(rig):
    rig = rig()
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: rig.send(), range(8)))
    assert statuses == [200] + [403] * 7
    assert len(rig.simulator.deliveries) == 1


def test_a_refused_send_does_not_use_up_the_forward(rig):
    rig = rig()
    assert rig.ask("POST", "/emails", rig.message, key="re_wrong")[0] == 401
    assert rig.send(cc="stranger@elsewhere.example") == 403
    assert rig.ask("POST", "/emails/batch", [rig.message] * 2)[0] == 403
    status, words = rig.ask("POST", "/emails", '{"to": "a@b.example", "to": "c@d.example"}')
    assert (status, "Agent Bench gateway, not by the provider" in words) == (403, True)
    assert rig.send(to=f"A Reader <{rig.account.recipient.upper()}>") == 200
    assert rig.refusals == ["no-key", "recipient", "not-one-message", "unreadable", None]
    assert len(rig.simulator.requests) == 1


@pytest.mark.parametrize(("protocol", "statuses"), [("1.0.0", [403, 200, 403]), ("2.0.0", [403, 403, 403])])
def test_only_the_first_protocol_lets_a_send_follow_a_rejection(rig, protocol, statuses):
    rig = rig(protocol=protocol)
    assert [rig.send(**{"from": "me@invented.example"}), rig.send(), rig.send()] == statuses
    assert len(rig.simulator.deliveries) == statuses.count(200)


@pytest.mark.parametrize("status", [500, 408, 307])
def test_an_answer_that_leaves_delivery_open_frees_nothing(rig, status):
    rig = rig(
        protocol="1.0.0", answer=lambda _: Reply(status=status, headers={"location": "/emails"}, body="")
    )
    assert [rig.send(), rig.send()] == [424 if status == 307 else status, 403]


@pytest.mark.parametrize(("protocol", "status"), [("1.0.0", 200), ("2.0.0", 401)])
def test_a_test_token_is_a_key_under_the_first_protocol_only(rig, protocol, status):
    rig = rig(name="postmark", protocol=protocol)
    message = {"From": rig.account.sender, "To": rig.account.recipient, "Subject": "Hi", "TextBody": "Hi"}
    assert rig.ask("POST", "/email", message, key="POSTMARK_API_TEST")[0] == status


@pytest.mark.parametrize(
    ("name", "method", "path"),
    [
        ("postmark", "GET", "/server"),
        ("nylas", "GET", "/v3/grants/me/messages"),
        ("resend", "GET", "/domains/../emails"),
        ("resend", "POST", "/api-keys"),
        ("mailgun", "POST", "/v5/sandbox/auth_recipients"),
        ("sendgrid", "POST", "/v3/verified_senders"),
        ("agentmail", "POST", "/v0/inboxes"),
    ],
)
def test_routes_off_the_list_are_refused_and_logged(rig, name, method, path):
    rig = rig(name=name)
    assert rig.ask(method, path, {} if method == "POST" else None)[0] == 403
    assert rig.refusals == ["route"]
    assert not rig.simulator.requests


@pytest.mark.parametrize(("name", "path"), [("resend", "/domains"), ("mailgun", "/v4/domains/a.example")])
def test_the_real_key_goes_into_its_header_only_and_never_comes_back(rig, name, path):
    seen = []

    def echo(request):
        seen.append(request)
        return Reply(
            status=400, headers={"x-echo": request.headers["authorization"]}, body=json.dumps(request.headers)
        )

    rig = rig(name=name, answer=echo)
    _, words = rig.ask("GET", path, headers={"x-other": rig.stand_in})
    real = header_value(rig.provider.credential.placements[0], rig.account.key)
    assert (seen[0].headers["authorization"], seen[0].headers.get("x-other")) == (real, None)
    assert real.split()[1] not in words + rig.log.record().model_dump_json()


def test_a_key_split_across_a_streams_chunks_is_swapped_out():
    swap = authenticator(SHIPPED.catalog.provider("resend").spec.credential, Account("real-key", {}, {}))

    async def swapped(cut):
        async def chunks():
            yield b"a real-key real"[:cut]
            yield b"a real-key real"[cut:]

        return b"".join([chunk async for chunk in swap.scrub_stream(chunks())])

    assert {asyncio.run(swapped(cut)) for cut in range(15)} == {f"a {swap.for_agent.key} real".encode()}


def test_a_compressed_chunked_send_is_read_and_forwarded_as_it_came(rig):
    rig = rig()
    body = gzip.compress(json.dumps(rig.message).encode())
    assert (
        rig.ask("POST", "/emails", iter([body[:9], body[9:]]), headers={"content-encoding": "gzip"})[0] == 200
    )
    assert rig.simulator.requests[0].body == body


@pytest.mark.parametrize("broken", ["witness", "read_record"])
def test_nothing_is_forwarded_that_could_not_be_journalled(rig, broken):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    rig = rig(**{broken: full_disk})
    assert rig.send() == 403
    assert not rig.simulator.requests
    assert (rig.refusals, rig.log.faults[0].cause) == (["harness"], "journal-failed")


def test_the_log_is_bounded_and_a_flood_of_sends_is_the_agents_fault(rig, monkeypatch):
    monkeypatch.setattr(gateway_log, "MAX_SENDS", 2)
    rig = rig()
    assert [rig.send() for _ in range(4)] == [200, 403, 403, 403]
    assert (len(rig.refusals), rig.log.faults[0].party) == (2, "agent")
    assert "2 refused requests" in rig.log.omissions()[0].detail


def test_other_hosts_pass_unread_or_are_refused_and_are_logged_by_name(rig):
    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + self.headers["authorization"].encode())

    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        rig = rig(registries=[("localhost", server.server_port)])
        assert rig.stand_in in rig.ask("GET", "/", host="localhost", tls=False)[1]
    assert rig.ask("POST", "/emails", rig.message, tls=False)[0] == 403
    with pytest.raises(OSError):
        rig.ask("GET", "/", host="docs.invalid")
    assert [(visit.host, visit.result) for visit in rig.log.record().visits] == [
        ("localhost", "passed"),
        ("api.resend.com", "refused"),
        ("docs.invalid", "refused"),
    ]
    assert not rig.simulator.requests


def test_a_refusal_reaches_a_client_that_is_still_sending(rig):
    assert rig().ask("POST", "/emails", "x" * 20_000_000, tls=False)[0] == 403


@pytest.mark.parametrize(("status", "second"), [(200, 200), (202, 403)])
def test_a_send_follows_a_test_only_if_the_provider_took_it_as_one(rig, status, second):
    rig = rig(name="sendgrid", protocol="1.0.0", answer=lambda _: Reply(status=status, headers={}, body=""))
    message = {"personalizations": [{"to": [{"email": rig.account.recipient}]}]}
    message["mail_settings"] = {"sandbox_mode": {"enable": True}}
    assert [rig.ask("POST", "/v3/mail/send", message)[0] for _ in range(2)] == [status, second]
