"""The critical path through tasks, their creation, the waits for them and their dependences.

Each window is a graph of its own, so that memory is bounded. A longer phase's path is the sum of its windows' paths.
"""

import numpy as np

from dualprof.analyses.advice.tasks.longest_path import Edges, longest_paths
from dualprof.analyses.advice.tasks.task_overhead import TINY_TASK_NS
from dualprof.correlate import Window
from dualprof.correlate.nesting import nearest
from dualprof.correlate.phases import Amounts, Phases
from dualprof.model import MUTEX_KINDS, NONE, WAITING_KINDS, Column, Dependences, Ending, Field, Kind, among
from dualprof.model.rows import FOREVER, find, look_up, pick, select, starts_of_runs

_MAX_PENDING = 1 << 19
_FEW_TASKS = 10_000
_USUAL_OVERHEAD_NS = 1000
_TASK_WAITS = (Kind.TASKWAIT, Kind.TASKGROUP_WAIT)


class TaskGraph:
    def __init__(self) -> None:
        self._pending = Dependences.empty()  # of the tasks that have not yet ended

    def add(self, window: Window, phases: Phases) -> tuple[Amounts, Amounts]:
        """The steps of each phase's path; and the waits for dependences that the runtime did not report."""
        graph = self.read(window, phases)
        return (graph.path(phases), graph.unreported_waits) if graph else (Amounts.empty(), Amounts.empty())

    def read(self, window: Window, phases: Phases) -> "Graph | None":
        if not len(phases) or not _can_hold_a_chain(window, len(phases.threads)):
            self._pending = Dependences.empty()
            return None
        graph = Graph(window, Dependences.join([self._pending, window.dependences]))
        self._pending = graph.pending[-_MAX_PENDING:]
        return graph


def _can_hold_a_chain(window: Window, threads: int) -> bool:
    """Among a great many tasks there is none to find if they are tiny, or keep all threads busy."""
    own = select(window.spans, (Kind.TASK,)).own
    if len(own) <= _FEW_TASKS:
        return bool(len(own) or Kind.TASK in window.open.kind or Kind.TASK_CREATE in window.instants.kind)
    waits = select(window.spans, _TASK_WAITS)
    busy = own.sum() - waits.own[waits.task != NONE].sum() + len(own) * _USUAL_OVERHEAD_NS
    length = window.end_ns - window.start_ns
    return bool(own[own >= TINY_TASK_NS].sum() > length / 5 and busy < 0.99 * threads * length)


