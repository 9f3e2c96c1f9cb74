"""The efficiency breakdown that HPC centres use (POP). docs/advice.md gives the formulas."""

from collections.abc import Sequence

from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.threads.sums import RegionIdle
from dualprof.analyses.breakdown import waiting_in_regions
from dualprof.model.mpi import mpi_time


@frozen
class Efficiency:
    """Each is from 0 to 1, and `parallel` is the product of the others."""

    parallel: float
    serial: float
    load_balance: float | None  # None if no region's timeline was kept
    scheduling: float | None


def find_efficiency(studies: Sequence[Study]) -> Efficiency | None:
    """None without regions on the host. The processes' times add up."""
    with_teams = [study for study in studies if study.team]
    if not with_teams:
        return None
    wall, outside, uneven, common = map(sum, zip(*map(_idle_times, with_teams), strict=True))
    useful = wall - outside - uneven - common
    serial = _ratio(wall - outside, wall)
    if not any(study.of(RegionIdle) for study in with_teams):
        return Efficiency(_ratio(useful, wall), serial, None, None)
    balanced = wall - outside - uneven
    return Efficiency(_ratio(useful, wall), serial, _ratio(balanced, wall - outside), _ratio(useful, balanced))


def _idle_times(study: Study) -> tuple[float, float, float, float]:
    """T, S, L and C. The sums come from the exact totals; the timeline divides them."""
    split, team = study.split, study.team
    wall = study.process.duration_ns - split.paused_ns - mpi_time(study.process).alone_ns
    split = evolve(split, waiting_ns=waiting_in_regions(study.process, split))
    outside = max(wall - split.work_ns - split.waiting_ns, 0) * (1 - 1 / team)
    regions = study.of(RegionIdle)
    # The threads that a smaller team leaves out are outside the region.
    shares = [min((region.team_size or team) / team, 1) for region in regions]
    seen_time, seen_idle = sum(region.time_ns for region in regions), sum(region.mean_ns for region in regions)
    if not seen_time or not seen_idle:
        left_out = sum(region.time_ns * (1 - share) for region, share in zip(regions, shares, strict=True))
        return wall, outside + min(left_out, split.work_ns), split.waiting_ns, 0
    seen_time = max(seen_time, split.work_ns + split.waiting_ns)
    left_out = their_idle = least = 0.0
    seen_idle = max(seen_idle, split.waiting_ns)  # Waiting that the timeline does not show counts as imbalance.
    for region, share in zip(regions, shares, strict=True):
        left_out += region.time_ns * (1 - share) / seen_time
        their_idle += region.mean_ns * (1 - share) / seen_idle
        least += region.least_ns * share / seen_idle
    outside += left_out * (split.work_ns + split.waiting_ns)
    return wall, outside, (1 - their_idle - least) * split.waiting_ns, least * split.waiting_ns


def _ratio(part: float, whole: float) -> float:
    return min(max(part / whole, 0.0), 1.0) if whole > 0 else 1.0
