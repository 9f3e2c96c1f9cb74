"""The protocol of a pass, and the one walk that serves all the passes of a command."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any, ClassVar, Generic, TypeVar

from attrs import evolve, field, frozen

from dualprof.correlate import Window
from dualprof.correlate.paths import call_paths
from dualprof.correlate.timeline import Timeline
from dualprof.model import Notice, Process
from dualprof.passes.cache import Cache
from dualprof.passes.workers import merge_work
from dualprof.progress import progress
from dualprof.store import count_damaged_events, sharing_connections
from dualprof.store.frames import Addresses, Names, name_code, read_trees
from dualprof.units import plural

_R = TypeVar("_R")
_S = TypeVar("_S", bound="Sums")
_PROCESS_COST_IN_EVENTS = 20_000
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


class Sums(ABC):
    """What is kept of a batch of processes. It is made on their worker, so that the client sees only the whole run's.

    It is made with the batch, the index of its first process, its `Results`, and with options as keywords.
    """

    replaces: ClassVar[tuple[type, ...]]
    """The passes whose results only it needs. They stay on the worker."""

    @abstractmethod
    def merge(self, later: Any) -> None:
        """Takes in those of the processes that follow, and leaves them as they are."""


Starter = Callable[..., Pass[Any] | Sums]
"""The class of a pass or of sums, or a `partial` of it with its options."""
_Batch = tuple[int, Sequence[Process]]
"""With the index of its first process."""


@frozen
class Results:
    by_pass: Mapping[type, list[Any]]
    damaged_events: int
    sums: Mapping[type, Any] = field(factory=dict)
    derived: dict[type, Any] = field(factory=dict)  # what a step across processes made of them, for all who need it

    def of(self, kind: type[Pass[_R]]) -> list[_R]:
        """One for each process, in their order."""
        return self.by_pass[kind]

    def summed(self, kind: type[_S]) -> _S:
        found: _S = self.sums[kind]
        return found

    @property
    def notices(self) -> list[Notice]:
        lost = plural(self.damaged_events, "event")
        return [Notice("damaged", f"damaged blocks of the timeline cost {lost}")] if self.damaged_events else []


def walk(processes: Sequence[Process], starters: Iterable[Starter]) -> Results:
    wanted: dict[Any, Any] = {each.func if isinstance(each, partial) else each: each for each in starters}
    passes = {kind: start for kind, start in wanted.items() if not issubclass(kind, Sums)}
    sums = {kind: start for kind, start in wanted.items() if kind not in passes}
    batches, costs = _in_batches(processes)
    names = _name_code(processes, batches) if sums and len(batches) > 1 else None
    plan = _Plan(passes, sums, Cache.of(processes, passes), names, sum(each.timeline_events for each in processes))
    outcomes, merged = merge_work(partial(_walk_batch, plan), batches, costs, "Reading timelines")
    plan.cache.write([(processes[index], text) for _, texts in outcomes for index, text in texts.items()])
    by_pass = {kind: [each for own, _ in outcomes for each in own.by_pass[kind]] for kind in plan.returned}
    return Results(by_pass, sum(own.damaged_events for own, _ in outcomes), dict(zip(sums, merged, strict=True)))


@frozen
class _Plan:
    passes: Mapping[Any, Callable[[Process], Pass[Any]]]
    sums: Mapping[Any, Callable[..., Sums]]
    cache: Cache
    names: Names | None  # of the sampled code; a single batch finds its own
    events: int  # of the whole run

    @property
    def returned(self) -> list[type]:
        return [kind for kind in self.passes if not any(kind in each.replaces for each in self.sums)]


def _in_batches(processes: Sequence[Process]) -> tuple[list[_Batch], list[int]]:
    """With their costs."""
    firsts, costs = [], list[int]()
    for index, process in enumerate(processes):
        if not costs or costs[-1] >= _BATCH_EVENTS:
            firsts.append(index)
            costs.append(0)
        costs[-1] += process.timeline_events + _PROCESS_COST_IN_EVENTS
    return [(first, processes[first:end]) for first, end in pairwise([*firsts, len(processes)])], costs


def _name_code(processes: Sequence[Process], batches: Sequence[_Batch]) -> Names | None:
    """Here and once, since ranks share their binaries, and since only the client writes to the trace."""
    sampled = [own for _, batch in batches if (own := [each for each in batch if each.sample_period_ns])]
    costs = [len(batch) * _PROCESS_COST_IN_EVENTS for batch in sampled]
    _, merged = merge_work(_find_addresses, sampled, costs, "Reading call paths") if sampled else ((), ())
    return name_code(merged[0], processes) if merged else None


def _find_addresses(processes: Sequence[Process]) -> tuple[None, list[Addresses]]:
    return None, [read_trees(processes)[1]]


def _walk_batch(plan: _Plan, batch: _Batch) -> tuple[tuple[Results, dict[int, str]], list[Sums]]:
    """Also gives what is to be stored, by the process's index."""
    (first, processes), texts, damaged = batch, {}, 0
    by_pass: dict[type, list[Any]] = {kind: [] for kind in plan.passes}
    with sharing_connections():
        for index, (process, kept) in enumerate(zip(processes, plan.cache.read(processes), strict=True), first):
            fresh, lost = _walk(process, {kind: start for kind, start in plan.passes.items() if kind not in kept})
            damaged += count_damaged_events(process, plan.events) if lost is None else lost
            for kind, result in (kept | fresh).items():
                by_pass[kind].append(result)
            if not kept and (text := plan.cache.text_of(fresh)):
                texts[index] = text
    results = Results(by_pass, damaged)
    if plan.names:
        call_paths(processes, plan.names)
    sums = [start(processes, first, results) for start in plan.sums.values()]
    return (evolve(results, by_pass={kind: by_pass[kind] for kind in plan.returned}), texts), sums


def _walk(
    process: Process, starters: Mapping[Any, Callable[[Process], Pass[Any]]]
) -> tuple[dict[Any, Any], int | None]:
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


@cache
def _reuse_memory() -> None:
    """malloc would give each window's arrays back, under Dask at once, and faulting them in again is slow."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    mallopt(_M_TRIM_THRESHOLD, 256 << 20)
