"""The repeats of each side: their typical figures, and how far their times can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import geometric_mean, median_low
from typing import Any, TypeVar

from attrs import evolve

from dualprof.analyses import noise
from dualprof.analyses.binding import bindings, find_crowding
from dualprof.analyses.constructs import CallerRow, Construct, list_constructs, split_by_callers
from dualprof.analyses.diff.pairing import binaries
from dualprof.analyses.noise import Estimate
from dualprof.model import Notice, Recording
from dualprof.store.samples import read_samples
from dualprof.units import percent, plural

_FEW_REPEATS = 5
_Row = TypeVar("_Row", Construct, CallerRow)


def _is_complete(run: Recording) -> bool:
    return all(process.complete for process in run.processes)


def _load(run: Recording) -> float | None:
    """How many times as long as their CPU time its threads wanted a CPU. None without samples."""
    sums = [(int(samples.cpu.sum()), int(samples.preempted.sum())) for samples, _ in map(read_samples, run.processes)]
    cpu_ns, preempted_ns = map(sum, zip(*sums, strict=True))
    return 1 + preempted_ns / cpu_ns if cpu_ns else None


def _place(row: Construct) -> object:
    return row.model, row.kind, row.location, row.directive


class Repeats:
    """One side. Runs that did not finish are left out, unless none did."""

    def __init__(self, runs: Recording | Sequence[Recording]) -> None:
        given = [runs] if isinstance(runs, Recording) else list(runs)
        self.runs = list(filter(_is_complete, given)) or given[-1:]
        self._left_out = len(given) - len(self.runs)
        self.latest = self.runs[-1]
        self.walls_ns = [run.wall_ns for run in self.runs]
        self._rows: dict[object, dict[str | None, dict[int, Construct]]] = defaultdict(lambda: defaultdict(dict))
        for index, run in enumerate(self.runs):
            self._last_rows = list_constructs(run.processes)
            for row in (part for whole in self._last_rows for part in (whole, *split_by_callers(whole))):
                self._rows[_place(row)][row.name][index] = row

    @cached_property
    def _series(self) -> list[list[Construct]]:
        """Those that at least half of the runs have."""
        every = (list(rows.values()) for by_name in self._rows.values() for rows in by_name.values())
        return [rows for rows in every if 2 * len(rows) >= len(self.runs) and not rows[0].directive]

    @cached_property
    def constructs(self) -> list[Construct]:
        return self._last_rows if len(self.runs) == 1 else list(map(_typical_construct, self._series))

    @property
    def summed_ns(self) -> int:
        """The processes' lengths."""
        return noise.typical([sum(process.duration_ns for process in run.processes) for run in self.runs])

    @cached_property
    def loads(self) -> list[float]:
        """Of each run; empty unless all are known."""
        loads = list(map(_load, self.runs))
        return [load for load in loads if load] if all(loads) else []

    def times_of(self, row: Construct) -> dict[int, int]:
        """By run. A row that stands for several names has the time of all."""
        by_name, times = self._rows[_place(row)], defaultdict[int, int](int)
        for rows in [by_name[row.name]] if row.name in by_name else by_name.values():
            for index, each in rows.items():
                times[index] += each.total_ns or 0
        return times

    def notices(self) -> Iterator[Notice]:
        if self._left_out:
            yield Notice("left_out", f"{plural(self._left_out, 'run')} of the group did not finish, and cannot count")
        if len(self.runs) == 1:
            return
        if varying := sum(len({(row.count, row.bytes) for row in rows}) > 1 for rows in self._series):
            what = f"the counts or bytes of {plural(varying, 'construct')} differ between repeats"
            yield Notice("varying_counts", f"{what}; the median is judged")
        if len({(*run.processes[0].command[1:], frozenset(binaries(run))) for run in self.runs}) > 1:
            yield Notice("mixed_group", "the group's runs differ in program or arguments, which counts as noise")


def _typical_construct(rows: Sequence[Construct]) -> Construct:
    parts = defaultdict(list)
    for part in (part for row in rows for part in row.callers):
        parts[part.location, part.name].append(part)
    callers = (_typical(each, "count", "share") for each in parts.values() if 2 * len(each) >= len(rows))
    return evolve(_typical(rows, "count", "bytes", "share"), callers=tuple(callers))


def _typical(rows: Sequence[_Row], *counted: str) -> _Row:
    def over(name: str, choose: Any) -> Any:
        known = [value for row in rows if (value := getattr(row, name)) is not None]
        return choose(known) if known else None

    exact = {name: over(name, median_low) for name in counted}
    return evolve(rows[-1], **exact, **{name: over(name, noise.typical) for name in ("total_ns", "wait_ns")})


def _placement(side: Repeats) -> object:
    return len(side.latest.processes), {(each.thread_count, *sorted(bindings(each))) for each in side.latest.processes}


def _is_load_from_outside(before: Repeats, after: Repeats) -> bool:
    """With too many threads, or other ones, a program may wait for a CPU because of itself: a true change."""
    is_crowded = any(find_crowding(side.latest.processes) for side in (before, after))
    return _placement(before) == _placement(after) and not is_crowded


class Judge:
    """Gives intervals that all hold at once: half of the error is the wall time's, and the rest is shared evenly."""

    def __init__(self, before: Repeats, after: Repeats) -> None:
        self._sides = before, after
        self._may_allow_for_load = len(before.runs) > 1 < len(after.runs) and _is_load_from_outside(before, after)
        self.noise = noise.spread(before.walls_ns, after.walls_ns)
        self.wall = self.between(dict(enumerate(before.walls_ns)), dict(enumerate(after.walls_ns)), among=1)

    def between(self, before: dict[int, int], after: dict[int, int], among: int) -> Estimate | None:
        """For one of `among` times that are judged together, each by the index of its run."""
        if not before or not after:
            return None
        old, new = (side.loads for side in self._sides) if self._may_allow_for_load else ((), ())
        loads = ([old[run] for run in before], [new[run] for run in after]) if old and new else None
        return noise.between_groups([*before.values()], [*after.values()], noise.ERROR / 2 / max(among, 1), loads)

    def of_construct(self, old: Construct, new: Construct, among: int) -> Estimate | None:
        return self.between(self._sides[0].times_of(old), self._sides[1].times_of(new), among)

    def notices(self) -> Iterator[Notice]:
        counts = [len(side.runs) for side in self._sides]
        remedy = "record each side with `dualprof run --repeat 10`"
        if self._sides[0].walls_ns == self._sides[1].walls_ns:  # a run beside itself
            return
        if self.wall and self.wall.allows_for_load:
            old, new = (f"{geometric_mean(side.loads):.2f}" for side in self._sides)
            yield Notice(
                "load",
                f"other work held the threads up, by a factor of {old} before and {new} after; changes of time are "
                "given as at one load",
            )
        if self.noise is None:
            yield Notice("no_repeats", f"one run a side cannot show noise, so a change of time may be chance; {remedy}")
        elif min(counts) == 1:
            yield Notice(
                "few_repeats", f"one side is a single run, taken to vary by {percent(self.noise)} too; {remedy}"
            )
        elif min(counts) < _FEW_REPEATS:
            yield Notice("few_repeats", f"under {_FEW_REPEATS} repeats, one slow run can hide a change; {remedy}")
