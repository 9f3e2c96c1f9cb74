"""Opens a trace's SQLite file, and says in one line what is wrong with one that cannot be used."""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from dualprof.errors import DualprofError, out_of_memory
from dualprof.model.format import dp
from dualprof.quoting import shell_path

_MAGIC = b"SQLite format 3\0"
# Page size, page count, user version, application id.
_HEADER = struct.Struct(">16xH10xI28xI4xI28x")
LOCK_PATIENCE_S = 120
_REMEDY = "copy it again, or move it away and record again"
_COLUMN_KINDS = {
    "": ("CAST({} AS INTEGER)", "0"),
    "n": (f"min(max(CAST({{}} AS INTEGER), 0), {2**58})", "0"),  # as nanoseconds, nine years
    "r": ("min(max(CAST({} AS REAL), 0.0), 1e18)", "0.0"),
    "t": ("CAST({} AS TEXT)", "''"),
    "p": ("CAST({} AS BLOB)", "x''"),
}


def newer_format(path: Path) -> DualprofError:
    return DualprofError(f"{path} was written by a newer dualprof; upgrade dualprof to read it")


def holds_trace(path: Path) -> bool:
    """False if there is nothing yet, where a trace could be made. Raises if something else is there."""
    if not path.exists():
        return False
    if not path.is_file():
        raise DualprofError(f"{path} is not a file; name the trace, such as trace.db")
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if not header.strip(b"\0") and _has_journal(path):
        return True
    if not header:
        return False
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise DualprofError(f"{path} is not a dualprof trace; name the file that a profiled run wrote")
    truncated = DualprofError(f"{path} is truncated; {_REMEDY}")
    if len(header) < _HEADER.size:
        raise truncated
    page_size, pages, version, application = _HEADER.unpack(header)
    if application != dp.DP_APPLICATION_ID:
        raise DualprofError(f"{path} is an SQLite file but not a dualprof trace; name the file that a run wrote")
    if version > dp.DP_FORMAT_VERSION:
        raise newer_format(path)
    # In this order, a writer that finishes meanwhile has made the file as long as the header says.
    if not _has_journal(path) and path.stat().st_size < page_size * pages:
        raise truncated
    return True


def _has_journal(path: Path) -> bool:
    """A writer is at work, or was killed; SQLite knows what to make of the file."""
    return os.path.exists(f"{path.resolve()}-journal")


def is_writable(path: Path) -> bool:
    """SQLite also needs to make its journal beside the file. A file marked read-only stays so, even for root."""
    targets = [path.parent, path] if path.exists() else [path.parent]
    return all(os.access(target, os.W_OK) and target.stat().st_mode & 0o222 for target in targets)


class _Connection(sqlite3.Connection):
    """Waits for a lock a second at a time, since no signal's handler runs while SQLite waits."""

    waits = 1

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        for _ in range(self.waits - 1):
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if not is_locked(error):
                    raise
        return super().execute(sql, parameters)


def _decode(text: bytes) -> str:
    if b"\0" in text:  # None is ever stored, and zeros within one long row leave its table's structure whole.
        raise sqlite3.DatabaseError("a text holds zeros")
    return text.decode(errors="replace")


def open_database(path: Path, mode: str = "rw", patience_s: float = LOCK_PATIENCE_S) -> sqlite3.Connection:
    """Each statement is its own transaction, so that a reader never keeps an exiting program waiting for long.

    "rw" falls back to reading where the file is protected, and can undo the work of a writer that was killed.
    """
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    # A timeline that is left unfinished is closed by another thread than the one that read ahead in it.
    connection = sqlite3.connect(
        uri, uri=True, timeout=1, isolation_level=None, factory=_Connection, check_same_thread=False
    )
    connection.waits = round(patience_s)
    connection.text_factory = _decode
    return connection


def is_locked(error: Exception) -> bool:
    return "database is locked" in str(error)


def is_damage(error: Exception) -> bool:
    return not is_locked(error) and not any(words in str(error) for words in ("unable to open", "readonly"))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise out_of_memory() from error
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise DualprofError(f"{path} {_diagnose(path, error)}") from error


def _diagnose(path: Path, error: Exception) -> str:
    reason = " ".join(str(error).split())
    if is_locked(error):
        return "is locked by another program; try again when that has finished"
    if "disk is full" in reason:
        return "cannot be changed, because the disk is full; make room"
    if _has_journal(path) and not is_writable(path):
        return f"was left half written and is read-only; copy {shell_path(path)}* to a folder that you may write"
    if "unable to open" in reason:
        return "cannot be opened by SQLite; check its permissions, and that its path is under 500 bytes"
    if "disk I/O" in reason:
        return f"cannot be used here ({reason}); if this file system has no locks, copy it to another"
    return f"is damaged ({reason[:100]}); {_REMEDY}"


@contextmanager
def connect(path: Path, mode: str = "rw", patience_s: float = LOCK_PATIENCE_S) -> Iterator[sqlite3.Connection]:
    with explained(path), closing(open_database(path, mode, patience_s)) as connection:
        yield connection


@cache
def typed_columns(columns: str) -> str:
    """SQL for "a b? t:c r:d p:e n:f": integers, nullable with `?`, texts, reals, paths as bytes, and amounts.

    A damaged row may hold any value of any type. An amount is held to where sums of many still fit 64 bits.
    """
    selected = []
    for column in columns.split():
        kind, _, name = column.rstrip("?").rpartition(":")
        conversion, default = _COLUMN_KINDS[kind]
        value = conversion.format(f"[{name}]")
        selected.append(value if column.endswith("?") else f"ifnull({value}, {default})")
    return ", ".join(selected)
