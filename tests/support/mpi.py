"""Build and start the programs of tests/programs/mpi under Debian's two MPIs, which share the plain commands' names."""

import os
import shlex
import subprocess
from contextlib import contextmanager
from functools import cache

import pytest

from dualprof import capabilities
from tests.support.jobs import eventually
from tests.support.profiling import LIBRARY, execute
from tests.support.toolchains import ROOT, build, require

PROGRAMS = ROOT / "tests" / "programs" / "mpi"
MPIS = ("openmpi", "mpich")
# Shared memory alone: probing for networks takes most of a short job's time.
_SETTINGS = {
    "openmpi": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_mpi_yield_when_idle": 1},
    "mpich": {"UCX_TLS": "self,sm"},
}

both_mpis = pytest.mark.parametrize("mpi", MPIS)


@cache
def flags(mpi, wrapper="mpicc"):
    require(f"{wrapper}.{mpi}")
    shown = subprocess.check_output([f"{wrapper}.{mpi}", "-show"], text=True)
    return [flag for flag in shlex.split(shown)[1:] if flag.startswith(("-I", "-L", "-l"))]


def program(name, mpi, *more):
    if name.endswith(".F90"):
        more = (*more, "-fallow-argument-mismatch", "-w", *flags(mpi, "mpif90"))
    else:
        more = (*more, *flags(mpi))
    return build(PROGRAMS / name, "gcc", *more)


def launcher(mpi, *ranks):
    """Each of `ranks` is a count, its command, and perhaps variables. They are recorded unless those say otherwise."""
    require(f"mpirun.{mpi}")
    words = [f"mpirun.{mpi}", *(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"] * (mpi == "openmpi"))]
    for count, command, *variables in ranks:
        settings = {"LD_PRELOAD": LIBRARY, **(variables[0] if variables else {})}
        words += ["-n", count, "env", *(f"{name}={value}" for name, value in settings.items()), *command, ":"]
    return [str(word) for word in words[:-1]]


def for_mpi4py(mpi, folder):
    """Its wheel knows MPICH's library by the name that Debian does not give it."""
    if mpi == "mpich":
        (folder / "libmpi.so.12").symlink_to(capabilities.find_library("libmpich"))
    return {"MPI4PY_MPIABI": mpi, "LD_LIBRARY_PATH": folder}


def settings(mpi):
    return {**_SETTINGS[mpi], "DUALPROF_QUIET": 1, "OMP_NUM_THREADS": 2}


def run(mpi, count, command, folder, variables=None, **options):
    """The trace is `folder / "trace.db"`."""
    return execute(launcher(mpi, (count, command, variables or {})), folder, settings(mpi), **options)


@contextmanager
def started(mpi, count, command, folder):
    """A job whose ranks have each made a file r<RANK>. Its launcher is stopped on leaving, unless it has ended."""
    variables = {**os.environ, **{name: str(value) for name, value in settings(mpi).items()}}
    with subprocess.Popen(launcher(mpi, (count, command)), cwd=folder, env=variables, stdin=subprocess.DEVNULL) as job:
        try:
            eventually(lambda: all((folder / f"r{rank}").exists() for rank in range(count)))
            yield job
        finally:
            job.terminate()
            try:
                job.wait(20)
            except subprocess.TimeoutExpired:  # Open MPI's launcher at times hangs in its own shutdown.
                job.kill()


def on_standin(name, *more):
    """A program that is linked with standin.c, which takes these flags."""
    library = build(PROGRAMS / "standin.c", "gcc", *more, shared=True)
    return build(PROGRAMS / name, "gcc", *(flag for flag in flags("mpich") if flag.startswith("-I")), library)
