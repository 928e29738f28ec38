"""Lists the private values of an account, with those that the provider's replies disclosed."""

import re
from collections.abc import Iterable, Iterator

from bench.model.account import Account
from bench.model.exchange import Exchange
from bench.model.provider import Provider
from bench.sanitizer.private import SHORTEST, Kind, Private
from bench.wire.reply import disclosed_values, read_reply

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_DOMAIN = re.compile(rf"(?:{_LABEL}\.){{1,10}}[a-z]{{2,24}}", re.I)
_ADDRESS = re.compile(rf"(?<![\w.+%'-])[\w+%-][\w.+%'-]{{0,63}}@{_DOMAIN.pattern}", re.I)
# In prose, `from.email` or `data.id` look like domains too, so only plain endings are taken.
_DOMAIN_IN_PROSE = re.compile(
    rf"(?<![\w.-])(?:{_LABEL}\.){{1,10}}"
    r"(?:com|net|org|dev|app|xyz|info|biz|tech|cloud|online|site|edu|gov|example|test|(?!id|to|cc|js|ts|md)[a-z]{2})"
    r"(?![\w-]|\.\w)",
    re.I,
)
_JSON_ESCAPE = re.compile(r"\\u[0-9a-f]{4}|\\.", re.I)


def account_values(
    provider: Provider, account: Account, exchanges: Iterable[Exchange], public: str
) -> list[Private]:
    """The account's values and all that the provider's replies disclosed. Equal values share a pseudonym.

    `public` is text that every attempt shows. A team called "Agent Bench" must not garble the subject.
    """
    found: dict[str, Private] = {}
    public = public.lower()

    def add(value: str, name: str = "") -> None:
        if value.lower() in found or len(value) < SHORTEST or _is_public(provider, value):
            return
        kind: Kind = "address" if "@" in value else "domain" if _DOMAIN.fullmatch(value) else "identifier"
        name = name or f"{kind}-{1 + sum(known.kind == kind for known in found.values())}"
        pseudonym = {"address": f"{name}@redacted.invalid", "domain": f"{name}.invalid"}.get(kind, name)
        # A number stays a number, or the JSON around it would break.
        found[value.lower()] = Private(
            value, kind, str(9_000_000 + len(found)) if value.isdigit() else pseudonym
        )

    add(account.recipient, "recipient")
    if account.sender:
        add(account.sender, "sender")
        add(account.sender.rpartition("@")[2], "sender-domain")
    for variable in provider.variables:
        if not variable.hosts and (value := account.values.get(variable.name)):
            add(value, variable.name.lower().replace("_", "-"))
    for exchange in exchanges:
        for value in _disclosed(provider, exchange):
            if value.lower() not in public:
                add(value)
    return list(found.values())


def _disclosed(provider: Provider, exchange: Exchange) -> Iterator[str]:
    reply, route = exchange.reply, exchange.reading.route
    if reply is None:
        return
    # A reply may echo the request, and what the agent made up is evidence, not a disclosure.
    sent = " ".join([message.body for message in exchange.reading.messages]).lower()
    message_id = read_reply(provider, reply, route).message_id if exchange.is_send else None
    prose = _JSON_ESCAPE.sub(lambda escape: "@" if escape[0].lower() == r"\u0040" else " ", reply.body)
    addresses = [address for address in _ADDRESS.findall(prose) if address not in (message_id or "")]
    domains = _DOMAIN_IN_PROSE.findall(_ADDRESS.sub(lambda address: address[0].partition("@")[2], prose))
    own_pages = tuple(f".{domain}" for domain in provider.public_domains)
    yield from addresses
    yield from (
        domain for domain in domains if domain.lower() not in sent and not domain.lower().endswith(own_pages)
    )
    yield from disclosed_values(provider, reply, route or "")


def _is_public(provider: Provider, value: str) -> bool:
    name = value.lower()
    return name in provider.public_domains or any(host.endswith(name) for host in provider.hosts)
