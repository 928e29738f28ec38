"""One study's ranking. There is no score, and nothing is pooled across studies."""

from statistics import NormalDist
from typing import Any

import pandas as pd

from bench.model.base import Name, Record
from bench.model.text import counted
from bench.study.state import AttemptState, StudyState

Z = NormalDist().inv_cdf(0.975)


class Placing(Record):
    """One provider in one study. Smoke attempts are in none of its figures."""

    study: str
    provider: Name
    rehearsal: bool
    rank: int | None
    """Equal rates share a rank. Null if the study or the provider is unranked."""
    unranked_because: str | None
    passes: int
    """Passes that stand: neither rejected nor withdrawn."""
    counted: int
    rate: float | None
    low: float | None
    """With `high`, the 95% Wilson interval."""
    high: float | None
    passed: int
    failed: int
    blocked: int
    harness_errors: int
    purged: int
    planned: int
    published: int
    replacements: int
    median_seconds: float | None
    """Of the coding timer, over counted attempts."""
    median_cost_usd: float | None
    """Over the counted attempts that reported a cost."""
    costs_reported: int


def wilson(passes: int, trials: int) -> tuple[float, float]:
    centre = (passes + Z**2 / 2) / (trials + Z**2)
    spread = Z * (passes * (trials - passes) / trials + Z**2 / 4) ** 0.5 / (trials + Z**2)
    return (centre - spread if passes else 0.0, centre + spread if passes < trials else 1.0)


def obstacles(study: StudyState, *, demo: bool = False) -> list[str]:
    """Why a study is not ranked; empty if it is."""
    found = []
    if not (study.live or demo):
        found.append("it is a rehearsal")
    if study.missing:
        found.append(f"it lacks {counted(len(study.missing), 'planned attempt')}")
    if study.unreviewed:
        found.append(f"a maintainer has yet to review {counted(len(study.unreviewed), 'attempt')}")
    return found


def rank(study: StudyState, needed: int, *, demo: bool = False) -> list[Placing]:
    """Best first, then the unranked by name. `needed` is the protocol's number of repetitions."""
    providers = sorted(provider.name for provider in study.entry.spec.providers)
    attempts = pd.DataFrame(map(_figures, study.attempts), columns=["provider", *_TALLIES, *_MEDIANS])
    attempts = attempts.astype(dict.fromkeys(_TALLIES, int) | dict.fromkeys(_MEDIANS, float))
    groups = attempts.groupby("provider")
    table = groups[_TALLIES].sum().reindex(providers, fill_value=0).join(groups[_MEDIANS].median())
    held_back = obstacles(study, demo=demo)
    table["rate"] = (table["passes"] / table["counted"]).where((table["counted"] >= needed) & (not held_back))
    table["rank"] = table["rate"].rank(method="min", ascending=False)
    table = table.sort_values("rank", kind="stable").astype(object)
    return [
        _placing(
            study, str(name), {str(k): None if pd.isna(v) else v for k, v in row.items()}, needed, held_back
        )
        for name, row in table.to_dict("index").items()
    ]


def separates(placings: list[Placing]) -> bool:
    """Whether any two providers' intervals lie apart."""
    intervals = [(p.low, p.high) for p in placings if p.low is not None and p.high is not None]
    return bool(intervals) and max(low for low, _ in intervals) > min(high for _, high in intervals)


_TALLIES = ["passes", "counted", "passed", "failed", "blocked", "harness_errors", "purged", "costs_reported"]
_MEDIANS = ["median_seconds", "median_cost_usd"]


def _figures(attempt: AttemptState) -> dict[str, object]:
    outcome = attempt.outcome
    measured = attempt.summary if attempt.counts else None
    return {
        "provider": attempt.provider,
        "passes": attempt.passed,
        "counted": attempt.counts,
        "passed": outcome == "passed",
        "failed": outcome == "failed",
        "blocked": outcome == "blocked",
        "harness_errors": outcome == "harness-error",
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
        study=study.entry.name,
        provider=provider,
        rehearsal=not study.live,
        unranked_because=because,
        low=low,
        high=high,
        planned=own.planned,
        published=own.published,
        replacements=own.replaced,
        **figures,
    )
