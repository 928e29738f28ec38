"""Decides which `worse` findings fail a CI gate, allowing for the number of providers compared.

Widening the intervals is not enough. With three attempts in each arm, Newcombe's interval at the Bonferroni
level still fails seven unchanged providers in one run of ten. So each `worse` finding gets an exact
p-value, and the Benjamini-Hochberg procedure is applied to those.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

FALSE_ALARMS = 0.05
"""The most that a gate over several unchanged providers may fail."""
_SHUFFLES = 20_000


def regressions(p_values: Mapping[str, float], compared: int) -> list[str]:
    """The providers that fail the gate, from the p-value of each that was found `worse`."""
    if compared == 1:
        return list(p_values)
    ordered = sorted(p_values.values())
    passing = [p for place, p in enumerate(ordered, 1) if p <= FALSE_ALARMS * place / compared]
    return [provider for provider, p in p_values.items() if passing and p <= passing[-1]]


def chance_of_drop(baseline: tuple[int, int], candidate: tuple[int, int]) -> float:
    """Barnard's exact one-sided p-value for a fall in a rate. Each arm is (passes, trials)."""
    (passes_before, trials_before), (passes_after, trials_after) = baseline, candidate
    before, after = np.ogrid[: trials_before + 1, : trials_after + 1]
    pooled = (before + after) / (trials_before + trials_after)
    drops = (before / trials_before - after / trials_after) / np.sqrt(np.maximum(pooled * (1 - pooled), 1e-9))
    as_extreme = drops >= drops[passes_before, passes_after] - 1e-9
    rates = np.linspace(0, 1, 201)
    chances = (binomial(trials_before, rates) @ as_extreme) * binomial(trials_after, rates)
    return float(chances.sum(axis=1).max())


def chance_of_rise(baseline: Sequence[float], candidate: Sequence[float]) -> float:
    """The one-sided p-value of a seeded permutation test on ranks, for a rise in a quantity."""
    values = np.array([*sorted(candidate), *sorted(baseline)])
    ranks = np.sign(values[:, None] - values).sum(axis=1)
    orders = np.random.RandomState(0).random_sample((_SHUFFLES, len(values))).argsort(axis=1)
    as_extreme = ranks[orders[:, : len(candidate)]].sum(axis=1) >= ranks[: len(candidate)].sum()
    return (int(as_extreme.sum()) + 1) / (_SHUFFLES + 1)


def binomial(trials: int, rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """A row for each rate, with the probability of each number of passes."""
    passes, rate = np.arange(trials + 1), rates[:, None]
    ways = np.array([float(math.comb(trials, count)) for count in range(trials + 1)])
    chances: NDArray[np.float64] = ways * rate**passes * (1 - rate) ** (trials - passes)
    return chances
