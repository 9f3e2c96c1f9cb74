"""Divides the idle time of each phase among its causes, so that no second is charged twice."""

import numpy as np

from dualprof.analyses.findings import contention, imbalance, task_chain, task_overhead
from dualprof.analyses.findings.cores import usable_cpus
from dualprof.analyses.findings.ledger import Ledger
from dualprof.analyses.findings.phases import Parts, Phases
from dualprof.analyses.findings.regions import Regions, find_regions
from dualprof.analyses.findings.rows import FOREVER, look_up, select, starts_of_runs
from dualprof.analyses.findings.task_graph import TaskGraph
from dualprof.model import MUTEX_KINDS, NONE, Column, Kind, Process, Window

_WAITS = range(Kind.JOIN, Kind.OTHER_SYNC + 1)


class Teams:
    """Besides the findings' causes it enters:

    - "phase", at its barrier: the mean work in `work_ns`, the imbalance in `span_ns`, and the price of starting and
      stopping in `lost_ns`. `other` is 1 if it ran tasks;
    - "region", at a region: its count, its time in `work_ns`, and its threads' waits, summed, in `lost_ns`;
    - "idle", of outermost regions: the mean idle time in `lost_ns`, the least of any thread in `span_ns`, and the
      region's time in `work_ns`. `other` is the size of the team, or 0 if it has teams inside it.
    """

    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._process = process
        self._ledger = ledger
        self._levels: dict[int, _Level] = {}
        self.largest = self.running = 0

    @staticmethod
    def matters(process: Process) -> bool:
        return any(site.kind in (Kind.PARALLEL, Kind.TEAMS) for site in process.sites.values())

    def add(self, window: Window) -> None:
        regions = find_regions(window)
        teams = regions[regions.is_team]
        self.largest = max(self.largest, round(float((teams.size / teams.weight).max(initial=0))))
        joining = teams.size - (teams.level > 0)  # The thread that starts a nested team is running already.
        changes = np.append(-joining, joining)[np.argsort(np.append(teams.end, teams.start), kind="stable")]
        self.running = max(self.running, int(np.cumsum(changes).max(initial=0)))
        over = teams[teams.end < FOREVER]
        self._ledger.add("region", over.site, count=np.ones(len(over)), work_ns=over.end - over.start)
        for level in range(int(teams.level.max(initial=NONE)) + 1):
            if level not in self._levels:
                self._levels[level] = _Level(self._process, self._ledger, level)
            self._levels[level].add(window, regions)


class _Level:
    def __init__(self, process: Process, ledger: Ledger, level: int) -> None:
        kinds = {site.kind for site in process.sites.values()}
        self._ledger = ledger
        self._level = level
        self._cpus = usable_cpus(process)
        self._untimed = [number for number, site in process.sites.items() if site.timing == "none"]
        self._holders = contention.Holders(process) if kinds.intersection(MUTEX_KINDS) else None
        self._graph = TaskGraph() if Kind.TASK in kinds else None
        self._task_costs = task_overhead.Costs(process)
        self._phases: Phases | None = None
        self._least_idle = _LeastIdle(ledger)

    def add(self, window: Window, regions: Regions) -> None:
        ledger, level = self._ledger, self._level
        phases = self._phases = Phases(window, regions, level, self._phases)
        stretches = phases.stretches
        path, unreported = self._graph.add(window, phases) if self._graph else (Parts.empty(), Parts.empty())
        spans = regions.at_level(select(window.spans, _WAITS), level)
        waits = phases.place("waits", Parts.join([Parts.of(spans, spans.own), unreported]))
        locked = phases.place("locked", self._holders.add(window, regions, level) if self._holders else Parts.empty())
        wait, blocked = stretches.wait + phases.by_stretch(waits), phases.by_stretch(locked)
        active = np.where(stretches.end < FOREVER, stretches.end - stretches.begin, 0) - wait
        mean_active, mean_wait, mean_blocked = phases.mean(active), phases.mean(wait), phases.mean(blocked)
        ledger.add("region", phases.region_site, lost_ns=(mean_wait + mean_blocked) * phases.size * phases.is_over)
        if level == 0:
            self._least_idle.add(phases, regions, (wait + blocked + stretches.absent) * phases.is_over[phases.of])

        work, idle, has_tasks = mean_active - mean_blocked, mean_wait, np.zeros(len(phases), bool)
        if len(locked.amount):
            idle = idle - contention.charge(ledger, phases, locked, blocked, active, idle)
        if self._graph:
            tasks = phases.place("tasks", self._task_costs.add(window, regions, level))
            has_tasks = phases.by_phase(tasks, tasks.count) > 0
            idle = idle - task_overhead.charge(ledger, phases, tasks, self._task_costs, idle)
            idle = idle - task_chain.charge(ledger, phases, phases.place("path", path), work, idle)
        uneven = imbalance.measure(phases, active, wait, idle, mean_active + mean_wait - idle, self._cpus)
        shares = imbalance.place_work(window, regions, level, phases, self._untimed)
        imbalance.charge(ledger, phases, shares, active, uneven)
        start = (idle - uneven + phases.mean(stretches.absent)) * ~has_tasks
        figures = {"lost_ns": start * phases.weight, "work_ns": work * phases.weight, "span_ns": uneven * phases.weight}
        ledger.add("phase", phases.site, phases.region_site, has_tasks, count=phases.is_over, **figures)


class _LeastIdle:
    """Sums each member's idle time over a whole region."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._members: Column = np.zeros(0, np.int64)
        self._idle: Column = np.zeros(0)

    def add(self, phases: Phases, regions: Regions, idle: Column) -> None:
        stretches = phases.stretches
        if not len(stretches):
            return
        firsts = np.flatnonzero(starts_of_runs(stretches.member))
        members, idle = stretches.member[firsts], np.add.reduceat(idle, firsts)
        known = look_up(members, self._members)
        idle[known[known != NONE]] += self._idle[known != NONE]
        region = look_up(regions.link, stretches.region[firsts])
        goes_on = regions.end[region] == FOREVER
        self._members, self._idle = members[goes_on], idle[goes_on]
        least = np.full(len(regions), np.inf)
        np.minimum.at(least, region, idle)
        rows = np.flatnonzero((regions.end < FOREVER) & (least < np.inf))
        size = regions.size[rows]
        self._ledger.add(
            "idle",
            regions.site[rows],
            other=size * ~regions.has_teams[rows],
            lost_ns=np.bincount(region, idle)[rows] / size,
            span_ns=least[rows],
            work_ns=regions.end[rows] - regions.start[rows],
        )
