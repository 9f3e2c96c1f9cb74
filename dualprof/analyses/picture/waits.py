"""Who waits in which region. Each moment counts for the innermost one, so a thread's waits add up to its band's."""

from collections import Counter

import numpy as np

from dualprof.correlate import Window
from dualprof.model import NONE, Column, State, among
from dualprof.model.context import ContextTree
from dualprof.model.rows import look_up, pick

Path = tuple[int, ...]
"""The sites of nested regions, outermost first. () is outside any."""


def _add_up(sums: Counter[int], keys: Column, amounts: Column) -> None:
    by_key = np.bincount(keys, amounts).astype(np.int64)
    sums.update(dict(zip(np.flatnonzero(by_key).tolist(), by_key[by_key != 0].tolist(), strict=True)))


class RegionWaits:
    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self._paths = ContextTree()
        self._waits: Counter[int] = Counter()
        self._times: Counter[int] = Counter()
        self._on_the_clock: Counter[int] = Counter()

    def add(self, window: Window, lanes: Column) -> None:
        """`lanes` has one for each of the window's states."""
        states, regions = window.states, window.regions
        nodes = self._paths.add(look_up(regions.link, regions.outer), regions.site)
        rows = look_up(regions.link, states.region)
        paths, time = pick(nodes, rows) + 1, states.end - states.start
        in_a_regions_call = (states.state == int(State.MPI)) & (states.region != NONE)
        waited = time * (among(states.state, (State.WAITING, State.LOCKED_OUT)) | in_a_regions_call)
        _add_up(self._times, paths * self._lanes + lanes, time)
        _add_up(self._waits, paths * self._lanes + lanes, waited)
        _add_up(self._on_the_clock, paths, waited * pick(regions.weight / regions.size, rows, 0))

    def of_lane(self, lane: int) -> dict[Path, tuple[int, int]]:
        """The waiting, and all the time."""
        keys = (key for key in self._times if key % self._lanes == lane)
        waits = {self._paths.path(key // self._lanes - 1): (self._waits[key], self._times[key]) for key in keys}
        return {path: times for path, times in waits.items() if path or times[0]}

    def on_the_clock(self) -> dict[Path, int]:
        """The waiting as a part of the wall time: the mean over each team."""
        return {self._paths.path(key - 1): time_ns for key, time_ns in self._on_the_clock.items()}
