"""The timeline as tables of NumPy columns."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np
from attrs import fields, frozen
from numpy.typing import NDArray

from dualprof.model.format import WORK_KINDS, Kind

Column = NDArray[Any]
Mask = NDArray[np.bool_]

NONE = -1
"""In a column of ids, times or sizes: there is none, or it is not known."""
NO_STREAM = -2
"""A synchronous operation's stream. -1 is OpenACC's `async` without a number."""
CUDA_STREAM = -3
"""That of work which a library or CUDA code put on a queue that no directive uses."""

_T = TypeVar("_T", bound="Table")


def among(kinds: Column, wanted: Iterable[int]) -> Mask:
    if isinstance(wanted, range):
        return (kinds >= wanted.start) & (kinds < wanted.stop)
    found = np.zeros(len(kinds), bool)
    for kind in wanted if len(kinds) else ():
        found |= kinds == int(kind)
    return found


@frozen(eq=False)
class Table:
    """Columns of one length."""

    __match_args__: ClassVar[tuple[str, ...]]  # their names, set by attrs

    def columns(self) -> dict[str, Column]:
        return {name: getattr(self, name) for name in self.__match_args__}

    def __len__(self) -> int:
        return len(getattr(self, self.__match_args__[0]))

    def __getitem__(self: _T, rows: Column | slice) -> _T:
        """The rows that a mask, indices or a slice select."""
        if isinstance(rows, slice):
            return type(self)(*(column[rows] for column in self.columns().values()))
        if rows.dtype == bool:
            if rows.all():
                return self
            (rows,) = rows.nonzero()
        if not len(rows):
            return self.empty()
        return type(self)(*[column.take(rows) for column in self.columns().values()])

    @classmethod
    def empty(cls: type[_T]) -> _T:
        return _no_rows(cls)  # type: ignore[arg-type, return-value]

    @classmethod
    def join(cls: type[_T], tables: Sequence[_T]) -> _T:
        filled = [table for table in tables if len(table)]
        if len(filled) <= 1:
            return filled[0] if filled else cls.empty()
        names = [column.name for column in fields(cls)]
        return cls(**{name: np.concatenate([getattr(table, name) for table in filled]) for name in names})


_DTYPES = {
    **dict.fromkeys(("kind", "ending", "field", "state"), np.uint8),
    **dict.fromkeys(("thread", "site", "depth", "detail", "team_size"), np.int32),
    "counted": np.bool_,
}


@cache
def _no_rows(table: type[Table]) -> Table:
    return table(*(np.zeros(0, _DTYPES.get(column.name, np.int64)) for column in fields(table)))


class State(IntEnum):
    """What a thread does."""

    SERIAL = 0
    WORK = 1
    WAITING = 2  # in a barrier, or for tasks
    LOCKED_OUT = 3
    DEVICE = 4  # in a device construct or a call to a device, other than a copy
    COPY = 5
    FORK_JOIN = 6  # it began a region, and starts or stops the team
    MPI = 7


class Timing(IntEnum):
    """Who took an operation's times. A sum over several has the first of theirs."""

    DEVICE = 0
    ENQUEUE = 1  # the host, which only saw it queued
    HOST = 2


@frozen(eq=False)
class Spans(Table):
    """What threads did, in no particular order. An instant is a span that ends as it starts."""

    id: Column  # unique in the process; on one thread it grows in the order of starts
    parent: Column  # the id of the span around it on its thread
    thread: Column  # a key of Process.threads
    kind: Column
    site: Column  # a key of Process.sites
    start: Column
    end: Column
    own: Column  # its duration less the tasks that ran inside it; for a mutex, the wait before it was acquired
    wait: Column  # its own time, if it is a wait or a mutex, and no part of another wait; else 0
    state: Column  # of its thread, while that is in no span inside it; for a mutex, before it was acquired
    depth: Column  # how many spans are around it. Mutexes and instants are around nothing.
    ending: Column
    counted: Column  # whether it adds one to its construct's count; a task counts where it is created
    link: Column  # the region, task, operation or lock that it is, or that it is about
    region: Column  # the link of the innermost region that the thread is a member of
    task: Column  # the link of the innermost explicit task within that region; a task's own, for a task
    team_size: Column  # of that region; 0 outside any


@frozen(eq=False)
class Fields(Table):
    """The values that only some spans have."""

    owner: Column  # a span's id
    field: Column
    value: Column

    def of(self, ids: Column, field: int, default: int = NONE) -> Column:
        """One field of each of these spans; the last, if it has several."""
        rows = np.flatnonzero(self.field == int(field))
        if not len(rows):
            return np.full(len(ids), default, np.int64)
        rows = rows[np.argsort(self.owner[rows], kind="stable")]
        found = rows[np.searchsorted(self.owner[rows], ids, side="right") - 1]
        return np.where(self.owner[found] == ids, self.value[found], default)


@frozen(eq=False)
class Operations(Table):
    """Kernels, copies, allocations and waits, with what was learnt about them after they were issued."""

    id: Column  # of its span on the host
    construct: Column  # the id of its compute or data span
    link: Column
    thread: Column
    kind: Column
    site: Column
    call_start: Column  # on the host
    call_end: Column
    start: Column  # the best that is known, on our clock
    end: Column
    timing: Column  # a Timing; or NONE if nobody timed it, and then it ends as it starts
    device: Column
    stream: Column
    queue: Column
    bytes: Column
    host_address: Column
    device_address: Column
    hash: Column
    gangs: Column
    workers: Column
    vector: Column
    gpu: Column  # the driver's number for its device. This and the rest are known only from CUPTI.
    pinned: Column  # 1 or 0, for a copy's host memory
    grid_x: Column
    grid_y: Column
    grid_z: Column
    block_x: Column
    block_y: Column
    block_z: Column
    registers: Column
    shared_bytes: Column
    occupancy: Column  # in thousandths

    @property
    def is_work(self) -> Mask:
        """Kernels and copies, and the memsets that the device timed."""
        is_fill = among(self.kind, (Kind.OTHER_DATA_OP,)) & among(self.timing, (Timing.DEVICE,))
        return among(self.kind, WORK_KINDS) | is_fill

    @property
    def is_timed(self) -> Mask:
        """Whether its times say when it ran."""
        return among(self.timing, (Timing.DEVICE, Timing.HOST))


@frozen(eq=False)
class States(Table):
    """By thread and time, without overlaps. Outside all spans, only the main thread has a state."""

    thread: Column
    start: Column
    end: Column
    state: Column
    region: Column  # the link of the innermost


@frozen(eq=False)
class Dependences(Table):
    """Among the siblings that name an address, each writer is a generation, and so is each series of one other type.

    A task follows all the tasks of a generation, so there are no more rows than items in clauses.
    """

    task: Column
    field: Column  # the clause's type
    address: Column
    generation: Column  # NONE in the further rows of an omp_all_memory task, which has one for each address
    follows: Column  # a generation, or NONE
    items: Column  # how many items of its clauses the row stands for
