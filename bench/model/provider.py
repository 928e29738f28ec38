"""One revision of how a provider's API is spoken and read."""

from typing import Literal

from pydantic import PositiveInt

from bench.model.base import Name, Record, Sha256, Stored, Variable


class KeyPlacement(Record):
    """Where a key travels."""

    header: str
    scheme: Literal["bearer", "basic", "plain"]
    user: str | None = None
    """With `basic`, the user name that goes with the key."""


class Credential(Record):
    variable: Variable
    shape: str
    """How a key looks: literal text with `{hex:N}`, `{alnum:N}`, `{base58:N}` or `{base64url:N}`."""
    placements: tuple[KeyPlacement, ...]
    test_token: str | None = None
    """A documented public token that turns test mode on."""
    reads_prove_key: bool = True
    """False where a good key that may only send is called invalid on other routes."""


class AccountVariable(Record):
    name: Variable
    description: str
    default: str | None = None
    example: str
    """A made-up value, for rehearsals and test runs. It may use the placeholders of a key's shape."""
    hosts: dict[str, str] | None = None
    """For a region: the API host that each allowed value selects. A region is not private."""


class Provider(Stored):
    name: Name
    revision: PositiveInt
    title: str
    docs: str
    package: str
    """The official npm package."""
    hosts: tuple[str, ...]
    """Every API host; the first is the default."""
    public_domains: tuple[str, ...]
    """The provider's own domains. These and their subdomains are never treated as private."""
    credential: Credential
    variables: tuple[AccountVariable, ...] = ()
    template_variables: tuple[str, ...] = ()
    """Variables of the prepared template, where sending needs one."""


class ProviderRef(Record):
    name: Name
    revision: PositiveInt
    sha256: Sha256
