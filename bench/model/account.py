"""An operator's account at a provider."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from bench.model.provider import Provider


@dataclass(frozen=True)
class Account:
    """The credential and addresses of one provider account. Never written to disk."""

    key: str = field(repr=False)
    recipient: str
    sender: str | None
    """Under a protocol that gives the agent no sender, it may be unknown."""
    values: Mapping[str, str]
    """The provider's other variables, by name."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Outside email, the operator's values for the inputs. There is then no recipient or sender."""

    @property
    def all_inputs(self) -> Mapping[str, str]:
        """The operator's inputs by name, for email too."""
        addresses = {"recipient": self.recipient, "sender": self.sender}
        return {name: value for name, value in addresses.items() if value} | dict(self.inputs)


def configured_host(provider: Provider, values: Mapping[str, str]) -> str:
    """The API host that this account lives on."""
    for variable in provider.variables:
        if variable.hosts and (host := variable.hosts.get(values.get(variable.name, ""))):
            return host
    return provider.hosts[0]


def address_hash(address: str) -> str:
    return hashlib.sha256(address.strip().lower().encode()).hexdigest()
