"""The views give the summary's figures, and every export holds the views' rows."""

import sqlite3
from collections import Counter
from contextlib import closing

import duckdb
import pytest

from dualprof.query import VIEWS
from tests.support.exports import WHOLE, export, read_otf2, read_perfetto

PLAINLY_COUNTED = {"parallel", "task", "critical", "compute", "kernel", "upload", "download", "alloc", "free"}
INTERVALS = "SELECT kind, start_ns, start_ns + coalesce(duration_ns, 0) FROM spans"


def summed(run, column):
    sums = Counter()
    for row in run.summary().constructs:
        sums[row.kind, row.line] += getattr(row, column) or 0
    return sums


def by_place(run, value, rows="spans"):
    return Counter(
        {(kind, line): n or 0 for kind, line, n in run.query(f"SELECT kind, line, {value} FROM {rows} GROUP BY ALL")}
    )


def only(sums, kinds):
    return Counter({key: value for key, value in sums.items() if key[0] in kinds})


@pytest.mark.parametrize("name", WHOLE)
def test_counts_and_bytes_are_the_summarys(recorded, name):
    run, _ = recorded(name)
    counts = summed(run, "count")
    assert counts.total() > 20
    assert by_place(run, "count(*)", "spans WHERE counted") == counts
    assert only(by_place(run, "count(*)"), PLAINLY_COUNTED) == only(counts, PLAINLY_COUNTED)
    assert by_place(run, "sum(count)", "constructs") == counts
    assert by_place(run, "sum(bytes)") == summed(run, "bytes")
    assert by_place(run, "count(*)", "regions") == only(counts, {"parallel", "teams"})
    assert by_place(run, "count(*)", "(SELECT 'task' AS kind, line FROM tasks)") == only(counts, {"task"})
    assert by_place(run, "count(*)", "(SELECT 'kernel' AS kind, line FROM kernels)") == only(counts, {"kernel"})
    assert by_place(run, "sum(bytes)", "memory_copies") == only(summed(run, "bytes"), {"upload", "download"})


@pytest.mark.parametrize("name", WHOLE)
def test_times_are_the_summarys(recorded, name):
    run, _ = recorded(name)
    counts, totals, waits = (summed(run, column) for column in ("count", "total_ns", "wait_ns"))
    parts = "(SELECT * REPLACE (if(kind IN ('task_resumed', 'task_splitter'), 'task', kind) AS kind) FROM spans)"
    found = by_place(run, "sum(own_ns)", parts)
    found_whole = by_place(run, "sum(duration_ns)")
    found_waits = by_place(run, "sum(wait_ns)") + by_place(run, "sum(wait_ns)", "regions")
    for key in only(totals, PLAINLY_COUNTED - {"alloc", "free"} | {"lock"}):
        rounding = {"abs": 10 + 10 * counts[key], "rel": 1e-3}
        assert (found if key[0] == "task" else found_whole)[key] == pytest.approx(totals[key], **rounding), key
        if key[0] in ("parallel", "critical", "lock") and name != "target":  # Its regions nest.
            assert found_waits[key] == pytest.approx(waits[key], **rounding), key


@pytest.mark.parametrize("name", WHOLE)
def test_ids_are_unique_and_parents_enclose(recorded, name):
    run, _ = recorded(name)
    for view in ("spans", "regions", "tasks", "operations", "threads"):
        assert list(run.query(f"SELECT id FROM {view} GROUP BY id HAVING count(*) > 1")) == []
    strays = """SELECT s.id FROM spans s LEFT JOIN spans p ON p.id = s.parent WHERE s.parent IS NOT NULL
                AND (p.id IS NULL OR p.thread <> s.thread OR s.depth <> p.depth + 1
                     OR s.depth IS NOT NULL AND s.start_ns NOT BETWEEN p.start_ns AND p.start_ns + p.duration_ns)"""
    assert list(run.query(strays)) == []


@pytest.mark.parametrize("name", [*WHOLE, "totals_only"])
def test_timelines_hold_every_span(recorded, name, tmp_path):
    run, trace = recorded(name)
    spans = Counter(run.query(INTERVALS))
    slices = read_perfetto(export(trace, "perfetto", tmp_path / "out.pftrace")).slices
    assert Counter((each.kind, each.start, each.end) for each in slices) == spans
    assert Counter(read_otf2(export(trace, "otf2", tmp_path / "otf2"))) == spans


@pytest.mark.parametrize("name", ["ranks", "queues", "totals_only"])
def test_tables_hold_every_view(recorded, name, tmp_path):
    run, trace = recorded(name)
    folder = export(trace, "parquet", tmp_path / "it's a folder")
    with closing(sqlite3.connect(export(trace, "sqlite", tmp_path / "out.sqlite"))) as database:
        for view in VIEWS:
            answer = run.query(f"FROM {view}")
            in_parquet, in_sqlite = (
                duckdb.read_parquet(str(folder / f"{view}.parquet")),
                database.execute(f"SELECT * FROM {view}"),
            )
            assert in_parquet.columns == [column[0] for column in in_sqlite.description] == list(answer.to_numpy())
            assert Counter(in_parquet.fetchall()) == Counter(in_sqlite) == Counter(answer)
