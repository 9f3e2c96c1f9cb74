"""A scratch DuckDB database that holds a run's views. It lies on disk, so that its size does not bound a run's."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from dualprof.analyses.hotspots import unsampled_notices
from dualprof.errors import DualprofError, memory_limit, out_of_memory
from dualprof.model import NO_STREAM, NONE, Recording
from dualprof.query import VIEWS
from dualprof.query.samples import SampleRows
from dualprof.query.stream import Stream
from dualprof.query.tables import JOB_TABLES, TIMELINE_TABLES, Batch, small_tables
from dualprof.scratch import Scratch

Connection = duckdb.DuckDBPyConnection
_SETTINGS: dict[str, Any] = {
    "memory_limit": "400MB",
    "threads": 2,  # Each needs its share of the memory, and login nodes are shared.
    "preserve_insertion_order": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_ROW_GROUP = 122_880
_NO_MEMORY = re.compile("Allocation failure|bad_alloc|[Ff]ailed to allocate|MemoryError|temporarily unavailable")
_CONFINEMENT = "SET enable_external_access = false; SET lock_configuration = true"


def views_in(sql: str) -> set[str]:
    return set(re.findall(r"\w+", sql.lower())) & VIEWS.keys()


@contextmanager
def explained(on_file_error: str = "") -> Iterator[None]:
    """Turns the engine's errors into ours, on one line."""
    try:
        yield
    except duckdb.Error as error:
        message = " ".join(re.split(r"\n\s*(?:LINE \d+:|Possible solutions)", str(error))[0].split())
        if memory_limit() and _NO_MEMORY.search(message):
            raise out_of_memory() from error
        if isinstance(error, duckdb.OutOfMemoryException):
            remedy = "ask for less at once, or export the run to Parquet"
        elif isinstance(error, duckdb.IOException | duckdb.TransactionException | duckdb.FatalException):
            remedy = on_file_error
        else:
            remedy = f"the views are {', '.join(VIEWS)}; DESCRIBE VIEW_NAME lists one's columns"
        raise DualprofError(f"{message} ({remedy})") from error


def check(sql: str, parameters: Sequence[object]) -> None:
    """Refuses all but one valid query, before any time is spent on the timeline."""
    with explained(), closing(duckdb.connect(config=_SETTINGS)) as empty:
        empty.execute(f"{_schema()}; {_CONFINEMENT}")
        statements = empty.extract_statements(_encodable(sql))
        kinds = [statement.type.name for statement in statements]
        # A PIVOT is several statements, which older engines show apart. The first creates a temporary type.
        if kinds != ["MULTI"] and (kinds[-1:] != ["SELECT"] or set(kinds[:-1]) - {"CREATE"}):
            raise duckdb.InvalidInputException("the trace is read-only; give one query, such as a SELECT")
        if kinds == ["SELECT"] and not parameters:
            empty.sql(_encodable(sql))


