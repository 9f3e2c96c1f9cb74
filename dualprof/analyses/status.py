"""Where each thread is, or was when its process ended."""

from collections import defaultdict
from collections.abc import Sequence

from attrs import field, frozen

from dualprof.analyses.mpi.blocked import Blocked
from dualprof.analyses.mpi.deadlock import Standstill, find_standstill, present_ns
from dualprof.model import Kind, Location, Notice, Process, Recording, StackEntry, name_of

# Parts of a construct go by the names that a programmer knows.
_SHOWN_AS = {Kind.IMPLICIT_TASK: Kind.PARALLEL, Kind.JOIN: Kind.BARRIER}
_HIDDEN = (Kind.TASKGROUP_WAIT, Kind.IMPLICIT_DATA, Kind.ARGUMENTS)
_MIN_DEADLOCK_NS = 100_000_000


@frozen
class Frame:
    kind: str
    file: str | None
    line: int | None
    function: str | None
    name: str | None
    state: str  # "inside", for a mutex "holding" or "waiting", or "polled" since an MPI call last found nothing
    elapsed_ns: int
    location: Location = field(repr=False, metadata={"json": False})


@frozen
class Holder:
    tid: int
    file: str | None
    line: int | None
    function: str | None
    location: Location = field(repr=False, metadata={"json": False})


@frozen
class ThreadStatus:
    tid: int
    stack: tuple[Frame, ...]  # outermost first
    holder: Holder | None
    quiet_ns: int  # since its last event
    waits_for: tuple[int, ...] = ()  # the ranks that its MPI call needs


@frozen
class ProcessStatus:
    pid: int
    rank: int | None
    host: str
    alive: bool | None
    exited: bool
    threads: tuple[ThreadStatus, ...]
    deadlocked: tuple[int, ...]  # the threads that wait for each other in a circle


@frozen
class Status:
    """Times go up to now for a live process, and otherwise up to its last event."""

    run: int
    processes: tuple[ProcessStatus, ...]
    warnings: tuple[Notice, ...]
    rank: int | None = None  # the one that was chosen
    deadlock: tuple[int, ...] | None = None  # the ranks that surely wait for each other in circles
    circles: tuple[tuple[int, ...], ...] = ()  # the same in their order: each waits for the next


def find_status(recording: Recording, job: Sequence[Process] = ()) -> Status:
    """`job` has the other ranks too, if the recording is of one."""
    processes = recording.processes
    ranks = find_standstill(job or processes, recording.started_ns)
    notices = [*recording.notices, *{notice.code: notice for each in processes for notice in each.notices}.values()]
    if any(process.paused_ns for process in processes):
        notices.append(Notice("paused", "constructs that began while recording was paused are not shown"))
    described = tuple(_process_status(process, ranks) for process in processes)
    deadlock = tuple(sorted(rank for circle in ranks.circles for rank in circle)) or None
    return Status(recording.number, described, (*notices, *ranks.notices), recording.rank, deadlock, ranks.circles)


def _process_status(process: Process, ranks: Standstill) -> ProcessStatus:
    now = present_ns(process)
    by_thread = defaultdict(list)
    for entry in process.stacks:
        by_thread[entry.thread].append(entry)
    # The latest taker wins, should an earlier one's release have gone unseen.
    holds = {entry.lock: entry for entry in sorted(process.stacks, key=lambda e: e.since_ns) if entry.state == "holds"}
    threads = []
    for entries in by_thread.values():
        awaited = [holds[entry.lock] for entry in entries if entry.state == "waits" and entry.lock in holds]
        holder = _holder(process, awaited[0]) if awaited else None
        tid, stack = entries[0].tid, _stack(process, entries, now)
        blocked = ranks.threads.get((process.uid, tid))
        if blocked and blocked.poll_site:
            stack = (*(frame for frame in stack if frame.kind != "mpi"), _last_poll(process, blocked, now))
        threads.append(
            ThreadStatus(tid, stack, holder, now - entries[0].since_ns, blocked.waits_for if blocked else ())
        )
    # A live process's threads are read one after another, so only those that stand still can be judged.
    still = [thread for thread in threads if process.alive is False or thread.quiet_ns > _MIN_DEADLOCK_NS]
    who = (process.pid, process.rank, process.host, process.alive, process.exited)
    return ProcessStatus(*who, tuple(threads), _deadlocked(still))


def _deadlocked(threads: list[ThreadStatus]) -> tuple[int, ...]:
    awaited = {thread.tid: thread.holder.tid for thread in threads if thread.holder}
    while True:
        holders = set(awaited.values())
        circle = {tid: holder for tid, holder in awaited.items() if tid in holders and holder in awaited}
        if len(circle) == len(awaited):
            return tuple(circle)
        awaited = circle


def _last_poll(process: Process, blocked: Blocked, now: int) -> Frame:
    site = process.site(blocked.poll_site)
    at = site.location
    return Frame("mpi", at.file, at.line, at.function, site.name, "polled", max(now - blocked.poll_ns, 0), at)


def _holder(process: Process, hold: StackEntry) -> Holder:
    location = process.site(hold.site).location
    return Holder(hold.tid, location.file, location.line, location.function, location)


def _stack(process: Process, entries: list[StackEntry], now: int) -> tuple[Frame, ...]:
    frames = []
    previous = None
    for entry in sorted(entries, key=lambda entry: entry.since_ns):
        if entry.state == "thread":
            continue
        site = process.site(entry.site)
        repeats_region = entry.kind == Kind.IMPLICIT_TASK and previous in (Kind.PARALLEL, Kind.TEAMS)
        previous = entry.kind
        if repeats_region or entry.kind in _HIDDEN:
            continue
        kind = Kind.TEAMS if (entry.kind, site.kind) == (Kind.IMPLICIT_TASK, Kind.TEAMS) else entry.kind
        state = {"holds": "holding", "waits": "waiting"}.get(entry.state, "inside")
        at, elapsed_ns = site.location, max(now - entry.since_ns, 0)
        kind_name = name_of(Kind, _SHOWN_AS.get(kind, kind))
        frames.append(
            Frame(kind_name, at.file, at.line, at.function, site.name, state, elapsed_ns, site.users_location)
        )
    return tuple(frames)
