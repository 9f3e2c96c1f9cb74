"""What the commands make of the files and options that they are given."""

import csv
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from dualprof.model.format import dp
from dualprof.store.processes import PROCESS_TABLES
from tests.support.profiling import counts, execute, record, summary
from tests.support.storage import (
    PROGRAMS,
    assert_refused,
    command,
    names_in,
    overwrite,
    program,
    reading_commands,
    record_rounds,
    regions_by_run,
    sql,
)
from tests.support.toolchains import line_of


@pytest.fixture(scope="module")
def three_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    record_rounds(folder, 5000)
    record_rounds(folder, 2, "kill")
    record_rounds(folder, 3)
    assert regions_by_run(folder / "trace.db") == [5000, 2, 3]
    return folder / "trace.db"


@pytest.fixture
def trace(three_runs, tmp_path):
    return shutil.copy(three_runs, tmp_path / "trace.db")


def as_json(*arguments):
    done = command(*arguments, "--format", "json")
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


def run_numbers(trace, *options):
    return [run["run"] for run in as_json("runs", trace, *options)["runs"]]


def test_runs_lists_each_run_in_every_format(trace):
    runs = as_json("runs", trace)["runs"]
    assert [(run["run"], run["complete"], run["command"][1]) for run in runs] == [
        (1, True, "5000"),
        (2, False, "2"),
        (3, True, "3"),
    ]
    rows = list(csv.DictReader(io.StringIO(command("runs", trace, "--format", "CSV").stdout)))
    assert [int(row["events"]) for row in rows] == [run["events"] for run in runs]
    assert ["unfinished" in line for line in command("runs", trace).stdout.splitlines()] == [False, False, True, False]


def test_run_chooses_and_the_latest_is_the_default(trace):
    assert run_numbers(trace, "--run", 2) == [2]
    for name in ("summarize", "status"):
        assert [as_json(name, trace, *options)["run"] for options in ([], ["--run", 1], ["--run=2"])] == [3, 1, 2]


def test_keep_frees_the_room_and_numbers_stay(trace):
    assert run_numbers(trace, "--keep", 7) == [1, 2, 3]
    sql(trace, "INSERT INTO results SELECT id, 'cached', 1 FROM processes")
    size = trace.stat().st_size
    assert run_numbers(trace, "--keep", 1) == [3]
    assert trace.stat().st_size < size - 30_000
    for table in PROCESS_TABLES:
        assert not sql(trace, f"SELECT * FROM {table} WHERE process NOT IN (SELECT id FROM processes)")
    record_rounds(trace.parent, 4)
    assert (run_numbers(trace), regions_by_run(trace)) == ([3, 4], [3, 4])
    assert_refused(command("summarize", trace, "--run", 1), "no run 1", "3 to 4")
    assert run_numbers(trace, "--keep", 0) == []
    assert_refused(command("summarize", trace), "holds no run")
    record_rounds(trace.parent, 5)
    assert (run_numbers(trace), regions_by_run(trace)) == ([5], [5])


def test_keep_knows_every_table_of_a_process(trace):
    query = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = 'process'"
    assert {name for (name,) in sql(trace, query)} == set(PROCESS_TABLES)


def replace(trace, make):
    trace.unlink()
    make(trace)


UNUSABLE = {
    "missing": (os.unlink, "does not exist"),
    "empty": (lambda trace: os.truncate(trace, 0), "is empty"),
    "cut in the header": (lambda trace: os.truncate(trace, 10), "truncated"),
    "cut in a page": (lambda trace: os.truncate(trace, trace.stat().st_size - 1), "truncated"),
    "cut between pages": (lambda trace: os.truncate(trace, 3 * 16384), "truncated"),
    "text": (lambda trace: trace.write_text("Dear diary\n"), "not a dualprof trace"),
    "database": (lambda trace: replace(trace, lambda path: sql(path, "CREATE TABLE t (x)")), "not a dualprof trace"),
    "folder": (lambda trace: replace(trace, os.mkdir), "not a file"),
    "fifo": (lambda trace: replace(trace, os.mkfifo), "not a file"),
    "dangling link": (lambda trace: replace(trace, lambda path: path.symlink_to("gone")), "does not exist"),
    "newer": (lambda trace: sql(trace, f"PRAGMA user_version = {dp.DP_FORMAT_VERSION + 1}"), "upgrade"),
    "schema lost": (lambda trace: overwrite(trace, 100, bytes(16000)), "damaged"),
    "table lost": (lambda trace: sql(trace, "DROP TABLE totals"), "damaged"),
}


