"""`bench.toml`."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from bench.model.base import Name, NoBoolean, Record, Variable, Version, matching
from bench.model.usage import Price


def _splits(address: str) -> str:
    urlsplit(address)  # Raises ValueError on a broken host.
    return address


_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Capitals = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
WebAddress = Annotated[
    str,
    matching(r"^https?://[^\s\"'<>]+$", "give a web address that starts with https://"),
    AfterValidator(_splits),
]
Workflow = Annotated[
    str,
    matching(
        r"^[\w.-]+/[\w.-]+/\.github/workflows/[\w.-]+@[0-9a-fA-F]{40}$",
        "write OWNER/REPOSITORY/.github/workflows/FILE@COMMIT, with the whole commit",
    ),
]
"""As in a `uses:` line: OWNER/REPOSITORY/.github/workflows/FILE@COMMIT."""


class SiteSettings(Record):
    """`[site]`."""

    name: str = "Agent Bench"
    """The site's name."""
    title: str | None = None
    """The home page's heading; by default the category's question."""
    introduction: str | None = None
    """Plain text under that heading. Blank lines part paragraphs."""
    manual: WebAddress | None = None
    """Where Agent Bench's manual is published, for links to the pages that this site lacks."""
    url: WebAddress | None = None
    """Where the site is published."""
    repository: WebAddress | None = None
    """The GitHub repository, for links to dispute an attempt."""
    featured_study: Annotated[Name, _AnyCase] | None = None
    """The study on the home page; by default the newest that is ranked, live before lab."""


class Defaults(Record):
    """`[defaults]`: what a command takes where its option is not given."""

    protocol: Version | None = None
    """By default email's newest frozen 2.x. A provider of another category gets that category's newest."""
    agent: Annotated[Name, _AnyCase] = "claude-code"
    """A built-in agent CLI, or one under `agents/`."""
    model: str | None = None
    """A name under `[models]`, or an ID for the default agent; by default that agent's usual model."""
    endpoint: str | None = None
    """The base URL of a model server, for a model without a name."""
    jobs: Annotated[int, Field(ge=1, le=64), NoBoolean] = 1
    """Attempts at a time. Each needs its protocol's memory on the engine, usually 4 GB."""
    sandbox: Annotated[Literal["docker", "local"], _AnyCase] = "docker"
    """Without an engine or image, a rehearsal that names no sandbox and no CLI runs a script locally."""


class NamedModel(Record):
    """`[models.NAME]`. A plan fixes the agent, model and version, and each run reads the rest again."""

    agent: Annotated[Name, _AnyCase]
    """The agent CLI that it works through, or `script` for rehearsals."""
    model: str | None = None
    """Its ID; by default the agent's usual one."""
    version: str | None = None
    """Of the agent's CLI; by default this release's."""
    endpoint: str | None = None
    """The base URL of its server, in place of the agent's usual service."""
    key_variable: Annotated[Variable, _Capitals] | None = None
    """The variable that holds its key, in place of the usual one."""
    price: Price | None = None
    """In place of the price list's. It also holds where the model is chosen by its ID."""


def _by_name(tables: object) -> object:
    """Reading the file turns a key's hyphens into underscores, and TOML splits a bare key at its dots."""
    if not isinstance(tables, dict):
        return tables
    for name, table in tables.items():
        if isinstance(table, dict) and any(isinstance(table[key], dict) for key in table.keys() - {"price"}):
            raise ValueError(f'put a name with a dot in quotes, as in [models."{name.replace("_", "-")}.1"]')
    return {name.replace("_", "-"): table for name, table in tables.items()}


class AttestationSettings(Record):
    required: bool = False
    """Rank only the studies whose attempts are attested."""
    accepted: tuple[Workflow, ...] = ()
    """The workflows whose signature counts."""


class Settings(Record):
    site: SiteSettings = SiteSettings()
    defaults: Defaults = Defaults()
    models: Annotated[dict[Name, NamedModel], BeforeValidator(_by_name)] = Field(default_factory=dict)
    attestation: AttestationSettings = AttestationSettings()
