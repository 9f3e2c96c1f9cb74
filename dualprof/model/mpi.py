"""What a process knew of its MPI job, and its time in MPI. All of it is exact wherever the timeline stops."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from attrs import frozen

from dualprof.model import Column, Kind, Process, Site
from dualprof.model.format import dp, ffi

_RECORDS = {dp.DP_MPI_PEERS: "peer", dp.DP_MPI_COMMUNICATORS: "communicator", dp.DP_MPI_THREADS: "thread"}
_STARTING = ("MPI_Init", "MPI_Init_thread", "MPI_Session_init")
_STOPPING = ("MPI_Finalize", "MPI_Session_finalize")
_LARGEST_JOB = 1 << 23


def starts_mpi(site: Site) -> bool:
    return site.kind == Kind.MPI and site.name in _STARTING


def stops_mpi(site: Site) -> bool:
    return site.kind == Kind.MPI and site.name in _STOPPING


def is_on_other_thread(site: Site) -> bool:
    """Than the primary, which started MPI."""
    return site.attributes.get("caller") == "other thread"


@frozen
class MpiTime:
    """The primary thread's. The parts do not overlap."""

    startup_ns: int = 0
    shutdown_ns: int = 0
    outside_regions_ns: int = 0
    in_regions_ns: int = 0

    @property
    def calls_ns(self) -> int:
        return self.outside_regions_ns + self.in_regions_ns

    @property
    def alone_ns(self) -> int:
        """What would otherwise pass for serial code."""
        return self.startup_ns + self.shutdown_ns + self.outside_regions_ns


def mpi_time(process: Process) -> MpiTime:
    parts = [0, 0, 0, 0]
    for number, totals in process.totals.items():
        if (site := process.site(number)).kind == Kind.MPI and not is_on_other_thread(site):
            part = 0 if starts_mpi(site) else 1 if stops_mpi(site) else 3 if "caller" in site.attributes else 2
            parts[part] += totals.time_ns
    return MpiTime(*parts)


@frozen
class Member:
    """A process that is a rank."""

    index: int  # among the run's processes
    world: int  # a step that runs several MPI programs in turn has a world for each
    rank: int
    size: int
    began_ns: int  # when MPI_Init returned
    ended_ns: int  # when it called MPI_Finalize, or else its end


def members_of(processes: Sequence[Process]) -> list[Member]:
    found, turns = [], dict[int, int]()
    for index, process in enumerate(processes):
        rank, size = process.number("mpi.rank"), process.number("mpi.size")
        if not rank < size <= _LARGEST_JOB or not process.has(Kind.MPI):  # A forked child has its parent's facts.
            continue
        turns[rank] = turns.get(rank, -1) + 1
        began, ended = (moment(process, process.number(f"mpi.{name}")) for name in ("began", "ended"))
        ended = ended if "mpi.ended" in process.facts else process.end_ns
        found.append(Member(index, turns[rank], rank, size, began, max(began, ended)))
    return found


def moment(process: Process, tick: int) -> int:
    return min(process.start_ns + round(tick * process.ns_per_tick), process.end_ns)


def records(process: Process, record_type: int) -> Column:
    """As a structured array, with the unused ones left out."""
    dtype = _dtype(ffi.typeof(f"struct dp_mpi_{_RECORDS[record_type]}"))
    arrays = (array for own_type, array in process.mpi_records if own_type == record_type)
    content = b"".join(array + bytes(-len(array) % dtype.itemsize) for array in arrays)  # Final zeros are not stored.
    is_used = np.frombuffer(content, np.uint8).reshape(-1, dtype.itemsize).any(axis=1)
    found: Column = np.frombuffer(content, dtype)[is_used]
    return found


@cache
def _dtype(c_type: Any) -> Any:
    if c_type.kind == "array":
        return np.dtype((_dtype(c_type.item), c_type.length))
    if c_type.kind == "primitive":
        return np.dtype(c_type.cname.removesuffix("_t"))
    names, fields = zip(*c_type.fields, strict=True)
    layout = {"formats": [_dtype(each.type) for each in fields], "offsets": [each.offset for each in fields]}
    return np.dtype({"names": names, **layout, "itemsize": ffi.sizeof(c_type)})  # type: ignore[call-overload]