class Graph:
    """A node is a task's code from its start, or from the end of a wait, to the next wait or its end."""

    def __init__(self, window: Window, dependences: Dependences) -> None:
        spans = window.with_open(range(MUTEX_KINDS.start))
        self._spans = spans = spans[np.argsort(spans.id, kind="stable")]
        self._start, self._end = np.maximum(spans.start, window.start_ns), np.minimum(spans.end, window.end_ns)
        self._parent = look_up(spans.id, spans.parent)
        self._is_task = spans.kind == int(Kind.TASK)
        self._is_wait = among(spans.kind, WAITING_KINDS)
        self._is_owner = self._is_task | (spans.kind == int(Kind.IMPLICIT_TASK))
        self._owner = np.append(nearest(self._parent, self._is_owner), NONE)
        # An untied task runs in several spans. Its first stands for it.
        parts = np.flatnonzero(self._is_task)
        self._parts = parts = parts[np.lexsort((self._start[parts], spans.link[parts]))]
        is_first = starts_of_runs(spans.link[parts])
        self._tasks = tasks = parts[is_first]
        self._final = np.arange(len(spans))
        self._final[tasks] = final = parts[np.roll(is_first, -1)]
        is_over = (spans.end[final] < FOREVER) & (spans.ending[final] != int(Ending.SUSPENDED))
        task = look_up(spans.link[tasks], dependences.task)
        self.pending, dependent = dependences[~pick(is_over, task, 0)], tasks[task[task != NONE]]
        self._find_creations(window)
        self._cut_into_nodes(self._find_unreported_waits(dependent))
        ordered = self._dependence_edges(dependences[task != NONE], dependent)
        self._edges = Edges.join([*self._family_edges(), *ordered, self._resumptions()])

    def _find_creations(self, window: Window) -> None:
        spans = self._spans
        creations = select(window.instants, (Kind.TASK_CREATE,))
        child = np.append(self._tasks, NONE)[look_up(spans.link[self._tasks], creations.link)]
        ids, time, parent = creations.id, creations.start, look_up(spans.id, creations.parent)
        loops = np.flatnonzero(spans.kind == int(Kind.TASKLOOP))
        if len(loops):  # Under GCC, their tasks are first seen when they start.
            loops = loops[spans.link[loops] != NONE]
            loop = np.append(loops, NONE)[find(spans.link[loops], window.fields.of(ids, Field.ORIGIN))]
            ids, time = np.where(loop == NONE, ids, spans.id[loop]), np.where(loop == NONE, time, self._start[loop])
            parent = np.where(loop == NONE, parent, loop)
        known = (child != NONE) & (self._owner[parent] != NONE) & ~self._is_wait[parent]
        self._child, self._creation_id, self._created = child[known], ids[known], time[known]
        self._created_in = parent[known]

    def _find_unreported_waits(self, dependent: Column) -> Column:
        """With many tasks queued, libgomp runs a new one at once, and first waits in silence for its dependences."""
        spans, hidden = self._spans, np.zeros(len(self._spans), np.int64)
        at_once = (self._parent[self._child] == self._created_in) & np.isin(self._child, dependent)
        rows = self._child[at_once]
        if len(rows):
            siblings = self._parts[np.lexsort((self._parts, self._parent[self._parts]))]
            before = np.append(0, np.cumsum((self._end - self._start)[siblings]))
            keys, base = self._parent[siblings] * len(spans) + siblings, self._parent[rows] * len(spans)
            since = np.searchsorted(keys, base + np.searchsorted(spans.id, self._creation_id[at_once]))
            ran = before[np.searchsorted(keys, base + rows)] - before[since]
            # One that the thread ran while it waited for a later task's dependences was queued like any other.
            later = np.sort(self._creation_id)
            is_latest = later[np.searchsorted(later, spans.id[rows]) - 1] == self._creation_id[at_once]
            hidden[rows] = np.maximum(self._start[rows] - self._created[at_once] - ran, 0) * is_latest
        self.unreported_waits = Amounts(spans.thread[rows], self._start[rows], spans.site[rows], hidden[rows], rows * 0)
        return hidden

    def _cut_into_nodes(self, hidden: Column) -> None:
        """Lines up each task's start, interruptions, creations and end, on a clock that runs while its code does."""
        spans, parent, start, end = self._spans, self._parent, self._start, self._end
        owners = np.flatnonzero(self._is_owner)
        gaps = np.flatnonzero((self._is_task | self._is_wait) & ~self._is_wait[parent] & (self._owner[parent] != NONE))
        creations = np.full(len(self._child), NONE)
        row = np.concatenate([owners, gaps, creations, owners])
        role = np.repeat(np.arange(4, dtype=np.int8), [len(owners), len(gaps), len(creations), len(owners)])
        owner = np.concatenate([owners, self._owner[parent[gaps]], self._owner[self._created_in], owners])
        before = 2 * np.searchsorted(spans.id, self._creation_id) - 1
        position = np.concatenate([2 * owners, 2 * gaps, before, np.full(len(owners), 2 * len(spans))])
        order = np.argsort(owner * (2 * len(spans) + 2) + np.maximum(position, 2 * owner + (role > 0)), kind="stable")
        time = np.concatenate([start[owners], start[gaps] - hidden[gaps], self._created, end[owners]])[order]
        row, role, owner = row[order], role[order], owner[order]
        pause = np.where(role == 1, end[row] - time, 0)
        clock = time - (np.cumsum(pause) - pause)
        is_head = (role == 0) | ((role == 1) & self._is_wait[row])
        heads, node = np.flatnonzero(is_head), np.cumsum(is_head) - 1
        tails = np.flatnonzero((role == 3) | (is_head & (role == 1)))
        self._node_owner, self._node_wait = owner[heads], np.where(role[heads] == 1, row[heads], NONE)
        self._begin, self._finish = time[heads] + pause[heads], time[tails]
        # At one instant, a wait ends before the tasks start that are created after it.
        self._turn = self._begin - (role[heads] == 1) / 4
        self._length = np.maximum(clock[tails] - clock[heads], 0)
        self._first_node, self._last_node = np.full(len(spans), NONE), np.full(len(spans), NONE)
        self._first_node[owners], self._last_node[owners] = node[role == 0], node[role == 3]
        points = np.flatnonzero(role == 2)
        self._child = self._child[order[points] - len(owners) - len(gaps)]
        self._creator = node[points]
        self._created_after = np.clip(clock[points] - clock[heads][node[points]], 0, self._length[node[points]])

    def _after(self, source: Column, target: Column) -> Edges:
        return Edges(source, target, self._length[source])

    def _family_edges(self) -> list[Edges]:
        """A task follows its creation. What comes after a wait follows what came before it, and the children."""
        resumed = np.flatnonzero((self._node_wait != NONE) & among(self._spans.kind[self._node_wait], _TASK_WAITS))
        edges = [Edges(self._creator, self._first_node[self._child], self._created_after)]
        if not len(resumed):
            return edges
        owner, origin = self._node_owner[self._creator], self._start.min()
        scale = self._end.max() - origin + 1
        ends = self._node_owner[resumed] * scale + self._begin[resumed] - origin
        found = np.searchsorted(ends, owner * scale + self._end[self._final[self._child]] - origin)
        wait = resumed[np.minimum(found, len(resumed) - 1)]
        awaited = (found < len(resumed)) & (self._node_owner[wait] == owner) & (wait > self._creator)
        barriers = np.cumsum(among(self._spans.kind[self._node_wait], (Kind.BARRIER,)) & (self._node_wait != NONE))
        awaited &= barriers[wait] == barriers[self._creator]
        children = self._after(self._last_node[self._final[self._child[awaited]]], wait[awaited])
        return [*edges, self._after(resumed - 1, resumed), children]

    def _resumptions(self) -> Edges:
        parts = self._parts
        again = np.flatnonzero(~starts_of_runs(self._spans.link[parts]))
        return self._after(self._last_node[parts[again - 1]], self._first_node[parts[again]])

    def _dependence_edges(self, rows: Dependences, tasks: Column) -> list[Edges]:
        """A generation of several tasks gets an empty node that follows them all, which keeps the edges few."""
        order = np.lexsort((self._start[tasks], rows.generation))
        order = order[rows.generation[order] != NONE]
        if not len(order):
            return []
        members, is_first = tasks[order], starts_of_runs(rows.generation[order])
        final, firsts, group = self._final[members], np.flatnonzero(is_first), np.cumsum(is_first) - 1
        is_shared = np.diff(firsts, append=len(order)) > 1
        last = np.where(is_shared, len(self._length) + np.cumsum(is_shared) - 1, self._last_node[final[firsts]])
        done = np.maximum.reduceat(self._end[final], firsts)
        self._length = np.append(self._length, np.zeros(is_shared.sum(), np.int64))
        self._turn = np.append(self._turn, done[is_shared] - 0.5)
        former = look_up(rows.generation[order[firsts]], rows.follows)
        follows = (former != NONE) & (done[former] <= self._start[tasks])
        # Those of one mutexinoutset take turns, in the order in which they ran.
        turns = np.flatnonzero(~is_first & (rows.field[order] == int(Field.DEPEND_MUTEX)))
        turns = turns[self._end[final[turns - 1]] <= self._start[members[turns]]]
        return [
            self._after(self._last_node[final[is_shared[group]]], last[group[is_shared[group]]]),
            self._after(last[former[follows]], self._first_node[tasks[follows]]),
            self._after(self._last_node[final[turns - 1]], self._first_node[members[turns]]),
        ]

    def _phase_of_nodes(self, phases: Phases) -> Column:
        phase, threads = np.full(len(self._length), NONE), self._spans.thread[self._node_owner]
        phase[: len(threads)] = np.append(phases.of, NONE)[phases.segment_at(threads, self._finish)]
        return phase

    def nodes(self, phases: Phases) -> tuple[Column, Column, Column, Edges]:
        """Their lengths, the order in which they ran, their phases, and the edges between them."""
        phase, joins = self._phase_of_nodes(phases), self._edges[self._edges.target >= len(self._node_owner)]
        phase[joins.target] = phase[joins.source]
        return self._length, self._turn, phase, self._edges

    def path(self, phases: Phases) -> Amounts:
        spans, owner, phase = self._spans, self._node_owner, self._phase_of_nodes(phases)
        phase[: len(owner)][self._length[: len(owner)] == 0] = NONE
        nodes, amounts = longest_paths(self._length, self._turn, self._edges, phase)
        nodes, amounts = nodes[nodes < len(owner)], amounts[nodes < len(owner)]
        rows = owner[nodes]
        is_task = self._is_task[rows]
        is_new = np.isin(nodes, self._first_node[self._tasks]) & (spans.start[rows] == self._start[rows])
        return Amounts(spans.thread[rows], self._finish[nodes], spans.site[rows] * is_task, amounts, is_new.astype(int))
