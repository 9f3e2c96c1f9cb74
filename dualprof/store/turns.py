"""Notices when programs that ran one after another count as one run."""

from collections.abc import Iterable, Sequence

from dualprof.model import Notice, Process, Recording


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


def note_separate_runs(parts: Sequence[Recording], run_keys: Iterable[str]) -> list[Notice]:
    """The ranks of a launcher that we do not know have different keys too, but they run at the same time."""
    if len(set(run_keys)) == 1:
        return []
    first_end_ns = min(part.wall_ns for part in parts)
    last_start_ns = max(min(process.start_ns for process in part.processes) for part in parts)
    message = (
        "these files hold runs that were started apart and did not overlap; they are read as one job, so times and "
        "shares include the gaps between them. Read each file alone, or compare two with `dualprof diff`"
    )
    return [Notice("separate_runs", message)] if first_end_ns < last_start_ns else []
