"""One revision of how a provider's API is spoken and read."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from bench.model import email_files
from bench.model.base import FolderName, Format, Name, Positive, Record, Sha256, Variable, added, matching
from bench.model.category import EMAIL, Category, InCategory
from bench.model.credential import Credential
from bench.model.provider_api import (
    AnyLayout,
    CallLayout,
    Example,
    Expression,
    HeaderName,
    ReplyRule,
    Route,
    Schema,
    nested_objects,
)
from bench.model.retrying import Citation, Retrying
from bench.model.simulation import SimulatorRules

_HOST = r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$"
_ONLY_A_HOST = "give only a host's name, such as api.acme.com, without https://"

Host = Annotated[str, matching(_HOST, _ONLY_A_HOST, max_length=253, to_lower=True)]
RequestPath = Annotated[str, StringConstraints(pattern=r"^/[!-~]*$")]
HOST_VARIABLE = re.compile(r"\{([A-Z][A-Z0-9_]*)\}")


def _valid_host(host: str) -> str:
    if not re.fullmatch(_HOST, HOST_VARIABLE.sub("x", host)):
        raise ValueError(_ONLY_A_HOST)
    if "{" in "".join(host.split(".")[-2:]):
        raise ValueError("a variable goes before the provider's own domain, as in {ACME_APP_ID}.acme.com")
    return re.sub(r"\{\w+\}|.", lambda part: part[0] if len(part[0]) > 1 else part[0].lower(), host)


ApiHost = Annotated[str, StringConstraints(max_length=253), AfterValidator(_valid_host)]
"""It may hold an account variable, as in `{ACME_APP_ID}.acme.com`."""


class AccountVariable(Record):
    name: Variable
    """The environment variable."""
    description: str
    """For the operator, where it is not set."""
    default: str | None = None
    example: str
    """A made-up value, for rehearsals and test runs. It may use the placeholders of a key's shape."""
    hosts: dict[str, ApiHost] | None = None
    """For a region: the API host that each allowed value selects. A region is not private."""


class Probe(Record):
    """One thing that readiness asks of the account."""

    reads: dict[str, RequestPath] = Field(min_length=1)
    """Paths to GET, each under the name that `needs` knows its body by. They may hold a `{VARIABLE}`."""
    needs: Expression
    """Over those bodies, the account's variables, the inputs by name and an email sender's `domain`."""
    otherwise: str
    """What is missing, and the next step."""


