import asyncio
import socket
import ssl
from contextlib import ExitStack

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bench.gateway import upstream
from bench.gateway.addresses import Refused
from bench.gateway.client import ApiClient
from bench.gateway.docs import DraftDocs
from bench.gateway.server import in_background
from bench.gateway.upstream import Upstreams, open_streams, receive
from bench.model.exchange import Reply
from bench.simulator.provider import made_up_account
from bench.simulator.server import serve
from tests.gateway.rig import SHIPPED


def test_an_address_that_never_answers_does_not_hold_up_the_next(monkeypatch):
    monkeypatch.setattr(upstream, "_CONNECT_SECONDS", 5)

    async def connect(addresses):
        _, writer = await open_streams(addresses)
        writer.close()
        return writer.get_extra_info("peername")

    with ExitStack() as stack:
        dead = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        alive = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        for _ in range(3):  # With its queue full, the first drops every further handshake.
            filler = stack.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(dead.getsockname())
        assert asyncio.run(connect([dead.getsockname(), alive.getsockname()])) == alive.getsockname()


@pytest.mark.parametrize(
    ("address", "words"), [("198.18.0.7", "fake-IP mode"), ("127.0.0.1", "private address")]
)
def test_a_refused_address_comes_with_its_reason(monkeypatch, address, words):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(socket.AF_INET, 1, 6, "", (address, 443))])
    monkeypatch.setattr(socket.socket, "connect", None)
    provider = SHIPPED.catalog.provider("resend").spec
    with pytest.raises(ConnectionError, match=words):
        ApiClient(provider, made_up_account(provider), Upstreams()).ask("GET", "/")


def test_a_lab_attempt_simulates_the_provider_alone_and_a_closed_web_stays_closed():
    simulators = upstream.Simulators(1, ssl.create_default_context())
    lab = Upstreams((), simulators, lab=True)
    assert (lab.kind, lab.for_model.simulators) == ("simulator", None)
    assert Upstreams((), simulators).for_model.simulators == simulators
    with pytest.raises(Refused, match="only the package registry"):
        asyncio.run(lab.for_model.locate("docs.acme.example", 443))


def test_the_other_pages_of_a_host_with_a_draft_pass_through(monkeypatch):
    def real_site(request):
        return Reply(status=200 if request.path == "/pricing?x=1" else 404, headers={}, body="The real page")

    docs = DraftDocs({"docs.acme.example": {"send.md": b"The draft"}}, Upstreams((), web_is_open=True))

    async def handle(client):
        request = await receive(client, 1000)
        draft = docs.draft(request)
        return await docs.pass_through(client, request) if draft is None else draft

    async def read(*paths):
        async with (
            RawTestServer(handle) as server,
            aiohttp.ClientSession(headers={"host": "docs.acme.example"}) as client,
        ):
            return [await (await client.get(server.make_url(path))).text() for path in paths]

    with in_background(serve({"docs.acme.example": real_site})) as site:
        monkeypatch.setattr(upstream, "public_trust", lambda: site.trust)
        monkeypatch.setattr(Upstreams, "_resolve", lambda *_: asyncio.sleep(0, [("127.0.0.1", site.port)]))
        assert asyncio.run(read("/send", "/pricing?x=1", "/old")) == [
            "The draft",
            "The real page",
            "The real page",
        ]
    assert [(page.path, page.status, page.draft) for page in docs.requests()] == [
        ("/send", 200, True),
        ("/pricing", 200, False),
        ("/old", 404, False),
    ]


def test_a_put_whose_reply_is_lost_is_not_repeated():
    arrived = []

    async def hang_up(client):
        arrived.append(client.method)
        client.transport.abort()
        return web.Response()

    async def put():
        async with RawTestServer(hang_up) as server, upstream.open_session(Upstreams()) as session:
            await session.put(server.make_url("/send"), data=b"{}")

    with pytest.raises(aiohttp.ClientError):
        asyncio.run(put())
    assert arrived == ["PUT"]
