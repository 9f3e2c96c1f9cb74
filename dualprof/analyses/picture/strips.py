"""Reads one process's timeline into lanes, in bounded memory."""

import numpy as np
from attrs import frozen

from dualprof.analyses.picture.bars import Bars, in_rows
from dualprof.analyses.picture.messages import Clocks
from dualprof.analyses.picture.occupancy import Occupancy
from dualprof.analyses.picture.waits import Path, RegionWaits
from dualprof.correlate import Window
from dualprof.model import (
    NO_STREAM,
    NONE,
    WORK_KINDS,
    Column,
    Field,
    Kind,
    Operations,
    Process,
    Spans,
    State,
    States,
    Timing,
    among,
)
from dualprof.model.offload import stream_name
from dualprof.model.rows import look_up, pick, starts_of_runs
from dualprof.passes import Pass


@frozen
class Plan:
    """What each process may take of the page."""

    start_ns: int
    end_ns: int
    bins: int
    thread_lanes: int
    device_lanes: int
    spans_per_event: float
    clocks: Clocks
    is_part: bool  # of the timeline, as the user chose


@frozen(eq=False)
class Strip:
    """One lane of one process."""

    name: str
    detail: str
    members: int  # threads; 0 for a device
    shares: Column
    omitted: Column
    bars: Bars
    shortest_ns: int | None  # spans no longer than this may be missing from `bars`; None if it has no bars at all
    waits: dict[Path, tuple[int, int]]  # the waiting and all the time


@frozen(eq=False)
class Strips:
    strips: list[Strip]
    unplaced: int  # operations that the host only saw queued
    waits: dict[Path, int]  # as parts of the process's wall time


