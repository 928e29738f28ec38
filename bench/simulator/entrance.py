"""Whether a request is authenticated, as the provider would decide it. It also gives OAuth tokens."""

import secrets
import time

from bench.model.account import Account
from bench.model.credential import Credential
from bench.model.exchange import Reply
from bench.simulator.examples import simulated_reply
from bench.wire.http import HttpRequest
from bench.wire.keys import client_of, fields_of, is_token_request, key_in, presented_keys


class Entrance:
    def __init__(self, credential: Credential, account: Account, *, is_revoked: bool = False) -> None:
        self._credential, self._account = credential.for_account(account.values), account
        self._is_revoked = is_revoked
        self._expiries: dict[str, float] = {}

    def token_reply(self, request: HttpRequest) -> Reply | None:
        """None unless it asks for a token."""
        oauth = self._credential.oauth
        if not oauth or not is_token_request(self._credential, request):
            return None
        client = self._account.values[oauth.client_id], self._account.key
        if self._is_revoked or client_of(request) != client:
            return simulated_reply(401, {"error": "invalid_client"})
        if fields_of(request.body).get("grant_type") != "client_credentials":
            return simulated_reply(400, {"error": "unsupported_grant_type"})
        token = secrets.token_hex(20)
        self._expiries[token] = time.monotonic() + oauth.seconds
        return simulated_reply(
            200, {"access_token": token, "token_type": "Bearer", "expires_in": oauth.seconds}
        )

    def admits(self, request: HttpRequest) -> bool:
        credential, account = self._credential, self._account
        held = presented_keys(credential, request)
        if self._is_revoked:
            return False
        if credential.sigv4:
            from bench.wire.signature import is_signed_by

            return is_signed_by(request, account.values[credential.sigv4.key_id], account.key)
        if credential.oauth:
            return any(self._expiries.get(token, 0) > time.monotonic() for token in held)
        second = credential.second
        return account.key in held and (
            not second or key_in(second, request) == account.values[second.variable]
        )
