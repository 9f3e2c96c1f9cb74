"""Named ranges, pauses and omp_control_tool."""

import sys
from importlib.metadata import distribution

import pytest

from dualprof.model.format import dp
from tests.support.jobs import (
    INCLUDE,
    PROGRAMS,
    QUIET,
    both_runtimes,
    line,
    messages,
    program,
    region_count,
    warnings_in,
)
from tests.support.profiling import LIBRARY, WholeTimeline, counts, execute, record, summary
from tests.support.toolchains import build

STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
EXPECTED = {"whole": 1, "step": 3, "member": 6}


def ranges_of(found):
    rows = [row for row in found.constructs if row.kind == "range"]
    assert {row.model for row in rows} <= {"user"}
    return {row.name: row for row in rows}


def range_counts(found):
    return {name: row.count for name, row in ranges_of(found).items()}


def command_for(language, compiler):
    if language == "python":
        return [sys.executable, PROGRAMS / "ranges.py"]
    if language == "fortran":
        flags = ("-fopenmp", "-std=f2018", "-ffree-line-length-none", "-Wall", "-Werror")
        return [build(INCLUDE / "dualprof.f90", compiler, PROGRAMS / "ranges.F90", *flags)]
    return [program("ranges.c" if language == "c99" else "ranges.cpp", compiler, f"-std={language}", *STRICT)]


@pytest.mark.parametrize(
    ("language", "compiler"),
    [("c99", "gcc"), ("c99", "clang"), ("c++11", "gcc"), ("c++11", "clang"), ("fortran", "gcc"), ("python", None)],
)
def test_ranges_and_pauses_in_each_language(tmp_path, language, compiler):
    command = command_for(language, compiler)
    alone = execute(command, tmp_path)
    assert (alone.stdout, alone.stderr, list(tmp_path.iterdir())) == ("done\n", "", [])
    done = record(command, tmp_path, QUIET)
    assert (done.stdout, done.stderr) == ("done\n", "")
    found = summary(tmp_path)
    assert (range_counts(found), found.complete) == (EXPECTED, True)
    assert sum(counts(found, "parallel").values()) == (0 if language == "python" else 3)
    assert found.breakdown.paused_ns > 0
    assert found.processes[0].cpus
    rows = ranges_of(found)
    assert rows["whole"].total_ns > rows["step"].total_ns > 0
    source = {"fortran": "ranges.F90", "python": "ranges.py"}.get(language, "ranges.c")
    assert '"step"' in (PROGRAMS / source).read_text().split("\n")[rows["step"].line - 1] or language == "fortran"
    assert rows["step"].file.endswith(source)
    if language == "fortran":
        assert rows["step"].line == line(source, "step")


@pytest.mark.parametrize(
    ("language", "compiler", "variable"),
    [
        ("c99", "clang", "OMP_TOOL_LIBRARIES"),
        ("fortran", "gcc", "ACC_PROFLIB"),
        ("fortran", "gcc", "OMP_TOOL_LIBRARIES"),
        ("python", None, "ACC_PROFLIB"),
    ],
)
@pytest.mark.parametrize("in_list", [False, True])
def test_ranges_before_a_runtime_has_loaded_the_library(tmp_path, language, compiler, variable, in_list):
    listed = (";" if variable == "ACC_PROFLIB" else ":").join(["", LIBRARY, LIBRARY]) if in_list else LIBRARY
    assert execute(command_for(language, compiler), tmp_path, {variable: listed, **QUIET}).stderr == ""
    assert range_counts(summary(tmp_path)) == EXPECTED


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", ["-fopenacc"]), ("clang", [])])
def test_ranges_nest_with_the_constructs_of_both_models(tmp_path, compiler, flags):
    record([program("ranges.c", compiler, *flags)], tmp_path)
    timeline = WholeTimeline(tmp_path)
    spans = timeline.spans

    def times(marker, kind):
        at = [
            number for number, site in timeline.process.sites.items() if site.location.line == line("ranges.c", marker)
        ]
        chosen = [row for row in range(len(spans)) if spans.site[row] in at and spans.kind[row] == kind]
        assert all(spans.ending[row] == dp.DP_FINISHED for row in chosen)
        return [(spans.start[row], spans.end[row]) for row in chosen]

    def inside(inner, outer):
        return [sum(first <= start <= end <= last for start, end in inner) for first, last in outer]

    steps, regions = times("step", dp.DP_RANGE), times("region", dp.DP_PARALLEL)
    assert inside(steps, times("whole", dp.DP_RANGE)) == [3]
    assert inside(regions, steps) == [1, 1, 1]
    assert inside(times("member", dp.DP_RANGE), regions) == [2, 2, 2]
    assert inside(times("compute", dp.DP_COMPUTE), steps) == [len(flags)] * 3


