"""The samples of many processes, summed."""

from collections.abc import Iterable, Iterator, Sequence
from operator import add

from dualprof.analyses.hotspots.activity import ActivityTimes, activity_of
from dualprof.analyses.hotspots.profile import Profile, profiles_of
from dualprof.analyses.hotspots.rows import Hotspot, PathSums, list_hotspots, sums_by_frames
from dualprof.analyses.hotspots.weighing import Weigh
from dualprof.model import Notice, Process
from dualprof.model.samples import Frame
from dualprof.passes import Results, Sums
from dualprof.units import plural


def _used_cpu_ns(process: Process) -> int:
    """By the kernel's count; 0 if the process was killed before it could ask."""
    return process.number("cpu_user_ns") + process.number("cpu_kernel_ns")


class ProfileSums:
    def __init__(self, profiles: Sequence[Profile], *, is_whole: bool = True) -> None:
        self.by_frames: PathSums = {}
        self._activity: dict[str, int] | None = None  # until a sampled process is added
        profiles = [profile for profile in profiles if profile.process.sample_period_ns]
        for profile in profiles:
            self._add(sums_by_frames(profile), activity_of(profile, is_whole))
        self._notices = dict.fromkeys(notice for profile in profiles for notice in profile.paths.notices)
        self._damaged = sum(profile.damaged for profile in profiles)
        self._lost = sum(profile.process.number("lost_samples") for profile in profiles)
        self.samples = sum(int(profile.samples.count.sum()) for profile in profiles)
        self.own_samples = sum(int(profile.samples.count[profile.is_own].sum()) for profile in profiles)
        counted = [profile for profile in profiles if is_whole and not profile.process.paused_ns]
        self.used_cpu_ns = sum(_used_cpu_ns(profile.process) for profile in counted)
        self.missed_cpu_ns = sum(max(_used_cpu_ns(each.process) - int(each.samples.cpu.sum()), 0) for each in counted)
        self.is_estimated = any(profile.is_estimated for profile in profiles)

    def merge(self, later: "ProfileSums") -> None:
        if later._activity is not None:
            self._add(later.by_frames.items(), later._activity)
        self._notices |= later._notices
        self._damaged += later._damaged
        self._lost += later._lost
        self.samples += later.samples
        self.own_samples += later.own_samples
        self.used_cpu_ns += later.used_cpu_ns
        self.missed_cpu_ns += later.missed_cpu_ns
        self.is_estimated |= later.is_estimated

    def _add(self, by_frames: Iterable[tuple[tuple[Frame, ...], list[int]]], activity: dict[str, int]) -> None:
        for frames, amounts in by_frames:
            known = self.by_frames.get(frames)
            self.by_frames[frames] = list(map(add, known, amounts)) if known else amounts
        # What one process could not observe is not known of the run.
        before = dict.fromkeys(activity, 0) if self._activity is None else self._activity
        self._activity = {name: amount + activity[name] for name, amount in before.items() if name in activity}

    @property
    def activity(self) -> ActivityTimes:
        return ActivityTimes(**self._activity or {})

    @property
    def has_counters(self) -> bool:
        return self.activity.cycles is not None

    def rows(self, by: str = "function") -> list[Hotspot]:
        return list_hotspots(self.by_frames, by, has_counters=self.has_counters)

    def notices(self) -> Iterator[Notice]:
        yield from self._notices
        if self._damaged:
            yield Notice("damaged", f"{plural(self._damaged, 'damaged sample')} had to be left out")
        if self._lost:
            lost = plural(self._lost, "sample")
            yield Notice("lost_samples", f"{lost} could not be stored, so hotspots may lack their time")


class SumProfiles(ProfileSums, Sums):
    replaces = (Weigh,)

    def __init__(self, processes: Sequence[Process], first: int, results: Results, *, is_whole: bool) -> None:
        super().__init__(profiles_of(processes, results), is_whole=is_whole)
