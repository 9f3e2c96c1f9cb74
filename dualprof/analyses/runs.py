"""One line's worth about a run."""

from attrs import frozen

from dualprof.model import Recording


@frozen
class RunInfo:
    run: int
    started_ns: int
    wall_ns: int
    complete: bool
    running: bool
    processes: int
    events: int
    command: tuple[str, ...]
    group: str | None = None


def describe_run(recording: Recording, group: str | None = None) -> RunInfo:
    processes = recording.processes
    return RunInfo(
        run=recording.number,
        started_ns=recording.started_ns,
        wall_ns=recording.wall_ns,
        complete=all(process.complete for process in processes),
        running=any(process.alive for process in processes),
        processes=len(processes),
        events=sum(process.timeline_events for process in processes),
        command=tuple(processes[0].command),
        group=group,
    )
