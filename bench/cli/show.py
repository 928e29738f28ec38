"""`bench show`."""

from typing import TYPE_CHECKING

import click

from bench.cli.common import json_option, repository, say, say_json, say_table
from bench.cli.results import as_document, outcome_of
from bench.model.errors import BenchError
from bench.model.text import one_line

if TYPE_CHECKING:
    from bench.archive.brief import Brief
    from bench.model.exchange import Exchange


@click.command()
@click.argument("run_id")
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Show one attempt: its outcome, each check, and what the gateway saw.

    RUN_ID may be any unique part of the ID.
    """
    from dataclasses import replace

    from bench.archive.brief import Brief
    from bench.archive.bundles import read_bundle
    from bench.archive.notes import read_notes
    from bench.study.standing import is_purged, latest_verdict

    repo = repository()
    run_id = repo.find_run(run_id)
    notes = read_notes(repo, run_id)
    if is_purged(notes):
        raise BenchError(f"{run_id} was withdrawn and its evidence purged. {repo.reviews / run_id} says why.")
    bundle = read_bundle(repo.runs / run_id)
    brief = replace(Brief.of(bundle), verdict=latest_verdict(bundle.contents.verdict, notes))
    if as_json:
        say_json(as_document(brief) | {"checks": [check.model_dump() for check in brief.verdict.checks]})
        return
    _say_overview(brief)
    say_table(["Check", "Result", "Reason"], [(c.id, c.status, c.reason) for c in brief.verdict.checks])
    if exchanges := bundle.contents.evidence.gateway.exchanges:
        say()
        rows = [(e.number, f"{e.seconds:.1f} s", f"{e.method} {e.host}{e.path}", _fate(e)) for e in exchanges]
        say_table(["Request", "At", "To", "Answer"], rows)
    for note in notes:
        say(f"\n{note.kind.capitalize()} by {one_line(note.by)}, {note.at:%Y-%m-%d}: {one_line(note.reason)}")


def _say_overview(brief: "Brief") -> None:
    attempt, usage = brief.attempt, brief.attempt.usage
    agent = [attempt.agent.name, attempt.agent.cli_version, usage.model or attempt.agent.model]
    figures = {
        "{:.1f} s": attempt.coding_seconds,
        "{} turns": usage.turns,
        "{} tool calls": usage.tool_calls,
        "${:.2f}": usage.cost_usd,
    }
    say(f"{attempt.run_id}: {outcome_of(brief)}\n{brief.verdict.reason}")
    if attempt.rehearsal:
        say("This is a rehearsal against simulators. It says nothing about the provider.")
    say(f"\nProtocol  {attempt.protocol.version}")
    say(f"Agent     {' '.join(filter(None, agent))}, in the {attempt.environment.sandbox} sandbox")
    used = [form.format(figure) for form, figure in figures.items() if figure is not None]
    say(f"Used      {', '.join(used) or 'unknown'}\nBundle    {brief.path}\n")


def _fate(exchange: "Exchange") -> str:
    if exchange.reply:
        return f"{exchange.reply.status} from the {exchange.upstream}"
    if exchange.refusal:
        return f"Refused by the gateway. {exchange.refusal_reason}"
    return f"Forwarded, with no reply. {exchange.transport_error or ''}"
