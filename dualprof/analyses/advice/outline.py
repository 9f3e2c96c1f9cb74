"""What is left of a process's study once its causes are found. Its size does not grow with the program's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add

from attrs import frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.data.moves import Judged
from dualprof.analyses.advice.devices.launches import LaunchCost, launch_costs
from dualprof.analyses.advice.search import Found
from dualprof.analyses.advice.threads.small_regions import split_phases
from dualprof.analyses.advice.threads.sums import RegionIdle, RegionTime
from dualprof.analyses.binding import TeamSizes
from dualprof.analyses.breakdown import Breakdown
from dualprof.analyses.hotspots import Profile, Weights, profile_of
from dualprof.model import Process

_NO_PROCESS = Process()


@frozen
class Outline:
    split: Breakdown
    until_ns: int | None
    limited: bool
    team: int
    threads: int
    teams: TeamSizes
    has_timeline: bool
    idle: Sequence[RegionIdle]  # one for each size of team
    delay_ns: int  # of threads that started or left barriers late
    doubt: LaunchCost | None  # the largest that may be a wait for unseen work
    # The client adds these.
    process: Process = _NO_PROCESS
    weights: Weights | None = None  # only where a finding's words may need its samples

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.process, self.weights)


def outline_of(study: Study, found: Found) -> Outline:
    by_size = defaultdict(list)
    for region in study.of(RegionIdle):
        by_size[region.team_size].append(region)
    doubts = (cost for cost in launch_costs(study) if cost.is_doubtful)
    return Outline(
        split=study.split,
        until_ns=study.until_ns,
        limited=found.limited,
        team=study.team,
        threads=study.threads,
        teams=found.teams,
        has_timeline=bool(study.of(RegionTime) or study.of(Judged)),
        idle=[reduce(add, regions) for regions in by_size.values()],
        delay_ns=split_phases(study).delay_ns,
        doubt=max(doubts, key=lambda cost: cost.fused_ns, default=None),
    )
