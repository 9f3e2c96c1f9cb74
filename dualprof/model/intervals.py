"""The time that intervals cover, counting overlaps once."""

import numpy as np

from dualprof.model import Column

_MAX_KEPT = 1 << 19


class Coverage:
    """Takes intervals roughly in order of time. Only the latest are kept, so that memory is bounded."""

    def __init__(self) -> None:
        self._starts: Column = np.zeros(0, np.int64)
        self._ends: Column = np.zeros(0, np.int64)
        self.summed_ns = self._settled_ns = 0
        self._settled_until = 0

    def add(self, starts: Column, ends: Column) -> None:
        if not len(starts):
            return
        self.summed_ns += int((ends - starts).sum())
        touched = int(np.searchsorted(self._ends, starts.min()))
        starts = np.maximum(np.append(self._starts[touched:], starts), self._settled_until)
        ends = np.maximum(np.append(self._ends[touched:], ends), starts)
        order = np.argsort(starts, kind="stable")
        starts, reach = starts[order], np.maximum.accumulate(ends[order])
        gaps = starts[1:] > reach[:-1]
        self._starts = np.append(self._starts[:touched], starts[np.append(True, gaps)])
        self._ends = np.append(self._ends[:touched], reach[np.append(gaps, True)])
        if (old := len(self._starts) - _MAX_KEPT) > 0:
            self._settled_ns += int((self._ends[:old] - self._starts[:old]).sum())
            self._settled_until = int(self._ends[old - 1])
            self._starts, self._ends = self._starts[old:], self._ends[old:]

    def within(self, starts: Column, ends: Column) -> Column:
        """How much of each of these it covers. They must not begin before `kept_since`."""
        lengths = np.append(0, self._ends - self._starts)
        sums, own_ends = np.cumsum(lengths), np.append(0, self._ends)

        def until(times: Column) -> Column:
            begun = np.searchsorted(self._starts, times, side="right")
            return np.asarray(sums[begun] - np.clip(own_ends[begun] - times, 0, lengths[begun]))

        return until(ends) - until(starts)

    @property
    def kept_since(self) -> int:
        return self._settled_until

    @property
    def total_ns(self) -> int:
        return self._settled_ns + int((self._ends - self._starts).sum())
