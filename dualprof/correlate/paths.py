"""Call paths as the user wrote them, and whose time each is."""

import re
import weakref
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cache, cached_property
from itertools import takewhile

import numpy as np
from attrs import evolve, frozen

from dualprof.model import DEVICE_KINDS, MUTEX_KINDS, Column, Kind, Notice, Process, among
from dualprof.model.format import Owner, SampleFlag
from dualprof.model.samples import CUT, Activity, Frame, Samples
from dualprof.store.frames import Names, StoredFrame, read_frames
from dualprof.symbols.code import Level
from dualprof.symbols.libraries import Party, is_library_header, party_of_function


class Purpose(Enum):
    """What a call into a library is for."""

    OTHER = auto()
    IO = auto()
    FREE = auto()
    ALLOCATE = auto()
    POLL = auto()  # what a loop calls while it waits


_PURPOSES = {
    Purpose.IO: r"(p?(read|write)v?2?|f(read|write|flush|sync|datasync|open|close|getc|gets|putc|puts|seeko?|allocate)"
    r"|(isoc\d+_)?v?[fd]?(printf|scanf)|puts|(put|get)c(har)?|getline|getdelim|open(at)?|creat|close|lseek|msync"
    r"|f?stat|rename|unlink|ftruncate|sendfile|gz(read|write|printf|close))(64)?$|IO_(new_)?(file_|do_write)"
    r"|gfortran_(st_|transfer_(?!string))|FortranAio|for_(write|read|open|close)|H5[DF](read|write|flush|close|open)"
    r"|nc(mpi)?_(put|get|open|create|close|sync)|std::(basic_)?(ostream|istream|filebuf|[io]?fstream|__basic_file"
    r"|__ostream_insert|endl|flush|getline)",
    Purpose.FREE: r"(c?free|munmap|s?brk|madvise|malloc_trim|operator delete.*)$",
    Purpose.ALLOCATE: r"([mc]alloc|realloc|posix_memalign|memalign|aligned_alloc|mmap(64)?|mremap|operator new.*)$",
    Purpose.POLL: r"(sched_yield|pthread_yield|pthread_spin_lock|pthread_(mutex|spin)_trylock|omp_test_\w*lock)$",
}
_DECORATION = re.compile(r"^_+(GI_+)?(libc_|new_)?|_(chk|unlocked|nocancel|internal)$")
# The variant that the loader chose for this processor.
_VARIANT = re.compile(r"^(ieee754_)|_(sse\w*|ssse3\w*|avx\w*|evex\w*|fma4?|erms|generic|a64fx|sve|simd)$")
_ACTIVITIES = {Party.RUNTIME: Activity.RUNTIME, Party.PROFILER: Activity.RUNTIME, Party.MPI: Activity.MPI}
_WAITS_FOR_DEVICE = tuple(kind for kind in DEVICE_KINDS if kind != Kind.KERNEL)


@frozen(eq=False)
class CallPath:
    """A call into a standard library is one frame, and a runtime has none."""

    frames: tuple[Frame, ...] = ()  # outermost first
    party: Party = Party.PROGRAM  # whose code ran
    purpose: Purpose = Purpose.OTHER
    caller: StoredFrame | None = None  # the program's last instruction on it
    is_starting: bool = False  # the thread has not reached the program's code yet
    is_wrapper: bool = False  # ours, called by the program
    calls_main: bool = False  # the C library's start, so a stripped function that follows is `main`

    @property
    def activity(self) -> Activity:
        return _ACTIVITIES.get(self.party) or (Activity.IO if self.purpose is Purpose.IO else Activity.USER)

    @property
    def leaf(self) -> Frame:
        return self.frames[-1] if self.frames else Frame("[unknown]", is_library=True)

    @cached_property
    def user_frame(self) -> Frame:
        """The innermost that the user can change: with a line if any has one."""
        own = [frame for frame in reversed(self.frames) if not frame.is_library]
        return next((frame for frame in own if frame.line), own[0] if own else self.leaf)

    @cached_property
    def call(self) -> str:
        """What the user's frame calls; empty if it runs itself."""
        below = list(takewhile(self.user_frame.__ne__, reversed(self.frames)))
        return below[-1].function if below else ""


_ROOT = CallPath(is_starting=True)
_OURS = CallPath(party=Party.PROFILER)


@frozen(eq=False)
class CallPaths:
    """Of one process."""

    tree: Mapping[int, StoredFrame]
    paths: Mapping[int, CallPath]
    notices: tuple[Notice, ...] = ()

    def of(self, frame: int) -> CallPath:
        return self.paths.get(frame, _OURS)

    def activities(self, samples: Samples) -> Column:
        frames, which = np.unique(samples.frame, return_inverse=True)
        found = np.array([self.of(frame).activity for frame in frames.tolist()], np.uint8)[which]
        found[samples.has(SampleFlag.AFTER_IO) & (found == Activity.USER)] = Activity.IO
        is_runtimes = among(samples.kind, (*MUTEX_KINDS, *_WAITS_FOR_DEVICE)) | samples.has(SampleFlag.IN_PROFILER)
        found[is_runtimes & (found != Activity.MPI)] = Activity.RUNTIME
        return found


def sites_of(tree: Mapping[int, StoredFrame], scope: int) -> tuple[int, ...]:
    """Those that were open or held around a sample, outermost first."""
    sites = []
    while (link := tree.get(scope)) and link.owner == Owner.OPEN_SITE and link.parent < scope:
        sites.append(link.offset)
        scope = link.parent
    return tuple(reversed(sites))


_known: dict[int, CallPaths] = {}


