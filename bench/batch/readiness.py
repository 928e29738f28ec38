"""Whether a live run could start, found out without sending anything."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.agents.adapter import Adapter
from bench.archive.repository import Repository
from bench.attempt.sandboxes import recipe_for
from bench.batch.accounts import check_account, read_account, recipient_warning
from bench.batch.model_access import read_model_key
from bench.gateway.upstream import Upstreams, look_up
from bench.model.account import configured_host
from bench.model.errors import BenchError, NotReady
from bench.model.exchange import Reply
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.image import find_image


@dataclass(frozen=True)
class ReadinessCheck:
    subject: str
    state: Literal["ready", "not-ready", "unknown", "warning"]
    detail: str


def inspect_readiness(
    repository: Repository,
    protocol: Protocol,
    providers: Sequence[Provider],
    agent: Adapter,
    jobs: int,
    upstreams: Upstreams,
) -> list[ReadinessCheck]:
    variables = repository.variables()
    items = [*_sandbox(protocol, agent, jobs), _model(agent, variables, upstreams)]
    return items + [
        item for provider in providers for item in _account(protocol, provider, variables, upstreams)
    ]


def _sandbox(protocol: Protocol, agent: Adapter, jobs: int) -> Iterator[ReadinessCheck]:
    try:
        client = connect()
    except BenchError as error:
        yield ReadinessCheck("engine", "not-ready", str(error))
        yield ReadinessCheck(
            "image", "unknown", f"With an engine, `bench image build --agent {agent.name}` makes it."
        )
        return
    problem = capacity_problem(client, protocol.limits, jobs)
    yield ReadinessCheck(
        "engine", "not-ready" if problem else "ready", problem or f"It has room for {jobs} at a time."
    )
    try:
        image = find_image(client, recipe_for(protocol, agent))
    except BenchError as error:
        yield ReadinessCheck("image", "not-ready", str(error))
    else:
        pinned = "pinned by digest" if image.base_digest else "not pinned, which each attempt's page will say"
        yield ReadinessCheck(
            "image", "ready", f"{agent.title} {agent.version} on {image.recipe.base}, {pinned}."
        )


def _model(agent: Adapter, variables: Mapping[str, str], upstreams: Upstreams) -> ReadinessCheck:
    try:
        found = read_model_key(agent, variables)
    except NotReady as error:
        return ReadinessCheck("model key", "not-ready", " ".join(error.problems))
    name, path = found.credential.variable, agent.key_check_path
    try:
        reply = look_up(upstreams, agent.hosts[0], path, found.credential, found.key, agent.key_check_headers)
    except ConnectionError as error:
        return ReadinessCheck("model key", "unknown", f"{error}. Check the network.")
    if reply.status == 200:
        return ReadinessCheck("model key", "ready", f"{name} is accepted. Its credit is not checked.")
    if reply.status in (400, 401) and found.credential.reads_prove_key:
        return ReadinessCheck(
            "model key", "not-ready", f"{agent.hosts[0]} rejects {name} (HTTP {reply.status}). Replace it."
        )
    return ReadinessCheck(
        "model key", "unknown", f"{agent.hosts[0]} answered HTTP {reply.status}. Only an attempt can tell."
    )


def _account(
    protocol: Protocol, provider: Provider, variables: Mapping[str, str], upstreams: Upstreams
) -> Iterator[ReadinessCheck]:
    try:
        account = read_account(protocol, provider, variables)
    except NotReady as error:
        yield from (ReadinessCheck(provider.name, "not-ready", problem) for problem in error.problems)
        return
    host = configured_host(provider, account.values)

    def fetch(path: str) -> Reply:
        return look_up(upstreams, host, path, provider.credential, account.key, {})

    try:
        check = check_account(provider, account, fetch)
        yield ReadinessCheck(provider.name, check.state, check.detail)
    except ConnectionError as error:
        yield ReadinessCheck(provider.name, "unknown", f"{error}. Check the network.")
    if warning := recipient_warning(provider, account.recipient):
        yield ReadinessCheck(provider.name, "warning", warning)
