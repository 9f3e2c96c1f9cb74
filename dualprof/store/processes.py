"""Reads one process's small tables into the model."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from dualprof.model import Notice, Process, Site, StackEntry, Thread, Totals
from dualprof.model.format import ThreadRole, name_of
from dualprof.store.blocks import list_blocks
from dualprof.store.database import typed_columns

PROCESS_TABLES = (
    *("facts", "warnings", "threads", "modules", "sites"),
    *("totals", "stacks", "clocks", "blocks", "results"),
    *("frames", "callers", "functions", "samples", "mpi_records"),
)
_LONGEST_NS = 2**58  # nine years; sums of damaged times must still fit 64 bits

_AS_STORED = (
    "n:pid n:rank? t:host t:uid n:paused_ns n:active_ns n:waiting_ns n:device_ns n:active_threads n:events "
    "n:timeline_events n:damaged_chunks n:started_monotonic_ns r:clock_read_ns"
)
_TO_CONVERT = (
    "t:state has_open_spans started_ns n:duration_ns n:timeline_end_ns? n:threads n:helper_threads r:ns_per_tick"
)


def rows_of(connection: sqlite3.Connection, table: str, process: int, columns: str) -> list[Any]:
    return connection.execute(f"SELECT {typed_columns(columns)} FROM {table} WHERE process = ?", (process,)).fetchall()


def has_table(connection: sqlite3.Connection, table: str) -> bool:
    """A trace from an earlier release lacks some."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone())


def optional_rows_of(connection: sqlite3.Connection, table: str, process: int, columns: str) -> list[Any]:
    return rows_of(connection, table, process, columns) if has_table(connection, table) else []


def _bounded(time_ns: int) -> int:
    return min(max(time_ns, 0), _LONGEST_NS)


def read_process(connection: sqlite3.Connection, row: int, run_start_ns: int, sites: Mapping[int, Site]) -> Process:
    query = f"SELECT {typed_columns(f'{_AS_STORED} {_TO_CONVERT}')} FROM processes WHERE id = ?"
    values = connection.execute(query, (row,)).fetchone()
    if values is None:
        raise sqlite3.DatabaseError("a process is missing")
    names = [column.rstrip("?").rpartition(":")[2] for column in _AS_STORED.split()]
    state, has_open_spans, started_ns, duration_ns, timeline_end_ns, threads, helpers, tick = values[len(names) :]
    start = _bounded(started_ns - run_start_ns)
    clocks = _read_clocks(connection, row, start)
    stacks = rows_of(connection, "stacks", row, "thread tid t:state kind site n:since_ns lock")
    facts = dict(rows_of(connection, "facts", row, "t:key t:value"))
    stored = dict(zip(names, values, strict=False))
    block_threads, index_is_damaged = list_blocks(connection, row, stored["timeline_events"], "thread tid")
    notices = [Notice(*notice) for notice in rows_of(connection, "warnings", row, "t:code t:message")]
    if index_is_damaged:
        notices.append(Notice("damaged", "the trace's index of blocks is damaged, so they are read without it"))
    return Process(
        **stored,
        exited=state == "exited",
        has_open_spans=bool(has_open_spans),
        start_ns=start,
        end_ns=start + duration_ns,
        timeline_end_ns=None if timeline_end_ns is None else start + timeline_end_ns,
        thread_count=max(threads - helpers, 0),
        ns_per_tick=tick if 0.001 < tick < 1000 else 1.0,
        sites=sites,
        totals=_read_totals(connection, row, _device_rate(clocks)),
        threads=_read_threads(connection, row, block_threads),
        stacks=tuple(StackEntry(*entry[:5], start + entry[5], entry[6]) for entry in stacks),  # type: ignore[call-arg]
        built_ns=max((moment for (moment,) in rows_of(connection, "modules", row, "mtime_ns")), default=0),
        clocks=clocks,
        facts=facts,
        mpi_records=_read_mpi_records(connection, row) if "mpi.size" in facts else (),
        notices=tuple(notices),
        row=row,
    )


def _read_mpi_records(connection: sqlite3.Connection, row: int) -> tuple[tuple[int, bytes], ...]:
    if not has_table(connection, "mpi_records"):
        return ()
    query = f"SELECT {typed_columns('type')}, ifnull(CAST(records AS BLOB), x'') FROM mpi_records WHERE process = ?"
    return tuple(connection.execute(query, (row,)))


def _read_clocks(connection: sqlite3.Connection, row: int, start: int) -> dict[int, tuple[tuple[int, int], ...]]:
    clocks = defaultdict(list)
    for clock, device_time, host_ns in sorted(rows_of(connection, "clocks", row, "clock device_time n:host_ns")):
        clocks[clock].append((device_time, start + host_ns))
    return {clock: tuple(samples) for clock, samples in clocks.items()}


def _device_rate(clocks: Mapping[int, tuple[tuple[int, int], ...]]) -> float:
    """Nanoseconds to a unit of the devices' clocks. Those of one process are taken to be alike."""
    device = sum(samples[-1][0] - samples[0][0] for samples in clocks.values())
    host = sum(samples[-1][1] - samples[0][1] for samples in clocks.values())
    return host / device if device > 0 and host > 0 else 1.0


def _read_totals(connection: sqlite3.Connection, row: int, device_rate: float) -> dict[int, Totals]:
    columns = "site n:count n:time_ns n:wall_ns n:wait_ns n:bytes n:device_time n:device_count"
    return {
        site: Totals(count, time, wall, wait, size, _bounded(round(device_time * device_rate)), timed)
        for site, count, time, wall, wait, size, device_time, timed in rows_of(connection, "totals", row, columns)
    }


def _read_threads(connection: sqlite3.Connection, row: int, block_threads: list[Any]) -> dict[int, Thread]:
    seen = block_threads + rows_of(connection, "stacks", row, "thread tid")
    threads = {thread: Thread(tid) for thread, tid in seen}
    for thread, tid, role, cpus in rows_of(connection, "threads", row, "thread tid role t:cpus?"):
        threads[thread] = Thread(tid, name_of(ThreadRole, role), cpus)
    return dict(sorted(threads.items()))
