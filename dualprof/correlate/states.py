"""What each thread does at each moment."""

import numpy as np

from dualprof.correlate.nesting import nearest
from dualprof.model import (
    DEVICE_KINDS,
    MUTEX_KINDS,
    NONE,
    TRANSFER_KINDS,
    WAITING_KINDS,
    Column,
    Kind,
    Mask,
    Process,
    Spans,
    State,
    States,
)
from dualprof.model.rows import Rows, pick, starts_of_runs

# In any other kind a thread works: in parallel if it is in a region or a task, and otherwise serially.
_STATES = {
    (Kind.TEAMS,): State.WORK,
    (Kind.PARALLEL,): State.FORK_JOIN,
    WAITING_KINDS: State.WAITING,
    (Kind.MPI,): State.MPI,
    MUTEX_KINDS: State.LOCKED_OUT,
    DEVICE_KINDS: State.DEVICE,
    TRANSFER_KINDS: State.COPY,
}
_STATE_OF_KIND = np.full(256, State.SERIAL, np.uint8)
for _kinds, _state in _STATES.items():
    _STATE_OF_KIND[list(_kinds)] = _state
_OUTSIDE = len(State)


def classify(kind: Column, parents: Column, in_parallel: Mask, is_offloaded: Mask) -> tuple[Column, Mask]:
    """Each span's state, and whether its own time is a wait. All that a wait holds is part of it, except tasks."""
    state = np.maximum(_STATE_OF_KIND.take(kind), in_parallel.view(np.uint8))
    state[is_offloaded] = State.DEVICE
    is_wait, is_task = (state == int(State.WAITING)) | (state == int(State.MPI)), kind == int(Kind.TASK)
    waits = is_wait | (state == int(State.LOCKED_OUT))
    if (pick(is_wait, parents, 0) & ~is_task).any():
        around = pick(nearest(parents, is_wait | is_task), parents)
        inside = pick(is_wait, around, 0) & ~is_task
        state[inside], waits[inside] = state[around[inside]], False
    return state, waits


def to_intervals(events: Rows, innermost: Column, spans: Spans, process: Process, start_ns: int, end_ns: int) -> States:
    """`innermost` has the span whose state each event leaves its thread in."""
    state, region = pick(spans.state, innermost, _OUTSIDE), pick(spans.region, innermost)
    rows = np.flatnonzero(starts_of_runs(events.thread, state, region))
    thread, start, state, region = (column.take(rows) for column in (events.thread, events.time, state, region))
    if (main := process.main_thread) != NONE and start_ns < process.timeline_until_ns:
        first = np.searchsorted(thread, main)
        before = ((thread, main), (start, start_ns), (state, _OUTSIDE), (region, NONE))
        thread, start, state, region = (np.insert(column, first, value) for column, value in before)
        state[(state == _OUTSIDE) & (thread == main)] = State.SERIAL
    end = np.roll(np.maximum(start, start_ns, out=start), -1)
    end[np.roll(starts_of_runs(thread), -1)] = min(end_ns, process.end_ns)
    return States(thread, start, end, state, region)[(end > start) & (state != _OUTSIDE)]
