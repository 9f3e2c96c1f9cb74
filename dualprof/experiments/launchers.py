"""Experiments and MPI launchers: we start the launcher, and never the other way round."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from dualprof.errors import DualprofError

# A launcher's rank and size. A batch script has Slurm's rank too, but no step's size.
_RANKS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PALS_RANKID", "PALS_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("PMIX_RANK", ""),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_MAY_BE_OPEN_MPI = ("mpirun", "mpiexec", "orterun", "prterun", "oshrun")
_OWN_LIST = "OMPI_MCA_mca_base_env_list"


def refuse_as_rank(environment: Mapping[str, str], ours: str, command: Sequence[str]) -> None:
    """MPI can start only once in a launch, and the ranks could not agree on what to run next."""
    rank, size = next(((rank, size) for rank, size in _RANKS if rank in environment), ("", ""))
    is_one_of_many = environment.get(rank, "0") != "0" or environment.get(size, "1") != "1"
    if is_one_of_many or (size in environment and _uses_mpi(command[0], environment)):
        launcher = "srun" if rank == "SLURM_PROCID" else "mpirun"
        raise DualprofError(
            f"`{ours}` starts the program many times, so it cannot be a rank of a job; put the launcher inside: "
            f"`dualprof {ours} -- {launcher} -n {environment.get(size, 'N')} {shlex.join(command)}`"
        )


def _uses_mpi(program: str, environment: Mapping[str, str]) -> bool:
    from dualprof.linkage import read_linkage

    if path := shutil.which(program, path=environment.get("PATH")):
        with suppress(DualprofError):
            return any(module.path.name.startswith("libmpi") for module in read_linkage(Path(path)).modules)
    return False


def forwarding(command: Sequence[str], environment: dict[str, str], names: Iterable[str]) -> list[str]:
    """The command, such that these variables reach all hosts. Only Open MPI needs to be told."""
    if not os.path.basename(command[0]).startswith(_MAY_BE_OPEN_MPI) or not _is_open_mpi(command[0]):
        return list(command)
    if _OWN_LIST in environment:  # It excludes -x.
        environment[_OWN_LIST] = ";".join([environment[_OWN_LIST], *names])
        return list(command)
    options, forwarded = [word for name in names for word in ("-x", name)], []
    for index, word in enumerate(command):  # After a colon comes another program, with options of its own.
        forwarded += [word, *options] if index == 0 or word == ":" else [word]
    return forwarded


@cache
def _is_open_mpi(launcher: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run([launcher, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
        return any(name in answer.stdout + answer.stderr for name in (b"Open MPI", b"OpenRTE"))
    return False
