"""Pairs begins with ends, and finds what lies inside what, without a loop over events."""

import numpy as np

from dualprof.model import MUTEX_KINDS, NONE, Column, Kind, Mask, among
from dualprof.model.format import dp
from dualprof.model.rows import starts_of_runs


def find_depths(kind: Column, firsts: Column) -> Column:
    """The depth just after each event. The events are in series, which begin at the rows `firsts` with nothing open."""
    step = (kind < dp.DP_FIRST_MUTEX_KIND).view(np.int8) - (kind == int(Kind.END)).view(np.int8)
    depth, lengths = np.cumsum(step, dtype=np.int32), np.diff(firsts, append=len(kind))
    depth -= np.repeat(depth[firsts] - step[firsts], lengths)
    if depth.min(initial=0) < 0:  # After a lost block, ends come whose begins were in it.
        apart = np.repeat(firsts * len(kind), lengths)
        depth -= np.minimum(np.minimum.accumulate(depth - apart) + apart, 0).astype(np.int32)
    return depth


def find_innermost(depth: Column, begins: Mask, item_of: Column) -> Column:
    """The innermost span just after each event, or NONE: it is the latest that began at that depth."""
    order = _stable_order(depth)
    at = np.flatnonzero(begins.take(order))
    innermost = np.empty(len(depth), np.int64)
    innermost[order] = np.repeat(
        np.append(NONE, item_of.take(order.take(at))), np.diff(at, prepend=0, append=len(order))
    )
    return innermost


def pair_mutexes(
    kind: Column,
    detail: Column,
    firsts: Column,
) -> tuple[Column, Column]:
    """The rows of the granted requests, and the row that releases each, or NONE."""
    granted = np.flatnonzero(kind[1:] == int(Kind.ACQUIRED))
    if not len(granted):
        return granted, granted
    series = np.repeat(firsts, np.diff(firsts, append=len(kind)))
    granted = granted[among(kind[granted], MUTEX_KINDS) & (series[granted] == series[granted + 1])]
    closer = np.full(len(kind), NONE)
    closer[granted] = np.where(detail[granted + 1] == dp.DP_UNTRACKED, granted + 1, NONE)
    rows = np.flatnonzero(among(kind, (Kind.ACQUIRED, Kind.RELEASED)))
    rows = rows[_stable_order(detail[rows])]
    follows = (detail[rows[1:]] == detail[rows[:-1]]) & (kind[rows[:-1]] == int(Kind.ACQUIRED))
    acquired, after = rows[:-1][follows], rows[1:][follows]
    real = among(kind[acquired - 1], MUTEX_KINDS) & (acquired > series[acquired]) & (series[acquired] == series[after])
    acquired, after = acquired[real], after[real]
    # A lock that another thread released is never seen to end.
    closer[acquired - 1] = np.where(kind[after] == int(Kind.RELEASED), after, acquired)
    return granted, closer[granted]


def nearest(parents: Column, wanted: Mask) -> Column:
    """Each item's nearest wanted ancestor, itself included; or NONE."""
    if not wanted.any():
        return np.full(len(parents), NONE)
    # The extra last item is where NONE points.
    found = np.append(np.where(wanted, np.arange(len(parents)), parents), NONE)
    while True:
        further = found.take(found)
        if np.array_equal(further, found):
            return found[:-1]
        found = further


def add_task_time(in_tasks: Column, parents: Column, is_task: Mask, tasks: Column, durations: Column) -> None:
    """Adds each task's duration to the spans around it, up to and including the next task."""
    rows, amounts = parents[tasks], durations[tasks]
    while len(rows):
        firsts = np.flatnonzero(starts_of_runs(rows))  # Neighbours mostly have one parent.
        firsts, amounts = firsts[rows[firsts] != NONE], np.add.reduceat(amounts, firsts)[rows[firsts] != NONE]
        np.add.at(in_tasks, rows := rows[firsts], amounts)
        rows, amounts = parents[rows[~is_task[rows]]], amounts[~is_task[rows]]


def _stable_order(small_numbers: Column) -> Column:
    """NumPy sorts 8 and 16 bits in linear time."""
    smallest_type = np.min_scalar_type(int(small_numbers.max(initial=0)))
    return np.argsort(small_numbers.astype(smallest_type), kind="stable")
