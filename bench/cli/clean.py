"""`bench clean`."""

import click

from bench.cli.common import repository, say


@click.command()
def clean() -> None:
    """Remove what a killed run left.

    An interrupted attempt is recorded first, so none is lost. Attempts that still run, and containers
    that this repository did not start, are left alone.
    """
    from bench.attempt.recovery import record_abandoned, remove_leftovers

    repo = repository()
    lines = [f"Removed {leftover}." for leftover in remove_leftovers(repo, containers=True)]
    lines += [
        f"Recorded {bundle.run_id}: {bundle.contents.verdict.outcome}." for bundle in record_abandoned(repo)
    ]
    say("\n".join(lines) or "Nothing was left behind.")
