"""The job as a graph, which can be run again with other lengths for its work, its calls and its waits."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from attrs import frozen

from dualprof.analyses.mpi.matched import Matched
from dualprof.analyses.mpi.waits import Reason, Waits, collective_waits, message_waits, waits_where
from dualprof.model import NONE, Column, Mask, Site
from dualprof.model.format import dp, ffi
from dualprof.model.mpi import is_on_other_thread
from dualprof.model.rows import pick, starts_of_runs
from dualprof.native import installed_path

# The graph takes some 250 bytes a call. A larger job has less memory left for it, and its beginning stands for it.
_MOST_CALLS, _MOST_CALLS_OF_LARGE_JOB = 3_000_000, 600_000
_NEVER = -(1 << 62)


@cache
def _library() -> Any:
    ffi.cdef("""
        void dualprof_longest_paths(size_t count, const void *, const void *, const void *, void *times, void *via);
        size_t dualprof_trace_back(int32_t node, const void *from, const void *via, void *path);
    """)
    return ffi.dlopen(installed_path("lib", "libdualprof_replay.so"))


@frozen(eq=False)
class Model:
    """The lengths to run the graph with."""

    gap: Column  # before each call
    cost: Column  # of each call, apart from waiting
    is_hoisted: Mask  # each wait: its source begins right after the last call that it depends on
    is_dropped: Mask  # each wait


@frozen(eq=False)
class Outcome:
    end_ns: int
    gaps: Column  # the calls whose gaps lie on the critical path
    calls: Column  # those whose cost does
    waits: Column  # those by which it goes from rank to rank


class Graph:
    """Its nodes are the ends of each rank's calls from MPI_Init to MPI_Finalize, and then one for each collective."""

    def __init__(self, matched: Matched) -> None:
        self.matched, job = matched, matched.job
        self._began_ns = min(member.began_ns for member in job.members)
        ended_ns = max(member.ended_ns for member in job.members)
        self.until_ns = until_ns = _limit(matched, ended_ns)
        self.is_whole = until_ns >= ended_ns
        self.scale = (ended_ns - self._began_ns) / max(until_ns - self._began_ns, 1) if not self.is_whole else 1
        lanes = [_lane(matched, member, until_ns) for member in range(len(job.members))]
        self.calls = calls = np.concatenate(lanes)
        self.member = np.repeat(np.arange(len(lanes), dtype=np.int32), list(map(len, lanes)))
        self.is_first = starts_of_runs(self.member)
        self._lasts = np.flatnonzero(np.roll(self.is_first, -1))
        self.start = job.start(calls)
        # What follows the entry into MPI_Finalize is shutdown.
        ends = np.array([member.ended_ns for member in job.members])[self.member]
        self.end = np.where(self.is_first, job.end(calls), np.clip(ends, self.start, job.end(calls)))
        self.gap = np.where(self.is_first, 0, np.maximum(self.start - np.roll(self.end, 1), 0))
        self.waits, meeting, joined = self._find_waits()
        waited = np.zeros(len(calls), np.int64)
        np.maximum.at(waited, self.waits.target, self.lengths())
        self.cost = np.where(self.is_first, 0, self.end - self.start - waited)
        is_input = self.is_first.copy()
        is_input[self.waits.target[self.waits.reason != Reason.RECEIVER]] = is_input[joined[1]] = True
        self.is_input = is_input
        self.last_input = np.roll(np.maximum.accumulate(np.arange(len(calls)) * is_input), 1)
        self._link(meeting, joined)

    def nodes_of(self, calls: Column) -> Column:
        nodes = np.minimum(np.searchsorted(self.calls, calls), len(self.calls) - 1)
        return np.where(pick(self.calls, nodes) == calls, nodes, NONE)

    def site_of(self, node: int) -> Site:
        job = self.matched.job
        return job.process_of(int(self.member[node])).site(int(job.calls.site[self.calls[node]]))

    def lengths(self) -> Column:
        lengths: Column = np.maximum(self.start[self.waits.source] - self.start[self.waits.target], 0)
        return lengths

    def _within(self, waits: Waits) -> Waits:
        source, target = self.nodes_of(waits.source), self.nodes_of(waits.target)
        waits = Waits(source.astype(np.int32), target.astype(np.int32), waits.reason, waits.is_needed)
        waits = waits[(source != NONE) & (target != NONE)]
        is_sound = ~self.is_first[waits.source] & (self.start[waits.source] < self.end[waits.target])
        return waits[is_sound & ~self.is_first[waits.target] & (waits.source != waits.target)]

    def _find_waits(self) -> tuple[Waits, tuple[Column, Column], tuple[Column, Column]]:
        """Also gives the calls that enter each collective, and those that cannot end before all have."""
        matched, job, parts = self.matched, self.matched.job, self.matched.job.parts
        found = [
            self._within(message_waits(job, pairs[job.start(job.ends.post[pairs.send]) <= self.until_ns]))
            for pairs in matched.chunks()
        ]
        meetings = matched.meetings[job.start(parts.post[matched.meetings.last]) <= self.until_ns]
        pattern, done = parts.pattern[meetings.row], parts.done(meetings.row)
        from_root = (pattern == dp.DP_MPI_FROM_ROOT) & (meetings.root != NONE)
        roots = waits_where(from_root, parts.post[meetings.root].astype(int), done, Reason.COLLECTIVE, is_needed=True)
        found += map(self._within, (collective_waits(job, meetings), roots))
        needs_all = (pattern == dp.DP_MPI_ALL) | ((pattern == dp.DP_MPI_TO_ROOT) & (meetings.root == meetings.row))
        entry, exit_, number = self.nodes_of(parts.post[meetings.row]), self.nodes_of(done), meetings.first
        needs_all &= (exit_ != NONE) & (job.start(parts.post[meetings.last]) < pick(self.end, exit_))
        needs_all &= ~pick(self.is_first, exit_, 1)
        numbers = np.unique(number[needs_all])
        enters = np.isin(number, numbers) & ~pick(self.is_first, entry, 1)
        joins = np.searchsorted(numbers, number) + len(self.calls)
        return Waits.join(found), (entry[enters], joins[enters]), (joins[needs_all], exit_[needs_all])

    def _link(self, meeting: tuple[Column, Column], joined: tuple[Column, Column]) -> None:
        """The edges: of waits, into collectives, out of them, and along each rank; in an order that time gives."""
        self._steps = steps = np.flatnonzero(~self.is_first)
        self._entries, self._joins, self._exits = meeting[0], joined[0], joined[1]
        self._node_count = int(joined[0].max(initial=len(self.calls) - 1)) + 1
        times = np.append(self.end, np.full(self._node_count - len(self.calls), _NEVER))
        np.maximum.at(times, meeting[1], self.start[meeting[0]])
        turn = np.empty(len(times), np.int32)
        turn[np.argsort(times, kind="stable")] = np.arange(len(times))
        targets = _joined(self.waits.target, meeting[1], self._exits, steps)
        self._order = np.argsort(turn[targets], kind="stable").astype(np.int32)
        self._targets = targets[self._order]

    def as_recorded(self) -> Model:
        return Model(self.gap, self.cost, np.zeros(len(self.waits), bool), np.zeros(len(self.waits), bool))

    def run(self, model: Model) -> Outcome:
        waits, gap, cost, steps, entries = self.waits, model.gap, model.cost, self._steps, self._entries
        before = np.where(model.is_hoisted, self.last_input[waits.source], waits.source - 1)
        delay = np.where(model.is_dropped, _NEVER, gap[waits.source] * ~model.is_hoisted + cost[waits.target])
        sources = _joined(before, entries - 1, self._joins, steps - 1)[self._order]
        lengths = np.concatenate([delay, gap[entries], cost[self._exits], (gap + cost)[steps]])[self._order]
        times, via = np.full(self._node_count, _NEVER), np.full(self._node_count, NONE, np.int32)
        times[np.flatnonzero(self.is_first)] = self.end[self.is_first]
        library, memory = _library(), ffi.from_buffer
        library.dualprof_longest_paths(len(lengths), *map(memory, (sources, self._targets, lengths, times, via)))
        last, path = int(self._lasts[np.argmax(times[self._lasts])]), np.empty(self._node_count, np.int32)
        path = path[: library.dualprof_trace_back(last, *map(memory, (sources, via, path)))]
        bounds = np.cumsum([0, len(waits), len(entries), len(self._exits), len(steps)])
        edges = self._order[path[::-1]]
        crossing, entering, leaving, along = (
            edges[(low <= edges) & (edges < high)] - low for low, high in _pairs(bounds)
        )
        gaps = _joined(waits.source[crossing[~model.is_hoisted[crossing]]], entries[entering], steps[along])
        return Outcome(
            int(times[last]), gaps, _joined(waits.target[crossing], self._exits[leaving], steps[along]), crossing
        )

    def gain_on_ideal_network(self) -> int:
        """If no call took any time but that of waiting for what it needs."""
        ideal = Model(self.gap, self.cost * 0, np.zeros(len(self.waits), bool), ~self.waits.is_needed)
        return int(self.end[self._lasts].max()) - self.run(ideal).end_ns


