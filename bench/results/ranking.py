"""One study's ranking. There is no score, and nothing is pooled across studies."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from bench.model.run_settings import Mode
from bench.model.study import PlannedAttempt
from bench.model.text import counted
from bench.results.columns import Placing, ProvenanceLabel
from bench.results.comparison.measures import COST, TIME
from bench.results.intervals import wilson
from bench.results.outcomes import result_of
from bench.study.state import StudyState

REHEARSED = "it is a rehearsal"


def mode_of_study(study: StudyState) -> Mode:
    """The least real among its plan and its attempts, so that a mixed study never passes for more."""
    modes = {study.entry.spec.mode, *(summary.attempt.mode for summary in study.summaries)}
    return "rehearsal" if "rehearsal" in modes else "lab" if "lab" in modes else "live"


def obstacles(study: StudyState, *, rank_rehearsals: bool = False) -> list[str]:
    """Why a study is not ranked; empty if it is. A rehearsal that may be ranked needs no reviews."""
    rehearsed = mode_of_study(study) == "rehearsal"
    if rehearsed and not rank_rehearsals:
        return [REHEARSED]
    found = lacking(study.missing)
    if rehearsed:
        return found
    # Other studies cannot start their repetitions without the sign-off, so they need no check here.
    if not study.entry.spec.waits_for_sign_off:
        smoke = [slot for slot in study.slots if slot.is_smoke and slot.attempts and not slot.signed_off]
        if smoke:
            found.append(f"its operator has yet to sign off {counted(len(smoke), 'smoke attempt')}")
    if study.unreviewed:
        found.append(f"a maintainer has yet to review {counted(len(study.unreviewed), 'attempt')}")
    return found


def lacking(missing: list[PlannedAttempt]) -> list[str]:
    """Smoke attempts are named apart, since no figure of a study covers them."""
    smoke = sum(each.repetition is None for each in missing)
    numbers = {"planned attempt": len(missing) - smoke, "smoke attempt": smoke}
    parts = [counted(number, noun) for noun, number in numbers.items() if number]
    return [f"it lacks {' and '.join(parts)}"] if parts else []


def rank(study: StudyState, needed: int, held_back: list[str], provenance: ProvenanceLabel) -> list[Placing]:
    """The baseline's placings: best first, then the unranked by name.

    `needed` is the protocol's number of repetitions, and `held_back` the study's obstacles.
    """
    baseline, mode = study.baseline, mode_of_study(study)
    names = sorted(provider.name for provider in study.entry.spec.providers)
    placings = [_placing(baseline.only(name), name, needed, held_back, mode, provenance) for name in names]
    rates = [placing.rate for placing in placings]
    because = None if any(rates) else "No provider passed, so none leads."
    ranked = [
        p.model_copy(
            update={"rank": rank_among(p.rate, rates), "unranked_because": p.unranked_because or because}
        )
        for p in placings
    ]
    return sorted(ranked, key=lambda placing: placing.rank or len(ranked) + 1)


def rank_among(rate: float | None, rates: Sequence[float | None]) -> int | None:
    """Equal rates share a rank. Where nobody passed, nobody leads."""
    if rate is None or not any(rates):
        return None
    return 1 + sum(other is not None and other > rate for other in rates)


def _placing(
    own: StudyState, provider: str, needed: int, held_back: list[str], mode: Mode, provenance: ProvenanceLabel
) -> Placing:
    """One provider's figures, still without its rank."""
    plan = own.entry.spec
    outcomes = Counter(attempt.outcome for attempt in own.attempts)
    counting = [attempt for attempt in own.attempts if attempt.counts]
    # `passes` leaves out what was rejected or withdrawn; `passed` is every pass by the judge.
    passes = sum(attempt.passed for attempt in counting)
    seconds, costs = TIME.values(counting), COST.values(counting)
    rate = low = high = because = None
    if held_back:
        because = f"The study is unranked: {', and '.join(held_back)}."
    elif len(counting) < needed:
        because = f"{counted(len(counting), 'counted attempt')}, and a rank needs {needed}."
        because += " Blocked is not a zero." if outcomes["blocked"] else ""
    else:
        rate, (low, high) = passes / len(counting), wilson(passes, len(counting))
    return Placing(
        study=own.entry.name,
        provider=provider,
        rehearsal=mode != "live",
        rank=None,
        unranked_because=because,
        passes=passes,
        counted=len(counting),
        rate=rate,
        low=low,
        high=high,
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        blocked=outcomes["blocked"],
        harness_errors=outcomes["harness-error"],
        purged=outcomes["purged"],
        planned=own.planned,
        published=own.published,
        replacements=own.replaced,
        median_seconds=median(seconds) if seconds else None,
        median_cost_usd=median(costs) if costs else None,
        costs_reported=len(costs),
        mode=mode,
        category=plan.protocol.category_name,
        agent_errors=sum(result_of(attempt).name == "agent-error" for attempt in own.attempts),
        own_endpoint=plan.own_endpoint,
        provenance=provenance,
        language=plan.language,
        own_server=plan.own_server,
        model_name=plan.model_name,
    )
