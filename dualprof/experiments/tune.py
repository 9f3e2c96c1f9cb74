"""`tune`: from a program to the settings that are proven to make it faster."""

import math
import os
import random
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from attrs import frozen

from dualprof.analyses import noise
from dualprof.analyses.advice import Advice, advise
from dualprof.errors import DualprofError
from dualprof.experiments.candidates import cost_in_words, gather, list_candidates
from dualprof.experiments.outputs import find_changes
from dualprof.experiments.runner import Outcome, OutOfBudgetError, Runner
from dualprof.experiments.search import LEAST_PAIRS, Entry, Search, UnsteadyError, as_words
from dualprof.model import Notice, Recording
from dualprof.scratch import Scratch
from dualprof.store import StoredTrace
from dualprof.units import duration, percent, plural

DEFAULT_BUDGET_NS = 600 * 10**9
_LEAST_RUNS = 4 + 2 * LEAST_PAIRS  # a plain and a recorded one, a round with one setting, and a proof
_USUAL_RUNS = 40
_TIMELINE_SIZE = "50M"  # enough to choose by, and read in seconds
_NOISY = 0.05
_MOST_OUTPUT_CHANGES = 3


@frozen
class Trial:
    settings: Mapping[str, str]  # with those that were proven before it
    added: Mapping[str, str]  # without them
    reason: str  # for trying it
    verdict: str  # "proven", "unproven", "no_gain", "slower", "rejected" or "untried"
    detail: str
    runs: int
    wall_ns: int | None
    growth: float | None  # against those earlier settings; -0.25 is a quarter less time
    low: float | None  # its interval, if fresh pairs were run
    high: float | None
    risk: str | None
    output_changes: tuple[str, ...]  # the first few, against the runs without a setting


@frozen
class Tuning:
    command: tuple[str, ...]
    baseline_ns: int
    best_ns: int  # the baseline's, if no setting is proven
    settings: Mapping[str, str]
    low: float | None  # the interval of the change in time, where it was measured in pairs
    high: float | None
    noise: float | None
    trials: tuple[Trial, ...]
    warnings: tuple[Notice, ...]


def tune(runner: Runner) -> Tuning:
    """What was proven up to an interruption or the budget's end is the result."""
    runner.announce("some tens of times")
    try:
        first = runner.run({})
    except OutOfBudgetError:
        late = f"the program did not end within the budget of {duration(runner.budget_ns)}"
        raise DualprofError(f"{late}; it must run {_LEAST_RUNS} times at least, so give it a shorter input") from None
    if first.failure:
        raise DualprofError(f"without any setting, the program {first.failure}")
    runner.say(f"it takes {duration(first.wall_ns)}; recording one run, to choose settings by")
    search, notices, advice = Search(runner, first, random.Random()), list[Notice](), None
    try:
        run, advice = _profile(runner, first, notices)
        search.run(list_candidates(gather(first, runner.environment, run, advice)))
    except OutOfBudgetError:
        search.is_cut_short = True
    except UnsteadyError as error:
        notices.append(Notice("failed", f"the trials stopped, because {error}"))
    except KeyboardInterrupt:
        for entry in (each for each in search.entries if each.verdict == "untried"):
            entry.detail = "interrupted before it was judged"
        notices.append(Notice("interrupted", "interrupted; this is what was proven until then"))
    baseline_ns = noise.typical(search.baseline.times)
    best_ns = round(
        baseline_ns * math.prod(1 + (each.growth or 0) for each in search.entries if each.verdict == "proven")
    )
    overall = search.overall
    return Tuning(
        runner.command,
        *((overall.before_ns, overall.after_ns) if overall else (baseline_ns, best_ns)),
        settings=dict(search.best.settings),
        low=overall.low if overall else None,
        high=overall.high if overall else None,
        noise=noise.spread(search.baseline.times),
        trials=tuple(_trial(entry, search.baseline) for entry in search.entries),
        warnings=(*notices, *_notices(search, runner, advice)),
    )


def _profile(runner: Runner, first: Outcome, notices: list[Notice]) -> tuple[Recording | None, Advice | None]:
    scratch = Scratch("." if os.access(".", os.W_OK) else None)  # Ranks on other hosts can reach the current folder.
    path = scratch.path.absolute() / "trace.db"
    settings = {
        **runner.recording(None),
        "DUALPROF_OUTPUT": str(path).replace("%", "%%"),
        "DUALPROF_MAX_SIZE": _TIMELINE_SIZE,
    }
    try:
        outcome = runner.run(settings, expected_ns=first.wall_ns)
        with suppress(DualprofError), closing(StoredTrace(path)) as trace:
            entry = max(trace.launches(), key=lambda each: len(each.members))
            run = trace.load(entry, entry.started_ns, locate=True)
            return run, advise(run)
    finally:
        scratch.remove()
    why = (
        f"the recorded run {outcome.failure}" if outcome.failure else "it ran no OpenMP or OpenACC that can be recorded"
    )
    notices.append(Notice("not_recorded", f"only settings for memory were considered: {why}"))
    return None, None


def _trial(entry: Entry, baseline: Entry) -> Trial:
    assert entry.candidate
    proof, wall_ns = entry.proof, noise.typical(entry.times) if entry.times else None
    return Trial(
        settings=entry.settings,
        added=entry.candidate.settings,
        reason=entry.candidate.reason,
        verdict=entry.verdict,
        detail=entry.detail,
        runs=len(entry.outcomes),
        wall_ns=wall_ns,
        growth=entry.growth,
        low=proof.low if proof else None,
        high=proof.high if proof else None,
        risk=entry.candidate.risk,
        output_changes=tuple(find_changes(baseline.outputs, entry.outputs)[:_MOST_OUTPUT_CHANGES]),
    )


def _notices(search: Search, runner: Runner, advice: Advice | None) -> Iterator[Notice]:
    usual = search.baseline.outputs
    if search.best is not search.baseline and (changes := find_changes(usual, search.best.outputs)):
        rest = changes[_MOST_OUTPUT_CHANGES:]
        change = "; ".join(changes[:_MOST_OUTPUT_CHANGES]) + f"; and {len(rest):,} more" * bool(rest)
        what = f"with {as_words(search.best.settings)} the output changes beyond what varies anyway"
        yield Notice("output_changed", f"{what}: {change}. Check that this does no harm")
    run_ns = noise.typical(search.baseline.times)
    if search.is_cut_short:
        least, usual_ns = duration(_LEAST_RUNS * run_ns), _USUAL_RUNS * run_ns
        needs = f"any proof needs {least}, and a whole search about {duration(usual_ns)}"
        yield Notice("budget", f"the budget of {duration(runner.budget_ns)} ended the search early; {needs}")
    if (spread := noise.spread(search.baseline.times) or 0) > _NOISY:
        yield Notice(
            "noisy",
            f"{plural(len(usual), 'run')} without a setting differ by {percent(spread)}. That hides small gains; and "
            "if other work causes it, what is faster now may not be on a quiet machine",
        )
    if advice and advice.findings and search.best is search.baseline:
        what = cost_in_words(advice.findings[0], advice)
        yield Notice("advice", f"{what}; `dualprof run` and `dualprof advise` say what to change in the code")
