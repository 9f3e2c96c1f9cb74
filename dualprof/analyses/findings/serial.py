"""Time in which one thread works: between regions, and in regions of one thread."""

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve

from dualprof.analyses.findings.cores import spread_gain
from dualprof.analyses.findings.ledger import Ledger, Loss
from dualprof.analyses.findings.rows import Rows, select, select_with_open
from dualprof.analyses.findings.wording import PARALLEL_RISK, Case, place
from dualprof.model import DEVICE_KINDS, NONE, Column, Field, Kind, Process, Window, among
from dualprof.units import duration

SHORTEST_NS = 5000
"""Less than this would not pay for a region of its own."""
_REGION_NS = 1000
_START_UP_NS = 50_000_000  # what loading a program and its runtime, or leaving them, may take
_DEVICE_START_UP_NS = 100_000_000
_LANDMARKS = (Kind.PARALLEL, Kind.TEAMS, Kind.COMPUTE, Kind.DATA, *DEVICE_KINDS)


class Gaps:
    """Enters each "gap" at the construct after it, with the one before as `other`; site 0 is the start or the end.

    A gap's `span_ns` counts the runs of its construct, those with no time before them too.
    "covered" has the time in which some construct ran in `work_ns`, and the sum of their times in `span_ns`.
    """

    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._process = process
        self._ledger = ledger
        self._reach = process.start_ns
        self._previous = 0
        self._unclaimed_ns = 0
        self._is_paused: bool | None = None

    def add(self, window: Window) -> None:
        spans = select_with_open(window, _LANDMARKS)
        spans = spans[spans.region == NONE]
        skipped = np.concatenate([self._pauses(window), self._hashing(window)], axis=1)
        start = np.append(np.maximum(spans.start, window.start_ns), skipped[0])
        order = np.argsort(start, kind="stable")
        start, end = start[order], np.append(np.minimum(spans.end, window.end_ns), skipped[1])[order]
        site = np.append(spans.site, np.zeros(skipped.shape[1], np.int32))[order]
        reach = np.maximum.accumulate(np.append(self._reach, end))
        self._count_overlap(window, spans)
        unclaimed = np.cumsum(np.append(self._unclaimed_ns, np.maximum(start - reach[:-1], 0)))
        rows = np.flatnonzero((site != 0) & (end > reach[:-1]))
        gaps, sites = np.diff(unclaimed[rows + 1], prepend=0), np.append(self._previous, site[rows])
        is_new = spans.start >= window.start_ns
        self._ledger.add("gap", sites[1:], other=sites[:-1], count=gaps > 0, work_ns=gaps, span_ns=is_new[order[rows]])
        self._unclaimed_ns = int(unclaimed[-1] - gaps.sum())
        self._reach, self._previous = int(reach[-1]), int(sites[-1])

    def finish(self, end_ns: int) -> None:
        rest = np.array([self._unclaimed_ns + max(end_ns - self._reach, 0)])
        self._ledger.add("gap", np.zeros(1, int), other=self._previous, count=rest > 0, work_ns=rest)

    def _count_overlap(self, window: Window, spans: Rows) -> None:
        if self._process.active_threads > 1:
            regions = spans[among(spans.kind, (Kind.PARALLEL, Kind.TEAMS))]
            regions = regions[np.argsort(regions.start, kind="stable")]
            start, end = np.maximum(regions.start, window.start_ns), np.minimum(regions.end, window.end_ns)
            reach = np.maximum.accumulate(np.append(window.start_ns, end))[:-1]
            covered = np.maximum(end - np.maximum(start, reach), 0)
            self._ledger.add("covered", np.zeros(len(end), int), work_ns=covered, span_ns=end - start)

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

    def _hashing(self, window: Window) -> Column:
        hashes = select(window.instants, (Kind.CONTENT,))
        cost = (window.fields.of(hashes.id, Field.COST, 0) * self._process.ns_per_tick).astype(np.int64)
        return np.stack([hashes.start - cost, hashes.start])


def settle(gaps: Sequence[Loss], variant: str, process: Process, threads: int) -> Iterator[Loss]:
    """With the variant "alone", the gaps are regions that had one thread."""
    uses_devices = any(site.kind == Kind.KERNEL for site in process.sites.values())
    for gap in gaps:
        gap = evolve(gap, variant=gap.variant or variant)
        if not (gap.site and gap.other):
            is_long = gap.work_ns >= (_DEVICE_START_UP_NS if uses_devices else _START_UP_NS)
            if not is_long or not (gap.site or gap.other or gap.variant):
                continue
            edge = gap.variant or ("first" if gap.site else "last")
            gap = evolve(gap, site=gap.site or gap.other, other=0, variant=edge)
        if gap.work_ns >= SHORTEST_NS * gap.count:
            saving = gap.work_ns * spread_gain(threads) - _REGION_NS * gap.count
            yield evolve(gap, cause="serial", lost_ns=round(saving))


def describe(case: Case) -> tuple[str, str]:
    message, fix = _describe(case)
    return message, f"{fix} {PARALLEL_RISK}"


def _describe(case: Case) -> tuple[str, str]:
    loss = case.loss
    what = "region" if case.site.kind in (Kind.PARALLEL, Kind.TEAMS) else "construct"
    alone = f"One thread works alone for {duration(loss.work_ns)}"
    each = f" ({loss.count:,} times {case.each(loss.work_ns)})" if loss.count > 1 else ""
    team = f"The saving is that of spreading it over {case.team} threads."
    if case.has_ranks:
        team += " Time in MPI calls is part of it."
    loops = f"put {case.directive('parallel for')} on its loops"
    if loss.variant == "alone":
        return (
            f"This region runs on one thread for {duration(loss.work_ns)}{each}. {team}",
            "Look at its `if` and `num_threads` clauses, and at what sets the number of threads before it.",
        )
    if loss.variant in ("first", "last"):
        where = "before this first" if loss.variant == "first" else "after this last"
        chores = "start-up and input" if loss.variant == "first" else "output and clean-up"
        return (
            f"{alone} {where} {what}. {team} That is an upper bound, since it includes {chores}.",
            f"If this code computes, {loops}. If it is {chores}, threads will not help, and it weighs less in a "
            "longer run.",
        )
    if loss.variant == "totals":
        return f"{alone}, at places that the timeline does not reach. {team}", f"Find that code, and {loops}."
    before = case.other.location
    since = "its previous run" if before == case.site.location else f"the construct {place(before)}"
    return (
        f"{alone}{each} before this {what}, {'mostly ' * (loss.variant == 'mostly')}since {since}. {team}",
        f"In the code between the two, {loops}, or move it into one of the regions. If it is input or output, "
        "overlap it with the computation.",
    )
