"""What an MPI job adds to a picture: its messages, and one clock for all its hosts."""

from collections.abc import Mapping

import numpy as np
from attrs import frozen

from dualprof.analyses.mpi.matched import Matched
from dualprof.model import Column, Kind, Process, Table

MAX_ARROWS = 50_000


@frozen(eq=False)
class Clocks:
    """What to add to each host's times, so that no message arrives before it is sent."""

    knots: Column
    shifts: Mapping[str, Column]

    @classmethod
    def of(cls, matched: Matched) -> "Clocks":
        hosts = (matched.job.process_of(member).host for member in range(len(matched.clocks)))
        alignment = matched.alignment
        return cls(
            alignment.knots, {host: alignment.shifts[at] for host, at in zip(hosts, matched.clocks, strict=True)}
        )

    def aligned(self, process: Process, times: Column) -> Column:
        if process.host not in self.shifts:
            return times
        moved: Column = times + np.rint(np.interp(times, self.knots, self.shifts[process.host])).astype(np.int64)
        return moved

    def moment(self, process: Process, time_ns: int) -> int:
        return int(self.aligned(process, np.array([time_ns]))[0])


AS_RECORDED = Clocks(np.zeros(0), {})


@frozen(eq=False)
class Arrows(Table):
    """From the start of the call that sent a message to the end of the call that received it."""

    sender: Column  # an index into the run's processes
    receiver: Column
    sent: Column
    received: Column
    bytes: Column


def list_arrows(matched: Matched, start_ns: int, end_ns: int) -> tuple[Arrows, int]:
    """The longest of a stretch, in the order of sending; and how many it has in all."""
    job, kept, count = matched.job, Arrows.empty(), 0
    ends, processes = job.ends, np.array([member.index for member in job.members])
    for chunk in matched.chunks():
        pairs = chunk[ends.kind[chunk.receive] == int(Kind.MPI_RECEIVE)]
        sent, received = ends.post[pairs.send], ends.done(pairs.receive)
        sender, receiver = (processes[job.member_of(calls)] for calls in (sent, received))
        found = Arrows(sender, receiver, job.start(sent), job.end(received), ends.bytes[pairs.send])
        found = found[(found.received >= start_ns) & (found.sent <= end_ns)]
        kept, count = Arrows.join([kept, found]), count + len(found)
        if len(kept) > MAX_ARROWS:
            kept = kept[np.argpartition(kept.sent - kept.received, MAX_ARROWS)[:MAX_ARROWS]]
    return kept[np.argsort(kept.sent, kind="stable")], count
