"""The protocol of a pass, and the one walk that serves all the passes of a command."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache as once
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Generic, TypeVar

from attrs import field, frozen

from dualprof.correlate import Window
from dualprof.correlate.timeline import Timeline
from dualprof.model import Notice, Process
from dualprof.passes import cache
from dualprof.passes.workers import map_work
from dualprof.progress import progress
from dualprof.store import count_damaged_events, sharing_connections
from dualprof.units import plural

_R = TypeVar("_R")
_PROCESS_COST_IN_EVENTS = 10_000
_BATCH_EVENTS = 400_000  # of short processes, for one worker at once
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Pass(ABC, Generic[_R]):
    """Reads one process's windows, in order. It is made with the process, and with options as keywords."""

    stored_as: ClassVar[Any] = None
    """The type of its result, if that is plain enough for JSON and worth keeping in the trace."""
    is_done = False
    """While this is true it gets no windows. When all passes are done, the walk stops."""

    @abstractmethod
    def add(self, window: Window) -> None: ...

    @abstractmethod
    def finish(self) -> _R:
        """The result must pickle."""


Starter = Callable[[Process], Pass[Any]]
"""A pass's class, or a `partial` of it with its options."""
_Job = tuple[Process, Mapping[Any, Starter]]


@frozen
class Results:
    by_pass: Mapping[type, list[Any]]
    damaged_events: int
    derived: dict[type, Any] = field(factory=dict)  # what a step across processes made of them, for all who need it

    def of(self, kind: type[Pass[_R]]) -> list[_R]:
        """One for each process, in their order."""
        return self.by_pass[kind]

    @property
    def notices(self) -> list[Notice]:
        lost = plural(self.damaged_events, "event")
        return [Notice("damaged", f"damaged blocks of the timeline cost {lost}")] if self.damaged_events else []


def walk(processes: Sequence[Process], starters: Iterable[Starter]) -> Results:
    passes: dict[Any, Starter] = {each.func if isinstance(each, partial) else each: each for each in starters}
    stored = {kind: kind.stored_as for kind in passes if kind.stored_as}
    name = " ".join(f"{kind.__name__}{getattr(passes[kind], 'keywords', '')}" for kind in stored)
    kept = cache.read(processes, name, tuple(stored.values()))
    found = {uid: dict(zip(stored, values, strict=True)) for uid, values in kept.items()}
    batches: list[list[_Job]] = []
    costs: list[int] = []
    for process in processes:
        if not costs or costs[-1] >= _BATCH_EVENTS:
            batches, costs = [*batches, []], [*costs, 0]
        wanted = {kind: start for kind, start in passes.items() if kind not in found.get(process.uid, ())}
        batches[-1].append((process, wanted))
        costs[-1] += (process.timeline_events + _PROCESS_COST_IN_EVENTS) * bool(wanted)
    walked = list(chain.from_iterable(map_work(_walk_batch, batches, costs, "Reading timelines")))
    results = [found.get(each.uid, {}) | fresh for each, (fresh, _) in zip(processes, walked, strict=True)]
    with sharing_connections():
        losses = zip(processes, (lost for _, lost in walked), strict=True)
        damaged = sum(count_damaged_events(each, processes) if lost is None else lost for each, lost in losses)
    values = [(each, [own[kind] for kind in stored]) for each, own in zip(processes, results, strict=True)]
    cache.write(processes, name, [pair for pair in values if pair[0].uid not in kept])
    return Results({kind: [own[kind] for own in results] for kind in passes}, damaged)


def _walk_batch(jobs: Sequence[_Job]) -> list[tuple[dict[Any, Any], int | None]]:
    with sharing_connections():
        return [_walk(*job) for job in jobs]


def _walk(process: Process, starters: Mapping[Any, Starter]) -> tuple[dict[Any, Any], int | None]:
    """Also gives the damaged events, if it read to the end."""
    passes = {kind: start(process) for kind, start in starters.items()}
    readers, damaged = [each for each in passes.values() if not each.is_done], None
    for _, window in stream([process], "Reading the timeline") if readers else ():
        for reader in readers:
            reader.add(window)
        damaged = window.damaged_events if window.is_last else None
        if not (readers := [each for each in readers if not each.is_done]):
            break
    return {kind: each.finish() for kind, each in passes.items()}, damaged


def stream(processes: Sequence[Process], description: str) -> Iterator[tuple[int, Window]]:
    """Each process's index and windows, here and in turn: for what writes them out as they come."""
    _reuse_memory()
    with progress(description, sum(process.timeline_events for process in processes)) as advance:
        for index, process in enumerate(processes):
            done = 0
            for window in Timeline(process):
                yield index, window
                advance(window.events_read - done)
                done = window.events_read


@once
def _reuse_memory() -> None:
    """malloc would give each window's arrays back, under Dask at once, and faulting them in again is slow."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    mallopt(_M_TRIM_THRESHOLD, 256 << 20)
