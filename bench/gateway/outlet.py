"""Sends a request on to the provider, its simulator or the operator's server, and cleans the reply."""

import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from bench.gateway.auth import Authenticator
from bench.gateway.auth.base import SECRET, addressed
from bench.gateway.own_server import Server
from bench.gateway.upstream import MAX_REPLY_BYTES, describe_failure, open_request, returned_headers
from bench.model.exchange import Reply
from bench.model.provider import Provider
from bench.wire.http import HttpRequest

# Nylas waits up to 90 seconds for a mailbox.
REPLY_SECONDS = 100
OVER_THE_LIMIT = "over the gateway's limit"
"""In the words for a reply that was given up for its size, which is no fault of the server's."""
_LINKS = ("location", "content-location", "link")


@dataclass(frozen=True)
class RawReply:
    status: int
    headers: dict[str, str]
    body: bytes
    """Decompressed, so that it can be searched."""
    compressed: tuple[str, bytes] | None = None
    """Its encoding and the body as it came. A stored file has a checksum, so this goes on if it can."""

    def changed(self, headers: dict[str, str], body: bytes) -> "RawReply":
        return RawReply(self.status, headers, body, self.compressed if body == self.body else None)

    def as_text(self, limit: int | None = None) -> Reply:
        return Reply(
            status=self.status, headers=self.headers, body=self.body[:limit].decode(errors="replace")
        )

    def response(self) -> web.Response:
        encoding, body = self.compressed or ("", self.body)
        headers = self.headers | ({"content-encoding": encoding} if encoding else {})
        return web.Response(status=self.status, headers=headers, body=body or None)


@dataclass(frozen=True)
class Outlet:
    provider: Provider
    auth: Authenticator
    session: aiohttp.ClientSession
    server: Server | None

    async def ask(self, request: HttpRequest, *, with_key: bool, limit: int = MAX_REPLY_BYTES) -> RawReply:
        """The whole reply, without the server's address, but still with any secret in it.

        Raises one of TRANSPORT_ERRORS if there is none.
        """
        server, host, base = self.server, request.host, ""
        if server:
            host, base = server.url.host_port_subcomponent or "", server.base_for(request.path)
        outgoing = (self.auth.authorise if with_key else addressed)(request, host, base)
        timeout, body = aiohttp.ClientTimeout(total=REPLY_SECONDS), io.BytesIO()
        scheme = server.url.scheme if server else "https"
        async with await open_request(self.session, outgoing, timeout, scheme, decompress=False) as response:
            async for chunk in response.content.iter_any():
                body.write(chunk)
                _keep_to(limit, body.tell())
        plain, encoding = body.getvalue(), response.headers.get("content-encoding", "")
        compressed = (encoding, plain) if encoding else None
        # A range of a compressed file cannot be decompressed.
        if plain and response.status != 206 and re.search("gzip|deflate|br|zstd", encoding.lower()):
            plain = _decompressed(plain, limit)
        headers = returned_headers(response.headers)
        headers.pop("set-cookie", None)  # A session is as good as a key.
        if request.method == "HEAD" and "content-length" in response.headers:
            headers["content-length"] = response.headers["content-length"]
        self.auth.learn(request, plain)
        reply = RawReply(response.status, headers, plain, compressed)
        if not server:
            return reply
        for name, value in headers.items():
            value = server.disguised(value.encode(errors="replace"), self.provider, request.host).decode()
            headers[name] = server.disguised_link(value, request.host) if name in _LINKS else value
        return reply.changed(headers, server.disguised(plain, self.provider, request.host))

    def failure(self, error: BaseException) -> str:
        """Why there was no reply, without a secret or the server's address."""
        if self.server and isinstance(error, aiohttp.ClientResponseError | aiohttp.InvalidURL):
            return "it did not answer in HTTP; check the port, and whether it takes http:// or https://"
        words = describe_failure(error, self.auth.scrub_text).encode()
        host = self.provider.hosts[0]
        return (self.server.disguised(words, self.provider, host) if self.server else words).decode()


def scrubbed(reply: RawReply, auth: Authenticator) -> RawReply:
    body, secret = auth.scrub(reply.body), {name.lower() for name in auth.credential.secret_fields}
    headers = {
        name: SECRET if name in secret else auth.scrub_text(text) for name, text in reply.headers.items()
    }
    return reply.changed(headers, body)


def _decompressed(body: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)
    with suppress(zlib.error):
        plain = inflater.decompress(body, limit + 1)
        _keep_to(limit, len(plain))
        if inflater.eof and not inflater.unused_data:
            return plain
    raise ValueError("the reply is compressed, and not as one gzip stream, so the gateway cannot read it")


def _keep_to(limit: int, size: int) -> None:
    if size > limit:
        raise ValueError(f"the reply is {OVER_THE_LIMIT} of {limit >> 20} MB")
