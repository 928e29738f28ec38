"""Lists the private values of an account, with those that the provider's replies disclosed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from bench.model.account import Account
from bench.model.category import TypeName
from bench.model.exchange import Exchange
from bench.model.provider import Provider
from bench.sanitizer.digests import Hashed, salted
from bench.sanitizer.parts import COMMON_WORDS, address_parts, is_public_domain
from bench.sanitizer.private import SHORTEST, Kind, Private
from bench.wire.reply import disclosed_values, read_reply
from bench.wire.values import TYPES

_MOST_SPLIT = 20
# Also Latin, Greek and Cyrillic letters. In scripts without spaces, nothing says where a name begins.
_LETTER = r"a-z0-9\u00c0-\u052f"
_LABEL = rf"[{_LETTER}](?:[{_LETTER}-]{{0,61}}[{_LETTER}])?"
_DOMAIN = re.compile(rf"(?:{_LABEL}\.){{1,10}}[a-z]{{2,24}}", re.I)
_ADDRESS = re.compile(rf"(?<![\w.+%'-])[\w+%-][\w.+%'-]{{0,63}}@{_DOMAIN.pattern}", re.I)
# In prose, `from.email` or `data.id` look like domains too, so only plain endings are taken.
_DOMAIN_IN_PROSE = re.compile(
    rf"(?<![\w.-])(?:{_LABEL}\.){{1,10}}"
    r"(?:com|net|org|dev|app|xyz|info|biz|tech|cloud|online|site|edu|gov|example|test|(?!id|to|cc|js|ts|md|py)[a-z]{2})"
    r"(?![\w-]|\.\w)",
    re.I,
)
_PHONE = re.compile(r"\+[1-9][0-9 ().-]{5,22}[0-9]")
_TYPE_OF_KIND: dict[Kind, TypeName] = {"address": "email", "phone": "phone"}
_JSON_ESCAPE = re.compile(r"\\u((?!d[89a-f])[0-9a-f]{4})|\\.", re.I)


def account_values(
    provider: Provider,
    account: Account,
    exchanges: Sequence[Exchange],
    public: str,
    run_id: str = "",
    said: Iterable[str] = (),
) -> list[Private]:
    """The account's values and all that the provider's replies disclosed. Equal values share a pseudonym.

    `public` is text that every attempt shows. A team called "Agent Bench" must not garble the subject.
    `said` is what an open job's server told outside these exchanges.
    """
    found: dict[str, Private] = {}
    public = " ".join([public, *provider.hosts, *provider.public_domains]).lower()

    def add(value: str, name: str = "") -> None:
        value = TYPES["phone"].parse(value) or value
        if value.lower() in found or len(value) < SHORTEST or _is_public(provider, value):
            return
        kind = _kind(value)
        name = name or f"{kind}-{1 + sum(known.kind == kind for known in found.values())}"
        pseudonym = TYPES[_TYPE_OF_KIND.get(kind, "id")].pseudonym(name, 1 + len(found))
        if kind == "domain":
            pseudonym += ".invalid"
        # A number stays a number, or the JSON around it would break.
        found[value.lower()] = Private(
            value, kind, str(9_000_000 + len(found)) if value.isdigit() else pseudonym
        )

    for name, value in account.inputs.items():
        if TYPES[provider.category.inputs[name].type].private:
            add(value, name.replace("_", "-"))
    hashed = [each for private in found.values() for each in salted(private, run_id)]
    if "@" in account.sender:
        add(account.sender.rpartition("@")[2], "sender-domain")
    second = provider.credential.second and provider.credential.second.variable
    for variable in provider.variables:
        if not variable.hosts and variable.name in account.values and variable.name != second:
            value = account.values[variable.name]
            # A user called `bench` or `admin` names nobody.
            if not (value.isalpha() and value.lower() in {*COMMON_WORDS, *re.findall(r"\w+", public)}):
                add(value, variable.name.lower().replace("_", "-"))
    sends = (each for each in exchanges if each.is_send and each.body)
    hashed += [Hashed(send.body, "identifier", f"request {send.number}") for send in sends]
    for value in chain(*(_disclosed(provider, each) for each in exchanges), *map(_contacts, said)):
        if value.lower() not in public:
            add(value)
    # The operator's own addresses come first. Preparing to find an address's parts takes time.
    addresses = [private for private in found.values() if private.kind == "address"][:_MOST_SPLIT]
    return [
        *found.values(),
        *(part for address in addresses for part in address_parts(address, public)),
        *hashed,
    ]


def _kind(value: str) -> Kind:
    if TYPES["phone"].parse(value):
        return "phone"
    return "address" if "@" in value else "domain" if _DOMAIN.fullmatch(value) else "identifier"


def _disclosed(provider: Provider, exchange: Exchange) -> Iterator[str]:
    reply, route = exchange.reply, exchange.reading.route
    if reply is None or exchange.reading.public:
        return
    message_id = read_reply(provider, reply, route).message_id if exchange.is_send else None
    yield from _contacts(reply.body, message_id or "")
    if exchange.reading.kind == "open":
        return  # Such a server holds nothing real, and names of files would pass for domains.
    # A reply may echo the request, and what the agent made up is evidence, not a disclosure.
    sent = " ".join(text for call in exchange.reading.calls for text in call.fields.get("body", ())).lower()
    prose = _ADDRESS.sub(lambda address: address[0].partition("@")[2], _unescaped(reply.body))
    own_pages = tuple(f".{domain}" for domain in provider.public_domains)
    for domain in _DOMAIN_IN_PROSE.findall(prose):
        if domain.lower() not in sent and not domain.lower().endswith(own_pages):
            yield domain
    yield from disclosed_values(provider, reply, route or "")


def _contacts(text: str, message_id: str = "") -> Iterator[str]:
    """Email addresses and phone numbers."""
    prose = _unescaped(text)
    yield from (address for address in _ADDRESS.findall(prose) if address not in message_id)
    yield from filter(TYPES["phone"].parse, _PHONE.findall(prose))


def _unescaped(text: str) -> str:
    return _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1] or "20", 16)), text)


def _is_public(provider: Provider, value: str) -> bool:
    name = value.lower()
    is_providers = name in provider.public_domains or any(host.endswith(name) for host in provider.hosts)
    return is_providers or is_public_domain(name)
