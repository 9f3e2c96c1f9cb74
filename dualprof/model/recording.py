"""What a run holds apart from its timeline. Times are nanoseconds; a moment is counted from the run's start."""

import os
from collections.abc import Mapping

from attrs import evolve, field, frozen

from dualprof.errors import DualprofError
from dualprof.model.columns import NONE, Timing
from dualprof.quoting import suggestion
from dualprof.units import duration


@frozen(cache_hash=True)
class Location:
    function: str | None = None
    file: str | None = None
    line: int | None = None
    address: str | None = None  # "module+0x1a2b", given only where there is no line
    approximate: bool = field(default=False, eq=False)
    language: str | None = field(default=None, eq=False, repr=False)  # "c" or "fortran", by the debug information

    def __str__(self) -> str:
        if self.file and self.line:
            place = f"{os.path.basename(self.file)}:{'~' if self.approximate else ''}{self.line}"
        else:
            place = self.address or ""
        return " ".join(dict.fromkeys(filter(None, (place, self.function)))) or "unknown"


NOWHERE = Location()


@frozen
class Caller:
    """The user's code from which a construct was reached."""

    location: Location = NOWHERE
    name: str | None = None  # of the range around it
    is_kokkos: bool = False  # the name is a kernel's label


@frozen(cache_hash=True)
class Site:
    """One construct at one place. A kernel or a copy has the location of its construct."""

    kind: int
    model: str
    location: Location = NOWHERE
    name: str | None = None  # of a kernel, variable or range; or a data construct's phase
    callee: str | None = None  # the runtime's entry point
    attributes: Mapping[str, int | str] = field(factory=dict, hash=False)
    caller: Caller | None = None  # only if the construct has several, or is a library's
    is_generic: bool = False  # a library's or a template's, so its own line says little

    @property
    def users_location(self) -> Location:
        return self.caller.location if self.caller and self.is_generic else self.location

    def as_written(self) -> "Site":
        """As lists of constructs show it to people."""
        return evolve(self, location=self.users_location, name=self.label or self.name) if self.is_generic else self

    @property
    def label(self) -> str | None:
        """Of the Kokkos kernel that it runs."""
        return self.caller.name if self.caller and self.caller.is_kokkos else None

    @property
    def is_kokkos_kernel(self) -> bool:
        """Whether it is the range that stands for one."""
        return (self.callee or "").startswith("Kokkos::parallel_")

    @property
    def timing(self) -> str:
        """What the host's clock shows of it: "whole", "enqueue" or "none"."""
        return str(self.attributes.get("timing", "whole"))


@frozen
class Totals:
    """A site's sums over the whole run, exact even where the timeline stops early."""

    count: int = 0
    time_ns: int = 0  # summed over threads, less the tasks that ran inside
    wall_ns: int = 0  # each thread's time over the size of its team
    wait_ns: int = 0
    bytes: int = 0
    device_ns: int = 0
    device_count: int = 0  # operations that the device timed

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.count + other.count,
            self.time_ns + other.time_ns,
            self.wall_ns + other.wall_ns,
            self.wait_ns + other.wait_ns,
            self.bytes + other.bytes,
            self.device_ns + other.device_ns,
            self.device_count + other.device_count,
        )


@frozen
class Notice:
    code: str
    message: str


@frozen
class Thread:
    tid: int
    role: str = "program"  # or "worker", or "helper" for a runtime's own
    cpus: str | None = None  # its binding, as "0-3,8"


@frozen
class StackEntry:
    """Part of a thread's last state."""

    thread: int
    tid: int
    state: str  # "thread" for the thread itself, at its last event; then "open", "holds" and "waits"
    kind: int
    site: int
    since_ns: int
    lock: int


