"""An open job's requests to the operator's own server."""

import gzip
import json
import random
import socket
import ssl
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest
from aiohttp import web

from bench.evidence.exchanges import export_requests
from bench.evidence.redactor import Redactor
from bench.gateway import open_route, upstream
from bench.gateway.own_server import parse_server
from bench.gateway.server import in_background, listening, new_identity
from bench.model.errors import BenchError
from bench.model.exchange import KEPT_BYTES, GatewayLog
from bench.model.parsing import dump_record
from bench.sanitizer.private import Private
from bench.sanitizer.replace import Sanitizer
from tests.gateway.open_rig import HOST, KEY, OpenRig, provider_with
from tests.gateway.rig import SHIPPED


@pytest.fixture
def provider():
    return provider_with(SHIPPED, placements=[{"header": "x-key"}], secret_fields=["sha1", "X-Secret"])


@pytest.fixture
def rig(provider):
    with ExitStack() as stack:
        yield lambda *answer, **options: OpenRig(stack, provider, *answer, **options)


def test_every_request_is_forwarded_as_it_is_and_recorded(rig):
    kept, data = [], random.Random(1).randbytes(6_000_000)
    rig = rig(lambda request, _: {"body": request.body or data}, witness=kept.append)
    keyed = {"x-key": rig.agent.key, "x-custom": "1"}
    assert rig.ask("/a%2Fb?x=1&x=2", keyed, "PUT", iter([data[:9], data[9:]])).body == data
    assert rig.ask("/a", keyed, "HEAD").headers["content-length"] == str(len(data))
    assert rig.ask("/a", {}, "DELETE").status == 200
    assert [(each.method, each.path, each.headers.get("x-key")) for each in rig.seen] == [
        ("PUT", "/a%2Fb?x=1&x=2", KEY),
        ("HEAD", "/a", KEY),
        ("DELETE", "/a", None),
    ]
    assert rig.seen[0].headers["x-custom"] == "1"
    first = rig.log.exchanges[1]
    assert (first.upstream, first.sent_bytes, first.reply_bytes) == ("server", len(data), len(data))
    assert len(first.body) <= KEPT_BYTES and first in kept


@pytest.mark.parametrize("base", ["", "/git"])
def test_the_servers_address_is_replaced_so_that_its_links_work(rig, base):
    def answer(request, url):
        own, alias = url + base, url.replace("127.0.0.1", "localhost") + base
        links = [f"{own}/a", f"{alias}/b", f"next={quote(own + '/c', safe='')}", f"{url}1/other-port"]
        body = gzip.compress((json.dumps(links) + own.replace("/", "\\/")).encode())
        headers = {
            "location": f"{own}/moved",
            "link": f'<http://172.17.0.2:3000/p?page=2>; rel="next", <{base}/q>',
        }
        headers |= {"content-encoding": "gzip", "set-cookie": "session=1"}
        return {"status": 307, "body": body, "headers": headers}

    rig = rig(answer, base=base)
    reply = rig.ask("/start")
    links = [
        f"https://{HOST}/a",
        f"https://{HOST}/b",
        f"next=https%3A%2F%2F{HOST}%2Fc",
        f"{rig.url}1/other-port",
    ]
    assert reply.body.decode() == json.dumps(links) + f"https:\\/\\/{HOST}"
    assert (reply.status, reply.headers["location"]) == (307, f"https://{HOST}/moved")
    assert reply.headers["link"] == f'<https://{HOST}/p?page=2>; rel="next", </q>'
    assert "set-cookie" not in reply.headers
    assert rig.seen[0].path == f"{base}/start"
    assert rig.client.ask("GET", "/start").body == reply.body.decode()


