"""The iterations of each loop, and what its chunks would take on other numbers of threads."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from attrs import Factory, define

from dualprof.analyses.scaling.replay import replay_chunks
from dualprof.correlate import Window
from dualprof.model import MUTEX_KINDS, Field, Kind
from dualprof.model.format import dp
from dualprof.model.rows import Rows, select

SHARED_OUT = (Kind.LOOP, Kind.SECTIONS)
_MOST_SIZES = 4096
_CHUNKS_A_LOOP, _CHUNKS_IN_ALL = 20_000, 200_000


@define
class Loop:
    sizes: Counter[int] = Factory(Counter)  # the time of its runs, by their iterations
    replayed: Counter[int] = Factory(Counter)  # the busiest thread's time in its first runs, by threads; 1 is all


@define
class _Run:
    missing: int  # threads
    chunks: list[tuple[int, int]] = Factory(list)  # each one's start and length


class Chunks:
    def __init__(self, counts: Sequence[int]) -> None:
        self._counts = {1, *counts}
        self.loops: dict[int, Loop] = defaultdict(Loop)
        self._taken: Counter[int] = Counter()  # chunks, by site
        self._seen: Counter[tuple[int, int, int]] = Counter()
        self._runs: dict[tuple[int, int, int], _Run] = {}
        # By the id of a loop's span: when a chunk began or ended; and when a wait for a mutex ended, and its length.
        self._cuts: dict[int, list[int]] = defaultdict(list)
        self._waits: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, window: Window) -> None:
        spans = select(window.spans, SHARED_OUT)
        sizes = window.fields.of(spans.id, Field.ITERATIONS, 0)
        known = spans[sizes > 0]
        keys, group = np.unique(np.stack([known.site, sizes[sizes > 0]]), axis=1, return_inverse=True)
        for (site, size), time in zip(keys.T.tolist(), np.bincount(group.ravel(), known.own).tolist(), strict=True):
            if len(self.loops[site].sizes) < _MOST_SIZES:
                self.loops[site].sizes[size] += max(round(time), 1)
        if self._taken.total() < _CHUNKS_IN_ALL:
            self._note_cuts(window)
            self._cut_up(self._wanted(spans))

    def _wanted(self, spans: Rows) -> Rows:
        full = [site for site, taken in self._taken.items() if taken >= _CHUNKS_A_LOOP]
        return spans[(spans.team_size > 1) & ~np.isin(spans.site, full)]

    def _note_cuts(self, window: Window) -> None:
        loops = self._wanted(window.with_open(SHARED_OUT)).id
        cuts, waits = select(window.instants, (Kind.DISPATCH,)), select(window.spans, MUTEX_KINDS)
        cuts, waits = cuts[np.isin(cuts.parent, loops)], waits[np.isin(waits.parent, loops)]
        for loop, time in zip(cuts.parent.tolist(), cuts.start.tolist(), strict=True):
            self._cuts[loop].append(time)
        for loop, time, wait in zip(waits.parent.tolist(), waits.start.tolist(), waits.wait.tolist(), strict=True):
            self._waits[loop].append((time, wait))

    def _cut_up(self, spans: Rows) -> None:
        spans = spans[np.argsort(spans.start, kind="stable")]
        columns = (spans.id, spans.thread, spans.region, spans.site, spans.start, spans.end, spans.team_size)
        for loop, thread, region, site, start, end, team in zip(*(each.tolist() for each in columns), strict=True):
            cuts, waits = sorted(self._cuts.pop(loop, ())), self._waits.pop(loop, ())
            if self._taken[site] >= _CHUNKS_A_LOOP:
                continue
            self._taken[site] += len(cuts) + 10
            self._seen[region, site, thread] += 1
            key = region, site, self._seen[region, site, thread]
            run = self._runs.setdefault(key, _Run(team))
            if len(cuts) >= dp.DP_MAX_CHUNKS:  # The rest were not recorded, so this run is never whole.
                continue
            starts, lengths = [start, *cuts], np.diff([start, *cuts, end])
            for time, wait in waits:
                lengths[np.searchsorted(starts, time, side="right") - 1] -= wait
            run.chunks += zip(starts, np.maximum(lengths, 0).tolist(), strict=True)
            run.missing -= 1
            if not run.missing and len(run.chunks) > team:
                in_order = [length for _, length in sorted(self._runs.pop(key).chunks)]
                self.loops[site].replayed.update({count: replay_chunks(in_order, count) for count in self._counts})
