"""The wall time, split into serial, parallel work, waiting and device."""

from collections.abc import Sequence

import numpy as np
from attrs import fields_dict, frozen

from dualprof.correlate import Window
from dualprof.model import DEVICE_KINDS, NONE, Kind, Process, among
from dualprof.model.intervals import Coverage
from dualprof.model.mpi import mpi_time
from dualprof.model.offload import CONSTRUCT_KINDS, offloaded_sites, runtime_share
from dualprof.model.rows import select
from dualprof.passes import Pass

_REGIONS = (Kind.PARALLEL, Kind.TEAMS)


@frozen
class Breakdown:
    """These add up to the wall time. Inside a region, each is the mean over its threads."""

    serial_ns: int
    work_ns: int
    waiting_ns: int  # for other threads, or in an MPI call
    device_ns: int  # the host is in a device construct, or in a kernel, copy, allocation or device wait outside one
    paused_ns: int
    unobserved_ns: int = 0  # of processes that found no room for any totals


@frozen
class Overlap:
    """What is left when simultaneous regions and device calls of different threads count once."""

    covered_ns: int = 0
    summed_ns: int = 0
    region_share: float = 1  # the same ratio for regions alone


class Concurrency(Pass[Overlap]):
    stored_as = Overlap

    def __init__(self, process: Process) -> None:
        self._all, self._regions = Coverage(), Coverage()
        self._offloaded = offloaded_sites(process)
        self.is_done = process.active_threads <= 1

    def add(self, window: Window) -> None:
        spans = select(window.spans, (*_REGIONS, *CONSTRUCT_KINDS, *DEVICE_KINDS))
        spans = spans[
            (spans.region == NONE) & (~among(spans.kind, CONSTRUCT_KINDS) | np.isin(spans.site, self._offloaded))
        ]
        if self._offloaded:
            around = window.with_open(CONSTRUCT_KINDS)
            spans = spans[~np.isin(spans.parent, around.id[np.isin(around.site, self._offloaded)])]
        for coverage, own in ((self._all, spans), (self._regions, spans[among(spans.kind, _REGIONS)])):
            coverage.add(own.start, own.end)

    def finish(self) -> Overlap:
        regions = self._regions
        return Overlap(
            self._all.total_ns, self._all.summed_ns, regions.total_ns / regions.summed_ns if regions.summed_ns else 1
        )


def split_process(process: Process, overlap: Overlap | None = None) -> Breakdown:
    if not process.totals and any(notice.code == "totals_lost" for notice in process.notices):
        return Breakdown(0, 0, 0, 0, 0, unobserved_ns=process.duration_ns)
    runtime = runtime_share(process)
    active = summed = max(process.active_ns, 0) + runtime.alone_ns
    if overlap and overlap.summed_ns:
        is_whole = process.timeline_end_ns is None
        active = overlap.covered_ns if is_whole else round(active * overlap.covered_ns / overlap.summed_ns)
    active = min(active, process.duration_ns)
    scale = active / summed if summed else 0
    device = min(max(round((process.device_ns + runtime.total_ns) * scale), 0), active)
    waiting = min(max(round(process.waiting_ns * scale), 0), active - device)
    paused = min(max(process.paused_ns, 0), process.duration_ns - active)
    in_mpi = min(mpi_time(process).alone_ns, process.duration_ns - active - paused)
    serial = process.duration_ns - active - paused - in_mpi
    return Breakdown(serial, active - waiting - device, waiting + in_mpi, device, paused)


def waiting_in_regions(process: Process, split: Breakdown) -> int:
    return max(split.waiting_ns - mpi_time(process).alone_ns, 0)


def runtime_part(processes: Sequence[Process], device_ns: int) -> int:
    """How much of a run's device time is the runtime's own, around the operations of its constructs."""
    runtime_ns = sum(runtime_share(process).total_ns for process in processes)
    return device_ns * runtime_ns // max(runtime_ns + sum(process.device_ns for process in processes), 1)


def split_run(processes: Sequence[Process], parts: Sequence[Breakdown]) -> Breakdown:
    """The processes' shares, weighted by their lengths. Time in which none ran is serial."""
    lives, wall_ns = Coverage(), max((process.end_ns for process in processes), default=0)
    lives.add(np.array([process.start_ns for process in processes]), np.array([each.end_ns for each in processes]))
    sums = {name: sum(getattr(part, name) for part in parts) for name in fields_dict(Breakdown)}
    whole = max(sum(sums.values()), 1)
    shares = {name: value * lives.total_ns // whole for name, value in sums.items() if name != "serial_ns"}
    return Breakdown(serial_ns=wall_ns - sum(shares.values()), **shares)
