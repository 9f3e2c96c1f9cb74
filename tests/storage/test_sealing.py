"""Every process reaches the trace exactly once, and nothing else is ever written over."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager

import pytest

import dualprof
from tests.support.profiling import LIBRARY, cli, counts, record, summary
from tests.support.storage import (
    KILLED,
    PROGRAMS,
    command,
    names_in,
    only_spool,
    overwrite,
    program,
    record_rounds,
    regions_by_run,
    sql,
)
from tests.support.toolchains import build, line_of


@contextmanager
def waiting_programs(folder, round_counts, **environment):
    """They have run their regions, and exit together at the end of the block."""
    variables = {**os.environ, "LD_PRELOAD": LIBRARY, "OMP_NUM_THREADS": "1", "DUALPROF_QUIET": "1", **environment}
    options = {"cwd": folder, "env": variables, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        commands = ([program("rounds"), str(count), "wait"] for count in round_counts)
        processes = [stack.enter_context(subprocess.Popen(arguments, **options)) for arguments in commands]
        assert all(process.stdout.readline() == b"ready\n" for process in processes)
        yield
        for process in processes:
            process.stdin.close()
    assert [process.returncode for process in processes] == [0] * len(processes)


def assert_whole(folder, regions):
    trace = folder / "trace.db"
    assert regions_by_run(trace) == regions
    assert not list(folder.glob("*.parts/*"))
    assert sql(trace, "PRAGMA integrity_check") == [("ok",)]
    assert sql(trace, "SELECT sum(events), 0 FROM blocks") == sql(
        trace, "SELECT sum(events), sum(damaged_chunks) FROM processes"
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_exit_leaves_only_the_trace_without_python(tmp_path, compiler):
    done = record([program("rounds", compiler), 7], tmp_path, {"PATH": ""})
    assert names_in(tmp_path) == ["trace.db"]
    assert len(done.stderr.splitlines()) == 1
    assert sql(tmp_path / "trace.db", "SELECT state FROM processes") == [("exited",)]
    assert_whole(tmp_path, [7])
    assert names_in(tmp_path) == ["trace.db"]


def test_a_trace_that_was_read_once_keeps_its_lines_without_the_program(tmp_path):
    cluster, laptop = tmp_path / "cluster", tmp_path / "laptop"
    cluster.mkdir()
    laptop.mkdir()
    record([shutil.copy(program("rounds"), cluster), 3], cluster)
    summary(cluster)
    shutil.copy(cluster / "trace.db", laptop)
    shutil.rmtree(cluster)
    assert counts(summary(laptop), "parallel") == {("parallel", line_of(PROGRAMS / "rounds.c", "region")): 3}


def test_without_sqlite_the_next_command_seals(tmp_path):
    (tmp_path / "libsqlite3.so.0").write_text("not a library")
    done = record_rounds(tmp_path, 5, LD_LIBRARY_PATH=tmp_path)
    [line] = done.stderr.splitlines()
    assert "next dualprof command" in line
    assert not (tmp_path / "trace.db").exists()
    assert summary(tmp_path).complete
    assert names_in(tmp_path) == ["libsqlite3.so.0", "trace.db"]
    assert_whole(tmp_path, [5])


def test_a_locked_trace_is_read_in_place_and_sealed_later(tmp_path):
    record_rounds(tmp_path, 1)
    regions_by_run(tmp_path / "trace.db")
    with closing(sqlite3.connect(tmp_path / "trace.db", isolation_level=None)) as holder:
        holder.execute("BEGIN")
        holder.execute("SELECT * FROM processes")
        # It has many more blocks than SQLite's cache holds, and must not wait for each.
        assert "locked" in record_rounds(tmp_path, 150_000).stderr
        assert len(cli(tmp_path, "runs").stdout.splitlines()) == 3
        assert only_spool(tmp_path).exists()
    assert_whole(tmp_path, [1, 150_000])


def test_a_program_waits_longer_for_a_trace_that_is_being_written(tmp_path):
    record_rounds(tmp_path, 1)
    holder = sqlite3.connect(tmp_path / "trace.db", isolation_level=None, check_same_thread=False)
    holder.execute("BEGIN EXCLUSIVE")

    def seem_to_write():
        for _ in range(30):
            time.sleep(0.2)
            os.utime(tmp_path / "trace.db")
        holder.close()

    with waiting_programs(tmp_path, [2]):
        threading.Thread(target=seem_to_write).start()
    assert names_in(tmp_path) == ["trace.db"]
    assert_whole(tmp_path, [1, 2])


def test_processes_that_exit_together_all_arrive(tmp_path):
    rounds = range(1000, 1024)
    with waiting_programs(tmp_path, rounds):
        pass
    assert sorted(regions_by_run(tmp_path / "trace.db")) == list(rounds)
    assert names_in(tmp_path) == ["trace.db"]


def test_a_second_run_is_added_whichever_way_each_ended(tmp_path):
    for count, ending in enumerate(["exit", "kill", "exit", "exit"], 1):
        record_rounds(tmp_path, count, ending)
    assert_whole(tmp_path, [1, 2, 3, 4])


def test_a_running_program_is_read_but_neither_sealed_nor_dropped(tmp_path):
    with waiting_programs(tmp_path, [9]):
        assert regions_by_run(tmp_path / "trace.db") == [9]
        [listed] = json.loads(command("runs", tmp_path / "trace.db", "--format", "json").stdout)["runs"]
        assert (listed["running"], listed["events"]) == (True, summary(tmp_path).events)
        assert "still be running" in command("runs", tmp_path / "trace.db", "--keep", 0).stderr
        assert names_in(tmp_path) == ["trace.db.parts"]
    assert_whole(tmp_path, [9])


def make_newer(path):
    record_rounds(path.parent, 1)
    overwrite(path, 60, (99).to_bytes(4, "big"))


def make_truncated(path):
    record_rounds(path.parent, 1)
    os.truncate(path, 50_000)


def make_database_in_use(path):
    sql(path, "CREATE TABLE mine (x)")
    path.with_name("trace.db-journal").touch()


IN_THE_WAY = {
    "text": lambda path: path.write_text("my notes\n"),
    "zeros": lambda path: path.write_bytes(bytes(5000)),
    "database": lambda path: sql(path, "CREATE TABLE mine (x)"),
    "database without tables": lambda path: sql(path, "VACUUM"),
    "database in use": make_database_in_use,
    "fifo": os.mkfifo,
    "newer": make_newer,
    "truncated": make_truncated,
}


def state_of(path):
    return path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes()


@pytest.mark.parametrize("name", sorted(IN_THE_WAY.keys() - {"fifo"}))
def test_what_is_in_the_way_is_left_alone(tmp_path, name):
    IN_THE_WAY[name](tmp_path / "trace.db")
    before = state_of(tmp_path / "trace.db")
    done = record_rounds(tmp_path, 4)
    [instead] = tmp_path.glob("trace.db.*.db")
    assert instead.name in done.stderr
    assert regions_by_run(instead) == [4]
    assert state_of(tmp_path / "trace.db") == before


def test_a_fifo_in_the_way_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "trace.db")
    assert len(record_rounds(tmp_path, 4).stderr.splitlines()) == 1
    assert (tmp_path / "trace.db").is_fifo()


def test_a_folder_in_the_way_keeps_its_files(tmp_path):
    (tmp_path / "trace.db").mkdir()
    (tmp_path / "trace.db" / "notes").write_text("mine")
    record_rounds(tmp_path, 4)
    assert regions_by_run(tmp_path / "trace.db") == [4]
    assert (tmp_path / "trace.db" / "notes").read_text() == "mine"


@pytest.mark.parametrize("name", ["text", "database", "database in use", "fifo"])
def test_what_gets_in_the_way_during_the_run_is_left_alone(tmp_path, name):
    trace = tmp_path / "trace.db"
    with waiting_programs(tmp_path, [4]):
        IN_THE_WAY[name](trace)
        before = state_of(trace)
    assert command("summarize", trace).status == 2
    assert state_of(trace) == before
    trace.unlink()
    assert_whole(tmp_path, [4])


def test_an_empty_file_becomes_the_trace(tmp_path):
    (tmp_path / "trace.db").touch()
    record_rounds(tmp_path, 2)
    assert_whole(tmp_path, [2])


@pytest.fixture(scope="module")
def deadly_sqlite(tmp_path_factory):
    """A folder whose libsqlite3.so.0 is the real one, but dies at step KILL_AT_STEP."""
    real = subprocess.check_output(["gcc", "-print-file-name=libsqlite3.so.0"], text=True).strip()
    folder = tmp_path_factory.mktemp("sqlite")
    library = build(
        PROGRAMS / "kill_at_step.c", "gcc", "-DAS_SQLITE", f"-Wl,--filter={os.path.realpath(real)}", shared=True
    )
    shutil.copy(library, folder / "libsqlite3.so.0")
    return folder


@pytest.mark.parametrize("earlier", [[], [3]], ids=["new trace", "second run"])
def test_a_kill_at_any_step_of_the_librarys_sealing(tmp_path, deadly_sqlite, earlier):
    for step in range(1, 1000):
        folder = tmp_path / str(step)
        folder.mkdir()
        for count in earlier:
            record_rounds(folder, count)
        environment = {"OMP_NUM_THREADS": 1, "LD_LIBRARY_PATH": deadly_sqlite, "KILL_AT_STEP": step}
        said = record([program("rounds"), 2000], folder, environment).stderr
        later = [5] * (step % 2)  # Either a program or a command is the first to find what the kill left.
        for count in later:
            record_rounds(folder, count)
        assert_whole(folder, [*earlier, 2000, *later])
        if "did not finish" not in said:
            break
    assert ("recorded in" in said, step > 20) == (True, True)


def test_kills_of_the_commands_that_seal(tmp_path):
    record_rounds(tmp_path, 3)
    record_rounds(tmp_path, 2000, "kill")
    killer = build(PROGRAMS / "kill_at_step.c", "gcc", shared=True)
    # Each attempt first undoes the one before, and then gets a little further.
    statuses = []
    while 0 not in statuses:
        environment = {"LD_PRELOAD": killer, "KILL_AT_STEP": 3 + 13 * len(statuses)}
        statuses.append(cli(tmp_path, "runs", environment=environment, status=None).returncode)
        assert statuses[-1] in (KILLED, 0)
    assert len(statuses) > 2
    assert_whole(tmp_path, [3, 2000])


def test_a_spool_that_outlived_its_sealing_is_not_added_again(tmp_path):
    record_rounds(tmp_path, 6, "kill")
    spool = only_spool(tmp_path)
    content = spool.read_bytes()
    assert_whole(tmp_path, [6])
    spool.parent.mkdir()
    spool.write_bytes(content)
    with dualprof.open(tmp_path / "trace.db", read_only=True) as trace:
        assert [run.info().processes for run in trace.runs] == [1]
    assert_whole(tmp_path, [6])


def test_commands_that_seal_at_once_each_see_everything(tmp_path):
    rounds = list(range(3000, 3020))
    for count in rounds:
        record_rounds(tmp_path, count, "kill")
    script = "import dualprof.api as api; print(flush=True); input(); print(len(api.open().runs))"
    options = {"cwd": tmp_path, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        readers = [stack.enter_context(subprocess.Popen([sys.executable, "-c", script], **options)) for _ in range(3)]
        for reader in readers:
            reader.stdout.readline()
        for reader in readers:
            print(file=reader.stdin, flush=True)
        assert [reader.stdout.read() for reader in readers] == ["20\n"] * 3
    assert_whole(tmp_path, rounds)