@pytest.mark.parametrize(
    ("url", "text", "shown"),
    [
        (
            "https://git.corp.test",
            "https://git.corp.test/a git@git.corp.test:b",
            f"https://{HOST}/a git@{HOST}:b",
        ),
        ("http://10.1.2.3:81", "ssh://10.1.2.3:22/a 10.1.2.30", f"ssh://{HOST}/a 10.1.2.30"),
        ("http://gitea", "http://gitea/a gitea http://gitea:9/", f"https://{HOST}/a gitea http://gitea:9/"),
        (
            "https://acme.example",
            f"https://acme.example/a {HOST} a@acme.example",
            f"https://{HOST}/a {HOST} a@acme.example",
        ),
    ],
)
def test_a_name_is_replaced_only_where_it_means_the_server(provider, monkeypatch, url, text, shown):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [])
    assert parse_server(url).disguised(text.encode(), provider, HOST).decode() == shown


@pytest.mark.parametrize(
    "body",
    [
        '{"tokens": [{"sha1": "s3cr3t-0123456789", "url": "/x?t=s3cr3t-0123456789"}], "name": "kept"}',
        '{"sha1": {"a": ["s3cr3t-0123456789"]}, "name": "kept"}',
        "<a><sha1>s3cr3t-0123456789</sha1><name>kept</name></a>",
        "name=kept&sha1=s3cr3t-0123456789",
    ],
)
def test_a_secret_field_reaches_only_the_harness(rig, body):
    rig = rig(lambda *_: {"text": body, "headers": {"x-secret": "s3cr3t"}})
    reply, own = rig.ask(), rig.client.ask("GET", "/")
    assert reply.body.decode() == body.replace("s3cr3t-0123456789", "[secret]")
    assert own.body == body
    assert "s3cr3t" not in f"{reply.headers}{rig.logged}{rig.client.public(own)}"


def test_past_each_limit_the_agent_is_told_which(rig, monkeypatch):
    monkeypatch.setattr(open_route, "MAX_REQUESTS", 4)
    monkeypatch.setattr(open_route, "MAX_BODY_BYTES", 2**20)
    rig = rig(lambda *_: {"body": bytes(2**20 + 1)}, base="/git")
    replies = [
        rig.ask("/a", {}, "PUT", bytes(2**20 + 1)),
        rig.ask("/a"),
        rig.ask("/%2e%2e/admin"),
        rig.ask("/a", {"x-key": rig.agent.key}, "POST", rig.agent.key),
        rig.ask("/a"),
    ]
    assert [reply.status for reply in replies] == [413, 424, 403, 403, 403]
    for reply, words in zip(
        replies, ["at most 1 MB", "limit of 1 MB", "`..`", "the key", "at most 4"], strict=True
    ):
        assert words in reply.json()["message"]
    assert (len(rig.seen), rig.log.faults) == (1, [])


def test_nothing_else_on_the_servers_network_is_reached(rig):
    rig = rig()
    with pytest.raises(ssl.SSLError):
        rig.connect("localhost")
    assert rig.ask("/", {"host": rig.url.removeprefix("http://")}).status == 421
    assert [visit.result for visit in rig.log.record().visits] == ["refused"]
    assert not rig.seen


def test_a_server_that_is_down_is_the_harnesss_fault_and_is_not_named(rig):
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        rig = rig(url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        reply = rig.ask()
        with pytest.raises(ConnectionError, match="The server did not answer: no connection"):
            rig.client.ask("GET", "/")
    assert (reply.status, rig.log.faults[0].party) == (424, "harness")
    assert "127.0.0.1" not in f"{reply.body}{rig.logged}{rig.log.faults}"


def test_a_server_over_https_must_be_trusted(rig, monkeypatch):
    async def answer(_):
        return web.Response(text="Hello")

    authority, identity = new_identity(["localhost"])
    with in_background(listening(answer, identity)) as port:
        with pytest.raises(ConnectionError, match="SSL_CERT_FILE"):
            rig(url=f"https://localhost:{port}").client.ask("GET", "/")
        monkeypatch.setattr(upstream, "public_trust", lambda: ssl.create_default_context(cadata=authority))
        assert rig(url=f"https://localhost:{port}").ask().body == b"Hello"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("localhost:3000", "starts with http"),
        ("http://[", "not a URL"),
        ("http://me:hunter2@localhost", "usual variable"),
        ("http://8.8.8.8", "plain HTTP"),
        ("http://134744072", "not a URL"),
    ],
)
def test_a_wrong_address_is_refused_without_being_quoted(typed, words):
    with pytest.raises(BenchError, match=words) as error:
        parse_server(typed)
    assert typed not in str(error.value)


