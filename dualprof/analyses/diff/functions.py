"""Which functions' own CPU time changed, by the samples."""

import math
from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve, frozen

from dualprof.analyses.diff.repeats import Judge, Repeats
from dualprof.analyses.hotspots import Hotspot, ProfileSums, plain_profiles
from dualprof.analyses.noise import typical
from dualprof.model import Notice

_LEAST_SHARE = 0.01  # of all functions' time
_LEAST_GROWTH = 0.05
_DEVIATIONS = 3
_KEYS = ("frame", "kind", "flags")  # what decides whose time a sample is


@frozen
class FunctionChange:
    function: str
    module: str | None  # these three are the later run's, if it has the function
    file: str | None
    line: int | None
    before_ns: int  # `self_ns`
    after_ns: int


def _period_ns(side: Repeats) -> int:
    """0 unless all its processes were sampled."""
    periods = [process.sample_period_ns for run in side.runs for process in run.processes]
    return max(periods, default=0) * all(periods)


def why_no_functions(before: Repeats, after: Repeats) -> Iterator[Notice]:
    if bool(_period_ns(before)) != bool(_period_ns(after)):
        which = "earlier" if _period_ns(after) else "later"
        yield Notice("not_sampled", f"the {which} run was not sampled throughout, so functions cannot be compared")


def find_function_changes(before: Repeats, after: Repeats, judge: Judge) -> tuple[FunctionChange, ...] | None:
    """The largest first; None without samples. They pair by name, since a rebuild may move and inline them."""
    if not (_period_ns(before) and _period_ns(after)):
        return None
    rows: dict[str, Hotspot] = {}
    old, new = _times(before, rows), _times(after, rows)
    least_ns = _LEAST_SHARE * max(sum(map(typical, side.values())) for side in (old, new))
    changes = (
        FunctionChange(name, row.module, row.file, row.line, typical(old[name]), typical(new[name]))
        for name, row in rows.items()
    )
    large = [change for change in changes if abs(change.after_ns - change.before_ns) > least_ns]

    def is_clear(change: FunctionChange) -> bool:
        sides = (change.before_ns, before), (change.after_ns, after)
        variance = sum(time_ns * _period_ns(side) / len(side.runs) for time_ns, side in sides)  # of a count of samples
        if abs(change.after_ns - change.before_ns) < _DEVIATIONS * math.sqrt(variance):
            return False
        times = (dict(enumerate(side[change.function])) for side in (old, new))
        if estimate := judge.between(next(times), next(times), len(large)):
            return estimate.low > 0 or estimate.high < 0
        return abs(change.after_ns - change.before_ns) >= _LEAST_GROWTH * change.before_ns

    return tuple(sorted(filter(is_clear, large), key=lambda change: -abs(change.after_ns - change.before_ns)))


def _times(side: Repeats, rows: dict[str, Hotspot]) -> dict[str, list[int]]:
    """Each function's, by run. `rows` gets the costliest row of each name."""
    times: dict[str, list[int]] = defaultdict(lambda: [0] * len(side.runs))
    for index, run in enumerate(side.runs):
        profiles = [evolve(each, samples=each.samples.summed(*_KEYS)) for each in plain_profiles(run.processes)]
        for row in reversed(ProfileSums(profiles).rows()):
            times[row.function][index] += row.self_ns
            rows[row.function] = row
    return times
