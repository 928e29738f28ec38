"""A comparison in words, shared by the terminal, the job summary and the site."""

from collections.abc import Callable, Iterator
from statistics import median

from bench.model.text import counted
from bench.results.comparison.arms import Arm
from bench.results.comparison.compare import Comparison
from bench.results.comparison.measures import Conclusion, Contrast, tally
from bench.results.comparison.power import describe_plan
from bench.results.intervals import FEWEST_FOR_MEDIANS
from bench.results.setting import sentence_of

_LEFT_OUT = {
    "blocked": "blocked",
    "harness_errors": "lost to a harness error",
    "surplus": "needless as a replacement",
    "not_run": "not run",
}
_UPTAKE = {"docs": "read the draft", "skills": "used a skill", "mcp": "called an MCP server"}


def value(contrast: Contrast, values: list[float]) -> str:
    """One arm's figure, such as `4 of 5` or `41.0 s`."""
    if not values:
        return "no data"
    unit = contrast.measure.unit
    return unit.format(median(values)) if unit else "{} of {}".format(*tally(values))


def change(contrast: Contrast) -> str:
    """Such as `+60 points` for a rate, or `-25%` for a median."""
    if contrast.change is None:
        return "-"
    return _signed(contrast, contrast.change) + (" points" if contrast.measure.is_rate else "")


def interval(contrast: Contrast) -> str:
    """The 95% interval, or why there is none."""
    if contrast.low is not None and contrast.high is not None:
        return f"{_signed(contrast, contrast.low)} to {_signed(contrast, contrast.high)}"
    if not contrast.baseline or not contrast.candidate:
        return "an arm has no data"
    if min(len(contrast.baseline), len(contrast.candidate)) < FEWEST_FOR_MEDIANS:
        return f"needs {FEWEST_FOR_MEDIANS} attempts in each arm"
    return "too many zeros for a ratio"


def _signed(contrast: Contrast, amount: float) -> str:
    percent = (amount - contrast.no_change) * 100
    # A limit near zero decides the finding, so it must not be rounded to zero.
    number = "0" if not percent else f"{percent:+.1g}" if abs(percent) < 0.95 else f"{percent:+,.0f}"
    return number if contrast.measure.is_rate else f"{number}%"


def sentence(contrast: Contrast) -> str:
    """The finding and its interval, for a reader who knows no statistics."""
    if contrast.low is None or contrast.high is None:
        return f"No finding: {interval(contrast)}."
    if contrast.measure.is_rate:
        unit, less, more = " points", "lower", "higher"
    else:
        unit, less, more = "", "less", "more"
    low, high = (
        "no change"
        if limit == contrast.no_change
        else f"{_signed(contrast, limit).lstrip('+-')}{unit} {more if limit > contrast.no_change else less}"
        for limit in (contrast.low, contrast.high)
    )
    if contrast.low == contrast.high:
        return "No difference." if low == "no change" else f"Probably {low}."
    if contrast.finding == "undecided":
        return f"Could be anything from {low} to {high}."
    near, far = (contrast.low, high) if contrast.low > contrast.no_change else (contrast.high, low)
    return f"Probably between {_signed(contrast, near).lstrip('+-')} and {far}."


def headline(comparison: Comparison, title_of: Callable[[str], str] = str) -> str:
    """The answer, on the deciding measure. `title_of` turns a provider's name into what is shown."""
    if not comparison.decisive:
        return f"{comparison.deciding.title}: too few attempts to compare."
    providers: dict[Conclusion, list[str]] = {"worse": [], "better": [], "undecided": []}
    for name, contrast in comparison.contrasts[comparison.deciding].items():
        providers[contrast.finding].append(title_of(name))
    parts = [f"{finding} for {', '.join(names)}" for finding, names in providers.items() if names]
    return f"{comparison.deciding.title}: {'; '.join(parts)}."


def left_out(arm: Arm) -> str:
    return ", ".join(f"{number} {_LEFT_OUT[why]}" for why, number in arm.left_out.items() if number) or "none"


def uptake(arm: Arm) -> list[str]:
    """Such as `3 of 5 read the draft`, for each part of the arm's condition."""
    return [f"{number} of {len(arm.counted)} {_UPTAKE[part]}" for part, number in arm.uptake.items()]


