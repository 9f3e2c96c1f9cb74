"""Reads a process's samples."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dualprof.model import NONE, Column, Process
from dualprof.model.format import SampleFlag, dp, ffi
from dualprof.model.rows import find, pick
from dualprof.model.samples import COUNTERS, Samples
from dualprof.store.database import connect, is_damage
from dualprof.store.processes import optional_rows_of
from dualprof.store.sealing import unpack

_FIELDS = ffi.typeof("struct dp_sample").fields
_FORMATS = {"tick": "<i8", "tid": "<i4", "counters": f"{dp.DP_COUNTERS}<u4"}
RECORD = np.dtype([(name, _FORMATS.get(name) or f"<u{ffi.sizeof(field.type)}") for name, field in _FIELDS])
_PACKED_FIELDS = RECORD.itemsize // 4 - 2  # The tick is one, and the check is left out.


def read_samples(process: Process) -> tuple[Samples, int]:
    """In order of time, and how many are damaged."""
    if not process.sample_period_ns:
        return Samples.empty(), 0
    with connect(Path(process.database)) as connection:
        rows = optional_rows_of(connection, "samples", process.row, "id n:count")
        records = np.concatenate([np.empty(0, RECORD), *_chunks(connection, rows)])
    is_whole = _checked_words(records).sum(axis=1, dtype=np.uint32) == 0
    is_sound = is_whole & (records["tick"] >= 0) & (records["tick"] < 1 << 56)
    order = np.flatnonzero(is_sound)
    records = records[order[np.argsort(records["tick"][order], kind="stable")]]
    return _as_table(records, process), max(sum(count for _, count in rows) - len(records), 0)


def records_in(blob: bytes, count: int) -> Column:
    """Of a row that should have so many, packed or not. There are none if it is damaged."""
    if len(blob) == count * RECORD.itemsize:
        return np.frombuffer(blob, RECORD)
    stored = np.frombuffer(blob, "<i8", len(blob) // 8)
    words = unpack(stored[:-1]) if stored.sum() == 0 else None
    if words is None or len(words) != count * _PACKED_FIELDS:
        return np.empty(0, RECORD)
    values = words.reshape(count, _PACKED_FIELDS) >> dp.DP_VALUE_SHIFT
    records = np.empty(count, RECORD)
    records["tick"] = values[:, 0].cumsum()
    _checked_words(records)[:] = np.column_stack((values[:, 1:], -values[:, 1:].sum(axis=1)))
    return records


def _checked_words(records: Column) -> Column:
    return records.view("<u4").reshape(len(records), RECORD.itemsize // 4)[:, 2:]


def _chunks(connection: sqlite3.Connection, rows: Iterable[tuple[int, ...]]) -> Iterator[Column]:
    for row, count in rows:
        try:
            found = connection.execute("SELECT records FROM samples WHERE id = ?", (row,)).fetchone()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            continue
        if found and isinstance(found[0], bytes):
            yield records_in(found[0], count)


def _as_table(records: Column, process: Process) -> Samples:
    user, kernel, asleep, preempted = (
        records[f"{name}_us"].astype(np.int64) * 1000 for name in ("user", "kernel", "asleep", "preempted")
    )
    time = np.minimum(process.start_ns + (records["tick"] * process.ns_per_tick).clip(max=2**60), process.end_ns)
    # Before a thread's first event only the kernel's number for it is known.
    tids = np.array([thread.tid for thread in process.threads.values()], np.int64)
    by_tid = pick(np.array(list(process.threads), np.int64), find(tids, records["tid"].astype(np.int64)))
    is_fault = (records["flags"] & int(SampleFlag.AFTER_SYSTEM_CALL) == 0) & (records["page_faults"] > 0)
    return Samples(
        time=time.astype(np.int64),
        thread=np.where(records["thread"] == dp.DP_NO_THREAD, by_tid, records["thread"]).clip(NONE, 1 << 22),
        **{name: records[name].copy() for name in ("tid", "kind", "flags", "page_faults")},
        **{name: records[name].astype(np.int64) for name in ("frame", "scope")},
        count=np.ones(len(records), np.int32),
        unchanged=(records["changed_registers"] == 0).astype(np.int32),
        user=user,
        kernel=kernel,
        faulting=kernel * is_fault,
        asleep=asleep,
        preempted=preempted,
        **{name: records["counters"][:, index].copy() for index, name in enumerate(COUNTERS)},
    )
