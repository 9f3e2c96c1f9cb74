"""Each way in which Kokkos gets its tool, on a stand-in. test_real_kokkos.py has the real one."""

import pytest

from tests.support.callers import PASSIVE, PROGRAMS, callers, program, tool, unchanged_run
from tests.support.profiling import LIBRARY, cli, record, summary, warning_codes
from tests.support.toolchains import line_of

FILL, SMOOTH = (line_of(PROGRAMS / "labelled.cpp", marker) for marker in ("fill", "smooth"))
LABELLED, UNLABELLED = {(FILL, "fill"): 2, (SMOOTH, "smooth"): 1}, {(FILL, None): 2, (SMOOTH, None): 1}
BUILDS = {"whole": (), "without-setters": ("-ffunction-sections", "-Wl,--gc-sections")}


def run(folder, flags, *arguments, **environment):
    return unchanged_run([program("labelled.cpp", "gcc", *flags), *arguments], folder, environment)


@pytest.mark.parametrize("build", BUILDS)
def test_kernels_carry_their_labels(build, tmp_path):
    found, _ = run(tmp_path, BUILDS[build])
    assert callers(found) == LABELLED
    assert {(row.line, row.name): row.count for row in found.constructs if row.kind == "range"} == LABELLED
    finding = next(finding for finding in found.findings if finding.kind == "imbalance")
    assert (finding.line, finding.name) == (SMOOTH, "smooth")
    assert "Kokkos::Dynamic" in finding.fix


def test_the_page_shows_a_kernel_at_its_line(tmp_path):
    run(tmp_path, ())
    cli(tmp_path, "report")
    assert f"labelled.cpp:{SMOOTH}&amp;kind=parallel&amp;name=smooth" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("way", ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY", "argument"])
def test_a_users_tool_sees_what_it_sees_alone(way, tmp_path):
    arguments, environment = ([tool()], {}) if way == "argument" else ([], {way: tool()})
    found, output = run(tmp_path, (), *arguments, **environment)
    assert "tool: 43 ends" in output
    assert callers(found) == LABELLED


def test_a_tool_that_watches_fences_gets_no_more_of_them(tmp_path):
    found, _ = run(tmp_path, (), tool("-DONLY_FENCES"))
    assert callers(found) == UNLABELLED


@pytest.mark.parametrize("build", BUILDS)
def test_a_programs_own_callbacks_stay(build, tmp_path):
    found, output = run(tmp_path, BUILDS[build], "own")
    assert "own tool: smooth" in output
    assert callers(found) == UNLABELLED
    assert "kokkos_labels" in warning_codes(found)


def test_a_stripped_program_has_labels_only_on_request(tmp_path):
    found, output = run(tmp_path, ["-s"], "own")
    assert "own tool: smooth" in output
    assert "KOKKOS_TOOLS_LIBS=" in next(each.message for each in found.warnings if each.code == "kokkos_labels")
    record([program("labelled.cpp", "gcc", "-s")], tmp_path, {**PASSIVE, "KOKKOS_TOOLS_LIBS": LIBRARY})
    assert {row.name: row.count for row in summary(tmp_path).constructs if row.name} == {"fill": 2, "smooth": 1}