@both_runtimes
def test_an_end_without_a_begin_warns_and_harms_nothing(tmp_path, compiler):
    done = record([*command_for("c99", compiler), "unmatched"], tmp_path, QUIET)
    assert (done.stdout, len(warnings_in(done))) == ("done\n", 1)
    found = summary(tmp_path)
    assert range_counts(found) == EXPECTED
    assert "none open" in messages(found, "unmatched_range_end")


@both_runtimes
def test_starting_paused(tmp_path, compiler):
    record(command_for("c99", compiler), tmp_path, {"DUALPROF_PAUSED": 1})
    assert range_counts(summary(tmp_path)) == {"step": 2, "member": 4}
    record([program("rank.c", compiler), 5], tmp_path, {"DUALPROF_PAUSED": "yes"})
    assert "paused" in messages(summary(tmp_path), "empty")


@pytest.mark.parametrize(
    ("steps", "answers", "count", "paused"),
    [
        ("1 pause 20 start 300 flush 4000", "0 0 0", 4301, 0),
        ("1 pause pause 20 start start 300 unknown", "0 0 0 0 1", 301, 0),
        ("1 end 20 start 300", "0 1", 1, 0),
        ("pause 1 start 20", "0 0", 20, 0),
        ("flush 1", "0", 1, 0),
        ("end 1", "0", 0, 0),
        ("start 1", "0", 1, 1),
        ("1 start 20", "0", 20, 1),
    ],
)
def test_omp_control_tool(tmp_path, steps, answers, count, paused):
    """Only libomp has the function."""
    done = record([program("control.c", "clang"), *steps.split()], tmp_path, {"DUALPROF_PAUSED": paused, **QUIET})
    assert (done.stdout.split(), done.stderr) == (answers.split(), "")
    found = summary(tmp_path)
    assert (region_count(found), found.complete) == (count, True)


def nvtx_file(pattern):
    package = distribution("nvidia-nvtx-cu12")
    return next(package.locate_file(file) for file in package.files if file.match(pattern))


@both_runtimes
def test_nvidias_nvtx_headers(tmp_path, compiler):
    command = [program("nvtx_headers.c", compiler, f"-I{nvtx_file('nvtx3/nvToolsExt.h').parents[1]}")]
    assert record(command, tmp_path).stdout == execute(command, tmp_path).stdout
    found = summary(tmp_path)
    assert range_counts(found) == {"ascii": 1, "wide \u00e9\u20ac": 1, "attributes": 1, "registered": 1}
    assert region_count(found) == 3


@both_runtimes
@pytest.mark.parametrize("maker", ["nvidia", "other", "roctx"])
def test_nvtx_and_roctx_in_a_shared_library(tmp_path, compiler, maker):
    names = [f"-DnvtxRange{call}=roctxRange{call}" for call in ("PushA", "Pop") if maker == "roctx"]
    library = (
        nvtx_file("lib/lib*.so.1")
        if maker == "nvidia"
        else build(PROGRAMS / "nvtx_plain.c", "gcc", *names, shared=True)
    )
    command = [program("nvtx_imports.c", compiler, *names, library, f"-Wl,-rpath,{library.parent}")]
    done = record(command, tmp_path, QUIET)
    assert (done.stdout, done.stderr) == (execute(command, tmp_path).stdout, "")
    assert counts(summary(tmp_path), "range") == {("range", line("nvtx_imports.c", "push")): 3}
