"""Where the threads' CPU time went. docs/sampling.md defines the figures."""

from collections.abc import Iterator, Sequence
from functools import partial

from attrs import field, frozen

from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.hotspots.activity import ActivityTimes
from dualprof.analyses.hotspots.profile import Profile, plain_profiles, profile_of, profiles_of
from dualprof.analyses.hotspots.rows import GROUPINGS, Hotspot
from dualprof.analyses.hotspots.selection import select_inside
from dualprof.analyses.hotspots.sums import ProfileSums, SumProfiles
from dualprof.analyses.hotspots.weighing import Weigh, WeighEach, Weights
from dualprof.errors import DualprofError
from dualprof.model import Notice, Process, Recording
from dualprof.model.samples import CUT
from dualprof.passes import Results, Starter, walk
from dualprof.units import duration, percent, plural

__all__ = [
    "GROUPINGS",
    "ActivityTimes",
    "Hotspot",
    "Hotspots",
    "Profile",
    "ProfileSums",
    "Weigh",
    "WeighEach",
    "Weights",
    "find_hotspots",
    "plain_profiles",
    "profile_of",
    "profiles_of",
    "read_profiles",
    "unsampled_notices",
]

_FEW_SAMPLES = 50
_NOTABLE_SHARE = 0.05
_MISSED_SHARE = 0.2
_MISSED_PERIODS = 10  # a few always follow the threads' last samples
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
    results = walk(recording.processes, [_weigh(recording, start_ns, end_ns)])
    profiles = profiles_of(recording.processes, results)
    return profiles, _notices(recording, results, ProfileSums(profiles))


def _weigh(recording: Recording, start_ns: int | None, end_ns: int | None) -> Starter:
    return partial(Weigh, stretch=recording.stretch(start_ns, end_ns) if (start_ns, end_ns) != (None, None) else None)


def _notices(recording: Recording, results: Results, sums: ProfileSums) -> tuple[Notice, ...]:
    caveats = (notice for notice in list_caveats(recording) if notice.code not in _ONLY_FOR_CONSTRUCTS)
    return tuple(dict.fromkeys((*results.notices, *sums.notices(), *caveats)))


def find_hotspots(
    recording: Recording,
    by: str = "function",
    inside: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Hotspots:
    if by not in GROUPINGS:
        raise DualprofError(f"hotspots cannot be listed by {by!r}; choose from {', '.join(GROUPINGS)}")
    processes, weigh = recording.processes, _weigh(recording, start_ns, end_ns)
    period_ns = max(each.sample_period_ns for each in processes)
    if inside is not None and period_ns:  # What it names depends on all the processes.
        results = walk(processes, [weigh])
        sums = ProfileSums(select_inside(profiles_of(processes, results), inside), is_whole=False)
    else:
        results = walk(processes, [weigh, partial(SumProfiles, is_whole=(start_ns, end_ns) == (None, None))])
        sums = results.summed(SumProfiles)
    rows = tuple(sums.rows(by))
    notes = (*unsampled_notices(processes), *(_notes(sums, rows, period_ns) if period_ns else ()))
    warnings = tuple(dict.fromkeys((*notes, *_notices(recording, results, sums))))
    cpu_ns = sum(row.self_ns for row in rows)
    return Hotspots(
        recording.number, sums.samples, period_ns or None, rows, sums.activity, warnings, recording.rank, cpu_ns
    )


def unsampled_notices(processes: Sequence[Process]) -> Iterator[Notice]:
    unsampled = [process for process in processes if not process.sample_period_ns]
    yield from dict.fromkeys(each for process in unsampled for each in process.notices if each.code == "not_sampled")
    if any(all(notice.code != "not_sampled" for notice in process.notices) for process in unsampled):
        who = "this run" if len(unsampled) == len(processes) else f"{plural(len(unsampled), 'process')} of this run"
        yield Notice("not_sampled", f"{who} was recorded without sampling; `dualprof run` samples unless told not to")


def _notes(sums: ProfileSums, rows: Sequence[Hotspot], period_ns: int) -> Iterator[Notice]:
    if (count := sums.own_samples) < _FEW_SAMPLES:
        period = duration(period_ns)
        yield Notice(
            "few_samples",
            f"{plural(count, 'sample')} fell in the program's own code, at one for each {period} of CPU time, so "
            "shares are rough; run for longer, or raise --sample",
        )
    if sums.missed_cpu_ns > max(_MISSED_SHARE * sums.used_cpu_ns, _MISSED_PERIODS * period_ns):
        yield Notice(
            "missed_cpu",
            f"no sample stands for {duration(sums.missed_cpu_ns)} of the {duration(sums.used_cpu_ns)} of CPU time "
            "that the run used, so the rows lack it; threads that run in short bursts on a busy machine can miss "
            "their timers, which --sample 1kHz helps against",
        )
    if sums.is_estimated:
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
