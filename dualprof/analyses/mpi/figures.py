"""What a summary says of MPI: each rank's time, the traffic, and what could not be matched."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.mpi.job import in_chunks
from dualprof.analyses.mpi.matched import Matched
from dualprof.model import NONE, Column, Kind, Notice, Process, Table
from dualprof.model.format import dp
from dualprof.model.mpi import is_on_other_thread, members_of, mpi_time, records, starts_mpi, stops_mpi
from dualprof.units import duration, percent, plural

MOST_LISTED_PAIRS = 4096


@frozen
class RankTime:
    """Of its primary thread. With the paused time, the first four add up to its process's."""

    rank: int
    outside_ns: int  # outside MPI
    calls_ns: int
    startup_ns: int
    shutdown_ns: int
    wait_ns: int | None  # for other ranks: the part of `calls_ns`, and in MPI_Finalize of `shutdown_ns`


@frozen
class Traffic:
    """Point to point."""

    sender: int
    receiver: int
    messages: int
    bytes: int


@frozen
class Mpi:
    """Times are means over the ranks."""

    abi: str
    size: int
    calls_ns: int
    startup_ns: int
    shutdown_ns: int
    wait_ns: int | None
    messages: int
    bytes: int
    matched: int  # the messages of which both ends are in the timeline
    clock_error_ns: int | None  # 0 on one host; None if the messages set no bound
    ranks: tuple[RankTime, ...]
    pairs: int  # of a sender and a receiver
    traffic: tuple[Traffic, ...]  # the largest first, up to MOST_LISTED_PAIRS


@frozen(eq=False)
class TrafficTable(Table):
    sender: Column
    receiver: Column
    messages: Column
    bytes: Column


def traffic_table(processes: Sequence[Process]) -> TrafficTable:
    """Whole, wherever the timeline stops."""
    tables = []
    for member in members_of(processes):
        peers = records(processes[member.index], dp.DP_MPI_PEERS)
        peers = peers[(peers["messages"] > 0) & (peers["rank"] >= 0) & (peers["rank"] < member.size)]
        columns = (peers[name].astype(np.int64) for name in ("rank", "messages", "bytes"))
        tables.append(TrafficTable(np.full(len(peers), member.rank), *columns))
    table = TrafficTable.join(tables) if tables else TrafficTable.empty()
    pairs, which = np.unique(table.sender << 32 | table.receiver, return_inverse=True)
    sums = np.zeros((2, len(pairs)), np.int64)
    for total, column in zip(sums, (table.messages, table.bytes), strict=True):
        np.add.at(total, which, column)
    return TrafficTable(pairs >> 32, pairs & 0xFFFFFFFF, *sums)


def with_waits(processes: Sequence[Process], matched: Matched | None) -> tuple[Process, ...]:
    """Their MPI totals then have the waiting for other ranks. Past the timeline, a site's share stays the same."""
    changed = list(processes)
    for at, member in enumerate(matched.job.members if matched else ()):
        assert matched
        process, rows = processes[member.index], slice(*matched.job.call_bounds[at : at + 2])
        site, length, wait = matched.job.calls.site[rows], matched.job.calls.length[rows], matched.wait(rows)
        seen, waited = np.bincount(site, length), np.bincount(site, np.maximum(wait, 0))
        judged, totals = process.totals.keys() & np.unique(site[wait != NONE]).tolist(), dict(process.totals)
        for number in judged:
            share = waited[number] / max(seen[number], 1)
            totals[number] = evolve(totals[number], wait_ns=round(totals[number].time_ns * share))
        changed[member.index] = evolve(process, totals=totals, matched_sites=frozenset(judged))
    return tuple(changed)


def describe_mpi(processes: Sequence[Process], matched: Matched) -> Mpi:
    """`processes` are those that `with_waits` gives."""
    members, table = matched.job.members, traffic_table(processes)
    ranks = [_rank_time(processes[member.index], member.rank) for member in members]
    waits = [rank.wait_ns for rank in ranks if rank.wait_ns is not None]
    largest = table[np.lexsort((-table.messages, -table.bytes))[:MOST_LISTED_PAIRS]]
    return Mpi(
        abi=processes[members[0].index].facts.get("mpi.abi", ""),
        size=members[0].size,
        calls_ns=round(fmean(rank.calls_ns for rank in ranks)),
        startup_ns=round(fmean(rank.startup_ns for rank in ranks)),
        shutdown_ns=round(fmean(rank.shutdown_ns for rank in ranks)),
        wait_ns=round(fmean(waits)) if waits else None,
        messages=int(table.messages.sum()),
        bytes=int(table.bytes.sum()),
        matched=sum(int((matched.job.ends.kind[each.receive] != int(Kind.MPI_PROBE)).sum()) for each in matched.pairs),
        clock_error_ns=matched.alignment.error_ns,
        ranks=tuple(ranks),
        pairs=len(table),
        traffic=tuple(map(Traffic, *(column.tolist() for column in largest.columns().values()))),
    )


def _rank_time(process: Process, rank: int) -> RankTime:
    time, sites = mpi_time(process), [(number, process.site(number)) for number in process.matched_sites]
    own = [(number, site) for number, site in sites if not is_on_other_thread(site) and not starts_mpi(site)]
    waits = [process.totals[number].wait_ns for number, _ in own]
    is_known = any(not stops_mpi(site) for _, site in own) or (bool(own) and not time.calls_ns)
    outside_ns = max(process.duration_ns - process.paused_ns - time.alone_ns - time.in_regions_ns, 0)
    return RankTime(
        rank, outside_ns, time.calls_ns, time.startup_ns, time.shutdown_ns, sum(waits) if is_known else None
    )


def mpi_notices(matched: Matched, mpi: Mpi) -> Iterator[Notice]:
    job, alignment = matched.job, matched.alignment
    kinds = job.ends.kind
    received = sum(int((kinds[rows] == int(Kind.MPI_RECEIVE)).sum()) for rows in in_chunks(len(kinds)))
    if len(job.members) < mpi.size:
        yield Notice(
            "unmatched_messages",
            f"{len(job.members):,} of {mpi.size:,} ranks are here, so waiting for the others is not observable, and "
            "is left out of `wait`",
        )
    elif job.until_ns is not None:
        began_ns, ended_ns = min(each.began_ns for each in job.members), max(each.ended_ns for each in job.members)
        share = min(max(job.until_ns - began_ns, 0) / max(ended_ns - began_ns, 1), 1)
        seen = f"rests on the first {percent(share)} of the run, scaled up by each call's exact time"
        yield Notice("extrapolated", f"waiting for other ranks {seen if share else 'needs a timeline'}")
    elif received > mpi.matched:
        why = "recording was paused, or the trace is damaged" if job.has_gaps else "their sends were not recorded"
        lost = plural(received - mpi.matched, "received message")
        yield Notice("unmatched_messages", f"{lost} could not be matched, so waiting for them is left out: {why}")
    if not matched.clocks.any():
        return
    moved = f", which moved them by up to {duration(round(np.ptp(alignment.shifts, axis=0).max()))}" * matched.is_moved
    if not alignment.is_consistent:
        error = "no steady clocks fit them all, so some messages still arrive before they are sent"
    elif alignment.error_ns is None:
        error = "not all hosts both send and receive, so there is no bound on the error"
    else:
        error = f"the error is at most {duration(alignment.error_ns)}, and shorter waits between hosts are uncertain"
    hosts = len(alignment.shifts)
    yield Notice("clock_alignment", f"{hosts:,} hosts are aligned by the order of their messages{moved}; {error}")
