"""Build the programs with shared constructs, and read their callers."""

from tests.support.jobs import INCLUDE
from tests.support.profiling import execute, record, summary
from tests.support.toolchains import ROOT, build

PROGRAMS = ROOT / "tests" / "programs" / "callers"
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def program(name, compiler="gcc", *flags):
    return build(PROGRAMS / name, compiler, "-fopenmp", f"-I{INCLUDE}", "-ldl", *flags)


def tool(*flags):
    return build(PROGRAMS / "tool.c", "gcc", *flags, shared=True)


def unchanged_run(command, folder, environment=None):
    """Gives the summary and the output, which must be that of the program alone."""
    environment = {**PASSIVE, "OMP_PROC_BIND": "false", "OMP_NUM_THREADS": 2, **(environment or {})}
    alone, recorded = execute(command, folder, environment), record(command, folder, environment)
    assert recorded.stdout == alone.stdout
    assert recorded.stderr.partition("dualprof: recorded")[0] == alone.stderr
    return summary(folder), recorded.stdout


def callers(found, line=None, kind="parallel"):
    """{(line, name): count} of the constructs on that line, or of all."""
    rows = [row for row in found.constructs if row.kind == kind and line in (None, row.line)]
    for row in (row for row in rows if row.callers):
        assert sum(part.count for part in row.callers) == row.count
        assert sum(part.wait_ns for part in row.callers) == row.wait_ns
    return {(part.line, part.name): part.count for row in rows for part in row.callers}
