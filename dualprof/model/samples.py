"""Samples, and the call paths that they were taken on."""

import os
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np
from attrs import evolve, frozen

from dualprof.model.columns import Column, Table
from dualprof.model.recording import Location
from dualprof.model.rows import mixed

COUNTERS = ("cycles", "instructions", "cache_misses")

_S = TypeVar("_S", bound="Samples")


class Activity(IntEnum):
    """Whose time a sample is."""

    USER = 0  # the program's, with its libraries and what the kernel does for them
    RUNTIME = 1  # an OpenMP, OpenACC or device runtime's, waiting included, or the profiler's
    MPI = 2
    IO = 3


class Frame(NamedTuple):
    """One function of a call path, and the line that ran in it."""

    function: str
    module: str | None = None
    file: str | None = None
    line: int | None = None
    is_library: bool = False  # a standard library's, a library header's, or no code at all

    @property
    def location(self) -> Location:
        return Location(self.function, self.file, self.line)

    def __str__(self) -> str:
        return f"{self.function} ({os.path.basename(self.file)}:{self.line})" if self.file else self.function


CUT = Frame("[cut]", is_library=True)
"""Stands where frames are missing."""


@frozen(eq=False)
class Samples(Table):
    """Each has what its thread used since the one before. Weigh by these amounts, since the rate may change."""

    time: Column
    thread: Column  # a key of Process.threads; NONE for one without events
    tid: Column
    frame: Column  # names its call path in the process's CallPaths
    scope: Column  # names the sites around it there
    kind: Column  # of the innermost span or the awaited mutex, or 0
    flags: Column  # SampleFlags
    count: Column
    unchanged: Column  # how many found the registers as the one before
    user: Column
    kernel: Column
    faulting: Column  # the part of `kernel` that handled page faults
    asleep: Column
    preempted: Column
    page_faults: Column
    cycles: Column
    instructions: Column
    cache_misses: Column

    @property
    def cpu(self) -> Column:
        return np.add(self.user, self.kernel)

    def has(self, flags: int) -> Column:
        return np.not_equal(self.flags & int(flags), 0)  # type: ignore[no-any-return]

    def summed(self: _S, *keys: str) -> _S:
        """One row for those that agree in these columns. Its time and thread are those of the first."""
        if not len(self):
            return self
        columns = self.columns()
        _, first, group = np.unique(mixed(*(columns[key].astype(np.int64) for key in keys)), True, True)
        amounts = columns.keys() - {"time", "thread", "tid", *keys}
        return evolve(self[first], **{name: np.bincount(group, columns[name]).astype(np.int64) for name in amounts})
