"""One run as a model: its outermost regions, and the time outside them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from attrs import evolve, frozen

from dualprof.analyses.scaling.directives import Directives, Schedule
from dualprof.analyses.scaling.model import DELAY, WORK, Mutex, Outlook, Part, Phase, Reason, Times, phase_times
from dualprof.analyses.scaling.shapes import PartShape, PhaseShape, ShapeReader, Shapes
from dualprof.model import MUTEX_KINDS, NOWHERE, Kind, Location, Process, Recording
from dualprof.passes import walk

_MOST_OVERHEAD_A_PHASE_NS = 50_000  # the rest is a thread that was held up, which more threads do not multiply
_SURE_GROWTH = 1.1


@frozen
class Region:
    time_ns: float
    seen_ns: float  # the part of it that the timeline has
    phases: tuple[Phase, ...]

    @property
    def team(self) -> int:
        return max(phase.team for phase in self.phases)

    @property
    def holds(self) -> float:
        return sum(phase.mutex.holds for phase in self.phases if phase.mutex) * self.time_ns / self.seen_ns

    @property
    def hold_ns(self) -> float:
        return sum(phase.mutex.hold_ns for phase in self.phases if phase.mutex) * self.time_ns / self.seen_ns

    @property
    def work_ns(self) -> float:
        return sum(phase.work_ns for phase in self.phases) * self.time_ns / self.seen_ns


@frozen
class Trend:
    """How a region changed from the next smaller thread count."""

    from_threads: int = 0
    work_growth: float = 1  # a factor
    locks_per_thread: bool = False
    has_fixed_team: bool = False


@frozen
class RunModel:
    threads: int
    wall_ns: int
    regions: dict[Location, Region]
    has_nested_teams: bool

    @property
    def serial_ns(self) -> float:
        return max(self.wall_ns - sum(region.time_ns for region in self.regions.values()), 0)


def model_run(recording: Recording, threads: int, counts: Sequence[int]) -> RunModel:
    """Of a job, the rank that is longest in regions: the others wait for it. `counts` are those to be asked for."""
    ranks: dict[int | None, list[Process]] = defaultdict(list)
    for process in recording.processes:
        ranks[process.rank].append(process)
    processes = max(ranks.values(), key=lambda own: sum(each.active_ns - each.device_ns for each in own))
    teams = {process.thread_count for process in processes}
    shapes = walk(processes, [partial(ShapeReader, counts=sorted({threads, *teams, *counts}))]).of(ShapeReader)
    directives, regions = Directives(recording.started_ns), dict[Location, Region]()
    for process, shape in zip(processes, shapes, strict=True):
        for site in {phase.region for phase in shape.phases if phase.count and phase.region in process.totals}:
            own = [phase for phase in shape.phases if phase.region == site and phase.count]
            known = regions.get(location := process.site(site).users_location, Region(0, 0, ()))
            regions[location] = Region(
                known.time_ns + process.totals[site].time_ns,
                known.seen_ns + max(sum(phase.time_ns for phase in own), 1),
                (*known.phases, *(_phase(phase, shape, process, directives) for phase in own)),
            )
    # Regions that several threads or processes run at once share the wall clock.
    share = min(recording.wall_ns / max(sum(region.time_ns for region in regions.values()), 1), 1)
    regions = {location: evolve(region, time_ns=region.time_ns * share) for location, region in regions.items()}
    return RunModel(threads, recording.wall_ns, regions, any(shape.has_nested_teams for shape in shapes))


def _phase(shape: PhaseShape, shapes: Shapes, process: Process, directives: Directives) -> Phase:
    key = shape.region, shape.site
    # The parts are summed over the teams of all sizes that ran here.
    share = shape.work_ns / max(sum(each.work_ns for each in shapes.phases if (each.region, each.site) == key), 1)
    parts = [part.scaled(share) for part in shapes.parts.get(key, ())]
    holders = [part for part in parts if part.site and process.site(part.site).kind in MUTEX_KINDS]
    mutex = None
    if shape.holds and holders:
        location = process.site(max(holders, key=lambda part: part.work_ns).site).location
        mutex = Mutex(location, shape.hold_ns, shape.holds, shapes.handover_ns)
    own = [_part(part, shapes, process, directives) for part in parts if part not in holders and part.work_ns > 0]
    has_tasks = (
        shape.task_ns > 0 and 2 * (shape.task_ns + sum(each.work_ns for each in own if each.is_serial)) > shape.work_ns
    )
    replay = shapes.task_replays.get(key, Counter())
    return Phase(shape.team, shape.count, shape.work_ns, tuple(own), mutex, has_tasks, replay)


def _part(shape: PartShape, shapes: Shapes, process: Process, directives: Directives) -> Part:
    if not shape.site:
        region = process.site(shape.region)
        inline = directives.inline(region.location, process.site(shape.barrier).location)
        is_inline = (region.callee or "").startswith("GOMP_")
        sizes = {inline.iterations: 1} if inline.iterations and is_inline else {}
        location = evolve(region.location, line=inline.line) if inline.line and is_inline else NOWHERE
        part = Part(location, shape.work_ns, shape.most_ns, schedule=inline.schedule, sizes=sizes)
        return evolve(part, may_hold_serial=inline.has_serial_block, is_loop=location != NOWHERE)
    site, loop = process.site(shape.site), shapes.loops.get(shape.site)
    part = Part(site.location, shape.work_ns, shape.most_ns, is_serial=site.kind in (Kind.SINGLE, Kind.MASKED))
    if site.kind == Kind.SECTIONS:  # LLVM deals them out statically.
        part = evolve(part, schedule=Schedule("static" if "runtime.ompt" in process.facts else "dynamic"))
    elif site.kind == Kind.LOOP:
        part = evolve(part, schedule=directives.schedule_of(site, process), is_loop=True)
    return evolve(part, sizes=loop.sizes, replayed=loop.replayed) if loop else part


def find_trend(location: Location, runs: Sequence[RunModel], fewer: Sequence[RunModel]) -> Trend:
    """Noise only adds time, so the run with the least work stands for each thread count."""
    sides = [[run.regions[location] for run in side if location in run.regions] for side in (fewer, runs)]
    if not all(sides):
        return Trend()
    old, new = (min(side, key=lambda region: region.work_ns) for side in sides)
    per_thread = new.holds > old.holds * math.sqrt(runs[0].threads / fewer[0].threads)
    per_thread &= new.hold_ns > old.hold_ns * math.sqrt(runs[0].threads / fewer[0].threads)
    old_ns, new_ns = (max(side.work_ns - side.hold_ns * per_thread, 1) for side in (old, new))
    return Trend(fewer[0].threads, new_ns / old_ns, per_thread, has_fixed_team=old.team == new.team)


def region_times(region: Region, trend: Trend, ran_on: int, threads: int, outlook: Outlook) -> Times:
    """They add up to its time on so many threads; on those that it ran on, to what was measured."""
    times: Times = defaultdict(float)
    modelled_ns = 0.0
    is_fixed = trend.has_fixed_team or region.team < ran_on
    for phase in region.phases:
        if phase.mutex:
            phase = evolve(phase, mutex=evolve(phase.mutex, is_per_thread=trend.locks_per_thread))
        team = phase.team if is_fixed or phase.team < region.team or threads == ran_on else threads
        modelled_ns += sum(phase_times(phase, phase.team, Outlook.LIKELY).values())
        for reason, ns in phase_times(phase, team, Outlook.LIKELY if team == phase.team else outlook).items():
            times[reason] += ns
        idle_ns = phase.work_ns * max(1 / team - 1 / threads, 0)
        times[WORK] -= idle_ns
        times[Reason("small_team", number=phase.team)] += idle_ns
    if not is_fixed:
        times[Reason("more_work")] = sum(times.values()) * (_work_factor(trend, ran_on, threads, outlook) - 1)
    overhead_ns = max(region.seen_ns - modelled_ns, 0)
    growing_ns = min(overhead_ns, _MOST_OVERHEAD_A_PHASE_NS * sum(phase.count for phase in region.phases))
    times[Reason("overhead")] = growing_ns * (1 if is_fixed else _overhead_factor(ran_on, threads, outlook))
    times[DELAY] = (overhead_ns - growing_ns) * (min(ran_on / threads, 1) if outlook is Outlook.BEST else 1)
    scale = region.time_ns / max(region.seen_ns, modelled_ns)
    return {reason: ns * scale for reason, ns in times.items()}


def _work_factor(trend: Trend, ran_on: int, threads: int, outlook: Outlook) -> float:
    """Work that grew with the threads goes on doing so, as when each repeats it or memory is saturated."""
    growth = trend.work_growth
    counts = {Outlook.BEST: threads < ran_on, Outlook.LIKELY: growth > _SURE_GROWTH, Outlook.WORST: threads > ran_on}
    if growth <= 1 or not counts[outlook]:
        return 1
    return max(1 + (1 - 1 / growth) * (threads - ran_on) / (ran_on - trend.from_threads), 1 / growth)


def _overhead_factor(ran_on: int, threads: int, outlook: Outlook) -> float:
    """A barrier's cost may stay, grow as a tree's depth does, or grow with the threads."""
    factors = sorted([1, max(math.log2(threads), 1) / max(math.log2(ran_on), 1), threads / ran_on])
    return factors[1 + outlook.value]
