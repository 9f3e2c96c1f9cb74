"""An MPI job's messages and collectives, with their calls numbered as a Stream numbers spans and sites."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

import numpy as np
from attrs import frozen

from dualprof.analyses.mpi.job import in_chunks
from dualprof.analyses.mpi.matched import Matched
from dualprof.model import NONE, Column, Kind, Table
from dualprof.model.rows import look_up, pick


class Step(IntEnum):
    """What a call does to a transfer. The first four come as it begins, and the others as it ends."""

    SEND = 0
    POST = 1  # of a receive that another call completes
    ENTER = 2  # a collective that blocks
    REQUEST = 3  # one that does not
    SENT = 4  # a send that another call began
    RECEIVE = 5
    LEAVE = 6
    COMPLETE = 7


@frozen(eq=False)
class Steps(Table):
    span: Column
    step: Column
    row: Column  # of the job's ends, or of its parts


class Messages:
    def __init__(self, matched: Matched, spans: Column, sites: Column) -> None:
        """`spans` and `sites` have one value for each of the job's calls."""
        self.matched, self.job, self._spans, self._sites = matched, matched.job, spans, sites
        self.members = {member.index: at for at, member in enumerate(self.job.members)}

    @cached_property
    def partners(self) -> Column:
        """For each end of a message, the other end or NONE."""
        partners = np.full(len(self.job.ends), NONE, np.int32)
        for pairs in self.matched.chunks():
            pairs = pairs[self.job.ends.kind[pairs.receive] == int(Kind.MPI_RECEIVE)]
            partners[pairs.send], partners[pairs.receive] = pairs.receive, pairs.send
        return partners

    @cached_property
    def communicators(self) -> Column:
        """Short numbers for the job's, in which MPI_COMM_WORLD is 0."""
        return np.arange(len(self.job.communicators)) + int(self.job.communicators[:1].any())

    def calls_of(self, process: int) -> tuple[Column, Column]:
        """Its calls' spans in rising order, and how long each waited."""
        member = self.members[process]
        calls = np.arange(*self.job.call_bounds[member : member + 2])
        calls = calls[np.argsort(self._spans[calls])]
        return self._spans[calls], self.matched.wait(calls)

    def steps_of(self, process: int) -> Steps:
        """By span."""
        job, member = self.job, self.members[process]
        ends, parts = (np.arange(*bounds[member : member + 2]) for bounds in (job.end_bounds, job.part_bounds))
        sends, receives = (ends[job.ends.kind[ends] == int(kind)] for kind in (Kind.MPI_SEND, Kind.MPI_RECEIVE))
        parts, requested = parts[job.parts.blocks[parts]], parts[~job.parts.blocks[parts]]
        completed = requested[job.parts.later[requested] > 0]
        posted, sent = receives[job.ends.later[receives] > 0], sends[job.ends.later[sends] > 0]
        found = (
            (job.ends.post[sends], Step.SEND, sends),
            (job.ends.post[posted], Step.POST, posted),
            (job.parts.post[parts], Step.ENTER, parts),
            (job.parts.post[requested], Step.REQUEST, requested),
            (job.ends.done(sent), Step.SENT, sent),
            (job.ends.done(receives), Step.RECEIVE, receives),
            (job.parts.post[parts], Step.LEAVE, parts),
            (job.parts.done(completed), Step.COMPLETE, completed),
        )
        steps = Steps.join([Steps(self._spans[calls], np.full(len(rows), step), rows) for calls, step, rows in found])
        return steps[np.argsort(steps.span, kind="stable")]

    def message_rows(self) -> Iterator[dict[str, Column]]:
        """One for each send, and for each receive whose send is not known."""
        job, ends = self.job, self.job.ends
        for chunk in in_chunks(len(ends)):
            rows, kinds, partners = np.arange(chunk.start, chunk.stop), ends.kind[chunk], self.partners[chunk]
            rows = rows[(kinds == int(Kind.MPI_SEND)) | ((kinds == int(Kind.MPI_RECEIVE)) & (partners == NONE))]
            is_send, receives = ends.kind[rows] == int(Kind.MPI_SEND), self.partners[rows]
            receives = np.where(is_send, receives, rows)
            own, peer = job.ranks[job.member_of(ends.post[rows])], np.maximum(ends.peer[rows].astype(int), NONE)
            sent, posted, received = ends.post[rows], ends.post[receives], ends.done(receives)
            of_send = {"send_span": self._spans[sent], "send_site": self._sites[sent], "sent_ns": job.start(sent)}
            of_receive = {
                "receive_span": self._spans[received],
                "receive_site": self._sites[posted],
                "posted_ns": job.start(posted),
                "received_ns": job.end(received),
            }
            yield {
                "id": rows,
                "sender": np.where(is_send, own, peer),
                "receiver": np.where(is_send, peer, own),
                "communicator": self.communicators[ends.communicator[rows]],
                "tag": ends.tag[rows].astype(int),
                "bytes": ends.bytes[rows].astype(int),
                **{name: np.where(is_send, column, NONE) for name, column in of_send.items()},
                **{name: np.where(receives != NONE, column, NONE) for name, column in of_receive.items()},
            }

    def collective_rows(self) -> Iterator[dict[str, Column]]:
        job, parts = self.job, self.job.parts
        for rows in in_chunks(len(parts)):
            meetings, calls = self.matched.meetings[rows], parts.post[rows]
            done = parts.done(meetings.row)
            yield {
                "collective": meetings.first,
                "span": self._spans[calls],
                "site": self._sites[calls],
                "rank": job.ranks[job.member_of(calls)],
                "communicator": self.communicators[parts.communicator[rows]],
                "members": parts.members[rows].astype(int),
                "root": np.maximum(parts.peer[rows].astype(int), NONE),
                "bytes": parts.bytes[rows].astype(int),
                "start_ns": job.start(calls),
                "duration_ns": job.end(done) - job.start(calls),
                "wait_ns": self.matched.wait(done),
            }


def waits_of(calls: tuple[Column, Column], spans: Column) -> Column:
    """`calls` are what `calls_of` gives."""
    return pick(calls[1], look_up(calls[0], spans))
