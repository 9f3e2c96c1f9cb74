"""What a stretch of serial time consists of."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.code.page_faults import find_avoidable
from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.stretches import CodeShare, by_function
from dualprof.model import NONE, Mask
from dualprof.model.samples import Activity

_LEAST_SAMPLED_SHARE = 0.75  # if the samples explain less of the time, the rest is taken to be computation


@frozen
class Contents:
    """Each is a share of the time."""

    claimed: float = 0  # by the findings about input, output and page faults
    asleep: float = 0
    computing_in: tuple[CodeShare, ...] = ()
    sleeping_in: tuple[CodeShare, ...] = ()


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
        return Contents(claimed, asleep, computing, sleeping)
