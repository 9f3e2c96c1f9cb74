"""How each kernel was launched, and whether each copy's host memory was pinned, as the device's records say."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from attrs import field, frozen

from dualprof.correlate import Window
from dualprof.model import NONE, Kind, Location, Process, name_of
from dualprof.model.offload import has_cupti
from dualprof.model.rows import mixed
from dualprof.passes import Pass

HOST_MEMORIES = ("pageable", "pinned")
_SIZES = ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "registers", "shared_bytes", "occupancy")
_MAX_SHAPES = 1 << 14


@frozen
class Shape:
    """Of a kernel's launches, those in which it spent the most time."""

    file: str | None
    line: int | None
    name: str | None
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int  # of a thread
    shared_bytes: int  # of a block
    occupancy: float | None  # the share of a multiprocessor's warps that these sizes allow
    location: Location = field(repr=False, metadata={"json": False})


@frozen
class Seen:
    launches: list[list[int]]  # each is a time, a site and the sizes
    memories: list[tuple[int, int]]  # each is a copy's site, and whether it was pinned


class Shapes(Pass[Seen]):
    stored_as = Seen

    def __init__(self, process: Process) -> None:
        self._times: Counter[tuple[int, ...]] = Counter()
        self._memories: set[tuple[int, int]] = set()
        self.is_done = not has_cupti(process)

    def add(self, window: Window) -> None:
        operations = window.operations
        known = np.unique((operations.site * 2 + operations.pinned)[operations.pinned != NONE])
        self._memories.update(divmod(each, 2) for each in known.tolist())
        kernels = operations[operations.grid_x != NONE]
        columns = [kernels.site, *(getattr(kernels, name) for name in _SIZES)]
        _, rows, group = np.unique(mixed(*columns), return_index=True, return_inverse=True)
        shapes = zip(*(column[rows].tolist() for column in columns), strict=True)
        self._times.update(dict(zip(shapes, map(int, np.bincount(group, kernels.end - kernels.start)), strict=True)))
        if len(self._times) > 2 * _MAX_SHAPES:
            self._times = Counter(dict(self._times.most_common(_MAX_SHAPES)))

    def finish(self) -> Seen:
        longest = {shape[0]: [time, *shape] for shape, time in reversed(self._times.most_common())}
        return Seen(list(longest.values()), sorted(self._memories))


def list_shapes(processes: Sequence[Process], seen: Iterable[Seen]) -> tuple[Shape, ...]:
    rows = [(row, process) for process, own in zip(processes, seen, strict=True) for row in own.launches]
    shapes: dict[tuple[Location, str | None], Shape] = {}
    for (_, number, *sizes, registers, shared_bytes, occupancy), process in sorted(rows, key=lambda pair: -pair[0][0]):
        site, share = process.site(number), None if occupancy == NONE else occupancy / 1000
        at, dimensions = site.location, (tuple(sizes[:3]), tuple(sizes[3:]))
        shapes.setdefault(
            (at, site.name), Shape(at.file, at.line, site.name, *dimensions, registers, shared_bytes, share, at)
        )
    return tuple(shapes.values())


def host_memories(processes: Sequence[Process], seen: Iterable[Seen]) -> set[tuple[str, Location, str | None, str]]:
    """Each is a copy's kind, place and name, and a kind of memory that it had."""
    return {
        (name_of(Kind, site.kind), site.location, site.name, HOST_MEMORIES[pinned])
        for process, own in zip(processes, seen, strict=True)
        for number, pinned in own.memories
        for site in [process.site(number)]
    }
