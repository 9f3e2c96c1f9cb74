"""Finds series of small messages, or of small collectives, that one could replace."""

import numpy as np
from attrs import frozen

from dualprof.analyses.mpi.replay import Graph
from dualprof.model import NONE, Column, Kind, Mask, Table
from dualprof.model.rows import mixed

SMALL_BYTES = 1024
SHORT_GAP_NS = 10_000
"""Less than this between two calls is taken for packing and bookkeeping, and not for a step of the computation."""
_LEAST_SERIES = 8
_COPY_NS_PER_BYTE = 0.2


@frozen(eq=False)
class Surplus:
    """The transfers of a series after its first."""

    calls: Column  # the nodes that began them
    bytes: Column
    share: Column  # for each node, the part of its transfers that they are
    copying: Column  # for each node, the time that their data would still take
    owner: Column  # for each node, the place of the call that began them


@frozen(eq=False)
class _Transfers(Table):
    begun: Column
    done: Column
    posted: Column  # a collective has its own two again
    received: Column
    peer: Column
    bytes: Column


def find_surplus(graph: Graph, place: Column) -> Surplus:
    messages, collectives = _messages(graph), _collectives(graph)
    steps = np.cumsum(graph.gap >= SHORT_GAP_NS)
    inputs = np.cumsum(graph.is_input)
    meetings = np.cumsum(np.bincount(collectives.begun, minlength=len(place)))
    # A series ends at a collective, and where the rank both gets data and computes: the next message may need that.
    surplus = _Transfers.join(
        [
            messages[_repeats(graph, place, messages, (meetings,), (steps, inputs))],
            collectives[_repeats(graph, place, collectives, (steps,), (steps,))],
        ]
    )

    def by_node(transfers: _Transfers, amounts: Column | None = None) -> Column:
        ends = (transfers.begun, transfers.done, transfers.posted, transfers.received)
        return sum(np.bincount(nodes + 1, amounts, len(place) + 1)[1:] for nodes in ends)  # type: ignore[return-value]

    owner = np.zeros(len(place) + 1, np.int32)
    for nodes in (surplus.received, surplus.posted, surplus.done, surplus.begun):
        owner[nodes] = place[surplus.begun]
    share = by_node(surplus) / np.maximum(by_node(messages) + by_node(collectives), 1)
    return Surplus(surplus.begun, surplus.bytes, share, by_node(surplus, surplus.bytes * _COPY_NS_PER_BYTE / 4), owner)


def _messages(graph: Graph) -> _Transfers:
    job, ends, found = graph.matched.job, graph.matched.job.ends, []
    for pairs in graph.matched.chunks():
        pairs = pairs[(job.start(ends.post[pairs.send]) <= graph.until_ns)]
        pairs = pairs[ends.kind[pairs.receive] != int(Kind.MPI_PROBE)]
        calls = (each for rows in (pairs.send, pairs.receive) for each in (ends.post[rows], ends.done(rows)))
        nodes = (graph.nodes_of(each).astype(np.int32) for each in calls)
        found.append(_Transfers(*nodes, peer=ends.peer[pairs.send], bytes=ends.bytes[pairs.send]))  # type: ignore[misc]
    whole = _Transfers.join(found)
    return whole[whole.begun != NONE]


def _collectives(graph: Graph) -> _Transfers:
    parts, meetings = graph.matched.job.parts, graph.matched.meetings
    largest = np.zeros(len(parts), np.int64)
    np.maximum.at(largest, meetings.first, parts.bytes[meetings.row])
    begun, done = graph.nodes_of(parts.post[meetings.row]), graph.nodes_of(parts.done(meetings.row))
    # One without data, such as a barrier, has nothing to combine.
    size = np.where(largest[meetings.first] > 0, largest[meetings.first], SMALL_BYTES + 1)
    return _Transfers(begun, done, begun, done, parts.communicator[meetings.row], size)[begun != NONE]


def _repeats(
    graph: Graph, place: Column, transfers: _Transfers, same: tuple[Column], any_same: tuple[Column, ...]
) -> Mask:
    """Which follow another from the same call to the same peer, with `same` and one of `any_same` unchanged."""
    key = mixed(graph.member[transfers.begun], place[transfers.begun], transfers.peer)
    order = np.lexsort((transfers.begun, key))
    key, nodes, is_small = key[order], transfers.begun[order], transfers.bytes[order] <= SMALL_BYTES
    follows = np.zeros(len(order), bool)
    follows[1:] = (key[1:] == key[:-1]) & is_small[1:] & is_small[:-1] & (np.diff(same[0][nodes]) == 0)
    follows[1:] &= np.any([np.diff(each[nodes]) == 0 for each in any_same], axis=0)
    series, repeats = np.cumsum(~follows), np.zeros(len(order), bool)
    repeats[order] = follows & (np.bincount(series)[series] >= _LEAST_SERIES)
    return repeats
