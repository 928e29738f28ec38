"""A gateway for an open job, between a plain HTTP client and a server on loopback."""

import http.client
import json
import socket
import ssl
from contextlib import asynccontextmanager, closing
from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bench.gateway.auth import authenticator
from bench.gateway.client import ApiClient
from bench.gateway.log import Recorder
from bench.gateway.open_route import MAX_BODY_BYTES, OpenRoute
from bench.gateway.own_server import parse_server
from bench.gateway.server import Gateway, in_background
from bench.gateway.upstream import Upstreams, receive
from bench.model.account import Account
from bench.model.credential import Credential

HOST = "api.acme.example"
KEY = "real/Key+0f3a9c1e7b5d2468"
VALUES = {"ACME_ID": "client-4711", "ACME_APP_KEY": "realSecond8d2e6f1a4c9b"}


def provider_with(repo, **credential):
    credential = Credential.model_validate({"variable": "ACME_KEY", "shape": "acme_{alnum:24}", **credential})
    return repo.catalog.provider("resend").spec.model_copy(
        update={"credential": credential, "hosts": (HOST,)}
    )


@asynccontextmanager
async def server_of(answer):
    """`answer` gets each request and the server's own URL, and returns the arguments of a response."""

    async def handle(client):
        return web.Response(**answer(await receive(client, MAX_BODY_BYTES), url))

    async with RawTestServer(handle) as server:
        url = f"http://127.0.0.1:{server.port}"
        yield url


class OpenRig:
    def __init__(self, stack, provider, answer=lambda *_: {}, *, url=None, base="", witness=id, account=None):
        self.seen, self.log = [], Recorder(witness)

        def watched(request, own_url):
            self.seen.append(request)
            return answer(request, own_url)

        self.url = url or stack.enter_context(in_background(server_of(watched)))
        account = account or Account(KEY, VALUES, {})
        self.auth = authenticator(provider.credential, account)
        self.agent = self.auth.for_agent
        upstreams = Upstreams(server=parse_server(self.url + base), web_is_open=True)
        self.client = ApiClient(provider, account, upstreams)
        route = OpenRoute(provider, self.auth, self.log)
        gateway = Gateway(route, None, upstreams, self.log)
        self.trust = ssl.create_default_context(cadata=gateway.authority)
        self.port = stack.enter_context(gateway.running())

    def connect(self, host=HOST):
        client = http.client.HTTPConnection(host)
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sock = self.trust.wrap_socket(plain, server_hostname=host)
        return client

    def ask(self, path="/", headers=None, method="GET", body=None):
        with closing(self.connect()) as client:
            client.request(method, path, body, headers or {})
            reply = client.getresponse()
            data = reply.read()
        return SimpleNamespace(
            status=reply.status, headers=reply.headers, body=data, json=lambda: json.loads(data)
        )

    @property
    def logged(self):
        return self.log.record().model_dump_json()
