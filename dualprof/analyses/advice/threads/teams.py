"""Divides the idle time of each phase among its causes, so that no second is charged twice."""

import numpy as np

from dualprof.analyses.advice.evidence import Ledger
from dualprof.analyses.advice.tasks import task_chain, task_overhead
from dualprof.analyses.advice.tasks.graph import TaskGraph
from dualprof.analyses.advice.threads import contention, imbalance
from dualprof.analyses.advice.threads.sums import PhaseTime, RegionIdle, RegionTime
from dualprof.analyses.binding import usable_cpus
from dualprof.correlate import Window
from dualprof.correlate.phases import Amounts, Phases
from dualprof.model import MUTEX_KINDS, NONE, Column, Kind, Process
from dualprof.model.rows import FOREVER, look_up, select, starts_of_runs

_WAITS = range(Kind.JOIN, Kind.OTHER_SYNC + 1)


class Teams:
    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._process = process
        self._ledger = ledger
        self._levels: dict[int, _Level] = {}
        self.largest = self.running = 0

    def add(self, window: Window) -> None:
        teams = window.regions[window.regions.is_team]
        self.largest = max(self.largest, round(float((teams.size / teams.weight).max(initial=0))))
        joining = teams.size - (teams.level > 0)  # The thread that starts a nested team is running already.
        changes = np.append(-joining, joining)[np.argsort(np.append(teams.end, teams.start), kind="stable")]
        self.running = max(self.running, int(np.cumsum(changes).max(initial=0)))
        over = teams[teams.end < FOREVER]
        self._ledger.add(RegionTime, site=over.site, count=np.ones(len(over)), time_ns=over.end - over.start)
        for phases in window.phases:
            if phases.level not in self._levels:
                self._levels[phases.level] = _Level(self._process, self._ledger)
            self._levels[phases.level].add(window, phases)


class _Level:
    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._ledger = ledger
        self._cpus = usable_cpus(process)
        self._untimed = [number for number, site in process.sites.items() if site.timing == "none"]
        self._holders = contention.Holders(process) if process.has(*MUTEX_KINDS) else None
        self._graph = TaskGraph() if process.has(Kind.TASK) else None
        self._task_costs = task_overhead.Costs(process)
        self._least_idle = _LeastIdle(ledger)

    def add(self, window: Window, phases: Phases) -> None:
        ledger, segments = self._ledger, phases.segments
        path, unreported = self._graph.add(window, phases) if self._graph else (Amounts.empty(), Amounts.empty())
        spans = select(window.spans, _WAITS)
        spans = spans[phases.holds(spans)]
        waits = phases.place("waits", Amounts.join([Amounts.of(spans, spans.wait), unreported]))
        locked = phases.place("locked", self._holders.add(window, phases) if self._holders else Amounts.empty())
        wait, blocked = segments.wait + phases.by_segment(waits), phases.by_segment(locked)
        active = np.where(segments.end < FOREVER, segments.end - segments.begin, 0) - wait
        mean_active, mean_wait, mean_blocked = phases.mean(active), phases.mean(wait), phases.mean(blocked)
        waited = (mean_wait + mean_blocked) * phases.size * phases.is_over
        ledger.add(RegionTime, site=phases.region_site, wait_ns=waited)
        if phases.level == 0:
            self._least_idle.add(phases, (wait + blocked + segments.absent) * phases.is_over[phases.of])

        work, idle, has_tasks = mean_active - mean_blocked, mean_wait, np.zeros(len(phases), bool)
        if len(locked.amount):
            idle = idle - contention.charge(ledger, phases, locked, blocked, active, idle)
        if self._graph:
            tasks = phases.place("tasks", self._task_costs.add(window, phases))
            has_tasks = phases.by_phase(tasks, tasks.count) > 0
            idle = idle - task_overhead.charge(ledger, phases, tasks, self._task_costs, idle)
            idle = idle - task_chain.charge(ledger, phases, phases.place("path", path), work, idle)
        uneven = imbalance.measure(phases, active, wait, idle, mean_active + mean_wait - idle, self._cpus)
        shares = imbalance.place_work(window, phases, self._untimed)
        imbalance.charge(ledger, phases, shares, active, uneven)
        start = (idle - uneven + phases.mean(segments.absent)) * ~has_tasks
        times = {"overhead_ns": start, "work_ns": work, "imbalance_ns": uneven}
        keys = {"site": phases.site, "region": phases.region_site, "has_tasks": has_tasks}
        ledger.add(PhaseTime, **keys, count=phases.is_over, **{name: ns * phases.weight for name, ns in times.items()})


class _LeastIdle:
    """Sums each member's idle time over a whole region."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._members: Column = np.zeros(0, np.int64)
        self._idle: Column = np.zeros(0)

    def add(self, phases: Phases, idle: Column) -> None:
        segments, regions = phases.segments, phases.regions
        if not len(segments):
            return
        firsts = np.flatnonzero(starts_of_runs(segments.member))
        members, idle = segments.member[firsts], np.add.reduceat(idle, firsts)
        known = look_up(members, self._members)
        idle[known[known != NONE]] += self._idle[known != NONE]
        region = look_up(regions.link, segments.region[firsts])
        goes_on = regions.end[region] == FOREVER
        self._members, self._idle = members[goes_on], idle[goes_on]
        least = np.full(len(regions), np.inf)
        np.minimum.at(least, region, idle)
        rows = np.flatnonzero((regions.end < FOREVER) & (least < np.inf))
        size = regions.size[rows]
        self._ledger.add(
            RegionIdle,
            site=regions.site[rows],
            team_size=size * ~regions.has_teams[rows],
            mean_ns=np.bincount(region, idle)[rows] / size,
            least_ns=least[rows],
            time_ns=regions.end[rows] - regions.start[rows],
        )
