"""Aligns clocks by the order of events: nothing arrives before it was sent."""

from collections.abc import Callable, Iterable

import numpy as np
from attrs import frozen

from dualprof.model import Column, Table
from dualprof.model.rows import find, starts_of_runs

_BIN_COUNTS = (32, 512, 8192)  # the run is cut finer until the clocks can follow
_MOST_KNOTS = 1 << 22
_LARGEST_DRIFT = 0.05
_SEARCH_STEPS = 80
_ROUNDING_NS = 2
_STRETCHES_FOR_THE_BOUND = 4


@frozen(eq=False)
class Orders(Table):
    """Something on one clock led to something on another."""

    source: Column
    target: Column
    time: Column  # on the source's
    delay: Column  # as the two clocks show it; the true one is not negative


@frozen(eq=False)
class Alignment:
    """What to add to each clock: a line from knot to knot."""

    knots: Column
    shifts: Column  # by clock and knot
    error_ns: int | None  # the most by which two clocks may still differ; None if the order sets no bound
    is_consistent: bool = True

    def moved(self, clock: int, times: Column) -> Column:
        moved: Column = times + np.rint(np.interp(times, self.knots, self.shifts[clock])).astype(np.int64)
        return moved


def align(find_orders: Callable[[], Iterable[Orders]], clocks: int, end_ns: int) -> Alignment:
    """The orders are many, so they are asked for anew in each round, and only the tightest are kept."""
    offset, drift = np.zeros(clocks), np.zeros(clocks)

    def tightest(bins: int) -> Orders:
        found = Orders.empty()
        for each in find_orders():
            arrival = offset[each.target] + drift[each.target] * (each.time + each.delay)
            delay = each.delay + arrival - offset[each.source] - drift[each.source] * each.time
            fresh = Orders(each.source, each.target, each.time, delay)
            found = _tightest(Orders.join([found, fresh]), clocks, end_ns, bins)
        return found

    orders, knots = tightest(_BIN_COUNTS[0]), np.array([0, end_ns + 1])
    if orders.delay.min(initial=0) >= 0:
        return Alignment(knots, np.zeros((clocks, 2)), _error(orders, clocks, end_ns))
    offset, drift = _fit_lines(orders, clocks, end_ns)
    for bins in (count for count in _BIN_COUNTS if count == _BIN_COUNTS[0] or count * clocks <= _MOST_KNOTS):
        orders, knots = tightest(bins), np.linspace(0, end_ns + 1, bins + 1)
        bends, is_consistent = _follow(orders, clocks, end_ns, bins)
        if is_consistent:
            break
    at = _bin(orders.time, end_ns, bins)
    part = (orders.time - knots[at]) / (knots[1] - knots[0])
    moved = sum(
        weight * (bends[orders.target, knot] - bends[orders.source, knot])
        for knot, weight in ((at, 1 - part), (at + 1, part))
    )
    error_ns = _error(Orders(orders.source, orders.target, orders.time, orders.delay + moved), clocks, end_ns)
    # A clock never runs backwards.
    shifts = np.maximum.accumulate(offset[:, None] + (drift[:, None] + 1) * knots + bends, axis=1) - knots
    return Alignment(knots, shifts, error_ns if is_consistent else None, is_consistent)


def _bin(times: Column, end_ns: int, bins: int) -> Column:
    return np.clip((times * (bins / (end_ns + 1))).astype(np.int64), 0, bins - 1)


def _tightest(orders: Orders, clocks: int, end_ns: int, bins: int) -> Orders:
    """Of each pair of clocks in each bin, sorted by pair."""
    keys = (orders.source.astype(np.int64) * clocks + orders.target) * bins + _bin(orders.time, end_ns, bins)
    distinct, which = np.unique(keys, return_inverse=True)
    least, rows = np.full(len(distinct), np.inf), np.zeros(len(distinct), np.int64)
    np.minimum.at(least, which, orders.delay)
    best = np.flatnonzero(orders.delay == least[which])
    rows[which[best]] = best
    return orders[rows]


