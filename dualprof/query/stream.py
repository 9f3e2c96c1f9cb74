"""A run's timelines, with ids, threads and sites numbered across all of its processes."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve

from dualprof.analyses.caveats import list_caveats
from dualprof.correlate import Window
from dualprof.correlate.decode import THREAD_SHIFT
from dualprof.model import NONE, Caller, Column, Location, Notice, Process, Recording, Spans, States
from dualprof.model.format import dp
from dualprof.model.rows import find
from dualprof.passes import Results, stream
from dualprof.query.kinds import Classifier

_CAVEATS = ("damaged", "uncollected", "unfinished", "running", "empty", "timeline_cut")


class Source(NamedTuple):
    """What the sites of different processes have in common."""

    model: str
    location: Location
    name: str | None
    caller: Caller | None = None


class Stream:
    """Iterate over it for each process's index and windows.

    Span ids are even. The device's side of an operation has the odd id after that of its call.
    """

    def __init__(self, recording: Recording, description: str) -> None:
        self.recording = recording
        self._description = description
        self._damaged_events = 0
        self._first_threads = [0, *accumulate(len(process.threads) for process in recording.processes)]
        self.threads = [
            (index, thread)
            for index, each in enumerate(recording.processes)
            for _, thread in sorted(each.threads.items())
        ]
        numbers: dict[Source, int] = {}
        self._sites = [_number_sites(process, numbers) for process in recording.processes]
        self.sources = list(numbers)

    def __iter__(self) -> Iterator[tuple[int, Window]]:
        classifier, self._damaged_events = Classifier(), 0
        windows = stream(self.recording.processes, self._description)
        for current, following in pairwise(chain(windows, [None])):
            assert current
            index, window = current
            ahead = following[1] if following and not window.is_last else None
            yield index, self._renumber(index, classifier.classify(window, ahead))
            if window.is_last:
                classifier, self._damaged_events = Classifier(), self._damaged_events + window.damaged_events

    def warnings(self) -> tuple[Notice, ...]:
        """What the windows that were read lack."""
        caveats = (notice for notice in list_caveats(self.recording) if notice.code in _CAVEATS)
        return (*caveats, *Results({}, self._damaged_events).notices)

    def thread_numbers(self, index: int, own: Column) -> Column:
        """For threads of that process; NONE for those that it does not list."""
        found = find(np.array(sorted(self.recording.processes[index].threads), np.int64), own.astype(np.int64))
        return np.where(found == NONE, NONE, found + self._first_threads[index])

    def site_numbers(self, index: int, own: Column) -> Column:
        return self._sites[index].take(own, mode="clip")

    def _renumber(self, index: int, window: Window) -> Window:
        known_threads = np.array(sorted(self.recording.processes[index].threads))

        def threads(own: Column) -> Column:
            return (np.searchsorted(known_threads, own) + self._first_threads[index]).astype(np.int32)

        def ids(own: Column, thread: Column) -> Column:
            return np.where(own == NONE, NONE, 2 * (own % (1 << THREAD_SHIFT) * len(self.threads) + thread))

        def links(own: Column) -> Column:
            count = len(self.recording.processes)
            return own if count == 1 else np.where(own == NONE, NONE, own * count + index)

        sites = partial(self.site_numbers, index)

        def spans(own: Spans) -> Spans:
            thread = threads(own.thread)
            linked = {name: links(getattr(own, name)) for name in ("link", "region", "task")}
            identities = {name: ids(getattr(own, name), thread) for name in ("id", "parent")}
            return evolve(own, thread=thread, site=sites(own.site), **linked, **identities)

        issued, thread = window.operations, threads(window.operations.thread)
        identities = {name: ids(getattr(issued, name), thread) for name in ("id", "construct")}
        owners, clauses = window.fields.owner, window.dependences
        order = {name: links(getattr(clauses, name)) for name in ("task", "generation", "follows")}

        def states() -> States:
            own = window.states
            return evolve(own, thread=threads(own.thread), region=links(own.region))

        return evolve(
            window,
            spans=spans(window.spans),
            instants=spans(window.instants),
            open=spans(window.open),
            fields=evolve(window.fields, owner=ids(owners, threads(owners >> THREAD_SHIFT))),
            operations=evolve(issued, thread=thread, site=sites(issued.site), **identities),
            dependences=evolve(clauses, **order),
            find_states=states,
        )


def _number_sites(process: Process, numbers: dict[Source, int]) -> Column:
    """Each site's number among the sources. The last entry stands for any site that has no description."""
    last = max((number for number in process.sites if 0 <= number < 1 << dp.DP_SITE_BITS), default=0)
    sources = (Source(site.model, site.location, site.name, site.caller) for site in map(process.site, range(last + 2)))
    return np.array([numbers.setdefault(source, len(numbers)) for source in sources], np.int32)
