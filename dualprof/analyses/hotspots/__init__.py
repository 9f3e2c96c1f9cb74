"""Where the threads' CPU time went. docs/sampling.md defines the figures."""

from collections.abc import Iterator, Sequence
from functools import partial

from attrs import field, frozen

from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.hotspots.activity import ActivityTimes, sum_activity
from dualprof.analyses.hotspots.profile import (
    Profile,
    detailed_profiles_of,
    plain_profiles,
    profiles_of,
    sampling_notices,
)
from dualprof.analyses.hotspots.rows import GROUPINGS, Hotspot, list_hotspots
from dualprof.analyses.hotspots.selection import select_inside
from dualprof.analyses.hotspots.weighing import Weigh, WeighEach
from dualprof.errors import DualprofError
from dualprof.model import Notice, Process, Recording
from dualprof.model.samples import CUT
from dualprof.passes import walk
from dualprof.units import duration, percent, plural

__all__ = [
    "GROUPINGS",
    "ActivityTimes",
    "Hotspot",
    "Hotspots",
    "Profile",
    "Weigh",
    "WeighEach",
    "detailed_profiles_of",
    "find_hotspots",
    "list_hotspots",
    "plain_profiles",
    "profiles_of",
    "read_profiles",
    "sampling_notices",
    "sum_activity",
    "unsampled_notices",
]

_FEW_SAMPLES = 50
_NOTABLE_SHARE = 0.05
_ONLY_FOR_CONSTRUCTS = ("not_observable", "device_records", "device_times", "device_clock", "clock_alignment")


@frozen
class Hotspots:
    run: int
    samples: int
    period_ns: int | None  # of CPU time; None if the run was not sampled
    rows: tuple[Hotspot, ...]
    activity: ActivityTimes
    warnings: tuple[Notice, ...]
    rank: int | None = None  # the one that was chosen
    cpu_ns: int = field(default=0, metadata={"json": False})  # of all rows


def read_profiles(
    recording: Recording, start_ns: int | None = None, end_ns: int | None = None
) -> tuple[list[Profile], tuple[Notice, ...]]:
    """Each process's sums, and what they lack."""
    stretch = recording.stretch(start_ns, end_ns) if (start_ns, end_ns) != (None, None) else None
    results = walk(recording.processes, [partial(Weigh, stretch=stretch)])
    profiles = profiles_of(recording.processes, results)
    caveats = (notice for notice in list_caveats(recording) if notice.code not in _ONLY_FOR_CONSTRUCTS)
    return profiles, tuple(dict.fromkeys((*results.notices, *sampling_notices(profiles), *caveats)))


def find_hotspots(
    recording: Recording,
    by: str = "function",
    inside: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Hotspots:
    if by not in GROUPINGS:
        raise DualprofError(f"hotspots cannot be listed by {by!r}; choose from {', '.join(GROUPINGS)}")
    profiles, notices = read_profiles(recording, start_ns, end_ns)
    period_ns, is_part = max(each.sample_period_ns for each in recording.processes), (start_ns, end_ns) != (None, None)
    profiles = select_inside(profiles, inside) if inside is not None and period_ns else profiles
    rows = list_hotspots(profiles, by)
    warnings = dict.fromkeys((*_notes(profiles, rows), *notices))
    count = sum(int(profile.samples.count.sum()) for profile in profiles)
    activity, cpu_ns = sum_activity(profiles, is_whole=inside is None and not is_part), sum(row.self_ns for row in rows)
    return Hotspots(
        recording.number, count, period_ns or None, tuple(rows), activity, tuple(warnings), recording.rank, cpu_ns
    )


def unsampled_notices(processes: Sequence[Process]) -> Iterator[Notice]:
    unsampled = [process for process in processes if not process.sample_period_ns]
    yield from dict.fromkeys(each for process in unsampled for each in process.notices if each.code == "not_sampled")
    if any(all(notice.code != "not_sampled" for notice in process.notices) for process in unsampled):
        who = "this run" if len(unsampled) == len(processes) else f"{plural(len(unsampled), 'process')} of this run"
        yield Notice("not_sampled", f"{who} was recorded without sampling; `dualprof run` samples unless told not to")


def _notes(profiles: Sequence[Profile], rows: Sequence[Hotspot]) -> Iterator[Notice]:
    yield from unsampled_notices([profile.process for profile in profiles])
    if not any(profile.process.sample_period_ns for profile in profiles):
        return
    count = sum(int(profile.samples.count[profile.is_own].sum()) for profile in profiles)
    if count < _FEW_SAMPLES:
        period = duration(max(profile.process.sample_period_ns for profile in profiles))
        yield Notice(
            "few_samples",
            f"{plural(count, 'sample')} fell in the program's own code, at one for each {period} of CPU time, so "
            "shares are rough; run for longer, or raise --sample",
        )
    if any(profile.is_estimated for profile in profiles):
        yield Notice("extrapolated", "past the end of the timeline, idle time is estimated from the part before it")
    cpu_ns = sum(row.self_ns for row in rows)
    cut_ns = sum(row.total_ns for row in rows if row.function == CUT.function)
    if cut_ns > _NOTABLE_SHARE * cpu_ns:
        yield Notice(
            "cut_stacks",
            f"{percent(min(cut_ns / cpu_ns, 1))} of the time has a call path with frames missing at "
            f"{CUT.function}, mostly for want of unwind tables; the totals of those callers lack it",
        )
    bare = [row for row in rows if row.function == f"[{row.module}]" and row.self_ns > _NOTABLE_SHARE * cpu_ns]
    if modules := ", ".join(dict.fromkeys(str(row.module) for row in bare)):
        yield Notice(
            "no_symbols", f"no symbol names the hot code of {modules}; install its debug file, or keep its symbols"
        )
