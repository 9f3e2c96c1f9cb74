"""`run --repeat`: one group of recorded runs."""

import os
import statistics
from contextlib import closing, suppress
from pathlib import Path

from attrs import frozen

from dualprof.errors import DualprofError
from dualprof.experiments.runner import Outcome, OutOfBudgetError, Runner
from dualprof.store import StoredTrace
from dualprof.units import duration, plural


@frozen
class Repeats:
    group: str
    wall_ns: tuple[int, ...]  # of each run that succeeded
    failed: Outcome | None  # the run that ended the series
    out_of_budget: bool


def _was_recorded(runner: Runner, group: str) -> bool:
    """A pattern names files that only the ranks know."""
    output = runner.environment.get("DUALPROF_OUTPUT") or "trace.db"
    if "%" in output or os.path.isdir(output):
        return True
    with suppress(DualprofError), closing(StoredTrace(Path(output), only_read=True, with_timeline=False)) as trace:
        return any(run.group == group for run in trace.runs)
    return False


def repeat(runner: Runner, count: int, group: str | None) -> Repeats:
    """The program's output is its own. An interruption passes through; the trace has the runs up to it."""
    group = group or f"repeat-{os.urandom(4).hex()}"
    runner.announce("once" if count == 1 else f"{count:,} times")
    times, failed, out_of_budget = list[int](), None, False
    where = f"in the group {group}"
    try:
        while len(times) < count:
            outcome = runner.run(runner.recording(group), expected_ns=max(times[-3:], default=0), capture=False)
            if outcome.failure:
                failed = outcome
                runner.say(f"in run {len(times) + 1} of {count}, the program {outcome.failure}; no more are started")
                break
            if not times and not _was_recorded(runner, group):
                where = "of which the trace has none"
                runner.say("nothing was recorded; `dualprof doctor PROGRAM` says what can be")
            times.append(outcome.wall_ns)
            runner.say(f"run {len(times)} of {count}: {duration(outcome.wall_ns)}")
    except OutOfBudgetError:
        out_of_budget = True
        runner.say(f"the budget of {duration(runner.budget_ns)} allows no more runs")
    finally:
        if times:
            spread = f"{duration(statistics.median(times))}, from {duration(min(times))} to {duration(max(times))}"
            runner.say(f"{plural(len(times), 'run')} {where}: median {spread}")
    return Repeats(group, tuple(times), failed, out_of_budget)
