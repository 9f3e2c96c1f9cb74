"""Compile a generated program. The helpers are compiled once, into a library."""

from functools import cache

from dualprof import capabilities
from tests.support.profiling import execute
from tests.support.toolchains import ROOT, build, require

HELPERS = ROOT / "tests" / "stress" / "helpers"
PLUGIN = HELPERS / "plugin.c"
_CPP_DRIVERS = {"gcc": "g++", "clang": "clang++"}


@cache
def plugin(compiler):
    return build(PLUGIN, compiler, "-O1", "-fopenmp", _helpers(compiler), shared=True)


@cache
def _helpers(compiler):
    """Bound at once, since lazy binding takes more stack than some threads have left."""
    first, *others = sorted(set(HELPERS.glob("*.c")) - {PLUGIN})
    return build(first, compiler, *others, "-O1", "-D_GNU_SOURCE", "-fopenmp", "-lm", "-Wl,-z,now", shared=True)


def compile_program(program, folder):
    driver = _CPP_DRIVERS[program.compiler] if program.file.endswith(".cpp") else program.compiler
    require(driver)
    (folder / program.file).write_text(program.source)
    flags = ["-O1", "-g", "-pipe", "-fopenmp", f"-I{HELPERS}", f"-I{ROOT / 'dualprof' / 'include'}"]
    if program.compiler == "gcc":
        flags.append("-foffload=disable")
    if program.uses_openacc:
        flags.append("-fopenacc")
    inputs = [folder / program.file, _helpers(program.compiler)]
    execute([capabilities.find_compiler(driver), *flags, *inputs, "-o", "program"], folder)
    return folder / "program"
