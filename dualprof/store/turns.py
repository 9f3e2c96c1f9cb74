"""Notices when the ranks of a run ran several programs, one after another."""

from collections.abc import Iterable

from dualprof.model import Notice, Process


def note_turns(processes: Iterable[Process]) -> list[Notice]:
    """They do in a script under one `dualprof run`, or where the ranks' launches cannot be paired."""
    ends: dict[int, int] = {}
    pids: set[tuple[int, int]] = set()
    for process in sorted(processes, key=lambda process: process.start_ns):
        if (rank := process.rank) is None:
            continue
        if ends.get(rank, process.start_ns) < process.start_ns and (rank, process.pid) not in pids:  # exec keeps it
            message = f"rank {rank} ran several programs in turn in one job step, and they count as one run"
            return [Notice("repeated_rank", f"{message}; to see them apart, give each its own trace with -o")]
        # One that did not exit may have lived long after its last event.
        ends[rank] = max(ends.get(rank, 0), process.end_ns if process.exited else 1 << 63)
        pids.add((rank, process.pid))
    return []
