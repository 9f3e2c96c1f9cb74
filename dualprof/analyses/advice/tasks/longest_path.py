"""The longest paths of a graph without cycles."""

import numpy as np
from attrs import frozen

from dualprof.model import NONE, Column, Table


@frozen(eq=False)
class Edges(Table):
    """The target can begin once the source has run for `delay`."""

    source: Column
    target: Column
    delay: Column


def longest_paths(length: Column, begin: Column, edges: Edges, group: Column) -> tuple[Column, Column]:
    """The nodes on the longest path that ends in each group, and the time that each adds to it.

    `begin` orders the nodes, sources before their targets. Nodes of group NONE end no path.
    """
    edges = edges[np.argsort(begin[edges.target], kind="stable")]
    earliest = _earliest(len(length), edges)
    taken = edges[earliest[edges.source] + edges.delay == earliest[edges.target]]
    reached_by = np.full(len(length) + 1, NONE)
    reached_by[taken.target] = np.arange(len(taken))

    finish = earliest + length
    latest = np.full(int(group.max(initial=0)) + 2, NONE)
    np.maximum.at(latest, group, finish)
    last = np.full(len(latest), NONE)
    candidates = np.flatnonzero(finish == latest[group])
    last[group[candidates]] = candidates
    last = last[:-1][last[:-1] != NONE]

    on_path = np.zeros(len(length) + 1, bool)  # The extra last node is where NONE points.
    on_path[last] = on_path[NONE] = True
    jump = np.append(taken.source, NONE)[reached_by]
    for _ in range(len(length).bit_length()):
        ahead = jump[on_path]
        if on_path[ahead].all():
            break
        on_path[ahead] = True
        jump = jump[jump]
    steps = reached_by[on_path]
    steps = steps[steps != NONE]
    return np.append(taken.source[steps], last), np.append(taken.delay[steps], length[last])


def _earliest(count: int, edges: Edges) -> Column:
    """Only edges in the middle of a path need a loop, so independent tasks need none."""
    has_input, has_output = np.zeros(count, bool), np.zeros(count, bool)
    has_input[edges.target] = has_output[edges.source] = True
    earliest = np.zeros(count, np.int64)
    first = edges[~has_input[edges.source]]
    np.maximum.at(earliest, first.target, first.delay)
    middle = edges[has_input[edges.source] & has_output[edges.target]]
    if len(middle):
        times = earliest.tolist()
        for source, target, delay in zip(*(column.tolist() for column in middle.columns().values()), strict=True):
            if (time := times[source] + delay) > times[target]:
                times[target] = time
        earliest = np.array(times, np.int64)
    final = edges[~has_output[edges.target]]
    np.maximum.at(earliest, final.target, earliest[final.source] + final.delay)
    return earliest
