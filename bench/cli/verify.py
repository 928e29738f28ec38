"""`bench verify`."""

import os

import click

from bench.cli.common import json_option, repository, say, say_json, tell
from bench.model.text import counted


@click.command()
@click.option(
    "--base", metavar="REF", help="Also check the change against this branch, as for a pull request."
)
@json_option
def verify(base: str | None, as_json: bool) -> None:
    """Check every bundle, verdict, study and record, and report all faults."""
    from bench.archive.changes import read_change
    from bench.verify import verify as verify_repository

    repo = repository()
    report = verify_repository(repo, None if base is None else read_change(repo, base))
    unfinished = {s.entry.name: [p.run_id for p in s.missing] for s in report.studies if not s.complete}
    if as_json:
        say_json(
            {
                "ok": not report.faults,
                "attempts": len(report.states),
                "faults": [{"path": fault.path, "message": fault.message} for fault in report.faults],
                "in_progress": unfinished,
            }
        )
    else:
        for fault in report.faults:
            say(f"Fault: {fault.message}")
        for name, missing in unfinished.items():
            say(f"In progress: {name} lacks {counted(len(missing), 'planned attempt')}, first {missing[0]}.")
        found = counted(len(report.faults), "fault") if report.faults else "no faults"
        against = f" against {base}" if base else ""
        say(f"Checked {counted(len(report.states), 'attempt')}{against}: {found}.")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for fault in report.faults:
            (tell if as_json else say)(fault.annotation)
    if report.faults:
        raise click.exceptions.Exit(1)
