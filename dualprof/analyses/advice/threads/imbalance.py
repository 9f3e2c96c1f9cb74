"""Threads that reach a barrier at different times."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Cause, Study, spread_gain
from dualprof.analyses.advice.code.awaited import awaited_code, doubt_from_preemption
from dualprof.analyses.advice.evidence import Evidence, Ledger, amount
from dualprof.analyses.advice.library_fixes import library_fix
from dualprof.analyses.advice.threads.small_regions import split_phases
from dualprof.analyses.advice.threads.sums import UnseenWait
from dualprof.analyses.advice.wording import PARALLEL_RISK, Case, times
from dualprof.correlate import Window
from dualprof.correlate.phases import Amounts, PhaseAmounts, Phases
from dualprof.model import Column, Kind, Process, among
from dualprof.model.rows import select
from dualprof.units import duration

_WORKSHARING = range(Kind.LOOP, Kind.DISTRIBUTE + 1)
_SELF_SCHEDULED = ("dynamic", "guided")


@frozen(kw_only=True)
class Excess(Evidence):
    """How much longer than the mean the slowest thread was in a construct."""

    in_regions = True
    barrier: int  # the site of the one after it
    time_ns: int = amount(waiting=True)


def measure(phases: Phases, active: Column, wait: Column, idle: Column, accounted: Column, cpus: int) -> Column:
    """The part of `idle` that even shares would remove. A thread that only started late did no more work.

    `accounted` is the mean time that is work, or already charged to another cause.
    """
    least, excess = phases.least(wait), phases.most(active) - accounted
    uneven = np.maximum(np.minimum(idle - least, excess), 0) * phases.is_whole
    if phases.size.max(initial=0) > cpus:
        # A core stands idle only once fewer threads are left than there are cores.
        order = np.lexsort((wait, phases.of))
        phase = phases.of[order]
        is_last = np.arange(len(order)) - np.searchsorted(phase, phase) < cpus
        of_the_last = np.bincount(phase, wait[order] * is_last) / np.minimum(phases.size, cpus)
        uneven = np.minimum(uneven, np.maximum(of_the_last - least, 0))
    return uneven  # type: ignore[no-any-return]


def place_work(window: Window, phases: Phases, untimed: Sequence[int]) -> PhaseAmounts:
    """A site whose end cannot be seen holds the time of whatever follows it, so it is no suspect."""
    spans = select(window.spans, _WORKSHARING)
    spans = spans[phases.holds(spans) & ~among(spans.site, untimed)]
    return phases.place("work", Amounts.of(spans, spans.own))


def charge(ledger: Ledger, phases: Phases, work: PhaseAmounts, active: Column, uneven: Column) -> None:
    if not len(work.amount):
        return
    is_slowest = active == phases.most(active)[phases.of]
    share = is_slowest / np.bincount(phases.of, is_slowest)[phases.of] - 1 / phases.size[phases.of]
    excess = work.amount * (share * (phases.weight * (uneven > 0))[phases.of])[work.segment]
    ledger.add(
        Excess, site=work.site, region=phases.region_site[work.phase], barrier=phases.site[work.phase], time_ns=excess
    )


def _at_suspects(study: Study) -> Iterator["Imbalance"]:
    """Names the constructs that explain most of a barrier's imbalance, or else the barrier."""
    suspects = defaultdict(list)
    for excess in study.of(Excess):
        suspects[excess.region, excess.barrier].append(excess)
    for phase in split_phases(study).uneven:
        saving_ns = phase.imbalance_ns
        guilty = {
            each.site: each.time_ns for each in suspects[phase.region, phase.site] if each.time_ns > saving_ns / 5
        }
        explained = sum(guilty.values())
        shares = {site: ns / explained for site, ns in guilty.items()} if 2 * explained > saving_ns else {phase.site: 1}
        found = Imbalance(site=phase.site, count=phase.count, work_ns=phase.work_ns, has_tasks=bool(phase.has_tasks))
        yield from (evolve(found, site=site, saving_ns=round(saving_ns * share)) for site, share in shares.items())


