"""The pass that finds how the work of each outermost region is made up: what can be shared out, and how finely."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.evidence import Evidence, Ledger, amount, evidence_in
from dualprof.analyses.advice.tasks.graph import Graph, TaskGraph
from dualprof.analyses.scaling.chunks import SHARED_OUT, Chunks, Loop
from dualprof.analyses.scaling.replay import replay_graph
from dualprof.correlate import Window
from dualprof.correlate.phases import Amounts, PhaseAmounts, Phases
from dualprof.model import MUTEX_KINDS, NONE, Column, Kind, Process, among
from dualprof.model.format import dp
from dualprof.model.rows import FOREVER, Rows, select
from dualprof.passes import Pass

UNLIMITED = 1 << 30  # threads
_WAITS = range(Kind.JOIN, Kind.OTHER_SYNC + 1)
_NODES_A_PHASE, _NODES_IN_ALL = 30_000, 150_000
_SITES = 1 << dp.DP_SITE_BITS


@frozen(kw_only=True)
class PhaseShape(Evidence):
    """The phases that end at one barrier. Work is summed over threads, and waits are no part of it."""

    team: int
    time_ns: int = amount()
    work_ns: int = amount()
    task_ns: int = amount()
    hold_ns: int = amount()  # of the mutex that was held longest
    holds: int = amount()


@frozen(kw_only=True)
class PartShape(Evidence):
    """One construct's part of those phases. Site 0 is the work that no construct covers."""

    barrier: int
    work_ns: int = amount()
    most_ns: int = amount()  # of the busiest thread


@frozen
class Shapes:
    phases: list[PhaseShape]
    parts: dict[tuple[int, int], list[PartShape]]  # by region and barrier, as the next is
    task_replays: dict[tuple[int, int], Counter[int]]  # the time of some of the phases, by threads
    loops: dict[int, Loop]
    handover_ns: float  # from one thread's release of a mutex until a waiting one has it
    has_nested_teams: bool


