"""`query` prints what was asked, explains mistakes, and can touch nothing."""

import csv
import io
import json

import pytest

import dualprof
from dualprof.cli.parser import dispatch
from dualprof.query import VIEWS, database
from tests.support.exports import RECORDERS
from tests.support.profiling import cli, cli_json


@pytest.fixture
def query(recorded, capsys):
    def printed(sql, *options):
        dispatch(["query", str(recorded("gcc")[1]), sql, *options])
        return capsys.readouterr().out

    return printed


def test_the_file_may_be_left_out_and_a_run_chosen(tmp_path):
    RECORDERS["gcc"](tmp_path)
    RECORDERS["target"](tmp_path)
    sql = "SELECT count(*) AS n FROM Kernels;"
    assert cli_json(tmp_path, "query", sql) == [{"n": 40}]
    assert cli_json(tmp_path, "query", "trace.db", "--run", "1", sql) == [{"n": 0}]
    assert "not a query" in cli(tmp_path, "query", "trace.db", status=2).stderr


def test_the_three_formats(query):
    sql = """SELECT kind, count(*) AS n, max(rank) AS rank FROM spans
             WHERE kind IN ('parallel', 'critical') GROUP BY 1 ORDER BY 1"""
    assert query(sql) == "kind       n  rank\ncritical  24  NULL\nparallel   3  NULL\n"
    assert query(sql, "--format", "csv") == "kind,n,rank\ncritical,24,\nparallel,3,\n"
    assert json.loads(query(sql, "--format", "json"))[1] == {"kind": "parallel", "n": 3, "rank": None}


@pytest.mark.parametrize("rows", [0, 20_000])
def test_every_row_is_printed(query, rows):
    sql = f"FROM range({rows})"
    assert len(json.loads(query(sql, "--format", "json"))) == rows
    assert len(query(sql).splitlines()) == len(query(sql, "--format", "csv").splitlines()) == rows + 1


def test_odd_values_stay_valid_and_inert(query):
    sql = "SELECT 1.5 AS a, 'nan'::DOUBLE AS a, [{'b': 2.5}] AS c, DATE '2020-01-02' AS d, '=1' || chr(27) AS e"
    [row] = json.loads(query(sql, "--format", "json"))
    assert list(row.values()) == [1.5, None, [{"b": 2.5}], "2020-01-02", "=1\x1b"]
    assert "\x1b" not in query(sql)
    assert list(csv.reader(io.StringIO(query(sql, "--format", "csv"))))[1][-1].startswith("'=")


def test_describing_and_pivoting_work(query):
    assert set(query("SHOW TABLES").split()) == {"name", *VIEWS}
    assert "duration_ns" in query("DESCRIBE spans")
    assert query("PIVOT (SELECT kind FROM regions) ON kind USING count(*)").split() == ["parallel", "3"]


def test_a_mistake_shows_the_engines_message_and_the_views(recorded, tmp_path):
    done = cli(tmp_path, "query", recorded("gcc")[1], "SELECT nonsense FROM spans", status=2)
    [line] = done.stderr.splitlines()
    assert '"nonsense"' in line
    assert all(view in line for view in VIEWS)
    assert done.stdout == ""


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "SELEC 1",
        "SELECT ?",
        "FROM nowhere",
        "SELECT kind::INTEGER FROM spans",
        "DELETE FROM raw.spans",
        "DROP VIEW spans; SELECT 1",
        "CREATE TABLE mine AS SELECT 1; SELECT 1",
        "COPY spans TO 'written.csv'",
        "EXPLAIN ANALYZE COPY spans TO 'written.csv'",
        "ATTACH 'written.db'",
        "FROM read_text('other.csv')",
        "FROM 'other.csv'",
        "FROM glob('*')",
        "LOAD json",
        "SET enable_external_access = true; FROM 'other.csv'",
    ],
)
def test_only_reading_the_views_is_allowed(query, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(dualprof.DualprofError, match="the views are spans"):
        query(sql)
    assert [entry.name for entry in tmp_path.iterdir()] == ["other.csv"]


def test_the_engine_is_confined(query):
    settings = dict(csv.reader(io.StringIO(query("SELECT name, value FROM duckdb_settings()", "--format", "csv"))))
    assert settings["enable_external_access"] == settings["autoinstall_known_extensions"] == "false"
    assert settings["lock_configuration"] == "true"


def test_only_named_views_are_built(query, monkeypatch):
    filled = set()
    monkeypatch.setattr(database, "_in_row_groups", lambda batches: filled.update(dict(batches)) or ())
    query("FROM threads, constructs")
    with pytest.raises(dualprof.DualprofError):
        query("SELECT nonsense FROM spans")
    assert filled == set()
    query("FROM kernels")
    assert filled == {"operations"}


def test_no_scratch_file_stays(recorded, tmp_path):
    cli(tmp_path, "query", recorded("gcc")[1], "SELECT count(*) FROM tasks", environment={"TMPDIR": tmp_path})
    assert list(tmp_path.iterdir()) == []
