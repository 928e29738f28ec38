"""Sends a state file's requests to the operator's server."""

import hashlib
import threading
import time
from collections.abc import Sequence

import aiohttp
from pydantic import JsonValue

from bench.gateway.client import ApiClient
from bench.gateway.own_server import parse_server
from bench.gateway.upstream import Upstreams
from bench.model.account import Account
from bench.model.base import Format, Stored
from bench.model.errors import BenchError
from bench.model.exchange import Reply
from bench.model.provider import Provider, ProviderRef
from bench.model.state_file import SeedRequest, StateRequest, Values
from bench.model.text import one_line
from bench.wire.state import can_fill, is_true, kept, request_body, request_headers, request_path

_POLL_SECONDS = 0.5


class ServerFailure(BenchError):
    """A seed, a read-back or a teardown failed. That is never the agent's failure."""

    def __init__(self, words: str, reply: Reply | None = None) -> None:
        super().__init__(words + (f" It said: {one_line(reply.body, 200)}" if reply and reply.body else ""))
        self.public = words
        """Without what the server said, which is not sanitized."""


class PendingTeardown(Stored):
    """All that it takes to remove a seed, kept under `.bench/seeds/` until that is done."""

    format: Format = 3
    server: str
    provider: ProviderRef
    key_sha256: str
    requests: tuple[SeedRequest, ...]
    values: dict[str, JsonValue]


def key_digest(seed: str, key: str) -> str:
    return hashlib.sha256(f"{seed} {key}".encode()).hexdigest()


def answered(request: StateRequest, reply: Reply) -> str:
    return f"the server answered {request.method} {request.path} with {reply.status}."


class StateClient:
    def __init__(
        self, provider: Provider, account: Account, server: str, stop: threading.Event | None = None
    ) -> None:
        self.api = ApiClient(provider, account, Upstreams(server=parse_server(server)))
        self._stop = stop or threading.Event()
        self.may_have_written = False
        """False while every request was refused, or never got through."""

    def send(self, request: StateRequest, values: Values) -> Reply:
        """The last reply, whether or not `until` came to hold."""
        give_up = time.monotonic() + request.seconds
        # A slash in a value may part `owner/name`, or belong to a name such as `release/1.0`.
        paths = dict.fromkeys(request_path(request, values, safe=safe) for safe in ("/", ""))
        while not self._stop.is_set():
            for path in paths:
                if (reply := self._ask(request, path, values)).status != 404:
                    break
            if not request.until or is_true(request.until, reply, values) or time.monotonic() > give_up:
                return reply
            self._stop.wait(_POLL_SECONDS)
        raise ServerFailure("The run was interrupted.")

    def tear_down(self, requests: Sequence[SeedRequest], known: Values) -> None:
        """A request is left out if it needs what was never made. One that fails does not stop the rest."""
        values, failures = dict(known), []
        for request, number in ((each, n + 1) for each in requests for n in range(each.repeat)):
            values["n"] = str(number)
            if can_fill(request, values):
                reply = self.send(request, values)
                values |= kept(request, reply, values)
                if reply.status >= 300 and reply.status not in (404, 410):
                    words = f"The teardown failed: {answered(request, reply)}"
                    failures.append(ServerFailure(words, self.api.public(reply)))
        if failures:
            raise failures[0]

    def _ask(self, request: StateRequest, path: str, values: Values) -> Reply:
        body = request_body(request, values).encode(errors="replace")
        try:
            reply = self.api.ask(request.method, path, body, request_headers(request, values))
        except ConnectionError as error:
            self.may_have_written |= not isinstance(error.__cause__, aiohttp.ClientConnectorError)
            raise ServerFailure(f"{error}. Check that it runs, and the address in --server.") from error
        self.may_have_written |= not 400 <= reply.status < 500
        return reply
