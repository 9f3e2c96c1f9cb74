"""Threads that are idle because tasks must run one after another."""

import numpy as np

from dualprof.analyses.findings.ledger import Ledger
from dualprof.analyses.findings.phases import Phases, Placed
from dualprof.analyses.findings.wording import PARALLEL_RISK, Case
from dualprof.model import Column
from dualprof.model.format import dp
from dualprof.units import duration, percent, plural

_LEAST_TASKS = 4  # a shorter path that fits in a thread's share of the work is only an uneven end


def charge(ledger: Ledger, phases: Phases, path: Placed, work: Column, idle: Column) -> Column:
    """Gives the part of `idle` that the critical path explains. On the path, site 0 is a thread's own code.

    The site that makes up most of the path is charged. `own_ns` is its time on the path, and `other` is 1 if the path
    has more than one task.
    """
    if not len(path.amount):
        return np.zeros(len(phases))
    in_tasks = path.amount * (path.site != 0)
    span = phases.by_phase(path, path.amount)
    tasks = phases.by_phase(path, path.count)
    is_chain = (2 * phases.by_phase(path, in_tasks) > span) & ((span > work) | (tasks >= _LEAST_TASKS))
    lost = np.clip(idle, 0, span) * (is_chain & (phases.size > 1))

    keys, group = np.unique(path.phase << dp.DP_SITE_BITS | path.site, return_inverse=True)
    phase, site = np.divmod(keys, 1 << dp.DP_SITE_BITS)
    on_path, count = np.bincount(group, in_tasks), np.bincount(group, path.count)
    order = np.lexsort((on_path, phase))
    rows = order[np.append(phase[order][1:] != phase[order][:-1], True)]
    rows = rows[lost[phase[rows]] > 0]
    phase = phase[rows]
    ledger.add(
        "task_chain",
        site[rows],
        phases.region_site[phase],
        tasks[phase] > 1,
        count=count[rows],
        lost_ns=(lost * phases.weight)[phase],
        work_ns=(work * phases.size)[phase],
        span_ns=span[phase],
        own_ns=on_path[rows],
    )
    return lost  # type: ignore[no-any-return]


def describe(case: Case) -> tuple[str, str]:
    loss = case.loss
    span = max(loss.span_ns, 1)
    limit = f", which keeps {loss.work_ns / span:.1f} of {case.team} threads busy at best"
    message = (
        f"Threads are idle because tasks wait for each other: the work is {duration(loss.work_ns)} and the span (the "
        f"critical path) {duration(span)}{limit * (loss.work_ns < span * case.team)}. "
        f"This line is {percent(min(loss.own_ns / span, 1))} of the path, with {plural(loss.count, 'task')}."
    )
    if not loss.other:
        how = "a smaller grain" if case.has("taskloop") else case.directive("taskloop")
        return message, f"Split this task into smaller ones, for example with {how}. {PARALLEL_RISK}"
    real = (
        "Results change if a task then runs before one whose data it uses. If the order is real, split these tasks "
        "so that several threads share each step."
    )
    if case.arguments_of("depend"):
        return message, (
            f"Make each `depend` clause name only the data that the task uses, and `in` where it only reads. {real}"
        )
    return message, (
        f"Create more tasks before waiting for them ({case.directive('taskwait')}), and drop dependences that the data "
        f"does not need. {real}"
    )
