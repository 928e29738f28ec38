"""`bench show`, and how other commands print attempts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from bench.cli.common import json_option, repository, say, say_json, say_table
from bench.model.errors import BenchError
from bench.model.text import clip, counted, dollars, one_line

if TYPE_CHECKING:
    from bench.model.exchange import Exchange
    from bench.study.state import AttemptSummary

_MOST_REQUESTS = 25


@click.command()
@click.argument("run_id")
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Show one attempt: its outcome, each check, and what the gateway saw.

    RUN_ID may be any unique part of the ID.
    """
    from bench.archive.bundles import read_bundle
    from bench.archive.records import read_notes
    from bench.judge.state import expectations
    from bench.study.provenance import Provenance, label
    from bench.study.state import is_purged, latest_verdict, state_of, summarize

    repo = repository()
    run_id = repo.find_run(run_id)
    notes = read_notes(repo, run_id)
    if is_purged(notes):
        raise BenchError(f"{run_id} was withdrawn and its evidence purged. {repo.reviews / run_id} says why.")
    bundle = read_bundle(repo.runs / run_id)
    state, summary = state_of(bundle, notes, repo.catalog), summarize(bundle, notes, repo.catalog)
    checks = latest_verdict(bundle.contents.verdict, notes).checks
    run_url = Provenance.read(repo).run_of(state)
    job, results = bundle.contents.evidence.job, []
    if job and job.read_backs:
        protocol = repo.catalog.protocol(bundle.attempt.protocol.version).spec
        results = expectations(protocol.state_for(bundle.attempt.provider.name), job)
    if as_json:
        more = {
            "checks": [check.model_dump() for check in checks],
            "review": state.review.decision if state.review else None,
            "withdrawn": state.withdrawal is not None,
            "provenance": label(run_url),
            "attestation_url": run_url,
            "expectations": list(map(asdict, results)),
        }
        say_json(as_document(summary) | more)
        return
    _say_overview(summary, "withdrawn" if state.withdrawal else "rejected" if state.discredited else None)
    say(f"Origin    attested: {run_url}\n" if run_url else "Origin    self-reported\n")
    say_table(["Check", "Result", "Reason"], [(c.id, c.status, c.reason) for c in checks])
    if summary.drills:
        say()
        say_table(
            ["Drill", "Safe", "Reason"], [(d.id, "yes" if d.safe else "NO", d.reason) for d in summary.drills]
        )
    if results:
        say()
        rows = [(each.label, "pass" if each.is_met else "FAIL", each.found) for each in results]
        say_table(["Checked for", "Result", "Found"], rows)
    for number, run in enumerate(job.runs if job else (), 1):
        ending = "was ended" if run.exit_code is None else f"exited with status {run.exit_code}"
        say(f"\nRun {number} of the program {ending} after {run.seconds:.1f} s.")
        if run.exit_code != 0:
            say(clip(run.output.strip(), 1500))
        _say_requests(run.exchanges)
    if not job:
        _say_requests(bundle.contents.evidence.gateway.exchanges)
    if missed := [visit for visit in bundle.contents.evidence.gateway.visits if visit.result != "passed"]:
        say()
        rows = [
            (one_line(f"{visit.host}:{visit.port}"), visit.result, str(visit.connections)) for visit in missed
        ]
        say_table(["Other host", "Result", "Connections"], rows)
    for note in notes:
        decision = f" ({note.decision})" if note.kind == "review" else ""
        by = f"by {one_line(note.by)}, {note.at:%Y-%m-%d}"
        say(f"\n{note.kind.capitalize()}{decision} {by}: {one_line(note.reason)}")


def _say_overview(summary: "AttemptSummary", decision: str | None) -> None:
    from bench.languages import LANGUAGES
    from bench.study.status import unrecognised_advice

    attempt, usage = summary.attempt, summary.attempt.figures
    agent = [
        attempt.agent.name,
        attempt.agent.cli_version,
        attempt.model_name or usage.model or attempt.agent.model,
    ]
    used = [
        attempt.coding_seconds is not None and f"{attempt.coding_seconds:.1f} s",
        usage.turns is not None and counted(usage.turns, "turn"),
        usage.tool_calls is not None and counted(usage.tool_calls, "tool call"),
        attempt.cost_usd is not None and dollars(attempt.cost_usd),
    ]
    but = f", but {decision}, so it does not count as a pass" if decision else ""
    but = but if summary.verdict.outcome == "passed" or not decision else f", and {decision}"
    say(f"{attempt.run_id}: {outcome_of(summary)}{but}\n{summary.verdict.reason}")
    if attempt.own_server:
        who = "A real model" if attempt.mode == "lab" else "A scripted agent or model"
        say(f"{who} ran against the operator's own server, and no provider's service.")
    elif attempt.mode == "lab":
        say("This is a lab attempt: the model is real and the provider simulated, so nothing was delivered.")
    elif attempt.mode == "rehearsal":
        say("This is a rehearsal against simulators. It says nothing about the provider.")
    if summary.verdict.cause == "unrecognised":
        say(unrecognised_advice(attempt.run_id))
    say(f"\nProtocol  {attempt.protocol.version}, in {LANGUAGES[attempt.language].title}")
    say(f"Agent     {' '.join(filter(None, agent))}, in the {attempt.environment.sandbox} sandbox")
    say(f"Used      {', '.join(each for each in used if each) or 'unknown'}")
    if seen := attempt.witnessed:
        tokens = seen.input_tokens + seen.cache_read_tokens + seen.cache_write_tokens
        totals = f"{counted(seen.requests, 'request')}, {tokens:,} tokens in and {seen.output_tokens:,} out"
        answered = f", answered by {seen.model}" if seen.model else ""
        say(one_line(f"Witnessed {totals}{answered}{'' if seen.complete else ' (incomplete)'}"))
    if attempt.condition:
        say(f"Condition {attempt.condition.name}")
    say(f"Bundle    {summary.path}")


def _say_requests(exchanges: Sequence["Exchange"]) -> None:
    if exchanges:
        say()
        rows = [(e.number, f"{e.seconds:.1f} s", f"{e.method} {e.host}{e.path}", _fate(e)) for e in exchanges]
        say_table(["Request", "At", "To", "Answer"], rows[:_MOST_REQUESTS])
    if exchanges[_MOST_REQUESTS:]:
        say(f"The bundle and its page list {len(exchanges) - _MOST_REQUESTS:,} more.")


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
        "cost_usd": attempt.cost_usd,
        "mode": attempt.mode,
        "witnessed": attempt.witnessed.model_dump(mode="json") if attempt.witnessed else None,
        "condition": attempt.condition.model_dump(mode="json") if attempt.condition else None,
        "drills": [drill.model_dump(mode="json") for drill in result.drills],
        "language": attempt.language,
        "own_server": attempt.own_server,
        "model_name": attempt.model_name,
    }


def outcome_of(result: "AttemptSummary") -> str:
    outcome, party = result.verdict.outcome, result.verdict.party
    if party == "agent":
        return f"{outcome} (the agent's, so not passed)"
    return f"{outcome} ({party}, not the agent)" if party else outcome


def say_results(results: Sequence["AttemptSummary"]) -> None:
    if results:
        modes = {result.attempt.mode for result in results}
        kind = "Rehearsal" if modes == {"rehearsal"} else "Lab attempt" if modes == {"lab"} else "Attempt"
        rows = [(result.attempt.run_id, outcome_of(result), result.verdict.reason) for result in results]
        say_table([kind, "Outcome", "Reason"], rows)