def build_graph(matched: Matched | None) -> Graph | None:
    """None unless the calls of at least two ranks are known."""
    if not matched or np.count_nonzero(np.diff(matched.job.call_bounds) > 1) < 2:
        return None
    until_ns, members = matched.job.until_ns, matched.job.members
    if until_ns is not None and until_ns <= max(member.began_ns for member in members):
        return None
    graph = Graph(matched)
    return graph if len(graph.calls) else None


def _pairs(bounds: Column) -> Sequence[tuple[int, int]]:
    return list(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True))


def _joined(*columns: Column) -> Column:
    return np.concatenate(columns, dtype=np.int32, casting="same_kind")


def _limit(matched: Matched, ended_ns: int) -> int:
    job = matched.job
    until_ns = ended_ns if job.until_ns is None else min(job.until_ns, ended_ns)
    if len(job.calls) <= _MOST_CALLS:
        return until_ns
    most = _MOST_CALLS if len(job.calls) <= 3 * _MOST_CALLS else _MOST_CALLS_OF_LARGE_JOB
    sample = job.calls.start[np.random.default_rng(0).integers(len(job.calls), size=1 << 16)]
    return min(int(np.quantile(sample, most / len(job.calls))), until_ns)


def _lane(matched: Matched, member: int, until_ns: int) -> Column:
    """Its calls, if they follow each other. If its threads call at once, those of the primary."""
    job, first = matched.job, int(matched.job.call_bounds[member])
    starts, own = job.calls.start[first : job.call_bounds[member + 1]], job.members[member]
    low, high = np.searchsorted(starts, (own.began_ns, min(own.ended_ns, until_ns) + 1))
    calls = np.arange(max(low - 1, 0), high) + first
    if (job.start(calls[1:]) < job.end(calls[:-1])).any():
        others = [number for number, site in job.process_of(member).sites.items() if is_on_other_thread(site)]
        calls = calls[~np.isin(job.calls.site[calls], others)]
    return calls
