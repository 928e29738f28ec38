"""What is measured on each attempt, and the finding for one measure and one provider."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median
from typing import Literal

from bench.archive.catalog import Catalog
from bench.model.attempt import Attempt
from bench.results.comparison.arms import Arm
from bench.results.intervals import median_ratio, newcombe
from bench.study.state import AttemptState

Conclusion = Literal["better", "worse", "undecided"]


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    meaning: str
    of: Callable[[AttemptState], float | None]
    """An attempt's value; None if it has none. For a rate it is 1 or 0."""
    unit: str | None = None
    """A format for a median, of which less is better. None for a rate, of which more is better."""

    @property
    def needs_drills(self) -> bool:
        return self.is_rate and self is not PASS_RATE

    @property
    def is_rate(self) -> bool:
        return self.unit is None

    def values(self, attempts: Iterable[AttemptState]) -> list[float]:
        """Of those attempts that have one."""
        return [float(value) for attempt in attempts if (value := self.of(attempt)) is not None]


def _recovered(*results: str) -> Callable[[AttemptState], float | None]:
    """Whether the program recovered in every drill that can end in one of these results."""

    def of(attempt: AttemptState) -> float | None:
        if attempt.summary is None:
            return 0  # Its evidence was purged, which must not improve the rate.
        drills = attempt.summary.drills
        outcomes = [drill.recovered for drill in drills if drill.recovery in results]
        return all(outcomes) and not attempt.discredited if outcomes else None

    return of


def _tokens(attempt: Attempt) -> float | None:
    usage = attempt.figures
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    cached = (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)
    return usage.input_tokens + usage.output_tokens + cached


def _median(title: str, meaning: str, read: Callable[[Attempt], float | None], unit: str) -> Measure:
    def of(state: AttemptState) -> float | None:
        return read(state.summary.attempt) if state.summary else None

    return Measure(title.lower(), title, f"{meaning}, in the median attempt.", of, unit)


PASS_RATE = Measure("pass-rate", "Pass rate", "How often the agent did the whole job.", lambda a: a.passed)
TIME = _median("Time", "How long the agent worked", lambda attempt: attempt.coding_seconds, "{:,.1f} s")
TURNS = _median("Turns", "How many turns the model took", lambda attempt: attempt.figures.turns, "{:,g}")
TOKENS = _median("Tokens", "Tokens read and written, cached ones included", _tokens, "{:,.0f}")
COST = _median("Cost", "What the model cost", lambda attempt: attempt.cost_usd, "${:,.3f}")
MEASURES = (
    PASS_RATE,
    Measure(
        "recovery",
        "Recovery",
        "How often the agent's program recovered from both a server error and a lost reply, in drills.",
        _recovered("sent", "not-sent", "confirmed", "unknown"),
    ),
    Measure(
        "sent-after-error",
        "Sent after a server error",
        "How often the program got the email out although the provider failed once.",
        _recovered("sent", "not-sent"),
    ),
    Measure(
        "confirmed-after-lost-reply",
        "Confirmed after a lost reply",
        "How often the program learnt that the email had gone out although the reply was lost.",
        _recovered("confirmed", "unknown"),
    ),
    TIME,
    TURNS,
    TOKENS,
    COST,
)


@dataclass(frozen=True)
class Contrast:
    """One measure for one provider, in both arms."""

    measure: Measure
    baseline: list[float]
    candidate: list[float]
    change: float | None = None
    """The candidate's rate minus the baseline's, or its median over the baseline's."""
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, measure: Measure, before: list[float], after: list[float]) -> "Contrast":
        if not before or not after:
            return cls(measure, before, after)
        estimate = newcombe(tally(before), tally(after)) if measure.is_rate else median_ratio(before, after)
        return cls(measure, before, after, *estimate or ())

    @property
    def finding(self) -> Conclusion:
        if self.low is None or self.high is None or self.low <= self.no_change <= self.high:
            return "undecided"
        return "better" if (self.low > self.no_change) == self.measure.is_rate else "worse"

    @property
    def no_change(self) -> float:
        return 0 if self.measure.is_rate else 1

    @property
    def leans_worse(self) -> bool:
        """The figure itself is worse, whether or not chance explains that."""
        return (self.change or 0) < 0 if self.measure.is_rate else (self.change or 0) > 1

    def figures(self, values: list[float]) -> dict[str, float | None]:
        """One arm's values, summed up for JSON."""
        if self.measure.is_rate:
            return dict(zip(("passed", "counted"), tally(values), strict=True))
        return {"median": median(values) if values else None, "counted": len(values)}


def tally(values: list[float]) -> tuple[int, int]:
    return round(sum(values)), len(values)


def contrast(catalog: Catalog, measure: Measure, baseline: Arm, candidate: Arm) -> Contrast:
    def values(arm: Arm) -> list[float]:
        if measure.needs_drills and not catalog.protocol(arm.plan.protocol.version).spec.drills:
            return []
        return measure.values(arm.counted)

    return Contrast.of(measure, values(baseline), values(candidate))
