"""Turns a batch into jobs, or names all that is missing before anything starts."""

import shutil
from collections.abc import Iterator

from bench.archive.catalog import ProtocolEntry, ProviderEntry, render_prompt
from bench.archive.git import commit_obstacle
from bench.archive.repository import Repository
from bench.archive.versions import seal_state
from bench.attempt.job import Job, Live
from bench.attempt.sandboxes import docker_factory, local_factory
from bench.batch.accounts import read_account
from bench.batch.model_access import read_model_key
from bench.batch.plan import Batch
from bench.model.errors import NotReady, collect_into, nothing_started
from bench.rehearsal.stage import Rehearsal, check_rehearsal
from bench.sandbox.interface import SandboxFactory

FREE_BYTES = 50 * 1024 * 1024


def preflight(repository: Repository, batch: Batch, parallel: int) -> tuple[SandboxFactory, list[Job]]:
    catalog, cli, orders = repository.catalog, batch.cli, batch.remaining(repository)
    protocol = catalog.protocol(batch.protocol.version)
    providers = {
        order.provider: catalog.provider(order.provider.name, order.provider.revision) for order in orders
    }
    problems = list(_changed(protocol, batch.protocol.sha256, batch))
    modes: dict[str, Live | Rehearsal] = {}
    for ref, provider in providers.items():
        render_prompt(protocol, provider.spec, "", "")  # Raises now if the prompt is broken.
        problems += _changed(provider, ref.sha256, batch)
        with collect_into(problems):
            modes[ref.name] = _mode(repository, batch, protocol, provider)
    if batch.commit and (obstacle := commit_obstacle(repository.root)):
        problems.append(obstacle)
    if shutil.disk_usage(repository.root).free < FREE_BYTES:
        problems.append(
            f"The disk of {repository.root} is full: it has under {FREE_BYTES >> 20} MB free. Make room."
        )
    with collect_into(problems):
        if batch.sandbox == "docker":
            sandboxes = docker_factory(repository, protocol.spec, cli, min(parallel, len(orders)))
        else:
            sandboxes = local_factory(repository, cli, rehearsal=batch.rehearsal is not None)
    if problems:
        raise nothing_started(problems)
    jobs = [
        Job(
            order.run_id,
            protocol,
            providers[order.provider],
            modes[order.provider.name],
            cli,
            batch.model,
            order.study,
        )
        for order in orders
    ]
    return sandboxes, jobs


def _mode(
    repository: Repository, batch: Batch, protocol: ProtocolEntry, provider: ProviderEntry
) -> Live | Rehearsal:
    if batch.rehearsal:
        check_rehearsal(batch.rehearsal, protocol.spec, provider.spec, batch.cli)
        return batch.rehearsal
    if batch.cli is None:
        raise NotReady("A script is an agent for rehearsals only. Add --rehearse, or choose another --agent.")
    problems: list[str] = []
    with collect_into(problems):
        account = read_account(protocol.spec, provider.spec, repository.variables())
    with collect_into(problems):
        model_key = read_model_key(batch.cli, repository.variables())
    if problems:
        raise NotReady(*problems)
    return Live(account, model_key)


def _changed(entry: ProtocolEntry | ProviderEntry, planned: str, batch: Batch) -> Iterator[str]:
    found = seal_state(entry)
    if found == "changed":
        yield f"{entry.path} changed after it was frozen. Restore it, and make a new version for the change."
    elif entry.sha256 != planned:
        yield f"{entry.path} changed after these attempts were planned. Restore it, or plan again."
    elif found == "draft" and not batch.rehearsal:
        yield f"{entry.path} is a draft, which only rehearsals may use. Run `bench protocol freeze`."
