"""95% confidence intervals: for rates and their differences, for medians and their ratios, and for costs."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Z = NormalDist().inv_cdf(0.975)
FEWEST_FOR_MEDIANS = 5
"""With fewer values in an arm, the bootstrap has too little to resample."""
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value with its interval. Both limits are None if the data support no interval."""

    value: float
    low: float | None
    high: float | None


def wilson(passes: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval for a rate."""
    centre = (passes + Z**2 / 2) / (trials + Z**2)
    spread = Z * math.sqrt(passes * (trials - passes) / trials + Z**2 / 4) / (trials + Z**2)
    return (centre - spread if passes else 0.0, centre + spread if passes < trials else 1.0)


def mean_rate(cells: Sequence[tuple[int, int]]) -> tuple[float, float, float]:
    """The mean of several rates, each as (passes, trials), and its limits.

    The interval is Wilson's with a continuity correction, for as many trials as make a single rate as
    uncertain as this mean. Without the correction it misses too often at rates near 0 and 1.
    """
    rate = float(sum(Fraction(*cell) for cell in cells) / len(cells))  # Exact, so that equal rates tie.
    trials = len(cells) ** 2 / sum(1 / trials for _, trials in cells)
    passes = rate * trials
    return rate, wilson(max(passes - 0.5, 0), trials)[0], wilson(min(passes + 0.5, trials), trials)[1]


def median_of(values: Sequence[float]) -> Estimate | None:
    """Between two of the values, by the sign test. That takes at least six."""
    if not values:
        return None
    ordered, place = sorted(values), math.floor((len(values) + 1 - Z * math.sqrt(len(values))) / 2)
    return Estimate(median(ordered), *((ordered[place - 1], ordered[-place]) if place > 0 else (None, None)))


def cost_per_pass(costs: Sequence[float], passes: int) -> Estimate:
    """The mean cost over the pass rate. Its limits combine theirs, by square-and-add on a log scale."""
    mean, (rate, rate_low, rate_high) = sum(costs) / len(costs), mean_rate([(passes, len(costs))])
    means = np.random.RandomState(0).choice(sorted(costs), (_RESAMPLES, len(costs))).mean(axis=1)
    low, high = map(float, np.quantile(means, (0.025, 0.975)))
    value = sum(costs) / passes
    if len(costs) < FEWEST_FOR_MEDIANS or not low:
        return Estimate(value, None, None)
    down = math.hypot(math.log(mean / low), math.log(rate_high / rate))
    up = math.hypot(math.log(high / mean), math.log(rate / rate_low))
    return Estimate(value, value / math.exp(down), value * math.exp(up))


def newcombe(baseline: tuple[int, int], candidate: tuple[int, int]) -> tuple[float, float, float]:
    """The candidate's rate minus the baseline's, and its limits. Each arm is (passes, trials)."""
    before, after = ((passes / trials, *wilson(passes, trials)) for passes, trials in (baseline, candidate))
    return difference(before, after)


def difference(before: Sequence[float], after: Sequence[float]) -> tuple[float, float, float]:
    """Of two rates, each with its limits.

    This is the hybrid score interval, method 10 in Newcombe (1998), Statistics in Medicine 17: 873-890.
    """
    (first, first_low, first_high), (second, second_low, second_high) = before, after
    return (
        second - first,
        second - first - math.hypot(second - second_low, first_high - first),
        second - first + math.hypot(second_high - second, first - first_low),
    )


def median_ratio(baseline: Sequence[float], candidate: Sequence[float]) -> Estimate | None:
    """The candidate's median over the baseline's, with a percentile bootstrap interval.

    The same values give the same interval in any order. None if there is no ratio: an arm is empty, or the
    baseline's median is zero.
    """
    if not baseline or not candidate or not median(baseline):
        return None
    ratio = median(candidate) / median(baseline)
    if min(len(baseline), len(candidate)) < FEWEST_FOR_MEDIANS:
        return Estimate(ratio, None, None)
    middles = _resampled_middles(len(baseline), len(candidate))
    before, after = (
        np.sort(values)[at].mean(axis=1) for values, at in zip((baseline, candidate), middles, strict=True)
    )
    ratios = np.divide(after, before, out=np.where(after > 0, np.inf, 1.0), where=before > 0)
    low, high = map(float, np.quantile(ratios, (0.025, 0.975), method="inverted_cdf"))
    return Estimate(ratio, low, high) if math.isfinite(high) else Estimate(ratio, None, None)


@cache
def _resampled_middles(*sizes: int) -> list[NDArray[np.int_]]:
    """For sorted arms of these sizes, the two places between which each resample has its median."""
    # Unlike numpy's newer generators, this one gives the same numbers in every release.
    random = np.random.RandomState(0)
    return [np.sort(random.choice(n, (_RESAMPLES, n)))[:, [(n - 1) // 2, n // 2]] for n in sizes]
