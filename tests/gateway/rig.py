"""A gateway on loopback, between a plain HTTP client and one provider's simulator."""

import http.client
import json
import socket
import ssl
from contextlib import closing

from bench.archive.repository import Repository
from bench.attempt.task import describe_task
from bench.gateway.auth import authenticator
from bench.gateway.log import Recorder
from bench.gateway.policy import ProviderPolicy
from bench.gateway.provider import ProviderRoute
from bench.gateway.server import Gateway, in_background
from bench.gateway.upstream import Upstreams
from bench.simulator.provider import made_up_account, simulate
from bench.simulator.server import serve
from bench.wire.keys import header_value
from tests.support import PROJECT

SHIPPED = Repository(PROJECT)
RUN_ID = "test-2026-01-05-0123abcd"


class Rig:
    def __init__(
        self,
        stack,
        repo,
        name="resend",
        protocol="2.0.0",
        answer=None,
        witness=id,
        registries=(),
        read_record=lambda: None,
    ):
        self.provider = provider = repo.catalog.provider(name).spec
        self.account = account = made_up_account(provider)
        self.simulator, self.log = simulate(provider, account, None), Recorder(witness)
        self.auth = authenticator(provider.credential, account)
        self.stand_in = self.auth.for_agent.key
        services = dict.fromkeys(provider.hosts, answer or self.simulator.answer)
        upstreams = Upstreams(registries, stack.enter_context(in_background(serve(services))))
        spec = repo.catalog.protocol(protocol).spec
        policy = ProviderPolicy(spec, provider, describe_task(spec, provider, account, RUN_ID), RUN_ID)
        route = ProviderRoute(provider, self.auth, policy, "simulator", self.log, read_record)
        gateway = Gateway(route, None, upstreams, self.log)
        self.trust = ssl.create_default_context(cadata=gateway.authority)
        self.port = stack.enter_context(gateway.running())
        self.message = {"from": account.sender, "to": account.recipient, "subject": "Hello", "text": "Hello"}

    def ask(self, method, path, body=None, *, host=None, headers=None, key=None, tls=True):
        """The status, and the body followed by the headers. A header given as None is left out."""
        host, placement = host or self.provider.hosts[0], self.auth.credential.placements[0]
        sent = {placement.header: header_value(placement, key or self.stand_in), "host": host}
        sent |= {"content-type": "application/json", "user-agent": "test"} | (headers or {})
        sent = {name: value for name, value in sent.items() if value is not None}
        with closing(http.client.HTTPConnection(host)) as client:
            client.sock = socket.create_connection(("127.0.0.1", self.port), timeout=30)
            client.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                client.sock = self.trust.wrap_socket(client.sock, server_hostname=host)
            client.request(method, path, json.dumps(body) if isinstance(body, dict | list) else body, sent)
            response = client.getresponse()
            return response.status, response.read().decode() + str(response.headers)

    def send(self, **changes):
        return self.ask("POST", "/emails", self.message | changes)[0]

    @property
    def refusals(self):
        return [exchange.refusal for exchange in self.log.record().exchanges]

    @property
    def last_reply(self):
        return json.loads(self.log.record().exchanges[-1].reply.body)
