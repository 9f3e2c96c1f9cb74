"""A job whose messages are matched, whose clocks are aligned, and whose calls know how long they waited."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.mpi.clocks import Alignment, Orders, align
from dualprof.analyses.mpi.job import Job, ReadCalls, Reading, in_chunks, join
from dualprof.analyses.mpi.matching import Meetings, Pairs, match_collectives, match_messages
from dualprof.analyses.mpi.waits import collective_waits, message_waits
from dualprof.model import NONE, Column, Kind, Process
from dualprof.model.format import dp
from dualprof.passes import walk

_WHOLE = 0xFFFE
_NOT_JUDGED = 0xFFFF


@frozen(eq=False)
class Matched:
    job: Job  # on the aligned clocks
    pairs: Sequence[Pairs]
    meetings: Meetings
    clocks: Column  # each member's
    alignment: Alignment
    waited: Column  # each call's, in parts of its length, which takes a quarter of the memory

    def chunks(self) -> Iterator[Pairs]:
        return _chunks(self.pairs)

    def wait(self, calls: Column | slice) -> Column:
        """For another rank; NONE where no other rank's part in the call is known."""
        waited = self.waited[calls]
        return np.where(waited == _NOT_JUDGED, NONE, np.rint(waited / _WHOLE * self.job.calls.length[calls])).astype(
            int
        )

    def aligned(self, member: int, times: Column) -> Column:
        return self.alignment.moved(int(self.clocks[member]), times)

    def unaligned(self, member: int, times: Column) -> Column:
        knots, shifts = self.alignment.knots, self.alignment.shifts[self.clocks[member]]
        own: Column = times - np.rint(np.interp(times, knots + shifts, shifts)).astype(np.int64)
        return own

    @property
    def is_moved(self) -> bool:
        return bool(self.alignment.shifts.any())


def read_and_match(processes: Sequence[Process]) -> Matched | None:
    """For what makes no walk of its own before it needs this. The calls know their spans."""
    if not any(process.has(Kind.MPI) for process in processes):
        return None
    return match(processes, walk(processes, [partial(ReadCalls, with_ids=True)]).of(ReadCalls))


def match(processes: Sequence[Process], readings: Sequence[Reading]) -> Matched | None:
    if not (job := join(processes, readings)):
        return None
    pairs, meetings = match_messages(job), match_collectives(job)
    hosts: dict[str, int] = {}
    clocks = np.array([hosts.setdefault(processes[member.index].host, len(hosts)) for member in job.members])
    if job.has_gaps:
        pairs = [each[_is_plausible(job, each, clocks)] for each in _chunks(pairs)]
    end_ns = max(process.end_ns for process in processes)
    alignment = align(partial(_orders, job, pairs, meetings, clocks), len(hosts), end_ns)
    if alignment.shifts.any():
        starts = [alignment.moved(clock, np.array([job.process_of(at).start_ns])) for at, clock in enumerate(clocks)]
        alignment = evolve(alignment, shifts=alignment.shifts - np.min(starts))
        job = _moved(job, alignment, clocks)
        meetings = match_collectives(job)
    return Matched(job, pairs, meetings, clocks, alignment, _find_waits(job, pairs, meetings))


def _chunks(pairs: Sequence[Pairs]) -> Iterator[Pairs]:
    return (each[rows] for each in pairs for rows in in_chunks(len(each)))


def _message_orders(job: Job, pairs: Pairs, clocks: Column) -> Orders:
    return _between(job, clocks, job.ends.post[pairs.send], job.ends.done(pairs.receive))


def _between(job: Job, clocks: Column, entered: Column, left: Column) -> Orders:
    time = job.start(entered)
    return Orders(clocks[job.member_of(entered)], clocks[job.member_of(left)], time, job.end(left) - time)


def _is_plausible(job: Job, pairs: Pairs, clocks: Column) -> Column:
    orders = _message_orders(job, pairs, clocks)
    is_plausible: Column = (orders.delay >= 0) | (orders.source != orders.target)
    return is_plausible


def _orders(job: Job, pairs: Sequence[Pairs], meetings: Meetings, clocks: Column) -> Iterator[Orders]:
    if not clocks.any():
        return
    for chunk in _chunks(pairs):
        orders = _message_orders(job, chunk, clocks)
        yield orders[orders.source != orders.target]
    parts = job.parts
    for rows in in_chunks(len(meetings)):
        own = meetings[rows]
        # Nobody leaves before all have entered. That is taken between each member and one, and not between all.
        own = own[(parts.pattern[own.row] == dp.DP_MPI_ALL) & (parts.pattern[own.first] == dp.DP_MPI_ALL)]
        for before, after in ((own.row, own.first), (own.first, own.row)):
            is_over = _has_ended(job, after)
            orders = _between(job, clocks, parts.post[before[is_over]], parts.done(after[is_over]))
            yield orders[orders.source != orders.target]


def _has_ended(job: Job, parts: Column) -> Column:
    """A collective that does not block, and whose end was not seen, seems to end with the call that began it."""
    has_ended: Column = (job.parts.later[parts] > 0) | job.parts.blocks[parts]
    return has_ended


def _moved(job: Job, alignment: Alignment, clocks: Column) -> Job:
    """In place, since the calls are the largest table."""
    calls, members = job.calls, []
    for index, member in enumerate(job.members):
        move = partial(alignment.moved, clocks[index])
        rows = slice(*job.call_bounds[index : index + 2])
        start, end = move(calls.start[rows]), move(calls.start[rows] + calls.length[rows])
        calls.start[rows], calls.length[rows] = start, np.clip(end - start, 0, np.iinfo(calls.length.dtype).max)
        began_ns, ended_ns = move(np.array([member.began_ns, member.ended_ns])).tolist()
        members.append(evolve(member, began_ns=began_ns, ended_ns=ended_ns))
    return evolve(job, members=members)


def _find_waits(job: Job, pairs: Sequence[Pairs], meetings: Meetings) -> Column:
    """A call that waits for several waits for the latest, and not for their sum."""
    waited = np.full(len(job.calls), _NOT_JUDGED, np.uint16)
    for chunk in _chunks(pairs):
        for rows in (chunk.send, chunk.receive):
            waited[job.ends.post[rows]] = waited[job.ends.done(rows)] = 0
    rows = meetings.row[(meetings.present > 1) | (job.parts.members[meetings.row] == 1)]
    waited[job.parts.post[rows]] = waited[job.parts.done(rows)] = 0
    of_collectives = (collective_waits(job, meetings[rows]) for rows in in_chunks(len(meetings)))
    for each in (map(partial(message_waits, job), _chunks(pairs)), of_collectives):
        for waits in each:
            share = waits.lengths(job) / np.maximum(job.calls.length[waits.target], 1)
            np.maximum.at(waited, waits.target, np.rint(share * _WHOLE).astype(np.uint16))
    return waited
