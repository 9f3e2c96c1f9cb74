"""Sums samples by function, line or call path."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator

import numpy as np
from attrs import frozen

from dualprof.analyses.hotspots.profile import Profile
from dualprof.correlate.paths import CallPath
from dualprof.model import Location
from dualprof.model.samples import COUNTERS, Activity, Frame

_Key = Callable[[Hashable, Frame], Hashable]
# From the key of a frame's caller. GCC gives all inlined lambdas one name, so their files tell them apart.
GROUPINGS: dict[str, _Key] = {
    "function": lambda _, frame: (frame.function, frame.module, frame.function == "operator()" and frame.file),
    "line": lambda _, frame: frame,
    "path": lambda outer, frame: (*outer, frame.function) if isinstance(outer, tuple) else (frame.function,),
}


@frozen
class Hotspot:
    """Times are summed over threads. All but `total_ns` leave out what it called."""

    function: str
    module: str | None
    file: str | None
    line: int | None  # of a function or a path, the costliest
    path: tuple[str, ...] | None
    self_ns: int
    total_ns: int
    idle_ns: int  # the other threads' waiting that it caused
    kernel_ns: int  # the part of `self_ns` in the kernel
    asleep_ns: int
    page_faults: int
    cycles: int | None = None
    instructions: int | None = None
    cache_misses: int | None = None

    @property
    def location(self) -> Location:
        return Location(self.function, self.file, self.line)


PathSums = dict[tuple[Frame, ...], list[int]]


def sums_by_frames(profile: Profile) -> Iterator[tuple[tuple[Frame, ...], list[int]]]:
    """CPU time, idle time, kernel time, sleep, page faults and the counters of each path, without any waiting.

    A thread may be waited for while it is in a runtime's or MPI's call, and that is charged to the call.
    """
    samples, is_own = profile.samples, profile.is_own
    rest = (getattr(samples, name) * is_own for name in ("kernel", "asleep", "page_faults", *COUNTERS))
    for path, amounts in profile.by_path(samples.cpu * is_own, samples.idle, *rest):
        if frames := frames_of(path):
            yield frames, amounts


def frames_of(path: CallPath) -> tuple[Frame, ...]:
    return path.frames or ((path.leaf,) if path.activity != Activity.RUNTIME else ())


def list_hotspots(sums: PathSums, by: str, *, has_counters: bool) -> list[Hotspot]:
    """The largest `self_ns` first. Callers have rows too."""
    key_of = GROUPINGS[by]
    numbers: dict[Hashable, int] = {}
    totals: Counter[int] = Counter()
    lines: dict[int, Counter[Frame]] = defaultdict(Counter)  # own time decides, and failing that time in calls
    leaves = []
    for frames, (cpu, idle, _, asleep, *_) in sums.items():
        key: Hashable = None
        rows = [numbers.setdefault(key := key_of(key, frame), len(numbers)) for frame in frames]
        for row, frame in dict(zip(rows, frames, strict=True)).items():
            totals[row] += cpu
            lines[row][frame] += cpu + asleep
        lines[rows[-1]][frames[-1]] += (cpu + idle // 1000) << 20
        leaves.append(rows[-1])
    own = np.zeros((len(numbers), 5 + len(COUNTERS)), np.int64)
    if sums:
        np.add.at(own, leaves, np.array(list(sums.values())))
    found = []
    for (key, row), (cpu, idle, *rest) in zip(numbers.items(), own.tolist(), strict=True):
        path = key if by == "path" and isinstance(key, tuple) else None
        frame = lines[row].most_common(1)[0][0]
        found.append(Hotspot(*frame[:4], path, cpu, totals[row], idle, *rest[: None if has_counters else 3]))
    return sorted(found, key=lambda each: (-each.self_ns, -each.idle_ns, -each.total_ns, -each.asleep_ns))
