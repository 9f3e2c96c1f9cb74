"""Tasks that are too short to pay for their own creation and start."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.evidence import Ledger, amount, event_cost_ns
from dualprof.analyses.advice.wording import Case
from dualprof.correlate import Window
from dualprof.correlate.phases import Amounts, PhaseAmounts, Phases
from dualprof.model import Column, Kind, Process, Site
from dualprof.model.rows import select
from dualprof.units import duration, plural

TINY_TASK_NS = 3000
_START_NS = 1000  # the most idle time that taking a task from a queue explains
_LONGEST_CREATION_NS = 3000  # a longer gap beside a creation is the program's own work
_LONGEST_PERIOD_NS = 20_000
_SAMPLE = 2048
_EVENTS_A_TASK = 3
_WORTHWHILE_TASK_NS = 50_000


class Costs:
    """What creating a task costs, measured on a sample of each window."""

    def __init__(self, process: Process) -> None:
        # The long gap in which a block is saved is not among those that are measured.
        self.recording_ns = _EVENTS_A_TASK * event_cost_ns(process, with_saving=False)
        self._sampled_ns = self._sampled = 0
        self._period_ns = 0  # from one creation to the next

    @property
    def creation_ns(self) -> float:
        return self._sampled_ns / max(self._sampled, 1)

    def add(self, window: Window, phases: Phases) -> Amounts:
        """The tasks that ran, each with the most idle time that its overhead can explain."""
        self._sample(window)
        tasks = select(window.spans, (Kind.TASK,))
        tasks = tasks[phases.holds(tasks)]
        # While one thread creates tiny tasks, the others can only wait for the next.
        return Amounts.of(tasks, _START_NS + (tasks.own < max(TINY_TASK_NS, self._period_ns / 2)) * self._period_ns)

    def _sample(self, window: Window) -> None:
        creations = select(window.instants, (Kind.TASK_CREATE,))
        if not len(creations):
            return
        creations = creations[np.arange(len(creations) // 2, len(creations))[:_SAMPLE]]
        creations = creations[creations.thread == creations.thread[0]]
        periods = np.diff(creations.start)
        periods = periods[(periods >= 0) & (periods < _LONGEST_PERIOD_NS)]
        self._period_ns = int(periods.sum()) // max(len(creations) - 1, 1)
        spans = window.spans
        near = np.flatnonzero((spans.id >= creations.id.min() - 2) & (spans.id <= creations.id.max() + 1))
        times = np.concatenate([creations.start, spans.start[near], spans.end[near]])
        order = np.argsort(times, kind="stable")
        gaps, is_creation = np.diff(times[order]), order < len(creations)
        self._sampled_ns += int(gaps[(is_creation[1:] | is_creation[:-1]) & (gaps < _LONGEST_CREATION_NS)].sum())
        self._sampled += len(creations)


def charge(ledger: Ledger, phases: Phases, tasks: PhaseAmounts, costs: Costs, idle: Column) -> Column:
    """Gives the part of `idle` that it explains."""
    starting = np.clip(idle, 0, phases.by_phase(tasks, tasks.amount))
    size = phases.size[tasks.phase]
    creating = tasks.count * (costs.creation_ns - costs.recording_ns) * phases.weight[tasks.phase] / size
    lost = phases.shared_out(starting, tasks, tasks.amount) + creating
    region = phases.region_site[tasks.phase]
    ledger.add(TaskOverhead, site=tasks.site, region=region, count=tasks.count, saving_ns=lost, cost_ns=lost * size)
    return starting


@frozen(kw_only=True)
class TaskOverhead(Cause):
    kind = "task_overhead"
    in_regions = True
    saving_ns: int = amount()
    cost_ns: int = amount()  # summed over threads

    @classmethod
    def find(cls, study: Study) -> list["TaskOverhead"]:
        return study.in_wall_time(study.of(cls))

    def shared_fix(self, site: Site) -> str | None:
        """One cut-off, or one block size, serves all the tasks of a function."""
        return site.location.function and f"{site.location.file} {site.location.function}"

    def describe(self, case: Case) -> tuple[str, str]:
        totals = case.totals
        length_ns = max((totals.time_ns - totals.wait_ns) / max(totals.count, 1), 1)
        message = (
            f"{plural(self.count, 'task')} run for {duration(length_ns)} on average, and each costs the threads "
            f"{case.each(self.cost_ns)} to create, start and wait for."
        )
        factor = int(float(f"{max(_WORTHWHILE_TASK_NS / length_ns, 2):.1g}"))
        risk = "Results change if a dependence between the tasks is lost, and floating-point sums are reordered."
        if "taskloop" in case.source:
            how = "add `grainsize` or `num_tasks`"
            how = "raise its grain size" if case.has("grainsize") else "ask for fewer" if case.has("num_tasks") else how
            return message, f"Give each task about {factor:,} times as many iterations: {how}. {risk}"
        return message, (
            f"Give each task about {factor:,} times as much work: one task for a block of items, or "
            f"{case.directive('taskloop grainsize(...)')}. In a recursion, call the plain function below a "
            "cut-off size. "
            f"{risk}"
        )
