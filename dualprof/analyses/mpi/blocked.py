"""Whom each rank's current call waits for, from the counts of messages and collectives that every rank keeps."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from dualprof.model import Column, Kind, Process
from dualprof.model.format import dp
from dualprof.model.mpi import moment, records

_NO_PEER = {name: np.zeros(dp.DP_MPI_LANES, np.uint32) for name in ("sent", "posted", "received")}


class Need(NamedTuple):
    """One of these ranks must make a call that it has not made yet."""

    ranks: frozenset[int]
    is_certain: bool  # by the standard; otherwise MPI may finish the call without them


class Awaited(NamedTuple):
    kind: int
    communicator: int
    peer: int
    tag: int  # a collective's turn
    pattern: int
    blocks: int


@frozen
class Blocked:
    """A thread in a call, or after a poll that found nothing."""

    tid: int
    awaited: tuple[Awaited, ...]
    needs: tuple[Need, ...]  # all of them
    waits_for: tuple[int, ...]
    poll_site: int
    poll_ns: int


class World:
    """The recorded ranks of one MPI_COMM_WORLD."""

    def __init__(self, processes: Mapping[int, Process]) -> None:
        self.processes = processes
        self._peers = {
            rank: {int(peer["rank"]): peer for peer in records(process, dp.DP_MPI_PEERS)}
            for rank, process in processes.items()
        }
        self._senders: dict[int, list[int]] = defaultdict(list)
        self._communicators: dict[int, dict[int, Any]] = defaultdict(dict)
        self._absent: dict[tuple[int, int], tuple[Need, ...]] = {}
        for rank, process in processes.items():
            for peer in self._peers[rank]:
                self._senders[peer].append(rank)
            for record in records(process, dp.DP_MPI_COMMUNICATORS):
                self._communicators[int(record["id"])][rank] = record

    def has_finalized(self, rank: int) -> bool:
        return rank in self._communicators[dp.DP_MPI_FINALIZE]

    def blocked_threads(self, rank: int) -> Iterator[Blocked]:
        for record in records(self.processes[rank], dp.DP_MPI_THREADS):
            listed = record["awaited"][: record["count"]]
            awaited = Counter(Awaited(*(int(each[name]) for name in Awaited._fields)) for each in listed)
            if not awaited:
                continue
            is_any = bool(record["needs_one"])
            each_one = [list(self._needs(rank, each, 1 if is_any else times)) for each, times in awaited.items()]
            needs = [need for own in each_one for need in own]
            named = {each.peer for each in awaited if each.peer >= 0 and each.kind != Kind.MPI_COLLECTIVE}
            ranks = {other for need in needs for other in need.ranks}
            if is_any:
                is_known = all(each_one) and len(listed) == record["count"]
                needs = [Need(frozenset(ranks), all(need.is_certain for need in needs))] * is_known
            poll = (int(record["poll_site"]), moment(self.processes[rank], int(record["poll_tick"])))
            yield Blocked(int(record["tid"]), tuple(awaited), tuple(needs), tuple(sorted(ranks or named)), *poll)

    def _needs(self, rank: int, awaited: Awaited, times: int) -> Iterator[Need]:
        """None if it may end with no further call."""
        if awaited.kind == Kind.MPI_COLLECTIVE:
            yield from self._collective_needs(rank, awaited)
            return
        peers, is_whole = self._possible_peers(rank, awaited)
        lane = (awaited.communicator + awaited.tag) % dp.DP_MPI_LANES
        lanes = slice(None) if awaited.tag == dp.DP_MPI_ANY else slice(lane, lane + 1)
        if not is_whole:
            return
        if awaited.kind == Kind.MPI_SEND:
            wildcards = self._ahead(awaited.peer, dp.DP_MPI_ANY, "posted", awaited.peer, dp.DP_MPI_ANY, "received")
            unposted = self._ahead(rank, awaited.peer, "sent", awaited.peer, rank, "posted")[lane]
            if unposted > 0 and not wildcards.any():
                yield Need(peers, bool(awaited.blocks))
            return
        # Less than none are under way where a sender was read before its receiver, and has gone on since.
        senders = peers & {*self._senders[rank], *self._peers[rank]}
        under_way = [self._ahead(each, rank, "sent", rank, each, "received")[lanes] for each in senders]
        if np.min(under_way, initial=0) >= 0 and np.sum(under_way) < times:
            yield Need(peers, True)

    def _possible_peers(self, rank: int, awaited: Awaited) -> tuple[frozenset[int], bool]:
        """And whether all of them are recorded."""
        if awaited.peer != dp.DP_MPI_ANY:
            return frozenset([awaited.peer]), awaited.peer in self.processes
        members = self._communicators[awaited.communicator]
        if rank not in members:
            return frozenset(), False
        side = members[rank]["side"]
        others = (each for each, own in members.items() if each != rank and not (side and own["side"] == side))
        return frozenset(others) or frozenset([rank]), len(members) == members[rank]["members"]

    def _ahead(self, rank: int, peer: int, count: str, other: int, its_peer: int, its_count: str) -> Column:
        """In each lane. The counts wrap around."""
        first, second = self._peers[rank].get(peer, _NO_PEER), self._peers[other].get(its_peer, _NO_PEER)
        ahead: Column = (first[count] - second[its_count]).view(np.int32)
        return ahead

    def _collective_needs(self, rank: int, awaited: Awaited) -> tuple[Need, ...]:
        key = (awaited.communicator, awaited.tag)
        is_final = awaited.communicator == dp.DP_MPI_FINALIZE
        members = self._communicators[awaited.communicator]
        if key not in self._absent:
            entered = {each for each, record in members.items() if int(record["turns"]) >= awaited.tag % (1 << 64)}
            absent = (self.processes if is_final else members).keys() - entered
            self._absent[key] = tuple(Need(frozenset([each]), True) for each in sorted(absent))
        needs = self._absent[key]
        is_root = awaited.peer == rank
        if is_final or awaited.pattern == dp.DP_MPI_ALL or (awaited.pattern == dp.DP_MPI_TO_ROOT and is_root):
            return needs
        if awaited.pattern == dp.DP_MPI_FROM_ROOT and (root := Need(frozenset([awaited.peer]), True)) in needs:
            return (root,)
        is_whole = rank in members and len(members) == members[rank]["members"]
        return (Need(frozenset().union(*(need.ranks for need in needs)), False),) if needs and is_whole else ()
