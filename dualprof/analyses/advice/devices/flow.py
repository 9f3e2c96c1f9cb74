"""Sets the GPU's own times beside the host's: when the GPU stood idle, and which of its work the host waited for."""

import numpy as np

from dualprof.analyses.advice.devices.device_idle import HostGaps
from dualprof.analyses.advice.devices.launches import Launches
from dualprof.analyses.advice.devices.narrow_kernel import note_narrow_kernels
from dualprof.analyses.advice.devices.pageable_transfer import HostBuffers
from dualprof.analyses.advice.devices.turns import Timed, Turns
from dualprof.analyses.advice.evidence import Ledger
from dualprof.correlate import Window
from dualprof.model import DEVICE_KINDS, Column, Kind, Operations, Process, Timing, among
from dualprof.model.intervals import Coverage
from dualprof.model.offload import CONSTRUCT_KINDS, CUDA, offloaded_sites
from dualprof.model.rows import select

_SHARED = (Kind.PARALLEL, Kind.MPI)  # Other findings are about what is lost in these.
_MAX_BLIND_SPOTS = 1 << 18


class Flow:
    """The GPUs of one process count as one, which is idle when all of them are."""

    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._process, self._ledger = process, ledger
        self._offloaded = offloaded_sites(process)
        self._cuda_sites = [number for number, site in process.sites.items() if site.model == CUDA]
        self._in_runtime, self._in_runtime_or_team, self._blocked = Coverage(), Coverage(), Coverage()
        self._blind_spots: Column = np.zeros(0, np.int64)
        self._last = Operations.empty()  # the work that has ended latest so far
        self._buffers, self._gaps = HostBuffers(ledger), HostGaps(process, ledger)

    def add(self, window: Window) -> None:
        self._follow_host(window)
        operations = window.operations
        # What ran in a pause, or has no record, may fill a gap.
        unknown = operations.call_start[operations.is_work & (operations.timing != Timing.DEVICE)]
        switches = select(window.instants, (Kind.PAUSE, Kind.RESUME)).start
        self._blind_spots = np.sort(np.concatenate([self._blind_spots, unknown, switches]))[-_MAX_BLIND_SPOTS:]
        work = operations[operations.timing == Timing.DEVICE]
        if not len(work):
            return
        turns = self._turns(work[np.argsort(work.start, kind="stable")])
        self._ledger.add(Timed, site=turns.work.site, count=np.ones(len(work)))
        self._note_launches(turns)
        self._gaps.note(turns)
        note_narrow_kernels(turns, self._process, self._ledger)
        self._buffers.note_copies(turns)

    def _follow_host(self, window: Window) -> None:
        spans = window.with_open((*_SHARED, *CONSTRUCT_KINDS, *DEVICE_KINDS))
        end, is_team = np.minimum(spans.end, window.end_ns), among(spans.kind, _SHARED)
        in_runtime = among(spans.kind, DEVICE_KINDS) | np.isin(spans.site, self._offloaded)
        for coverage, chosen in (
            (self._in_runtime, in_runtime),
            (self._in_runtime_or_team, in_runtime | is_team),
            (self._blocked, among(spans.kind, (Kind.KERNEL, Kind.WAIT))),
        ):
            coverage.add(spans.start[chosen], end[chosen])

    def _turns(self, work: Operations) -> Turns:
        both = Operations.join([self._last if len(self._last) else work[:1], work])
        reach = np.maximum.accumulate(both.end)
        latest = np.maximum.accumulate(np.where(both.end == reach, np.arange(len(both)), 0))
        before, self._last = both[latest[:-1]], both[latest[-1:]]
        since = np.minimum(reach[:-1], work.start)
        blind = np.searchsorted(self._blind_spots, [np.minimum(before.call_start, since), work.start])
        since = np.where((blind[0] < blind[1]) | (since < self._in_runtime.kept_since), work.start, since)
        idle = work.start - since
        return Turns(
            work=work,
            before=before,
            idle=idle,
            host=idle - self._in_runtime.within(since, work.start),
            serial=idle - self._in_runtime_or_team.within(since, work.start),
            awaited=np.minimum(_time_alone(work), self._in_runtime.within(work.start, work.end)),
        )

    def _note_launches(self, turns: Turns) -> None:
        """A kernel can neither be fused with a library's work, nor put on its queue by a clause."""
        work, before, in_runtime = turns.work, turns.before, turns.idle - turns.host
        of_directives = ~np.isin(work.site, self._cuda_sites) & ~np.isin(before.site, self._cuda_sites)
        is_own, was_own = (of_directives & among(each.kind, (Kind.KERNEL,)) for each in (work, before))
        self._ledger.add(Launches, site=work.site[is_own], idle_ns=in_runtime[is_own])
        is_other = was_own & (before.site != work.site)
        self._ledger.add(Launches, site=before.site[is_other], idle_ns=in_runtime[is_other])
        # Only between two kernels does the host surely not need a result.
        pairs = is_own & was_own & (turns.idle > 0)
        blocked = self._blocked.within(before.call_start[pairs], np.maximum(work.call_start, before.call_start)[pairs])
        hidden = np.minimum(in_runtime[pairs], np.maximum(blocked - Launches.CALL_NS, 0))
        self._ledger.add(Launches, site=before.site[pairs], count=hidden > 0, hidden_ns=hidden)


def _time_alone(work: Operations) -> Column:
    """For each, how long nothing else ran beside it."""
    times = np.append(work.start, work.end)
    order = np.argsort(times, kind="stable")
    running = np.cumsum(np.where(order < len(work), 1, -1))[:-1]
    alone = np.empty(len(times), np.int64)
    alone[order] = np.append(0, np.cumsum((running == 1) * np.diff(times[order])))
    return alone[len(work) :] - alone[: len(work)]
