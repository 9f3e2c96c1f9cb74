"""Copies a spool into a trace, and unpacks what that stored, by the C code that a program runs at its exit."""

import os
import sqlite3
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dualprof.model import Column
from dualprof.model.format import dp, ffi
from dualprof.native import installed_path


@cache
def _sealer() -> Any:
    ffi.cdef("""
        int dualprof_seal(const char *spool_path, const struct dp_database *database, int flags);
        bool dualprof_unpack(const void *packed, size_t size, void *words, size_t count);
    """)
    return ffi.dlopen(installed_path("lib", "libdualprof_seal.so"))


def unpack(stored: Column) -> Column | None:
    """A block's words, whether they were packed or not. None if no sealer can have written it."""
    count, mark = divmod(int(stored[0]) if len(stored) else 0, 1 << dp.DP_VALUE_SHIFT)
    if mark != dp.DP_PACKED:
        return stored
    if not 0 <= count <= 2 * stored.nbytes:
        return None
    words = np.empty(count, np.int64)
    return (
        words
        if _sealer().dualprof_unpack(ffi.from_buffer(stored), len(stored), ffi.from_buffer(words), count)
        else None
    )


def _python_value(value: Any) -> object:
    if value.type == dp.DP_INTEGER:
        return value.integer
    if value.type == dp.DP_REAL:
        return value.real
    if value.type == dp.DP_NULL:
        return None
    content = ffi.buffer(value.bytes, value.integer)
    if value.type == dp.DP_TEXT:
        with suppress(UnicodeDecodeError):  # A path may be any bytes, which Python can only store as a blob.
            return bytes(content).decode()
    return memoryview(content)


def seal(spool: Path, connection: sqlite3.Connection, flags: int = 0) -> int:
    """Gives DP_SEALED, DP_SEAL_NEWER, or DP_SEAL_BAD_SPOOL if the spool is gone or its header is damaged."""
    failures: list[BaseException] = []

    def execute(_: object, sql: Any, values: Any, count: int, result: Any) -> int:
        row = connection.execute(ffi.string(sql).decode(), [_python_value(values[i]) for i in range(count)]).fetchone()
        result[0] = row[0] if row else 0
        return 0

    def keep_failure(_: object, error: BaseException, __: object) -> None:
        failures.append(error)

    signature = "int(void *, const char *, const struct dp_value *, int, int64_t *)"
    callback = ffi.callback(signature, execute, error=1, onerror=keep_failure)
    database = ffi.new("struct dp_database *", {"execute": callback})
    outcome = _sealer().dualprof_seal(os.fsencode(spool), database, flags)
    if outcome in (dp.DP_SEAL_FAILED, dp.DP_SEAL_FOREIGN):
        cause = sqlite3.DatabaseError("it is not a trace") if outcome == dp.DP_SEAL_FOREIGN else MemoryError()
        failure = failures[0] if failures else cause
        raise sqlite3.DatabaseError(failure) if isinstance(failure, TypeError | OverflowError | ValueError) else failure
    return int(outcome)
