"""Reads a process's samples."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dualprof.model import NONE, Column, Process
from dualprof.model.format import SampleFlag, dp, ffi
from dualprof.model.rows import find, pick
from dualprof.model.samples import COUNTERS, Samples
from dualprof.store.database import connect, is_damage
from dualprof.store.processes import optional_rows_of

_FIELDS = ffi.typeof("struct dp_sample").fields
_FORMATS = {"tick": "<i8", "tid": "<i4", "counters": f"{dp.DP_COUNTERS}<u4"}
RECORD = np.dtype([(name, _FORMATS.get(name) or f"<u{ffi.sizeof(field.type)}") for name, field in _FIELDS])


def read_samples(process: Process) -> tuple[Samples, int]:
    """In order of time, and how many are damaged."""
    if not process.sample_period_ns:
        return Samples.empty(), 0
    with connect(Path(process.database)) as connection:
        rows = optional_rows_of(connection, "samples", process.row, "id n:count")
        records = np.frombuffer(b"".join(_blobs(connection, [row for row, _ in rows])), RECORD)
    words = records.view("<u4").reshape(len(records), RECORD.itemsize // 4)
    is_sound = (words[:, 2:].sum(axis=1, dtype=np.uint32) == 0) & (records["tick"] >= 0) & (records["tick"] < 1 << 56)
    order = np.flatnonzero(is_sound)
    records = records[order[np.argsort(records["tick"][order], kind="stable")]]
    return _as_table(records, process), max(sum(count for _, count in rows) - len(records), 0)


def _blobs(connection: sqlite3.Connection, rows: list[int]) -> Iterator[bytes]:
    for row in rows:
        try:
            found = connection.execute("SELECT records FROM samples WHERE id = ?", (row,)).fetchone()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            continue
        if found and isinstance(found[0], bytes) and len(found[0]) % RECORD.itemsize == 0:
            yield found[0]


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
