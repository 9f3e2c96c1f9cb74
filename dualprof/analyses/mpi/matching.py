"""Pairs sends with receives, and gathers each collective's parts, in the step across processes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from attrs import frozen

from dualprof.analyses.mpi.job import Job, in_chunks
from dualprof.correlate.mpi import narrow
from dualprof.model import NONE, Column, Kind, Table
from dualprof.model.rows import mixed, pick, starts_of_runs
from dualprof.passes import across

_BATCH_ROWS = 1 << 21


@frozen(eq=False)
class Pairs(Table):
    """Rows of the job's ends."""

    send: Column
    receive: Column  # or a probe that found it


@frozen(eq=False)
class Meetings(Table):
    """For each of the job's parts, other parts of the same collective."""

    row: Column
    first: Column  # that of the lowest member, which stands for the whole
    last: Column  # to enter
    awaited: Column  # the last to enter before this one was complete
    root: Column  # or NONE
    present: Column  # how many were recorded


@frozen(eq=False)
class _Envelopes(Table):
    channel: Column
    row: Column
    kind: Column


@frozen(eq=False)
class _Visits(Table):
    collective: Column
    row: Column
    entry: Column
    exit: Column
    is_root: Column


def match_messages(job: Job) -> list[Pairs]:
    """In batches of receivers, so that only a part of the job has its wide keys at a time."""
    pair = partial(_pair, needs_equal_counts=job.has_gaps and job.until_ns is None)
    batch_of_rank = np.zeros(int(job.ranks.max()) + 2, np.int64)
    batch_of_rank[job.ranks] = job.end_bounds[:-1] // _BATCH_ROWS
    batch_of_rank = narrow(np.unique(batch_of_rank, return_inverse=True)[1])
    batches = np.empty(len(job.ends), batch_of_rank.dtype)
    for rows in in_chunks(len(job.ends)):
        batches[rows] = batch_of_rank.take(_sender_and_receiver(job, rows)[1], mode="clip")
    return [
        pairs
        for batch in range(int(batch_of_rank.max()) + 1)
        if (tables := list(_envelopes(job, np.flatnonzero(batches == batch))))
        for pairs in across(pair, tables, lambda envelopes: envelopes.channel)
    ]


def _sender_and_receiver(job: Job, rows: Column | slice) -> tuple[Column, Column]:
    own, peer = job.ranks[job.member_of(job.ends.post[rows])], job.ends.peer[rows]
    sends = job.ends.kind[rows] == int(Kind.MPI_SEND)
    return np.where(sends, own, peer), np.where(sends, peer, own)


def _envelopes(job: Job, batch: Column) -> Iterator[_Envelopes]:
    ends = job.ends
    for chunk in in_chunks(len(batch)):
        rows = batch[chunk]
        channel = mixed(job.communicators[ends.communicator[rows]], *_sender_and_receiver(job, rows), ends.tag[rows])
        yield _Envelopes(channel, rows.astype(np.min_scalar_type(len(ends))), ends.kind[rows])


def _pair(envelopes: _Envelopes, *, needs_equal_counts: bool) -> Pairs:
    """The messages of a channel keep their order, so the nth receive gets the nth send, and a probe finds the next."""
    envelopes = envelopes[np.argsort(envelopes.channel, kind="stable")]
    is_send, is_receive = (envelopes.kind == int(kind) for kind in (Kind.MPI_SEND, Kind.MPI_RECEIVE))
    is_first = starts_of_runs(envelopes.channel)
    bounds = np.append(np.flatnonzero(is_first), len(envelopes))
    sends_before, receives_before = (np.append(0, np.cumsum(each, dtype=np.int32)) for each in (is_send, is_receive))
    rows = np.flatnonzero(~is_send)
    channel = np.cumsum(is_first, dtype=np.int32)[rows] - 1
    turn, sent = receives_before[rows] - receives_before[bounds][channel], np.diff(sends_before[bounds])
    if needs_equal_counts:  # One missing end would shift all after it.
        sent *= sent == np.diff(receives_before[bounds])
    is_paired = turn < sent[channel]
    sends = envelopes.row[is_send][(sends_before[bounds][channel] + turn)[is_paired]]
    receives = envelopes.row[rows[is_paired]]
    order = np.argsort(receives)  # Those who use the pairs then read nearby rows.
    return Pairs(sends[order], receives[order])


def match_collectives(job: Job) -> Meetings:
    parts, tables = job.parts, []
    for chunk in in_chunks(len(parts)):
        rows = np.arange(chunk.start, chunk.stop)
        key = mixed(job.communicators[parts.communicator[rows]], parts.turn[rows])
        is_root = parts.peer[rows] == job.ranks[job.member_of(parts.post[rows])]
        tables.append(_Visits(key, rows, job.start(parts.post[rows]), job.end(parts.done(rows)), is_root))
    meetings = Meetings.join(across(_meet, tables or [_Visits.empty()], lambda visits: visits.collective))
    return meetings[np.argsort(meetings.row)]


def _meet(visits: _Visits) -> Meetings:
    if not len(visits):
        return Meetings.empty()
    visits = visits[np.lexsort((visits.entry, visits.collective))]
    is_first = starts_of_runs(visits.collective)
    firsts, which = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    lasts, roots = np.append(firsts[1:], len(visits)) - 1, np.full(len(firsts), NONE)
    roots[which[visits.is_root]] = np.flatnonzero(visits.is_root)
    # Times as their ranks among the entries, so that one sorted key has both the collective and the time.
    entries = np.sort(visits.entry)
    entry, end = (which * (len(visits) + 1) + np.searchsorted(entries, each) for each in (visits.entry, visits.exit))
    awaited = np.maximum(np.searchsorted(entry, end) - 1, np.arange(len(visits)))
    row = visits.row
    columns = (row, np.minimum.reduceat(row, firsts)[which], row[lasts][which], row[awaited], pick(row, roots)[which])
    return Meetings(*(column.astype(np.int32) for column in (*columns, (lasts - firsts + 1)[which])))
