"""Where the gateway may connect. This is all that tells a rehearsal from a live run."""

import asyncio
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from typing import Literal

Address = tuple[str, int]

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV6_UNICAST = ipaddress.ip_network("2000::/3")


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
