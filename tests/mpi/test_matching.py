"""Seeded random exchanges, in which each message's size tells which it is."""

import random

import numpy as np
import pytest

from dualprof.analyses.advice import advise
from dualprof.analyses.mpi.matched import read_and_match
from dualprof.analyses.mpi.matching import Pairs
from dualprof.analyses.summary import summarize
from tests.support.simulated_mpi import simulate
from tests.support.traces import MS

RANKS, ROUNDS, PER_ROUND = 4, 8, 10
SKEWED = ((50, 0), (0, 2e-4), (100, -3e-4))


def exchanges(seed):
    def program(rank):
        plan, own = random.Random(seed), random.Random(seed * RANKS + rank.number)
        for first in range(0, ROUNDS * PER_ROUND, PER_ROUND):
            round_ = [(*plan.sample(range(RANKS), 2), first + n + 1, plan.randrange(2)) for n in range(PER_ROUND)]
            requests = [rank.post(10, sender, *rest) for sender, to, *rest in round_ if to == rank.number]
            for sender, *rest in round_:
                if sender == rank.number:
                    rank.work(own.uniform(0, 30))
                    rank.send(11, *rest)
            own.shuffle(requests)
            for request in requests:
                rank.wait(12, request)
            if plan.random() < 0.3:
                rank.allreduce(13)

    return program


@pytest.mark.parametrize("seed", range(4))
def test_each_receive_gets_its_own_send_and_none_arrives_early(tmp_path, seed):
    matched = read_and_match(simulate(tmp_path, exchanges(seed), RANKS, SKEWED).processes)
    job, pairs = matched.job, Pairs.join(matched.pairs)
    assert sorted(job.ends.bytes[pairs.send]) == list(range(1, ROUNDS * PER_ROUND + 1))
    assert np.array_equal(job.ends.bytes[pairs.send], job.ends.bytes[pairs.receive])
    assert (job.start(job.ends.post[pairs.send]) <= job.end(job.ends.done(pairs.receive))).all()
    # All ranks truly began at one moment.
    assert np.ptp([member.began_ns for member in job.members]) <= matched.alignment.error_ns + MS // 10


def test_skewed_clocks_give_the_same_advice_and_a_bound(tmp_path):
    def program(rank):
        for _ in range(20):
            rank.work(10 + 10 * (rank.number == 1))
            rank.allreduce(10)

    true, skewed = simulate(tmp_path, program, RANKS), simulate(tmp_path, program, RANKS, SKEWED)
    (expected,), found = advise(true).findings, summarize(skewed)
    assert [(each.kind, each.saving_ns) for each in found.findings] == [
        (expected.kind, pytest.approx(expected.saving_ns, rel=0.02))
    ]
    assert summarize(true).mpi.clock_error_ns == 0 < found.mpi.clock_error_ns
    (notice,) = [notice.message for notice in found.warnings if notice.code == "clock_alignment"]
    assert "3 hosts are aligned by the order of their messages" in notice
