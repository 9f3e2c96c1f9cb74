"""The spans as begins and ends that nest on each track, which is how timeline viewers want them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import evolve, fields, frozen

from dualprof.correlate import Window
from dualprof.model import (
    MUTEX_KINDS,
    NO_STREAM,
    NONE,
    NOWHERE,
    WORK_KINDS,
    Column,
    Ending,
    Kind,
    Operations,
    Spans,
    Table,
    among,
)
from dualprof.query.kinds import KIND_NAMES, LAUNCH, TASK_SPLITTER
from dualprof.query.lanes import Lanes
from dualprof.query.messages import Step, Steps
from dualprof.query.stream import Source, Stream

BEGIN, END, INSTANT, COUNTER, MESSAGE = 1, 2, 3, 4, 5


class Track(NamedTuple):
    process: int
    role: str  # "thread", "mutexes", "stream", "queue" or "memory"
    owner: int  # a thread's number in the stream, or a device
    group: int | None = None  # which stream or queue
    lane: int = 0


class Label(NamedTuple):
    kind: str
    source: Source

    def __str__(self) -> str:
        location = self.source.location
        known = location.function or location.line or location.address
        caller = self.source.caller.location if self.source.caller else NOWHERE
        origin = f"from {caller}" if caller != NOWHERE else None
        return " ".join(
            filter(None, (self.kind * (self.kind != "mpi"), self.source.name, known and str(location), origin))
        )


@frozen(eq=False)
class Marks(Table):
    """In order of time on each track. Where a mark has no such value, it is NONE; NO_STREAM in `stream`."""

    track: Column
    time: Column
    type: Column
    label: Column
    flow: Column  # above 1 where a flow leaves, and the same number negated where it arrives
    value: Column  # of a counter; a message's row in the job's ends, or a collective's in its parts
    step: Column  # of a message or a collective
    wait: Column  # for a mutex, or for other ranks
    unfinished: Column  # 1 at an end that the program never reached
    bytes: Column
    stream: Column
    queue: Column
    timing: Column


def _marks(track: Column, time: Column, **given: Column | int) -> Marks:
    values: dict[str, Column | int] = {each.name: NONE for each in fields(Marks)}
    values.update({"stream": NO_STREAM, "track": track, "time": time, **given})
    return Marks(**{name: np.broadcast_to(value, len(time)) for name, value in values.items()})


class Slicer:
    """Iterate over it for each process's index and marks. `tracks` and `labels` grow as marks need them.

    The first tracks are the threads', in the stream's order.
    """

    def __init__(self, stream: Stream, stretch: tuple[int, int], group_by: str) -> None:
        self.stream = stream
        self.stretch = self._first_ns, self._last_ns = stretch
        self._group_by = group_by
        self.tracks = [Track(process, "thread", number) for number, (process, _) in enumerate(stream.threads)]
        self.labels: list[Label] = []
        self._track_numbers: dict[Track, int] = {}
        self._label_numbers = np.zeros(len(stream.sources) * len(KIND_NAMES), np.int32)  # from 1
        self._lanes: dict[Track, Lanes] = defaultdict(Lanes)
        self._memory: dict[Track, int] = defaultdict(int)
        self._begun: Column = np.zeros(0, np.int64)
        self._latest_ns = np.zeros(len(self.tracks), np.int64)

    def __iter__(self) -> Iterator[tuple[int, Marks]]:
        messages, steps = self.stream.messages, None
        for process, window in self.stream:
            at_starts, at_ends = [], []
            if messages and process in messages.members:
                steps = messages.steps_of(process) if steps is None else steps
                calls = window.closed().spans
                calls = calls[(calls.kind == int(Kind.MPI)) & ~np.isin(calls.id, self._begun)]
                at_starts.append(self._transfers(calls, steps, at_end=False))
                at_ends.append(self._transfers(window.spans[window.spans.kind == int(Kind.MPI)], steps, at_end=True))
            steps = None if window.is_last else steps
            on_threads, mutexes = self._on_threads(window)
            parts = [
                self._creations(window.instants),
                *at_ends,
                on_threads,
                *at_starts,
                *self._beside_threads(process, mutexes),
                *self._on_devices(process, window.operations),
                *self._counters(process, window.operations),
            ]
            marks = Marks.join(parts)
            yield process, marks[np.argsort(marks.time, kind="stable")]

    def _track(self, track: Track) -> int:
        if track not in self._track_numbers:
            self._track_numbers[track] = len(self.tracks)
            self.tracks.append(track)
        return self._track_numbers[track]

    def _label(self, rows: Spans | Operations) -> Column:
        keys = rows.site.astype(np.int64) * len(KIND_NAMES) + rows.kind
        for key in np.unique(keys[self._label_numbers[keys] == 0]).tolist():
            site, kind = divmod(key, len(KIND_NAMES))
            self.labels.append(Label(KIND_NAMES[kind], self.stream.sources[site]))
            self._label_numbers[key] = len(self.labels)
        return self._label_numbers[keys] - 1

    def _touches(self, starts: Column, ends: Column) -> Column:
        return (starts <= self._last_ns) & (ends >= self._first_ns)

    def _clipped(self, times: Column) -> Column:
        return np.clip(times, self._first_ns, self._last_ns)

    def _creations(self, instants: Spans) -> Marks:
        made = instants[(instants.kind == int(Kind.TASK_CREATE)) & self._touches(instants.start, instants.end)]
        return _marks(made.thread, made.start, type=INSTANT, label=self._label(made), flow=_task_flow(made.link))

    def _transfers(self, calls: Spans, steps: Steps, *, at_end: bool) -> Marks:
        assert self.stream.messages
        low, high = (np.searchsorted(steps.span, calls.id, side=side) for side in ("left", "right"))
        call = np.repeat(np.arange(len(calls)), high - low)
        steps, time = (
            steps[(high - np.cumsum(high - low))[call] + np.arange(len(call))],
            calls.end if at_end else calls.start,
        )
        is_due = ((steps.step >= int(Step.SENT)) == at_end) & self._touches(time[call], time[call])
        steps, calls, time = steps[is_due], calls[call[is_due]], time[call[is_due]]
        kind, flow = calls.kind.copy(), np.full(len(steps), NONE)
        step, own_kind = (Step.RECEIVE, Kind.MPI_RECEIVE) if at_end else (Step.SEND, Kind.MPI_SEND)
        is_end = steps.step == int(step)
        own, partner = steps.row[is_end], self.stream.messages.partners[steps.row[is_end]]
        kind[is_end] = own_kind
        flow[is_end] = np.where(partner == NONE, NONE, -_message_flow(partner) if at_end else _message_flow(own))
        label = self._label(evolve(calls, kind=kind))
        return _marks(calls.thread, time, type=MESSAGE, label=label, flow=flow, value=steps.row, step=steps.step)

    def _on_threads(self, window: Window) -> tuple[Marks, Spans]:
        """Also gives the mutexes that do not nest there. A mutex is placed only once it is released."""
        spans = window.closed().spans
        is_open = np.arange(len(spans)) >= len(window.spans)
        is_new = ~np.isin(spans.id, self._begun)
        rows = np.flatnonzero(self._touches(spans.start, spans.end) | ~is_new)
        rows = rows[np.lexsort((spans.id[rows], spans.thread[rows]))]
        crosses = self._crossing_mutexes(spans[rows])
        crossing, rows = spans[rows[crosses]], rows[~crosses]
        spans, is_open, is_new = spans[rows], is_open[rows], is_new[rows]
        self._begun = spans.id[is_open]

        row, is_end = _tour(spans.depth)
        due = np.where(is_end, ~is_open[row], is_new[row])
        marks = self._span_marks(spans, spans.thread, row[due], is_end[due])
        np.maximum.at(self._latest_ns, marks.track, marks.time)
        return marks, crossing

    def _crossing_mutexes(self, spans: Spans) -> Column:
        """Of spans in the order of each thread's starts: the mutexes held while another span began or ended."""
        crosses = among(spans.kind, MUTEX_KINDS)
        rows = np.flatnonzero(crosses)
        if len(rows):
            held, following = spans[rows], spans[np.minimum(rows + 1, len(spans) - 1)]
            by_id = np.argsort(spans.id)
            parent = by_id[np.searchsorted(spans.id[by_id], held.parent, side="right") - 1]
            crosses[rows] = (
                (self._clipped(held.start) < self._latest_ns[held.thread])
                | ((following.thread == held.thread) & (following.id != held.id) & (following.start < held.end))
                | ((held.parent != NONE) & ((spans.id[parent] != held.parent) | (spans.end[parent] < held.end)))
            )
        return crosses

    def _span_marks(self, spans: Spans, tracks: Column, row: Column, is_end: Column) -> Marks:
        flow = np.where(spans.kind == LAUNCH, _launch_flow(spans.id), NONE)
        flow = np.where(among(spans.kind, (Kind.TASK, TASK_SPLITTER)), -_task_flow(spans.link), flow)
        wait = np.where(among(spans.kind, (*MUTEX_KINDS, Kind.MPI)), spans.wait, NONE)
        unfinished = np.where(spans.ending == int(Ending.UNFINISHED), 1, NONE)
        return _marks(
            tracks[row],
            self._clipped(np.where(is_end, spans.end[row], spans.start[row])),
            type=np.where(is_end, END, BEGIN),
            label=self._label(spans)[row],
            flow=np.where(is_end, NONE, flow[row]),
            wait=np.where(is_end == (spans.kind[row] == int(Kind.MPI)), wait[row], NONE),
            unfinished=np.where(is_end, unfinished[row], NONE),
        )

    def _deal(self, track: Track, starts: Column, ends: Column) -> tuple[Column, Column, Column]:
        """Each interval's track; and for each mark in order, its interval and whether it is the end."""
        order = np.lexsort((ends, starts))
        lanes = np.empty(len(order), np.int64)
        lanes[order] = self._lanes[track].deal(starts[order], ends[order])
        tracks = np.array([self._track(track._replace(lane=lane)) for lane in range(lanes.max() + 1)])
        return tracks[lanes], np.repeat(order, 2), np.tile((False, True), len(order))

    def _beside_threads(self, process: int, mutexes: Spans) -> Iterator[Marks]:
        for thread in np.unique(mutexes.thread).tolist():
            own = mutexes[mutexes.thread == thread]
            yield self._span_marks(own, *self._deal(Track(process, "mutexes", thread), own.start, own.end))

    def _on_devices(self, process: int, operations: Operations) -> Iterator[Marks]:
        work = operations[among(operations.kind, WORK_KINDS) & self._touches(operations.start, operations.end)]
        groups, none = (work.queue, NONE) if self._group_by == "queue" else (work.stream, NO_STREAM)
        for device in np.unique(work.device).tolist():
            for group in np.unique(groups[work.device == device]).tolist():
                own = work[(work.device == device) & (groups == group)]
                track = Track(process, self._group_by, device, None if group == none else group)
                tracks, row, is_end = self._deal(track, own.start, own.end)
                flow = np.where(own.kind == int(Kind.KERNEL), -_launch_flow(own.id), NONE)
                at_begin = {"flow": flow, "bytes": own.bytes, "queue": own.queue, "timing": own.timing}
                yield _marks(
                    tracks[row],
                    self._clipped(np.where(is_end, own.end[row], own.start[row])),
                    type=np.where(is_end, END, BEGIN),
                    label=self._label(own)[row],
                    stream=np.where(is_end, NO_STREAM, own.stream[row]),
                    **{name: np.where(is_end, NONE, column[row]) for name, column in at_begin.items()},
                )

    def _counters(self, process: int, operations: Operations) -> Iterator[Marks]:
        changes = operations[among(operations.kind, (Kind.ALLOC, Kind.FREE)) & (operations.bytes > 0)]
        for device in np.unique(changes.device).tolist():
            own, track = changes[changes.device == device], Track(process, "memory", device)
            in_use = self._memory[track] + np.cumsum(np.where(own.kind == int(Kind.ALLOC), own.bytes, -own.bytes))
            in_use -= np.minimum(np.minimum.accumulate(in_use), 0)  # What was allocated while paused is freed too.
            self._memory[track] = int(in_use[-1])
            # The last change before the stretch gives its first value.
            shown = (own.call_end <= self._last_ns) & np.append(own.call_end[1:] > self._first_ns, True)
            tracks = np.full(shown.sum(), self._track(track))
            yield _marks(tracks, self._clipped(own.call_end[shown]), type=COUNTER, value=in_use[shown])


def _task_flow(links: Column) -> Column:
    flows: Column = 2 * links + 3
    return flows


def _message_flow(sends: Column) -> Column:
    """Apart from the others' numbers."""
    flows: Column = sends.astype(np.int64) + (1 << 62)
    return flows


def _launch_flow(ids: Column) -> Column:
    return ids + 2


def _tour(depth: Column) -> tuple[Column, Column]:
    """Of a forest's spans in the order of their starts, each begin's and end's span, and which are ends."""
    begins = 2 * np.arange(len(depth)) - depth
    is_end = np.ones(2 * len(depth), bool)
    is_end[begins] = False
    ends = np.flatnonzero(is_end)
    row = np.empty(len(is_end), np.int64)
    row[begins] = np.arange(len(depth))
    # At one depth, spans end in the order in which they began.
    depth_after = np.cumsum(np.where(is_end, -1, 1))[ends]
    row[ends[np.argsort(depth_after, kind="stable")]] = np.argsort(depth, kind="stable")
    return row, is_end
