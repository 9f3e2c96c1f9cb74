"""All processes' samples in one tree of calls, by the constructs around them and by time."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.rows import frames_of
from dualprof.analyses.picture.messages import Clocks
from dualprof.analyses.picture.steps import Cells, Steps, WeighInSteps, fit
from dualprof.correlate.paths import call_paths, sites_of
from dualprof.model import NONE, Column, Process, Recording, Site
from dualprof.model.samples import Frame
from dualprof.passes import Starter

MAX_CELLS = 150_000
MAX_NODES = 60_000  # and as many contexts
_MIN_CELLS_A_PROCESS = 5000
RARE = Frame("[rare paths]", is_library=True)

_Context = tuple[tuple[Frame, ...], frozenset[Site]]


@frozen(eq=False)
class Calls:
    nodes: list[tuple[int, Frame]]  # each with its parent, which comes earlier, or NONE
    contexts: list[tuple[int, frozenset[Site]]]  # a node, and the constructs around it
    cells: Cells
    step_ns: int
    rare_ns: int  # CPU time that keeps its innermost frame, under RARE, but not its callers or constructs


def calls_pass(recording: Recording, clocks: Clocks) -> Starter:
    most_cells = max(4 * MAX_CELLS // len(recording.processes), _MIN_CELLS_A_PROCESS)
    wall_ns = max(clocks.moment(process, process.end_ns) for process in recording.processes)
    return partial(WeighInSteps, wall_ns=wall_ns, most_cells=most_cells, clocks=clocks)


def gather_calls(processes: Sequence[Process], stepped: Sequence[Steps]) -> Calls:
    shift = max(each.shift for each in stepped)
    contexts: dict[_Context, int] = {}
    parts = [
        _own_cells(Profile(process, paths, steps.contexts), steps.cells, contexts).coarser(shift - steps.shift)
        for process, paths, steps in zip(processes, call_paths(processes), stepped, strict=True)
    ]
    cells = Cells.join(parts)
    cpu, idle = (np.bincount(cells.context, each, len(contexts)) for each in (cells.cpu, cells.idle))
    nodes, kept, numbers, is_rare = _grow_tree(list(contexts), cpu + idle)
    cells, bits = fit(evolve(cells, context=numbers[cells.context]), MAX_CELLS)
    return Calls(nodes, kept, cells, 1 << shift + bits, int(cpu[is_rare].sum()))


def _own_cells(profile: Profile, cells: Cells, contexts: dict[_Context, int]) -> Cells:
    """What `hotspots` counts, with the run's numbers for its contexts."""
    samples, paths = profile.samples, profile.paths
    frames = {frame: frames_of(paths.of(frame)) for frame in np.unique(samples.frame).tolist()}
    scopes = {
        scope: frozenset(map(profile.process.site, sites_of(paths.tree, scope)))
        for scope in np.unique(samples.scope).tolist()
    }
    numbers = [
        contexts.setdefault((frames[frame], scopes[scope]), len(contexts)) if frames[frame] else NONE
        for frame, scope in zip(samples.frame.tolist(), samples.scope.tolist(), strict=True)
    ]
    is_own, context = profile.is_own[cells.context], np.array(numbers, np.int64)[cells.context]
    cells = evolve(cells, context=context, cpu=cells.cpu * is_own, kernel=cells.kernel * is_own)
    return cells[(cells.context != NONE) & (cells.cpu + cells.idle > 0)]


def _grow_tree(
    contexts: Sequence[_Context], weights: Column
) -> tuple[list[tuple[int, Frame]], list[tuple[int, frozenset[Site]]], Column, Column]:
    """The heaviest get room first. Also gives each context's new number, and whether it is rare."""
    nodes: dict[tuple[int, Frame], int] = {}
    kept: dict[tuple[int, frozenset[Site]], int] = {}
    numbers, is_rare = np.zeros(len(contexts), np.int64), np.zeros(len(contexts), bool)
    for index in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist():
        frames, sites = contexts[index]
        if max(len(nodes), len(kept)) >= MAX_NODES:
            has_room = max(len(nodes), len(kept)) < 1.5 * MAX_NODES or (nodes.get((NONE, RARE)), frames[-1]) in nodes
            frames, sites, is_rare[index] = (RARE, frames[-1]) if has_room else (RARE,), frozenset(), True
        node = NONE
        for frame in frames:
            node = nodes.setdefault((node, frame), len(nodes))
        numbers[index] = kept.setdefault((node, sites), len(kept))
    return list(nodes), list(kept), numbers, is_rare
