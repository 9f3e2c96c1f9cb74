"""What to change, and what it would save. docs/advice.md defines each finding."""

from functools import partial

from attrs import field, frozen

from dualprof.analyses.advice.code.outlook import describe_work
from dualprof.analyses.advice.code.spinning import Spinning
from dualprof.analyses.advice.efficiency import Efficiency, find_efficiency
from dualprof.analyses.advice.finding import MIN_SHARE, Finding, list_findings
from dualprof.analyses.advice.notes import list_notes
from dualprof.analyses.advice.registry import CAUSES
from dualprof.analyses.advice.search import Search
from dualprof.analyses.advice.survey import Survey
from dualprof.analyses.breakdown import Concurrency
from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.devices import DeviceUse
from dualprof.analyses.hotspots import Hotspot, Weigh
from dualprof.analyses.mpi import ReadCalls, communication_of
from dualprof.analyses.ranks import merge_ranks
from dualprof.analyses.shapes import Shapes
from dualprof.model import Notice, Recording
from dualprof.passes import Results, Starter, walk

__all__ = ["MIN_SHARE", "Advice", "Efficiency", "Finding", "Survey", "advice_passes", "advise"]

_HOTSPOTS = 10


@frozen
class Advice:
    run: int
    wall_ns: int
    findings: tuple[Finding, ...]  # the largest saving first
    efficiency: Efficiency | None  # None without MPI and parallel regions on the host
    warnings: tuple[Notice, ...]
    rank: int | None = None  # the one that was chosen
    hotspots: tuple[Hotspot, ...] = ()  # the first functions
    cpu_ns: int = field(default=0, metadata={"json": False})  # of all functions
    work: str = field(default="", metadata={"json": False})  # where it is, in words


def advice_passes(max_events: int | None = None) -> list[Starter]:
    """The summary has the same, so that each finds what the other stored. `max_events` is for each process."""
    return [
        partial(Search, max_events=max_events),
        partial(Weigh, max_events=max_events),
        partial(ReadCalls, max_events=max_events),
        Concurrency,
        DeviceUse,
        Shapes,
        *(own for kind in CAUSES for own in kind.passes),
        partial(Survey, kinds=CAUSES),
    ]


def advise(recording: Recording, results: Results | None = None) -> Advice:
    """`results` are those of a walk with `advice_passes`, if the caller has made one."""
    processes = recording.processes
    results = results or walk(processes, advice_passes())
    survey = results.summed(Survey)
    outlines, ranks = survey.outlines(processes), merge_ranks(processes, survey.splits)
    found = [pair for kind in CAUSES for pair in (*survey.causes[kind], *kind.find_in_run(processes, results))]
    findings = list_findings(recording, outlines, ranks, found)
    caveats = list_caveats(recording, [own.teams for own in outlines])
    communication = communication_of(processes, results)
    warnings = (*results.notices, *list_notes(recording, outlines, ranks, communication), *caveats)
    if communication and communication.matched.clocks.any():
        warnings = tuple(notice for notice in warnings if notice.code != "clock_alignment")
    warnings += communication.notices if communication else ()
    warnings += tuple(notice for notice in survey.profile.notices() if notice not in warnings)
    spins = [each for each in findings if each.kind == Spinning.kind]
    no_work = {each.location for each in spins} | {place.location for each in spins for place in each.also}
    hot = [row for row in survey.profile.rows() if row.self_ns]
    return Advice(
        run=recording.number,
        wall_ns=recording.wall_ns,
        findings=findings,
        efficiency=find_efficiency(outlines, communication),
        warnings=warnings,
        rank=recording.rank,
        hotspots=tuple(hot[:_HOTSPOTS]),
        cpu_ns=sum(row.self_ns for row in hot),
        work=describe_work(survey.work, processes, no_work),
    )
