"""Time in which one thread works: between regions, and in regions of one thread."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Literal

import numpy as np
from attrs import evolve, field, frozen

from dualprof.analyses.advice.cause import Cause, Study, spread_gain
from dualprof.analyses.advice.code.contents import Contents, SerialCode
from dualprof.analyses.advice.evidence import Evidence, Ledger, amount
from dualprof.analyses.advice.library_fixes import library_fix
from dualprof.analyses.advice.threads.sums import RegionIdle, RegionTime
from dualprof.analyses.advice.wording import PARALLEL_RISK, Case, place
from dualprof.analyses.hotspots.stretches import in_words
from dualprof.analyses.hotspots.weighing import LANDMARKS
from dualprof.correlate import Window
from dualprof.model import NONE, Column, Field, Kind, Process
from dualprof.model.mpi import is_on_other_thread
from dualprof.model.rows import select
from dualprof.units import duration

SHORTEST_NS = 5000
"""Less than this would not pay for a region of its own."""
_REGION_NS = 1000
_START_UP_NS = 50_000_000  # what loading a program and its runtime, or leaving them, may take
_DEVICE_START_UP_NS = 100_000_000
_ASPECTS = {"first": "at the start", "last": "at the end", "alone": "a team of one"}
_MOSTLY = 0.75


@frozen(kw_only=True)
class Gap(Evidence):
    """The time before a construct. Site 0 is the start or the end; with two of them, the timeline does not reach it."""

    previous: int = 0  # the site of the construct before
    time_ns: int = amount()
    runs: int = amount()  # of the construct, those with no time before them too


class Gaps:
    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._process = process
        self._ledger = ledger
        self._reach = process.start_ns
        self._previous = 0
        self._unclaimed_ns = 0
        self._is_paused: bool | None = None
        self._other_threads_calls = [number for number, site in process.sites.items() if is_on_other_thread(site)]

    def add(self, window: Window) -> None:
        spans = window.with_open(LANDMARKS)
        spans = spans[spans.region == NONE]
        skipped = np.concatenate([self._pauses(window), self._hashing(window), self._in_mpi(window)], axis=1)
        start = np.append(np.maximum(spans.start, window.start_ns), skipped[0])
        order = np.argsort(start, kind="stable")
        start, end = start[order], np.append(np.minimum(spans.end, window.end_ns), skipped[1])[order]
        site = np.append(spans.site, np.zeros(skipped.shape[1], np.int32))[order]
        reach = np.maximum.accumulate(np.append(self._reach, end))
        unclaimed = np.cumsum(np.append(self._unclaimed_ns, np.maximum(start - reach[:-1], 0)))
        rows = np.flatnonzero((site != 0) & (end > reach[:-1]))
        gaps, sites = np.diff(unclaimed[rows + 1], prepend=0), np.append(self._previous, site[rows])
        is_new = spans.start >= window.start_ns
        self._ledger.add(
            Gap, site=sites[1:], previous=sites[:-1], count=gaps > 0, time_ns=gaps, runs=is_new[order[rows]]
        )
        self._unclaimed_ns = int(unclaimed[-1] - gaps.sum())
        self._reach, self._previous = int(reach[-1]), int(sites[-1])

    def finish(self, end_ns: int) -> None:
        rest = np.array([self._unclaimed_ns + max(end_ns - self._reach, 0)])
        if self._previous:
            self._ledger.add(Gap, site=rest * 0, previous=np.array([self._previous]), count=rest > 0, time_ns=rest)

    def _pauses(self, window: Window) -> Column:
        if not self._process.paused_ns:
            return np.zeros((2, 0), np.int64)
        switches = select(window.instants, (Kind.PAUSE, Kind.RESUME))
        switches = switches[np.argsort(switches.start, kind="stable")]
        pauses = switches.kind == int(Kind.PAUSE)
        from_the_start = self._is_paused is None and len(pauses) > 0 and not pauses[0]
        states = np.append(from_the_start or bool(self._is_paused), pauses)
        times = np.concatenate([[self._reach if from_the_start else window.start_ns], switches.start, [window.end_ns]])
        self._is_paused = bool(states[-1]) if len(pauses) else self._is_paused
        return np.stack([times[:-1][states], times[1:][states]])

    def _in_mpi(self, window: Window) -> Column:
        if not self._process.has(Kind.MPI):
            return np.zeros((2, 0), np.int64)
        calls = window.with_open((Kind.MPI,))
        calls = calls[(calls.region == NONE) & ~np.isin(calls.site, self._other_threads_calls)]
        return np.stack([np.maximum(calls.start, window.start_ns), np.minimum(calls.end, window.end_ns)])

    def _hashing(self, window: Window) -> Column:
        if self._process.facts.get("hash") != "1":
            return np.zeros((2, 0), np.int64)
        hashes = select(window.instants, (Kind.CONTENT,))
        cost = (window.fields.of(hashes.id, Field.COST, 0) * self._process.ns_per_tick).astype(np.int64)
        return np.stack([hashes.start - cost, hashes.start])


@frozen(kw_only=True)
class Serial(Cause):
    kind = "serial"
    load = "end"  # Between regions, a rank that is ahead waits for the others: only what all of them have is real.
    where: Literal["between", "mostly", "first", "last", "alone", "unseen"]
    previous: int = 0
    contents: Contents = field(factory=Contents)
    time_ns: int = amount()

    @classmethod
    def find(cls, study: Study) -> Iterator["Serial"]:
        start_up_ns = _DEVICE_START_UP_NS if study.process.has(Kind.KERNEL) else _START_UP_NS
        code = SerialCode(study.profile)
        for gap in study.of(Gap):
            found = cls(site=gap.site, previous=gap.previous, count=gap.count, time_ns=gap.time_ns, where="between")
            found = evolve(found, contents=code.between(gap.previous, gap.site, gap.time_ns))
            if gap.site and gap.previous:
                yield from found._spread(study)
            elif gap.time_ns >= start_up_ns:
                edge = evolve(found, where="first" if gap.site else "last" if gap.previous else "unseen")
                yield from evolve(edge, site=gap.site or gap.previous)._spread(study)
        runs = {each.site: each.count for each in study.of(RegionTime)}
        for region in (each for each in study.of(RegionIdle) if each.team_size == 1):
            found = cls(site=region.site, count=runs.get(region.site, 1), time_ns=region.time_ns, where="alone")
            found = evolve(found, contents=code.inside(region.site, region.time_ns))
            yield from study.in_wall_time(found._spread(study))

    def _spread(self, study: Study) -> Iterator["Serial"]:
        """The little that is left beside input and output mostly feeds them."""
        time_ns = round(self.time_ns * (1 - self.contents.claimed))
        spread_ns = time_ns if self._sleeps else time_ns - self.time_ns * self.contents.asleep
        if time_ns >= SHORTEST_NS * self.count and self.contents.claimed < _MOSTLY:
            saving_ns = round(spread_ns * spread_gain(study.threads) - _REGION_NS * self.count)
            yield evolve(self, time_ns=time_ns, saving_ns=saving_ns)

    @property
    def _sleeps(self) -> bool:
        return self.contents.asleep > (1 - self.contents.claimed) / 2

    @classmethod
    def combined(cls, causes: Sequence["Serial"], process: Process) -> "Serial":
        whole = reduce(add, causes)
        is_mixed = whole.where == "between" and causes[0].saving_ns < 0.9 * whole.saving_ns
        return evolve(whole, where="mostly") if is_mixed else whole

    @property
    def aspect(self) -> str:
        return _ASPECTS.get(self.where, "")

    def describe(self, case: Case) -> tuple[str, str]:
        (message, fix), contents = self._explain(case), self.contents
        if self._sleeps and self.where != "alone":
            return (
                f"{message} It is mostly asleep, in {in_words(contents.sleeping_in)}.",
                "More threads cannot shorten a sleep. Remove it, which saves all of its time, or let the other threads "
                "work meanwhile; that changes results if they need what it waits for.",
            )
        if contents.computing_in:
            call = f", mostly in {contents.call}" * bool(contents.call)
            message += f" It computes in {in_words(contents.computing_in)}{call}."
        if contents.fix_for_call and self.where != "alone":
            fix = contents.fix_for_call
        if contents.asleep > 1 - _MOSTLY:
            message += f" The saving leaves out its sleep in {in_words(contents.sleeping_in)}."
        return message, f"{fix} {PARALLEL_RISK}"

    def _explain(self, case: Case) -> tuple[str, str]:
        what = "region" if case.site.kind in (Kind.PARALLEL, Kind.TEAMS) else "construct"
        alone = f"One thread works alone for {duration(self.time_ns)}"
        each = f" ({self.count:,} times {case.each(self.time_ns)})" if self.count > 1 else ""
        team = f"The saving is that of spreading it over {case.team} threads."
        if case.process.rank is not None and not case.process.has(Kind.MPI):
            team += " No MPI call was recorded, so any time in MPI is part of it."
        loops = f"put {case.directive('parallel for')} on its loops"
        names = " and ".join(each.frame.function for each in self.contents.computing_in[:3] if each.share > 0.2)
        if names and (caller := self.contents.caller):
            names += f", or around the call in {caller}"
        if self.where == "alone":
            return (
                f"This region runs on one thread for {duration(self.time_ns)}{each}. {team}",
                library_fix(case, "alone")
                or "Look at its `if` and `num_threads` clauses, and at what sets the number of threads before it.",
            )
        if self.where in ("first", "last"):
            where = "before this first" if self.where == "first" else "after this last"
            if names:
                once = "It runs once, so it weighs less in a longer run."
                return f"{alone} {where} {what}. {team}", f"In {names}, {loops}. {once}"
            chores = "start-up and input" if self.where == "first" else "output and clean-up"
            return (
                f"{alone} {where} {what}. {team} That is an upper bound, since it includes {chores}.",
                f"If this code computes, {loops}. If it is {chores}, threads will not help, and it weighs less in a "
                "longer run.",
            )
        if self.where == "unseen":
            return f"{alone}, at places that the timeline does not reach. {team}", f"Find that code, and {loops}."
        before = self.before(case.process, self.previous)
        since = "its previous run" if before == case.site.location else f"the construct {place(before)}"
        unknown = " If it is input or output, overlap it with the computation." * (not names)
        return (
            f"{alone}{each} before this {what}, {'mostly ' * (self.where == 'mostly')}since {since}. {team}",
            f"In {names or 'the code between the two'}, {loops}, or move it into one of the regions.{unknown}",
        )
