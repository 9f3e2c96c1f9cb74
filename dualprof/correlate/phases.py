"""Cuts the life of each team into phases: from one barrier to the next. Idle time is judged phase by phase."""

from typing import Any

import numpy as np
from attrs import evolve, frozen

from dualprof.correlate.regions import Regions
from dualprof.model import NONE, Column, Kind, Mask, Table
from dualprof.model.format import dp
from dualprof.model.rows import FOREVER, Rows, find, look_up, pick, starts_of_runs


@frozen(eq=False)
class Segments(Table):
    """One thread's part of one phase."""

    member: Column  # the id of its implicit task
    thread: Column
    region: Column
    ordinal: Column  # how many barriers of the region came before
    begin: Column
    end: Column
    site: Column  # of the barrier that ends it, or of the region
    wait: Column  # in that barrier; the wait in a region's last comes as a part
    absent: Column  # the region ran, but this member had not yet begun or had already left


@frozen(eq=False)
class Amounts(Table):
    """Amounts that belong to whichever phase their thread was in when they ended."""

    thread: Column
    end: Column
    site: Column
    amount: Column
    count: Column

    @classmethod
    def of(cls, spans: Rows, amount: Column) -> "Amounts":
        return cls(spans.thread, spans.end, spans.site, amount, np.ones(len(spans), np.int64))


@frozen(eq=False)
class PhaseAmounts:
    """Amounts, each with its segment and its phase."""

    segment: Column
    phase: Column
    site: Column
    amount: Column
    count: Column


class Phases:
    """Those of one window, at one level of nesting. The ones that go on have weight 0, and come again in the next."""

    segments: Segments
    of: Column  # each segment's phase
    is_over: Column

    def __init__(self, spans: Rows, regions: Regions, level: int, end_ns: int, before: "Phases | None") -> None:
        """`spans` are the implicit tasks and barriers."""
        self.regions, self.level = regions, level
        earlier = before.segments[~before.is_over[before.of]] if before else Segments.empty()
        self._earlier_parts = before._later_parts if before else {}
        self._later_parts: dict[str, Amounts] = {}
        self.segments = segments = _segments(spans, regions, level, earlier)
        self._horizon = end_ns + 2
        self.threads = segments.thread[starts_of_runs(segments.thread)]
        self._keys = self._key(segments.thread, segments.end)

        region = look_up(regions.link, segments.region)
        keys = region << 40 | segments.ordinal
        self._order = np.argsort(keys, kind="stable")
        is_first = starts_of_runs(keys[self._order])
        self._firsts = np.flatnonzero(is_first)
        self.of = np.empty(len(segments), np.int64)
        self.of[self._order] = np.cumsum(is_first) - 1
        leaders = self._order[self._firsts]
        region = region[leaders]
        self.site = segments.site[leaders]
        self.region_site = regions.site[region]
        self.size = regions.size[region]
        self.is_over = self.most(segments.end) < FOREVER
        self.weight = regions.weight[region] * self.is_over
        # After lost events, the threads' counts of barriers may no longer agree.
        self.is_whole = np.diff(self._firsts, append=len(segments)) == self.size
        self.is_whole &= self.most(segments.begin) <= self.least(segments.end)

    def __len__(self) -> int:
        return len(self._firsts)

    def holds(self, spans: Rows) -> Mask:
        """Which spans are at this level. Those outside any region may pass."""
        if not self.regions.level.any():
            return np.ones(len(spans), bool)
        return np.equal(pick(self.regions.level, look_up(self.regions.link, spans.region)), self.level)

    def _reduce(self, function: Any, by_segment: Column, start: int) -> Column:
        found = np.full(len(self), start, by_segment.dtype)
        function.at(found, self.of, by_segment)
        return found

    def most(self, by_segment: Column) -> Column:
        return self._reduce(np.maximum, by_segment, -FOREVER)

    def least(self, by_segment: Column) -> Column:
        return self._reduce(np.minimum, by_segment, FOREVER)

    def mean(self, by_segment: Column) -> Column:
        if not by_segment.any():
            return np.zeros(len(self))
        return np.bincount(self.of, by_segment, len(self)) / self.size

    def by_segment(self, parts: PhaseAmounts) -> Column:
        return np.bincount(parts.segment, parts.amount, len(self.segments)).astype(float, copy=False)

    def by_phase(self, parts: PhaseAmounts, amount: Column) -> Column:
        return np.bincount(parts.phase, amount, len(self))

    def shared_out(self, by_phase: Column, parts: PhaseAmounts, amount: Column) -> Column:
        """Each part's weighted share of its phase's figure, in proportion to its amount."""
        whole = self.by_phase(parts, amount)
        return (by_phase * self.weight / np.where(whole > 0, whole, 1))[parts.phase] * amount  # type: ignore[no-any-return]

    def _key(self, thread: Column, time: Column) -> Column:
        return look_up(self.threads, thread) * self._horizon + np.minimum(time, self._horizon - 1)  # type: ignore[no-any-return]

    def segment_at(self, thread: Column, time: Column) -> Column:
        if not len(self):
            return np.full(len(thread), NONE)
        rows = np.minimum(np.searchsorted(self._keys, self._key(thread, time)), len(self._keys) - 1)
        segments = self.segments
        inside = (segments.thread[rows] == thread) & (segments.begin[rows] <= time) & (time <= segments.end[rows])
        return np.where(inside, rows, NONE)

    def place(self, name: str, parts: Amounts) -> PhaseAmounts:
        """Call it once a window for each name. It gives the parts of the phases that are over, and keeps the rest."""
        parts = Amounts.join([self._earlier_parts.get(name, Amounts.empty()), parts])
        if not len(parts):
            return PhaseAmounts(parts.end, parts.end, parts.site, parts.amount, parts.count)
        segment = self.segment_at(parts.thread, parts.end)
        # Neighbours are mostly alike, and a window may hold a great many.
        runs = np.flatnonzero(starts_of_runs(segment, parts.site))
        if 2 * len(runs) < len(parts):
            parts, segment = _summed(parts, runs), segment[runs]
        parts, segment = parts[segment != NONE], segment[segment != NONE]
        is_over = self.is_over[self.of[segment]]
        if not is_over.all():
            keys = (segment << dp.DP_SITE_BITS | parts.site)[~is_over]
            order = np.argsort(keys, kind="stable")
            self._later_parts[name] = _summed(parts[~is_over][order], np.flatnonzero(starts_of_runs(keys[order])))
            parts, segment = parts[is_over], segment[is_over]
        return PhaseAmounts(segment, self.of[segment], parts.site, parts.amount, parts.count)


