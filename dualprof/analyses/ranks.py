"""How far the ranks of a job differ."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from attrs import frozen

from dualprof.analyses.breakdown import Breakdown, waiting_in_regions
from dualprof.model import NONE, Column, Process, Table
from dualprof.model.context import Metric
from dualprof.model.mpi import mpi_time
from dualprof.passes import across

WALL, ACTIVE, OUTSIDE_MPI = METRICS = (
    Metric("wall", "wall time"),
    Metric("active", "time in regions and on devices"),
    Metric("outside_mpi", "time outside MPI"),
)


@frozen
class Spread:
    min_ns: int
    mean_ns: int
    max_ns: int

    @property
    def excess_ns(self) -> int:
        return self.max_ns - self.mean_ns


@frozen
class Ranks:
    count: int
    wall: Spread
    active: Spread  # in parallel regions and on devices
    slowest: int
    slowest_by: str  # "active", "wall" or "outside_mpi"
    outside_mpi: Spread | None = None  # None without MPI calls


@frozen
class Rank:
    """Its processes together. Those without a rank are one too."""

    number: int | None
    start_ns: int
    end_ns: int
    active_ns: int
    mpi_ns: int  # outside regions
    all_mpi_ns: int
    load_ns: float  # the same, with processes that run at once sharing the clock
    shares: dict[int, float]  # of the clock, by the index of each process


@frozen(eq=False)
class _Lives(Table):
    process: Column
    rank: Column
    start: Column
    end: Column
    active: Column
    mpi: Column
    mpi_in_regions: Column


def merge_ranks(processes: Sequence[Process], splits: Sequence[Breakdown]) -> list[Rank]:
    rows = [
        (
            index,
            NONE if each.rank is None else each.rank,
            each.start_ns,
            each.end_ns,
            split.work_ns + waiting_in_regions(each, split) + split.device_ns,
            (in_mpi := mpi_time(each)).alone_ns,
            in_mpi.in_regions_ns,
        )
        for index, (each, split) in enumerate(zip(processes, splits, strict=True))
    ]
    partitions = across(_merge, [_Lives(*np.array(rows).T)], lambda lives: lives.rank)
    return sorted(
        (rank for ranks in partitions for rank in ranks), key=lambda rank: NONE if rank.number is None else rank.number
    )


def _merge(lives: _Lives) -> list[Rank]:
    members = defaultdict(list)
    for row, number in enumerate(lives.rank.tolist()):
        members[number].append(row)
    processes, starts, ends, active, in_mpi, in_regions = (
        each.tolist() for each in (lives.process, lives.start, lives.end, lives.active, lives.mpi, lives.mpi_in_regions)
    )
    ranks = []
    for number, rows in members.items():
        shares = dict(zip(rows, _shares(lives[np.array(rows)]).tolist() if len(rows) > 1 else [1.0], strict=True))
        rank = Rank(
            number=None if number == NONE else number,
            start_ns=min(starts[row] for row in rows),
            end_ns=max(ends[row] for row in rows),
            active_ns=sum(active[row] for row in rows),
            mpi_ns=sum(in_mpi[row] for row in rows),
            all_mpi_ns=sum(in_mpi[row] + in_regions[row] for row in rows),
            load_ns=sum(active[row] * share for row, share in shares.items()),
            shares={processes[row]: share for row, share in shares.items()},
        )
        ranks.append(rank)
    return ranks


def _shares(lives: _Lives) -> Column:
    """For each, 1 over the mean number of processes at work during its life. A parent that only waits is not one."""
    starts, ends = lives.start, np.maximum(lives.end, lives.start + 1)
    weights = np.where(lives.active * 100 > ends - starts, 1.0, 0.0)
    times = np.append(starts, ends)
    order = np.argsort(times, kind="stable")
    running = np.cumsum(np.append(weights, -weights)[order])[:-1]
    area = np.empty(len(times))
    area[order] = np.append(0, np.cumsum(running * np.diff(times[order])))
    return 1 / ((area[len(starts) :] - area[: len(starts)]) / (ends - starts) + 1 - weights)  # type: ignore[no-any-return]


def compare_ranks(merged: Sequence[Rank]) -> Ranks | None:
    """Ranks that wait for each other all take the same wall time, so the metric that differs more decides."""
    ranks = {rank.number: rank for rank in merged if rank.number is not None}
    if len(ranks) < 2:
        return None
    times = {
        ACTIVE: {number: rank.active_ns for number, rank in ranks.items()},
        WALL: {number: rank.end_ns - rank.start_ns for number, rank in ranks.items()},
        OUTSIDE_MPI: {number: max(rank.end_ns - rank.start_ns - rank.all_mpi_ns, 0) for number, rank in ranks.items()},
    }
    spreads = (Spread(min(own.values()), round(fmean(own.values())), max(own.values())) for own in times.values())
    active, wall, outside = spreads
    # Ranks that end together differ in wall time only by when the launcher started them.
    ends, has_mpi = [rank.end_ns for rank in ranks.values()], all(rank.all_mpi_ns for rank in ranks.values())
    late_ns = min(wall.excess_ns, max(ends) - round(fmean(ends)))
    by = ACTIVE if 2 * active.excess_ns >= late_ns else WALL
    if has_mpi:  # A region's time includes the calls in it, in which the quick ranks wait.
        in_regions = any(rank.all_mpi_ns > rank.mpi_ns for rank in ranks.values())
        by = OUTSIDE_MPI if in_regions or 2 * active.excess_ns <= outside.excess_ns else ACTIVE
    slowest = max(times[by], key=times[by].__getitem__)
    return Ranks(len(ranks), wall, active, slowest, by.name, outside if has_mpi else None)
