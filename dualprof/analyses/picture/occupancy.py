"""How much of each slice of time a lane spent in each state."""

import numpy as np

from dualprof.model import Column, State

FULL = 255


class Occupancy:
    """Holds the changes from bin to bin, so that an interval costs the same however long it is."""

    def __init__(self, lanes: int, bins: int, start_ns: int, end_ns: int) -> None:
        self._bins = bins
        self._start_ns = start_ns
        self._bins_per_ns = bins / max(end_ns - start_ns, 1)
        self._changes = np.zeros((lanes, len(State), bins + 2))
        self._within = np.zeros(self._changes.size)
        self._omitted = np.zeros((lanes, bins), bool)

    def _position(self, times: Column) -> Column:
        position: Column = np.clip((times - self._start_ns) * self._bins_per_ns, 0, self._bins)
        return position

    def add(self, lanes: Column, states: Column, starts: Column, ends: Column) -> None:
        first, last = self._position(starts), self._position(ends)
        bins = first.astype(np.int64)
        rows = (lanes * len(State) + states) * (self._bins + 2)
        # Most intervals lie within a bin. The others add whole bins, less the ends that they do not cover.
        longer = np.flatnonzero(last - bins > 1)
        last_bins, flat = last[longer].astype(np.int64), self._changes.reshape(-1)
        np.add.at(self._within, rows + bins, last - first)
        np.add.at(self._within, rows[longer] + bins[longer], bins[longer] - last[longer])
        np.add.at(self._within, rows[longer] + last_bins, last[longer] - last_bins)
        np.add.at(flat, rows[longer] + bins[longer], 1.0)
        np.add.at(flat, rows[longer] + last_bins, -1.0)

    def omit(self, lanes: Column, times: Column) -> None:
        """Notes spans that are not drawn one by one."""
        self._omitted[lanes, np.minimum(self._position(times).astype(np.int64), self._bins - 1)] = True

    def omitted(self, lane: int) -> Column:
        return np.array(self._omitted[lane])

    def shares(self, lane: int, members: int) -> Column:
        """By state and bin, from 0 to FULL."""
        shares = np.cumsum(self._changes[lane], axis=1) + self._within.reshape(self._changes.shape)[lane]
        shares = shares[:, : self._bins].clip(0) / members
        shares /= np.maximum(shares.sum(axis=0), 1)  # Operations on one stream may overlap.
        rounded: Column = np.rint(shares * FULL).astype(np.uint8)
        return rounded
