"""The thread-by-region table of waiting."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from attrs import frozen

from dualprof.analyses.breakdown import waiting_in_regions
from dualprof.analyses.picture import Picture
from dualprof.analyses.summary import Summary
from dualprof.model import Location, Process

_MAX_REGIONS = 24


@frozen
class Region:
    path: tuple[Location, ...]  # the regions around it, and then itself
    wall_ns: int  # its part of the wall time's waiting
    wait_ns: int  # summed over threads
    cells: list[tuple[int, int] | None]  # by lane, the waiting and all the time in the region


@frozen
class HeatMap:
    lanes: list[str]
    regions: list[Region]  # the most waiting first
    others: list[Region]  # those past the table's length, without cells
    mpi_ns: int  # of the wall time's waiting, the MPI calls outside regions
    rest_ns: int  # of the wall time's waiting, what is in no span that waits


def heat_map(picture: Picture, processes: Sequence[Process], summary: Summary) -> HeatMap:
    lanes = [lane for lane in picture.lanes if lane.waits]
    waits: Counter[tuple[Location, ...]] = Counter()
    for lane in lanes:
        waits.update({path: wait_ns for path, (wait_ns, _) in lane.waits.items()})
    (walls, mpi_ns), ranked = _parts_of_wall_time(picture, processes, summary), waits.most_common()
    regions = [
        Region(path, round(walls[path]), wait_ns, [lane.waits.get(path) for lane in lanes if row < _MAX_REGIONS])
        for row, (path, wait_ns) in enumerate(ranked)
    ]
    return HeatMap(
        [", ".join(filter(None, (lane.group, lane.name))) for lane in lanes],
        regions[:_MAX_REGIONS],
        regions[_MAX_REGIONS:],
        mpi_ns,
        max(summary.breakdown.waiting_ns - mpi_ns - sum(region.wall_ns for region in regions), 0),
    )


def _parts_of_wall_time(
    picture: Picture, processes: Sequence[Process], summary: Summary
) -> tuple[dict[tuple[Location, ...], float], int]:
    """The split of wall time scales each process's waiting, so that what happens at once counts once."""
    splits = [each.breakdown for each in summary.processes]
    own, all_ns = list(map(waiting_in_regions, processes, splits)), sum(split.waiting_ns for split in splits)
    of_the_run = summary.breakdown.waiting_ns / max(all_ns, 1)
    parts: dict[tuple[Location, ...], float] = defaultdict(float)
    for process, waiting_ns, waits in zip(processes, own, picture.waits, strict=True):
        scale = of_the_run * waiting_ns / max(process.waiting_ns, waits.total(), 1)
        for path, wait_ns in waits.items():
            parts[path] += wait_ns * scale
    return parts, round(of_the_run * (all_ns - sum(own)))
