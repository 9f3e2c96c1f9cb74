"""OTF2's records of MPI. Its ranks count within a communicator, whose members are taken in the order of the job's."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import _otf2
import numpy as np

from dualprof.model import NONE, Column
from dualprof.model.rows import look_up
from dualprof.query.messages import Messages, Step
from dualprof.query.slices import Marks, Slicer
from dualprof.reports.exports.otf2_calls import event_writer

_OPERATIONS: dict[str, int] = {
    name.removeprefix("COLLECTIVE_OP_").lower(): value.value
    for name, value in vars(_otf2).items()
    if name.startswith("COLLECTIVE_OP_")
}
_ROLES = {
    "BARRIER": ("barrier",),
    "COLL_ONE2ALL": ("bcast", "scatter"),
    "COLL_ALL2ONE": ("gather", "reduce"),
    "COLL_ALL2ALL": ("allgather", "allreduce", "alltoall", "reduce_scatter"),
    "COLL_OTHER": ("scan", "exscan", "neighbor"),
    "POINT2POINT": ("send", "bsend", "rsend", "ssend", "recv", "mrecv", "probe", "mprobe"),
    "RMA": ("put", "get", "accumulate", "rput", "rget", "raccumulate", "fetch", "compare", "win"),
    "FILE_IO": ("file",),
}
_NO_ROOT = 0xFFFFFFFF
_INT, _LONG = "uint32_t", "uint64_t"
_SEND, _RECV = (event_writer(name, _INT, _INT, _INT, _LONG) for name in ("MpiSend", "MpiRecv"))
_ISEND, _IRECV = (event_writer(name, _INT, _INT, _INT, _LONG, _LONG) for name in ("MpiIsend", "MpiIrecv"))
_SENT, _POST = (event_writer(name, _LONG) for name in ("MpiIsendComplete", "MpiIrecvRequest"))
_COLLECTIVE = ("uint8_t", _INT, _INT, _LONG, _LONG)
_BEGIN, _END = event_writer("MpiCollectiveBegin"), event_writer("MpiCollectiveEnd", *_COLLECTIVE)
_REQUEST = event_writer("NonBlockingCollectiveRequest", _LONG)
_COMPLETE = event_writer("NonBlockingCollectiveComplete", *_COLLECTIVE, _LONG)
_FIRST_COLLECTIVE_REQUEST = 1 << 62  # apart from those of messages


def _stem(function: str) -> str:
    return function.lower().removeprefix("mpi_").removesuffix("_c")


def role_of_call(function: str) -> str:
    stem = _stem(function).removeprefix("i")
    fitting = [(len(start), role) for role, starts in _ROLES.items() for start in starts if stem.startswith(start)]
    return max(fitting, default=(0, "FUNCTION"))[1]


@cache
def _operation(function: str) -> int:
    stem = _stem(function).removeprefix("i").removesuffix("_init")
    if stem.startswith("neighbor"):  # OTF2 has no such operation, and this is its most general.
        return _OPERATIONS["alltoallw"]
    return _OPERATIONS.get(stem, _OPERATIONS["destroy_handle" if stem == "finalize" else "create_handle"])


class MpiRecords:
    def __init__(self, slicer: Slicer, messages: Messages) -> None:
        self._slicer, self._messages, job = slicer, messages, messages.job
        self._size = size = len(job.members)
        used = [
            np.unique(table.communicator[slice(*bounds[member : member + 2])]).astype(np.int64) * size + member
            for table, bounds in ((job.ends, job.end_bounds), (job.parts, job.part_bounds))
            for member in range(size)
        ]
        if len(job.communicators) and job.communicators[0] == 0:
            used.append(np.flatnonzero(job.worlds == 0))
        self._memberships = np.unique(np.concatenate(used))

    def _ranks(self, communicators: Column, members: Column) -> Column:
        """NONE for one that is not known to be in it."""
        first = communicators.astype(np.int64) * self._size
        rows = np.where(members == NONE, NONE, look_up(self._memberships, first + members))
        return np.where(rows == NONE, NONE, rows - np.searchsorted(self._memberships, first))

    def calls(self, process: int, marks: Marks) -> Iterator[tuple[Callable[..., None], tuple[Any, ...]] | None]:
        """For each mark, the function that writes it with its arguments after the time; None if its peer is missing."""
        job = self._messages.job
        of_parts = np.isin(marks.step, (Step.ENTER, Step.LEAVE, Step.REQUEST, Step.COMPLETE))
        columns = {name: np.zeros(len(marks), np.int64) for name in ("communicator", "peer", "bytes", "later", "tag")}
        for table, chosen in ((job.parts, of_parts), (job.ends, ~of_parts)):
            for name in columns.keys() & table.columns().keys():
                columns[name][chosen] = getattr(table, name)[marks.value[chosen]]
        own = np.full(len(marks), self._messages.members[process])
        columns["peer"] = self._ranks(columns["communicator"], job.peers_of(own, columns["peer"]))
        rows = zip(*(each.tolist() for each in (marks.step, marks.value, *columns.values())), strict=True)
        for step, request, communicator, peer, size, later, tag in rows:
            envelope = (peer, communicator, max(tag, 0), size, *[request] * bool(later))
            if step == Step.ENTER:
                yield _BEGIN, ()
            elif step == Step.REQUEST:
                yield _REQUEST, (_FIRST_COLLECTIVE_REQUEST + request,)
            elif step in (Step.LEAVE, Step.COMPLETE):
                began = self._slicer.stream.recording.processes[process].site(
                    int(job.calls.site[job.parts.post[request]])
                )
                part = (_operation(began.name or ""), communicator, _NO_ROOT if peer == NONE else peer, size, 0)
                yield (_END, part) if step == Step.LEAVE else (_COMPLETE, (*part, _FIRST_COLLECTIVE_REQUEST + request))
            elif peer == NONE:
                yield None
            elif step == Step.SEND:
                yield _ISEND if later else _SEND, envelope
            elif step == Step.RECEIVE:
                yield _IRECV if later else _RECV, envelope
            else:
                yield _POST if step == Step.POST else _SENT, (request,)

    def define(self, writer: Any, string: Callable[[str], int]) -> None:
        stream, job = self._slicer.stream, self._messages.job
        firsts = {process: number for number, (process, _) in reversed(list(enumerate(stream.threads)))}
        about = (_otf2.PARADIGM_MPI, _otf2.GROUP_FLAG_NONE)
        locations = [firsts.get(member.index, 0) for member in job.members]
        _otf2.GlobalDefWriter_WriteGroup(writer, 0, string(""), _otf2.GROUP_TYPE_COMM_LOCATIONS, *about, locations)
        bounds = np.searchsorted(self._memberships, np.arange(len(job.communicators) + 1) * self._size)
        for index, number in enumerate(self._messages.communicators.tolist()):
            members = (self._memberships[bounds[index] : bounds[index + 1]] % self._size).tolist()
            name = string(f"communicator {number}" if number else "MPI_COMM_WORLD")
            _otf2.GlobalDefWriter_WriteGroup(writer, index + 1, name, _otf2.GROUP_TYPE_COMM_GROUP, *about, members)
            _otf2.GlobalDefWriter_WriteComm(writer, index, name, index + 1, _otf2.UNDEFINED_COMM, _otf2.COMM_FLAG_NONE)
