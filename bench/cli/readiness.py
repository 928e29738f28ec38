"""`bench readiness`."""

from dataclasses import asdict
from typing import Any

import click

from bench.cli.common import (
    endpoint_option,
    json_option,
    lab_option,
    no_web_option,
    repository,
    say_json,
    say_table,
    tell,
)


@click.command()
@click.argument("providers", nargs=-1)
@click.option("--protocol", metavar="VERSION", help="By default the one in bench.toml.")
@click.option("--agent", metavar="NAME", help="By default the one in bench.toml.")
@click.option("--model", metavar="ID", help="By default the one in bench.toml, or the agent's usual one.")
@lab_option
@endpoint_option
@no_web_option
@click.option("--jobs", type=click.IntRange(1, 64), help="Attempts at a time, for the engine's memory.")
@json_option
def readiness(
    providers: tuple[str, ...], protocol: str | None, endpoint: str | None, as_json: bool, **typed: Any
) -> None:
    """Check all that a live or lab run needs, without sending.

    The exit status is 1 if anything is not ready. "Unknown" is no fault: a key that may only send
    cannot be checked by reading.
    """
    from bench.archive.shipped import with_manual_paths
    from bench.attempt.job import upstreams
    from bench.batch.plan import RunOptions
    from bench.batch.readiness import inspect_readiness

    repo = repository()
    catalog, defaults = repo.catalog, repo.settings.defaults
    rules, chosen = catalog.select(providers, protocol, defaults.protocol)
    items = inspect_readiness(
        repo,
        rules.spec,
        [provider.spec for provider in chosen],
        RunOptions(endpoint=endpoint or defaults.endpoint, **typed),
        upstreams(),
    )
    is_ready = all(item.state != "not-ready" for item in items)
    if as_json:
        say_json({"ready": is_ready, "checks": [asdict(item) for item in items]})
    else:
        say_table(
            ["What", "State", "Detail"],
            [(i.subject, i.state.replace("-", " "), with_manual_paths(i.detail, repo.root)) for i in items],
        )
    if not is_ready:
        raise click.exceptions.Exit(1)
    tell("Next: bench plan NAME" + " --lab" * typed["lab"])
