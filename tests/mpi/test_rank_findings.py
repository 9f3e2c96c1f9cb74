"""Savings against the simulated repair, whose gain is known exactly."""

from functools import partial

import pytest
from attrs import evolve

from dualprof.analyses.advice import advise
from dualprof.analyses.summary import summarize
from tests.support.profiling import warning_codes
from tests.support.simulated_mpi import LARGE, STARTUP, simulate
from tests.support.traces import MS, run_of

STEPS = 4


def imbalance(rank, is_slow, moves=False):
    for step in range(STEPS):
        rank.work(10 + 20 * (rank.number == (step if moves else 2)) if is_slow else 15)
        rank.allreduce(10)


def halo(rank, is_slow):
    """The delay reaches far ranks only through their neighbours."""
    for _ in range(STEPS):
        requests = [rank.post(10, source) for source in (rank.left, rank.right)]
        rank.work(10 + 20 * (rank.number == 2) if is_slow else 15)
        rank.send(11, rank.left)
        rank.send(12, rank.right)
        rank.wait(13, *requests)


def late_sender(rank, is_slow):
    for _ in range(STEPS):
        if rank.number % 2:
            rank.receive(11, rank.left)
            rank.work(20)
        else:
            rank.work(20 * is_slow)
            rank.send(10, rank.right)
            rank.work(20 * (not is_slow))
        rank.barrier(12)


def late_receiver(rank, is_slow):
    for _ in range(STEPS):
        if rank.number % 2:
            rank.work(20 * is_slow)
            rank.receive(10, rank.left, LARGE)
            rank.work(20 * (not is_slow))
        else:
            rank.send(11, rank.right, LARGE)
            rank.work(20)
        rank.barrier(12)


def small_messages(rank, is_slow):
    count = 300 if is_slow else 1
    for _ in range(STEPS):
        rank.work(1)
        for _ in range(count):
            rank.receive(11, rank.left, 2400 // count) if rank.number % 2 else rank.send(10, rank.right, 2400 // count)
        rank.barrier(12)


@pytest.mark.parametrize(
    ("program", "kind", "line", "words"),
    [
        (imbalance, "rank_imbalance", 10, "Rank 2 is the late one"),
        (partial(imbalance, moves=True), "rank_imbalance", 10, "The late rank changes"),
        (halo, "rank_imbalance", 11, "Others wait for it in MPI_Waitall at program.c:13"),
        (late_sender, "late_sender", 10, "Others wait for it in MPI_Recv at program.c:11"),
        (late_receiver, "late_receiver", 10, "Others wait for it in MPI_Send at program.c:11"),
        (small_messages, "small_messages", 10, "8 B on average"),
    ],
)
def test_a_saving_is_what_the_repair_gains(tmp_path, program, kind, line, words):
    slow, repaired = (simulate(tmp_path, partial(program, is_slow=is_slow), 4) for is_slow in (True, False))
    (finding,) = advise(slow).findings
    assert (finding.kind, finding.line) == (kind, line)
    assert words in finding.message
    assert finding.saving_ns == pytest.approx(slow.wall_ns - repaired.wall_ns, rel=0.03)
    assert not advise(repaired).findings


def test_the_timed_cost_of_recording_is_no_saving(tmp_path):
    processes = simulate(tmp_path, partial(small_messages, is_slow=True), 2).processes

    def saving_ns(facts):
        timed = (evolve(each, facts={**each.facts, **facts}) for each in processes)
        return advise(run_of(*timed)).findings[0].saving_ns

    spared_calls = STEPS * 299
    less_ns = saving_ns({}) - saving_ns({"mpi.call_ticks": "200", "word_saving_ps": "10000"})
    assert less_ns == pytest.approx(spared_calls * (200 + 5 * 10), rel=0.02)


def test_a_wait_off_the_critical_path_is_no_late_sender(tmp_path):
    def program(rank):
        rank.work(50 if rank.number == 2 else 20 * (rank.number == 0))
        if rank.number < 2:
            rank.receive(11, 0) if rank.number else rank.send(10, 1)
        rank.barrier(12)

    assert {finding.kind for finding in advise(simulate(tmp_path, program, 3)).findings} == {"rank_imbalance"}


@pytest.mark.parametrize(("moves", "balance", "serialisation"), [(False, 0.5, 1), (True, 1, 0.5)])
def test_efficiencies_multiply_out(tmp_path, moves, balance, serialisation):
    found = advise(simulate(tmp_path, partial(imbalance, is_slow=True, moves=moves), 4)).efficiency
    assert (found.mpi_load_balance, found.mpi_serialisation) == pytest.approx((balance, serialisation), abs=0.001)
    assert found.mpi_communication == pytest.approx(found.mpi_serialisation * found.mpi_transfer)
    assert found.mpi == pytest.approx(found.mpi_load_balance * found.mpi_communication)
    assert found.parallel == pytest.approx(found.mpi * found.serial * found.load_balance * found.scheduling)


def test_the_summary_has_waits_traffic_and_the_start_apart(tmp_path):
    found = summarize(simulate(tmp_path, partial(late_sender, is_slow=True), 4))
    waits = {row.name: row.wait_ns for row in found.constructs}
    assert waits["MPI_Recv"] == pytest.approx(2 * STEPS * 20 * MS, rel=0.001)
    assert (waits["MPI_Send"], waits["MPI_Init"]) == (0, None)
    assert [(pair.sender, pair.receiver, pair.messages, pair.bytes) for pair in found.mpi.traffic] == [
        (0, 1, STEPS, 8 * STEPS),
        (2, 3, STEPS, 8 * STEPS),
    ]
    assert found.mpi.startup_ns == pytest.approx(STARTUP * MS, rel=0.001)


def test_waiting_for_a_rank_that_is_not_here_is_not_zero(tmp_path):
    found = summarize(run_of(*simulate(tmp_path, partial(late_sender, is_slow=True), 4).processes[1::2]))
    assert next(row.wait_ns for row in found.constructs if row.name == "MPI_Recv") is None
    assert "unmatched_messages" in warning_codes(found)


def test_the_start_of_a_cut_timeline_stands_for_the_whole(tmp_path):
    found = advise(simulate(tmp_path, partial(imbalance, is_slow=True), 4, cut=STARTUP + 61))
    assert found.findings[0].saving_ns == pytest.approx(STEPS * 15 * MS, rel=0.1)
    assert "extrapolated" in warning_codes(found)