def call_paths(processes: Sequence[Process], names: Names | None = None) -> list[CallPaths]:
    """Naming the code takes a while, so the answer is kept for as long as its process is."""
    if fresh := [process for process in processes if id(process) not in _known and process.sample_period_ns]:
        trees, notices = read_frames(fresh, names)
        steps: dict[tuple[CallPath, StoredFrame], CallPath] = {}  # Ranks share most of their paths.
        for process, tree in zip(fresh, trees, strict=True):
            _known[id(process)] = CallPaths(tree, follow(tree, steps), tuple(notices))
            weakref.finalize(process, _known.pop, id(process), None)
    return [_known.get(id(process)) or CallPaths({}, {}) for process in processes]


def follow(tree: Mapping[int, StoredFrame], steps: dict[tuple[CallPath, StoredFrame], CallPath]) -> dict[int, CallPath]:
    paths = {0: _ROOT}
    for number, frame in tree.items():
        if frame.owner != Owner.OPEN_SITE:
            step = paths.get(frame.parent) or CallPath((CUT,)), frame._replace(parent=0)
            paths[number] = steps[step] = steps.get(step) or _step(*step)
    del paths[0]
    return paths


def _step(outer: CallPath, frame: StoredFrame) -> CallPath:
    if frame.owner == Owner.THREAD_START:
        return CallPath(outer.frames, is_starting=True)
    if frame.owner == Owner.FRAMES_MISSING:
        return CallPath((*outer.frames, CUT), Party.MPI if outer.party is Party.MPI else Party.PROGRAM)
    levels = frame.code.levels or (Level(""),)
    party = party_of_function(levels[0].function) if frame.party is Party.PROGRAM else frame.party
    if outer.party is Party.MPI:  # It has libraries of all kinds, and callbacks are rare.
        return outer
    if party is Party.PROGRAM:
        levels = (Level("main"),) if outer.calls_main and not levels[0].function else levels
        is_entry_point = outer is _ROOT and levels[0].function in ("_start", "")
        return CallPath(is_starting=True) if is_entry_point else _enter_program(outer, frame, levels)
    called = outer.caller.code.calls if outer.caller and (outer.party is Party.PROGRAM or outer.is_wrapper) else ""
    if party is Party.PROFILER and party_of_function(called) is not Party.MPI:
        return evolve(outer, party=party, is_wrapper=outer.is_wrapper or outer.party in (Party.PROGRAM, Party.LANGUAGE))
    if party is Party.RUNTIME:
        return evolve(outer, party=party, purpose=_purpose(called) if called else outer.purpose, is_wrapper=False)
    name = _VARIANT.sub("", _DECORATION.sub("", called or levels[0].function))
    if party is Party.LANGUAGE:
        return _enter_library(outer, frame, name, levels[0].function)
    name = re.sub(r"^(?:P?MPI|p?mpi|ompi)_(.+?)(_f|_f08)?$", lambda call: f"MPI_{call[1].capitalize()}", name)
    purpose = Purpose.IO if name.startswith("MPI_File_") else Purpose.OTHER
    return CallPath((*outer.frames, _library_frame(name, frame)), Party.MPI, purpose)


def _library_frame(name: str, frame: StoredFrame) -> Frame:
    module = None if frame.party is Party.PROFILER else frame.module  # Our wrapper stands for another's function.
    return Frame(name or f"[{frame.module}]", module, is_library=True)


def _enter_library(outer: CallPath, frame: StoredFrame, name: str, symbol: str) -> CallPath:
    is_runtimes = outer.party is Party.RUNTIME or (outer.party is Party.PROFILER and not outer.is_wrapper)
    if is_runtimes or (outer.is_wrapper and name.startswith(("clock_gettime", "omp_", "GOMP_", "GOACC_"))):
        return outer
    if outer.is_starting:  # such as the loader, or `exit`
        calls_main = symbol.startswith("__libc_start") or (outer.calls_main and not symbol)
        return evolve(outer, party=Party.LANGUAGE, purpose=_purpose(symbol), calls_main=calls_main)
    purpose = next((each for each in (outer.purpose, _purpose(name), _purpose(symbol)) if each != Purpose.OTHER), None)
    is_inside = outer.party is Party.LANGUAGE or (outer.is_wrapper and outer.leaf.is_library and not outer.leaf.line)
    frames = outer.frames if is_inside and outer.leaf != CUT else (*outer.frames, _library_frame(name, frame))
    return CallPath(frames, Party.LANGUAGE, purpose or Purpose.OTHER, outer.caller)


def _enter_program(outer: CallPath, frame: StoredFrame, levels: Sequence[Level]) -> CallPath:
    frames, purpose = list(outer.frames), Purpose.IO if outer.purpose is Purpose.IO else Purpose.OTHER
    for level in levels:
        name, last = level.function, frames[-1].function if frames and frames[-1] != CUT else ""
        if last and (_continues(name, last) if level.is_body else not name and last == f"[{frame.module}]"):
            name = name or last
            frames.pop()
        is_library = bool(level.file and is_library_header(level.file))
        frames.append(Frame(name or f"[{frame.module or 'unknown'}]", frame.module, *level[1:3], is_library))
        if name.startswith(("H5", "nc_", "ncmpi_", "gz")) and _purpose(name) is Purpose.IO:
            purpose = Purpose.IO
    return CallPath(tuple(frames), purpose=purpose, caller=frame)


def _continues(body: str, opener: str) -> bool:
    """GCC does not qualify the name of a local function where it is inlined."""
    return body in ("", opener) or body.endswith(f"::{opener.replace('operator()', '{lambda}')}")


@cache
def _purpose(function: str) -> Purpose:
    name = _DECORATION.sub("", function)
    return next((purpose for purpose, pattern in _PURPOSES.items() if re.match(pattern, name)), Purpose.OTHER)