def _summed(parts: Amounts, runs: Column) -> Amounts:
    return evolve(parts[runs], amount=np.add.reduceat(parts.amount, runs), count=np.add.reduceat(parts.count, runs))


def _segments(spans: Rows, regions: Regions, level: int, earlier: Segments) -> Segments:
    """By thread and time. A segment begins with an implicit task or after a barrier."""
    region = look_up(regions.link, spans.region)
    wanted = pick(regions.is_team & (regions.level == level), region, 0)
    rows = np.flatnonzero(wanted & ((spans.kind == int(Kind.IMPLICIT_TASK)) | (spans.end < FOREVER)))
    rows = rows[np.argsort(spans.id[rows], kind="stable")]
    spans, region = spans[rows], region[rows]
    is_member = spans.kind == int(Kind.IMPLICIT_TASK)
    index = np.arange(len(rows))
    member = np.maximum.accumulate(np.where(is_member, index, 0))
    at_barrier = np.roll(~is_member, -1)
    closer = np.where(at_barrier, np.roll(index, -1), member)
    begin, end = np.where(is_member, spans.start, spans.end), spans.end[closer]
    region_end = regions.end[region]
    absent = np.where(is_member, np.maximum(begin - regions.start[region], 0), 0)
    first_ordinal = np.zeros(len(rows), np.int64)

    going_on = earlier[earlier.end == FOREVER]
    resumed = look_up(spans.id, going_on.member)
    going_on, resumed = going_on[resumed != NONE], resumed[resumed != NONE]
    begin[resumed], absent[resumed], first_ordinal[resumed] = going_on.begin, going_on.absent, going_on.ordinal
    absent += np.where(at_barrier | (region_end == FOREVER), 0, np.maximum(region_end - end, 0))
    ordinal = index - member + first_ordinal[member]
    wait = np.where(at_barrier, spans.wait[closer], 0)
    fresh = Segments(
        spans.id[member], spans.thread, spans.region, ordinal, begin, end, spans.site[closer], wait, absent
    )
    if not len(earlier):
        return fresh
    waiting = earlier[(earlier.end < FOREVER) & (find(regions.link, earlier.region) != NONE)]
    both = Segments.join([waiting, fresh])
    return both[np.argsort(both.member, kind="stable")]