class Draw(Pass[Strips]):
    def __init__(self, process: Process, plan: Plan) -> None:
        self._plan, self._process = plan, process
        # Runtimes create a team's threads in the order of their numbers, but they may first run in any order.
        tids = {key: (thread.tid != process.pid, thread.tid) for key, thread in process.threads.items()}
        self._threads = sorted(tids, key=tids.__getitem__)
        self._per_lane = max(-(-len(self._threads) // plan.thread_lanes), 1)
        self._thread_lanes = -(-len(self._threads) // self._per_lane)
        self._keys, self._lanes = (
            np.sort(np.array(self._threads, np.int64)),
            np.argsort(self._threads) // self._per_lane,
        )
        self._streams: dict[tuple[int, int], int] = {}
        self._timed_on_host: set[int] = set()  # lanes
        lanes = self._thread_lanes + plan.device_lanes * process.has(*WORK_KINDS)
        self._occupancy = Occupancy(lanes, plan.bins, plan.start_ns, plan.end_ns)
        self._max_bars = int(plan.spans_per_event * process.timeline_events)
        self._bars = Bars.empty()
        self._shortest_ns = NONE
        self._waits = RegionWaits(self._thread_lanes)
        self._unplaced = 0

    def _lanes_of(self, threads: Column) -> Column:
        """Rows come by thread, so it is enough to look up a few."""
        firsts = np.flatnonzero(starts_of_runs(threads))
        lanes = pick(self._lanes, look_up(self._keys, threads[firsts]), 0)
        return np.repeat(lanes, np.diff(firsts, append=len(threads)))

    def _times(self, rows: States | Spans | Operations) -> tuple[Column, Column]:
        return self._plan.clocks.aligned(self._process, rows.start), self._plan.clocks.aligned(self._process, rows.end)

    def add(self, window: Window) -> None:
        if not self._threads:
            return
        states, spans = window.states, window.spans
        lanes = self._lanes_of(states.thread)
        self._occupancy.add(lanes, states.state, *self._times(states))
        self._waits.add(window, lanes)
        if self._per_lane == 1:
            sizes = window.fields.of(spans.id, Field.BYTES, 0)
            figures = (*self._times(spans), spans.own, sizes, spans.depth, spans.state)
            self._keep(Bars(self._lanes_of(spans.thread), spans.kind, spans.site, *figures))
        self._add_operations(window.operations[among(window.operations.kind, WORK_KINDS)])

    def _add_operations(self, operations: Operations) -> None:
        self._unplaced += int((~operations.is_timed).sum())
        operations = operations[operations.is_timed]
        if not len(operations) or not self._process.has(*WORK_KINDS):
            return
        lanes, zeros = np.zeros((2, len(operations)), np.int64)
        for device in np.unique(operations.device).tolist():
            own = operations.device == device
            streams, which = np.unique(operations.stream[own], return_inverse=True)
            lanes[own] = np.array([self._stream_lane(device, stream) for stream in streams.tolist()])[which]
        self._timed_on_host.update(np.unique(lanes[operations.timing == Timing.HOST]).tolist())
        states = np.where(operations.kind == int(Kind.KERNEL), State.DEVICE, State.COPY)
        self._occupancy.add(lanes, states, *self._times(operations))
        figures = (*self._times(operations), operations.end - operations.start, operations.bytes.clip(0))
        self._keep(Bars(lanes, operations.kind, operations.site, *figures, zeros, states))

    def _stream_lane(self, device: int, stream: int) -> int:
        """Streams past the plan's number share its last lane."""
        lane = self._thread_lanes + min(len(self._streams), self._plan.device_lanes - 1)
        return self._streams.setdefault((device, stream), lane)

    def _keep(self, bars: Bars) -> None:
        """Keeps the longest. A span is no longer than the one around it, so what is left still nests."""
        rows = np.flatnonzero((bars.end >= self._plan.start_ns) & (bars.start <= self._plan.end_ns))
        lengths = np.append(self._bars.end - self._bars.start, (bars.end - bars.start).take(rows))
        rivals = lengths[lengths > self._shortest_ns]
        if (surplus := len(rivals) - self._max_bars) > 0:
            self._shortest_ns = int(np.partition(rivals, surplus - 1)[surplus - 1])
        is_kept, known = lengths > self._shortest_ns, len(self._bars)
        for table, short in ((self._bars, np.flatnonzero(~is_kept[:known])), (bars, rows[~is_kept[known:]])):
            self._occupancy.omit(table.lane.take(short), table.start.take(short))
        self._bars = Bars.join([self._bars[is_kept[:known]], bars[rows[is_kept[known:]]]])

    def finish(self) -> Strips:
        streams = sorted((key, lane) for key, lane in self._streams.items())
        strips = [self._thread_strip(lane) for lane in range(self._thread_lanes)]
        for lane in dict.fromkeys(lane for _, lane in streams):
            name, detail = self._stream_names([key for key, own in streams if own == lane])
            times = "with times that the host saw" if lane in self._timed_on_host else "the device's own times"
            strips.append(self._strip(lane, name, ", ".join(filter(None, (detail, times))), 0))
        return Strips(strips, self._unplaced, self._waits.on_the_clock())

    def _thread_strip(self, lane: int) -> Strip:
        first = lane * self._per_lane
        threads = [self._process.threads[key] for key in self._threads[first : first + self._per_lane]]
        if len(threads) > 1:
            return self._strip(lane, f"threads {first}-{first + len(threads) - 1}", "their mean", len(threads))
        thread = threads[0]
        detail = f"tid {thread.tid}" + (f", CPUs {thread.cpus}" if thread.cpus else "")
        return self._strip(lane, f"{'helper' if thread.role == 'helper' else 'thread'} {first}", detail, 1)

    def _stream_names(self, keys: list[tuple[int, int]]) -> tuple[str, str]:
        if len(keys) > 1:
            return f"{len(keys):,} streams", "together"
        device, stream = keys[0]
        name = "device" if device == NONE else f"device {device}"
        queue = "" if stream == NO_STREAM else f" {stream_name(stream)}"
        return name + queue, self._process.facts.get(f"device.{device}", "")

    def _strip(self, lane: int, name: str, detail: str, members: int) -> Strip:
        bars, waits = in_rows(self._bars[self._bars.lane == lane]), self._waits.of_lane(lane)
        has_bars = self._plan.spans_per_event > 0 and (self._per_lane == 1 or not members)
        shares, omitted = self._occupancy.shares(lane, max(members, 1)), self._occupancy.omitted(lane)
        return Strip(name, detail, members, shares, omitted, bars, self._shortest_ns if has_bars else None, waits)
