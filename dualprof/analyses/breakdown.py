"""The wall time, split into serial, parallel work, waiting and device."""

from collections.abc import Sequence

import numpy as np
from attrs import fields_dict, frozen

from dualprof.correlate import Window
from dualprof.model import DEVICE_KINDS, NONE, Kind, Process, among
from dualprof.model.intervals import Coverage
from dualprof.model.mpi import mpi_time
from dualprof.model.rows import select
from dualprof.passes import Pass


@frozen
class Breakdown:
    """These add up to the wall time. Inside a region, each is the mean over its threads."""

    serial_ns: int
    work_ns: int
    waiting_ns: int  # for other threads, or in an MPI call
    device_ns: int  # the host is in a kernel, copy, allocation or device wait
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
        self.is_done = process.active_threads <= 1

    def add(self, window: Window) -> None:
        spans = select(window.spans, (Kind.PARALLEL, Kind.TEAMS, *DEVICE_KINDS))
        spans = spans[spans.region == NONE]
        for coverage, own in ((self._all, spans), (self._regions, spans[~among(spans.kind, DEVICE_KINDS)])):
            coverage.add(own.start, own.end)

    def finish(self) -> Overlap:
        regions = self._regions
        return Overlap(
            self._all.total_ns, self._all.summed_ns, regions.total_ns / regions.summed_ns if regions.summed_ns else 1
        )


def split_process(process: Process, overlap: Overlap | None = None) -> Breakdown:
    if not process.totals and any(notice.code == "totals_lost" for notice in process.notices):
        return Breakdown(0, 0, 0, 0, 0, unobserved_ns=process.duration_ns)
    active = max(process.active_ns, 0)
    if overlap and overlap.summed_ns:
        is_whole = process.timeline_end_ns is None
        active = overlap.covered_ns if is_whole else round(active * overlap.covered_ns / overlap.summed_ns)
    active = min(active, process.duration_ns)
    scale = active / process.active_ns if process.active_ns > 0 else 0
    device = min(max(round(process.device_ns * scale), 0), active)
    waiting = min(max(round(process.waiting_ns * scale), 0), active - device)
    paused = min(max(process.paused_ns, 0), process.duration_ns - active)
    in_mpi = min(mpi_time(process).alone_ns, process.duration_ns - active - paused)
    serial = process.duration_ns - active - paused - in_mpi
    return Breakdown(serial, active - waiting - device, waiting + in_mpi, device, paused)


def waiting_in_regions(process: Process, split: Breakdown) -> int:
    return max(split.waiting_ns - mpi_time(process).alone_ns, 0)


def split_run(processes: Sequence[Process], parts: Sequence[Breakdown]) -> Breakdown:
    """The processes' shares, weighted by their lengths. Time in which none ran is serial."""
    lives, wall_ns = Coverage(), max((process.end_ns for process in processes), default=0)
    lives.add(np.array([process.start_ns for process in processes]), np.array([each.end_ns for each in processes]))
    sums = {name: sum(getattr(part, name) for part in parts) for name in fields_dict(Breakdown)}
    whole = max(sum(sums.values()), 1)
    shares = {name: value * lives.total_ns // whole for name, value in sums.items() if name != "serial_ns"}
    return Breakdown(serial_ns=wall_ns - sum(shares.values()), **shares)