@frozen
class Process:
    pid: int = 0
    rank: int | None = None
    host: str = ""
    exited: bool = True  # in good order, and not by a signal or exec
    alive: bool | None = False  # None if it is on another host
    has_open_spans: bool = False
    start_ns: int = 0
    end_ns: int = 0  # of one that has not exited, its last event
    timeline_end_ns: int | None = None  # None while the timeline is whole
    paused_ns: int = 0
    active_ns: int = 0  # in outermost regions and device operations, summed over the threads that began them
    waiting_ns: int = 0  # the part of that in which the average thread waited
    device_ns: int = 0
    active_threads: int = 0
    thread_count: int = 0  # without helpers
    events: int = 0
    timeline_events: int = 0
    damaged_chunks: int = 0
    clock_read_ns: float = 0.0
    ns_per_tick: float = 1.0
    started_monotonic_ns: int = 0
    built_ns: int = 0  # since 1970: when the newest of its modules was written
    sites: Mapping[int, Site] = field(factory=dict, repr=False)
    totals: Mapping[int, Totals] = field(factory=dict, repr=False)
    threads: Mapping[int, Thread] = field(factory=dict, repr=False)
    stacks: tuple[StackEntry, ...] = field(default=(), repr=False)
    # By clock, pairs of its time and ours.
    clocks: Mapping[int, tuple[tuple[int, int], ...]] = field(factory=dict, repr=False)
    facts: Mapping[str, str] = field(factory=dict, repr=False)
    notices: tuple[Notice, ...] = field(default=(), repr=False)
    mpi_records: tuple[tuple[int, bytes], ...] = field(default=(), repr=False)  # arrays, each with its type
    # MPI calls whose `wait_ns` is known, which takes the other ranks' timelines.
    matched_sites: frozenset[int] = field(default=frozenset(), repr=False)
    database: str = field(default="", repr=False)  # the file that holds its timeline
    writable: bool = field(default=False, repr=False)  # whether results may be stored there
    row: int = field(default=0, repr=False)
    uid: str = field(default="", repr=False)

    @property
    def complete(self) -> bool:
        return self.exited and not self.has_open_spans

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns

    @property
    def timeline_until_ns(self) -> int:
        return self.end_ns if self.timeline_end_ns is None else min(self.timeline_end_ns, self.end_ns)

    @property
    def main_thread(self) -> int:
        return next((key for key, thread in self.threads.items() if thread.tid == self.pid), NONE)

    @property
    def dropped_events(self) -> int:
        """Those that the timeline leaves out."""
        return max(self.events - self.timeline_events, 0)

    @property
    def command(self) -> list[str]:
        return self.facts["command"].split("\x1f") if self.facts.get("command") else []

    @property
    def exit_status(self) -> int:
        """0 also where it is not known."""
        return self.number("exit_status")

    @property
    def sample_period_ns(self) -> int:
        """0 if it was not sampled."""
        return self.number("sample_period_ns")

    @property
    def label(self) -> str:
        return f"process {self.pid}" if self.rank is None else f"rank {self.rank}"

    def number(self, fact: str) -> int:
        """A fact that is a count; 0 if the process has none."""
        value = self.facts.get(fact, "")
        return int(value) if value.isascii() and value.isdigit() and len(value) < 20 else 0

    def has(self, *kinds: int) -> bool:
        return any(site.kind in kinds for site in self.sites.values())

    def timing(self, site: int) -> Timing | None:
        """Who times the operations of a site."""
        if site in self.totals and self.totals[site].device_count:
            return Timing.DEVICE
        return {"whole": Timing.HOST, "enqueue": Timing.ENQUEUE}.get(self.site(site).timing)

    def site(self, number: int) -> Site:
        """A damaged trace may lack a site's description."""
        return self.sites.get(number) or Site(0, "openmp")


@frozen
class Recording:
    """One run's processes, by rank and then by start."""

    number: int
    started_ns: int  # since 1970
    processes: tuple[Process, ...]
    notices: tuple[Notice, ...] = ()
    rank: int | None = None  # the one that was chosen
    arguments: tuple[str, ...] = ()  # with which a command reads the same

    def suggest(self, command: str) -> str:
        return suggestion(command, self.arguments)

    @property
    def wall_ns(self) -> int:
        return max((process.end_ns for process in self.processes), default=0)

    @property
    def built_ns(self) -> int:
        """Since 1970. A source file that is newer is not the one that was compiled."""
        newest_ns = max((process.built_ns for process in self.processes), default=0)
        return min(newest_ns or self.started_ns, self.started_ns)

    def stretch(self, start_ns: int | None, end_ns: int | None) -> tuple[int, int]:
        """The first and last nanosecond that a user chose. Without an end, that is later than any event."""
        start, end = max(int(start_ns or 0), 0), int(min(2**62 if end_ns is None else end_ns, 2**62))
        if start > self.wall_ns:
            lasts = duration(self.wall_ns)
            raise DualprofError(f"--start is {duration(start)}, but the run lasts {lasts}; a plain number is seconds")
        if end <= start:
            raise DualprofError(f"--end ({duration(end)}) must be later than --start ({duration(start)})")
        return start, end