def _fit_lines(orders: Orders, clocks: int, end_ns: int) -> tuple[Column, Column]:
    """Each clock's offset and drift, along a tree of the pairs whose messages go both ways and are quickest."""
    is_first = starts_of_runs(orders.source, orders.target)
    firsts, pair = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    source, target = orders.source[firsts].astype(np.int64), orders.target[firsts].astype(np.int64)
    reverse = find(source * clocks + target, target * clocks + source)
    leads = np.flatnonzero((reverse >= 0) & (source < target))
    follow = reverse[leads]
    # Time on the lower clock of the two, so that both directions have one axis.
    time = np.where(orders.source < orders.target, orders.time, orders.time + orders.delay)

    def margins(slope: Column) -> tuple[Column, Column]:
        signed = np.zeros(len(firsts))
        signed[leads], signed[follow] = slope, -slope
        least = np.minimum.reduceat(orders.delay + signed[pair] * time, firsts)
        return least[leads], least[follow]

    # The room between the two directions is concave in the slope.
    low, high = np.full(len(leads), -_LARGEST_DRIFT), np.full(len(leads), _LARGEST_DRIFT)
    for _ in range(_SEARCH_STEPS):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        rises = np.add(*margins(left)) < np.add(*margins(right))
        low, high = np.where(rises, left, low), np.where(rises, high, right)
    # Where no drift is needed, or any would do, there is no sign of one.
    slope = np.where((np.add(*margins(low * 0)) >= 0) & (np.add(*margins(low)) >= 0), 0, low)
    there, back = margins(slope)

    offset, drift, family = np.zeros(clocks), np.zeros(clocks), np.arange(clocks)
    for row in np.argsort(there + back, kind="stable").tolist():
        lower, upper = source[leads[row]], target[leads[row]]
        if family[lower] == family[upper]:
            continue
        # The upper clock shows `start + rate * t` when the lower shows `t`. Its whole family moves with it.
        rate, start = 1 - slope[row], (there[row] - back[row]) / 2
        scale = (1 + drift[lower]) / ((1 + drift[upper]) * rate)
        moves, step = family == family[upper], offset[lower] - scale * (offset[upper] + (1 + drift[upper]) * start)
        offset[moves], drift[moves] = scale * offset[moves] + step, scale * (1 + drift[moves]) - 1
        family[moves] = family[lower]
    same = family == family[0]
    offset[same], drift[same] = (offset[same] - offset[0]) / (1 + drift[0]), (1 + drift[same]) / (1 + drift[0]) - 1
    return offset, drift


def _lowered(shifts: Column, source: Column, target: Column, room: Column) -> tuple[Column, bool]:
    """The largest, up to these, with `shifts[source] <= shifts[target] + room`; and whether there are any."""
    shifts = shifts.copy()
    for _ in range(len(shifts) + 1):
        limits = shifts[target] + room
        if (shifts[source] <= limits).all():
            return shifts, True
        np.minimum.at(shifts, source, limits)
    return shifts, False


def _follow(orders: Orders, clocks: int, end_ns: int, bins: int) -> tuple[Column, bool]:
    """Each knot obeys the bins on both its sides, so the line between two knots obeys the bin between them."""
    at = _bin(orders.time, end_ns, bins)
    orders, bounds = orders[np.argsort(at, kind="stable")], np.searchsorted(np.sort(at), np.arange(-1, bins + 2))
    bends, current, is_consistent = np.zeros((clocks, bins + 1)), np.zeros(clocks), True
    # Backwards first, so that the start of the run is not left where no order has moved it yet.
    for knot in (*range(bins, -1, -1), *range(bins + 1)):
        near = orders[bounds[knot] : bounds[knot + 2]]
        room = np.floor(near.delay) - _ROUNDING_NS
        (below, holds), (above, _) = (
            _lowered(current, near.source, near.target, room),
            _lowered(-current, near.target, near.source, room),
        )
        is_consistent &= holds
        bends[:, knot] = current = np.rint((below - above) / 2) if holds else current
    return bends, is_consistent


def _error(orders: Orders, clocks: int, end_ns: int) -> int | None:
    """A clock may be ahead of the first by the quickest way from it, and behind by the quickest way back."""
    errors, stretch = [], _bin(orders.time, end_ns, _STRETCHES_FOR_THE_BOUND)
    for near in (orders, *(orders[stretch == each] for each in range(_STRETCHES_FOR_THE_BOUND))):
        start, room = np.where(np.arange(clocks) == 0, 0, np.inf), np.maximum(near.delay, 0)
        back, there = (
            _lowered(start, *ends, room)[0] for ends in ((near.source, near.target), (near.target, near.source))
        )
        errors.append(float(back.max() + there.max() if clocks > 2 else max(back.max(), there.max())))
    return round(max(filter(np.isfinite, errors))) if np.isfinite(errors[0]) else None
