"""Causes planted in a real MPI program. A busy machine blurs the savings, so benchmarks/mpi.py judges those."""

import pytest

from tests.support import mpi as jobs
from tests.support.mpi import PROGRAMS
from tests.support.profiling import summary
from tests.support.storage import sql
from tests.support.toolchains import line_of


@pytest.mark.parametrize(
    ("mpi", "cause", "kind", "marker"),
    [
        ("openmpi", "moving", "rank_imbalance", "uneven"),
        ("mpich", "region", "rank_imbalance", "region"),
        ("mpich", "late_sender", "late_sender", "before_send"),
        ("openmpi", "late_receiver", "late_receiver", "before_receive"),
    ],
)
def test_the_cause_comes_first_at_the_code_that_made_a_rank_late(tmp_path, mpi, cause, kind, marker):
    # The sampler may take two sleeps in a row for one.
    command = [jobs.program("planted.c", mpi, "-fopenmp", *["-DSPIN"] * (cause == "moving")), cause, "slow", 40]
    jobs.run(mpi, 2, command, tmp_path, {"DUALPROF_SAMPLE": "on"})
    first = summary(tmp_path).findings[0]
    assert (first.kind, first.line) == (kind, line_of(PROGRAMS / "planted.c", marker))


def test_each_rank_times_what_recording_adds_to_its_calls(tmp_path):
    jobs.run("openmpi", 2, [jobs.program("planted.c", "openmpi", "-fopenmp"), "small_messages", "slow", 1], tmp_path)
    costs = sql(tmp_path / "trace.db", "SELECT value FROM facts WHERE key = 'mpi.call_ticks'")
    assert len(costs) == 2
    assert all(int(ticks) < 10_000 for (ticks,) in costs)
    assert all(int(ticks) > 0 for (ticks,) in costs)
