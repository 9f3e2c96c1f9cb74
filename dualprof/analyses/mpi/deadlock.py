"""Ranks that can never go on, because each waits for another of them."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from dualprof.analyses.mpi.blocked import Blocked, World
from dualprof.model import Kind, Notice, Process, StackEntry
from dualprof.model.mpi import members_of
from dualprof.owners import count_threads

_STILL_NS = 100_000_000  # a live process's records are read one after another, so it must stand still
_STUCK_NS = 1_000_000_000  # a call that MPI could finish alone, and has not for so long, does wait for the others
_MOST_NAMED_RANKS = 8
_Needs = Mapping[int, Sequence[Sequence[frozenset[int]]]]
"""By rank, for each of its blocked threads: sets of ranks, one of each of which must act."""


@frozen
class Standstill:
    threads: Mapping[tuple[str, int], Blocked]  # by the process's uid and the tid
    circles: tuple[tuple[int, ...], ...]  # each rank waits for the next, and the last for the first
    notices: tuple[Notice, ...]


def present_ns(process: Process) -> int:
    """Now for a live process, and for another its last event, from the run's start."""
    now = process.start_ns + time.monotonic_ns() - process.started_monotonic_ns if process.alive else 0
    return max(now, process.end_ns)


def find_standstill(processes: Sequence[Process], started_ns: int) -> Standstill:
    """`started_ns` is when the run began, by the wall clock."""
    wall_now_ns = time.time_ns() - started_ns
    worlds: dict[int, dict[int, Process]] = defaultdict(dict)
    for member in members_of(processes):
        worlds[member.world][member.rank] = processes[member.index]
    threads: dict[tuple[str, int], Blocked] = {}
    circles, notices = [], []
    for world in map(World, worlds.values()):
        blocked = {rank: list(world.blocked_threads(rank)) for rank, each in world.processes.items() if not each.exited}
        threads |= {(world.processes[rank].uid, each.tid): each for rank, own in blocked.items() for each in own}
        needs, sure, still = {}, {}, {}
        for rank, own in blocked.items():
            process = world.processes[rank]
            still[rank] = [each for each in own if _stands_still(process, each, present_ns(process), wall_now_ns)]
            needs[rank] = [_lasting_needs(process, each, present_ns(process)) for each in still[rank]]
            if world.has_finalized(rank) or not _may_send_meanwhile(process, still[rank]):
                sure[rank] = needs[rank]
        circles += (found := _circles(sure))
        possible = {rank: [[need.ranks for need in each.needs] for each in own] for rank, own in still.items()}
        if not found and (likely := _circles(possible)):
            why = "MPI_THREAD_MULTIPLE lets another thread of theirs end it"
            why = (
                why if _circles(needs) else "MPI might yet have finished a call of theirs, such as a small send, alone"
            )
            message = f"{named_ranks(sorted(likely[0]))} wait in a circle, which may be no deadlock: {why}"
            notices.append(Notice("possible_deadlock", message))
        notices += _mismatches(world, still)
    return Standstill(threads, tuple(circles), tuple(notices))


def describe_circle(circle: Sequence[int]) -> str:
    return f"rank {circle[0]} waits for " + ", which waits for ".join(f"rank {n}" for n in (*circle[1:], circle[0]))


def named_ranks(ranks: Sequence[int]) -> str:
    more = f" and {len(ranks) - _MOST_NAMED_RANKS:,} more" * (len(ranks) > _MOST_NAMED_RANKS)
    return f"rank{'s' * (len(ranks) > 1)} {', '.join(map(str, ranks[:_MOST_NAMED_RANKS]))}{more}"


def _entries(process: Process, tid: int) -> list[StackEntry]:
    return [entry for entry in process.stacks if entry.tid == tid]


def _quiet_ns(process: Process, thread: Blocked, now_ns: int) -> int:
    return now_ns - max((entry.since_ns for entry in _entries(process, thread.tid)), default=now_ns)


def _stands_still(process: Process, thread: Blocked, now_ns: int, wall_now_ns: int) -> bool:
    """A program that polls may give up."""
    quiet_ns = _quiet_ns(process, thread, now_ns if process.alive else wall_now_ns)
    return not thread.poll_site and (process.alive is False or quiet_ns >= _STILL_NS)


def _lasting_needs(process: Process, thread: Blocked, now_ns: int) -> list[frozenset[int]]:
    is_stuck = _quiet_ns(process, thread, now_ns) >= _STUCK_NS
    return [need.ranks for need in thread.needs if need.is_certain or is_stuck]


def _may_send_meanwhile(process: Process, in_calls: Sequence[Blocked]) -> bool:
    """Threads that were there when MPI had started, and have recorded nothing, are taken for its own."""
    if "mpi.threads" not in process.facts:
        return False
    known = {thread.tid: thread.role for thread in process.threads.values()}
    for tid in {entry.tid for entry in process.stacks} - {each.tid for each in in_calls}:
        open_ = sorted((each for each in _entries(process, tid) if each.state == "open"), key=lambda e: e.since_ns)
        if not (open_[-1].kind in (Kind.BARRIER, Kind.JOIN) if open_ else known.get(tid) in ("worker", "helper")):
            return True
    present = {entry.tid for entry in process.stacks} - {process.pid}
    return not (process.alive and 0 < count_threads(process.pid) <= process.number("mpi.threads") + len(present))


def _circles(needs: _Needs) -> list[tuple[int, ...]]:
    stuck, before = {rank for rank, threads in needs.items() if threads}, None
    while stuck != before:
        before = stuck
        stuck = {rank for rank in before if all(any(ranks <= before for ranks in own) for own in needs[rank])}
    following = {rank: min(min(ranks) for ranks in needs[rank][0] if ranks <= stuck) for rank in stuck}
    circles = []
    for rank in sorted(stuck):
        path, at = [], rank
        while at in following:
            path.append(at)
            at = following.pop(at)
        if at in path:
            circles.append(tuple(path[path.index(at) :]))
    return circles


def _mismatches(world: World, blocked: Mapping[int, Sequence[Blocked]]) -> Iterator[Notice]:
    names: dict[tuple[int, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank, threads in blocked.items():
        process = world.processes[rank]
        for thread in threads:
            calls = [process.site(each.site).name for each in _entries(process, thread.tid) if each.kind == Kind.MPI]
            name, awaited = calls[-1] if calls else None, thread.awaited[0]
            is_own_call = name and not name.startswith(("MPI_Wait", "MPI_Test"))
            if name and is_own_call and awaited.kind == Kind.MPI_COLLECTIVE:
                names[awaited.communicator, awaited.tag][name.removesuffix("_c")].append(rank)
    for calls_by_name in [each for each in names.values() if len(each) > 1][:1]:
        who = "; ".join(f"{named_ranks(ranks)} in {name}" for name, ranks in calls_by_name.items())
        yield Notice("collective_mismatch", f"ranks have entered one collective by different calls: {who}")
