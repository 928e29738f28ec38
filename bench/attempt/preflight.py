"""Turns a batch into jobs, or names all that is missing before anything starts."""

import shutil
from collections.abc import Iterator

from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.git import commit_obstacle
from bench.archive.prompt import render_prompt
from bench.archive.repository import Repository
from bench.archive.versions import state
from bench.attempt.batch import Batch
from bench.attempt.hosts import docker_host, local_host
from bench.attempt.job import Job, Live
from bench.attempt.live import read_account, read_model_key
from bench.model.errors import BenchError
from bench.rehearsal.stage import Rehearsal, check_rehearsal
from bench.sandbox.interface import Host

FREE_BYTES = 50 * 1024 * 1024


def preflight(repository: Repository, batch: Batch, parallel: int) -> tuple[Host, list[Job]]:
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
        mode = _mode(repository, batch, protocol, provider)
        if isinstance(mode, list):
            problems += mode
        else:
            modes[ref.name] = mode
    if batch.sandbox == "docker":
        host = docker_host(repository, protocol.spec, cli, min(parallel, len(orders)))
    else:
        host = local_host(repository, cli, rehearsal=batch.rehearsal is not None)
    if batch.commit and (obstacle := commit_obstacle(repository.root)):
        problems.append(obstacle)
    if shutil.disk_usage(repository.root).free < FREE_BYTES:
        problems.append(
            f"The disk of {repository.root} is full: it has under {FREE_BYTES >> 20} MB free. Make room."
        )
    if isinstance(host, list) or problems:
        listed = dict.fromkeys([*problems, *(host if isinstance(host, list) else ())])
        raise BenchError("Nothing was started:\n" + "\n".join(f"  - {problem}" for problem in listed))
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
    return host, jobs


def _mode(
    repository: Repository, batch: Batch, protocol: ProtocolEntry, provider: ProviderEntry
) -> Live | Rehearsal | list[str]:
    if batch.rehearsal:
        try:
            check_rehearsal(batch.rehearsal, protocol.spec, provider.spec, batch.cli)
        except BenchError as error:
            return [str(error)]
        return batch.rehearsal
    if batch.cli is None:
        return ["A script is an agent for rehearsals only. Add --rehearse, or choose another --agent."]
    variables = repository.variables()
    account, model_key = (
        read_account(protocol.spec, provider.spec, variables),
        read_model_key(batch.cli, variables),
    )
    if isinstance(account, list) or isinstance(model_key, list):
        return [problem for found in (account, model_key) if isinstance(found, list) for problem in found]
    return Live(account, model_key)


def _changed(entry: ProtocolEntry | ProviderEntry, planned: str, batch: Batch) -> Iterator[str]:
    found = state(entry)
    if found == "changed":
        yield f"{entry.path} changed after it was frozen. Restore it, and make a new version for the change."
    elif entry.sha256 != planned:
        yield f"{entry.path} changed after these attempts were planned. Restore it, or plan again."
    elif found == "draft" and not batch.rehearsal:
        yield f"{entry.path} is a draft, which only rehearsals may use. Run `bench protocol freeze`."
