"""The SQLite pages that we write ourselves are those that SQLite expects, and slicing a view changes no row."""

import random
from collections import Counter
from contextlib import closing

import duckdb
import pytest

from dualprof.query import VIEWS
from dualprof.reports.exports import tables
from dualprof.reports.exports.sqlite import create_tables, fill_table
from tests.support.exports import export
from tests.support.storage import sql

PAGE = 16384


def write(path, **queries):
    with closing(duckdb.connect(config={"threads": 1})) as source:
        roots = create_tables(path, {name: source.sql(query) for name, query in queries.items()})
        for name, query in queries.items():
            fill_table(path, roots[name], [source.sql(query)], lambda rows: None)
        assert sql(path, "PRAGMA integrity_check") == [("ok",)]
        for name, query in queries.items():
            assert sql(path, f"SELECT * FROM {name}") == source.sql(query).fetchall(), name


def test_values_of_every_size_and_type(tmp_path):
    numbers = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0, 1)]
    write(
        tmp_path / "out",
        integers=f"SELECT unnest({[*numbers, 2**63 - 1, -(2**63)]})::BIGINT AS number",
        mixed="""SELECT nullif(i % 3, 0)::UTINYINT AS small, i % 2 = 0 AS "even one", nullif(i, 5) / 8 AS part,
                        if(i % 7 = 0, NULL, repeat('é"', i % 70)) AS text FROM range(3000) t(i)""",
        wide=f"SELECT {', '.join(f'repeat(chr(97), {60 * (i % 2)}) AS c{i}' for i in range(200))}",
        **{f"of_{count}": f"SELECT {', '.join(f'1 AS c{i}' for i in range(count))}" for count in (126, 127, 128)},
        empty="SELECT 1 AS one, '' AS text LIMIT 0",
    )


def test_rows_around_the_size_of_a_page_and_a_tree_of_three_levels(tmp_path):
    chance = random.Random(0)
    edges = [pages * PAGE + near for pages in (1, 2) for near in (*range(-50, 0), *range(1970, 2040))]
    lengths = edges + [chance.randrange(4 * PAGE) for _ in range(50)]
    write(
        tmp_path / "out",
        long=f"SELECT left(repeat('abcdefg', 10000), unnest({lengths})) AS text",
        deep="SELECT i, repeat('x', 9000) AS text FROM range(1100) t(i)",
    )
    assert sql(tmp_path / "out", "SELECT i FROM deep WHERE rowid IN (1, 550, 551, 1100)") == [
        (0,),
        (549,),
        (550,),
        (1099,),
    ]
    sql(tmp_path / "out", "INSERT INTO deep SELECT * FROM deep LIMIT 5")
    assert sql(tmp_path / "out", "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.optin
def test_a_file_past_the_page_that_sqlite_keeps_for_locks(tmp_path):
    write(tmp_path / "out", large="SELECT i, repeat('x', 50000) AS text FROM range(23000) t(i)")
    assert (tmp_path / "out").stat().st_size > 1 << 30


def test_slices_give_the_rows_of_the_whole(recorded, tmp_path, monkeypatch):
    (run, trace), plans, plan = recorded("ranks"), {}, tables._plan
    expected = {view: Counter(run.query(f"FROM {view}")) for view in tables._JOINED}

    def in_quarters(cursor, view):
        for name in ("_SLICE_ROWS", "_SAMPLES_A_SLICE"):
            monkeypatch.setattr(tables, name, expected.get(view, Counter()).total() // 4 + 1)
        return plans.setdefault(view, plan(cursor, view))

    monkeypatch.setattr(tables, "_plan", in_quarters)
    file, folder = (export(trace, form, tmp_path / form) for form in ("sqlite", "parquet"))
    assert {path.name for path in folder.glob("[!.]*")} == {f"{view}.parquet" for view in VIEWS}
    for view, rows in expected.items():
        assert len(plans[view].queries) > 1
        assert Counter(sql(file, f"SELECT * FROM {view}")) == rows
        assert Counter(duckdb.sql(f"FROM '{folder}/{view}.parquet'").fetchall()) == rows
