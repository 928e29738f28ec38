"""`bench publish`."""

from typing import Any

import click

from bench.cli.common import confirm_run, reach_options, repository, running_options, say, tell
from bench.cli.review import review_each
from bench.cli.run import script_option


@click.command()
@click.argument("name", metavar="STUDY")
@reach_options
@running_options
@script_option
def publish(name: str, yes: bool, **typed: Any) -> None:
    """Take a planned study or matrix to a reviewed commit, alone.

    It checks readiness, runs the smoke attempts, shows them for your sign-off, runs the repetitions, shows
    them for your review, and commits the study on the current branch. It pushes nothing. Decisions are
    recorded under the operator's name in the plan, so the study is self-reviewed.

    Stop at any question: the same command goes on from there.
    """
    from bench.archive.matrices import read_whole_plans
    from bench.batch import publish as publishing
    from bench.batch.options import RunOptions
    from bench.scripted.stage import Simulation
    from bench.study.effects import rate
    from bench.study.schedule import publish_command

    repo = repository()
    plans = read_whole_plans(repo, name)
    first, simulation = plans.members[0].spec, Simulation(script=typed.pop("script"))
    person = publishing.Person(
        tell=tell,
        confirm_run=None if yes else confirm_run,
        agrees=lambda question: click.confirm(question, default=True, err=True),
        review=lambda attempts: review_each(repo, attempts, first.operator),
    )
    if repo.settings.attestation.required:
        tell("Warning: bench.toml ranks only attested studies, and attempts that run here are self-reported.")
    try:
        studies = publishing.publish(repo, plans, RunOptions(**typed, simulation=simulation), person)
    except (publishing.Unfinished, click.Abort) as stop:
        if isinstance(stop, click.Abort) and not isinstance(stop.__context__, EOFError):
            raise
        why = str(stop) or "The input ended where a person must answer."
        tell(f"\nPaused. {why} `{publish_command(repo, plans.members[0])}` goes on from here.")
        raise click.exceptions.Exit(1) from stop
    say()
    for study in studies:
        prefix = f"{study.entry.name}, " * plans.is_matrix
        for ref in study.entry.spec.providers:
            say(f"{prefix}{ref.name}: {rate(study.only(ref.name))} passed")
    review = "self-reviewed" if any(study.self_reviewed for study in studies) else "reviewed"
    say(f"{plans.name} is committed, and {review}.")
    if left := publishing.uncommitted_rules(repo):
        tell(f"It needs files that are not committed: {', '.join(left)}. Commit them before you push.")
    if first.mode == "rehearsal":
        tell("Next: bench site serve --preview")
    else:
        tell("Next: bench site serve, and git push to deploy it")
