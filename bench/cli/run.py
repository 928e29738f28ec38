"""`bench run`, and the commands for a run that is under way or was killed: `intervene` and `clean`."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from bench.cli import common
from bench.cli.common import repository, say, say_json, tell
from bench.cli.option import option
from bench.cli.show import as_document, say_results
from bench.model.text import one_line

if TYPE_CHECKING:
    from bench.batch.runner import BatchResult
    from bench.scripted.steps import Script


def _parse_shard(
    _context: click.Context, _option: click.Parameter, typed: str | None
) -> tuple[int, int] | None:
    if typed is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", typed)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write it as I/N, with I from 1 to N, such as 2/3.")
    return int(match[1]), int(match[2])


def _read_script(context: click.Context, option: click.Parameter, typed: str | None) -> "Script | None":
    if typed is None:
        return None
    from bench.archive.files import read_text
    from bench.demo import shipped_script
    from bench.scripted.steps import Script

    if not Path(typed).exists() and (shipped := shipped_script(typed)):
        return shipped
    click.Path(exists=True, dir_okay=False).convert(typed, option, context)
    return Script(name=one_line(Path(typed).name, 80), text=read_text(Path(typed)))


script_option = option(
    "--script",
    metavar="FILE",
    callback=_read_script,
    help="Rehearsal: run this with sh as the agent. It may also name a control, such as bare-fetch.",
)


@click.command()
@click.argument("providers", nargs=-1)
@common.choice_options()
@common.rehearse_option
@common.reach_options
@common.running_options
@option("--repeat", type=click.IntRange(1, 1000), help="Attempts for each provider, outside a study.")
@option("--study", metavar="NAME", help="Run what is due of this study or matrix.")
@option("--smoke", is_flag=True, help="Run the study's smoke attempts.")
@option("--shard", metavar="I/N", callback=_parse_shard, help="Run the Ith of N parts of the study.")
@option("--resume", is_flag=True, help="Finish an interrupted run. No attempt runs twice.")
@option("--commit", is_flag=True, help="Commit each bundle, and nothing else.")
@option(
    "--condition", metavar="NAME", help="Help the agent with conditions/NAME. In a study, run only that arm."
)
@script_option
@option(
    "--account",
    metavar="CAUSE",
    help="Rehearsal, or lab outside a study: the account's state, such as unverified-sender.",
)
@option("--model-state", metavar="STATE", help="Rehearsal: the model's state, such as rate-limited.")
@option(
    "--timeout",
    type=click.IntRange(1),
    metavar="SECONDS",
    help="Rehearsal, or lab outside a study: a shorter time limit.",
)
@option(
    "--one-address",
    is_flag=True,
    help="Rehearsal, or lab outside a study: recipient, sender and inbox are one address.",
)
@option("--leak-key", is_flag=True, help="Rehearsal: the agent also stores the key in a file.")
@common.json_option
def run(yes: bool, as_json: bool, **typed: Any) -> None:
    """Make attempts, and write a bundle for each.

    With no PROVIDERS, every email provider gets one. A failed attempt is a result: the exit status is 0.
    """
    _check_usage(typed)
    from bench.batch.options import RunOptions
    from bench.batch.run import run_batches
    from bench.scripted.stage import Simulation

    simulation = Simulation(
        account_state=(typed.pop("account") or "").strip().lower() or None,
        model_state=(typed.pop("model_state") or "").strip().lower() or None,
        seconds=typed.pop("timeout"),
        **{name: typed.pop(name) for name in ("script", "one_address", "leak_key")},
    )
    options = RunOptions(**typed, simulation=simulation)
    result = run_batches(repository(), options, tell, None if yes else common.confirm_run)
    if as_json:
        say_json({"attempts": [as_document(each) for each in result.summaries], "paused": result.paused})
    else:
        say_results(result.summaries)
    _say_next_step(result, options.study)


def _check_usage(typed: dict[str, Any]) -> None:
    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if typed[name]:
                raise click.UsageError(f"--{name.replace('_', '-')} {reason}")

    if (mode := typed.get("mode")) == "rehearsal":
        refuse(("endpoint",), "does not go with --rehearse, which scripts the model.")
    if typed["server"]:
        refuse(("account", "one_address"), "stages the simulator, so it does not go with --server.")
    if typed["script"]:
        refuse(("leak_key",), "does not go with --script, which decides what the agent does.")
    if typed["study"]:
        refuse(("repeat",), "does not go with --study, whose plan fixes the repetitions.")
    elif not typed["resume"]:
        refuse(("smoke", "shard"), "needs --study NAME. `bench plan NAME` makes a study.")
        if mode != "rehearsal":
            refuse(("script", "model_state", "leak_key"), "needs --rehearse.")
        if mode is None and not typed["server"]:
            refuse(("account", "timeout", "one_address"), "needs --rehearse or --lab.")


def _say_next_step(result: "BatchResult", study: str | None) -> None:
    if result.error:
        raise result.error
    if result.signal:
        tell("Interrupted. `bench run --resume` runs what has not started.")
        raise click.exceptions.Exit(128 + result.signal)
    if result.paused:
        again = "Run the same command" if study else "Run `bench run --resume`"
        tell(f"Paused, with the remaining attempts unspent.\n{result.paused}\n{again} to go on.")
    elif study:
        tell(f"Next: bench status {study}")
    elif result.summaries:
        tell(f"Next: bench show {result.summaries[-1].attempt.run_id}")


@click.command()
@click.argument("run_id")
@option(
    "--kind",
    type=click.Choice(["authorisation", "captcha"], case_sensitive=False),
    default="authorisation",
    show_default=True,
    help="The method allows no other help.",
)
@option("--by", default="the operator", show_default=True, help="Who helped.")
@option("--note", default="", help="What was done.")
def intervene(run_id: str, kind: Literal["authorisation", "captcha"], by: str, note: str) -> None:
    """Timestamp human help during an attempt."""
    from bench.evidence.journal import running_journal
    from bench.model.attempt import Intervention

    now = datetime.now(UTC)
    journal = running_journal(repository(), run_id)
    journal.add_intervention(Intervention(at=now, kind=kind, by=one_line(by, 100), note=one_line(note, 1000)))
    say(f"Recorded help with {journal.folder.name} at {now:%H:%M:%S} UTC. Its bundle will show it.")


@click.command()
@common.server_option
def clean(server: str | None) -> None:
    """Remove what a killed run, review or site build left, seeds on a server too.

    An interrupted attempt is recorded first, so none is lost. Attempts that still run, and containers
    that this repository did not start, are left alone. Trials of a draft's earlier text are set aside.
    """
    from bench.archive.drafts import set_aside_stale
    from bench.batch.recovery import record_abandoned, remove_half_written, remove_leftovers
    from bench.batch.seeds import tear_down_leftovers
    from site_gen.folder import remove_abandoned

    repo = repository()
    leftovers = [
        *remove_leftovers(repo, containers=True),
        *remove_half_written(repo),
        *remove_abandoned(repo),
    ]
    lines = [f"Removed {leftover}." for leftover in leftovers]
    tear_down_leftovers(repo, server, lines.append)
    record_abandoned(repo, lines.append)
    lines += set_aside_stale(repo)
    say("\n".join(lines) or "Nothing was left behind.")
