"""Hotspots and their findings, in programs that real compilers build."""

import pytest
from elftools.elf.elffile import ELFFile

import dualprof
from dualprof.reports.exports import FORMATS
from dualprof.symbols import Binary
from dualprof.symbols.code import symbolize
from tests.support.profiling import cli, cli_json, record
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


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_fortran_main_program_has_the_name_of_its_constructs(level, tmp_path):
    run = sampled([build(PROGRAMS / "named.f90", "gcc", "-fopenmp", level)], tmp_path)
    assert run.hotspots("path", inside="relax").rows[0].path == ("main", "relax")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("kind", "scale"), [("page_faults", 0.3), ("io", 0.15), ("spinning", 0.1)])
def test_the_planted_cause_is_found_at_its_line(kind, scale, compiler, tmp_path):
    source = ROOT / "examples" / kind / "slow.c"
    findings = sampled([build(source, compiler, "-fopenmp"), scale], tmp_path).advice().findings
    (finding,) = (each for each in findings if each.kind == kind)
    assert line_of(source, "cause") in [place.line for place in (finding, *finding.also)]


def test_a_stripped_program_without_constructs_still_says_where_its_time_goes(tmp_path):
    sampled([build(PROGRAMS / "no_constructs.c", "clang", "-fopenmp", "-lm", "-s")], tmp_path)
    assert cli_json(tmp_path, "hotspots", "--by", "path")["rows"][0]["path"] == ["main", "sin"]
    text = " ".join(cli(tmp_path, "advise").stdout.split())
    assert "Most of main is its calls of sin" in text
    assert "only the samples show" in text
    assert "This run is clean" not in text
    for form in FORMATS:
        cli(tmp_path, "export", "--to", form, "-o", form)
    assert "main;sin " in (tmp_path / "collapsed").read_text()


def test_the_jump_to_an_imported_function_has_its_name():
    program = build(PROGRAMS / "no_constructs.c", "clang", "-fopenmp", "-lm", "-s")
    with ELFFile.load_from_path(program) as elf:
        stubs = elf.get_section_by_name(".plt")
        offsets = range(stubs["sh_addr"], stubs["sh_addr"] + stubs["sh_size"], 4)
    found = symbolize(Binary(str(program), None, program.stat().st_size, program.stat().st_mtime_ns), offsets)[1]
    assert {level.function for code in found.values() for level in code.levels} == {
        "sin@plt",
        "omp_get_max_threads@plt",
    }
