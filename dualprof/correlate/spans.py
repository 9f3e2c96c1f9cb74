"""Events into spans. All threads are handled at once, so a thread costs nothing beyond its events."""

from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import evolve, frozen

from dualprof.correlate import nesting
from dualprof.correlate.decode import BREAK, Events
from dualprof.correlate.states import classify, to_intervals
from dualprof.model import (
    DEVICE_KINDS,
    MUTEX_KINDS,
    NONE,
    Column,
    Ending,
    Field,
    Fields,
    Kind,
    Process,
    Spans,
    States,
    among,
)
from dualprof.model.format import dp
from dualprof.model.offload import offloaded_sites
from dualprof.model.rows import Rows, look_up, pick, select, starts_of_runs


@frozen
class Batch:
    spans: Spans
    instants: Spans
    fields: Fields
    open: Spans
    find_states: Callable[[], States]


class SpanReader:
    """It holds the events that lie ahead, and those that began what is still open."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._offloaded = offloaded_sites(process)
        self.held = Events.empty()
        self._fields = Fields.empty()
        self._open = Spans.empty()
        self._in_tasks: Column = np.zeros(0, np.int64)  # of each open span, in tasks that have ended

    def add(self, breaks: Events, events: Events, fields: Fields) -> None:
        self.held = Events.join([self.held, breaks, events])
        self._fields = Fields.join([self._fields, fields])

    def read(self, start_ns: int, end_ns: int) -> Batch:
        """Takes the events before `end_ns`."""
        held, order = self.held, np.argsort(self.held.id, kind="stable")
        is_due = (held.time < end_ns).take(order)
        due = order[is_due]
        events = Rows(lambda name: getattr(held, name).take(due), len(due))
        firsts, lasts = _series(events)
        granted, released = nesting.pair_mutexes(events.kind, events.detail, firsts)
        # A request that nothing follows is still waiting.
        waiting = np.maximum(lasts - (events.kind[lasts] == BREAK), firsts)
        waiting = waiting[among(events.kind[waiting], MUTEX_KINDS)]
        is_item = (events.kind < int(Kind.END)) & ~among(events.kind, MUTEX_KINDS)
        is_item[granted] = is_item[waiting] = True
        rows, item_of = np.flatnonzero(is_item), np.cumsum(is_item, dtype=np.int32) - 1
        items, acquired = held[due.take(rows)], item_of[granted]
        encloses, is_instant = items.kind < dp.DP_FIRST_MUTEX_KIND, items.kind >= dp.DP_FIRST_INSTANT_KIND

        depth = nesting.find_depths(events.kind, firsts)
        innermost = nesting.find_innermost(depth, events.kind < dp.DP_FIRST_MUTEX_KIND, item_of)
        around = np.roll(innermost, 1)
        around[firsts] = NONE
        parents, ends = around.take(rows), np.flatnonzero(events.kind == int(Kind.END))
        closer = np.full(len(rows) + 1, NONE)  # The extra last item takes the ends whose begins are lost.
        closer[around.take(ends)], closer[acquired] = ends, released
        closer = np.where(is_instant, rows, closer[:-1])

        unclosed = np.flatnonzero(closer == NONE)
        last = lasts[np.searchsorted(lasts, rows[unclosed])]
        running, is_open = unclosed[events.kind[last] != BREAK], np.zeros(len(rows), bool)
        is_open[running] = True
        end, ending = events.time.take(closer), events.detail.take(closer).astype(np.uint8) * encloses
        end[unclosed], ending[unclosed] = np.where(is_open[unclosed], end_ns, events.time[last]), Ending.UNFINISHED
        np.maximum(end, items.time, out=end)  # In a damaged trace, time may run backwards.
        own = self._own_times(items, parents, end - items.time, running, is_open)
        own[acquired] = events.time[granted + 1] - events.time[granted]
        counted = (items.detail < dp.DP_UNCOUNTED) & ~among(items.kind, (Kind.TASK, Kind.IMPLICIT_TASK))
        counted[item_of[waiting]] = False

        link, region, task, team_size = _contexts(items, parents)
        is_offloaded = np.isin(items.site, self._offloaded) if self._offloaded else np.zeros(len(rows), bool)
        state, waits = classify(items.kind, parents, (region != NONE) | (task != NONE), is_offloaded)
        spans = Spans(
            *(
                items.id,
                pick(items.id, parents),
                events.thread.take(rows),
                items.kind,
                items.site,
                items.time,
                end,
                own,
            ),
            *(own * waits, state, depth.take(rows) - encloses, ending, counted, link, region, task, team_size),
        )
        _keep_surroundings(spans, self._open)
        self._open = spans[running]
        owner_of = np.where(events.kind == int(Kind.END), around, np.where(is_item, item_of, NONE))
        fields = Fields.join(
            [self._take_fields(events, owner_of, items, is_open), _constructs(spans, parents, ~is_open)]
        )
        kept = np.sort(np.append(rows[running], granted[is_open[acquired]] + 1))
        self._hold(held[np.append(due[kept], order[~is_due])])
        requests = np.append(granted, waiting)
        innermost[lasts[events.kind[lasts] == BREAK]], innermost[requests] = NONE, item_of[requests]
        states = partial(to_intervals, events, innermost, spans, self._process, start_ns, end_ns)
        return Batch(spans[~is_open & ~is_instant], spans[is_instant], fields, self._open, states)

    def _own_times(self, items: Events, parents: Column, own: Column, running: Column, is_open: Column) -> Column:
        """Takes the tasks that ran inside off the durations."""
        in_tasks, is_task = np.zeros(len(items), np.int64), items.kind == int(Kind.TASK)
        carried = np.flatnonzero(self._in_tasks)
        in_tasks[np.searchsorted(items.id, self._open.id[carried])] = self._in_tasks[carried]
        nesting.add_task_time(in_tasks, parents, is_task, np.flatnonzero(is_task & ~is_open), own)
        self._in_tasks = in_tasks[running]
        nesting.add_task_time(in_tasks, parents, is_task, running[is_task[running]], own)
        own -= in_tasks
        return own

    def _take_fields(self, events: Rows, owner_of: Column, items: Events, is_open: Column) -> Fields:
        """Those of the items that are over. An end's fields go to its span."""
        fields = self._fields
        if not len(fields) or not len(items):
            return Fields.empty()
        at = np.searchsorted(events.id, fields.owner, side="right") - 1
        is_due = (events.id[at] == fields.owner) & (events.kind[at] != BREAK)
        known = is_due & (owner_of[at] != NONE)
        owners = owner_of[at[known]]
        due = evolve(fields[known], owner=items.id[owners])
        self._fields = Fields.join([due[is_open[owners]], fields[~is_due]])
        return due[~is_open[owners]]

    def _hold(self, events: Events) -> None:
        """A thread that has ended with nothing open is forgotten."""
        is_break = events.kind == BREAK
        if is_break.any():
            is_break[is_break] = ~np.isin(events.thread[is_break], events.thread[~is_break])
        self.held = events[~is_break]


