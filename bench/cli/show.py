"""`bench show`, and how other commands print attempts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from bench.cli.common import json_option, repository, say, say_json, say_table
from bench.model.errors import BenchError
from bench.model.text import one_line

if TYPE_CHECKING:
    from bench.model.exchange import Exchange
    from bench.study.state import AttemptSummary


@click.command()
@click.argument("run_id")
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Show one attempt: its outcome, each check, and what the gateway saw.

    RUN_ID may be any unique part of the ID.
    """

    from bench.archive.bundles import read_bundle
    from bench.archive.records import read_notes
    from bench.study.state import is_purged, latest_verdict, summarize

    repo = repository()
    run_id = repo.find_run(run_id)
    notes = read_notes(repo, run_id)
    if is_purged(notes):
        raise BenchError(f"{run_id} was withdrawn and its evidence purged. {repo.reviews / run_id} says why.")
    bundle = read_bundle(repo.runs / run_id)
    summary, checks = summarize(bundle, notes), latest_verdict(bundle.contents.verdict, notes).checks
    if as_json:
        say_json(as_document(summary) | {"checks": [check.model_dump() for check in checks]})
        return
    _say_overview(summary)
    say_table(["Check", "Result", "Reason"], [(c.id, c.status, c.reason) for c in checks])
    if exchanges := bundle.contents.evidence.gateway.exchanges:
        say()
        rows = [(e.number, f"{e.seconds:.1f} s", f"{e.method} {e.host}{e.path}", _fate(e)) for e in exchanges]
        say_table(["Request", "At", "To", "Answer"], rows)
    for note in notes:
        say(f"\n{note.kind.capitalize()} by {one_line(note.by)}, {note.at:%Y-%m-%d}: {one_line(note.reason)}")


def _say_overview(summary: "AttemptSummary") -> None:
    attempt, usage = summary.attempt, summary.attempt.usage
    agent = [attempt.agent.name, attempt.agent.cli_version, usage.model or attempt.agent.model]
    figures = {
        "{:.1f} s": attempt.coding_seconds,
        "{} turns": usage.turns,
        "{} tool calls": usage.tool_calls,
        "${:.2f}": usage.cost_usd,
    }
    say(f"{attempt.run_id}: {outcome_of(summary)}\n{summary.verdict.reason}")
    if attempt.rehearsal:
        say("This is a rehearsal against simulators. It says nothing about the provider.")
    say(f"\nProtocol  {attempt.protocol.version}")
    say(f"Agent     {' '.join(filter(None, agent))}, in the {attempt.environment.sandbox} sandbox")
    used = [form.format(figure) for form, figure in figures.items() if figure is not None]
    say(f"Used      {', '.join(used) or 'unknown'}\nBundle    {summary.path}\n")


def _fate(exchange: "Exchange") -> str:
    if exchange.reply:
        return f"{exchange.reply.status} from the {exchange.upstream}"
    if exchange.refusal:
        return f"Refused by the gateway. {exchange.refusal_reason}"
    return f"Forwarded, with no reply. {exchange.transport_error or ''}"


def as_document(result: "AttemptSummary") -> dict[str, object]:
    attempt, verdict = result.attempt, result.verdict
    return {
        "run_id": attempt.run_id,
        "provider": attempt.provider.name,
        "protocol": attempt.protocol.version,
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "failed_checks": list(verdict.failed_checks),
        "bundle": str(result.path),
        "sends_forwarded": result.sends_forwarded,
        "coding_seconds": attempt.coding_seconds,
        "cause": verdict.cause,
        "party": verdict.party,
        "rehearsal": attempt.rehearsal,
        "cost_usd": attempt.usage.cost_usd,
    }


def outcome_of(result: "AttemptSummary") -> str:
    verdict = result.verdict
    return f"{verdict.outcome} ({verdict.party})" if verdict.party else verdict.outcome


def say_results(results: Sequence["AttemptSummary"]) -> None:
    if results:
        kind = "Rehearsal" if all(result.attempt.rehearsal for result in results) else "Attempt"
        rows = [(result.attempt.run_id, outcome_of(result), result.verdict.reason) for result in results]
        say_table([kind, "Outcome", "Reason"], rows)
