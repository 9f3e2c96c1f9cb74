"""What to change, and what it would save. docs/advice.md defines each finding."""

from functools import partial

from attrs import evolve, field, frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.code.outlook import describe_work
from dualprof.analyses.advice.code.spinning import Spinning
from dualprof.analyses.advice.efficiency import Efficiency, find_efficiency
from dualprof.analyses.advice.evidence import evidence_in
from dualprof.analyses.advice.extrapolation import extrapolate
from dualprof.analyses.advice.finding import MIN_SHARE, Finding, list_findings
from dualprof.analyses.advice.notes import list_notes
from dualprof.analyses.advice.registry import CAUSES
from dualprof.analyses.advice.search import Found, Search
from dualprof.analyses.binding import usable_cpus
from dualprof.analyses.breakdown import Concurrency, Overlap, split_process
from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.devices import DeviceUse
from dualprof.analyses.hotspots import Hotspot, Profile, Weigh, list_hotspots, profiles_of, sampling_notices
from dualprof.analyses.mpi import ReadCalls, communication_of
from dualprof.analyses.ranks import merge_ranks
from dualprof.analyses.shapes import Shapes
from dualprof.model import Notice, Process, Recording
from dualprof.passes import Results, Starter, walk

__all__ = ["MIN_SHARE", "Advice", "Efficiency", "Finding", "advice_passes", "advise"]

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
    ]


def advise(recording: Recording, results: Results | None = None) -> Advice:
    """`results` are those of a walk with `advice_passes`, if the caller has made one."""
    processes = recording.processes
    results = results or walk(processes, advice_passes())
    profiles = profiles_of(processes, results)
    studies = list(map(_study, processes, results.of(Search), results.of(Concurrency), profiles))
    ranks = merge_ranks(processes, [study.split for study in studies])
    causes = (enumerate(kind.find_in_run(studies, results)) for kind in CAUSES)
    found = [(index, cause) for of_kind in causes for index, own in of_kind for cause in own]
    findings = list_findings(recording, studies, ranks, found)
    caveats = list_caveats(recording, [each.teams for each in results.of(Search)])
    communication = communication_of(processes, results)
    warnings = (*results.notices, *list_notes(recording, studies, ranks, communication), *caveats)
    if communication and communication.matched.clocks.any():
        warnings = tuple(notice for notice in warnings if notice.code != "clock_alignment")
    warnings += communication.notices if communication else ()
    warnings += tuple(notice for notice in sampling_notices(profiles) if notice not in warnings)
    spins = [each for each in findings if each.kind == Spinning.kind]
    no_work = {each.location for each in spins} | {place.location for each in spins for place in each.also}
    hot = [row for row in list_hotspots(profiles) if row.self_ns]
    advice = Advice(
        recording.number, recording.wall_ns, findings, find_efficiency(studies, communication), warnings, recording.rank
    )
    return evolve(
        advice,
        hotspots=tuple(hot[:_HOTSPOTS]),
        cpu_ns=sum(row.self_ns for row in hot),
        work=describe_work(profiles, no_work),
    )


def _study(process: Process, found: Found, overlap: Overlap, profile: Profile) -> Study:
    team = found.teams.largest
    if not team and found.until_ns is not None and process.active_ns > process.device_ns:
        team = process.thread_count
    split, evidence = split_process(process, overlap), list(evidence_in(found.records))
    threads = min(team, usable_cpus(process))
    study = Study(process, split, evidence, found.until_ns, found.limited, team, threads, overlap.region_share, profile)
    return study if found.until_ns is None else evolve(study, evidence=extrapolate(study))
