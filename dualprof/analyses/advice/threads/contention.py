"""Waiting for a critical section or a lock, charged to the line that held it."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.code.awaited import awaited_code
from dualprof.analyses.advice.evidence import Ledger, amount, event_cost_ns
from dualprof.analyses.advice.library_fixes import library_fix
from dualprof.analyses.advice.wording import Case, times
from dualprof.correlate import Window
from dualprof.correlate.phases import Amounts, PhaseAmounts, Phases
from dualprof.model import MUTEX_KINDS, Column, Kind, Process, Table
from dualprof.model.rows import select, starts_of_runs
from dualprof.units import duration

_MAX_REMEMBERED = 4096
_MAX_SUSPECTS = 16
_SHORT_HOLD_NS = 1000


@frozen(eq=False)
class _Holds(Table):
    lock: Column
    thread: Column
    site: Column
    start: Column
    acquired: Column
    end: Column


class Holders:
    def __init__(self, process: Process) -> None:
        self._cost_ns = event_cost_ns(process)
        self._recent = _Holds.empty()

    def add(self, window: Window, phases: Phases) -> Amounts:
        """The waits for a mutex that came from another thread, each with the site that held it longest meanwhile."""
        spans = select(window.spans, MUTEX_KINDS)
        if not len(spans):
            return Amounts.empty()
        fresh = _Holds(spans.link, spans.thread, spans.site, spans.start, spans.start + spans.wait, spans.end)
        wanted = np.append(np.zeros(len(self._recent), bool), phases.holds(spans))
        holds = _Holds.join([self._recent, fresh])
        order = np.argsort(holds.acquired, kind="stable")
        self._recent = holds[order[-_MAX_REMEMBERED:]]
        if (holds.lock != holds.lock[0]).any():
            order = order[np.argsort(holds.lock[order], kind="stable")]
        holds = holds[order]
        is_first = starts_of_runs(holds.lock)
        wait = holds.acquired - holds.start - self._cost_ns
        changes_hands = ~is_first & starts_of_runs(holds.thread)
        rows = np.flatnonzero(wanted[order] & changes_hands & (wait > 0))
        sites = _longest_holders(holds, np.cumsum(is_first), rows)
        waits = Amounts(holds.thread[rows], holds.acquired[rows], sites, wait[rows], np.ones(len(rows), np.int64))
        # A thread that is still releasing when the next has the mutex is busy waking that one, or lost its core to it.
        handing = holds.end[:-1] - holds.acquired[1:] - self._cost_ns
        rows = np.flatnonzero(wanted[order[:-1]] & changes_hands[1:] & (handing > 0))
        return Amounts.join(
            [waits, Amounts(holds.thread[rows], holds.end[rows], holds.site[rows], handing[rows], rows * 0)]
        )


def _longest_holders(holds: _Holds, lock: Column, waiters: Column) -> Column:
    """`holds` are in order of lock and acquisition, so those that a waiter sat through come just before its own."""
    found = holds.site[waiters - 1]
    if not len(waiters) or (starts_of_runs(holds.site) <= starts_of_runs(lock)).all():
        return found  # type: ignore[no-any-return]
    origin, held = holds.start.min(), holds.end - holds.acquired
    shift = lock * (holds.end.max() - origin + 1) - origin
    first = np.searchsorted(np.maximum.accumulate(holds.end + shift), (holds.start + shift)[waiters], side="right")
    first = np.minimum(first, waiters - 1)
    before_asking = np.clip(holds.start[waiters] - holds.acquired[first], 0, held[first])
    by_site = np.bincount(holds.site, held)
    longest = np.zeros(len(waiters), np.int64)
    for site in np.argsort(-by_site)[: min(_MAX_SUSPECTS, np.count_nonzero(by_site))].tolist():
        here = holds.site == site
        sums = np.append(0, np.cumsum(held * here))
        overlap = sums[waiters] - sums[first] - before_asking * here[first]
        found[overlap > longest] = site
        longest = np.maximum(longest, overlap)
    return found  # type: ignore[no-any-return]


def charge(
    ledger: Ledger, phases: Phases, waits: PhaseAmounts, blocked: Column, active: Column, idle: Column
) -> Column:
    """Gives the part of `idle` that was spent waiting for threads that a mutex had held up."""
    direct = phases.mean(blocked)
    delay = phases.most(active) - phases.most(active - blocked)
    at_barrier = np.clip(delay - direct, 0, np.maximum(idle, 0))
    lost = phases.shared_out(direct + at_barrier, waits, waits.amount)
    region = phases.region_site[waits.phase]
    ledger.add(Contention, site=waits.site, region=region, count=waits.count, saving_ns=lost, wait_ns=waits.amount)
    return at_barrier  # type: ignore[no-any-return]


@frozen(kw_only=True)
class Contention(Cause):
    kind = "contention"
    in_regions = True
    wait_ns: int = amount()  # summed over threads

    @classmethod
    def find(cls, study: Study) -> list["Contention"]:
        return study.in_wall_time(study.of(cls), needs_cores=True)

    def describe(self, case: Case) -> tuple[str, str]:
        kind, totals = case.site.kind, case.totals
        hold_ns = (totals.time_ns - totals.wait_ns) / max(totals.count, 1)
        what = {
            Kind.CRITICAL: "this critical section",
            Kind.ORDERED: "this ordered block",
            Kind.ATOMIC: "this atomic update or reduction, which the runtime does under a lock",
        }.get(kind, "the lock that is taken here")
        message = (
            f"Threads waited {duration(self.wait_ns)} in all for {what}. "
            f"It was held {times(totals.count)}, for {duration(hold_ns)} on average.{awaited_code(case)}"
        )
        if fix := library_fix(case, self.kind):
            return message, fix
        if kind == Kind.ORDERED:
            fix = (
                "Move work out of the ordered block, or store each iteration's result and go through them "
                "in order after "
                "the loop. Results change if that work needs an earlier iteration's."
            )
            if not case.has_cyclic_loop:
                fix += f" Deal iterations out one by one with `schedule(static, 1)`. {case.schedule_risk}"
            return message, fix
        rounding = "That reorders floating-point sums, and changes results if a thread reads the value before the end."
        if case.has("reduction"):
            return message, f"Reduce fewer or smaller variables, or once for more work. {rounding}"
        private = (
            "give each thread a result of its own, and combine them once at the end (a `reduction` clause does so)"
        )
        if kind == Kind.ATOMIC:
            return message, f"Update it less often: {private}. {rounding}"
        if hold_ns < _SHORT_HOLD_NS:
            atomic = (
                f"If it guards one scalar update and nothing else, use {case.directive('atomic')} for every access."
            )
            return message, f"Take it less often: {private}. {rounding} {atomic}"
        apart = "different names to critical sections" if kind == Kind.CRITICAL else "different locks to updates"
        return message, (
            "Do the work on private variables first, and hold it only for the shared update. "
            f"Give {apart} that touch different data. Results change if shared data is then left unguarded."
        )
