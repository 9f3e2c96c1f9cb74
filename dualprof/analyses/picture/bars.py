"""The spans that are drawn one by one, and their rows."""

from heapq import heappop, heappush

import numpy as np
from attrs import evolve, frozen

from dualprof.model import Column, Table


@frozen(eq=False)
class Bars(Table):
    lane: Column
    kind: Column  # a region's barrier and each thread's part of it have the region's site
    site: Column
    start: Column
    end: Column
    own: Column  # as a span's
    bytes: Column
    depth: Column
    state: Column


def in_rows(bars: Bars) -> Bars:
    """One lane's, by row and then by start, with `depth` as the row. No bar hides another."""
    bars = bars[np.lexsort((bars.end, bars.start, bars.depth))]
    if not ((bars.start[1:] < bars.end[:-1]) & (bars.depth[1:] == bars.depth[:-1])).any():
        return bars
    # Locks are held across other spans, and a device may run several operations at once.
    bars = bars[np.lexsort((bars.depth, -bars.end, bars.start))]
    rows: list[int] = []
    taken: list[tuple[int, int]] = []
    free: list[int] = []
    for start, end in zip(bars.start.tolist(), bars.end.tolist(), strict=True):
        while taken and taken[0][0] <= start:
            heappush(free, heappop(taken)[1])
        rows.append(heappop(free) if free else len(taken))
        heappush(taken, (end, rows[-1]))
    return evolve(bars, depth=np.array(rows))[np.argsort(rows, kind="stable")]
