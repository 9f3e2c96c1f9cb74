"""Samples, summed in steps of time that are as fine as a page has room for."""

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.hotspots.weighing import WeighEach, Weighed
from dualprof.analyses.picture.messages import Clocks
from dualprof.correlate import Window
from dualprof.model import Column, Process, Table
from dualprof.model.rows import mixed
from dualprof.passes import Pass

_STEP_BITS = 16


@frozen(eq=False)
class Cells(Table):
    context: Column
    step: Column  # of 2 ** shift nanoseconds, from the run's start
    cpu: Column
    kernel: Column  # the part of `cpu` in the kernel
    idle: Column

    def merged(self) -> "Cells":
        """One row for each context and step, in their order."""
        keys, which = np.unique(self.context.astype(np.int64) << _STEP_BITS | self.step, return_inverse=True)
        sums = (np.bincount(which, each, len(keys)) for each in (self.cpu, self.kernel, self.idle))
        return Cells(keys >> _STEP_BITS, keys & (1 << _STEP_BITS) - 1, *sums)

    def coarser(self, bits: int) -> "Cells":
        return evolve(self, step=self.step >> bits)


def fit(cells: Cells, most: int) -> tuple[Cells, int]:
    """Lengthens the steps until there are at most so many cells, or one step. Also gives by how many bits."""
    cells = cells.merged()
    keys = cells.context << _STEP_BITS | cells.step
    bits = next((n for n in range(_STEP_BITS) if np.count_nonzero(np.diff(keys >> n)) < most), _STEP_BITS)
    return cells.coarser(bits).merged(), bits


@frozen(eq=False)
class Steps:
    contexts: Weighed  # one sample of each
    cells: Cells
    shift: int


class WeighInSteps(Pass[Steps]):
    def __init__(self, process: Process, wall_ns: int, most_cells: int, clocks: Clocks) -> None:
        self._process, self._clocks = process, clocks
        self._each, self._most_cells = WeighEach(process), most_cells
        self._shift = max(wall_ns.bit_length() - _STEP_BITS, 0)
        self.is_done = self._each.is_done

    def add(self, window: Window) -> None:
        self._each.add(window)
        self.is_done = self._each.is_done

    def finish(self) -> Steps:
        samples = self._each.finish()
        keys = (samples.frame, samples.scope, samples.kind, samples.flags)
        _, first, context = np.unique(mixed(*(key.astype(np.int64) for key in keys)), True, True)
        steps = np.clip(self._clocks.aligned(self._process, samples.time) >> self._shift, 0, (1 << _STEP_BITS) - 1)
        cells, bits = fit(Cells(context, steps, samples.cpu, samples.kernel, samples.idle), self._most_cells)
        return Steps(samples[first], cells, self._shift + bits)
