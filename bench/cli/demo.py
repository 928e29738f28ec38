"""`bench demo`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bench.cli.common import json_option, say, say_json, say_table, start_folder, tell
from bench.cli.option import option
from bench.cli.show import as_document
from bench.model.errors import BenchError

if TYPE_CHECKING:
    from bench.model.controls import ControlResult


@click.command()
@option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the site goes; its records go beside it.  [default: build/demo]",
)
@option("--controls", is_flag=True, help="Run the control agents instead; exit 1 if a verdict is wrong.")
@option(
    "--sandbox",
    type=click.Choice(["docker", "local"], case_sensitive=False),
    help="By default Docker where it works, and the local sandbox for --controls.",
)
@json_option
def demo(out: Path | None, controls: bool, sandbox: str | None, as_json: bool) -> None:
    """Rehearse a few studies and build their site.

    It needs no account and no key, and changes nothing in your repository.
    """
    out = (out or start_folder() / "build" / "demo").resolve()
    if controls:
        _show_controls(out.with_name(f"{out.name}-controls"), sandbox or "local", as_json)
    else:
        _show_study(out, sandbox, as_json)


def _show_study(out: Path, sandbox: str | None, as_json: bool) -> None:
    from bench import demo
    from site_gen.build import build_site

    repo = demo.scratch_repository(out.with_name(f"{out.name}-records"))
    kind, parallel = demo.choose_sandbox(repo, sandbox, demo.AGENT, tell)
    # Containers take longer, so only the first study gets them unasked.
    studies = demo.plan_demo(repo, kind, kind if sandbox else "local")
    total = sum(len(study.entry.spec.attempts) for study in studies)
    label = f"Rehearsing {total} attempts"
    with click.progressbar(length=total, label=label, show_pos=True, show_eta=False, file=sys.stderr) as bar:
        summaries = demo.rehearse(
            repo, studies, parallel, lambda _: bar.update(len(repo.run_ids()) - bar.pos)
        )
    tell("Building the site.")
    build_site(repo, out, demo=True)
    if as_json:
        say_json({"attempts": [as_document(summary) for summary in summaries], "site": str(out)})
        return
    outcomes = Counter(summary.verdict.outcome for summary in summaries)
    say(", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common()) + ".")
    say("The mishaps were staged. All of this is simulated, and says nothing about any provider.\n")
    folders = {"Site": ".", "Leaderboard": f"leaderboards/{demo.MATRIX}", "Drills": f"studies/{demo.DRILLS}"}
    for name, folder in (folders | {"Experiment": f"studies/{demo.EXPERIMENT}/comparison"}).items():
        say(f"{name + ':':13}{(out / folder / 'index.html').as_uri()}")
    say(f"Records:     {repo.root}")


def _show_controls(folder: Path, sandbox: str, as_json: bool) -> None:
    from bench.archive.starter import shipped_categories
    from bench.batch.controls import run_controls
    from bench.demo import choose_sandbox, scratch_repository
    from bench.model.parsing import dump_record
    from bench.scripted.controls import controls

    repo = scratch_repository(folder, shipped_categories())
    _, parallel = choose_sandbox(repo, sandbox, None, tell)
    table = run_controls(repo, controls(), sandbox, tell, parallel=parallel)
    if as_json:
        click.echo(dump_record(table), nl=False)
    else:
        rows = map(_row, table.results)
        say_table(["Control", "Protocol", "Language", "Agrees", "Expected", "Actual"], rows)
    if wrong := [f"{r.name} under {r.protocol}" for r in table.results if not r.agrees]:
        raise BenchError(f"Not as expected: {', '.join(wrong)}. The bundles are in {repo.runs}.")
    tell(f"All {len(table.results)} verdicts are as expected.")


def _row(result: "ControlResult") -> list[str]:
    verdicts = [
        each.outcome + (f": {', '.join(each.failed_checks)}" if each.failed_checks else "")
        for each in (result.expected, result.actual)
    ]
    return [result.name, result.protocol, result.language, "yes" if result.agrees else "NO", *verdicts]
