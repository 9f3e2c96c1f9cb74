"""Threads that are idle because tasks must run one after another."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.evidence import Ledger, amount
from dualprof.analyses.advice.wording import PARALLEL_RISK, Case
from dualprof.correlate.phases import PhaseAmounts, Phases
from dualprof.model import Column
from dualprof.model.format import dp
from dualprof.units import duration, percent, plural

_MIN_TASKS = 4  # a shorter path that fits in a thread's share of the work is only an uneven end


def charge(ledger: Ledger, phases: Phases, path: PhaseAmounts, work: Column, idle: Column) -> Column:
    """Gives the part of `idle` that the critical path explains. On the path, site 0 is a thread's own code.

    The site that makes up most of the path is charged.
    """
    if not len(path.amount):
        return np.zeros(len(phases))
    in_tasks = path.amount * (path.site != 0)
    span = phases.by_phase(path, path.amount)
    tasks = phases.by_phase(path, path.count)
    is_chain = (2 * phases.by_phase(path, in_tasks) > span) & ((span > work) | (tasks >= _MIN_TASKS))
    lost = np.clip(idle, 0, span) * (is_chain & (phases.size > 1))

    keys, group = np.unique(path.phase << dp.DP_SITE_BITS | path.site, return_inverse=True)
    phase, site = np.divmod(keys, 1 << dp.DP_SITE_BITS)
    on_path, count = np.bincount(group, in_tasks), np.bincount(group, path.count)
    order = np.lexsort((on_path, phase))
    rows = order[np.append(phase[order][1:] != phase[order][:-1], True)]
    rows = rows[lost[phase[rows]] > 0]
    phase = phase[rows]
    ledger.add(
        TaskChain,
        site=site[rows],
        region=phases.region_site[phase],
        has_several=tasks[phase] > 1,
        count=count[rows],
        saving_ns=(lost * phases.weight)[phase],
        work_ns=(work * phases.size)[phase],
        span_ns=span[phase],
        own_ns=on_path[rows],
    )
    return lost  # type: ignore[no-any-return]


@frozen(kw_only=True)
class TaskChain(Cause):
    kind = "task_chain"
    in_regions = True
    has_several: int  # whether the path has more than one task
    work_ns: int = amount()  # summed over threads
    span_ns: int = amount()  # the length of the path
    own_ns: int = amount()  # this site's part of it

    @classmethod
    def find(cls, study: Study) -> list["TaskChain"]:
        return study.in_wall_time(study.of(cls), needs_cores=True)

    def describe(self, case: Case) -> tuple[str, str]:
        span = max(self.span_ns, 1)
        limit = f", which keeps {self.work_ns / span:.1f} of {case.team} threads busy at best"
        message = (
            f"Threads are idle because tasks wait for each other: the work is {duration(self.work_ns)} and "
            "the span (the "
            f"critical path) {duration(span)}{limit * (self.work_ns < span * case.team)}. "
            f"This line is {percent(min(self.own_ns / span, 1))} of the path, with {plural(self.count, 'task')}."
        )
        if not self.has_several:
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
            f"Create more tasks before waiting for them ({case.directive('taskwait')}), and drop "
            "dependences that the data "
            f"does not need. {real}"
        )
