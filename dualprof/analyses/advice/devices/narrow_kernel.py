"""Kernels with too few gangs or teams for the device."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.devices.turns import OnDevice, Turns
from dualprof.analyses.advice.evidence import Ledger, amount
from dualprof.analyses.advice.wording import PARALLEL_RISK, Case, times
from dualprof.model import NONE, Process
from dualprof.model.offload import CUDA, SCHEDULERS, WARP, find_gpu
from dualprof.units import plural

_SHORTEST_NS = 20_000  # no width makes a kernel much shorter
_MOST_SPEED_UP = 8  # how many iterations the loop has to share out is not known


def note_narrow_kernels(turns: Turns, process: Process, ledger: Ledger) -> None:
    work = turns.work
    for number in np.unique(work.gpu[work.grid_x != NONE]).tolist():
        if not (gpu := find_gpu(process, number)):
            continue
        blocks, threads = work.grid_x * work.grid_y * work.grid_z, work.block_x * work.block_y * work.block_z
        fill = blocks * np.minimum(-(-threads // WARP) / SCHEDULERS, 1) / gpu.multiprocessors
        time = work.end - work.start
        gain = time - np.maximum(time * np.maximum(fill, 1 / _MOST_SPEED_UP), _SHORTEST_NS)
        rows = np.flatnonzero((work.gpu == number) & (work.grid_x != NONE) & (fill <= 1 / 2) & (gain > 0))
        ledger.add(
            NarrowKernel,
            site=work.site[rows],
            multiprocessors=np.full(len(rows), gpu.multiprocessors),
            count=np.ones(len(rows)),
            blocks=blocks[rows],
            threads=threads[rows],
            time_ns=time[rows],
            saving_ns=np.minimum(gain, turns.awaited)[rows],
        )


@frozen(kw_only=True)
class NarrowKernel(Cause, OnDevice):
    kind = "narrow_kernel"
    multiprocessors: int
    blocks: int = amount()
    threads: int = amount()
    time_ns: int = amount()

    def describe(self, case: Case) -> tuple[str, str]:
        unit = "block" if case.site.model == CUDA else "gang" if case.is_openacc else "team"
        blocks, threads = (round(each / max(self.count, 1)) for each in (self.blocks, self.threads))
        return (
            f"This kernel{f' ({case.site.name})' * (case.site.model == CUDA)} runs {times(self.count)} for "
            f"{case.each(self.time_ns)} with {plural(blocks, unit)} of {plural(threads, 'thread')}, on a GPU of "
            f"{self.multiprocessors} multiprocessors. The saving is that of filling them, or of a kernel "
            f"{_MOST_SPEED_UP} times as fast if that is less.",
            self._fix(case),
        )

    def _fix(self, case: Case) -> str:
        if case.site.model == CUDA:
            return (
                "Launch more blocks. If the kernel is a library's, give it a larger problem, as its batched routines "
                "do, or run several on streams of their own."
            )
        reorders = "It reorders floating-point reductions."
        if limits := [f"`{name}`" for name in ("num_gangs", "num_teams") if case.has(name)]:
            return f"Drop {limits[0]}, or raise it to several times {self.multiprocessors}. {reorders}"
        wide = case.directive("target teams distribute parallel for", "parallel loop gang vector")
        return (
            f"Spread the loop with {wide}. If it has few iterations, add `collapse` to take in the loops inside it. "
            f"{PARALLEL_RISK}"
        )
