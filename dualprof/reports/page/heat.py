"""The thread-by-region table of waiting."""

from collections import Counter

from attrs import frozen

from dualprof.analyses.picture import Picture
from dualprof.model import Location

_MAX_REGIONS = 24


@frozen
class Region:
    path: tuple[Location, ...]  # the regions around it, and then itself
    wait_ns: int
    cells: list[tuple[int, int] | None]  # by lane, the waiting and all the time in the region


@frozen
class HeatMap:
    lanes: list[str]
    regions: list[Region]  # the most waiting first
    all_regions: int


def heat_map(picture: Picture) -> HeatMap:
    lanes = [lane for lane in picture.lanes if lane.waits]
    waits: Counter[tuple[Location, ...]] = Counter()
    for lane in lanes:
        waits.update({path: wait_ns for path, (wait_ns, _) in lane.waits.items()})
    return HeatMap(
        [", ".join(filter(None, (lane.group, lane.name))) for lane in lanes],
        [
            Region(path, wait_ns, [lane.waits.get(path) for lane in lanes])
            for path, wait_ns in waits.most_common(_MAX_REGIONS)
        ],
        len(waits),
    )
