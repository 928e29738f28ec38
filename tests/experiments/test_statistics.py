"""The intervals against published values, and how often they mislead when nothing has changed."""

import random
from functools import cache

import numpy as np
import pytest

from bench.model.errors import BenchError
from bench.results.comparison import power
from bench.results.comparison.gate import binomial, chance_of_drop, chance_of_rise, regressions
from bench.results.intervals import median_ratio, newcombe

RATES = [0.1, 0.3, 0.5, 0.7, 0.9]
# Seconds spread widely; turns are small whole numbers with many ties.
DRAWS = {"seconds": lambda rng: rng.lognormvariate(4, 0.6), "turns": lambda rng: rng.randint(6, 12)}


@pytest.mark.parametrize(
    ("candidate", "baseline", "low", "high"),
    [
        # Newcombe (1998), Statistics in Medicine 17: 873-890, table II, method 10.
        ((56, 70), (48, 80), 0.0524, 0.3339),
        ((9, 10), (3, 10), 0.1705, 0.8090),
        ((6, 7), (2, 7), 0.0582, 0.8062),
        ((5, 56), (0, 29), -0.0381, 0.1926),
        ((0, 10), (0, 20), -0.1611, 0.2775),
        ((0, 10), (0, 10), -0.2775, 0.2775),
        ((10, 10), (0, 20), 0.6791, 1.0),
        ((10, 10), (0, 10), 0.6075, 1.0),
    ],
)
def test_newcombes_worked_examples(candidate, baseline, low, high):
    assert newcombe(baseline, candidate)[1:] == pytest.approx((low, high), abs=5e-5)
    assert newcombe(candidate, baseline)[1:] == pytest.approx((-high, -low), abs=5e-5)


def passes(rng, attempts, rate):
    return sum(rng.random() < rate for _ in range(attempts)), attempts


@pytest.mark.parametrize("attempts", [5, 10, 40])
@pytest.mark.parametrize("rate", RATES)
def test_equal_rates_rarely_give_a_finding(attempts, rate):
    rng = random.Random(attempts)
    intervals = [newcombe(passes(rng, attempts, rate), passes(rng, attempts, rate)) for _ in range(2000)]
    assert sum(low > 0 or high < 0 for _, low, high in intervals) / len(intervals) <= 0.08


@pytest.mark.parametrize("attempts", [5, 10, 40])
@pytest.mark.parametrize("quantity", DRAWS)
def test_equal_medians_rarely_give_a_finding(attempts, quantity):
    rng = random.Random(attempts)
    arms = [[DRAWS[quantity](rng) for _ in range(attempts)] for _ in range(600)]
    estimates = list(map(median_ratio, arms[::2], arms[1::2]))
    assert sum(low > 1 or high < 1 for _, low, high in estimates) / len(estimates) <= 0.08


def test_a_real_change_in_a_median_is_found_whatever_the_order():
    before, after = [50, 62, 58, 71, 66, 60], [31, 28, 35, 30, 41, 25]
    estimate = median_ratio(before, after)
    assert estimate.low < estimate.value == 0.5 < estimate.high < 1
    assert median_ratio(before[::-1], sorted(after)) == estimate


def test_few_values_or_zeros_give_no_interval():
    assert median_ratio([10] * 4, [1] * 9) == (0.1, None, None)
    assert median_ratio([0, 0, 2, 2, 2], [1] * 5) == (0.5, None, None)
    assert median_ratio([0] * 5, [1] * 5) is None
    assert median_ratio([], [1] * 5) is None


@cache
def chance_if_worse(baseline, candidate):
    return chance_of_drop(baseline, candidate) if newcombe(baseline, candidate)[2] < 0 else None


def gate(pairs):
    chances = {name: chance_if_worse(*pair) for name, pair in enumerate(pairs)}
    return regressions({name: p for name, p in chances.items() if p is not None}, len(pairs))


@pytest.mark.parametrize("attempts", [3, 5, 10, 40])
@pytest.mark.parametrize("rate", RATES)
def test_the_gate_rarely_fails_seven_unchanged_rates(attempts, rate):
    rng = random.Random(attempts)
    runs = [
        [(passes(rng, attempts, rate), passes(rng, attempts, rate)) for _ in range(7)] for _ in range(1000)
    ]
    assert sum(bool(gate(pairs)) for pairs in runs) / len(runs) <= 0.05


def test_the_gate_rarely_fails_seven_unchanged_medians():
    rng, failures = random.Random(5), 0
    for _ in range(200):
        arms = [[[DRAWS["seconds"](rng) for _ in range(5)] for _ in range(2)] for _ in range(7)]
        worse = {name: chance_of_rise(*pair) for name, pair in enumerate(arms) if median_ratio(*pair).low > 1}
        failures += bool(regressions(worse, 7))
    assert failures / 200 <= 0.05


def test_the_gate_fails_what_chance_does_not_explain():
    same, collapse = ((3, 3), (3, 3)), ((3, 3), (0, 3))
    assert gate([collapse]) == [0]
    assert gate([collapse, *[same] * 6]) == []
    assert gate([collapse] * 3 + [same] * 4) == [0, 1, 2]
    assert gate([((5, 5), (0, 5)), *[same] * 6]) == [0]


def test_the_p_values_are_the_known_ones():
    assert chance_of_drop((3, 3), (0, 3)) == pytest.approx(0.5**6)
    assert chance_of_rise([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]) == pytest.approx(1 / 252, abs=0.001)
    assert chance_of_rise([7] * 5, [7] * 5) == 1


@pytest.mark.parametrize("attempts", [11, 20, 40, 100])
def test_what_a_plan_calls_detectable_is_found_about_four_times_in_five(attempts):
    before, after = binomial(attempts, np.array(power.detectable(attempts)))
    counts = range(attempts + 1)
    found = np.array([[newcombe((a, attempts), (b, attempts))[1] > 0 for b in counts] for a in counts])
    assert 0.75 <= before @ found @ after <= 0.9


def test_a_plan_says_what_it_can_show():
    assert power.describe_plan(3, "cost", power.parse_change(" 70% : 80% ")) == [
        "With 3 attempts in each arm, a comparison can show almost nothing: "
        "a finding takes a gap such as 0 of 3 against 3 of 3.",
        "To detect 70% against 80% takes about 295 in each arm, and a study has at most 100.",
        "The deciding measure, cost, gives no finding below 5 attempts in each arm. "
        "Plan again with a higher --repeat.",
    ]
    assert power.attempts_needed((0.5, 0.8)) == 40


@pytest.mark.parametrize("typed", ["", "50", "50:50", "50:101", "0.5:0.8", "-1:5", "nan:1", "1:2:3"])
def test_a_change_that_is_not_two_percentages_is_refused(typed):
    with pytest.raises(BenchError, match="50:80"):
        power.parse_change(typed)
