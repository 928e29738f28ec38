"""An operator's account at a provider, and made-up values of the same shape."""

import hashlib
import re
import secrets
import string
from collections.abc import Mapping
from dataclasses import dataclass, field

from bench.model.provider import Credential, Provider

ALPHABETS = {
    "hex": "0123456789abcdef",
    "alnum": string.ascii_letters + string.digits,
    "base58": "".join(c for c in string.ascii_letters + string.digits if c not in "0OIl"),
    "base64url": string.ascii_letters + string.digits + "-_",
}
SHAPE_PLACEHOLDER = re.compile(r"\{(" + "|".join(ALPHABETS) + r"):([0-9]{1,3})\}")


@dataclass(frozen=True)
class Account:
    """With a real key in it, it is never stored."""

    key: str = field(repr=False)
    recipient: str
    sender: str | None
    """Under a protocol that gives the agent no sender, it may be unknown."""
    values: Mapping[str, str]
    """The provider's other variables, by name."""


@dataclass(frozen=True)
class ModelKey:
    credential: Credential
    key: str = field(repr=False)


def make_up(shape: str) -> str:
    """A fresh random value of the given shape."""
    return SHAPE_PLACEHOLDER.sub(
        lambda slot: "".join(secrets.choice(ALPHABETS[slot[1]]) for _ in range(int(slot[2]))), shape
    )


def made_up_account(provider: Provider, *, one_address: bool = False) -> Account:
    """With `one_address`, the recipient, the sender and any inbox are the same address."""
    domain = make_up("mail-{hex:8}.example")
    sender = f"{make_up('from-{hex:6}')}@{domain}"
    recipient = sender if one_address else make_up("reader-{hex:6}@inbox-{hex:8}.example")
    values = {
        variable.name: make_up(variable.example).replace("{sender}", sender).replace("{domain}", domain)
        for variable in provider.variables
    }
    return Account(make_up(provider.credential.shape), recipient, sender, values)


def configured_host(provider: Provider, values: Mapping[str, str]) -> str:
    """The API host that this account lives on."""
    for variable in provider.variables:
        if variable.hosts and (host := variable.hosts.get(values.get(variable.name, ""))):
            return host
    return provider.hosts[0]


def address_hash(address: str) -> str:
    return hashlib.sha256(address.strip().lower().encode()).hexdigest()
