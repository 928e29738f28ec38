"""How attempts are printed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bench.cli.common import say_table

if TYPE_CHECKING:
    from bench.archive.brief import Brief


def as_document(result: "Brief") -> dict[str, object]:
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


def outcome_of(result: "Brief") -> str:
    verdict = result.verdict
    return f"{verdict.outcome} ({verdict.party})" if verdict.party else verdict.outcome


def say_results(results: Sequence["Brief"]) -> None:
    if results:
        kind = "Rehearsal" if all(result.attempt.rehearsal for result in results) else "Attempt"
        rows = [(result.attempt.run_id, outcome_of(result), result.verdict.reason) for result in results]
        say_table([kind, "Outcome", "Reason"], rows)
