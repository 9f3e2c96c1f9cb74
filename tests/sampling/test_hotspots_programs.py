"""Hotspots and their findings, in programs that real compilers build."""

import pytest

import dualprof
from tests.support.profiling import record
from tests.support.toolchains import ROOT, build, line_of

PROGRAMS = ROOT / "tests" / "programs" / "hotspots"
SPLITS = {"gcc": ("split.c", "gcc"), "clang": ("split.c", "clang"), "gfortran": ("split.f90", "gcc")}
SHARES = {"sixty": 60, "thirty": 30, "ten": 10}


def sampled(command, folder, **environment):
    record(command, folder, {"DUALPROF_SAMPLE": "on", **environment})
    return dualprof.open(folder / "trace.db").run()


@pytest.mark.parametrize("toolchain", SPLITS)
def test_a_planted_split_comes_out_and_every_path_begins_at_main(toolchain, tmp_path):
    source, compiler = PROGRAMS / SPLITS[toolchain][0], SPLITS[toolchain][1]
    run = sampled([build(source, compiler, "-fopenmp")], tmp_path)
    rows = run.hotspots("path", inside=f"{source.name}:{line_of(source, 'region')}").rows
    whole = sum(row.self_ns for row in rows)
    shares = {row.path: 100 * row.total_ns / whole for row in rows if row.function in SHARES}
    callers = ("main", "split", "solve") if toolchain == "gfortran" else ("main", "solve")
    assert shares == pytest.approx({(*callers, name): share for name, share in SHARES.items()}, abs=5)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("kind", "scale"), [("page_faults", 0.3), ("io", 0.15), ("spinning", 0.1)])
def test_the_planted_cause_is_found_at_its_line(kind, scale, compiler, tmp_path):
    source = ROOT / "examples" / kind / "slow.c"
    findings = sampled([build(source, compiler, "-fopenmp"), scale], tmp_path).advice().findings
    (finding,) = (each for each in findings if each.kind == kind)
    assert line_of(source, "cause") in [place.line for place in (finding, *finding.also)]
