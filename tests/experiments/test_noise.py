"""The statistics, against published values and on simulated times."""

import numpy as np
import pytest

from dualprof.analyses.noise import between_groups, between_pairs, spread, t_quantile

TRIES = 400


def times(random, count, kind, level=1e9):
    """Even noise; or a quiet machine on which one run in seven is much slower."""
    if kind == "even":
        return level * random.lognormal(0, 0.05, count)
    return (
        level
        * random.lognormal(0, 0.02, count)
        * np.where(random.random(count) < 1 / 7, random.uniform(1.2, 2, count), 1)
    )


@pytest.mark.parametrize(
    ("error", "freedom", "table"),
    [
        (0.05, 1, 12.706),
        (0.05, 2, 4.303),
        (0.01, 5, 4.032),
        (0.001, 10, 4.587),
        (0.05, 1000, 1.962),
        (0.001, 1, 636.62),
    ],
)
def test_quantiles_are_those_of_the_tables(error, freedom, table):
    assert t_quantile(error, freedom) == pytest.approx(table, rel=1e-3)


@pytest.mark.parametrize("kind", ["even", "outliers"])
@pytest.mark.parametrize("counts", [(2, 2), (3, 3), (5, 5), (10, 10), (20, 6), (10, 1)])
def test_an_interval_holds_the_truth_as_often_as_it_says(kind, counts):
    random = np.random.default_rng(1)
    found = [
        between_groups(times(random, counts[0], kind), times(random, counts[1], kind, 1.1e9)) for _ in range(TRIES)
    ]
    least = 0.8 if (kind, counts) == ("outliers", (10, 1)) else 0.92  # Nothing tells that a lone run was disturbed.
    assert np.mean([each.low <= 0.1 <= each.high for each in found]) >= least


def test_disturbed_runs_hide_no_loss():
    random = np.random.default_rng(2)
    found = [between_groups(times(random, 20, "outliers"), times(random, 20, "outliers", 1.15e9)) for _ in range(TRIES)]
    assert np.mean([each.low > 0 for each in found]) > 0.8


@pytest.mark.parametrize("growth", [0, 0.15])
def test_a_load_that_changed_between_the_groups_is_taken_out(growth):
    random, plain, adjusted = np.random.default_rng(3), [], []
    for _ in range(TRIES):
        loads = random.uniform(1, 1.6, 10), random.uniform(1.3, 2.2, 10)
        sides = [
            times(random, 10, "even", level) ** 0.5 * load
            for level, load in zip((1e18, 1e18 * (1 + growth) ** 2), loads, strict=True)
        ]
        plain.append(between_groups(*sides))
        adjusted.append(between_groups(*sides, loads=loads))
    assert np.mean([each.low <= growth <= each.high for each in plain]) < 0.5
    assert np.mean([each.low <= growth <= each.high for each in adjusted]) > 0.92
    assert growth == 0 or np.mean([each.low > 0 for each in adjusted]) > 0.95


def test_pairs_see_through_a_drift():
    random, drift = np.random.default_rng(4), np.linspace(1, 3, 8)
    before, after = times(random, 8, "even") * drift, times(random, 8, "even", 0.8e9) * drift
    assert not between_groups(before, after).is_clear
    assert -0.35 < between_pairs(before, after, 0.05).low < -0.2 < between_pairs(before, after, 0.05).high < 0


def test_the_repeats_that_it_asks_for_do_settle_it():
    random, settled = np.random.default_rng(5), []
    for _ in range(100):
        first = between_groups(times(random, 4, "even"), times(random, 4, "even"))
        if not first.is_clear and first.high > 0.05 and (count := first.repeats_to_settle(0.05)):
            again = between_groups(times(random, count, "even"), times(random, count, "even", 1e9 * (1 + first.growth)))
            settled.append(again.low > 0 or again.high < 0.05)
    assert len(settled) > 30
    assert np.mean(settled) > 0.6


def test_single_runs_show_no_noise():
    assert between_groups([1e9], [2e9]) is None
    assert spread([1e9], [2e9]) is None
    assert spread([100, 110], [1000, 1100]) == pytest.approx(np.log(1.1) / np.sqrt(2))
