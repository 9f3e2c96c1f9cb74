"""Finds the settings that are faster: a race picks a favourite, and only fresh runs can then prove it.

Settings are added one at a time, so each that is kept has beaten all those before it.
"""

import math
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from attrs import Factory, define

from dualprof.analyses import noise
from dualprof.analyses.noise import Estimate
from dualprof.experiments.candidates import Candidate
from dualprof.experiments.runner import Outcome, OutOfBudgetError, Say
from dualprof.units import duration, percent_change, plural

LEAST_GAIN = 0.02
LEAST_GAIN_NS = 10_000_000  # less may be how threads start, which a longer input would not feel
LEAST_PAIRS = 3
_SURE_GAIN = 0.01
_ROUNDS = 3
_USUAL_SPREAD = 0.04
_CLEAR_LEAD, _CLEAR_LEAD_IN_ANY_NOISE = 0.1, 0.35
_LOOKS = (LEAST_PAIRS, 4, 6, 8, 12, 16, 24)  # pairs; and one more where the budget ends
_ERROR_A_LOOK = 0.008  # half of it on the side of a gain; the looks share their data, and err about 2% of the time
_GOOD_PAIRS, _AMPLE_RUNS = 6, 40
_MOST_FAILED_PROOFS = 2
_MUCH_SLOWER, _PATIENCE_NS = 3, 2 * 10**9
_COST_OF_A_VARIABLE = 0.01  # among equals, the simpler wins

Settings = Mapping[str, str]


class Bench(Protocol):
    say: Say

    @property
    def left_ns(self) -> float: ...

    def run(self, settings: Settings, *, expected_ns: float = 0, limit_ns: float = math.inf) -> Outcome: ...


class UnsteadyError(Exception):
    """The program failed with settings under which it had worked."""


@define(eq=False)
class Entry:
    """A candidate on top of the settings that were proven before it; or those alone."""

    candidate: Candidate | None
    settings: Settings
    outcomes: list[Outcome] = Factory(list)
    verdict: str = "untried"
    detail: str = "there was no time for it"
    growth: float | None = None
    proof: Estimate | None = None

    @property
    def times(self) -> list[int]:
        return [outcome.wall_ns for outcome in self.outcomes if not outcome.failure]

    @property
    def outputs(self) -> list[str]:
        return [f"{outcome.output}\n{outcome.errors}" for outcome in self.outcomes if not outcome.failure]


