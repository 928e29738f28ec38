"""The two exported tables. Columns are only ever appended, and the Data page prints their docstrings."""

from typing import Literal

from pydantic import AwareDatetime

from bench.model.base import Name, Record, RunId, Sha256
from bench.model.run_settings import Mode
from bench.model.verdict import CheckId, Outcome, Party

ProvenanceLabel = Literal["attested", "self-reported"]


class AttemptRow(Record):
    """One attempt, by its latest verdict. Null means not reported, or purged; it never means zero."""

    run_id: RunId
    """The attempt's name, and its folder under `data/runs/`."""
    provider: Name
    """Whose API was integrated."""
    study: str | None
    """The study that planned it, if any."""
    repetition: int | None
    """Its place in the study, from 1. Null for a smoke attempt."""
    smoke: bool
    """It was a trial before the study's repetitions, and enters no rate."""
    replaces: RunId | None
    """The attempt that it replaced after a harness error."""
    rehearsal: bool | None = None
    """It was not live. True for a lab attempt too; `mode` tells the two apart."""
    outcome: Outcome | None = None
    """The judge's: `passed`, `failed`, `blocked` or `harness-error`. A review never changes it."""
    reason: str | None = None
    """Why, in one sentence."""
    cause: str | None = None
    """A short name for why it did not pass: a check, a harness fault or the provider's cause."""
    party: Party | None = None
    """Whose harness error it was."""
    failed_checks: tuple[CheckId, ...] = ()
    """The IDs of the checks that did not hold."""
    counts: bool
    """It enters its study's ranking: as a pass if it passed and was neither rejected nor withdrawn."""
    review: Literal["accepted", "rejected"] | None
    """The decision that stands, if it was reviewed."""
    withdrawn: bool
    """It was withdrawn after it was published."""
    purged: bool
    """Its evidence was removed, and with it most columns."""
    protocol: str | None = None
    """The version of the task and its rules."""
    agent: str | None = None
    """The coding agent."""
    cli_version: str | None = None
    """The agent's version."""
    model: str | None = None
    """The model that answered, or else the one requested. In a rehearsal a script played it."""
    started_at: AwareDatetime | None = None
    """When it started."""
    coding_seconds: float | None = None
    """From the agent's start to its end."""
    turns: int | None = None
    """The model's turns."""
    tool_calls: int | None = None
    """How often the agent used a tool."""
    tool_errors: int | None = None
    """How many of those calls failed."""
    input_tokens: int | None = None
    """Tokens sent to the model, without cache reads and writes."""
    output_tokens: int | None = None
    """Tokens from the model, with its reasoning."""
    cache_read_tokens: int | None = None
    """Input tokens read from the model's cache."""
    cache_write_tokens: int | None = None
    """Input tokens written to the model's cache."""
    cost_usd: float | None = None
    """The model's cost in US dollars, by `cost_source`. In a rehearsal nothing was paid."""
    sends_forwarded: int | None = None
    """The task's requests that the gateway let through. Null if the machine was lost with its log."""
    interventions: int | None = None
    """How often a person helped."""
    manifest_sha256: Sha256
    """The hash of the bundle's list of files."""
    mode: Mode | None
    """`live`; `lab`, a real model against a simulator or an own server; or `rehearsal`, with a script."""
    category: str
    """The kind of API, such as `email`."""
    condition: str | None
    """The help that the agent was given. Null for the baseline, which alone is ranked."""
    passed: bool
    """It passed, and was neither rejected, withdrawn nor a surplus replacement."""
    own_endpoint: bool | None = None
    """The model ran at the operator's own endpoint, so nobody else can tell what answered."""
    model_requests: int | None = None
    """The requests to the model that the gateway counted."""
    tokens_source: Literal["gateway", "agent"] | None = None
    """Who counted the tokens."""
    cost_source: str | None = None
    """The price list with its version, `agent` for the agent's own report, or `made-up` in a rehearsal."""
    provenance: ProvenanceLabel
    """`attested` if an accepted workflow signed the bundle, or else `self-reported`."""
    attestation_url: str | None
    """The workflow run that signed it."""
    result: str
    """The outcome after reviews, as pages show it. `blocked`, `other-error` and `surplus` enter no rate."""
    language: str | None = None
    """What the agent was asked to write in: `node` or `python`."""
    own_server: bool | None = None
    """The provider was a server of the operator's own, in place of the simulator. It is never live."""
    model_name: str | None = None
    """The model's name in the operator's settings, if it has one. Results go by it."""
    matrix: str | None = None
    """The matrix that its study belongs to."""


class Placing(Record):
    """One provider in one study. Smoke attempts and attempts with a condition are in none of its figures."""

    study: str
    """The study's name."""
    provider: Name
    """The provider's name."""
    rehearsal: bool
    """It was not live. True for a lab study too; `mode` tells the two apart."""
    rank: int | None
    """Within this study. Equal rates share a rank. Null if unranked, or if no provider passed."""
    unranked_because: str | None
    """Why there is no rank."""
    passes: int
    """Passes, without rejected or withdrawn ones."""
    counted: int
    """Attempts that count: passed, failed, purged, or a harness error that the agent caused."""
    rate: float | None
    """`passes` over `counted`, from 0 to 1."""
    low: float | None
    """The lower end of the rate's 95% Wilson interval."""
    high: float | None
    """The upper end of that interval."""
    passed: int
    """Attempts that the judge passed, also those rejected or withdrawn since."""
    failed: int
    """Attempts that failed."""
    blocked: int
    """Attempts that the provider refused for a missing prerequisite of the account."""
    harness_errors: int
    """Attempts that ended as a harness error, whoever made it."""
    purged: int
    """Attempts whose evidence was removed. They count as not passed."""
    planned: int
    """Repetitions in the plan."""
    published: int
    """How many of those are published."""
    replacements: int
    """Further attempts that replaced a harness error."""
    median_seconds: float | None
    """The median coding time of the counted attempts."""
    median_cost_usd: float | None
    """The median cost of the counted attempts that have one. In a rehearsal nothing was paid."""
    costs_reported: int
    """How many counted attempts have a cost."""
    mode: Mode
    """`live`; `lab`, a real model against a simulator or an own server; or `rehearsal`, with a script."""
    category: str
    """The kind of API, such as `email`."""
    agent_errors: int
    """The harness errors that the agent caused, such as a leaked key."""
    own_endpoint: bool
    """The model ran at the operator's own endpoint, so nobody else can tell what answered."""
    provenance: ProvenanceLabel
    """`attested` if accepted workflows signed all of the study's attempts, or else `self-reported`."""
    language: str
    """What the agent was asked to write in: `node` or `python`."""
    own_server: bool
    """The provider was a server of the operator's own, in place of the simulator. It is never live."""
    model_name: str | None
    """The model's name in the operator's settings, if it has one."""
