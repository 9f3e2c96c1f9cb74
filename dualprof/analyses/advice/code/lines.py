"""What findings from samples share: they stand at a line of the user's, and not at a construct."""

from collections import defaultdict
from typing import TypeVar

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.hotspots import Profile
from dualprof.model import Column, Location, Process, Site

_MIN_SAMPLES = 5
_MIN_TIME_NS = 20_000_000
_C = TypeVar("_C", bound="AtLine")


@frozen(kw_only=True)
class AtLine(Cause):
    needs_samples = True
    site: int = 0
    at: Location

    def site_in(self, process: Process) -> Site:
        return Site(0, "openmp", self.at)

    @classmethod
    def by_line(cls: type[_C], profile: Profile, **amounts: Column) -> list[_C]:
        """Sums these columns of the samples into fields. `count` is the samples that add to the saving."""
        amounts = {"count": profile.samples.count * (amounts["saving_ns"] > 0), **amounts}
        sums: dict[Location, Column] = defaultdict(lambda: np.zeros(len(amounts), np.int64))
        for path, own in profile.by_path(*amounts.values()):
            sums[path.user_frame.location] += own
        return [cls(at=at, **dict(zip(amounts, own.tolist(), strict=True))) for at, own in sums.items()]


def is_chance(time_ns: float, process: Process) -> bool:
    """Any code is hit by a sample now and then, however short it is."""
    return time_ns < max(_MIN_SAMPLES * process.sample_period_ns, _MIN_TIME_NS)
