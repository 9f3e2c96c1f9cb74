"""A figure or a finding says no more than the run shows: of an unseen end, a language, crowding and one rank."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import dualprof
from tests.support.jobs import both_runtimes, program
from tests.support.profiling import cli, cli_json, execute, record, summary
from tests.support.toolchains import ROOT, build, line_of, require

PROGRAMS = ROOT / "tests" / "programs" / "advice"
SINGLES = PROGRAMS / "single_nowait.c"
FORTRAN_LOOPS = """\
call usleep(300000)
!$omp parallel &
!$omp shared(a)
!$omp do schedule(dynamic)
do i = 1, 8
  a(i) = i
end do
call usleep(1)
!$omp end parallel
"""
FORTRAN_MAIN = """\
program host
interface
  subroutine usleep(time) bind(c)
    integer, value :: time
  end subroutine
end interface
integer :: a(8), i
{include}
print *, a
end program
"""


def findings_in(folder):
    with dualprof.open(folder / "trace.db") as trace:
        return trace.run().advice().findings


def single_times(folder):
    return {row.line: row.total_ns for row in summary(folder).constructs if row.kind == "single"}


def test_a_single_whose_end_is_unseen_has_no_time_and_no_finding(tmp_path):
    binary = shutil.copy2(build(SINGLES, "gcc", "-fopenmp"), tmp_path)
    record([binary], tmp_path)
    nowait, waits = line_of(SINGLES, "nowait"), line_of(SINGLES, "waits")
    times = single_times(tmp_path)
    assert times[nowait] is None
    assert times[waits] >= 20_000_000
    lines = [finding.line for finding in findings_in(tmp_path) if finding.kind == "imbalance"]
    assert lines
    assert nowait not in lines
    os.remove(binary)
    assert single_times(tmp_path) == times


def test_without_source_no_single_of_gcc_is_timed(tmp_path):
    record([build(SINGLES, "gcc", "-fopenmp", "-g0")], tmp_path)
    assert single_times(tmp_path) == {None: None}
    assert not any("One thread works here" in finding.message for finding in findings_in(tmp_path))


@pytest.mark.parametrize(
    ("name", "include", "flags"),
    [("loops.inc", "include 'loops.inc'", []), ("loops.h", '#include "loops.h"', ["-flto"])],
)
def test_included_fortran_has_its_lines_and_wording(tmp_path, name, include, flags):
    require("gfortran")
    (tmp_path / name).write_text(FORTRAN_LOOPS)
    (tmp_path / "host.F90").write_text(FORTRAN_MAIN.format(include=include))
    execute(["gfortran", "-O2", "-g", "-fopenmp", "-foffload=disable", *flags, "host.F90", "-o", "host"], tmp_path)
    record(["./host"], tmp_path)
    for _ in ("from the binary", "from the trace alone"):
        rows = {(row.kind, row.file, row.line, row.function) for row in summary(tmp_path).constructs}
        assert rows >= {("parallel", str(tmp_path / name), 2, "host"), ("loop", str(tmp_path / name), 4, "host")}
        assert any("`!$omp parallel do`" in finding.fix for finding in findings_in(tmp_path))
        (tmp_path / "host").unlink(missing_ok=True)
    with closing(sqlite3.connect(tmp_path / "trace.db")) as connection, connection:
        connection.execute("UPDATE locations SET state = 'ok'")  # as the first release stored it
    assert {(row.kind, row.file, row.line, row.function) for row in summary(tmp_path).constructs} == rows


@both_runtimes
def test_c_is_c_under_a_suffix_of_fortran(tmp_path, compiler):
    (tmp_path / "loops.for").write_text("usleep(300000);\n#pragma omp parallel\nusleep(1);\n")
    (tmp_path / "host.c").write_text('#include <unistd.h>\nint main(void) {\n#include "loops.for"\n}\n')
    record([build(tmp_path / "host.c", compiler, "-fopenmp")], tmp_path)
    assert any(finding.line == 2 and "#pragma omp parallel for" in finding.fix for finding in findings_in(tmp_path))


@both_runtimes
@pytest.mark.parametrize(("arguments", "budget", "running"), [([], "1M", 2), ([], "0", 2), (["together"], "1M", 8)])
def test_only_threads_that_run_at_once_crowd_a_core(tmp_path, compiler, arguments, budget, running):
    on_one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    pools = build(PROGRAMS / "pools.c", compiler, "-fopenmp", "-pthread")
    record([*on_one_core, pools, *arguments], tmp_path, {"DUALPROF_MAX_SIZE": budget})
    (crowded,) = (note.message for note in summary(tmp_path).warnings if note.code == "shared_core")
    assert crowded.startswith(f"{running} threads share 1 core")


def test_a_rank_that_started_late_has_its_own_wall_time_and_is_named(tmp_path):
    for rank in (0, 3):
        record([program("rank.c"), 2], tmp_path, {"PMIX_RANK": rank, "PMIX_NAMESPACE": "job"})
    whole, own = cli_json(tmp_path, "summarize"), cli_json(tmp_path, "summarize", "--rank", 3)
    process = whole["processes"][1]
    assert own["wall_ns"] == own["timeline_end_ns"] == process["wall_ns"] < whole["wall_ns"]
    assert own["breakdown"] == process["breakdown"]
    assert (whole["rank"], own["rank"]) == (None, 3)
    advice = cli_json(tmp_path, "advise", "--rank", 3)
    assert (advice["rank"], advice["wall_ns"]) == (3, own["wall_ns"])
    assert cli_json(tmp_path, "status", "--rank", 3)["rank"] == 3
    for command in ("summarize", "advise", "status"):
        assert cli(tmp_path, command, "--rank", 3).stdout.startswith("Run 1, rank 3")
    cli(tmp_path, "report", "--rank", 3)
    assert "run 1, rank 3" in (tmp_path / "report.html").read_text()
    query = cli(tmp_path, "query", "--rank", 3, "--format", "csv", "SELECT start_ns FROM processes")
    assert "rank 3" in query.stderr
    assert int(query.stdout.split()[1]) == own["started_ns"] - whole["started_ns"]


@both_runtimes
def test_paired_loops_are_named_and_keep_their_schedule(tmp_path, compiler):
    source = PROGRAMS / "paired_loops.c"
    record([build(source, compiler, "-fopenmp")], tmp_path)
    fixes = {finding.line: finding.fix for finding in findings_in(tmp_path) if finding.kind == "imbalance"}
    assert fixes[line_of(source, "second")].startswith("Keep the schedule")
