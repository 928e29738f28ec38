"""`bench status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from bench.cli.common import json_option, repository, say, say_json, say_table
from bench.model.text import counted, one_line

if TYPE_CHECKING:
    from bench.model.study import Study
    from bench.study.status import AttemptStatus, NextStep, StudyStatus

LISTED_ATTEMPTS = 30


@click.command()
@click.argument("name", required=False, metavar="[STUDY]")
@click.option("--study", metavar="NAME", help="The same as the argument.")
@json_option
def status(name: str | None, study: str | None, as_json: bool) -> None:
    """Show what is planned, done and reviewed, what it costs, and the next command."""
    from bench.archive.changes import unpublished
    from bench.archive.records import read_studies, read_study
    from bench.study.state import read_attempt_states, read_study_state, study_state
    from bench.study.status import attempt_status, overall_step, study_status

    name = named_study(name, study)
    repo = repository()
    change = unpublished(repo)
    if name is not None:
        entry = read_study(repo, name)
        report = study_status(read_study_state(repo, entry), change)
        if as_json:
            say_json(asdict(report))
        else:
            _say_study(entry.spec, report)
            say()
            _say_attempts(report.attempts)
            say_step(report.next)
        return
    states = read_attempt_states(repo)
    entries = list(read_studies(repo).values())
    studies = [study_status(study_state(entry, states), change) for entry in entries]
    by_age = sorted(
        states.values(), key=lambda one: one.summary.attempt.started_at.timestamp() if one.summary else 0
    )
    attempts = [attempt_status(attempt) for attempt in by_age]
    step = overall_step(studies, attempts)
    if as_json:
        listed = {"studies": list(map(asdict, studies)), "attempts": list(map(asdict, attempts))}
        say_json(listed | {"next": asdict(step)})
        return
    if len(attempts) > LISTED_ATTEMPTS:
        say(f"The newest {LISTED_ATTEMPTS} of {len(attempts):,} attempts; --json lists all.")
    _say_attempts(attempts[-LISTED_ATTEMPTS:])
    if studies:
        say()
        say_table(
            ["Study", "Kind", "Planned", "Done", "Reviewed", "Cost so far", "To come", "Next"],
            [
                [
                    s.name,
                    "rehearsal" if s.rehearsal else "live",
                    s.planned,
                    _done(s.done, s.replacements),
                    s.reviewed,
                    _dollars(s.cost_usd),
                    _dollars(s.cost_to_come_usd),
                    s.next.command,
                ]
                for s in studies
            ],
        )
    say_step(step)


def named_study(argument: str | None, option: str | None) -> str | None:
    if argument is not None and option is not None:
        raise click.UsageError("Name one study, either as the argument or with --study.")
    return option if argument is None else argument


def say_step(step: "NextStep") -> None:
    say(f"\nNext: {step.command}\n      ({step.why})")


def say_plan(name: str, spec: "Study") -> None:
    agent = " ".join(filter(None, [spec.agent, spec.cli_version, spec.model and f"with {spec.model}"]))
    say(f"Study {name} ({'rehearsal' if spec.rehearsal else 'live'}), protocol {spec.protocol.version}")
    say(one_line(f"Agent: {agent}"))
    providers = ", ".join(ref.name for ref in spec.providers)
    say(f"Providers: {providers}; {counted(spec.repetitions, 'repetition')} each")
    say(one_line(f"Operator: {spec.operator}; affiliation: {spec.affiliation}"))


def _say_study(spec: "Study", report: "StudyStatus") -> None:
    say_plan(report.name, spec)
    say()
    say_table(
        ["Provider", "Smoke", "Planned", "Done", "Reviewed", "Outcomes"],
        [
            [
                p.provider,
                p.smoke,
                p.planned,
                _done(p.done, p.replacements),
                p.reviewed,
                ", ".join(f"{n} {outcome}" for outcome, n in p.outcomes.items()),
            ]
            for p in report.providers
        ],
    )
    unknown = report.attempts_without_cost
    gap = f" ({counted(unknown, 'attempt')} reported none)" if unknown else ""
    estimate = " at the mean so far" if report.cost_to_come_usd else ""
    say(f"\nCost so far: {_dollars(report.cost_usd)}{gap}")
    say(f"Cost to come: {_dollars(report.cost_to_come_usd)}{estimate}")
    if report.rehearsal:
        say("A rehearsal spends nothing: any cost that it reports is made up.")
    if report.attempts:
        for sentence in report.waiting:
            say(sentence)


def _say_attempts(attempts: "list[AttemptStatus]") -> None:
    if attempts:
        rows = [[a.run_id, a.kind, a.outcome, a.review, a.study or "-"] for a in attempts]
        say_table(["Attempt", "Kind", "Outcome", "Review", "Study"], rows)
    else:
        say("No attempt has run yet.")


def _done(done: int, replacements: int) -> str:
    return f"{done} + {replacements} again" if replacements else str(done)


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}"
