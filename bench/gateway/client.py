"""The harness's own requests to a provider or a server: the check before a run, seeds and read-backs."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from bench.gateway.auth import authenticator
from bench.gateway.outlet import Outlet, RawReply, scrubbed
from bench.gateway.upstream import TRANSPORT_ERRORS, Upstreams, open_session
from bench.model.account import Account, configured_host
from bench.model.exchange import Reply
from bench.model.provider import Provider
from bench.wire.http import HttpRequest

_MAX_OWN_REPLY_BYTES = 16 * 1024 * 1024


class ApiClient:
    """Authenticates in the provider's way, with the account's real secrets."""

    def __init__(self, provider: Provider, account: Account, upstreams: Upstreams) -> None:
        self._provider, self._upstreams = provider, upstreams
        self._auth = authenticator(provider.credential, account)
        self._host = configured_host(provider, account.values)

    def ask(
        self, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Reply:
        """The reply may hold secrets; `public` takes them out. Raises ConnectionError if there is none.

        An `authorization` header is sent in place of the key.
        """
        given = {name.lower(): value for name, value in (headers or {}).items()}
        usual = {"user-agent": "agent-bench", "accept": "application/json"}
        sent = usual | ({"content-type": "application/json"} if body else {}) | given
        request = HttpRequest(method, self._host, quote(path, safe="%/?&=:@!$'()*+,;[]"), sent, body)
        return asyncio.run(self._ask(request)).as_text()

    def rejects_key(self) -> bool:
        """False also where nothing can tell. Raises ConnectionError if there is no reply."""
        checked_by = self._provider.credential.checked_by
        method, path = (checked_by or "GET /").split()
        return self.ask(method, path).status in (401, 403) and bool(checked_by or not self._auth.is_ready)

    def public(self, reply: Reply) -> Reply:
        return scrubbed(RawReply(reply.status, reply.headers, reply.body.encode()), self._auth).as_text()

    async def _ask(self, request: HttpRequest) -> RawReply:
        async with open_session(self._upstreams) as session:
            outlet = Outlet(self._provider, self._auth, session, self._upstreams.server)
            with_key = "authorization" not in request.headers
            try:
                if with_key and (refusal := await self._log_in(outlet)):
                    return refusal
                return await outlet.ask(request, with_key=with_key, limit=_MAX_OWN_REPLY_BYTES)
            except TRANSPORT_ERRORS as error:
                who = "The server" if outlet.server else self._host
                raise ConnectionError(f"{who} did not answer: {outlet.failure(error)}") from error

    async def _log_in(self, outlet: Outlet) -> RawReply | None:
        """The last reply, if none gave a token."""
        reply = None
        for login in self._auth.logins():
            reply = await outlet.ask(replace(login, host=login.host or self._host), with_key=True)
        if reply is None or self._auth.is_ready:
            return None
        # A server may refuse a client with 400, or even with 200.
        return replace(reply, status=401) if reply.status <= 400 else reply
