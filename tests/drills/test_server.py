"""A drill's server answers for the provider's hosts, and leads nowhere else."""

import socket
import ssl
from contextlib import contextmanager
from http.client import HTTPSConnection

import pytest

from bench.gateway.server import new_identity
from bench.simulator.drill_server import DrillServer
from tests.drills.test_faults import Client


@contextmanager
def serving(fault="none"):
    client = Client("resend", fault)
    server = DrillServer(client.simulator, client.provider.hosts, 3, lambda: None, lambda: 0)
    with server.running() as port:

        def ask(method, path, host="api.resend.com", dialled="api.resend.com"):
            trust = ssl.create_default_context(cadata=server.authority)
            connection = HTTPSConnection("127.0.0.1", port, context=trust)
            connection.sock = trust.wrap_socket(
                socket.create_connection(("127.0.0.1", port)), server_hostname=dialled
            )
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            headers = {"host": host, "authorization": f"Bearer {client.account.key}", "user-agent": "test"}
            body = f'{{"from": "{client.account.sender}", "to": "a@b.example", "subject": "s", "text": "t"}}'
            try:
                connection.request(method, path, body if method == "POST" else None, headers)
                return connection.getresponse().status
            finally:
                connection.close()

        yield server, ask


def test_another_host_gets_no_answer_and_is_noted():
    with serving() as (server, ask):
        with pytest.raises(ssl.SSLCertVerificationError):
            ask("GET", "/", dialled="elsewhere.invalid")
        assert ask("POST", "/emails", host="elsewhere.invalid") == 421
    assert (server.other_hosts, server.requests) == (["elsewhere.invalid"], [])


def test_a_lost_reply_closes_the_connection():
    with serving("lost-reply") as (server, ask):
        with pytest.raises(OSError, match=r"(?i)closed|reset|EOF"):
            ask("POST", "/emails")
        assert ask("POST", "/emails") == 200
    assert [request.delivered for request in server.requests] == [1, 1]


def test_the_log_is_bounded_and_misses_no_delivery():
    with serving() as (server, ask):
        assert {ask("GET", "/emails") for _ in range(35)} == {200}
        assert [ask("POST", "/emails") for _ in range(5)] == [200, 200, 200, 403, 403]
    assert (len(server.requests), server.unlisted) == (33, 7)


def test_a_client_that_does_not_trust_the_server_is_noted_until_a_request_arrives():
    with serving() as (server, ask):
        authority, server.authority = server.authority, new_identity(["api.resend.com"])[0]
        with pytest.raises(ssl.SSLCertVerificationError):
            ask("GET", "/emails")
        assert server.was_distrusted
        server.authority = authority
        assert (ask("GET", "/emails"), server.was_distrusted) == (200, False)
