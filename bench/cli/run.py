"""`bench run`."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bench.cli.common import json_option, repository, say_json, tell
from bench.cli.results import as_document, say_results
from bench.model.errors import BenchError

if TYPE_CHECKING:
    from bench.archive.repository import Repository
    from bench.attempt.batch import Batch
    from bench.attempt.batch_plan import Wishes
    from bench.attempt.runner import Report


def _parse_shard(
    _context: click.Context, _option: click.Parameter, typed: str | None
) -> tuple[int, int] | None:
    if typed is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", typed)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write it as I/N, with I from 1 to N, such as 2/3.")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("providers", nargs=-1)
@click.option("--protocol", metavar="VERSION", help="By default the one in bench.toml.")
@click.option("--agent", metavar="NAME", help="An agent CLI, or `script` in a rehearsal.")
@click.option("--model", metavar="ID", help="The exact model.")
@click.option("--repeat", type=click.IntRange(1, 1000), help="Attempts for each provider, outside a study.")
@click.option("--jobs", type=click.IntRange(1, 64), help="Attempts at a time.")
@click.option("--study", metavar="NAME", help="Run what is due of this study.")
@click.option("--smoke", is_flag=True, help="Run the study's smoke attempts.")
@click.option("--shard", metavar="I/N", callback=_parse_shard, help="Run the Ith of N parts of the study.")
@click.option("--resume", is_flag=True, help="Finish an interrupted run. No attempt runs twice.")
@click.option("--max-cost", type=click.FloatRange(0, 1e6), metavar="USD", help="Pause once this is spent.")
@click.option("--commit", is_flag=True, help="Commit each bundle, and nothing else.")
@click.option(
    "--sandbox", type=click.Choice(["docker", "local"], case_sensitive=False), help="Where it runs."
)
@click.option("--rehearse", is_flag=True, help="Simulate the provider and the model.")
@click.option(
    "--script",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Rehearsal: run this with sh as the agent.",
)
@click.option("--account", metavar="CAUSE", help="Rehearsal: the account's state, such as unverified-sender.")
@click.option("--model-state", metavar="STATE", help="Rehearsal: the model's state, such as rate-limited.")
@click.option("--timeout", type=click.IntRange(1), metavar="SECONDS", help="Rehearsal: a shorter time limit.")
@click.option("--one-address", is_flag=True, help="Rehearsal: recipient, sender and inbox are one address.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before a live run.")
@json_option
def run(**options: Any) -> None:
    """Make attempts, and write a bundle for each.

    With no PROVIDERS, every provider gets one. An attempt that fails is a result, so the exit status is 0.
    """
    _check_usage(options)
    from bench.archive.brief import Brief
    from bench.attempt.batch_run import run_batch
    from bench.attempt.recovery import record_abandoned
    from bench.attempt.runner import Report

    repo = repository()
    recovered = [Brief.of(bundle) for bundle in record_abandoned(repo)]
    for result in recovered:
        tell(f"Recorded {result.attempt.run_id}, left by an earlier run: {result.verdict.outcome}")
    results, last = recovered if options["resume"] else [], Report()
    for batch in _batches(repo, options):
        parallel = options["jobs"] or repo.settings.defaults.jobs
        last = run_batch(repo, batch, parallel, tell, None if options["yes"] else _confirm)
        results += last.results
        if last.signal or last.error or last.paused:
            break
    if options["as_json"]:
        say_json({"attempts": [as_document(result) for result in results], "paused": last.paused})
    else:
        say_results(results)
    _sign_off(last, options["study"], results[-1].attempt.run_id if results else None)


def _check_usage(options: dict[str, Any]) -> None:
    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if options[name]:
                raise click.UsageError(f"--{name.replace('_', '-')} {reason}")

    if math.isnan(options["max_cost"] or 0):
        raise click.UsageError("--max-cost needs an amount, such as 20.")
    if options["study"]:
        refuse(("repeat",), "does not go with --study, whose plan fixes the repetitions.")
    elif not options["resume"]:
        refuse(("smoke", "shard"), "needs --study NAME. `bench plan NAME` makes a study.")
        if not options["rehearse"]:
            refuse(("script", "account", "model_state", "timeout", "one_address"), "needs --rehearse.")


def _wishes(options: dict[str, Any]) -> "Wishes":
    from bench.attempt.batch_plan import Wishes
    from bench.model.reading import read_text
    from bench.model.text import one_line
    from bench.rehearsal.stage import Rehearsal, Script

    file = options["script"]
    rehearsal = Rehearsal(
        script=file and Script(name=one_line(file.name, 80), text=read_text(file)),
        account_state=options["account"] and options["account"].strip().lower(),
        model_state=options["model_state"] and options["model_state"].strip().lower(),
        seconds=options["timeout"],
        one_address=options["one_address"],
    )
    passed_on = ("providers", "protocol", "agent", "model", "sandbox", "rehearse", "commit", "max_cost")
    return Wishes(
        **{name: options[name] for name in passed_on}, repeat=options["repeat"] or 1, rehearsal=rehearsal
    )


def _batches(repo: "Repository", options: dict[str, Any]) -> list["Batch"]:
    from bench.attempt.batch_plan import loose_batch, study_batch, unfinished_batches

    wishes, study = _wishes(options), options["study"]
    if options["resume"]:
        unfinished = unfinished_batches(repo, wishes, study)
        if unfinished or not study:
            if not unfinished:
                tell("No attempt is left to run.")
            return unfinished
    if not study:
        return [loose_batch(repo, wishes)]
    batch, waiting = study_batch(repo, wishes, study, smoke=options["smoke"], shard=options["shard"])
    if waiting and not batch.orders and not options["smoke"]:
        raise BenchError("\n".join(["Nothing was started:", *(f"  - {line}" for line in waiting)]))
    for line in waiting or ([] if batch.orders else ["Nothing of the study is due."]):
        tell(line)
    return [batch]


def _confirm() -> None:
    tell("To skip this question, pass --yes.")
    try:
        agreed = click.confirm("Go ahead?", err=True)
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise
        agreed = False
    if not agreed:
        raise BenchError("Nothing was started, as the live run was not confirmed.")


def _sign_off(report: "Report", study: str | None, last_run_id: str | None) -> None:
    if report.error:
        raise report.error
    if report.signal:
        tell("Interrupted. `bench run --resume` runs what has not started.")
        raise click.exceptions.Exit(128 + report.signal)
    if report.paused:
        again = "Run the same command" if study else "Run `bench run --resume`"
        tell(f"Paused, with the remaining attempts unspent. {report.paused}\n{again} to go on.")
    elif study:
        tell(f"Next: bench status {study}")
    elif last_run_id:
        tell(f"Next: bench show {last_run_id}")
