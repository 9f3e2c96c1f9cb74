"""The kernel's time for memory that the program touches for the first time, mostly because it gave it back before."""

from collections.abc import Hashable
from typing import NamedTuple

from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.code.lines import AtLine, is_chance
from dualprof.analyses.advice.wording import Case
from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.stretches import by_function
from dualprof.correlate.paths import Purpose
from dualprof.model import Column, Site
from dualprof.model.samples import Activity
from dualprof.units import duration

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


@frozen(kw_only=True)
class PageFaults(AtLine):
    kind = "page_faults"
    is_repeated: bool = True
    # Of the whole process:
    faults: int = 0
    kernel_ns: int = 0
    freed_in: str = ""

    @classmethod
    def find(cls, study: Study) -> list["PageFaults"]:
        profile, samples = study.profile, study.profile.samples
        kernel, is_repeated = find_avoidable(profile)
        if not kernel.any():
            return []
        freeing = (samples.kernel - samples.faulting) * profile.is_for(Purpose.FREE)
        frees = by_function((path, own[0]) for path, own in profile.by_path(freeing))
        counted = samples.page_faults * (kernel > 0)
        found = cls.by_line(profile, saving_ns=samples.in_wall_time(kernel), count=counted)
        faults, kernel_ns = int(samples.page_faults.sum()), int(samples.kernel[kernel > 0].sum())
        freed_in = " and ".join(str(each.frame) for each in frees[:2] if each.share > 0.15)
        return [
            evolve(each, is_repeated=is_repeated, faults=faults, kernel_ns=kernel_ns, freed_in=freed_in)
            for each in found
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
        return (
            f"Memory is given back to the kernel and touched anew, over and over: {cost}.{freed}",
            f"Allocate the {temporaries} once, outside the loop, and reuse them; that changes results if the code "
            f"relies on fresh memory being zero. Or make malloc keep what is freed, with no rebuild: run with "
            f"`{MALLOC_SETTINGS}`.",
        )
