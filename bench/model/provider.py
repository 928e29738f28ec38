"""One revision of how a provider's API is spoken and read."""

import re
import string
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, StringConstraints, model_validator

from bench.model.base import FolderName, HandWritten, Name, Positive, Record, Sha256, Stored, Variable
from bench.model.provider_api import Example, Expression, HeaderName, Layout, ReplyRule, Route

ALPHABETS = {
    "hex": "0123456789abcdef",
    "alnum": string.ascii_letters + string.digits,
    "base58": "".join(c for c in string.ascii_letters + string.digits if c not in "0OIl"),
    "base64url": string.ascii_letters + string.digits + "-_",
}
SHAPE_PLACEHOLDER = re.compile(r"\{(" + "|".join(ALPHABETS) + r"):([0-9]{1,3})\}")

MIN_RANDOM_CHARACTERS = 16


def _valid_shape(shape: str) -> str:
    if not re.fullmatch(r"[\w.~+/=-]*", SHAPE_PLACEHOLDER.sub("", shape), re.ASCII):
        raise ValueError("a shape is plain text with {hex:N}, {alnum:N}, {base58:N} or {base64url:N}")
    if sum(int(length) for _, length in SHAPE_PLACEHOLDER.findall(shape)) < MIN_RANDOM_CHARACTERS:
        raise ValueError(f"a shape needs {MIN_RANDOM_CHARACTERS} random characters, as in key_{{hex:32}}")
    return shape


Host = Annotated[
    str, StringConstraints(pattern=r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$", max_length=253, to_lower=True)
]


class KeyPlacement(HandWritten):
    """Where a key travels."""

    header: HeaderName
    scheme: Literal["bearer", "basic", "plain"]
    user: str | None = None
    """With `basic`, the user name that goes with the key. Without one, the key is the user name."""


class Credential(Record):
    variable: Variable
    shape: Annotated[str, AfterValidator(_valid_shape)]
    """How a key looks: literal text with `{hex:N}`, `{alnum:N}`, `{base58:N}` or `{base64url:N}`."""
    placements: tuple[KeyPlacement, ...] = Field(min_length=1)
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
    hosts: dict[str, Host] | None = None
    """For a region: the API host that each allowed value selects. A region is not private."""


class Probe(Record):
    """One thing that readiness asks of the account."""

    reads: dict[str, Annotated[str, StringConstraints(pattern=r"^/[!-~]*$")]] = Field(min_length=1)
    """Paths to GET, each under the name that `needs` knows its body by. They may hold a `{VARIABLE}`."""
    needs: Expression
    """Over those bodies, the account's variables, `recipient`, `sender` and the sender's `domain`."""
    otherwise: str
    """What is missing, and the next step."""


class SenderGate(Record):
    owns: Literal["address", "domain"]
    """What the account has verified."""
    cause: Name
    """The reply to any other sender."""
    shared: tuple[str, ...] = ()
    """Senders that every account may use."""


class Simulation(Record):
    """What the simulator holds a send to. Each cause names a reply rule that has an example."""

    requires: tuple[Literal["sender", "subject", "body"], ...] = ()
    sender: SenderGate | None = None
    unknown: dict[str, Name] = Field(default_factory=dict)
    """For each identifier, the cause when the account has none such."""
    wrong_region: Name = "invalid-key"
    reads: dict[str, Example] = Field(default_factory=dict)
    """Replies on paths that readiness reads and agents may not."""
    request: dict[str, JsonValue] | list[JsonValue] | None = None
    """A valid body for the first send route, with which a provider is rehearsed without an SDK."""


class Provider(Stored):
    name: FolderName
    revision: Positive
    title: str
    docs: Annotated[str, StringConstraints(pattern=r"^https://[^\s<>\"]+$")]
    package: Annotated[str, StringConstraints(pattern=r"^(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*$")]
    """The official npm package."""
    hosts: tuple[Host, ...] = Field(min_length=1)
    """Every API host; the first is the default."""
    public_domains: tuple[Host, ...]
    """The provider's own domains. These, and in prose their subdomains, are never treated as private."""
    credential: Credential
    variables: tuple[AccountVariable, ...] = ()
    template_variables: tuple[str, ...] = ()
    """Variables of the prepared template, where sending needs one."""
    routes: tuple[Route, ...]
    """The allow-list. The first that matches counts."""
    layouts: dict[Name, Layout]
    words: Expression = "body.message"
    """Where a reply keeps what the provider has to say."""
    replies: tuple[ReplyRule, ...]
    """The first that matches counts."""
    refused_recipients: tuple[str, ...] = ()
    """Addresses, with `*` for any text, that the provider will not send to."""
    dropped_recipients: tuple[str, ...] = ()
    """Addresses for which it accepts a send and delivers nothing."""
    readiness: tuple[Probe, ...] = ()
    unchecked: str | None = None
    """The prerequisites that no probe can see."""
    simulation: Simulation = Simulation()

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if not any(route.layout for route in self.routes):
            raise ValueError("no send route has a layout")
        for route in self.routes:
            if route.layout and route.layout not in self.layouts:
                raise ValueError(f"{route.path} has the layout {route.layout}, which is not in `layouts`")
        if not any(rule.outcome == "accepted" for rule in self.replies):
            raise ValueError("no rule in `replies` has the outcome accepted")
        for variable in self.variables:
            if variable.hosts and not set(variable.hosts.values()) <= set(self.hosts):
                raise ValueError(f"{variable.name} selects a host that is not in `hosts`")
            if variable.hosts and not {variable.example, variable.default} <= {*variable.hosts, None}:
                raise ValueError(f"the example and default of {variable.name} must be among its `hosts`")
        gate = self.simulation.sender
        causes = {
            *self.simulation.unknown.values(),
            self.simulation.wrong_region,
            *([gate.cause] if gate else []),
        }
        if missing := causes - {"invalid-key", *(rule.cause for rule in self.replies if rule.example)}:
            raise ValueError(f"`simulation` names {min(missing)}, but no such rule has an example")
        return self


class ProviderRef(Record):
    name: Name
    revision: Positive
    sha256: Sha256
