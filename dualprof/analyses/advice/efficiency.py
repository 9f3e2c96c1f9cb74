"""The efficiency breakdown that HPC centres use (POP). docs/advice.md gives the formulas."""

from collections.abc import Sequence
from itertools import starmap
from statistics import fmean

from attrs import evolve, frozen

from dualprof.analyses.advice.outline import Outline
from dualprof.analyses.breakdown import waiting_in_regions
from dualprof.analyses.mpi import Communication
from dualprof.model.mpi import mpi_time


@frozen
class Efficiency:
    """Each is from 0 to 1, and `parallel` is the product of `mpi` and the three after it."""

    parallel: float
    serial: float
    load_balance: float | None  # None if no region's timeline was kept
    scheduling: float | None
    mpi: float | None = None  # the product of the next two; None without MPI
    mpi_load_balance: float | None = None
    mpi_communication: float | None = None  # the product of the next two, which need the whole job's timeline
    mpi_serialisation: float | None = None
    mpi_transfer: float | None = None


def find_efficiency(outlines: Sequence[Outline], communication: Communication | None = None) -> Efficiency | None:
    if not communication:
        return _of_threads([(own, _outside_mpi(own, own.process.duration_ns)) for own in outlines if own.team])
    members, graph = communication.matched.job.members, communication.graph
    lives = [(outlines[member.index], member.ended_ns - member.began_ns) for member in members]
    ranks = [(own, _outside_mpi(own, life_ns)) for own, life_ns in lives]
    threads = _of_threads([rank for rank in ranks if rank[0].team]) or Efficiency(1.0, 1.0, 1.0, 1.0)
    most = max(outside_ns for _, outside_ns in ranks)
    whole = max(most, *(life_ns - own.split.paused_ns for own, life_ns in lives))
    balance, talking = _ratio(fmean(outside_ns for _, outside_ns in ranks), most), _ratio(most, whole)
    found = evolve(threads, mpi=balance * talking, mpi_load_balance=balance, mpi_communication=talking)
    if graph and graph.is_whole and len(members) == members[0].size:
        ideal = min(max(whole - graph.gain_on_ideal_network(), most), whole)
        found = evolve(found, mpi_serialisation=_ratio(most, ideal), mpi_transfer=_ratio(ideal, whole))
    return evolve(found, parallel=threads.parallel * balance * talking)


def _outside_mpi(own: Outline, life_ns: int) -> int:
    """N. Regions before MPI_Init or after MPI_Finalize lengthen it."""
    time, split = mpi_time(own.process), own.split
    in_regions = split.work_ns + waiting_in_regions(own.process, split) - time.in_regions_ns
    return max(life_ns - split.paused_ns - time.calls_ns, in_regions, 0)


def _of_threads(with_teams: Sequence[tuple[Outline, int]]) -> Efficiency | None:
    """None without regions on the host. The processes' times add up."""
    if not with_teams:
        return None
    wall, outside, uneven, common = map(sum, zip(*starmap(_idle_times, with_teams), strict=True))
    useful = wall - outside - uneven - common
    serial = _ratio(wall - outside, wall)
    if not any(own.idle for own, _ in with_teams):
        return Efficiency(_ratio(useful, wall), serial, None, None)
    balanced = wall - outside - uneven
    return Efficiency(_ratio(useful, wall), serial, _ratio(balanced, wall - outside), _ratio(useful, balanced))


def _idle_times(own: Outline, wall: int) -> tuple[float, float, float, float]:
    """T, S, L and C. The sums come from the exact totals; the timeline divides them."""
    # While the primary thread is in MPI, its team's waiting is a loss of MPI's.
    waiting_ns = waiting_in_regions(own.process, own.split) - mpi_time(own.process).in_regions_ns
    split = evolve(own.split, waiting_ns=max(waiting_ns, 0), work_ns=own.split.work_ns + min(waiting_ns, 0))
    team = own.team
    outside = max(wall - split.work_ns - split.waiting_ns, 0) * (1 - 1 / team)
    regions = own.idle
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