def as_words(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


class Search:
    """Its attributes hold what is known at any moment, so it can be stopped at any."""

    def __init__(self, bench: Bench, first: Outcome, chance: random.Random) -> None:
        self._bench, self._chance = bench, chance
        self.baseline = self.best = Entry(None, {}, [first])
        self.entries: list[Entry] = []
        self.overall: Estimate | None = None  # of the best against the baseline, where they ran in pairs
        self.is_cut_short = False

    def run(self, candidates: Sequence[Candidate]) -> None:
        try:
            self._add_settings(candidates)
        except OutOfBudgetError:
            self.is_cut_short = True
        if self.best is not self.baseline and not self.overall:
            self._bench.say("measuring the settings together")
            self.overall = self._pairs(self.baseline, self.best)

    def _add_settings(self, candidates: Sequence[Candidate]) -> None:
        failed_proofs = 0
        while candidates:
            field = [Entry(each, {**self.best.settings, **each.settings}) for each in candidates]
            self.entries += field
            for favourite in self._race(field):
                if self._prove(favourite):
                    break
                if (failed_proofs := failed_proofs + 1) == _MOST_FAILED_PROOFS:
                    return
            else:
                break
            # Once a large cost is gone, what made no difference may.
            family = favourite.candidate and favourite.candidate.family
            hopeful = [each.candidate for each in field if each.verdict not in ("rejected", "slower")]
            candidates = [each for each in hopeful if each and each.family != family]

    def _run(self, entry: Entry) -> int | None:
        """None if that rejects the entry."""
        is_trusted, usual = entry in (self.best, self.baseline), self.best.times
        limit_ns = math.inf if is_trusted else _MUCH_SLOWER * max(usual) + _PATIENCE_NS
        outcome = self._bench.run(entry.settings, expected_ns=min(entry.times or usual), limit_ns=limit_ns)
        entry.outcomes.append(outcome)
        if not outcome.failure:
            return outcome.wall_ns
        if is_trusted:
            raise UnsteadyError(f"with {as_words(entry.settings) or 'no setting'} the program {outcome.failure}")
        entry.verdict, entry.detail, entry.growth = "rejected", f"the program {outcome.failure}", None
        self._bench.say(f"{as_words(entry.settings)} is rejected: {entry.detail}")
        return None

    def _race(self, field: Sequence[Entry]) -> list[Entry]:
        """Gives those that may be faster, the favourite first. It leaves time for a proof."""
        left_ns, run_ns = self._bench.left_ns, noise.typical(self.best.times)
        reserve_ns = max(min(left_ns / 2, _LOOKS[-1] * run_ns), 2 * LEAST_PAIRS * run_ns)
        alive, earlier = list(field), len(self.best.times) - 1
        for number in range(1, _ROUNDS + 1):
            self._bench.say(f"round {number}: {plural(len(alive), 'setting')} against {duration(run_ns)}")
            order = [self.best, *alive]
            if number > 1:  # In the first, the likeliest must have their turn.
                self._chance.shuffle(order)
            for entry in order:
                if self._bench.left_ns - run_ns < reserve_ns:
                    self.is_cut_short = True
                    return self._judge(alive, self.best.times[earlier:])
                wall_ns = self._run(entry)
                is_far_ahead = wall_ns and wall_ns < (1 - _CLEAR_LEAD_IN_ANY_NOISE) * min(self.best.times)
                if is_far_ahead and self._bench.left_ns < _LOOKS[-1] * run_ns:  # What is left goes into its proof.
                    return self._judge(alive, self.best.times[earlier:])
            alive = self._judge(alive, self.best.times[earlier:])
            doubt = min(2 * (noise.spread(self.best.times) or 0) + _CLEAR_LEAD, _CLEAR_LEAD_IN_ANY_NOISE)
            if not alive or (alive[0].growth or 0) < -doubt:
                break
        return alive

    def _judge(self, field: Sequence[Entry], usual: Sequence[int]) -> list[Entry]:
        """Noise only adds time, so one that was never quicker than the usual run, give or take the noise, is out."""
        tried = [entry for entry in field if entry.times and entry.verdict != "rejected"]
        spread, usual_ns = noise.spread(self.best.times) or 0, noise.typical(usual)
        doubt = max(spread, _USUAL_SPREAD * (len(self.best.times) <= _ROUNDS))  # So few runs may agree by chance.
        for entry in tried:
            entry.growth = noise.typical(entry.times) / usual_ns - 1
            at_best = min(entry.times) / usual_ns - 1 - doubt * (_ROUNDS - len(entry.times)) / 2
            if (at_best if len(entry.times) < _ROUNDS else max(at_best, entry.growth)) < -LEAST_GAIN:
                entry.verdict, entry.detail = "unproven", "it may be faster, but another was tried first"
            else:
                is_slower = entry.growth > 2 * spread + 2 * LEAST_GAIN
                entry.verdict, entry.detail = "slower" if is_slower else "no_gain", "dropped in the race"
        alive = [entry for entry in tried if entry.verdict == "unproven"]
        return sorted(alive, key=lambda entry: (entry.growth or 0) + _COST_OF_A_VARIABLE * len(entry.settings))

    def _prove(self, entry: Entry) -> bool:
        entry.detail = "there was no time to prove it"
        if self._bench.left_ns < LEAST_PAIRS * (min(self.best.times) + min(entry.times)):
            raise OutOfBudgetError
        self._bench.say(f"{as_words(entry.settings)} may be faster ({percent_change(entry.growth or 0)}); checking")
        if not (proof := self._pairs(self.best, entry)):
            return False
        entry.proof, entry.growth = proof, proof.growth
        if not _is_gain(proof):
            is_open = proof.growth < -_least_gain(proof)
            entry.verdict = "unproven" if is_open else "no_gain"
            entry.detail = (
                f"{proof.repeats} fresh pairs {'leave it inside the noise' if is_open else 'did not bear it out'}"
            )
            return False
        entry.verdict, entry.detail = "proven", f"in {proof.repeats} fresh pairs"
        self.best, self.overall = entry, proof if self.best is self.baseline else None
        self._bench.say(f"proven: {percent_change(proof.growth)}")
        return True

    def _pairs(self, old: Entry, new: Entry) -> Estimate | None:
        """Runs them in turn until the answer is clear. None if too few pairs fit, or the new one failed."""
        before, after = list[int](), list[int]()
        with suppress(OutOfBudgetError):
            while True:
                times = {entry: self._run(entry) for entry in self._chance.sample([old, new], 2)}
                if (old_ns := times[old]) is None or (new_ns := times[new]) is None:
                    return None
                before.append(old_ns)
                after.append(new_ns)
                if len(after) in _LOOKS:
                    proof = noise.between_pairs(before, after, _ERROR_A_LOOK)
                    least = _least_gain(proof)
                    is_hopeless = proof.low > -least or (len(after) > _LOOKS[1] and proof.growth > -least)
                    # The first pairs give a wide interval, so a gain gets more where they are cheap.
                    has_time = len(after) < _GOOD_PAIRS and self._bench.left_ns > _AMPLE_RUNS * old_ns
                    if (_is_gain(proof) and not has_time) or is_hopeless or len(after) == _LOOKS[-1]:
                        return proof
        self.is_cut_short = True
        return noise.between_pairs(before, after, _ERROR_A_LOOK) if len(after) >= LEAST_PAIRS else None


def _least_gain(proof: Estimate) -> float:
    return max(LEAST_GAIN, LEAST_GAIN_NS / max(proof.before_ns, 1))


def _is_gain(proof: Estimate) -> bool:
    return proof.growth < -_least_gain(proof) and proof.high < -_SURE_GAIN
