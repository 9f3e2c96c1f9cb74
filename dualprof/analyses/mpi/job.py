"""Reads each rank's calls, and joins them into tables of the whole job."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from attrs import evolve, frozen

from dualprof.correlate import Window
from dualprof.correlate.mpi import Calls, Ends, Log, LogReader, Parts, narrow
from dualprof.model import Column, Kind, Process, Table
from dualprof.model.mpi import Member, members_of
from dualprof.model.rows import find, pick
from dualprof.passes import Pass

ROWS_AT_ONCE = 1 << 18
# These keep a job's tables within about a gigabyte, and reading one rank too.
_MOST_JOB_EVENTS, _MOST_RANK_EVENTS = 120_000_000, 12_000_000
_ROWS_BETWEEN_TRIMS = 1 << 20
_T = TypeVar("_T", bound=Table)


@frozen(eq=False)
class Reading:
    logs: list[Log]  # none or one; joining takes it out, so that it is not held twice
    until_ns: int | None  # where it stops, if that is before the process's end
    is_damaged: bool


class ReadCalls(Pass[Reading]):
    def __init__(self, process: Process, max_events: int | None = None, *, with_ids: bool = False) -> None:
        self._process, self._with_ids = process, with_ids
        own_limit = min(_MOST_JOB_EVENTS // max(process.number("mpi.size"), 1), _MOST_RANK_EVENTS)
        self._max_events = min(max_events or own_limit, own_limit)
        self._reader = LogReader() if process.has(Kind.MPI) else None
        self._until_ns, self._is_damaged = process.timeline_end_ns, bool(process.damaged_chunks)
        self.is_done = not self._reader

    def add(self, window: Window) -> None:
        assert self._reader
        self._reader.add(window)
        self._is_damaged |= window.damaged_events > 0
        if self._until_ns is not None and self._until_ns <= window.end_ns:
            self.is_done = True
        elif window.events_read >= self._max_events and window.end_ns < self._process.end_ns:
            self._until_ns, self.is_done = window.end_ns, True

    def finish(self) -> Reading:
        logs = [self._reader.finish(with_ids=self._with_ids)] if self._reader else []
        return Reading(logs, self._until_ns, self._is_damaged)


@frozen(eq=False)
class Job:
    """Each table has the members' rows in turn. A transfer's `post` is a row of `calls`."""

    processes: Sequence[Process]
    members: Sequence[Member]
    calls: Calls
    ends: Ends
    parts: Parts
    call_bounds: Column  # each member's first row, and the end
    end_bounds: Column
    part_bounds: Column
    communicators: Column  # their numbers, which tell worlds apart too
    span_ids: Sequence[Column]
    until_ns: int | None  # up to here every member's calls are known
    has_gaps: bool  # some may be missing before that, because of a pause or damage
    ranks: Column
    worlds: Column

    def member_of(self, calls: Column) -> Column:
        members: Column = np.searchsorted(self.call_bounds, calls, side="right") - 1
        return members

    def process_of(self, member: int) -> Process:
        return self.processes[self.members[member].index]

    def peers_of(self, members: Column, ranks: Column) -> Column:
        """The members that have these ranks in the worlds of those; NONE for one that was not recorded."""
        worlds = int(self.worlds.max(initial=0)) + 1
        return find(self.ranks * worlds + self.worlds, ranks.astype(np.int64) * worlds + self.worlds[members])

    def start(self, calls: Column) -> Column:
        return self.calls.start.take(calls)

    def end(self, calls: Column) -> Column:
        ends: Column = self.calls.start.take(calls) + self.calls.length.take(calls)
        return ends


def in_chunks(count: int) -> Iterator[slice]:
    return (slice(first, min(first + ROWS_AT_ONCE, count)) for first in range(0, count, ROWS_AT_ONCE))


def join(processes: Sequence[Process], readings: Sequence[Reading]) -> Job | None:
    """None without MPI. It can be done once with these readings."""
    members = members_of(processes)
    if not members:
        return None
    readings = [readings[member.index] for member in members]
    logs = [reading.logs.pop() for reading in readings]
    call_bounds, end_bounds, part_bounds = (
        np.cumsum([0, *(len(getattr(log, name)) for log in logs)]) for name in ("calls", "ends", "parts")
    )
    # A communicator's number has 55 bits.
    numbers = [log.communicators + (member.world % 128 << 56) for member, log in zip(members, logs, strict=True)]
    communicators, span_ids = np.unique(np.concatenate(numbers)), [log.span_ids for log in logs]
    wide = {"post": narrow(call_bounds).dtype, "communicator": narrow(np.array([len(communicators)])).dtype}
    calls = _room([log.calls for log in logs], {"length": np.dtype(np.uint32)})
    ends, parts = _room([log.ends for log in logs], wide), _room([log.parts for log in logs], wide)
    trimmed = 0
    for index in range(len(members)):
        log, own = logs.pop(0), np.searchsorted(communicators, numbers[index])
        _put(calls, call_bounds[index], log.calls)
        for whole, bounds, rows in ((ends, end_bounds, log.ends), (parts, part_bounds, log.parts)):
            post = rows.post.astype(np.int64) + call_bounds[index]
            _put(whole, bounds[index], evolve(rows, post=post, communicator=pick(own, rows.communicator)))
        if call_bounds[index] - trimmed > _ROWS_BETWEEN_TRIMS:
            trimmed = call_bounds[index]
            ctypes.CDLL(None).malloc_trim(0)  # The ranks' small arrays lie in the heap, which would keep them.
    cuts = [reading.until_ns for reading in readings if reading.until_ns is not None]
    has_gaps = any(each.is_damaged for each in readings) or any(processes[each.index].paused_ns for each in members)
    ranks, worlds = np.array([(member.rank, member.world) for member in members]).T
    rest = (communicators, span_ids, min(cuts, default=None), has_gaps, ranks, worlds)
    return Job(processes, members, calls, ends, parts, call_bounds, end_bounds, part_bounds, *rest)


def _room(tables: Sequence[_T], at_least: dict[str, np.dtype[np.generic]]) -> _T:
    count, kind = sum(map(len, tables)), type(tables[0])
    dtypes = {name: {getattr(table, name).dtype for table in tables} for name in kind.__match_args__}
    return kind(*(np.empty(count, np.result_type(at_least.get(name, np.bool_), *own)) for name, own in dtypes.items()))


def _put(whole: Table, first: int, rows: Table) -> None:
    for name, column in rows.columns().items():
        getattr(whole, name)[first : first + len(rows)] = column
