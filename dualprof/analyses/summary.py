"""Where a run's time went."""

from attrs import field, frozen

from dualprof.analyses.advice import Advice, Efficiency, Finding, Survey, advice_passes, advise
from dualprof.analyses.binding import bindings
from dualprof.analyses.breakdown import Breakdown, runtime_part, split_run
from dualprof.analyses.constructs import Construct, list_constructs
from dualprof.analyses.devices import DeviceUse, Offload, summarize_offload
from dualprof.analyses.hotspots import ActivityTimes, Hotspot
from dualprof.analyses.mpi import Mpi, communication_of
from dualprof.analyses.ranks import Ranks, compare_ranks, merge_ranks
from dualprof.analyses.shapes import Shapes
from dualprof.model import Notice, Process, Recording
from dualprof.passes import Results, walk

_FINDINGS = 3
_MAX_EVENTS_FOR_FINDINGS = 6_000_000
_MIN_EVENTS_A_PROCESS = 250_000
_ONLY_FOR_ADVICE = ("not_hashed", "one_thread", "late_threads", "ranks")


@frozen
class ProcessSummary:
    pid: int
    rank: int | None
    host: str
    threads: int
    peak_threads: int  # the most at once
    complete: bool
    wall_ns: int
    command: tuple[str, ...]
    cpus: tuple[str, ...]  # the threads' different bindings
    breakdown: Breakdown


@frozen
class Summary:
    run: int
    complete: bool
    wall_ns: int
    events: int
    dropped_events: int
    timeline_end_ns: int  # the timeline is whole from the run's start to here
    started_ns: int
    breakdown: Breakdown
    processes: tuple[ProcessSummary, ...]
    ranks: Ranks | None
    constructs: tuple[Construct, ...]
    offload: Offload | None
    findings: tuple[Finding, ...]  # the top three
    efficiency: Efficiency | None
    warnings: tuple[Notice, ...]
    rank: int | None = None  # the one that was chosen
    hotspots: tuple[Hotspot, ...] = ()  # the first functions
    activity: ActivityTimes = field(factory=ActivityTimes)
    mpi: Mpi | None = None
    cpu_ns: int = field(default=0, metadata={"json": False})  # of all functions


def summarize(recording: Recording, results: Results | None = None, advice: Advice | None = None) -> Summary:
    """A caller that has walked with `advice_passes`, and has the advice, gives them."""
    processes = recording.processes
    limit = max(_MAX_EVENTS_FOR_FINDINGS // len(processes), _MIN_EVENTS_A_PROCESS)
    is_long = any(process.timeline_events > limit for process in processes)
    results = results or walk(processes, advice_passes(limit if is_long else None))
    advice = advice or advise(recording, results)
    communication = communication_of(processes, results)
    processes = communication.processes if communication else processes
    survey = results.summed(Survey)
    splits = survey.splits
    constructs, damaged = list_constructs(processes), results.damaged_events
    cuts = [process.timeline_end_ns for process in processes if process.timeline_end_ns is not None]
    split, devices = split_run(processes, splits), [device for own in results.of(DeviceUse) for device in own]
    runtime_ns = runtime_part(processes, split.device_ns)
    return Summary(
        run=recording.number,
        complete=all(process.complete for process in processes),
        wall_ns=recording.wall_ns,
        events=max(sum(process.timeline_events for process in processes) - damaged, 0),
        dropped_events=sum(process.dropped_events for process in processes) + damaged,
        timeline_end_ns=min([*cuts, recording.wall_ns]),
        started_ns=recording.started_ns,
        breakdown=split,
        processes=tuple(map(_describe, processes, splits)),
        ranks=compare_ranks(merge_ranks(processes, splits)),
        constructs=tuple(constructs),
        offload=summarize_offload(processes, constructs, devices, results.of(Shapes), runtime_ns),
        findings=advice.findings[:_FINDINGS],
        efficiency=advice.efficiency,
        warnings=tuple(notice for notice in advice.warnings if notice.code not in _ONLY_FOR_ADVICE),
        rank=recording.rank,
        hotspots=advice.hotspots,
        activity=survey.profile.activity,
        mpi=communication.figures if communication else None,
        cpu_ns=advice.cpu_ns,
    )


def _describe(process: Process, split: Breakdown) -> ProcessSummary:
    at_once = process.number("peak_threads") - sum(thread.role == "helper" for thread in process.threads.values())
    return ProcessSummary(
        pid=process.pid,
        rank=process.rank,
        host=process.host,
        threads=process.thread_count,
        peak_threads=min(at_once, process.thread_count) if at_once > 0 else process.thread_count,
        complete=process.complete,
        wall_ns=process.duration_ns,
        command=tuple(process.command),
        cpus=tuple(bindings(process)),
        breakdown=split,
    )
