"""The kernel's time for memory that the program touches for the first time, mostly because it gave it back before."""

from collections.abc import Hashable
from typing import NamedTuple

from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.code.lines import AtLine, is_chance
from dualprof.analyses.advice.wording import Case
from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.stretches import by_function
from dualprof.correlate.paths import CallPath, Purpose
from dualprof.model import Column, Kind, Location, Site
from dualprof.model.samples import Activity
from dualprof.units import duration

_UNMAPPING = ("munmap", "madvise", "malloc_trim")
_LEAST_NAMED_SHARE = 0.15
MALLOC_SETTINGS = "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=17179869184"
_LEAST_REPEATED_SHARE = 0.4
_LEAST_RELEASE_SHARE = 0.02  # of the time in faults; giving the pages back takes about a tenth
_SLOWEST_FAULT_NS = 10_000  # so one that takes longer has cleared several pages
_HUGE_FAULT_NS, _CLEARING_A_PAGE_NS = 20_000, 1000
# Memory that is touched only once is a program's normal start, unless it takes this much.
_NOTABLE_SHARE, _NOTABLE_NS = 0.15, 250_000_000
_HUGE_PAGE_GAIN = 0.7


class Avoidable(NamedTuple):
    kernel: Column  # of each sample
    is_repeated: bool


def find_avoidable(profile: Profile) -> Avoidable:
    samples, process = profile.samples, profile.process
    faulting = samples.faulting * (profile.activity == Activity.USER)
    mapping = (samples.kernel - samples.faulting) * profile.is_for(Purpose.FREE, Purpose.ALLOCATE)
    time_ns, faults = int(faulting.sum()), max(int(samples.page_faults.sum()), 1)
    if is_chance(time_ns, process):
        return Avoidable(faulting * 0, is_repeated=False)
    has_huge_pages = time_ns > _HUGE_FAULT_NS * faults
    pages = max(faults, time_ns // (_CLEARING_A_PAGE_NS if has_huge_pages else _SLOWEST_FAULT_NS))
    if peak := process.number("peak_pages"):
        repeated = 1 - peak / pages
    else:  # It has not exited.
        repeated = float(mapping.sum() > _LEAST_RELEASE_SHARE * time_ns)
    if repeated >= _LEAST_REPEATED_SHARE:
        return Avoidable((faulting + mapping) * repeated, is_repeated=True)
    is_notable = samples.in_wall_time(faulting).sum() > max(_NOTABLE_SHARE * process.duration_ns, _NOTABLE_NS)
    return Avoidable(faulting * _HUGE_PAGE_GAIN * (is_notable and not has_huge_pages), is_repeated=False)


def _owners(freeing: Profile, profile: Profile) -> str:
    """The lines that free it. A function that does nothing else is a wrapper, so its caller counts."""
    others = profile.where(~profile.is_for(Purpose.FREE, Purpose.ALLOCATE))
    working = {frame.function for path, _ in others.by_path(others.samples.cpu) for frame in path.frames}

    def owner(path: CallPath) -> CallPath:
        depth = max((at for at, frame in enumerate(path.frames, 1) if frame.function in working), default=None)
        return evolve(path, frames=path.frames[:depth])

    frees = by_function((owner(path), own[0]) for path, own in freeing.by_path(freeing.samples.kernel))
    return " and ".join(str(each.frame) for each in frees[:2] if each.share > _LEAST_NAMED_SHARE)


def _settings(freeing: Profile) -> str:
    """None helps if the program unmaps the memory itself. Only the first thread's arena can grow without bound."""
    kernel = freeing.samples.kernel
    if 2 * kernel[freeing.has_path(lambda path: path.leaf.function in _UNMAPPING)].sum() > kernel.sum():
        return ""
    kinds = (Kind.PARALLEL, Kind.TEAMS)
    in_teams = freeing.is_inside([number for number, site in freeing.process.sites.items() if site.kind in kinds])
    return MALLOC_SETTINGS + " MALLOC_ARENA_MAX=1" * bool(2 * kernel[in_teams].sum() > kernel.sum())


@frozen(kw_only=True)
class PageFaults(AtLine):
    kind = "page_faults"
    is_repeated: bool = True
    # Of the whole process:
    faults: int = 0
    kernel_ns: int = 0
    freed_in: str = ""
    settings: str = ""  # with which malloc would keep it

    @classmethod
    def find(cls, study: Study) -> list["PageFaults"]:
        """At the costliest line of each function that touches the memory. They share the cost of giving it back."""
        profile, samples = study.profile, study.profile.samples
        kernel, is_repeated = find_avoidable(profile)
        if not kernel.any():
            return []
        saving = samples.in_wall_time(kernel)
        touching = saving * (samples.faulting > 0)
        freeing = profile.where(profile.is_for(Purpose.FREE) & (samples.kernel > samples.faulting))
        whole = cls(
            at=Location(),
            is_repeated=is_repeated,
            faults=int(samples.page_faults.sum()),
            kernel_ns=int(samples.kernel[kernel > 0].sum()),
            freed_in=_owners(freeing, profile),
            settings=_settings(freeing),
        )
        return [
            evolve(
                whole,
                at=each.frame.location,
                saving_ns=round(each.share * saving.sum()),
                count=round(each.share * whole.faults),
            )
            for each in by_function((path, own[0]) for path, own in profile.by_path(touching))
        ]

    def shared_fix(self, site: Site) -> Hashable:
        return self.is_repeated

    def describe(self, case: Case) -> tuple[str, str]:
        cost = f"{self.faults:,} page faults take {duration(self.kernel_ns)} of the threads' time in the kernel"
        if not self.is_repeated:
            return (
                f"Memory is touched for the first time, a small page at a time: {cost}.",
                "Use huge pages: run with GLIBC_TUNABLES=glibc.malloc.hugetlb=1 (glibc 2.35 and later), or call "
                "`madvise(p, n, MADV_HUGEPAGE)` on the large arrays. Touch them first in the threads that use them. "
                "Neither changes results, but huge pages take more memory for an array that is used sparsely.",
            )
        freed = f" It is given back in {self.freed_in}." if self.freed_in else ""
        temporaries = "temporary and automatic arrays" if case.is_fortran else "large temporaries"
        keep = f" Or make malloc keep what is freed, with no rebuild: run with `{self.settings}`." * bool(self.settings)
        return (
            f"Memory is given back to the kernel and touched anew, over and over: {cost}.{freed}",
            f"Allocate the {temporaries} once, outside the loop, and reuse them; that changes results if the code "
            f"relies on fresh memory being zero.{keep}",
        )
