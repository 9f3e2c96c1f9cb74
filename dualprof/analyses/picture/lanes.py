"""Shares a page's room among a run's processes, and gathers their lanes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.mpi.matched import Matched
from dualprof.analyses.picture.bars import Bars
from dualprof.analyses.picture.messages import AS_RECORDED, Arrows, Clocks, list_arrows
from dualprof.analyses.picture.strips import Plan, Strip, Strips
from dualprof.analyses.picture.waits import Path
from dualprof.model import WORK_KINDS, Column, Location, Process, Recording, Site

MAX_BARS = 200_000
MAX_LANES = 256  # of threads; devices may have as many again
_MAX_STREAMS = 16
_ALL_BINS = 256 * 1024  # over all lanes
_MAX_BINS = 64 * 1024
_MIN_BINS = 512

Waits = dict[tuple[Location, ...], tuple[int, int]]
"""By a region and those around it, outermost first: the waiting and all the time in it. () is outside any."""


@frozen(eq=False)
class Lane:
    """A thread, a device's stream, or the mean of several."""

    group: str  # its processes; empty if the run has only one
    name: str
    detail: str
    is_device: bool
    shares: Column  # by State and bin
    omitted: Column  # by bin, whether a span starts there that `bars` lacks
    bars: Bars  # by row and then by start; `site` is an index into Picture.sites
    shortest_ns: int | None  # `bars` has every span that is longer; None for a mean, which has no bars
    waits: Waits
    processes: range = range(0)  # their indices


@frozen(eq=False)
class Picture:
    start_ns: int
    end_ns: int
    bins: int
    lanes: tuple[Lane, ...]
    sites: tuple[Site, ...]
    unplaced: int  # kernels and copies whose time is not observable
    waits: tuple[Counter[tuple[Location, ...]], ...]  # for each process, the regions' waiting as parts of its wall time
    is_part: bool
    arrows: Arrows
    messages: int  # in its stretch, with those that `arrows` lacks


def plan_picture(recording: Recording, start_ns: int, end_ns: int, clocks: Clocks = AS_RECORDED) -> Plan:
    """For the pass Draw. The picture ends where the timeline does, if that is before `end_ns`."""
    processes = recording.processes
    last_ns = max(clocks.moment(each, each.timeline_until_ns) for each in processes)
    end_ns, is_part = (
        min(end_ns, last_ns if last_ns > start_ns else recording.wall_ns),
        start_ns > 0 or end_ns < last_ns,
    )
    thread_lanes = max(MAX_LANES // len(processes), 1)
    device_lanes = min(thread_lanes, _MAX_STREAMS)
    lanes = sum(min(len(each.threads), thread_lanes) + device_lanes * each.has(*WORK_KINDS) for each in processes)
    bins = min(max(_ALL_BINS // max(lanes, 1), _MIN_BINS), _MAX_BINS)
    events = max(sum(process.timeline_events for process in processes), 1)
    spans_per_event = (len(processes) <= MAX_LANES) * MAX_BARS / events
    return Plan(start_ns, end_ns, bins, thread_lanes, device_lanes, spans_per_event, clocks, is_part)


def assemble(
    processes: Sequence[Process], plan: Plan, drawn: Sequence[Strips], matched: Matched | None = None
) -> Picture:
    together = -(-len(processes) // MAX_LANES)
    sites: dict[Site, int] = {}
    lanes: list[Lane] = []
    for first in range(0, len(processes), together):
        members, own = processes[first : first + together], drawn[first : first + together]
        if together == 1:
            group = members[0].label if len(processes) > 1 else ""
            added = [_lane(group, strip, members[0], sites) for strip in own[0].strips]
        else:
            added = list(_mean_lanes(members, own))
        lanes += [evolve(lane, processes=range(first, first + len(members))) for lane in added]
    unplaced, waits = sum(each.unplaced for each in drawn), tuple(map(_waits_on_the_clock, processes, drawn))
    arrows, messages = list_arrows(matched, plan.start_ns, plan.end_ns) if matched else (Arrows.empty(), 0)
    rest = (unplaced, waits, plan.is_part, arrows, messages)
    return Picture(plan.start_ns, plan.end_ns, plan.bins, tuple(lanes), tuple(sites), *rest)


def _located(process: Process, sites: Path) -> tuple[Location, ...]:
    return tuple(dict.fromkeys(process.site(site).users_location for site in sites))  # A recursion is one row.


def _waits_on_the_clock(process: Process, drawn: Strips) -> Counter[tuple[Location, ...]]:
    sums: Counter[tuple[Location, ...]] = Counter()
    for sites, wait_ns in drawn.waits.items():
        sums[_located(process, sites)] += wait_ns
    return sums


def _waits(strips: Sequence[tuple[Strip, Process]]) -> Waits:
    sums: Waits = defaultdict(lambda: (0, 0))
    for strip, process in strips:
        for sites, (wait_ns, time_ns) in strip.waits.items():
            path = _located(process, sites)
            sums[path] = sums[path][0] + wait_ns, sums[path][1] + time_ns
    return dict(sums)


def _lane(group: str, strip: Strip, process: Process, sites: dict[Site, int]) -> Lane:
    keys, which = np.unique(strip.bars.site, return_inverse=True)
    indices = np.array([sites.setdefault(process.site(key), len(sites)) for key in keys.tolist()], np.int64)
    bars = evolve(strip.bars, site=indices[which])
    names, waits = (group, strip.name, strip.detail), _waits([(strip, process)])
    return Lane(*names, not strip.members, strip.shares, strip.omitted, bars, strip.shortest_ns, waits)


def _mean_lanes(processes: Sequence[Process], drawn: Sequence[Strips]) -> Iterator[Lane]:
    first, last = processes[0], processes[-1]
    group = first.label if first is last else f"{first.label} to {last.label.split()[-1]}"
    strips = [(strip, process) for own, process in zip(drawn, processes, strict=True) for strip in own.strips]
    for name, is_device in (("threads", False), ("devices", True)):
        if chosen := [(strip, process) for strip, process in strips if (not strip.members) == is_device]:
            weights = [max(strip.members, 1) for strip, _ in chosen]
            shares = np.rint(np.average([strip.shares for strip, _ in chosen], 0, weights)).astype(np.uint8)
            detail = f"the mean of {sum(weights):,}"
            omitted = np.zeros(shares.shape[1], bool)
            yield Lane(group, name, detail, is_device, shares, omitted, Bars.empty(), None, _waits(chosen))