def _series(events: Rows) -> tuple[Column, Column]:
    """The first and last rows of each unbroken series of one thread's events."""
    is_first = starts_of_runs(events.thread)
    is_first[1:] |= events.kind[:-1] == BREAK
    firsts = np.flatnonzero(is_first)
    return firsts, np.append(firsts, len(events))[1:] - 1


def _keep_surroundings(spans: Spans, before: Spans) -> None:
    """A mutex may be held past the end of the span that took it, whose events are then no longer carried."""
    held = select(before, MUTEX_KINDS)
    if len(held):
        rows = look_up(spans.id, held.id)  # A request that was never granted is gone.
        for name in ("parent", "depth", "region", "task", "team_size"):
            getattr(spans, name)[rows[rows != NONE]] = getattr(held, name)[rows != NONE]


def _contexts(items: Events, parents: Column) -> tuple[Column, Column, Column, Column]:
    """Each item's link, region, task and team size."""
    is_member = items.kind == int(Kind.IMPLICIT_TASK)
    is_task = items.kind == int(Kind.TASK)
    link = items.link.copy()
    primaries = np.flatnonzero(is_member & (link == NONE))
    link[primaries] = pick(link, parents[primaries])
    member = nesting.nearest(parents, is_member)
    if is_task.any():
        task = pick(np.where(is_task, link, NONE), nesting.nearest(parents, is_member | is_task))
    else:
        task = np.full(len(link), NONE)
    return link, pick(link, member), task, pick(items.detail, member, 0)


def _constructs(spans: Spans, parents: Column, is_over: Column) -> Fields:
    """The compute or data construct of each device operation."""
    is_operation = among(spans.kind, DEVICE_KINDS)
    rows = np.flatnonzero(is_operation & is_over)
    if not len(rows):
        return Fields.empty()
    around = nesting.nearest(parents, ~is_operation & (spans.kind != int(Kind.IMPLICIT_DATA)))[rows]
    inside = among(pick(spans.kind, around, 0), (Kind.COMPUTE, Kind.DATA))
    rows, around = rows[inside], around[inside]
    return Fields(spans.id[rows], np.full(len(rows), Field.CONSTRUCT, np.uint8), spans.id[around])
