"""Settings for every test folder."""

import os
import sys

from hypothesis import HealthCheck, settings

from tests.support.toolchains import require

# What would change a run's settings, threads or rank if the tests were started from a user's shell or a batch job.
_INHERITED_PREFIXES = (
    *("DUALPROF_", "OMP_", "GOMP_", "KMP_", "LIBOMP_", "LIBOMPTARGET_", "ACC_"),
    *("SLURM_", "OMPI_", "PMI_", "PMIX_", "MV2_", "PALS_", "ALPS_", "FLUX_", "JSM_", "PBS_", "LSB_", "MPI_LOCAL"),
)

settings.register_profile(
    "dualprof", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("dualprof")


def pytest_configure():
    for name in [name for name in os.environ if name.startswith(_INHERITED_PREFIXES)]:
        del os.environ[name]
    # Threads that spin while they wait would starve the other tests on a small machine.
    os.environ["OMP_WAIT_POLICY"] = "passive"
    # Tests keep bytecode for the commands that they start, which under a file-size limit would leave it cut short.
    sys.dont_write_bytecode = False
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        require("gpu")
