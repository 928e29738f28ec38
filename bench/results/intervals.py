"""95% confidence intervals: for a rate, for a difference of rates, and for a ratio of medians."""

import math
from collections.abc import Sequence
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np

Z = NormalDist().inv_cdf(0.975)
FEWEST_FOR_MEDIANS = 5
"""With fewer values in an arm, the bootstrap has too little to resample."""
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value with its interval. Both limits are None if the data support no interval."""

    value: float
    low: float | None
    high: float | None


def wilson(passes: int, trials: int) -> tuple[float, float]:
    """Wilson's score interval for a rate."""
    centre = (passes + Z**2 / 2) / (trials + Z**2)
    spread = Z * math.sqrt(passes * (trials - passes) / trials + Z**2 / 4) / (trials + Z**2)
    return (centre - spread if passes else 0.0, centre + spread if passes < trials else 1.0)


def newcombe(baseline: tuple[int, int], candidate: tuple[int, int]) -> tuple[float, float, float]:
    """The candidate's rate minus the baseline's, and its limits. Each arm is (passes, trials).

    This is the hybrid score interval, method 10 in Newcombe (1998), Statistics in Medicine 17: 873-890.
    """
    before, after = baseline[0] / baseline[1], candidate[0] / candidate[1]
    (before_low, before_high), (after_low, after_high) = wilson(*baseline), wilson(*candidate)
    difference = after - before
    return (
        difference,
        difference - math.hypot(after - after_low, before_high - before),
        difference + math.hypot(after_high - after, before - before_low),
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
    # Unlike numpy's newer generators, this one gives the same numbers in every release.
    random = np.random.RandomState(0)
    before, after = (
        np.median(random.choice(sorted(values), (_RESAMPLES, len(values))), axis=1)
        for values in (baseline, candidate)
    )
    ratios = np.divide(after, before, out=np.where(after > 0, np.inf, 1.0), where=before > 0)
    low, high = map(float, np.quantile(ratios, (0.025, 0.975), method="inverted_cdf"))
    return Estimate(ratio, low, high) if math.isfinite(high) else Estimate(ratio, None, None)
