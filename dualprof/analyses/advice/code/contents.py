"""What a stretch of serial time consists of."""

import re
from collections import Counter

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.code.page_faults import find_avoidable
from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.stretches import CodeShare, by_function
from dualprof.model import NONE, Mask
from dualprof.model.samples import Activity, Frame

_LEAST_SAMPLED_SHARE = 0.75  # if the samples explain less of the time, the rest is taken to be computation
_FIXES_BY_CALL = {
    r"qsort|std::(\w+::)*(stable_)?sort$": (
        "Sort in parallel: a part in each thread, and then merge them; or in C++ with `__gnu_parallel::sort` or "
        "`std::execution::par`."
    ),
    r"mem(set|cpy|move)|std::(\w+::)*(vector::(vector|resize|assign|operator=)|fill|copy)|gfortran_internal_\w*pack": (
        "Leave out this copy or fill where the data is overwritten anyway, or swap pointers. Otherwise do it in a "
        "parallel loop, which also places the pages near their threads."
    ),
    r"(rand|random|[dlm]rand48)$|gfortran_a?random|std::\w+(_engine|_distribution)::": (
        "Draw the numbers in a parallel loop, from a generator for each thread or block: a shared one takes a lock or "
        "races. The numbers then differ."
    ),
    r"([mc]alloc|realloc|free)$|operator (new|delete)": "Allocate once, outside the loop, and reuse the memory.",
}


@frozen
class Contents:
    """Each is a share of the time."""

    claimed: float = 0  # by the findings about input, output and page faults
    asleep: float = 0
    computing_in: tuple[CodeShare, ...] = ()
    sleeping_in: tuple[CodeShare, ...] = ()
    caller: Frame | None = None  # of the first function that computes: the loop to share out may be there

    @property
    def call(self) -> str:
        """The library function that most of the computing is."""
        return next((each.call for each in self.computing_in if each.share > 0.5), "")

    @property
    def fix_for_call(self) -> str:
        """A directive cannot be put on a library's loops."""
        return next((fix for pattern, fix in _FIXES_BY_CALL.items() if re.match(pattern, self.call)), "")


class SerialCode:
    def __init__(self, profile: Profile) -> None:
        self._profile, samples = profile, profile.samples
        is_user = profile.activity == Activity.USER
        faulting = samples.in_wall_time(find_avoidable(profile).kernel)
        self._claimed = samples.wall * (profile.activity == Activity.IO) + faulting
        self._asleep = samples.in_wall_time(samples.asleep * is_user)
        self._computing = np.maximum(samples.in_wall_time(samples.cpu * is_user) - faulting, 0)

    def between(self, previous: int, site: int, time_ns: int) -> Contents:
        samples = self._profile.samples
        if not previous and not site:  # past the timeline
            return self._of((samples.next_site == NONE) & (samples.scope == 0), time_ns)
        return self._of((samples.previous_site == previous) & (samples.next_site == site), time_ns)

    def inside(self, site: int, time_ns: int) -> Contents:
        return self._of(self._profile.is_inside([site]), time_ns)

    def _of(self, rows: Mask, time_ns: int) -> Contents:
        if not rows.any():
            return Contents()
        own = self._profile.where(rows)
        whole = max(own.samples.wall.sum(), 0 if own.is_estimated else _LEAST_SAMPLED_SHARE * time_ns, 1)
        computing, sleeping = (
            tuple(by_function((path, sums[0]) for path, sums in own.by_path(times[rows])))
            for times in (self._computing, self._asleep)
        )
        claimed, asleep = (min(float(times[rows].sum() / whole), 1) for times in (self._claimed, self._asleep))
        return Contents(claimed, asleep, computing, sleeping, _caller(own, computing[0].frame) if computing else None)


def _caller(profile: Profile, callee: Frame) -> Frame | None:
    times: Counter[Frame | None] = Counter()
    for path, (time_ns,) in profile.by_path(profile.samples.cpu):
        if path.user_frame.function == callee.function:
            outer = (each for each in reversed(path.frames) if each.line and not each.is_library)
            times[next((each for each in outer if each.function != callee.function), None)] += time_ns
    return max(times, key=times.__getitem__, default=None)