def test_a_client_that_does_not_trust_the_gateway_is_the_harnesss_fault_unless_another_got_through(provider):
    for gets_through in (False, True):
        with ExitStack() as stack:
            rig = OpenRig(stack, provider)
            trust, rig.trust = rig.trust, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            with pytest.raises(ssl.SSLCertVerificationError):
                rig.ask()
            rig.trust = trust
            rig.ask("/", {} if gets_through else {"x-wrong": rig.agent.key})
        assert [fault.cause for fault in rig.log.faults] == ([] if gets_through else ["untrusted-gateway"])


def test_thousands_of_requests_fit_a_bundle_and_no_cut_shows_part_of_a_value(rig):
    address = "jane.doe@acme-corp.example"
    text = f"{address} {'filler ' * 840}" + f"{address} " * 999
    rig = rig(lambda request, _: {"status": 200 if request.method == "GET" else 422, "text": text})
    rig.ask("/a"), rig.ask("/b", {}, "POST", "{}")
    good, bad = rig.log.record().exchanges
    exchanges = [(bad if n == 1999 else good).model_copy(update={"number": n}) for n in range(1, 2001)]
    redactor = Redactor(Sanitizer([Private(address, "address", "a")]))
    listed = export_requests(exchanges, redactor, "request", 1_500_000)
    assert [each.number for each in listed] == list(range(1, 2001))
    assert (listed[1998].body, listed[1997].reply.body) == ("{}", "")
    stored = dump_record(GatewayLog(exchanges=listed))
    assert len(stored) < 1_500_000 and b"jane" not in stored
    assert len(export_requests(exchanges, redactor, "request", 100_000)) < 200
    assert any("of 2,000 are listed" in each.detail for each in redactor.omissions)


def test_wherever_the_log_cuts_a_value_no_part_of_it_is_published(rig):
    address = "jane.doe@corp-" + "w" * 40 + ".example"
    rig = rig(lambda request, _: {"body": request.body})
    for shift in range(0, len(address), 5):
        # Its pseudonym is so short that the end of the cut text comes within what a bundle shows.
        text = "." * shift + f"{address}," * 200
        rig.ask(f"/?{text[:8000]}", {"user-agent": text[:8000]}, "POST", text)
    redactor = Redactor(Sanitizer([Private(address, "address", "recipient@b.invalid")]))
    listed = export_requests(rig.log.record().exchanges, redactor, "request", 1_500_000)
    assert all("recipient@b.invalid" in each.body and "jan" not in each.model_dump_json() for each in listed)


def test_a_compressed_file_keeps_its_bytes_unless_it_holds_a_secret(rig):
    headers, file = {"content-encoding": "gzip"}, gzip.compress(b"A stored file")
    rig = rig(lambda request, _: {"status": int(request.path[1:]), "body": request.body, "headers": headers})
    whole, part = rig.ask("/200", {}, "PUT", file), rig.ask("/206", {}, "PUT", file[3:])
    secret = rig.ask("/200", {}, "PUT", gzip.compress(KEY.encode()))
    assert rig.ask("/200", {}, "PUT", file + gzip.compress(KEY.encode())).status == 424
    assert (whole.body, part.body, whole.headers["content-encoding"]) == (file, file[3:], "gzip")
    assert (secret.body.decode(), secret.headers["content-encoding"]) == (rig.agent.key, None)
    assert rig.log.exchanges[1].reply.body == "A stored file"
