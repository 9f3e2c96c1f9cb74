"""Queries' rows as the tables of a new SQLite file. SQLite makes the tables, and csrc/export/ fills them."""

import ctypes
import errno
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
from cffi import FFI

from dualprof.native import installed_path

_PAGE_BYTES = 16384
_DUCKDB_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR"}

_ffi: Any = FFI()
_ffi.cdef("""
    void *dualprof_table_begin(int file, uint32_t root);
    int64_t dualprof_table_add(void *table, uintptr_t stream, const char *types, const char **failure);
    int dualprof_table_end(void *table);
""")
_writer = _ffi.dlopen(installed_path("lib", "libdualprof_export.so"))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _columns(rows: duckdb.DuckDBPyRelation) -> dict[str, str]:
    """Quoted names, with SQLite's types."""
    kinds = {"DOUBLE": "REAL", "FLOAT": "REAL", "BOOLEAN": "INTEGER", "INTEGER": "INTEGER"}
    return {
        f'"{name}"': kinds.get(own, "INTEGER" if own.endswith("INT") else "TEXT")
        for name, own in zip(rows.columns, map(str, rows.types), strict=True)
    }


def create_tables(path: Path, tables: Mapping[str, duckdb.DuckDBPyRelation]) -> dict[str, int]:
    """Empty ones with these relations' columns. Gives their root pages."""
    try:
        with closing(sqlite3.connect(path)) as output:
            output.executescript(  # A failed file is removed.
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = NONE;"
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"
            )
            for name, rows in tables.items():
                output.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, _columns(rows).items()))})")
            return dict(output.execute("SELECT name, rootpage FROM sqlite_master"))
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error


def fill_table(path: Path, root: int, parts: Iterable[duckdb.DuckDBPyRelation], advance: Callable[[int], None]) -> None:
    """`advance` gets the rows of each batch."""
    with path.open("r+b") as file:
        if not (table := _writer.dualprof_table_begin(file.fileno(), root)):
            raise MemoryError
        try:
            for part in parts:
                _add(table, part, advance)
        finally:
            error = _writer.dualprof_table_end(table)
    if error:
        raise OSError(error, os.strerror(error))


def _add(table: Any, rows: duckdb.DuckDBPyRelation, advance: Callable[[int], None]) -> None:
    columns = _columns(rows)
    capsule = rows.project(
        ", ".join(f"{name}::{_DUCKDB_TYPES[own]}" for name, own in columns.items())
    ).__arrow_c_stream__()
    stream, failure = _capsule_pointer(capsule, b"arrow_array_stream"), _ffi.new("const char **")
    letters = "".join(own[0] for own in columns.values()).encode()
    while (count := _writer.dualprof_table_add(table, stream, letters, failure)) >= 0:
        advance(count)
    if failure[0]:
        raise duckdb.IOException(_ffi.string(failure[0]).decode(errors="replace"))
