"""The tuner's decisions, on simulated programs."""

import math
import random

import pytest
from attrs import evolve

from dualprof.experiments.candidates import Candidate, Evidence, list_candidates
from dualprof.experiments.outputs import find_changes
from dualprof.experiments.runner import Outcome, OutOfBudgetError
from dualprof.experiments.search import Search, UnsteadyError

SECOND = 10**9


class Simulation:
    """A run takes a second, times the effect of each setting. An effect of None is a crash."""

    def __init__(self, seed, effects, noise=0.03, budget_s=600, drift=0):
        self.chance, self.effects, self.noise, self.drift = random.Random(seed), effects, noise, drift
        self.left_ns, self.load, self.runs = budget_s * SECOND, 1, []

    def say(self, line):
        pass

    def run(self, settings, *, expected_ns=0, limit_ns=math.inf):
        if self.left_ns <= expected_ns:
            raise OutOfBudgetError
        self.runs.append(settings)
        effects = [self.effects[name] for name in settings]
        self.load = max(self.load * self.chance.lognormvariate(0, self.drift), 1)
        disturbed = self.chance.uniform(1, 1 + 10 * self.noise) if self.chance.random() < 0.1 else 1
        factor = math.prod(filter(None, effects)) * self.load * disturbed * self.chance.lognormvariate(0, self.noise)
        wall_ns = round(min(SECOND * factor, limit_ns))
        if wall_ns > self.left_ns:
            self.left_ns = 0
            raise OutOfBudgetError
        self.left_ns -= wall_ns
        return Outcome(wall_ns, -11 if None in effects else 0, timed_out=SECOND * factor > limit_ns)

    def search(self):
        """Names with one first letter are of one family."""
        search = Search(self, self.run({}), self.chance)
        search.run([Candidate(name[0], {name: "1"}, "") for name in self.effects])
        return search


NEUTRAL = dict.fromkeys("abcdef", 1)


@pytest.mark.parametrize(("noise", "drift"), [(0.002, 0), (0.03, 0), (0.15, 0), (0.05, 0.15)])
def test_with_nothing_to_gain_it_recommends_nothing(noise, drift):
    found = [Simulation(seed, NEUTRAL, noise, drift=drift).search().best.settings for seed in range(100)]
    assert sum(map(bool, found)) <= 5


@pytest.mark.parametrize(("effect", "noise", "budget_s"), [(0.5, 0.15, 60), (0.5, 0.02, 20), (0.9, 0.02, 120)])
def test_a_real_gain_is_found_within_the_budget(effect, noise, budget_s):
    searches = [Simulation(seed, {**NEUTRAL, "g": effect}, noise, budget_s).search() for seed in range(40)]
    found = [search for search in searches if "g" in search.best.settings]
    assert len(found) >= 37
    proofs = [search.overall for search in found if search.overall]
    assert sum(proof.low <= effect - 1 <= proof.high for proof in proofs) >= 0.9 * len(proofs) > 0


def test_gains_of_different_families_add_up_and_passengers_stay_out():
    search = Simulation(1, {"a1": 0.8, "a2": 0.5, "b": 0.7, "c": 1, "d": 1.3}, 0.01).search()
    assert [*search.best.settings] == ["a2", "b"]
    assert search.overall.growth == pytest.approx(-0.65, abs=0.03)


def test_losers_are_dropped_after_one_run():
    simulation = Simulation(2, {"crash": None, "hang": 1e6, "slow": 1.5, "good": 0.7}, 0.01)
    entries = simulation.search().entries
    assert [(each.verdict, len(each.outcomes)) for each in entries[:3]] == [
        ("rejected", 1),
        ("rejected", 1),
        ("slower", 1),
    ]
    assert ("signal 11" in entries[0].detail, "still running" in entries[1].detail) == (True, True)
    assert simulation.left_ns > 560 * SECOND


def test_too_small_a_budget_proves_nothing():
    search = Simulation(3, {"a": 0.5}, budget_s=4).search()
    assert (search.best.settings, search.is_cut_short) == ({}, True)


def test_a_program_that_starts_to_fail_by_itself_stops_the_search():
    simulation = Simulation(4, {"a": 0.5})
    search = Search(simulation, simulation.run({}), simulation.chance)
    simulation.run = lambda settings, **_: Outcome(SECOND, 9)
    with pytest.raises(UnsteadyError, match="status 9"):
        search.run([Candidate("a", {"a": "1"}, "")])


QUIET = Evidence(Outcome(SECOND, user_ns=SECOND, page_faults=100), {}, True, threads=8, cpus=8, is_bound=True)
FAULTY = Outcome(SECOND, user_ns=SECOND, kernel_ns=SECOND, page_faults=10**6)


@pytest.mark.parametrize(
    ("evidence", "wanted"),
    [
        ({"plain": FAULTY}, "MALLOC_MMAP_MAX_=0"),
        ({"plain": FAULTY, "environment": {"GLIBC_TUNABLES": "x=1"}}, "GLIBC_TUNABLES=x=1:glibc.malloc.hugetlb=1"),
        ({"findings": {"page_faults": ""}}, "MALLOC_MMAP_MAX_=0"),
        ({"findings": {"imbalance": ""}, "schedule_loop": "a.c:1"}, "OMP_SCHEDULE=dynamic"),
        ({"threads": 32, "is_crowded": True}, "OMP_NUM_THREADS=8"),
        ({"threads": 32, "is_crowded": True}, "OMP_WAIT_POLICY=passive"),
        ({"efficiency": 0.2}, "OMP_NUM_THREADS=1"),
        ({"barriers_a_second": 1e5}, "OMP_WAIT_POLICY=active"),
        ({"is_bound": False}, "OMP_PLACES=cores"),
    ],
)
def test_a_setting_is_tried_only_on_evidence(evidence, wanted):
    def tried(evidence):
        return {f"{name}={value}" for each in list_candidates(evidence) for name, value in each.settings.items()}

    assert wanted in tried(evolve(QUIET, **evidence)) - tried(QUIET)


@pytest.mark.parametrize(
    ("usual", "other", "change"),
    [
        (["sum 5 in 1.5 s", "sum 5 in 1.62 s"], "sum 5 in  0.7 s", None),
        (["t 0: 1\nt 1: 2", "t 1: 2\nt 0: 1"], "t 1: 2\nt 0: 1", None),
        (["at Mon\nok", "at Tue\nok"], "at Wed\nok", None),
        (["id 0x7fab12\nok", "id 0x7c0de4\nok"], "id 0x55aa01\nok", None),
        (["sum 5 in 1.5 s", "sum 5 in 1.62 s"], "sum 6 in 0.7 s", "becomes `sum 6 in 0.7 s`"),
        (["Elapsed 0.2\nsum 5"] * 2, "Elapsed 0.1\nsum 6", "becomes `sum 6`"),
        (["e -1.0e-3"], "e 1.0e-3", "becomes"),
        (["t 0\nt 1"], "t 0", "number 1, not 2"),
        (["ok"], "ok\nWARNING", "adds the line `WARNING`"),
        (["e 1.5"], "e nan", "number 0, not 1"),
    ],
)
def test_output_changes_only_beyond_what_varies_anyway(usual, other, change):
    found = find_changes(usual, [other])
    assert found == [] if change is None else change in found[0]