@frozen(kw_only=True)
class Imbalance(Cause):
    kind = "imbalance"
    has_tasks: bool = False
    work_ns: int = amount()  # of the average thread

    @classmethod
    def find(cls, study: Study) -> list["Imbalance"]:
        unseen = (
            cls(site=each.site, count=each.count, saving_ns=each.wait_ns, work_ns=each.work_ns, from_totals=True)
            for each in study.of(UnseenWait)
            if not each.is_small
        )
        return study.in_wall_time(_at_suspects(study)) + study.in_wall_time(unseen, needs_cores=True)

    @classmethod
    def combined(cls, causes: Sequence["Imbalance"], process: Process) -> "Imbalance":
        """One line may have two barriers, such as a loop's and its region's."""
        alike = [each for each in causes if process.site(each.site).kind == process.site(causes[0].site).kind]
        return evolve(super().combined(alike, process), saving_ns=sum(each.saving_ns for each in causes))

    def describe(self, case: Case) -> tuple[str, str]:
        message, fix = self._explain(case)
        return message + awaited_code(case) + doubt_from_preemption(case, self.work_ns, self.saving_ns), fix

    def _explain(self, case: Case) -> tuple[str, str]:
        kind, fix = case.site.kind, library_fix(case, self.kind) or _fix(case, self.has_tasks)
        if self.from_totals:
            message = (
                f"The average thread waited {duration(self.saving_ns)} in this region, where there is no timeline."
            )
            return f"{message} It waited for slower threads, or for tasks that depend on each other.", fix
        if kind in (Kind.SINGLE, Kind.MASKED):
            alone = duration(self.saving_ns / (spread_gain(case.team) or 1))
            return f"One thread works here {times(self.count)}, and the others wait for it for {alone} in all.", fix
        where = {
            Kind.BARRIER: "reach this barrier",
            Kind.LOOP: "finish this loop",
            Kind.SECTIONS: "finish these sections",
        }
        over = f", on average over {self.count:,} runs" if self.count > 1 else ""
        return (
            f"Threads {where.get(kind, 'finish this region')} at different times: the slowest works for "
            f"{case.each(self.work_ns + self.saving_ns)} and the average thread for {case.each(self.work_ns)}{over}."
        ), fix


def _fix(case: Case, has_tasks: bool) -> str:
    kind = case.site.kind
    if kind in (Kind.SINGLE, Kind.MASKED) and has_tasks:
        fix = "The other threads run out of tasks. Create tasks earlier, and move this thread's own work into them."
    elif kind in (Kind.SINGLE, Kind.MASKED):
        fix = f"Share the work out with {case.directive('for')} or with tasks."
        if kind == Kind.SINGLE and not case.has("nowait") and not case.has("copyprivate"):
            later = (
                "Or add `nowait` and give the others work, which changes results if they use what this block writes."
            )
            return f"{fix} {PARALLEL_RISK} {later}"
    elif has_tasks and kind != Kind.LOOP:
        fix = (
            "Split the longest tasks, or create them first, so that all threads have work until the end. Check that no "
            "`if` or `final` clause keeps them on one thread."
        )
    elif kind == Kind.SECTIONS:
        fix = "Split the longest section, or turn the sections into smaller tasks."
    elif case.has_paired_loops:
        why = "the thread number or a thread's own data" if case.around.uses_own_data else "`nowait`"
        return (
            f"Keep the schedule: the static loops here use {why}, so they probably rely on one partition, and another "
            "schedule would change results. Even out the cost of the iterations, or first make each loop independent "
            "of which thread ran the others' iterations."
        )
    else:
        return f"{_other_schedule(case)} {case.schedule_risk}"
    return f"{fix} {PARALLEL_RISK}"


def _other_schedule(case: Case) -> str:
    named = case.arguments_of("schedule") | set((case.site.callee or "").split("_"))
    if named.intersection(_SELF_SCHEDULED):
        more = "" if case.has("collapse") else ", or make more of them with `collapse`"
        return (
            "The schedule is already dynamic, so the last chunks are too long or too few. Use smaller chunks, start "
            f"with the longest iterations{more}."
        )
    if "runtime" in named:
        return "Try other schedules with OMP_SCHEDULE, such as `dynamic` or `guided`, and smaller chunks."
    schedule = "`schedule(dynamic)`, with a chunk size that gives each chunk some tens of microseconds"
    if case.site.kind == Kind.LOOP or case.has("for") or case.has("do"):
        cyclic = "" if case.has_cyclic_loop else "; or `schedule(static, 1)` if the cost of an iteration grows steadily"
        return f"Use {schedule}{cyclic}."
    before = "before this barrier" if case.site.kind == Kind.BARRIER else "in this region"
    are_dynamic = case.loops and all("dynamic" in loop for loop in case.loops)
    loop = "" if are_dynamic else f" For a static loop, use {schedule}."
    return f"Even out the work {before}.{loop} Where each thread has a fixed share, resize them."
