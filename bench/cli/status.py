"""`bench status`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from bench.cli.common import json_option, repository, say, say_json, say_table
from bench.cli.option import option
from bench.model.text import counted, dollars, one_line

if TYPE_CHECKING:
    from bench.archive.records import StudyEntry
    from bench.model.study import Study
    from bench.study.status import AttemptStatus, MatrixStatus, NextStep, StudyStatus

LISTED_ATTEMPTS = 30


@click.command()
@click.argument("name", required=False, metavar="[STUDY]")
@option("--study", metavar="NAME", help="The same as the argument.")
@json_option
def status(name: str | None, study: str | None, as_json: bool) -> None:
    """Show what is planned, done and reviewed, what it costs, and the next command."""
    from bench.archive.changes import unpublished
    from bench.archive.matrices import read_plans
    from bench.archive.records import read_studies
    from bench.study.provenance import Provenance
    from bench.study.state import read_attempt_states, read_study_state, study_state
    from bench.study.status import attempt_status, matrix_status, overall_step, study_statuses

    name = named_study(name, study)
    repo = repository()
    change, provenance = unpublished(repo), Provenance.read(repo)
    if name is not None:
        plans = read_plans(repo, name)
        reports = study_statuses(repo, [read_study_state(repo, e) for e in plans.members], change, provenance)
        report = matrix_status(plans.name, reports) if plans.is_matrix else reports[0]
        if as_json:
            say_json(asdict(report))
            return
        if plans.is_matrix:
            say_matrix(plans.name, plans.members)
            _say_members(matrix_status(plans.name, reports))
        else:
            say_plan(plans.members[0])
            _say_study(reports[0])
        say_step(report.next)
        return
    states = read_attempt_states(repo)
    planned = [study_state(entry, states) for entry in read_studies(repo).values()]
    studies = study_statuses(repo, planned, change, provenance)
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
    _say_attempts(attempts[-LISTED_ATTEMPTS:], any(study.elsewhere for study in studies))
    if studies:
        say()
        _say_studies(studies)
    for each in studies:
        for sentence in each.waiting if each.elsewhere else ():
            say(sentence)
    say_step(step)


def named_study(argument: str | None, option: str | None) -> str | None:
    if argument is not None and option is not None:
        raise click.UsageError("Name one study, either as the argument or with --study.")
    return option if argument is None else argument


def say_step(step: "NextStep") -> None:
    say(f"\nNext: {step.command}\n      ({step.why})")


def say_plan(entry: "StudyEntry") -> None:
    spec = entry.spec
    say(f"Study {entry.name} ({spec.mode}), protocol {spec.protocol.version}, in {spec.language}")
    say(f"Agent: {_agent(spec)}")
    providers = ", ".join(ref.name for ref in spec.providers)
    say(f"Providers: {providers}; {counted(spec.repetitions, 'repetition')} each")
    if spec.own_endpoint:
        say("The model runs at the operator's own endpoint, so nobody else can tell what answers.")
    if spec.matrix:
        say(f"It is one of the {len(spec.matrix.members)} studies of the matrix {entry.matrix}.")
    _say_terms(spec)


def say_matrix(name: str, members: "Sequence[StudyEntry]") -> None:
    say(f"Matrix {name} ({members[0].spec.mode}), of {len(members)} studies\n")
    say_table(
        ["Study", "Agent", "Language", "Protocol", "Attempts", "Providers"],
        [
            [
                entry.name,
                _agent(spec := entry.spec) + " (own endpoint)" * spec.own_endpoint,
                spec.language,
                spec.protocol.version,
                len(spec.attempts),
                ", ".join(ref.name for ref in spec.providers),
            ]
            for entry in members
        ],
    )
    say()
    _say_terms(members[0].spec)


def _agent(spec: "Study") -> str:
    return one_line(
        " ".join(filter(None, [spec.agent, spec.cli_version, spec.model and f"with {spec.model}"]))
    )


def _say_terms(spec: "Study") -> None:
    if spec.own_server:
        say("The provider is the operator's own server, so this says nothing about its real service.")
    if spec.max_attempt_cost:
        say(f"An attempt fails once it has cost {_dollars(spec.max_attempt_cost)}.")
    if spec.conditions:
        names = ", ".join(ref.name for ref in spec.conditions)
        say(f"Conditions: {names}, each against none; decided by {spec.measure.replace('-', ' ')}")
    say(one_line(f"Operator: {spec.operator}; affiliation: {spec.affiliation}"))


def _say_members(matrix: "MatrixStatus") -> None:
    say()
    _say_studies(matrix.members)
    say(f"\nIn all: {matrix.planned} planned, {matrix.done} done, {matrix.reviewed} reviewed.")
    say(f"Cost so far: {_dollars(matrix.cost_usd)}. To come: {_dollars(matrix.cost_to_come_usd)}.")
    for member in matrix.members:
        if member.other_models:
            say(one_line(f"{member.name} was answered by other models: {', '.join(member.other_models)}."))
        for sentence in member.waiting if member.attempts or member.elsewhere else ():
            say(f"{member.name}: {sentence}")


def _say_studies(studies: "Sequence[StudyStatus]") -> None:
    say_table(
        ["Study", "Kind", "Planned", "Done", "Reviewed", "Cost so far", "To come", "Next"],
        [
            [
                s.name,
                s.mode + " on a server" * s.own_server,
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


def _say_study(report: "StudyStatus") -> None:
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
    if report.mode == "rehearsal":
        say("A rehearsal spends nothing: any cost that it reports is made up.")
    if report.attempts:
        say(
            f"Attested: {', '.join(report.attestation_urls)}" if report.attestation_urls else "Self-reported."
        )
    if report.other_models:
        say(one_line(f"Answered by another model than planned: {', '.join(report.other_models)}."))
    if report.attempts or report.elsewhere:
        for sentence in report.waiting:
            say(sentence)
    say()
    _say_attempts(report.attempts, bool(report.elsewhere))


def _say_attempts(attempts: "list[AttemptStatus]", ran_elsewhere: bool) -> None:
    from bench.study.status import unrecognised_advice

    if attempts:
        rows = [[a.run_id, a.kind, a.outcome, a.review, a.study or "-"] for a in attempts]
        say_table(["Attempt", "Kind", "Outcome", "Review", "Study"], rows)
        for attempt in attempts:
            if attempt.unrecognised_refusal:
                say(unrecognised_advice(attempt.run_id))
    else:
        say("No attempt is in this work tree." if ran_elsewhere else "No attempt has run yet.")


def _done(done: int, replacements: int) -> str:
    return f"{done} + {replacements} again" if replacements else str(done)


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)
