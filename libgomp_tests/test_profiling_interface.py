"""OpenACC on real libgomp: counts and lines, and what libgomp's profiling interface passes to its tools."""

import sys
from pathlib import Path

import pytest

from dualprof.model import Kind
from tests.support.loading import library
from tests.support.profiling import LIBRARY, WholeTimeline, cli_json, counts, execute, summary
from tests.support.toolchains import build, line_of

PROGRAMS = Path(__file__).parent / "programs"
COUNTS = {
    "compute": {"parallel": 2, "kernels": 3, "serial": 4, "async": 5},
    "data": {"enter": 6, "update": 12, "exit": 6, "data": 7, "host_data": 14},
}
SPECIFICATION_2_6 = 201711
DEVICE_INIT_START = 1
HOST_DEVICE = 2
PARALLEL_CONSTRUCT = 0


def run(name, folder, *flags):
    """The program's output, which is the same without the library."""
    program = build(PROGRAMS / name, "gcc", "-fopenacc", *flags)
    output = execute([program], folder, {"ACC_PROFLIB": LIBRARY}).stdout
    assert output == execute([program], folder).stdout
    return output


@pytest.mark.parametrize("name", ["constructs.c", "constructs.f90"])
def test_counts_on_the_pragmas_lines_with_the_bare_name(name, tmp_path):
    source = PROGRAMS / name
    script = 'eval "$("$1" -m dualprof env)" && ACC_PROFLIB=libdualprof.so "$2"'
    done = execute(["sh", "-c", script, "sh", sys.executable, build(source, "gcc", "-fopenacc")], tmp_path)
    assert done.stdout == "4247\n"
    assert [path.name for path in tmp_path.iterdir()] == ["trace.db"]
    rows = [row for row in cli_json(tmp_path, "summarize", "trace.db")["constructs"] if row["kind"] in COUNTS]
    assert {(row["model"], Path(row["file"]).name) for row in rows} == {("openacc", name)}
    assert sorted((row["kind"], row["line"], row["count"]) for row in rows) == sorted(
        (kind, line_of(source, marker), count) for kind in COUNTS for marker, count in COUNTS[kind].items()
    )


@pytest.mark.parametrize("name", ["constructs.c", "constructs.f90"])
def test_sites_keep_the_version_device_and_construct(name, tmp_path):
    run(name, tmp_path)
    timeline = WholeTimeline(tmp_path)
    sites = {site for site in timeline.process.sites.values() if site.kind == Kind.COMPUTE}
    assert len(sites) == len(COUNTS["compute"])
    # libgomp reports kernels and serial as parallel.
    known = {"version": SPECIFICATION_2_6, "device_type": HOST_DEVICE, "parent_construct": PARALLEL_CONSTRUCT}
    for site in sites:
        assert known.items() <= site.attributes.items()
        assert not {"end_line", "function_line"} & site.attributes.keys(), "libgomp's -1 means unknown"


def test_the_programs_own_callbacks_are_dispatched_as_before(tmp_path):
    output = run("own_callbacks.c", tmp_path)
    assert output.count("kept 1") == 3
    assert output.count("second") == 4
    assert f"version {SPECIFICATION_2_6}, bytes 72 24 40" in output
    assert counts(summary(tmp_path), "compute") == {("compute", line_of(PROGRAMS / "own_callbacks.c", "compute")): 4}


@pytest.mark.parametrize(("flags", "cause", "implicit"), [(["-DEXPLICIT"], "init", 0), ([], "compute", 1)])
def test_the_device_is_initialized_once_where_the_program_causes_it(flags, cause, implicit, tmp_path):
    assert run("initialization.c", tmp_path, *flags) == "1 1\n"
    process = WholeTimeline(tmp_path).process
    [(number, site)] = [(number, site) for number, site in process.sites.items() if site.kind == Kind.DEVICE_INIT]
    assert process.totals[number].count == 1
    assert (site.attributes["event"], site.attributes["implicit"]) == (DEVICE_INIT_START, implicit)
    assert site.location.line == line_of(PROGRAMS / "initialization.c", cause)


def test_nested_host_constructs_keep_running(tmp_path):
    assert run("nested.c", tmp_path) == "6\n"
    found = summary(tmp_path)
    times = {("compute", "outer"): 2, ("compute", "inner"): 6, ("data", "data"): 6, ("data", "update"): 6}
    lines = {(kind, line_of(PROGRAMS / "nested.c", marker)): count for (kind, marker), count in times.items()}
    assert counts(found, "compute", "data") == lines
    assert found.complete


def test_a_callback_may_load_libraries(tmp_path):
    source = PROGRAMS / "loading_callback.c"
    command = [build(source, "gcc", "-fopenacc", "-ldl"), library("gcc")]
    assert execute(command, tmp_path, {"ACC_PROFLIB": LIBRARY}, timeout=30).stdout == "3 3\n"
    assert counts(summary(tmp_path), "compute") == {("compute", line_of(source, "compute")): 3}
