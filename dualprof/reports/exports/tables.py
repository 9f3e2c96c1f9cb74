"""The views as Parquet files, or as the tables of a plain SQLite file."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dualprof.model import Notice, Recording
from dualprof.progress import progress
from dualprof.query import VIEWS
from dualprof.query.database import Connection, Database
from dualprof.reports.exports.sqlite import create_tables, fill_table

Queries = Mapping[str, Sequence[str]]
_SLICE_ROWS = 400_000
_SAMPLES_A_SLICE = 64
_JOINED = {
    "tasks": ("FROM tasks WHERE id BETWEEN {} AND {}", "SELECT task FROM raw.creations"),
    "regions": (
        "FROM regions WHERE id BETWEEN {} AND {}",
        "SELECT region FROM raw.spans s JOIN raw.kinds k ON code = s.kind WHERE k.kind IN ('parallel', 'teams')",
    ),
    "dependences": ("FROM raw.dependences_after({}, {})", "SELECT follows FROM raw.clauses"),
}
"""The views that join long tables: the query for a range of keys, and that for the key of each row."""


class _Plan(NamedTuple):
    rows: int  # roughly
    queries: list[str]


def write_tables(recording: Recording, path: Path, form: str) -> tuple[Notice, ...]:
    """The views are built beside `path`, where there is more likely to be room than under TMPDIR."""
    with closing(Database(recording, VIEWS, export_folder=path.parent)) as database, database.cursor() as cursor:
        plans = {view: _plan(cursor, view) for view in VIEWS}
        with progress(f"Writing {form}", sum(plan.rows for plan in plans.values())) as advance:
            write = _write_parquet if form == "parquet" else _write_sqlite
            write(cursor, {view: plan.queries for view, plan in plans.items()}, path, advance)
    return database.warnings


def _plan(cursor: Connection, view: str) -> _Plan:
    """A join that does not fit in memory costs more for each row the longer it is, so it is made a slice at a time."""
    sliced, keys = _JOINED.get(view, ("", f"FROM {view}"))
    [(rows,)] = cursor.execute(f"SELECT count(*) FROM ({keys})").fetchall()
    if not sliced or rows <= _SLICE_ROWS:
        return _Plan(rows, [f"FROM {view}"])
    sample = f"SELECT DISTINCT key FROM ({keys}) keys(key) WHERE hash(key) % ? = 0 AND key >= 0 ORDER BY key"
    sampled = [key for (key,) in cursor.execute(sample, [_SLICE_ROWS // _SAMPLES_A_SLICE]).fetchall()]
    bounds = [-(2**63), *sampled[_SAMPLES_A_SLICE::_SAMPLES_A_SLICE], 2**63 - 1]
    return _Plan(rows, [sliced.format(low + 1, high) for low, high in pairwise(bounds)])


def _write_parquet(cursor: Connection, views: Queries, folder: Path, advance: Callable[[int], None]) -> None:
    def copy(query: str, path: Path) -> int:
        [(rows,)] = cursor.execute(f"COPY ({query}) TO {_quoted(path)} (FORMAT parquet)").fetchall()
        return int(rows)

    folder.mkdir()
    for view, queries in views.items():
        whole = folder / f"{view}.parquet"
        parts = [folder / f"{index}.part" for index in range(len(queries))] if len(queries) > 1 else [whole]
        for query, part in zip(queries, parts, strict=True):
            advance(copy(query, part))
        if len(parts) > 1:  # DuckDB cannot add to a file.
            copy(f"FROM read_parquet([{', '.join(map(_quoted, parts))}])", whole)
            for part in parts:
                part.unlink()


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _write_sqlite(cursor: Connection, views: Queries, path: Path, advance: Callable[[int], None]) -> None:
    roots = create_tables(path, {view: cursor.sql(f"FROM {view}") for view in views})
    for view, queries in views.items():
        fill_table(path, roots[view], map(cursor.sql, queries), advance)
