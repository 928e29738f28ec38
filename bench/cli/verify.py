"""`bench verify`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bench.cli.common import (
    collect_garbage_less_often,
    json_option,
    repository,
    say,
    say_json,
    start_folder,
    tell,
)
from bench.cli.option import option
from bench.model.text import counted

if TYPE_CHECKING:
    from bench.study.change_summary import ChangeSummary
    from bench.verify import Verification


@click.command()
@option("--base", metavar="REF", help="Also check the change against this branch, as for a pull request.")
@option(
    "--bundle",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Check only this bundle, such as one downloaded from a site.",
)
@json_option
def verify(base: str | None, bundle: Path | None, as_json: bool) -> None:
    """Check every bundle, verdict, study, attestation and record, and report all faults."""
    if bundle and base is not None:
        raise click.UsageError("Give only one of --base and --bundle.")
    collect_garbage_less_often()
    from bench.archive.changes import read_change
    from bench.study.change_summary import summarize_change
    from bench.verify import verify as verify_repository
    from bench.verify import verify_bundle

    summary = None
    if bundle:
        report = verify_bundle(start_folder(), bundle)
    else:
        repo = repository()
        change = None if base is None else read_change(repo, base)
        report = verify_repository(repo, change)
        if change and not report.faults:
            summary = summarize_change(repo, change, report.states, report.studies, report.provenance)
    _say_report(report, summary.effects if summary else [], base, as_json)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for fault in report.faults:
            (tell if as_json else say)(fault.annotation)
    if base is not None and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(_job_summary(report, summary))
    if report.faults:
        raise click.exceptions.Exit(1)


def _say_report(report: "Verification", effects: list[str], base: str | None, as_json: bool) -> None:
    unfinished = {s.entry.name: [p.run_id for p in s.missing] for s in report.studies if not s.complete}
    attested = sum(report.provenance.run_of(state) is not None for state in report.states.values())
    if as_json:
        say_json(
            {
                "ok": not report.faults,
                "attempts": len(report.states),
                "faults": [{"path": fault.path, "message": fault.message} for fault in report.faults],
                "in_progress": unfinished,
                "attested": attested,
                "effects": effects,
            }
        )
        return
    for effect in effects:
        say(f"Note: {effect}")
    for fault in report.faults:
        say(f"Fault: {fault.message}")
    for name, missing in unfinished.items():
        say(f"In progress: {name} lacks {counted(len(missing), 'planned attempt')}, first {missing[0]}.")
    if attested:
        say(f"Attested: {counted(attested, 'attempt')}.")
    found = counted(len(report.faults), "fault") if report.faults else "no faults"
    against = f" against {base}" if base else ""
    say(f"Checked {counted(len(report.states), 'attempt')}{against}: {found}.")


def _job_summary(report: "Verification", summary: "ChangeSummary | None") -> str:
    if summary:
        return summary.markdown
    # Indented, they are a code block, in which no text of a contributor's is Markdown.
    listed = "".join(f"    {fault.message}\n" for fault in report.faults[:100])
    return f"## Refused: {counted(len(report.faults), 'fault')}\n\n{listed}"
