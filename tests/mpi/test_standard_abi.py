"""The ABI of MPI 5, which conda-forge's MPICH has beside its own."""

import shlex

import pytest

from tests.mpi.test_known_calls import assert_exact
from tests.support.mpi import PROGRAMS, settings
from tests.support.profiling import LIBRARY, execute, summary
from tests.support.toolchains import build, require


@pytest.mark.optin
def test_the_standard_abi(tmp_path):
    require("micromamba")
    prefix = tmp_path / "mpich"
    execute(["micromamba", "create", "-y", "-c", "conda-forge", "--prefix", prefix, "mpich>=5"], tmp_path, timeout=800)
    flags = shlex.split(execute([prefix / "bin" / "mpicc_abi", "-show"], tmp_path).stdout)[1:]
    found = {}
    for name in ("known.c", "ways.c"):
        program = build(PROGRAMS / name, "gcc", "-fopenmp", *flags, f"-Wl,-rpath,{prefix}/lib")
        command = [prefix / "bin" / "mpiexec", "-n", 2, "env", f"LD_PRELOAD={LIBRARY}", program]
        printed, found[name] = execute(command, tmp_path, settings("mpich")).stdout, summary(tmp_path)
    assert_exact(found["known.c"], "known.c")
    mpi = found["ways.c"].mpi
    assert (mpi.abi, mpi.matched) == ("standard", sum(map(int, printed.split())))
