"""A repair in examples/ must not change the program's result."""

import subprocess

import pytest

from tests.support.toolchains import ROOT, build, clang_offload_flags, line_of

SLOW_PROGRAMS = sorted((ROOT / "examples").glob("*/*slow.c"))


def result_of(source):
    if source.name.startswith("openacc"):
        program = build(source, "gcc", "-fopenacc")
    elif source.name.startswith("openmp"):
        program = build(source, "clang", *clang_offload_flags())
    else:
        program = build(source, "gcc", "-fopenmp")
    return subprocess.run([program, "0.01"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("slow", SLOW_PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_repair_keeps_the_result(slow):
    result = result_of(slow)
    assert result.startswith("result ")
    assert result_of(slow.with_name(slow.name.replace("slow", "repaired"))) == result
    is_directive = slow.read_text().splitlines()[line_of(slow, "cause") - 1].startswith("#pragma")
    assert is_directive != (slow.parent.name in ("page_faults", "io", "spinning"))
