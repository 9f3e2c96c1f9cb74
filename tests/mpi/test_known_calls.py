"""One program, in each language and under each MPI."""

import sys

import pytest

from tests.support import mpi as jobs
from tests.support.mpi import PROGRAMS, both_mpis
from tests.support.profiling import summary, warning_codes
from tests.support.toolchains import line_of

# Each marked line's function, count and bytes, over both ranks.
EXPECTED = {
    "send": ("MPI_Send", 5, 400),
    "recv": ("MPI_Recv", 5, 400),
    "split": ("MPI_Comm_split", 2, None),
    "irecv": ("MPI_Irecv", 6, 960),
    "isend": ("MPI_Isend", 6, 960),
    "waitall": ("MPI_Waitall", 6, None),
    "allreduce": ("MPI_Allreduce", 8, 192),
    "bcast": ("MPI_Bcast", 2, 400),
    "barrier": ("MPI_Barrier", 2, None),
    "reduce": ("MPI_Reduce", 2, 16),
}
LANGUAGES = {
    "c": ("known.c",),
    "mpif.h": ("known.F90",),
    "use mpi": ("known.F90", "-DMODULE"),
    "use mpi_f08": ("known.F90", "-DF08"),
    "python": ("known.py",),
}


def assert_exact(found, name):
    calls = [row for row in found.constructs if row.name not in ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")]
    assert {(row.model, row.kind, row.file, row.approximate) for row in calls} == {
        ("mpi", "mpi", str(PROGRAMS / name), False)
    }
    assert {row.line: (row.name, row.count, row.bytes) for row in calls} == {
        line_of(PROGRAMS / name, marker): figures for marker, figures in EXPECTED.items()
    }


@both_mpis
@pytest.mark.parametrize("language", LANGUAGES)
def test_counts_and_bytes_are_exact_on_their_lines(tmp_path, mpi, language):
    name, *flags = LANGUAGES[language]
    command = [sys.executable, PROGRAMS / name] if language == "python" else [jobs.program(name, mpi, *flags)]
    assert jobs.run(mpi, 2, command, tmp_path, jobs.for_mpi4py(mpi, tmp_path)).stdout == "32\n"
    found = summary(tmp_path)
    assert_exact(found, name)
    assert found.complete
    assert not warning_codes(found)
