"""At a given moment of a working thread: how many others wait for it, and how many work beside it."""

import numpy as np
from attrs import frozen

from dualprof.correlate.window import Window
from dualprof.model import MUTEX_KINDS, NONE, Column, State, Table, among
from dualprof.model.rows import look_up, pick

_IDLE = (State.WAITING, State.FORK_JOIN)


@frozen(eq=False)
class Company(Table):
    in_team: Column  # it is in a region with other threads
    working: Column  # the threads that work there, itself included; 0 if it waits
    idle: Column  # its share of those that wait at a barrier, and all that wait for a mutex that it holds


class _Moments:
    """Sorted by time. An interval is the ranks of those in it, so that a key and a rank fit one number."""

    def __init__(self, thread: Column, time: Column) -> None:
        self._time, self._size = time, len(time) + 1
        self._by_thread = np.argsort(thread, kind="stable")
        self._keys = thread[self._by_thread].astype(np.int64) * self._size + self._by_thread

    def ranks(self, times: Column) -> Column:
        return np.searchsorted(self._time, times)

    def within(self, thread: Column, first: Column, stop: Column) -> tuple[Column, Column]:
        """All pairs of an interval and a moment of its thread in it."""
        low, high = (np.searchsorted(self._keys, thread.astype(np.int64) * self._size + rank) for rank in (first, stop))
        counts = np.maximum(high - low, 0)
        rows = np.repeat(np.arange(len(counts)), counts)
        return rows, self._by_thread[np.arange(len(rows)) + (low - np.cumsum(counts) + counts)[rows]]

    def count(self, key: Column, first: Column, stop: Column, wanted: Column, moments: Column) -> Column:
        """For each of these moments, how many intervals with the wanted key hold it."""
        at = wanted * self._size + moments
        begun, over = (np.searchsorted(np.sort(key * self._size + rank), at, side="right") for rank in (first, stop))
        return np.asarray(begun - over)


def find_company(window: Window, thread: Column, time: Column) -> Company:
    """For moments of the window, in order. Nested teams count as part of the outermost."""
    moments, states = _Moments(thread, time), window.states
    company = Company(np.zeros(len(time), bool), np.ones(len(time), np.int64), np.zeros(len(time)))
    first, stop = moments.ranks(states.start), moments.ranks(states.end)
    team = np.full(len(states), NONE)
    holds_some = (first < stop) & (states.region != NONE)
    team[holds_some] = _outermost_teams(window, states.region[holds_some])
    states, first, stop, team = states[team != NONE], first[team != NONE], stop[team != NONE], team[team != NONE]
    is_idle = among(states.state, _IDLE)
    is_working = ~is_idle & (states.state != int(State.LOCKED_OUT))
    rows, own = moments.within(states.thread, first, stop)
    working, idle = (moments.count(team[of], first[of], stop[of], team[rows], own) for of in (is_working, is_idle))
    company.in_team[own] = True
    company.working[own] = working * is_working[rows]
    company.idle[own] = idle / np.maximum(working, 1) * is_working[rows]
    _charge_holders(window, moments, company.idle)
    return company


def _outermost_teams(window: Window, links: Column) -> Column:
    """As rows of the window's regions; NONE where all the regions around have one thread."""
    regions = window.regions
    outer, rows = look_up(regions.link, regions.outer), np.arange(len(regions))
    found = np.full(len(regions), NONE)
    for _ in range(len(regions)):
        found = np.where(pick(regions.size, rows, 0) > 1, rows, found)
        if ((rows := pick(outer, rows)) == NONE).all():
            break
    return pick(found, look_up(regions.link, links))


def _charge_holders(window: Window, moments: _Moments, idle: Column) -> None:
    if not len(mutexes := window.with_open(MUTEX_KINDS)):
        return
    asked, granted, released = map(moments.ranks, (mutexes.start, mutexes.start + mutexes.own, mutexes.end))
    rows = np.flatnonzero(asked < released)
    lock, asked, granted = np.unique(mutexes.link[rows], return_inverse=True)[1], asked[rows], granted[rows]
    holds, own = moments.within(mutexes.thread[rows], granted, released[rows])
    np.add.at(idle, own, moments.count(lock, asked, granted, lock[holds], own))
