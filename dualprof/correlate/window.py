"""All that is known about a stretch of one process's timeline."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from dualprof.correlate.phases import Phases
from dualprof.correlate.regions import Regions, find_regions
from dualprof.model import MUTEX_KINDS, NONE, Dependences, Fields, Kind, Operations, Spans, States, among
from dualprof.model.rows import FOREVER, Rows, select


@frozen(eq=False, slots=False)
class Window:
    """Windows follow each other, and each span ends in exactly one. Its properties cost nothing until they are read."""

    start_ns: int
    end_ns: int
    spans: Spans  # those that ended in it, mutexes included
    instants: Spans
    fields: Fields  # of both
    open: Spans  # begun and not yet over, as if they ended with the window
    operations: Operations  # in the order their calls ended, each once; one may come some windows after its span
    dependences: Dependences  # of the tasks created in it
    find_states: Callable[[], States]
    earlier_phases: Sequence[Phases]
    events_read: int  # up to here
    damaged_events: int
    is_last: bool

    def with_open(self, kinds: Iterable[int]) -> Rows:
        """The spans of these kinds. Those that go on end at FOREVER."""
        ended, running = select(self.spans, kinds), select(self.open, kinds)
        if not len(running):
            return ended
        running.__dict__["end"] = np.full(len(running), FOREVER)
        return Rows(lambda name: np.append(getattr(ended, name), getattr(running, name)), len(ended) + len(running))

    def closed(self) -> "Window":
        """As if the run had ended with it."""
        closed = self.open[~among(self.open.kind, MUTEX_KINDS)]
        return evolve(self, spans=Spans.join([self.spans, closed]), open=Spans.empty())

    @cached_property
    def states(self) -> States:
        return self.find_states()

    @cached_property
    def regions(self) -> Regions:
        kinds = ((Kind.PARALLEL, Kind.TEAMS), (Kind.IMPLICIT_TASK,), (Kind.KERNEL,))
        return find_regions(*map(self.with_open, kinds))

    @cached_property
    def phases(self) -> list[Phases]:
        """By level of nesting. Phases go on across windows, so a pass that reads this does so in each."""
        spans, earlier = self.with_open((Kind.IMPLICIT_TASK, Kind.BARRIER)), dict(enumerate(self.earlier_phases))
        levels = range(int(self.regions.level[self.regions.is_team].max(initial=NONE)) + 1)
        return [Phases(spans, self.regions, level, self.end_ns, earlier.get(level)) for level in levels]
