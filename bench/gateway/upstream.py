"""The gateway's outward side: where it may connect, and HTTP to a provider or a model service."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

import aiohttp
import certifi
from aiohttp import web
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from bench.gateway.keys import KeySwap, header_value
from bench.model.exchange import Reply
from bench.model.provider import Credential
from bench.model.text import one_line
from bench.wire.http import HttpRequest

Address = tuple[str, int]

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV6_UNICAST = ipaddress.ip_network("2000::/3")

# Nylas waits up to 90 seconds for a mailbox.
REPLY_SECONDS = 100
MAX_REPLY_BYTES = 2 * 1024 * 1024
TRANSPORT_ERRORS = (aiohttp.ClientError, OSError, ValueError)

_PER_CONNECTION = {
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}
_NOT_RETURNED = {*_PER_CONNECTION, "content-encoding", "alt-svc"}


class Refused(OSError):
    """The address policy forbids this host."""


@dataclass(frozen=True)
class Simulators:
    """A loopback TLS server that stands in for the provider and the model service."""

    port: int
    trust: ssl.SSLContext


@dataclass(frozen=True)
class Upstreams:
    registry: Address | None
    """The operator's npm registry: the one host that may have a private address."""
    simulators: Simulators | None = None

    @property
    def kind(self) -> Literal["provider", "simulator"]:
        return "simulator" if self.simulators else "provider"

    async def locate_service(self, host: str) -> list[Address]:
        """For the provider's and the model's hosts."""
        if self.simulators:
            return [("127.0.0.1", self.simulators.port)]
        return await self.locate(host, 443)

    async def locate(self, host: str, port: int) -> list[Address]:
        """Resolves once, so that the address which was checked is the one connected to."""
        is_registry = (host, port) == self.registry
        if self.simulators and not is_registry:
            raise Refused("a rehearsal reaches only the package registry")
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = [(str(info[4][0]), port) for info in found]
        if not is_registry and not all(is_public(address) for address, _ in addresses):
            raise Refused(f"{host} has a private address")
        return addresses


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        # These carry an IPv4 address, which is where the packets end up.
        carried = address.ipv4_mapped or address.sixtofour
        if address in _NAT64:
            carried = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        if carried:
            return is_public(str(carried))
        if address not in _IPV6_UNICAST:
            return False
    return address.is_global and not address.is_multicast


class _Resolver(AbstractResolver):
    def __init__(self, upstreams: Upstreams) -> None:
        self._upstreams = upstreams

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=found_port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address, found_port in await self._upstreams.locate_service(host)
        ]

    async def close(self) -> None:
        pass


def open_session(upstreams: Upstreams) -> aiohttp.ClientSession:
    trust = upstreams.simulators.trust if upstreams.simulators else _public_trust()
    # A fresh connection each time: on a stale one, nobody could tell whether a send had arrived.
    connector = aiohttp.TCPConnector(resolver=_Resolver(upstreams), ssl=trust, force_close=True)
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("User-Agent", "Content-Type", "Accept"),
    )


async def receive(request: web.BaseRequest, limit: int) -> HttpRequest:
    """A body past the limit is kept to one byte more, which is enough to refuse it."""
    body = bytearray()
    async for chunk in request.content.iter_any():
        body += chunk[: limit + 1 - len(body)]
    headers = {name.lower(): ", ".join(request.headers.getall(name)) for name in request.headers}
    return HttpRequest(request.method, host_of(request), request.raw_path, headers, bytes(body))


def host_of(request: web.BaseRequest) -> str:
    return request.headers.get("host", "").lower().removesuffix(":443").rstrip(".")


async def open_request(
    session: aiohttp.ClientSession, request: HttpRequest, timeout: aiohttp.ClientTimeout
) -> aiohttp.ClientResponse:
    path, _, query = request.path.partition("?")
    headers = {name: value for name, value in request.headers.items() if name not in _PER_CONNECTION}
    return await session.request(
        request.method,
        URL.build(scheme="https", host=request.host, path=path, query_string=query, encoded=True),
        headers=headers | {"accept-encoding": "identity"},
        data=request.body or None,
        allow_redirects=False,
        timeout=timeout,
    )


async def ask(session: aiohttp.ClientSession, request: HttpRequest, swap: KeySwap) -> Reply:
    """The whole reply, without the real key. Raises one of TRANSPORT_ERRORS if there is none."""
    async with await open_request(session, request, aiohttp.ClientTimeout(total=REPLY_SECONDS)) as response:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise ValueError(f"the reply is over {MAX_REPLY_BYTES:,} bytes")
        text = swap.swap_out(bytes(body)).decode(errors="replace")
        return Reply(status=response.status, headers=returned_headers(response.headers, swap), body=text)


def look_up(
    upstreams: Upstreams, host: str, path: str, credential: Credential, key: str, headers: Mapping[str, str]
) -> Reply:
    """One GET with a real key, outside any attempt. Raises ConnectionError if there is no reply."""
    swap, placement = KeySwap(credential, key, "[key]"), credential.placements[0]
    sent = {"user-agent": "agent-bench", "accept": "application/json", **headers}
    request = HttpRequest(
        "GET", host, path, sent | {placement.header.lower(): header_value(placement, key)}, b""
    )

    async def get() -> Reply:
        async with open_session(upstreams) as session:
            return await ask(session, request, swap)

    try:
        return asyncio.run(get())
    except TRANSPORT_ERRORS as error:
        raise ConnectionError(f"{host} did not answer: {describe_failure(error, swap)}") from error


def returned_headers(headers: Mapping[str, str], swap: KeySwap) -> dict[str, str]:
    return {
        name.lower(): swap.swap_out_text(value)
        for name, value in headers.items()
        if name.lower() not in _NOT_RETURNED
    }


def refusal_response(status: int, reason: str) -> web.Response:
    """Says whose it is in each field where a provider's SDK looks for an error."""
    message = f"Refused by the Agent Bench gateway, not by the provider. {reason}"
    body = {"name": "gateway_refusal", "message": message, "Message": message, "error": {"message": message}}
    return web.json_response(body, status=status, headers={"x-agent-bench-gateway": "refused"})


def describe_failure(error: BaseException, swap: KeySwap) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"no connection could be made ({type(error.os_error).__name__})"
    return one_line(swap.swap_out_text(str(error))) or type(error).__name__


@cache
def _public_trust() -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Some builds of Python come with no authorities of their own.
    context.load_verify_locations(certifi.where())
    return context