class Provider(InCategory):
    format: Format = 3
    name: FolderName
    """Its folder's name, which is unique across categories."""
    revision: Positive
    """Its file's number."""
    title: str
    """The name that pages and prompts show."""
    docs: Citation | None = None
    """The address of its documentation."""
    package: Annotated[str, StringConstraints(pattern=r"^(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*$|^$")] = ""
    """The official npm package, if there is one."""
    python_package: Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$|^$")] = added("")
    """The official package on PyPI, in small letters and with hyphens."""
    hosts: tuple[ApiHost, ...] = Field(min_length=1)
    """Every API host; the first is the default. One may hold a variable, as in `{ACME_APP_ID}.acme.com`."""
    public_domains: tuple[Host, ...] = ()
    """The provider's own domains. These, and in prose their subdomains, are never treated as private."""
    credential: Credential
    """What its key looks like, and where it travels."""
    variables: tuple[AccountVariable, ...] = ()
    """The account's identifiers, which the agent is given."""
    template_variables: tuple[str, ...] = ()
    """Variables of the prepared template, where sending needs one."""
    routes: tuple[Route, ...] = ()
    """The allow-list. The first that matches counts. A provider for open jobs needs none."""
    layouts: dict[Name, AnyLayout] = Field(default_factory=dict)
    """Where requests keep their fields: a `Layout` for email, and a `CallLayout` for any other category."""
    words: Expression = "body.message"
    """Where a reply keeps what the provider has to say."""
    replies: tuple[ReplyRule, ...] = ()
    """The first that matches counts."""
    refused_recipients: tuple[str, ...] = ()
    """Addresses, with `*` for any text, that the provider will not send to."""
    dropped_recipients: tuple[str, ...] = ()
    """Addresses for which it accepts a send and delivers nothing."""
    readiness: tuple[Probe, ...] = ()
    """What `bench readiness` asks of the account."""
    unchecked: str | None = None
    """The prerequisites that no probe can see."""
    simulation: SimulatorRules = SimulatorRules()
    """What only the simulator reads."""
    live_hosts: tuple[ApiHost, ...] = added(())
    """Those of `hosts` on which real money moves. The gateway forwards nothing to them."""
    dangerous_headers: tuple[HeaderName, ...] = added(())
    """A request with one of these is refused."""
    forwarded_headers: tuple[HeaderName | Literal["*"], ...] = added(())
    """The gateway drops all headers but these, the key's and a few standard ones. `*` keeps all."""
    documents: tuple[RequestPath, ...] = added(())
    """Paths of public documents on the API's hosts, with `*` for any text, beside the usual ones."""
    prompt_notes: tuple[str, ...] = added(())
    """What the agent cannot do without and cannot look up, such as which test card to use."""
    unconfirmed: tuple[str, ...] = added(())
    """Facts in this file that were not checked against the provider's own sources."""
    self_hosted: bool = added(False)
    """It has no hosted service, so it runs only simulated or with `--server`, and only where it is named."""
    retrying: Retrying = added(Retrying())
    """What an email provider documents for sending again safely. Drills offer exactly this."""
    mirror_hosts: tuple[ApiHost, ...] = added(())
    """Those of `hosts` that serve the account as well as its own host does."""
    definitions: dict[str, Schema] = added({})
    """Schemas that the routes' schemas refer to, as `#/$defs/NAME`."""
    undecided: tuple[str, ...] = added(())
    """What a person must confirm before anything is forwarded to the real service."""

    _converted = model_validator(mode="before")(email_files.provider)

    @property
    def all_replies(self) -> list[ReplyRule]:
        """The provider's rules, then those of its send routes."""
        own = [rule for each in self.routes if each.kind == "send" for rule in each.replies]
        return [*self.replies, *own]

    def accepted_example(self, route: Route) -> Example | None:
        """What the simulator answers when it accepts a request on this route."""
        rules = [*self.replies, *route.replies]
        examples = [rule.example for rule in rules if rule.outcome == "accepted" and rule.example]
        return route.example or (examples[-1] if examples else None)

    def action_of(self, route: Route) -> str | None:
        """The category's action that a send route performs; None for a route that is never forwarded."""
        return self.layouts[route.layout].action if route.layout else None

    @property
    def host_variables(self) -> set[str]:
        return set(HOST_VARIABLE.findall(" ".join(self.hosts)))

    @property
    def public_text(self) -> str:
        """Words that are no account's own. Schemas are left out: their lists may hold a person's name."""
        schemas = {"__all__": {"request_schema", "query_schema", "header_schema"}}
        return self.model_dump_json(exclude={"definitions": True, "routes": schemas})

    def check_routes(self) -> None:
        """Raises ValueError for a route that can never work. A frozen revision is spared: it must open."""
        for index, route in enumerate(self.routes):
            layout = self.layouts.get(route.layout or "")
            # An email's form is also read from the query.
            if (
                layout
                and route.method == "GET"
                and (isinstance(layout, CallLayout) or "form" not in layout.encodings)
            ):
                raise ValueError(f"{route.path} sends by GET, which has no body. Use POST, PUT or PATCH")
            for earlier in self.routes[:index]:
                pattern = re.sub(r"\\\{\w+\\\}", "[^/]*", re.escape(earlier.path))
                if earlier.method == route.method and re.fullmatch(pattern, route.path, re.IGNORECASE):
                    raise ValueError(
                        f"{route.method} {route.path} is never reached: the earlier route {earlier.path} "
                        "takes its requests. Keep one route for each method and path, the more exact first"
                    )

    @model_validator(mode="after")
    def _resolves_its_references(self) -> Self:
        known = {f"#/$defs/{name}" for name in self.definitions}
        for schema in nested_objects([self.definitions, *(route.schemas for route in self.routes)]):
            if isinstance(target := schema.get("$ref"), str) and target not in known:
                raise ValueError(
                    f"a schema refers to {target[:100]}. Write #/$defs/NAME, for one of `definitions`"
                )
            if any(isinstance(schema.get(keyword), str) for keyword in ("$id", "$dynamicRef")):
                raise ValueError("a schema may not have $id or $dynamicRef. Use `definitions`")
        return self

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if self.routes and not any(route.layout for route in self.routes):
            raise ValueError("no send route has a layout")
        for route in self.routes:
            if route.layout and route.layout not in self.layouts:
                raise ValueError(f"{route.path} has the layout {route.layout}, which is not in `layouts`")
            layout = self.layouts.get(route.layout or "")
            for path in layout.paths if isinstance(layout, CallLayout) else ():
                if path.startswith("{") and path[1:-1] not in route.parameters:
                    raise ValueError(f"the layout {route.layout} reads {path}, which is not in {route.path}")
        if self.routes and not any(rule.outcome == "accepted" for rule in self.all_replies):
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
            *(case.cause for case in self.simulation.cases if case.cause),
        }
        if missing := causes - {"invalid-key", *(rule.cause for rule in self.all_replies if rule.example)}:
            raise ValueError(f"`simulation` names {min(missing)}, but no such rule has an example")
        for case in self.simulation.cases:
            if case.route and all(route.path != case.route for route in self.routes):
                raise ValueError(f"`simulation.cases` names the route {case.route}, which is not in `routes`")
        if not set(self.live_hosts) <= set(self.hosts[1:]):
            raise ValueError("each of `live_hosts` must be in `hosts`, and not the first there")
        if not set(self.mirror_hosts) <= set(self.hosts) - set(self.live_hosts):
            raise ValueError("each of `mirror_hosts` must be in `hosts`, and not in `live_hosts`")
        declared = {variable.name for variable in self.variables}
        if missing := {*self.credential.user_variables} - declared:
            raise ValueError(f"the credential needs {min(missing)}, which is not in `variables`")
        if missing := self.host_variables - declared:
            raise ValueError(f"a host holds {min(missing)}, which is not in `variables`")
        if (oauth := self.credential.oauth) and oauth.host not in (None, *self.hosts):
            raise ValueError(f"tokens come from {oauth.host}, which is not in `hosts`")
        if (prefixes := self.credential.test_prefixes) and not self.credential.shape.startswith(prefixes):
            raise ValueError("the credential's `shape` must start with one of its `test_prefixes`")
        return self

    def _check_against(self, category: Category) -> None:
        if category.keys == "test-only" and not (self.credential.test_prefixes or self.live_hosts):
            raise ValueError(
                f"{category.name} takes test keys only. Tell them from live ones with "
                "`credential.test_prefixes` or `live_hosts`"
            )
        if category.actions and not self.routes:
            raise ValueError(f"{category.name} has actions, so its providers need `routes` and `layouts`")
        for name, layout in self.layouts.items():
            if isinstance(layout, CallLayout) == (category.name == EMAIL):
                raise ValueError(f"the layout {name}: outside email, and only there, it names an `action`")
            if isinstance(layout, CallLayout):
                for field in (*layout.fields, *layout.spellings):
                    category.check_names(layout.action, field)
                category.check_names(layout.action)
                if missing := category.actions[layout.action].fields.keys() - layout.fields.keys():
                    raise ValueError(f"the layout {name} does not say where the field {min(missing)} is")


class ProviderRef(Record):
    name: Name
    revision: Positive
    sha256: Sha256
