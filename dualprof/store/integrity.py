"""Finds damage that a query would pass over in silence. Blocks have checksums, and are checked as they are read."""

import sqlite3
from pathlib import Path

from dualprof.model import Notice
from dualprof.store.database import connect, is_damage
from dualprof.store.processes import has_table

_RECORDED = ("meta", "processes", "facts", "warnings", "threads", "modules", "sites", "totals", "stacks", "clocks")
_DISPENSABLE = {
    "locations": "source lines are looked up again",
    "code": "functions are looked up again",
    "results": "its results are computed again",
    "frames": "call paths may be missing or wrong",
    "callers": "constructs may lack their callers",
    "functions": "functions of a program that is gone may lack their names",
    "samples": "hotspots may lack some time",
    "mpi_records": "the figures about MPI may lack some messages",
}


def check_tables(trace: Path) -> dict[str, Notice]:
    """Raises if recorded data is damaged. Gives the damaged tables that can be done without."""
    with connect(trace) as connection:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return {}
        for table in _RECORDED:
            if not _is_whole(connection, table):
                raise sqlite3.DatabaseError(f"in its table {table}")
        return {
            table: Notice("damaged", f"the table {table} of {trace} is damaged, so {consequence}")
            for table, consequence in _DISPENSABLE.items()
            if has_table(connection, table) and not _is_whole(connection, table)
        }


def _is_whole(connection: sqlite3.Connection, table: str) -> bool:
    """With its indexes. SQLite before 3.33 would check the whole file, so there the rows are only read."""
    try:
        if sqlite3.sqlite_version_info < (3, 33):
            return all(row[0] is not None for row in connection.execute(f"SELECT * FROM {table}"))
        return connection.execute(f"PRAGMA integrity_check({table})").fetchall() == [("ok",)]
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return False
