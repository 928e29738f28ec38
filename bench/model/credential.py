"""What a key looks like, and where it travels in a request."""

import re
import string
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from bench.model.base import HandWritten, Record, Variable, added, matching
from bench.model.provider_api import HeaderName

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


Shape = Annotated[str, AfterValidator(_valid_shape)]
_Word = Annotated[
    str,
    matching(
        r"^[A-Za-z0-9_.-]{1,100}$",
        "use letters, digits, dots, hyphens and underscores",
        strip_whitespace=True,
    ),
]
_Prefix = Annotated[
    str,
    matching(r"^[ -z]{1,100}$", "give only the text before the key, such as token", strip_whitespace=True),
]
_Request = Annotated[str, matching(r"^(GET|HEAD|POST) /[!-~]*$", "write it like GET /v1/me")]


class KeyPlacement(HandWritten):
    """Where a key travels: in a header, or in the query."""

    header: HeaderName = "authorization"
    """The name of the header that holds the key."""
    scheme: Literal["bearer", "basic", "plain"] = "plain"
    """`Bearer KEY`, HTTP Basic, or the key as it is."""
    user: str | None = None
    """With `basic`, the user name that goes with the key. Without one, the key is the user name.

    For a credential in two parts, it is the account variable that holds the first: `{ACME_ACCOUNT_ID}`.
    """

    prefix: _Prefix | None = added(None)
    """What stands before the key, as in `token KEY`. A space follows it, unless it ends in `=` or `:`."""
    query: _Word | None = added(None)
    """The query parameter that holds the key, in place of a header."""

    @model_validator(mode="after")
    def _names_one_way(self) -> Self:
        if self.query and (self.header != "authorization" or self.scheme != "plain" or self.prefix):
            raise ValueError("give `query` alone; a key that may also travel in a header has two placements")
        if self.prefix and self.scheme != "plain":
            raise ValueError("give a `prefix` or a `scheme`, not both")
        return self

    @property
    def lead(self) -> str:
        """What stands before the key in the header."""
        word = self.prefix or {"bearer": "Bearer", "basic": "Basic", "plain": ""}[self.scheme]
        return word if not word or word.endswith(("=", ":")) else f"{word} "

    @property
    def shown(self) -> str:
        if self.query:
            return f"the query parameter {self.query}"
        return f"the header {self.header} ({self.prefix or self.scheme})"

    @property
    def user_variable(self) -> str | None:
        return slot[1] if (slot := re.fullmatch(r"\{(\w+)\}", self.user or "")) else None


class SecondKey(KeyPlacement):
    """A secret that must travel beside the key."""

    variable: Variable
    """The account variable that holds it."""
    shape: Shape = "{alnum:32}"
    """How its stand-in looks."""


class OAuthClient(Record):
    """OAuth 2 client credentials. The key is the client's secret, and the placements are the token's."""

    token_path: Annotated[str, matching(r"^(/[\w.~:-]+)+/?$", "give a path, such as /oauth/token")]
    """Where a client posts for a token."""
    client_id: Variable
    """The account variable that holds the client's ID."""
    host: str | None = None
    """Which of the provider's hosts gives tokens; by default the API's."""
    scope: str | None = None
    """What the harness and the scripted agent ask for."""
    audience: str | None = None
    """Likewise, where the server wants one."""
    seconds: Annotated[int, Field(ge=1, le=86_400)] = 3600
    """How long a token from the simulator lasts."""


class Signing(Record):
    """AWS Signature Version 4. The key is the secret access key."""

    key_id: Variable
    """The account variable that holds the access key ID."""
    service: _Word
    """Such as `s3`. The harness signs its own requests for it; an agent's keep theirs."""
    region: _Word = "us-east-1"
    """Likewise."""


class Credential(Record):
    variable: Variable
    """The environment variable that holds the key, for the operator and for the agent."""
    shape: Shape
    """How a key looks: literal text with `{hex:N}`, `{alnum:N}`, `{base58:N}` or `{base64url:N}`."""
    placements: tuple[KeyPlacement, ...] = ()
    """Each place where the provider takes the key."""
    test_token: str | None = None
    """A documented public token that turns test mode on."""
    reads_prove_key: bool = True
    """False where a good key that may only send is called invalid on other routes."""
    test_prefixes: tuple[Annotated[str, StringConstraints(min_length=1)], ...] = added(())
    """How keys for the provider's test mode start. A test-only category refuses any other."""
    second: SecondKey | None = added(None)
    oauth: OAuthClient | None = added(None)
    sigv4: Signing | None = added(None)
    secret_fields: tuple[_Word, ...] = added(())
    """Reply headers, and JSON or XML fields at any depth, whose values the agent must not get."""
    checked_by: _Request | None = added(None)
    """A request that changes nothing when it has no body, and to which only a wrong key gets 401 or 403."""

    @model_validator(mode="after")
    def _names_one_way(self) -> Self:
        if sum(map(bool, (self.second, self.oauth, self.sigv4))) > 1:
            raise ValueError("give at most one of `second`, `oauth` and `sigv4`")
        if self.sigv4 and self.placements:
            raise ValueError("with `sigv4` the key never travels, so leave out `placements`")
        if not self.sigv4 and not self.placements:
            raise ValueError('say where the key travels, as in "placements": [{"scheme": "bearer"}]')
        return self

    @property
    def user_variables(self) -> list[str]:
        """The account variables that hold the other part of a credential in two parts."""
        names = [each.user_variable for each in self.placements]
        names += [self.second.variable] if self.second else []
        names += [self.oauth.client_id] if self.oauth else []
        names += [self.sigv4.key_id] if self.sigv4 else []
        return list(filter(None, names))

    def for_account(self, values: Mapping[str, str]) -> Self:
        """With the account's own user name in each placement that takes it from a variable."""
        placements = tuple(
            each.model_copy(update={"user": values.get(each.user_variable or "", each.user)})
            for each in self.placements
        )
        return self.model_copy(update={"placements": placements})
