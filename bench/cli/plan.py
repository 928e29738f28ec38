"""`bench plan`."""

from dataclasses import asdict
from typing import Any

import click

from bench.cli import common
from bench.cli.common import repository, say, say_json
from bench.cli.option import option
from bench.cli.status import say_matrix, say_plan, say_step
from bench.model.text import counted


@click.command()
@click.argument("name")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@common.choice_options(repeatable=True)
@common.rehearse_option
@common.reach_options
@option("--repeat", "repetitions", type=int, help="Attempts per provider: the protocol's, or more.")
@option("--operator", metavar="NAME", help="Who runs it. By default git's user.name.")
@option("--affiliation", metavar="TEXT", help="Any tie to a provider or an agent's maker, or `none`.")
@option(
    "--condition",
    "conditions",
    metavar="NAME",
    multiple=True,
    help="Also run with conditions/NAME, and compare that with no help. May be repeated.",
)
@option(
    "--measure",
    type=click.Choice(["pass-rate", "recovery", "time", "turns", "tokens", "cost"], case_sensitive=False),
    help="What decides a comparison. By default the pass rate.",
)
@option(
    "--detect",
    metavar="FROM:TO",
    help="Say how many attempts this change in the pass rate needs, as in 50:80.",
)
@common.cost_option(
    "--max-attempt-cost", "An attempt that reaches this fails, as at the time limit.", liftable=False
)
@option("--yes", "-y", is_flag=True, expose_value=False, hidden=True)  # Planning never asks.
@option("--from", "earlier", metavar="STUDY", help="Take whatever is not given from this study or matrix.")
@common.json_option
def plan(name: str, earlier: str | None, detect: str | None, as_json: bool, **choices: Any) -> None:
    """Fix a study, or a matrix of them, before its first attempt.

    By default it covers every email provider. A plan records that there is an endpoint or a server, and
    never its address.
    """
    from bench.archive.matrices import read_plans
    from bench.results.comparison import power
    from bench.study.matrix import plan_matrix
    from bench.study.outlook import outlook, planned_share
    from bench.study.schedule import publish_command
    from bench.study.state import study_state
    from bench.study.status import next_step

    for listed in "providers", "conditions", "models", "protocols":
        choices[listed] = " ".join(choices[listed]).replace(",", " ").split()
    repo, change = repository(), power.parse_change(detect) if detect else None
    based_on = read_plans(repo, earlier).members if earlier is not None else ()
    entries = plan_matrix(repo, name, based_on=based_on, **choices)
    first, step = entries[0].spec, next_step(repo, [study_state(entry, {}) for entry in entries], None)
    cost = outlook(repo, [planned_share(repo, entry.spec) for entry in entries])
    if as_json:
        plans = [e.spec.model_dump(mode="json") | {"path": str(e.path)} for e in entries]
        say_json(
            ({"name": first.matrix.name, "members": plans} if first.matrix else plans[0])
            | {"next": asdict(step), "mode": first.mode, "outlook": asdict(cost)}
            | {"power": power.as_document(first.repetitions, change)}
        )
        return
    if first.matrix:
        say_matrix(first.matrix.name, entries)
    else:
        say_plan(entries[0])
    place = repo.studies if first.matrix else entries[0].path
    say(f"Planned {counted(cost.attempts, 'attempt')} in {place.relative_to(repo.root)}.")
    for sentence in cost.sentences():
        say(sentence)
    if first.conditions or change or choices["measure"] or (based_on and not first.matrix):
        for sentence in power.describe_plan(first.repetitions, first.measure, change):
            say(sentence)
    say_step(step)
    say(f"Or, for your own site, all the steps in one: {publish_command(repo, entries[0])}")
