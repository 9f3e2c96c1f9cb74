"""The rows of the tables in schema.sql. In a NumPy column, NONE stands for NULL; NO_STREAM does in `stream`."""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
from attrs import asdict, evolve

from dualprof.analyses.constructs import list_constructs
from dualprof.analyses.mpi.figures import traffic_table
from dualprof.correlate import Window
from dualprof.model import (
    DEVICE_KINDS,
    MUTEX_KINDS,
    NO_STREAM,
    NONE,
    WAITING_KINDS,
    WORK_KINDS,
    Caller,
    Column,
    Ending,
    Field,
    Kind,
    Operations,
    Spans,
    State,
    Timing,
    among,
    name_of,
)
from dualprof.model.samples import Activity
from dualprof.query.kinds import KIND_NAMES
from dualprof.query.stream import Stream

Batch = dict[str, Column]
DEPENDENCE_TYPES = {
    Field.DEPEND_IN: "in",
    Field.DEPEND_OUT: "out",
    Field.DEPEND_MUTEX: "mutexinoutset",
    Field.DEPEND_SET: "inoutset",
    Field.DEPEND_ALL: "all_memory",
}


def _on_threads(spans: Spans) -> Batch:
    is_mutex = among(spans.kind, MUTEX_KINDS)
    waits = is_mutex | among(spans.kind, (*WAITING_KINDS, Kind.MPI))
    is_region = among(spans.kind, (Kind.PARALLEL, Kind.TEAMS))
    duration = spans.end - spans.start
    return {
        **{
            name: getattr(spans, name)
            for name in ("id", "parent", "thread", "kind", "site", "depth", "task", "counted")
        },
        "start_ns": spans.start,
        "duration_ns": duration,
        "own_ns": np.where(is_mutex, duration, spans.own),
        "wait_ns": np.where(waits, spans.wait, np.where(spans.kind == int(Kind.WAIT), spans.own, NONE)),
        "unfinished": spans.ending == int(Ending.UNFINISHED),
        "region": np.where(is_region, spans.link, spans.region),
        "outer_region": np.where(is_region, spans.region, NONE),
        "team_size": np.where(spans.team_size > 0, spans.team_size, NONE),
    }


def _placed(operations: Operations) -> Batch:
    is_work = among(operations.kind, WORK_KINDS)
    return {
        **{name: getattr(operations, name) for name in _OF_OPERATIONS},
        "id": operations.id + is_work,
        "start_ns": operations.start,
        "duration_ns": np.where(operations.timing == NONE, NONE, operations.end - operations.start),
    }


def _spans(window: Window) -> Iterator[Batch]:
    is_operation = among(window.spans.kind, DEVICE_KINDS)
    yield _on_threads(window.spans[~is_operation])
    calls = window.spans[is_operation]
    details = {name: window.fields.of(calls.id, Field[name.upper()]) for name in ("device", "queue", "bytes")}
    yield {**_on_threads(calls), **details, "stream": window.fields.of(calls.id, Field.STREAM, NO_STREAM)}
    work = window.operations[among(window.operations.kind, WORK_KINDS)]
    placed, always = _placed(work), np.ones(len(work), bool)
    yield {**placed, "parent": work.id, "own_ns": placed["duration_ns"], "counted": always, "unfinished": ~always}


def _operations(window: Window) -> Iterator[Batch]:
    issued = window.operations
    names: tuple[str, ...] = (
        "construct",
        "host_address",
        "device_address",
        "hash",
        "gangs",
        "workers",
        "vector",
        "pinned",
        "occupancy",
    )
    names += ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "registers", "shared_bytes")
    yield {
        **_placed(issued),
        **{name: getattr(issued, name) for name in names},
        "call_ns": issued.call_start,
        "call_duration_ns": issued.call_end - issued.call_start,
    }


def _creations(window: Window) -> Iterator[Batch]:
    made = window.instants[window.instants.kind == int(Kind.TASK_CREATE)]
    same = {name: getattr(made, name) for name in ("thread", "site", "region", "counted")}
    yield {"task": made.link, "creator": made.task, "created_in": made.parent, "created_ns": made.start, **same}


def _clauses(window: Window) -> Iterator[Batch]:
    yield window.dependences.columns()


def _states(window: Window) -> Iterator[Batch]:
    states = window.states
    sums = np.bincount(states.thread * len(State) + states.state, states.end - states.start).astype(np.int64)
    thread, state = np.divmod(np.flatnonzero(sums), len(State))
    yield {"thread": thread, "state": state, "duration_ns": sums[sums != 0]}


TIMELINE_TABLES: dict[str, Callable[[Window], Iterator[Batch]]] = {
    "spans": _spans,
    "operations": _operations,
    "creations": _creations,
    "clauses": _clauses,
    "states": _states,
}
JOB_TABLES: dict[str, Callable[[Stream], Iterable[Batch]]] = {
    "messages": lambda stream: stream.messages.message_rows() if stream.messages else (),
    "collectives": lambda stream: stream.messages.collective_rows() if stream.messages else (),
    "traffic": lambda stream: [traffic_table(stream.recording.processes).columns()],
}


def _caller_columns(caller: Caller) -> dict[str, Any]:
    at = caller.location
    return {"caller_file": at.file, "caller_line": at.line, "caller_function": at.function, "caller_name": caller.name}


def small_tables(stream: Stream, wanted: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """Matching a job's messages takes time, so it is done only if one of the wanted tables needs it."""
    processes = stream.matched_processes if set(wanted) - {"traffic"} else stream.recording.processes
    constructs = list_constructs(processes)
    # The summary joins a data region's exit to its entry, and counts the pair once.
    lone_exits = {row.location for row in constructs if row.kind == "data" and row.name == "exit data"}
    return {
        "kinds": [{"code": code, "kind": name} for code, name in enumerate(KIND_NAMES)],
        "timings": [{"code": int(code), "timing": name_of(Timing, code)} for code in Timing],
        "state_names": [{"code": int(code), "state": name_of(State, code)} for code in State],
        "activities": [{"code": int(code), "activity": code.name.lower()} for code in Activity],
        "dependence_types": [{"code": int(code), "type": name} for code, name in DEPENDENCE_TYPES.items()],
        "constructs": [asdict(evolve(row, callers=())) for row in constructs],
        "callers": [
            {
                **{name: getattr(row, name) for name in ("model", "kind", "file", "line", "function", "name")},
                **{name: getattr(part, name) for name in ("count", "total_ns", "wait_ns")},
                **_caller_columns(Caller(part.location, part.name)),
            }
            for row in constructs
            for part in row.callers
        ],
        "sites": [
            {
                **asdict(source.location),
                **_caller_columns(source.caller or Caller()),
                "site": number,
                "model": source.model,
                "name": source.name,
                "closes_data": source.name == "exit data" and source.location not in lone_exits,
            }
            for number, source in enumerate(stream.sources)
        ],
        "threads": [
            {"id": number, "process": index, **asdict(each)} for number, (index, each) in enumerate(stream.threads)
        ],
        "processes": [
            {
                **{name: getattr(process, name) for name in _OF_PROCESS},
                "id": index,
                "command": shlex.join(process.command) or None,
                "threads": process.thread_count,
                "events": process.timeline_events,
                "dropped_events": process.dropped_events,
            }
            for index, process in enumerate(processes)
        ],
    }


_OF_OPERATIONS = ("thread", "kind", "site", "device", "stream", "queue", "bytes", "timing")
_OF_PROCESS = ("pid", "rank", "host", "complete", "start_ns", "duration_ns", "timeline_end_ns")
