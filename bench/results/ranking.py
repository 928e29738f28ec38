"""One study's ranking. There is no score, and nothing is pooled across studies."""

from typing import Any

import pandas as pd

from bench.model.attempt import Mode
from bench.model.category import category_of
from bench.model.text import counted
from bench.results.columns import Placing, ProvenanceLabel
from bench.results.intervals import wilson
from bench.study.state import AttemptState, StudyState

_TALLIES = ["passes", "counted", "passed", "failed", "blocked", "harness_errors", "agent_errors", "purged"]
_TALLIES += ["costs_reported"]
_MEDIANS = ["median_seconds", "median_cost_usd"]


def mode_of_study(study: StudyState) -> Mode:
    """The least real among its plan and its attempts, so that a mixed study never passes for more."""
    modes = {study.entry.spec.mode, *(summary.attempt.mode for summary in study.summaries)}
    return "rehearsal" if "rehearsal" in modes else "lab" if "lab" in modes else "live"


def obstacles(study: StudyState, *, demo: bool = False) -> list[str]:
    """Why a study is not ranked; empty if it is. With `demo`, a rehearsal needs only to be complete."""
    found = []
    rehearsed = mode_of_study(study) == "rehearsal"
    if rehearsed and not demo:
        found.append("it is a rehearsal")
    if study.missing:
        found.append(f"it lacks {counted(len(study.missing), 'planned attempt')}")
    if rehearsed and demo:
        return found
    # Where repetitions wait for the sign-off, their presence shows it, whatever became of it later.
    if not study.entry.spec.waits_for_sign_off:
        smoke = [slot for slot in study.slots if slot.is_smoke and slot.attempts and not slot.signed_off]
        if smoke:
            found.append(f"its operator has yet to sign off {counted(len(smoke), 'smoke attempt')}")
    if study.unreviewed:
        found.append(f"a maintainer has yet to review {counted(len(study.unreviewed), 'attempt')}")
    return found


def rank(study: StudyState, needed: int, held_back: list[str], provenance: ProvenanceLabel) -> list[Placing]:
    """The baseline's placings: best first, then the unranked by name.

    `needed` is the protocol's number of repetitions, and `held_back` the study's obstacles.
    """
    spec, baseline, mode = study.entry.spec, study.baseline, mode_of_study(study)
    providers = sorted(provider.name for provider in spec.providers)
    attempts = pd.DataFrame(map(_figures, baseline.attempts), columns=["provider", *_TALLIES, *_MEDIANS])
    attempts = attempts.astype(dict.fromkeys(_TALLIES, int) | dict.fromkeys(_MEDIANS, float))
    groups = attempts.groupby("provider")
    table = groups[_TALLIES].sum().reindex(providers, fill_value=0).join(groups[_MEDIANS].median())
    table["rate"] = (table["passes"] / table["counted"]).where((table["counted"] >= needed) & (not held_back))
    table["rank"] = table["rate"].rank(method="min", ascending=False)
    table = table.sort_values("rank", kind="stable").astype(object)
    common = {
        "study": study.entry.name,
        "rehearsal": mode != "live",
        "mode": mode,
        "category": category_of(spec.protocol.version),
        "own_endpoint": spec.own_endpoint,
        "provenance": provenance,
    }
    rows = table.to_dict("index").items()
    known = {str(name): {str(k): None if pd.isna(v) else v for k, v in row.items()} for name, row in rows}
    return [_placing(baseline, name, common | row, needed, held_back) for name, row in known.items()]


def separates(placings: list[Placing]) -> bool:
    """Whether any two providers' intervals lie apart."""
    intervals = [(p.low, p.high) for p in placings if p.low is not None and p.high is not None]
    return bool(intervals) and max(low for low, _ in intervals) > min(high for _, high in intervals)


def _figures(attempt: AttemptState) -> dict[str, object]:
    summary, outcome = attempt.summary, attempt.outcome
    measured = summary if attempt.counts else None
    return {
        "provider": attempt.provider,
        "passes": attempt.passed,
        "counted": attempt.counts,
        "passed": outcome == "passed",
        "failed": outcome == "failed",
        "blocked": outcome == "blocked",
        "harness_errors": outcome == "harness-error",
        "agent_errors": outcome == "harness-error" and summary and summary.verdict.party == "agent",
        "purged": outcome == "purged",
        "costs_reported": measured is not None and measured.cost_usd is not None,
        "median_seconds": measured.attempt.coding_seconds if measured else None,
        "median_cost_usd": measured.cost_usd if measured else None,
    }


def _placing(
    study: StudyState, provider: str, figures: dict[str, Any], needed: int, held_back: list[str]
) -> Placing:
    own = study.only(provider)
    low = high = because = None
    if held_back:
        because = f"The study is unranked: {', and '.join(held_back)}."
    elif figures["rate"] is None:
        because = f"{counted(figures['counted'], 'counted attempt')}, and a rank needs {needed}."
        because += " Blocked is not a zero." if figures["blocked"] else ""
    else:
        low, high = wilson(figures["passes"], figures["counted"])
    return Placing(
        provider=provider,
        unranked_because=because,
        low=low,
        high=high,
        planned=own.planned,
        published=own.published,
        replacements=own.replaced,
        **figures,
    )