@pytest.mark.parametrize(("spoil", "cause"), UNUSABLE.values(), ids=UNUSABLE)
def test_every_command_refuses_an_unusable_file_in_one_line(trace, spoil, cause):
    spoil(trace)
    before = names_in(trace.parent), trace.is_file() and trace.read_bytes()
    for arguments in reading_commands(trace, trace.parent / "output").values():
        assert_refused(command(*arguments), "trace.db", cause)
    assert (names_in(trace.parent), trace.is_file() and trace.read_bytes()) == before


@pytest.mark.parametrize("path", ["/", "no/such/folder.db", "/dev/null/trace.db", "x" * 5000, "two\nlines"])
def test_a_path_that_leads_nowhere(path):
    assert_refused(command("summarize", path))


def test_a_trace_that_stays_locked_is_named_as_such(trace, monkeypatch):
    connect = sqlite3.connect
    with closing(connect(trace, isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(sqlite3, "connect", lambda name, **options: connect(name, **{**options, "timeout": 0.01}))
        assert_refused(command("summarize", trace), "locked")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["summarise"],
        ["--format", "json"],
        ["summarize", "--fast"],
        ["summarize", "--top"],
        ["summarize", "--top", "-1"],
        ["summarize", "--run", "one"],
        ["summarize", "--run", "0"],
        ["summarize", "--run", "9" * 5000],
        ["summarize", "--rank", "4"],
        ["summarize", "--format", "xml"],
        ["runs", "--keep", "1.5"],
        ["runs", "--keep", "1", "--run", "1"],
        ["runs", "trace.db", "trace.db"],
        ["run"],
    ],
    ids=lambda arguments: " ".join(arguments)[:30],
)
def test_bad_usage_gets_one_line(trace, monkeypatch, arguments):
    monkeypatch.chdir(trace.parent)
    assert_refused(command(*arguments))
    assert run_numbers(trace) == [1, 2, 3]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def without_privileges():
    """Root may write anywhere, until it gives up that capability for the programs that it starts."""
    drop = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    return drop if os.geteuid() == 0 and subprocess.run([*drop, "true"], check=False).returncode == 0 else []


@pytest.mark.parametrize("protected", [["trace.db"], [".", "trace.db.parts"]], ids=["file", "folder"])
def test_a_read_only_trace_is_read_with_its_spools_and_not_changed(tmp_path, tmp_path_factory, protected):
    record_rounds(tmp_path, 1)
    record_rounds(tmp_path, 2, "kill")
    for name in protected:
        (tmp_path / name).chmod(0o555)
    before, trace = snapshot(tmp_path), tmp_path / "trace.db"
    for arguments in reading_commands(trace, tmp_path_factory.mktemp("output") / "output").values():
        assert command(*arguments).status == 0, arguments
    assert_refused(command("runs", trace, "--keep", 1), "read-only")
    scratch = tmp_path_factory.mktemp("scratch")
    done = execute(
        [*without_privileges(), sys.executable, "-m", "dualprof", "summarize"], tmp_path, {"TMPDIR": scratch}
    )
    assert f"rounds.c:{line_of(PROGRAMS / 'rounds.c', 'region')}" in done.stdout
    assert (snapshot(tmp_path), names_in(scratch)) == (before, [])
    tmp_path.chmod(0o755)


ODD_NAMES = [
    "two words",
    "what?mode=ro",
    "#1",
    "100% %41",
    "file:x",
    "-dash",
    "é日本",
    os.fsdecode(b"\xff\xfe"),
    "'\"$;",
]


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_names_of_folders_programs_and_traces(tmp_path, monkeypatch, name):
    folder = tmp_path / name
    folder.mkdir()
    own_copy = shutil.copy(program("rounds"), folder)
    for count, ending in ((1, "exit"), (2, "kill")):
        record([own_copy, count, ending], folder, status=None, errors="replace")
    monkeypatch.chdir(folder)
    for run in (1, 2):
        assert counts(summary(folder, run), "parallel") == {("parallel", line_of(PROGRAMS / "rounds.c", "region")): run}
    os.rename("trace.db", name)
    assert command("summarize", "--", name).status == 0
    assert names_in(folder) == sorted([name, "rounds"])


def test_every_command_reads_and_writes_in_an_odd_folder(tmp_path):
    folder = tmp_path / "".join(ODD_NAMES)
    folder.mkdir()
    record([shutil.copy(program("rounds"), folder), 1], folder, errors="replace")
    for arguments in reading_commands(folder / "trace.db", folder / "output").values():
        done = command(*arguments)
        assert done.status == 0, (arguments, done.stderr)


@pytest.mark.parametrize("folder", [".", "trace.db.parts"])
def test_a_folder_stands_for_its_trace(tmp_path, folder):
    record_rounds(tmp_path, 2, "kill")
    assert regions_by_run(tmp_path / folder) == [2]
    assert names_in(tmp_path) == ["trace.db"]
