"""Threads that reach a barrier at different times."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve

from dualprof.analyses.findings.cores import spread_gain
from dualprof.analyses.findings.ledger import Ledger, Loss
from dualprof.analyses.findings.phases import Parts, Phases, Placed
from dualprof.analyses.findings.regions import Regions
from dualprof.analyses.findings.rows import select
from dualprof.analyses.findings.wording import PARALLEL_RISK, Case, times
from dualprof.model import Column, Kind, Window
from dualprof.units import duration

_WORKSHARING = range(Kind.LOOP, Kind.DISTRIBUTE + 1)
_SELF_SCHEDULED = ("dynamic", "guided")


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


def place_work(window: Window, regions: Regions, level: int, phases: Phases, untimed: Sequence[int]) -> Placed:
    """A site whose end cannot be seen holds the time of whatever follows it, so it is no suspect."""
    spans = regions.at_level(select(window.spans, _WORKSHARING), level)
    spans = spans[~np.isin(spans.site, untimed)] if untimed else spans
    return phases.place("work", Parts.of(spans, spans.own))


def charge(ledger: Ledger, phases: Phases, work: Placed, active: Column, uneven: Column) -> None:
    """Enters as "excess" how much longer than the mean the slowest thread was in a construct before barrier `other`."""
    if not len(work.amount):
        return
    is_slowest = active == phases.most(active)[phases.of]
    share = is_slowest / np.bincount(phases.of, is_slowest)[phases.of] - 1 / phases.size[phases.of]
    excess = work.amount * (share * (phases.weight * (uneven > 0))[phases.of])[work.stretch]
    ledger.add("excess", work.site, phases.region_site[work.phase], phases.site[work.phase], lost_ns=excess)


def settle(phases: Sequence[Loss], excesses: Sequence[Loss]) -> Iterator[Loss]:
    """Names the constructs that explain most of a barrier's imbalance, or else the barrier."""
    suspects = defaultdict(list)
    for excess in excesses:
        suspects[excess.region, excess.other].append(excess)
    for phase in phases:
        found = Loss("imbalance", phase.site, phase.region, 0, phase.count, phase.span_ns, phase.work_ns)
        found = evolve(found, variant="tasks" if phase.other else "")
        guilty = [each for each in suspects[phase.region, phase.site] if each.lost_ns > found.lost_ns / 5]
        explained = sum(each.lost_ns for each in guilty)
        if 2 * explained <= found.lost_ns:
            yield found
            continue
        for each in guilty:
            yield evolve(found, site=each.site, lost_ns=round(found.lost_ns * each.lost_ns / explained))


def describe(case: Case) -> tuple[str, str]:
    loss, kind = case.loss, case.site.kind
    if loss.variant == "totals":
        message = f"The average thread waited {duration(loss.lost_ns)} in this region, where there is no timeline."
        return f"{message} It waited for slower threads, or for tasks that depend on each other.", _fix(case)
    if kind in (Kind.SINGLE, Kind.MASKED):
        alone = duration(loss.lost_ns / (spread_gain(case.team) or 1))
        return f"One thread works here {times(loss.count)}, and the others wait for it for {alone} in all.", _fix(case)
    where = {Kind.BARRIER: "reach this barrier", Kind.LOOP: "finish this loop", Kind.SECTIONS: "finish these sections"}
    over = f", on average over {loss.count:,} runs" if loss.count > 1 else ""
    return (
        f"Threads {where.get(kind, 'finish this region')} at different times: the slowest works for "
        f"{case.each(loss.work_ns + loss.lost_ns)} and the average thread for {case.each(loss.work_ns)}{over}."
    ), _fix(case)


def _fix(case: Case) -> str:
    kind, has_tasks = case.site.kind, case.loss.variant == "tasks"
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