def notes(comparison: Comparison) -> list[str]:
    """What a reader must know before acting on the findings."""
    arms = comparison.baseline, comparison.candidate
    contrasts = [each for measure in comparison.shown for each in comparison.contrasts[measure].values()]
    found = list(dict.fromkeys(sentence_of(arm.plan) for arm in arms if arm.plan.mode != "live"))
    for arm in arms:
        if missing := sum(each.repetition is not None for each in arm.state.missing):
            found.append(f"{arm.name} still lacks {counted(missing, 'planned attempt')}, so this may change.")
        if alone := [name for name in arm.providers if name not in comparison.providers]:
            found.append(f"Only {arm.study} has {', '.join(alone)}, which cannot be compared.")
        if discredited := sum(each.discredited for each in arm.counted):
            found.append(f"{arm.name} has {discredited} rejected or withdrawn, counted as not passed.")
        if cut := sum(not each.witnessed.complete for each in arm.records if each.witnessed):
            found.append(f"In {counted(cut, 'attempt')} of {arm.name}, tokens and cost are only a floor.")
    if arms[0].plan.language != arms[1].plan.language:
        found.append(
            f"This compares two languages, and so two SDKs: {arms[0].name} is in {arms[0].plan.language}, "
            f"and {arms[1].name} in {arms[1].plan.language}."
        )
    if arms[0].study != arms[1].study:
        found.append("The arms are separate studies, so whatever changed in between may explain a finding.")
    if undecided := [each for each in comparison.decisive.values() if each.finding == "undecided"]:
        fewest = min(len(values) for each in undecided for values in (each.baseline, each.candidate))
        reach = f" {' '.join(describe_plan(fewest))}" if comparison.deciding.is_rate else ""
        found.append(f"Undecided does not mean equal.{reach}")
    if (intervals := sum(each.low is not None for each in contrasts)) > 1:
        found.append(
            f"Of these {intervals} intervals, some may show a difference by chance: about 1 in 20 does "
            f"where nothing changed. The plan fixed {comparison.deciding.title.lower()} as the measure that "
            "decides."
        )
    if any(not each.measure.is_rate and each.finding == "better" for each in contrasts):
        found.append("Medians include failed attempts, so giving up early looks quick and cheap.")
    return found


def gate(comparison: Comparison) -> str:
    """Why the gate fails, or what it passed without being able to see."""
    decided = comparison.gate
    reasons = [
        f"{each.measure.title.lower()} is worse "
        + ("over all providers together" if each.is_overall else f"for {', '.join(each.providers)}")
        for each in decided.found
    ]
    if decided.without_data:
        reasons.append(
            f"an arm lacks enough counted attempts to compare {', '.join(decided.without_data)} "
            f"(see `bench status` of {comparison.candidate.study} and of the baseline)"
        )
    if reasons:
        return f"The gate fails: {'; '.join(reasons)}."
    return " ".join(["The gate passes: chance may explain any fall.", *_blind_spots(comparison)])


def _blind_spots(comparison: Comparison) -> Iterator[str]:
    decided, measure = comparison.gate, comparison.deciding.title.lower()
    if worse := [name for name, each in comparison.decisive.items() if each.finding == "worse"]:
        yield (
            f"{measure.capitalize()} is worse for {', '.join(worse)}, but among "
            f"{len(comparison.providers)} providers that may be chance."
        )
    if decided.unseen:
        yield (
            f"It is too small to see one provider die: it cannot see {' or '.join(decided.unseen)} alone "
            f"lose every pass. That takes {decided.attempts_needed} counted attempts in each arm, and more "
            "where the baseline has failures."
        )
    if few := [name for name in comparison.providers if name not in comparison.decisive]:
        needed = f"That takes {FEWEST_FOR_MEDIANS} attempts in each arm."
        yield f"It cannot see {measure} rise for {' or '.join(few)} alone. {needed}"
    if dropped := [name for name in comparison.baseline.providers if name not in comparison.providers]:
        yield f"It cannot see {', '.join(dropped)}, which {comparison.candidate.study} does not plan."
