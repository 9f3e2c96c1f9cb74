"""Where a run's time went."""

from attrs import frozen

from dualprof.analyses.advice import Finding, advise_from
from dualprof.analyses.binding import bindings
from dualprof.analyses.breakdown import Breakdown, split_process, split_run
from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.constructs import Construct, list_constructs
from dualprof.analyses.devices import Offload, summarize_offload
from dualprof.analyses.efficiency import Efficiency
from dualprof.analyses.ranks import Ranks, compare_ranks
from dualprof.analyses.scan import damage_notices, scan_processes
from dualprof.model import Notice, Process, Recording

_FINDINGS = 3
_MOST_EVENTS_FOR_FINDINGS = 6_000_000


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


def summarize(recording: Recording) -> Summary:
    processes = recording.processes
    scans = scan_processes(processes, _MOST_EVENTS_FOR_FINDINGS)
    splits = [split_process(process, scan.overlap) for process, scan in zip(processes, scans, strict=True)]
    constructs = list_constructs(processes)
    advice = advise_from(recording, scans)
    basis = [notice for notice in advice.warnings if notice.code in ("extrapolated", "rank_imbalance")]
    warnings = [*damage_notices(scans), *list_caveats(recording, [scan.evidence for scan in scans]), *basis]
    damaged = sum(scan.damaged_events for scan in scans)
    cuts = [process.timeline_end_ns for process in processes if process.timeline_end_ns is not None]
    return Summary(
        run=recording.number,
        complete=all(process.complete for process in processes),
        wall_ns=recording.wall_ns,
        events=max(sum(process.timeline_events for process in processes) - damaged, 0),
        dropped_events=sum(process.dropped_events for process in processes) + damaged,
        timeline_end_ns=min([*cuts, recording.wall_ns]),
        started_ns=recording.started_ns,
        breakdown=split_run(processes, splits),
        processes=tuple(map(_describe, processes, splits)),
        ranks=compare_ranks(processes, splits),
        constructs=tuple(constructs),
        offload=summarize_offload(constructs, [device for scan in scans for device in scan.devices]),
        findings=advice.findings[:_FINDINGS],
        efficiency=advice.efficiency,
        warnings=tuple(warnings),
        rank=recording.rank,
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
