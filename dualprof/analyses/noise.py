"""Tells a change of time from noise. Noise multiplies times, so all is reckoned in their logarithms.

The tests are those for 20% trimmed means, which a few disturbed runs do not upset: Yuen's for two groups, and Tukey and
McLaughlin's for pairs.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from attrs import frozen

from dualprof.model import Column

ERROR = 0.05  # the chance that any interval of one comparison misses the truth
MOST_REPEATS = 1000
_TRIMMED = 0.2
_PAIRS_TO_TRIM = 8  # fewer cannot spare the degrees of freedom
_LEAST_SPREAD = 0.001  # runs that agree more closely do so by chance
_LEAST_LOAD_RANGE = 0.03
_FOUR_IN_FIVE = 0.84  # standard errors

Times = Sequence[float]


@frozen
class Estimate:
    """How a time changed. 0.5 is half as much again."""

    before_ns: int
    after_ns: int
    low: float
    high: float
    spread: float  # of one run, relative
    error: float  # the chance that the truth is outside
    repeats: int  # on the smaller side
    allows_for_load: bool = False

    @property
    def growth(self) -> float:
        return self.after_ns / max(self.before_ns, 1) - 1

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0

    def repeats_to_settle(self, limit: float) -> int | None:
        """A side, to show four times in five that it is a loss, or that it is within the limit. None if too many."""
        change = math.log1p(self.growth)
        gap = max(change, math.log1p(limit) - change)
        for count in range(self.repeats + 1, MOST_REPEATS + 1):
            margin = t_quantile(self.error, 2 * (count - 2 * int(_TRIMMED * count) - 1)) + _FOUR_IN_FIVE
            if margin * self.spread * math.sqrt(2 / count) < gap:
                return count
        return None


@frozen
class _Centre:
    mean: float
    variance: float  # of the mean
    freedom: int


def _centre(logs: Column, trimmed: float = _TRIMMED) -> _Centre:
    ordered, cut = np.sort(logs), int(trimmed * len(logs))
    kept = ordered[cut : len(ordered) - cut]
    squares = float(np.clip(ordered, kept[0], kept[-1]).var()) * len(logs)
    variance = max(squares / max(len(kept) * (len(kept) - 1), 1), _LEAST_SPREAD**2 / len(logs))
    return _Centre(float(kept.mean()), variance, len(kept) - 1)


def _logs(times: Times) -> Column:
    return np.array([math.log(max(time, 1)) for time in times])


def typical(times: Times) -> int:
    return round(math.exp(_centre(_logs(times)).mean)) if all(times) else round(float(np.median(times)))


def spread(*groups: Times) -> float | None:
    """The standard deviation of one run within its group, relative. None without repeats."""
    freedom = sum(len(times) - 1 for times in groups)
    return math.sqrt(sum(_logs(times).var() * len(times) for times in groups) / freedom) if freedom else None


def between_groups(
    before: Times, after: Times, error: float = ERROR, loads: tuple[Times, Times] | None = None
) -> Estimate | None:
    """None without repeats. A single run is taken to vary as the other side's do.

    `loads` has how far other work held up each run, as a factor. What that explains within the groups is taken out of
    both, as in an analysis of covariance.
    """
    logs, doubt = [_logs(before), _logs(after)], None
    if max(map(len, logs)) < 2:
        return None
    if loads:
        logs, doubt = _at_equal_load(logs, [np.log(each) for each in loads])
    old, new = map(_centre, logs)
    if old.freedom and new.freedom:
        variance = old.variance + new.variance
        freedom = variance**2 / (old.variance**2 / old.freedom + new.variance**2 / new.freedom)
    else:
        known, count = (old, len(before)) if old.freedom else (new, len(after))
        variance, freedom = known.variance * (1 + count), known.freedom
    of_a_run = math.sqrt(variance / (1 / len(before) + 1 / len(after)))
    margin = t_quantile(error, max(freedom - (doubt is not None), 1)) * math.sqrt(variance + (doubt or 0))
    repeats = min(len(before), len(after))
    return _estimate(old.mean, new.mean, margin, of_a_run, error, repeats, allows_for_load=doubt is not None)


def _at_equal_load(logs: list[Column], loads: list[Column]) -> tuple[list[Column], float | None]:
    """Also gives the variance that the slope's own error adds; None where nothing is adjusted."""
    load, time = (np.concatenate([side - side.mean() for side in sides]) for sides in (loads, logs))
    all_loads, squares, freedom = np.concatenate(loads), float(load @ load), len(load) - 3
    if np.ptp(all_loads) < _LEAST_LOAD_RANGE or freedom < 2 or not squares:
        return logs, None
    slope = float(load @ time) / squares
    slope_variance = float(((time - slope * load) ** 2).sum()) / freedom / squares
    slope = max(slope, 0)  # Load speeds nothing up.
    adjusted = [side - slope * (own - all_loads.mean()) for side, own in zip(logs, loads, strict=True)]
    return adjusted, slope_variance * float(loads[1].mean() - loads[0].mean()) ** 2


def between_pairs(before: Times, after: Times, error: float) -> Estimate:
    """For two or more pairs of runs, each made in turn, so that a machine's drift falls on both alike."""
    trimmed = _TRIMMED * (len(before) >= _PAIRS_TO_TRIM)
    change, old = _centre(_logs(after) - _logs(before), trimmed), _centre(_logs(before), trimmed).mean
    margin = t_quantile(error, change.freedom) * math.sqrt(change.variance)
    return _estimate(old, old + change.mean, margin, math.sqrt(change.variance * len(before) / 2), error, len(before))


def _estimate(
    old: float, new: float, margin: float, of_a_run: float, error: float, repeats: int, allows_for_load: bool = False
) -> Estimate:
    low, high = (math.expm1(min(new - old + side, 20)) for side in (-margin, margin))
    return Estimate(round(math.exp(old)), round(math.exp(new)), low, high, of_a_run, error, repeats, allows_for_load)


@lru_cache(maxsize=4096)
def t_quantile(error: float, freedom: float) -> float:
    """Student's t lies further from 0 with this chance. For t = sqrt(f) / tan(a), a has the density sin(a)^(f-1)."""
    angles = np.linspace(0, math.pi / 2, 2001)
    beyond = np.append(0, np.cumsum(np.sin((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)))
    return math.sqrt(freedom) / math.tan(float(np.interp(error * beyond[-1], beyond, angles)))
