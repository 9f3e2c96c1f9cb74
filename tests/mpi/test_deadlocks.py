"""`status` on real jobs of three ranks that stand still."""

import os
import signal

import pytest

import dualprof
from tests.support import mpi as jobs
from tests.support.jobs import eventually, messages
from tests.support.mpi import PROGRAMS
from tests.support.profiling import cli, cli_json, summary, warning_codes
from tests.support.toolchains import line_of

RING = [(2,), (0,), (1,)]


def status_once(folder, holds):
    def look():
        with dualprof.open(folder / "trace.db", read_only=True) as trace:
            found = trace.run().status()
        return found if holds(found) else None

    return eventually(look)


def waits_for(status):
    return [process.threads[0].waits_for for process in status.processes]


def has_lasted(status):
    """Longer than any deadlock takes to be named."""
    return all(process.threads[0].quiet_ns > 1.1e9 for process in status.processes[1:])


def stuck(mpi, folder, *arguments):
    return jobs.started(mpi, 3, [jobs.program("stuck.c", mpi), *arguments], folder)


@jobs.both_mpis
def test_a_ring_of_receives_is_a_deadlock_alive_and_killed(tmp_path, mpi):
    with stuck(mpi, tmp_path, "ring"):
        found = status_once(tmp_path, lambda status: status.deadlock)
        assert (found.deadlock, found.circles, waits_for(found)) == ((0, 1, 2), ((0, 2, 1),), RING)
        os.kill(found.processes[0].pid, signal.SIGKILL)
    dead = status_once(tmp_path, lambda status: not any(process.alive for process in status.processes))
    (call,) = dead.processes[1].threads[0].stack
    assert (call.name, call.line) == ("MPI_Recv", line_of(PROGRAMS / "stuck.c", "receive"))
    one = cli_json(tmp_path, "status", "--rank", "1")
    assert (one["deadlock"], one["processes"][0]["threads"][0]["waits_for"]) == ([0, 1, 2], [0])
    assert "Deadlock: rank 0 waits for rank 2, which waits for rank 1," in cli(tmp_path, "status").stdout
    assert "rank 0 waits for rank 2, which waits for rank 1," in messages(summary(tmp_path), "deadlock")


@pytest.mark.parametrize(
    ("arguments", "deadlock", "waits"),
    [
        (["sends"], (0, 1), [(1,), (0,), (0, 1)]),
        (["barrier", "multiple"], (0, 1), [(1,), (0, 2), (1,)]),
    ],
)
def test_other_deadlocks(tmp_path, arguments, deadlock, waits):
    with stuck("openmpi", tmp_path, *arguments):
        found = status_once(tmp_path, lambda status: status.deadlock and all(waits_for(status)))
    assert (found.deadlock, waits_for(found)) == (deadlock, waits)


@pytest.mark.parametrize(
    ("arguments", "waits", "notes"),
    [(["slow"], [(), (0,), (1,)], set()), (["thread", "multiple"], RING, {"possible_deadlock"})],
)
def test_a_job_that_can_go_on_is_no_deadlock(tmp_path, arguments, waits, notes):
    with stuck("openmpi", tmp_path, *arguments) as job:
        found = status_once(tmp_path, lambda status: has_lasted(status) and waits_for(status) == waits)
        (tmp_path / "release").touch()
        assert job.wait(60) == 0
    assert (found.deadlock, warning_codes(found)) == (None, notes)


def test_sends_that_mpi_might_have_buffered_are_no_sure_deadlock_once_killed(tmp_path):
    with stuck("openmpi", tmp_path, "sends"):
        status_once(tmp_path, lambda status: all(waits_for(status)))
    dead = status_once(tmp_path, lambda status: not any(process.alive for process in status.processes))
    assert (dead.deadlock, warning_codes(dead)) == (None, {"possible_deadlock"})


def test_a_rank_that_polls_may_give_up(tmp_path):
    with stuck("openmpi", tmp_path, "poll"):
        found = status_once(
            tmp_path,
            lambda status: has_lasted(status) and [f.state for f in status.processes[0].threads[0].stack] == ["polled"],
        )
    assert found.deadlock is None
    assert found.processes[0].threads[0].stack[0].line == line_of(PROGRAMS / "stuck.c", "poll")
