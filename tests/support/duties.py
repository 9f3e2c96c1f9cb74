"""The programs of tests/programs/duties."""

from tests.support.jobs import INCLUDE
from tests.support.toolchains import ROOT, build, line_of

PROGRAMS = ROOT / "tests" / "programs" / "duties"


def program(name, compiler="gcc", *flags):
    return build(PROGRAMS / name, compiler, "-fopenmp", f"-I{INCLUDE}", *flags)


def line(name, marker):
    return line_of(PROGRAMS / name, marker)
