"""`bench readiness`."""

from dataclasses import asdict

import click

from bench.cli.common import json_option, repository, say_json, say_table, tell


@click.command()
@click.argument("providers", nargs=-1)
@click.option("--protocol", metavar="VERSION", help="By default the one in bench.toml.")
@click.option("--agent", metavar="NAME", help="By default the one in bench.toml.")
@click.option("--jobs", type=click.IntRange(1, 64), help="Attempts at a time, for the engine's memory.")
@json_option
def readiness(
    providers: tuple[str, ...], protocol: str | None, agent: str | None, jobs: int | None, as_json: bool
) -> None:
    """Check all that a live run needs, without sending.

    The exit status is 1 if anything is not ready. "Unknown" is no fault: a key that may only send
    cannot be checked by reading.
    """
    from bench.agents import adapter
    from bench.attempt.job import upstreams
    from bench.batch.readiness import inspect_readiness

    repo = repository()
    catalog, defaults = repo.catalog, repo.settings.defaults
    items = inspect_readiness(
        repo,
        catalog.protocol(protocol or defaults.protocol).spec,
        [catalog.provider(name).spec for name in providers or catalog.provider_names()],
        adapter(agent or defaults.agent),
        jobs or defaults.jobs,
        upstreams(),
    )
    is_ready = all(item.state != "not-ready" for item in items)
    if as_json:
        say_json({"ready": is_ready, "checks": [asdict(item) for item in items]})
    else:
        say_table(
            ["What", "State", "Detail"], [(i.subject, i.state.replace("-", " "), i.detail) for i in items]
        )
    if not is_ready:
        raise click.exceptions.Exit(1)
    tell("Next: bench plan NAME")