class Database:
    """Read-only once it is built. Its SQL reaches no extension, and no other file unless it is for an export."""

    def __init__(self, recording: Recording, views: Iterable[str], export_folder: Path | None = None) -> None:
        self.views = set(views)
        self._tables = {table for view in self.views for table in VIEWS[view]}
        self._scratch = Scratch(_usable(export_folder))
        folder = self._scratch.path
        stream = Stream(recording, "Reading the timeline")
        samples = SampleRows(stream)
        self._files = "name another place with -o" if export_folder else "TMPDIR says where the views are built"
        with explained(self._files):
            with closing(duckdb.connect(f"{folder}/run.duckdb", config=_SETTINGS)) as connection:
                self._fill(connection, stream, samples)
            self._connection = duckdb.connect(f"{folder}/run.duckdb", read_only=True, config=_SETTINGS)
            if not export_folder:
                self._connection.execute(_CONFINEMENT)
        self.warnings = (*stream.warnings(), *samples.notices)
        if "samples" in self._tables and not export_folder:
            self.warnings += tuple(unsampled_notices(recording.processes))

    def close(self) -> None:
        self._connection.close()
        self._scratch.remove()

    def covers(self, views: Iterable[str]) -> bool:
        return all(VIEWS[view] <= self._tables for view in views)

    @contextmanager
    def cursor(self) -> Iterator[Connection]:
        """Each result has a cursor of its own, so several can be read at once."""
        with explained(self._files), closing(self._connection.cursor()) as cursor:
            yield cursor

    @contextmanager
    def running(self, sql: str, parameters: object = None) -> Iterator[Connection]:
        with self.cursor() as cursor:
            yield cursor.execute(_encodable(sql), parameters)

    def _fill(self, connection: Connection, stream: Stream, samples: SampleRows) -> None:
        connection.execute(f"BEGIN; {_schema()}")
        for table, rows in small_tables(stream, self._tables).items():
            _insert_rows(connection, table, rows)
        connection.execute("COMMIT; SET memory_limit = '200MB'")  # What it would keep of the rows is of no use.
        _insert_batches(connection, _in_row_groups(self._batches(stream, samples)))
        for frames in samples.frames():
            _insert_rows(connection, "frames", frames)

    def _batches(self, stream: Stream, samples: SampleRows) -> Iterator[tuple[str, Batch]]:
        tables = self._tables & TIMELINE_TABLES.keys()
        has_samples = "samples" in self._tables and any(each.sample_period_ns for each in stream.recording.processes)
        for index, window in stream.windows(samples.add if has_samples else None) if tables or has_samples else ():
            yield from ((table, batch) for table in tables for batch in TIMELINE_TABLES[table](window))
            if window.is_last:
                yield from (("samples", batch) for batch in samples.finish(index))
        for table in self._tables & JOB_TABLES.keys():
            yield from ((table, batch) for batch in JOB_TABLES[table](stream))


def _in_row_groups(batches: Iterable[tuple[str, Batch]]) -> Iterator[tuple[str, Batch]]:
    """DuckDB compresses a whole row group once. Other rows go through its log, and are compressed again later."""
    held: dict[tuple[str, ...], list[Batch]] = defaultdict(list)
    rows: Counter[tuple[str, ...]] = Counter()
    for table, batch in batches:
        key = (table, *batch)
        if count := len(batch[key[1]]):
            held[key].append(batch)
            rows[key] += count
        if whole := rows[key] // _ROW_GROUP * _ROW_GROUP:
            joined = _joined(held[key])
            yield table, {name: column[:whole] for name, column in joined.items()}
            held[key] = [{name: column[whole:].copy() for name, column in joined.items()}]
            rows[key] -= whole
    yield from ((key[0], _joined(parts)) for key, parts in held.items())


def _joined(batches: Sequence[Batch]) -> Batch:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _usable(folder: Path | None) -> str | None:
    """DuckDB follows links to a database, and then needs a name that is UTF-8 and does not look like a URL's query."""
    name = str(folder.resolve()) if folder else "?"
    return None if "?" in _encodable(name) else name


def _schema() -> str:
    return files("dualprof.query").joinpath("schema.sql").read_text(encoding="utf-8")


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="replace").decode()


def _insert_rows(connection: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    """As JSON, which DuckDB takes a hundred times faster than rows of parameters."""
    types = {name: sql_type for name, sql_type, *_ in connection.execute(f"DESCRIBE raw.{table}").fetchall()}
    connection.execute(
        f"INSERT INTO raw.{table} SELECT unnest(from_json(?, '{json.dumps([types])}'), recursive := true)",
        [_encodable(json.dumps(rows, ensure_ascii=False))],
    )


def _insert_batches(connection: Connection, batches: Iterable[tuple[str, Batch]]) -> None:
    """Storing one takes about as long as making the next, so they overlap."""
    with ThreadPoolExecutor(1) as thread:
        stored = thread.submit(lambda: None)
        for table, batch in batches:
            stored.result()
            stored = thread.submit(_insert_batch, connection, table, batch)
        stored.result()


def _insert_batch(connection: Connection, table: str, batch: Batch) -> None:
    values = (
        f'nullif("{name}", {NO_STREAM if name == "stream" else NONE})' if column.dtype.kind == "i" else f'"{name}"'
        for name, column in batch.items()
    )
    names = ", ".join(f'"{name}"' for name in batch)
    connection.register("batch", batch)
    connection.execute(f"INSERT INTO raw.{table} ({names}) SELECT {', '.join(values)} FROM batch")
    connection.unregister("batch")
