"""Which call had to wait for which other rank's call."""

from enum import IntEnum

import numpy as np
from attrs import frozen

from dualprof.analyses.mpi.job import Job
from dualprof.analyses.mpi.matching import Meetings, Pairs
from dualprof.model import Column, Kind, Mask, Table

LEAST_BLOCKING_BYTES = 512
"""Every library that was measured sends less than this without the receiver's help."""


class Reason(IntEnum):
    SENDER = 0
    RECEIVER = 1
    COLLECTIVE = 2


@frozen(eq=False)
class Waits(Table):
    """The call `target` did not end before the call `source` had begun. It may not have had to wait for that."""

    source: Column
    target: Column
    reason: Column
    is_needed: Column  # by the meaning of the calls, and not only by how this MPI moves data

    def lengths(self, job: Job) -> Column:
        lengths: Column = np.clip(job.start(self.source) - job.start(self.target), 0, job.calls.length[self.target])
        return lengths


def waits_where(chosen: Mask, source: Column, target: Column, reason: Reason, *, is_needed: bool = False) -> Waits:
    count = int(chosen.sum())
    return Waits(source[chosen], target[chosen], np.full(count, reason, np.uint8), np.full(count, is_needed))


def _begins_in(job: Job, source: Column, target: Column) -> Mask:
    start = job.start(source)
    return (job.start(target) < start) & (start < job.end(target))


def message_waits(job: Job, pairs: Pairs) -> Waits:
    ends = job.ends
    sent, posted = ends.post[pairs.send].astype(np.int64), ends.post[pairs.receive].astype(np.int64)
    released, received = ends.done(pairs.send), ends.done(pairs.receive)
    is_message, is_large = (
        ends.kind[pairs.receive] != int(Kind.MPI_PROBE),
        ends.bytes[pairs.send] >= LEAST_BLOCKING_BYTES,
    )

    def held_up(post: Column, done: Column, waiter: Column) -> Mask:
        """Without a progress thread, a large message stands still while either side is outside MPI."""
        was_away: Mask = (done == post + 1) | (job.end(np.maximum(done - 1, 0)) <= job.start(waiter))
        is_held: Mask = is_message & is_large & (done > post) & was_away & _begins_in(job, done, waiter)
        return is_held

    # A small send is over at once, unless it is synchronous. Then its call ends right after the receive is posted.
    delay, length = job.start(posted) - job.start(released), job.calls.length[released]
    blocked = is_message & _begins_in(job, posted, released) & (is_large | (2 * delay > length))
    return Waits.join(
        [
            waits_where(job.start(sent) < job.end(received), sent, received, Reason.SENDER, is_needed=True),
            waits_where(held_up(sent, released, received), released, received, Reason.SENDER),
            waits_where(blocked, posted, released, Reason.RECEIVER),
            waits_where(held_up(posted, received, released), received, released, Reason.RECEIVER),
        ]
    )


def collective_waits(job: Job, meetings: Meetings) -> Waits:
    source, target = job.parts.post[meetings.awaited].astype(np.int64), job.parts.done(meetings.row)
    return waits_where(_begins_in(job, source, target), source, target, Reason.COLLECTIVE)