class ShapeReader(Pass[Shapes]):
    def __init__(self, process: Process, counts: Sequence[int]) -> None:
        self._counts = sorted({1, *counts, UNLIMITED})
        self._ledger, self._chunks = Ledger(), Chunks(counts)
        self._graph = TaskGraph() if process.has(Kind.TASK) else None
        self._untimed = [number for number, site in process.sites.items() if site.timing == "none"]
        self._replays: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        self._unplaced: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)  # of phases that go on
        self._replayed: Counter[int] = Counter()  # nodes, by region
        self._handovers: list[float] = []
        self._is_nested = False
        self.is_done = not process.has(Kind.PARALLEL, Kind.TEAMS)

    def add(self, window: Window) -> None:
        self._chunks.add(window)
        self._is_nested |= len(window.phases) > 1
        for phases in window.phases[:1]:
            self._add_phases(window, phases)

    def finish(self) -> Shapes:
        found, parts = list(evidence_in(self._ledger.records())), defaultdict(list)
        for part in (each for each in found if isinstance(each, PartShape)):
            parts[part.region, part.barrier].append(part)
        phases = [each for each in found if isinstance(each, PhaseShape)]
        handover = float(np.median(self._handovers or [0]))
        return Shapes(phases, parts, self._replays, self._chunks.loops, handover, self._is_nested)

    def _add_phases(self, window: Window, phases: Phases) -> None:
        def own(kinds: Sequence[int]) -> Rows:
            spans = select(window.spans, kinds)
            return spans[phases.holds(spans)]

        segments, graph = phases.segments, self._graph.read(window, phases) if self._graph else None
        waits, mutexes, tasks = own([*_WAITS, *MUTEX_KINDS]), own(MUTEX_KINDS), own((Kind.TASK,))
        # Such a wait is over before its span is.
        waited = Amounts(
            waits.thread,
            np.where(waits.kind < dp.DP_FIRST_MUTEX_KIND, waits.end, waits.start),
            waits.site,
            waits.wait,
            waits.wait * 0,
        )
        waited = Amounts.join([waited, *([graph.unreported_waits] if graph else [])])
        length = (segments.end - segments.begin) * phases.is_over[phases.of] * (segments.end < FOREVER)
        wait = segments.wait * phases.is_over[phases.of] + phases.by_segment(phases.place("shape waits", waited))
        work = np.maximum(length - wait, 0)
        in_tasks = phases.by_segment(phases.place("shape tasks", Amounts.of(tasks, tasks.own)))
        constructs = own((*SHARED_OUT, Kind.SINGLE, Kind.MASKED))
        constructs = constructs[~among(constructs.site, self._untimed)]
        parts = phases.place("shape parts", Amounts.of(constructs, constructs.own))
        # A construct's own time holds the waits inside it, which are taken off all of a thread's alike.
        covered = phases.by_segment(parts)
        kept = np.minimum(np.maximum(work - in_tasks, 0) / np.maximum(covered, 1), 1)
        self._add_parts(phases, parts, parts.amount * kept[parts.segment])
        everywhere, nowhere = np.arange(len(segments)), np.zeros(len(segments), np.int64)
        self._add_parts(phases, PhaseAmounts(everywhere, phases.of, nowhere, work, nowhere), work - covered * kept)
        hold, holds = self._add_mutexes(phases, mutexes)
        self._ledger.add(
            PhaseShape,
            site=phases.site,
            region=phases.region_site,
            team=phases.size,
            count=phases.is_over,
            time_ns=phases.mean(length + segments.absent) * phases.is_over,
            work_ns=phases.mean(work) * phases.size,
            task_ns=phases.mean(np.minimum(in_tasks, work)) * phases.size,
            hold_ns=hold,
            holds=holds,
        )
        self._replay_tasks(phases, graph)

    def _add_parts(self, phases: Phases, parts: PhaseAmounts, work: Column) -> None:
        keys, group = np.unique(parts.segment * _SITES + parts.site, return_inverse=True)
        (segment, site), work = np.divmod(keys, _SITES), np.bincount(group, work)
        keys, group = np.unique(phases.of[segment] * _SITES + site, return_inverse=True)
        (phase, site), most = np.divmod(keys, _SITES), np.zeros(len(keys))
        np.maximum.at(most, group, work)
        places = {"site": site, "region": phases.region_site[phase], "barrier": phases.site[phase]}
        self._ledger.add(PartShape, **places, work_ns=np.bincount(group, work), most_ns=most)

    def _add_mutexes(self, phases: Phases, spans: Rows) -> tuple[Column, Column]:
        """For each phase, how long and how often its busiest mutex was held."""
        acquired = spans.start + spans.wait
        held = spans.end - acquired
        by_site = phases.place("shape holders", Amounts.of(spans, held))
        self._add_parts(phases, by_site, by_site.amount)
        by_lock = Amounts(spans.thread, spans.end, spans.link % (_SITES - 5), held, np.ones(len(spans), np.int64))
        parts = phases.place("shape locks", by_lock)
        keys, group = np.unique(parts.phase * _SITES + parts.site, return_inverse=True)
        times, counts = np.bincount(group, parts.amount), np.bincount(group, parts.count)
        hold, holds, longest_last = np.zeros(len(phases)), np.zeros(len(phases)), np.argsort(times)
        phase = keys[longest_last] // _SITES
        hold[phase], holds[phase] = times[longest_last], counts[longest_last]
        order = np.lexsort((acquired, spans.link))
        first, second = order[:-1], order[1:]
        waited = (spans.link[first] == spans.link[second]) & (spans.start[second] < spans.end[first])
        if waited.any():
            self._handovers.append(float(np.median(np.maximum(acquired[second] - spans.end[first], 0)[waited])))
        return hold, holds

    def _replay_tasks(self, phases: Phases, graph: Graph | None) -> None:
        """A phase that is longer than a window takes the sum of its windows' times."""
        leaders = np.zeros(len(phases), np.int64)
        leaders[phases.of] = np.arange(len(phases.of))
        names = list(
            zip(phases.segments.region[leaders].tolist(), phases.segments.ordinal[leaders].tolist(), strict=True)
        )
        if graph and self._replayed.total() < _NODES_IN_ALL:
            lengths, turn, phase, edges = graph.nodes(phases)
            edges = edges[phase[edges.source] == phase[edges.target]]
            nodes, edges = np.lexsort((turn, phase)), edges[np.argsort(phase[edges.source], kind="stable")]
            rank, bounds = np.argsort(nodes), np.arange(NONE, len(phases)) + 1
            node_starts, edge_starts = (
                np.searchsorted(phase[nodes], bounds),
                np.searchsorted(phase[edges.source], bounds),
            )
            for index in np.flatnonzero(np.diff(edge_starts)).tolist():
                if self._replayed[region := int(phases.region_site[index])] < _NODES_A_PHASE:
                    first, last = node_starts[index : index + 2]
                    own = edges[slice(*edge_starts[index : index + 2])]
                    links = zip(
                        (rank[own.source] - first).tolist(),
                        (rank[own.target] - first).tolist(),
                        own.delay.tolist(),
                        strict=True,
                    )
                    times = replay_graph(lengths[nodes[first:last]].tolist(), links, self._counts)
                    self._unplaced[names[index]].update(dict(zip(self._counts, times, strict=True)))
                    self._replayed[region] += last - first
        for index in np.flatnonzero(phases.is_over).tolist() if self._unplaced else ():
            if names[index] in self._unplaced:
                key = int(phases.region_site[index]), int(phases.site[index])
                self._replays[key].update(self._unplaced.pop(names[index]))
