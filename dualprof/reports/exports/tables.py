"""The views as Parquet files, or as the tables of a plain SQLite file."""

import errno
import sqlite3
from contextlib import closing
from pathlib import Path

from dualprof.model import Notice, Recording
from dualprof.progress import progress, track
from dualprof.query import VIEWS
from dualprof.query.database import Database
from dualprof.query.results import Result


def write_tables(recording: Recording, path: Path, form: str) -> tuple[Notice, ...]:
    """The views are built beside `path`, where there is more likely to be room than under TMPDIR."""
    with closing(Database(recording, VIEWS, export_folder=path.parent)) as database:
        (_write_parquet if form == "parquet" else _write_sqlite)(database, path)
    return database.warnings


def _write_parquet(database: Database, folder: Path) -> None:
    folder.mkdir()
    for view in track(list(VIEWS), "Writing Parquet"):
        quoted = str(folder / f"{view}.parquet").replace("'", "''")
        list(Result(database, f"COPY (FROM {view}) TO '{quoted}' (FORMAT parquet)"))


def _write_sqlite(database: Database, path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as output:
            output.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")  # A failed file is removed.
            for view in VIEWS:
                _copy_view(database, view, output)
            output.commit()
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error


def _copy_view(database: Database, view: str, output: sqlite3.Connection) -> None:
    described = Result(database, f"DESCRIBE {view}")
    columns = [f'"{name}" {"TEXT" if sql_type == "VARCHAR" else "INTEGER"}' for name, sql_type, *_ in described]
    output.execute(f"CREATE TABLE {view} ({', '.join(columns)})")
    [(rows,)] = Result(database, f"SELECT count(*) FROM {view}")
    with progress(f"Writing {view}", rows) as advance:
        for _, page in Result(database, f"FROM {view}").pages():
            output.executemany(f"INSERT INTO {view} VALUES ({', '.join('?' * len(columns))})", page)
            advance(len(page))
