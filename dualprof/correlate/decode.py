"""Turns blocks of words into events with times and ids."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from dualprof.model import MUTEX_KINDS, NONE, Column, Field, Fields, Kind, Process, Table, among
from dualprof.model.format import dp
from dualprof.store import Block

THREAD_SHIFT = 40
"""An event's id is its thread's number, shifted by this, plus the number of the thread's earlier events."""
BREAK = 255
"""The kind of an event that no recorder writes: the thread's record stops here, and what is open ends."""
_SEQUENCE_MASK = (1 << dp.DP_SEQUENCE_BITS) - 1
_ID_MASK = (1 << dp.DP_ID_BITS) - 1


@frozen(eq=False)
class Events(Table):
    id: Column
    thread: Column
    kind: Column
    site: Column
    detail: Column
    time: Column
    link: Column


class Decoder:
    """Takes all of a process's blocks, a batch at a time. The blocks of all threads are decoded together."""

    def __init__(self, process: Process, blocks: Sequence[Block]) -> None:
        self._process = process
        self._listed = {(block.thread, block.sequence) for block in blocks}
        self._last = {block.thread: block for block in blocks}
        self._decoded: Counter[int] = Counter()

    def decode(self, batch: Sequence[tuple[Block, Column]]) -> tuple[Events, Events, Fields]:
        """Gives breaks, events and fields. A damaged block has no words. A break has the id of the event after it."""
        blocks, contents = zip(*sorted(batch, key=lambda pair: pair[0].thread), strict=True)
        words, bounds = np.concatenate(contents), np.cumsum([0, *map(len, contents)])
        kind = words.astype(np.uint8)
        is_field = kind >= dp.DP_FIRST_FIELD
        at = np.flatnonzero(is_field)
        bounds -= np.searchsorted(at, bounds)
        owner = at - np.arange(1, len(at) + 1)
        at, owner = at[owner >= 0], owner[owner >= 0]
        field, value = kind[at], words[at] >> dp.DP_VALUE_SHIFT
        if bounds[-1] < len(words):
            rows = np.flatnonzero(~is_field)
            words, kind = words.take(rows), kind.take(rows)

        is_gap, counts = field == int(Field.GAP), np.diff(bounds)
        ticks = (words.view(np.uint64) >> np.uint64(dp.DP_DELTA_SHIFT)).view(np.int64)
        ticks[owner[is_gap]] += np.maximum(value[is_gap], 0)
        start_ticks, first_ids = np.array([block.start_tick for block in blocks]), self._number(blocks, counts)
        events = Events(
            id=_count_from(first_ids - 1, np.ones(len(words), np.int64), bounds),
            thread=np.repeat(np.array([block.thread for block in blocks], np.int32), counts),
            kind=kind,
            site=(words >> dp.DP_SITE_SHIFT).astype(np.int32) & (1 << dp.DP_SITE_BITS) - 1,
            detail=(words >> dp.DP_DETAIL_SHIFT).astype(np.int32) & (1 << dp.DP_DETAIL_BITS) - 1,
            time=self._to_ns(_count_from(start_ticks, ticks, bounds)),
            link=np.full(len(words), NONE),
        )
        _link_tasks(events, blocks, bounds)
        is_link = (field == int(Field.ID)) | (field == int(Field.LOCK))
        events.link[owner[is_link]] = value[is_link]
        _count_regions(events)
        is_member = field == int(Field.MEMBER)
        events.link[owner[is_member]] = value[is_member] & _ID_MASK
        value[is_member] >>= dp.DP_ID_BITS
        _repeat_locks(events, owner[field == int(Field.LOCK)])
        kept = ~(is_gap | is_link)
        ends = self._to_ns(start_ticks)
        ends[counts > 0] = events.time[bounds[1:][counts > 0] - 1]
        breaks = self._breaks(blocks, counts, first_ids + counts, ends)
        return breaks, events, Fields(events.id[owner[kept]], field[kept], value[kept])

    def _number(self, blocks: Sequence[Block], counts: Column) -> Column:
        """The id of each block's first event."""
        first_ids = []
        for block, count in zip(blocks, counts.tolist(), strict=True):
            first_ids.append((block.thread << THREAD_SHIFT) + self._decoded[block.thread])
            self._decoded[block.thread] += count
        return np.array(first_ids)

    def _to_ns(self, ticks: Column) -> Column:
        process = self._process
        time = (ticks * process.ns_per_tick + 0.5).astype(np.int64)
        time += process.start_ns
        return np.clip(time, process.start_ns, process.end_ns, out=time)

    def _breaks(self, blocks: Sequence[Block], counts: Column, next_ids: Column, ends: Column) -> Events:
        """Where blocks are lost, spans end at once. After a thread's last block they last as long as the timeline."""
        is_damaged = (counts == 0) & np.array([block.events > 0 for block in blocks])
        is_last = np.array([self._last[block.thread] is block for block in blocks]) & ~is_damaged
        breaks = is_damaged | [(block.thread, block.sequence + 1) not in self._listed for block in blocks]
        time = np.maximum(ends, is_last * self._process.timeline_until_ns)[breaks]
        ids, zeros = next_ids[breaks], np.zeros(len(time), np.int32)
        return Events(
            ids,
            (ids >> THREAD_SHIFT).astype(np.int32),
            np.full(len(time), BREAK, np.uint8),
            zeros,
            zeros,
            time,
            time * 0,
        )


def _count_from(starts: Column, steps: Column, bounds: Column) -> Column:
    """Turns the steps into their running sum, which begins anew in each block."""
    filled = bounds[:-1] < bounds[1:]
    firsts, starts = bounds[:-1][filled], starts[filled]
    steps[firsts] += starts - np.append(0, starts + np.add.reduceat(steps, firsts))[:-1]
    return np.cumsum(steps, out=steps)


def _link_tasks(events: Events, blocks: Sequence[Block], bounds: Column) -> None:
    """A creation takes its slot's next id, and a task that starts soon after says how many ids ago that was."""
    rows = np.flatnonzero(among(events.kind, (Kind.TASK_CREATE, Kind.TASK)))
    if len(rows):
        creates, bounds = events.kind[rows] == int(Kind.TASK_CREATE), np.searchsorted(rows, bounds)
        created, slots = np.array([(block.tasks_created, block.slot) for block in blocks]).T
        sequence = _count_from(created, creates.astype(np.int64), bounds) - (events.detail[rows] - 1) * ~creates
        events.link[rows] = sequence & _SEQUENCE_MASK | np.repeat(slots << dp.DP_SEQUENCE_BITS, np.diff(bounds))


def _count_regions(events: Events) -> None:
    """A region names its id only when that is not the one after the last."""
    rows = np.flatnonzero(among(events.kind, (Kind.PARALLEL, Kind.TEAMS)))
    ids, order = events.link[rows], np.arange(len(rows))
    named = np.maximum.accumulate(np.where(ids == NONE, 0, order))
    events.link[rows] = ids[named] + order - named


def _repeat_locks(events: Events, naming_rows: Column) -> None:
    """A request names its lock only when that differs from the last one named."""
    if len(naming_rows):
        requests = np.flatnonzero(among(events.kind, MUTEX_KINDS))
        events.link[requests] = events.link[naming_rows[np.searchsorted(naming_rows, requests, side="right") - 1]]
