"""Deals intervals that may overlap into lanes in which none do."""

import numpy as np

from dualprof.model import Column


class Lanes:
    """Takes intervals a batch at a time, and uses the first lane whenever all are free."""

    def __init__(self) -> None:
        self._busy_until: Column = np.zeros(0, np.int64)

    def deal(self, starts: Column, ends: Column) -> Column:
        """The intervals must be sorted by start and then by end."""
        known = len(self._busy_until)
        all_ends = np.append(self._busy_until, ends)
        lanes = _deal(np.append(np.full(known, -1), starts), all_ends)
        self._busy_until = np.zeros(lanes.max(initial=-1) + 1, np.int64)
        np.maximum.at(self._busy_until, lanes, all_ends)
        return lanes[known:]


def _deal(starts: Column, ends: Column) -> Column:
    """An interval that raises the number in progress to n takes the lane whose end last lowered it from n."""
    events = np.argsort(np.column_stack((starts, ends)).ravel(), kind="stable")
    is_end = events % 2 == 1
    level = np.cumsum(np.where(is_end, -1, 1)) + is_end - 1
    burst = np.cumsum((level == 0) & ~is_end)
    order = np.argsort(level, kind="stable")  # At one level, starts and ends take turns.
    interval, level, burst = events[order] // 2, level[order], burst[order]
    heir = 2 + 2 * np.flatnonzero((level[2::2] == level[1:-1:2]) & (burst[2::2] == burst[1:-1:2]))
    first_user = np.arange(len(starts))
    first_user[interval[heir]] = interval[heir - 1]
    while not np.array_equal(earlier := first_user[first_user], first_user):
        first_user = earlier
    levels = np.zeros(len(starts), np.int64)
    levels[interval[::2]] = level[::2]
    return levels[first_user]
