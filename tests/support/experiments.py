"""The programs of tests/programs/experiments, and the commands that run them many times."""

import subprocess

from tests.support.profiling import cli
from tests.support.toolchains import ROOT, build

PROGRAMS = ROOT / "tests" / "programs" / "experiments"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


def program(name, compiler="gcc"):
    return build(PROGRAMS / name, compiler, "-fopenmp")


def experiment(folder, *arguments, **options):
    """`cli` with empty input, unless some is given."""
    return cli(
        folder, *arguments, **(options if {"input", "stdin"} & {*options} else {"stdin": subprocess.DEVNULL, **options})
    )
