"""A message names the true cause, and a command that it suggests can be pasted."""

import os
import resource
import shutil
import sqlite3
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualprof.model import Process, Recording
from dualprof.store.turns import note_separate_runs
from tests.support.profiling import cli, cli_json, execute, summary, warning_codes
from tests.support.storage import assert_refused, command, overwrite, record_rounds, regions_by_run, sql

PAGE = 4096
RECORDED = ("meta", "processes", "facts", "warnings", "threads", "modules", "sites", "totals", "stacks", "clocks")
INDEXES = ("sqlite_autoindex_processes_1", "sqlite_autoindex_results_1", "blocks_in_order")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A trace with a row in every table."""
    folder = tmp_path_factory.mktemp("filled")
    record_rounds(folder, 100, "kill")
    summary(folder)
    rows = {"meta": "'a', 1", "warnings": "1, 'a', 'b'", "clocks": "1, 1, 1, 1", "results": "1, 'a', 'b'"}
    for table, row in {**rows, "stacks": "1, 9, 0, 1, 'in', 1, 1, 1, 1"}.items():
        sql(folder / "trace.db", f"INSERT INTO {table} VALUES ({row})")
    assert "damaged" not in warning_codes(summary(folder))
    return folder / "trace.db"


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    record_rounds(folder, 200_000, DUALPROF_SAMPLE="4kHz")  # long enough for several of the kernel's ticks
    assert sql(folder / "trace.db", "SELECT 1 FROM samples")
    assert "damaged" not in warning_codes(summary(folder))
    for row in (
        "frames VALUES (2, 1, 0, 0, 0, 0)",
        "callers VALUES (2, 1, 1, 1, 0)",
        "functions VALUES (2, 1, 1, 1, 'f')",
    ):
        sql(folder / "trace.db", f"INSERT INTO {row}")
    return folder / "trace.db"


@pytest.fixture
def trace(filled, tmp_path):
    return shutil.copy(filled, tmp_path / "trace.db")


@pytest.mark.parametrize("offset", [0, PAGE - 512])
@pytest.mark.parametrize("name", [*RECORDED, "locations", "results", *INDEXES])
def test_zeros_in_any_table_or_index_are_reported(trace, name, offset):
    [(page,)] = sql(trace, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)
    overwrite(trace, (page - 1) * PAGE + offset, bytes(512))
    done = command("summarize", trace)
    if name in RECORDED or "processes" in name:
        assert_refused(done, "is damaged")
    else:
        assert (done.status, "is damaged" in done.stdout, "rounds.c" in done.stdout) == (0, True, True)


@pytest.mark.parametrize(("rounds", "is_noted"), [(5000, False), (50_000, True)])
def test_the_cost_of_saving_is_noted_only_from_many_blocks(tmp_path, rounds, is_noted):
    record_rounds(tmp_path, rounds)
    trace = tmp_path / "trace.db"
    assert len(sql(trace, "SELECT 1 FROM blocks")) > 1
    assert bool(sql(trace, "SELECT 1 FROM facts WHERE key = 'word_saving_ps'")) == is_noted


@pytest.mark.parametrize("name", ["frames", "callers", "functions", "samples", "samples_in_order", "code"])
def test_zeros_in_the_tables_of_sampling_are_reported(sampled, tmp_path, name):
    trace = shutil.copy(sampled, tmp_path / "trace.db")
    [(page,)] = sql(trace, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)
    # Only the check of the tables finds zeros at a page's end. Among samples they may fall within a row, though.
    offset = 0 if name == "samples" else PAGE - 512
    overwrite(trace, (page - 1) * PAGE + offset, bytes(512))
    done = command("summarize", trace)
    assert "is damaged" in " ".join((done.stdout + done.stderr).split())


def test_zeros_within_one_long_row_are_reported(trace):
    sql(trace, "UPDATE facts SET value = ? WHERE key = 'command'", "x" * 2000)
    overwrite(trace, trace.read_bytes().index(b"x" * 700) + 100, bytes(512))
    assert_refused(command("summarize", trace), "is damaged")


def test_sqlite_running_out_of_memory_is_not_damage(trace, monkeypatch):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr(sqlite3, "connect", exhaust)
    done = command("summarize", trace)
    assert_refused(done, "out of memory")
    assert "damaged" not in done.stderr


@pytest.mark.parametrize("megabytes", [50, 80, 200, 230, 260])
def test_a_low_limit_on_memory_is_named(trace, megabytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    done = cli(trace.parent, "query", "SELECT count(*) FROM spans", preexec_fn=limit, status=None)
    assert (done.returncode, f"`ulimit -v {megabytes << 10}`" in done.stderr) in ((0, False), (2, True)), done.stderr


@pytest.mark.parametrize("name", ["my run.db", "it's $HOME `x`.db", "-a.db", "a\nb\x1b[2J\udcff.db"], ids=ascii)
def test_a_suggested_command_can_be_pasted(filled, tmp_path, name):
    shutil.copy(filled, tmp_path / name)
    message = cli(tmp_path, "summarize", "--run", 9, "--", name, status=2).stderr
    assert message[:-1].isprintable()
    suggested = message.partition("; `")[2].rpartition("`")[0]
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    assert "unfinished" in execute(["bash", "-c", suggested], tmp_path, path).stdout


@settings(max_examples=40)
@given(st.binary(min_size=1).filter(lambda path: b"\0" not in path))
def test_a_shell_reads_any_quoted_path_back(path):
    from dualprof.quoting import shell_path

    word = shell_path(os.fsdecode(path))
    assert word.isprintable()
    assert execute(["bash", "-c", f"printf %s {word}"], "/", text=False).stdout in (path, b"./" + path)


def test_wrapping_keeps_a_command_on_one_line():
    from dualprof.reports.terminal import wrapped

    suggested = "`dualprof collect 'my `long` run.db'`"
    assert wrapped(f"so run {suggested} there", 20) == ["so run", suggested, "there"]


def test_run_escapes_the_name_of_a_missing_program(tmp_path):
    assert "a\\x1b[2J" in cli(tmp_path, "run", "a\x1b[2J", status=127).stderr
    (tmp_path / "my app").touch()
    assert "did you mean './my app'?" in cli(tmp_path, "run", "my app", status=127).stderr


STEP = {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2, "SLURM_NNODES": 1}


def test_a_rank_that_repeats_begins_a_new_run_once_all_have(tmp_path):
    for rank, rounds, runs in ((0, 1, [1]), (1, 1, [2]), (0, 10, [12]), (1, 10, [2, 20])):
        record_rounds(tmp_path, rounds, SLURM_PROCID=rank, **STEP)
        assert regions_by_run(tmp_path / "trace.db") == runs
        assert ("repeated_rank" in warning_codes(summary(tmp_path))) == (runs == [12])


def test_each_command_in_an_interactive_step_is_a_run(tmp_path):
    for rounds in (1, 2, 3):
        record_rounds(tmp_path, rounds, SLURM_PROCID=0, SLURM_PTY_PORT=4000, **STEP)
    assert regions_by_run(tmp_path / "trace.db") == [1, 2, 3]
    sql(tmp_path / "trace.db", "DELETE FROM facts WHERE key = 'launch'")  # as release 0.1 wrote it
    assert regions_by_run(tmp_path / "trace.db") == [6]


def test_a_ranks_script_under_one_launch_is_one_run_with_a_note(tmp_path):
    for rounds in (1, 2):
        record_rounds(tmp_path, rounds, SLURM_PROCID=0, DUALPROF_RUN=f"once:{tmp_path}", **STEP)
    assert regions_by_run(tmp_path / "trace.db") == [3]
    assert "repeated_rank" in warning_codes(summary(tmp_path))


@pytest.mark.parametrize("reader", ["summarize", "advise"])
def test_files_of_unrelated_runs_are_read_as_one_with_a_note(tmp_path, reader):
    for name in ("a.db", "b.db"):
        record_rounds(tmp_path, 3, DUALPROF_OUTPUT=name)
    assert "separate_runs" in str(cli_json(tmp_path, reader, "b.db", "a.db")["warnings"])
    assert "separate_runs" not in str(cli_json(tmp_path, reader, "a.db")["warnings"])


@pytest.mark.parametrize(("second_start_ns", "codes"), [(50, []), (150, ["separate_runs"])])
def test_files_that_were_started_apart_are_one_job_if_they_overlap(second_start_ns, codes):
    parts = [Recording(1, 0, (Process(start_ns=start, end_ns=start + 100),)) for start in (0, second_start_ns)]
    assert [notice.code for notice in note_separate_runs(parts, ["a", "b"])] == codes


def test_hints_name_the_trace_and_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record_rounds(tmp_path, 1, "kill", DUALPROF_OUTPUT="my run.db")
    assert "`dualprof status 'my run.db'`" in command("summarize", "my run.db").stdout
    record_rounds(tmp_path, 1, DUALPROF_OUTPUT="my run.db")
    assert "`dualprof status 'my run.db' --run 1`" in command("advise", "my run.db", "--run", 1).stdout
