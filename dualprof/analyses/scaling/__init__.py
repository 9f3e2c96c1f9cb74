"""How a program scales with its threads: measured, and forecast. docs/experiments.md gives the model."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median, median_low

from attrs import field, frozen

from dualprof.analyses import noise
from dualprof.analyses.advice import Efficiency, advise
from dualprof.analyses.binding import find_crowding, usable_cpus
from dualprof.analyses.scaling.limits import ConstructScaling, Share, describe
from dualprof.analyses.scaling.model import Outlook, Times
from dualprof.analyses.scaling.regions import RunModel, find_trend, model_run, region_times
from dualprof.model import Location, Notice, Recording
from dualprof.progress import track
from dualprof.units import percent, plural

__all__ = ["ConstructScaling", "Point", "Scaling", "Share", "find_scaling"]

_AS_GOOD = 1.02  # more threads must gain more than this
_LEAST_MARGIN = 0.03
_THREAD_START_NS = 30_000
_MOST_MODELLED_RUNS = 5  # of one thread count
_NOTABLE_SHARE = 0.05
_NOISY = 0.05
_UNSEEN = (
    "forecasts give each thread a core of its own, as fast as those measured. They cannot see memory bandwidth, shared "
    "caches, NUMA, hardware threads or clock rates, beyond what the measured runs show"
)


@frozen
class Point:
    threads: int
    measured: bool  # or else a forecast
    wall_ns: int
    low_ns: int  # the quickest and the slowest run; or the forecast's range
    high_ns: int
    speedup: float  # over the first point
    runs: tuple[int, ...] = ()  # their numbers in the trace
    efficiency: Efficiency | None = None  # of the median run
    computation: float | None = None  # the first point's work over this one's
    crowded: bool = False  # its threads outnumbered their cores


@frozen
class Scaling:
    command: tuple[str, ...]
    best_threads: int  # the fewest that are as quick as any, forecasts included
    best_measured_threads: int
    cores: int  # that a process could use
    points: tuple[Point, ...]  # by threads
    constructs: tuple[ConstructScaling, ...]  # the largest loss first
    warnings: tuple[Notice, ...]
    built_ns: int = field(default=0, repr=False, metadata={"json": False})


class _Forecaster:
    def __init__(self, models: Mapping[int, Sequence[RunModel]], crowded: set[int]) -> None:
        self._models = models
        teams = [count for count in sorted(models) if count > 1] or [1]
        # On too few cores a thread's work cannot be told from its waiting for one.
        self._bases = [count for count in teams if count not in crowded] or teams[:1]

    def runs_for(self, threads: int) -> Sequence[RunModel]:
        base = next((count for count in self._bases if count >= threads), self._bases[-1])
        return self._models.get(threads) or self._models[base]

    def regions(self, run: RunModel, threads: int, outlook: Outlook = Outlook.LIKELY) -> dict[Location, Times]:
        fewer = self._models.get(max((count for count in self._models if count < run.threads), default=0), ())
        return {
            at: region_times(region, find_trend(at, self._models[run.threads], fewer), run.threads, threads, outlook)
            for at, region in run.regions.items()
        }

    def wall_ns(self, run: RunModel, threads: int, outlook: Outlook = Outlook.LIKELY) -> float:
        in_regions = sum(sum(times.values()) for times in self.regions(run, threads, outlook).values())
        return run.serial_ns + in_regions + _THREAD_START_NS * max(threads - run.threads, 0) * bool(run.regions)

    def typical_run(self, threads: int) -> RunModel:
        runs = sorted(self.runs_for(threads), key=lambda run: self.wall_ns(run, threads))
        return runs[(len(runs) - 1) // 2]

    def range_ns(self, threads: int) -> tuple[int, int, int]:
        """The likely time, the lowest and the highest."""
        best, likely, worst = ([self.wall_ns(run, threads, each) for run in self.runs_for(threads)] for each in Outlook)
        low, high = min(*best, *likely) * (1 - _LEAST_MARGIN), max(*worst, *likely) * (1 + _LEAST_MARGIN)
        return round(median_low(likely)), round(low), round(high)


def find_scaling(runs: Mapping[int, Sequence[Recording]], forecast: Sequence[int] = ()) -> Scaling:
    """`runs` has the finished runs of each thread count."""
    counts, wanted = sorted(runs), sorted({*forecast} - {*runs})
    central = {count: _by_typicality(runs[count])[:_MOST_MODELLED_RUNS] for count in counts}
    models: dict[int, list[RunModel]] = {count: [] for count in counts}
    chosen = [(count, run) for count in counts for run in central[count]]
    for count, run in track(chosen, "Reading the runs"):
        models[count].append(model_run(run, count, wanted))
    crowded = {count for count in counts if find_crowding(central[count][0].processes)}
    forecaster = _Forecaster(models, crowded)
    walls = {count: [run.wall_ns for run in runs[count]] for count in counts}
    times = {count: (noise.typical(own), min(own), max(own)) for count, own in walls.items()}
    times |= {count: forecaster.range_ns(count) for count in wanted}
    works = {count: median(map(_work_ns, models[count])) for count in counts}
    first_ns, points = times[min(times)][0], list[Point]()
    for count, (wall_ns, low_ns, high_ns) in sorted(times.items()):
        figures = count, count in runs, wall_ns, low_ns, high_ns, first_ns / max(wall_ns, 1)
        if count in runs:
            numbers, efficiency = tuple(run.number for run in runs[count]), advise(central[count][0]).efficiency
            points.append(Point(*figures, numbers, efficiency, works[counts[0]] / works[count], count in crowded))
        else:
            points.append(Point(*figures))
    latest = central[counts[-1]][0].processes[0]
    return Scaling(
        command=tuple(latest.command),
        best_threads=_best(points),
        best_measured_threads=_best([point for point in points if point.measured]),
        cores=(cores := usable_cpus(latest)),
        points=tuple(points),
        constructs=tuple(sorted(_constructs(forecaster, points), key=lambda construct: -construct.lost_ns)),
        warnings=(*_of_runs(central, models, walls), *(_of_forecasts(forecaster, wanted, cores) if wanted else ())),
        built_ns=min(own[0].built_ns for own in central.values()),
    )


def _by_typicality(runs: Sequence[Recording]) -> list[Recording]:
    middle_ns = median_low(run.wall_ns for run in runs)
    return sorted(runs, key=lambda run: abs(run.wall_ns - middle_ns))


def _work_ns(run: RunModel) -> float:
    return max(run.serial_ns + sum(region.work_ns for region in run.regions.values()), 1)


def _best(points: Sequence[Point]) -> int:
    least_ns = min(point.wall_ns for point in points)
    return next(point.threads for point in points if point.wall_ns <= _AS_GOOD * least_ns)


def _constructs(forecaster: _Forecaster, points: Sequence[Point]) -> Iterator[ConstructScaling]:
    runs = [forecaster.typical_run(point.threads) for point in points]
    regions = [forecaster.regions(run, point.threads) for run, point in zip(runs, points, strict=True)]
    serial = [
        Share(point.threads, point.measured, round(run.serial_ns)) for run, point in zip(runs, points, strict=True)
    ]
    yield describe(None, serial, {})
    for location in dict.fromkeys(location for own in regions for location in own):
        own = [(point, each[location]) for point, each in zip(points, regions, strict=True) if location in each]
        shares = [Share(point.threads, point.measured, round(sum(times.values()))) for point, times in own]
        yield describe(location, shares, own[-1][1])


def _of_runs(
    runs: Mapping[int, Sequence[Recording]],
    models: Mapping[int, Sequence[RunModel]],
    walls: Mapping[int, Sequence[int]],
) -> Iterator[Notice]:
    if crowding := [(count, case) for count, own in runs.items() if (case := find_crowding(own[0].processes))]:
        count, case = crowding[0]
        yield Notice(
            "shared_core",
            f"from {plural(count, 'thread')} on, threads outnumber cores: {case.threads} share "
            f"{plural(case.cpu_count, 'core')} (CPUs {case.cpus} of {case.host}). Those times show the sharing, not "
            "the program's scaling; check the launcher's binding too",
        )
    teams = {
        count: max((region.team for region in own[0].regions.values()), default=0) for count, own in models.items()
    }
    if not any(teams.values()):
        yield Notice("no_regions", "the timeline shows no parallel region on the host, so all time counts as serial")
    elif len(teams) > 1 and len({*teams.values()}) == 1:
        yield Notice(
            "threads_ignored",
            f"every run's largest team has {plural(max(teams.values()), 'thread')}: the program, or its command line, "
            "overrides OMP_NUM_THREADS",
        )
    spread = noise.spread(*walls.values())
    if spread is None:
        yield Notice("no_repeats", "one run of each thread count cannot show noise; use --repeat 3 or more")
    elif spread > _NOISY:
        yield Notice("noisy", f"runs of one thread count differ by {percent(spread)}; is the machine busy?")
    if any(process.timeline_end_ns is not None for own in runs.values() for process in own[0].processes):
        yield Notice("timeline_cut", "a timeline stops early; each region is taken to go on as it began")


def _of_forecasts(forecaster: _Forecaster, wanted: Sequence[int], cores: int) -> Iterator[Notice]:
    yield Notice("forecast", _UNSEEN)
    run = forecaster.typical_run(wanted[-1])
    if wanted[-1] > cores:
        yield Notice(
            "beyond_cores", f"{wanted[-1]:,} threads would outnumber the {plural(cores, 'core')} that it had here"
        )
    if run.threads == 1:
        yield Notice("one_thread", "runs on one thread show no imbalance or overhead; measure two or more as well")
    if run.has_nested_teams:
        yield Notice("nested_teams", "only the outermost teams grow in a forecast; nested ones count as their work")
    unknown = [
        str(location)
        for location, region in run.regions.items()
        if sum(
            part.work_ns
            for phase in region.phases
            if not phase.has_tasks
            for part in phase.parts
            if not part.sizes and not part.is_serial
        )
        > _NOTABLE_SHARE * _work_ns(run)
    ]
    if unknown:
        places = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
        yield Notice(
            "unknown_iterations",
            f"the iterations in {places} are not observable, as in a static loop that GCC compiles inline. The "
            "forecast takes them to be many, and its range to be at least one for each thread",
        )
