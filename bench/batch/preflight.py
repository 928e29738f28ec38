"""Turns batches into attempts that are ready, or names all that is missing before anything starts."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing

from bench.agents.adapter import Adapter
from bench.agents.conditions import parts_refused
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.conditions import read_planned
from bench.archive.git import commit_obstacle
from bench.archive.prompts import render_prompt
from bench.archive.repository import Repository
from bench.archive.versions import freeze_command, seal_state
from bench.attempt.ready import ReadyAttempt
from bench.attempt.sandboxes import docker_factory, local_factory
from bench.batch.model_access import model_access
from bench.batch.model_check import endpoint_problems
from bench.batch.options import RunOptions
from bench.batch.plan import Batch
from bench.batch.runner import Progress
from bench.batch.seeds import try_job
from bench.batch.server import reach_provider
from bench.batch.spending import cost_limits
from bench.gateway.model import ModelAccess
from bench.gateway.spending import Budget
from bench.model.account import Account
from bench.model.condition import Condition, ConditionRef
from bench.model.errors import NotReady, collect_into, nothing_started
from bench.model.protocol import Protocol
from bench.model.provider import ProviderRef
from bench.model.run_settings import RunSettings
from bench.sandbox.engine import capacity_problem, connect
from bench.sandbox.interface import SandboxFactory
from bench.scripted.stage import check_rehearsal
from bench.study.choices import endpoint_of, named_model, planned_cli, protocol_problems
from bench.study.schedule import PlannedRun

FREE_BYTES = 50 * 1024 * 1024


def preflight(
    repository: Repository, batches: Sequence[Batch], parallel: int, budget: Budget
) -> list[list[ReadyAttempt]]:
    """The attempts of each batch. It pays no model, and writes to no server."""
    problems = list(_machine_problems(repository, batches[0].options))
    queues = [_attempts(repository, batch, budget, problems) for batch in batches]
    for batch in batches:
        protocol = repository.catalog.protocol(batch.protocol.version).spec
        with collect_into(problems):
            if batch.options.sandbox == "local":
                sandboxes_for(repository, "local", protocol, batch.settings, lambda _: None)
            else:
                _require_room(protocol, min(parallel, sum(map(len, queues))))
    if problems:
        raise nothing_started(problems)
    return queues


def last_checks(repository: Repository, attempts: Sequence[ReadyAttempt]) -> dict[str, str]:
    """Tries each open job's seed, and only then asks each model a question.

    Returns why each model that fails is left out. Raises if a seed fails, or if no model is left.
    """
    problems: list[str] = []
    for ready in {(each.protocol.sha256, each.provider.sha256): each for each in attempts}.values():
        if ready.model and ready.account and ready.server and ready.protocol.spec.is_open:
            with collect_into(problems):
                try_job(repository, ready.protocol, ready.provider, ready.account, ready.server)
    if problems:
        raise nothing_started(problems)
    models = {ready.settings.model_label: ready for ready in attempts}
    outages = {
        label: " ".join(found)
        for label, ready in models.items()
        if ready.model and (found := endpoint_problems(ready.model, ready.settings.model or ""))
    }
    if outages.keys() == models.keys():
        raise nothing_started(f"{label}: " * (len(models) > 1) + why for label, why in outages.items())
    return outages


def sandboxes_for(
    repository: Repository, kind: str | None, protocol: Protocol, settings: RunSettings, progress: Progress
) -> SandboxFactory:
    """Builds the image if it is missing."""
    cli, language = planned_cli(repository, settings), settings.language
    if kind == "local":
        return local_factory(repository, cli, rehearsal=settings.mode == "rehearsal", language=language)
    return docker_factory(repository, protocol, cli, progress, language)


def without_keys(
    repository: Repository, version: str, settings: RunSettings, planned: PlannedRun
) -> ReadyAttempt:
    """Unchecked, and with only its files: enough to rehearse the attempt, or to record it as lost."""
    return ReadyAttempt(
        planned.run_id,
        repository.catalog.protocol(version),
        repository.catalog.provider(planned.provider.name, planned.provider.revision),
        agent=planned_cli(repository, settings),
        settings=settings,
        study=planned.study,
        condition=read_planned(repository, planned.condition) if planned.condition else None,
    )


def reach_model(
    repository: Repository, cli: Adapter, settings: RunSettings, options: RunOptions
) -> ModelAccess:
    """It calls no server."""
    named = named_model(repository, settings.model_name, settings.model)
    endpoint, variables = endpoint_of(repository, settings, options), repository.variables()
    return model_access(
        cli, settings.model, endpoint, variables, price=named.price, key_variable=named.key_variable
    )


def _attempts(
    repository: Repository, batch: Batch, budget: Budget, problems: list[str]
) -> list[ReadyAttempt]:
    """They are fit to run only if nothing was added to `problems`."""
    catalog, settings, orders = repository.catalog, batch.settings, batch.remaining(repository)
    cli, protocol = planned_cli(repository, settings), catalog.protocol(batch.protocol.version)
    problems += _changed(protocol, batch.protocol.sha256, batch)
    if unfit := protocol_problems(catalog, protocol.spec, settings):
        problems += unfit
        return []
    providers = {
        each.provider: catalog.provider(each.provider.name, each.provider.revision) for each in orders
    }
    accounts: dict[ProviderRef, Account | None] = {}
    is_lab = settings.mode == "lab"
    for ref, provider in providers.items():
        render_prompt(protocol, provider.spec, "", "", settings.language)  # Raises if the prompt is broken.
        problems += _changed(provider, ref.sha256, batch)
        with collect_into(problems):
            if settings.mode == "rehearsal" or (is_lab and not settings.own_server):
                check_rehearsal(batch.options.simulation, protocol.spec, provider.spec, cli, lab=is_lab)
            accounts[ref] = reach_provider(repository, protocol.spec, provider.spec, settings, batch.options)
    model = None
    if cli and settings.mode != "rehearsal":
        with collect_into(problems):
            model = reach_model(repository, cli, settings, batch.options)
    conditions: dict[ConditionRef | None, Condition] = {}
    for planned in filter(None, dict.fromkeys(order.condition for order in orders)):
        with collect_into(problems):
            conditions[planned] = read_planned(repository, planned)
            problems += parts_refused(cli, conditions[planned])
    return [
        ReadyAttempt(
            order.run_id,
            protocol,
            providers[order.provider],
            simulation=batch.options.simulation,
            agent=cli,
            settings=settings,
            study=order.study,
            condition=conditions.get(order.condition),
            account=accounts.get(order.provider),
            model=model,
            server=batch.options.server if settings.own_server else None,
            cost=cost_limits(settings, batch.options, budget),
        )
        for order in orders
    ]


def _require_room(protocol: Protocol, parallel: int) -> None:
    with closing(connect()) as client:
        if problem := capacity_problem(client, protocol.limits, parallel):
            raise NotReady(problem)


def _machine_problems(repository: Repository, options: RunOptions) -> Iterator[str]:
    if options.commit and (obstacle := commit_obstacle(repository.root)):
        yield obstacle
    if shutil.disk_usage(repository.root).free < FREE_BYTES:
        yield f"The disk of {repository.root} is full: it has under {FREE_BYTES >> 20} MB free. Make room."


def _changed(entry: ProtocolEntry | ProviderEntry, planned: str, batch: Batch) -> Iterator[str]:
    found, mode = seal_state(entry), batch.settings.mode
    if found == "changed":
        yield f"{entry.path} changed after it was frozen. Restore it, and make a new version for the change."
    elif entry.sha256 != planned:
        yield f"{entry.path} changed after these attempts were planned. Restore it, or plan again."
    elif found == "draft" and (mode == "live" or (mode == "lab" and batch.options.study)):
        command = freeze_command([entry])
        yield f"{entry.path} is a draft, which no live run or lab study may use. Run `{command}`."
