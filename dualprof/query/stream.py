"""A run's timelines, with ids, threads and sites numbered across all of its processes."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve

from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.mpi.figures import describe_mpi, mpi_notices, with_waits
from dualprof.analyses.mpi.matched import read_and_match
from dualprof.correlate import Window
from dualprof.correlate.decode import THREAD_SHIFT
from dualprof.model import NONE, Caller, Column, Kind, Location, Notice, Process, Recording, Spans, States
from dualprof.model.format import dp
from dualprof.model.rows import find
from dualprof.passes import Results, stream
from dualprof.query.kinds import Classifier
from dualprof.query.messages import Messages, waits_of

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
        self._mpi_notices: tuple[Notice, ...] = ()

    @cached_property
    def messages(self) -> Messages | None:
        """None without MPI. It takes a walk of its own."""
        if not (matched := read_and_match(self.recording.processes)):
            return None
        job, spans, sites = matched.job, [], []
        for at, (member, own) in enumerate(zip(job.members, job.span_ids, strict=True)):
            spans.append(self._ids(own, self._threads(member.index, own >> THREAD_SHIFT)))
            sites.append(self.site_numbers(member.index, job.calls.site[slice(*job.call_bounds[at : at + 2])]))
        self._mpi_notices = tuple(mpi_notices(matched, describe_mpi(self.recording.processes, matched)))
        return Messages(matched, np.concatenate(spans), np.concatenate(sites))

    @cached_property
    def matched_processes(self) -> tuple[Process, ...]:
        """With their waiting for other ranks, and on the aligned clocks."""
        processes = list(with_waits(self.recording.processes, self.messages.matched if self.messages else None))
        for index, process in enumerate(processes):
            if move := self._mover(index):
                start_ns, end_ns = move(np.array([process.start_ns, process.end_ns])).tolist()
                processes[index] = evolve(process, start_ns=start_ns, end_ns=end_ns)
        return tuple(processes)

    def aligned(self, index: int, times: Column) -> Column:
        """That process's moments, on the clock that the job's messages give."""
        move = self._mover(index)
        return move(times) if move else times

    def _mover(self, index: int) -> Callable[[Column], Column] | None:
        if not (messages := self.messages) or not messages.matched.is_moved or index not in messages.members:
            return None
        return partial(messages.matched.aligned, messages.members[index])

    def __iter__(self) -> Iterator[tuple[int, Window]]:
        return self.windows()

    def windows(self, read_along: Callable[[int, Window], None] | None = None) -> Iterator[tuple[int, Window]]:
        """`read_along` gets each of them first, with its process's own numbers and clock."""
        classifier, self._damaged_events = Classifier(), 0
        messages, calls = self.messages, None
        windows = stream(self.recording.processes, self._description)
        for current, following in pairwise(chain(windows, [None])):
            assert current
            index, window = current
            if read_along:
                read_along(index, window)
            ahead = following[1] if following and not window.is_last else None
            window = self._renumber(index, classifier.classify(window, ahead))
            if messages and index in messages.members:
                calls = calls or messages.calls_of(index)
                window = evolve(window, spans=_with_waits(window.spans, calls))
            yield index, _moved(window, move) if (move := self._mover(index)) else window
            if window.is_last:
                calls = None
                classifier, self._damaged_events = Classifier(), self._damaged_events + window.damaged_events

    def warnings(self) -> tuple[Notice, ...]:
        """What the windows that were read lack."""
        caveats = (notice for notice in list_caveats(self.recording) if notice.code in _CAVEATS)
        return (*caveats, *Results({}, self._damaged_events).notices, *self._mpi_notices)

    def _threads(self, index: int, own: Column) -> Column:
        known = np.array(sorted(self.recording.processes[index].threads))
        return (np.searchsorted(known, own) + self._first_threads[index]).astype(np.int32)

    def _ids(self, own: Column, thread: Column) -> Column:
        return np.where(own == NONE, NONE, 2 * (own % (1 << THREAD_SHIFT) * len(self.threads) + thread))

    def thread_numbers(self, index: int, own: Column) -> Column:
        """For threads of that process; NONE for those that it does not list."""
        found = find(np.array(sorted(self.recording.processes[index].threads), np.int64), own.astype(np.int64))
        return np.where(found == NONE, NONE, found + self._first_threads[index])

    def site_numbers(self, index: int, own: Column) -> Column:
        return self._sites[index].take(own, mode="clip")

    def _renumber(self, index: int, window: Window) -> Window:
        threads, ids = partial(self._threads, index), self._ids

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


def _with_waits(spans: Spans, calls: tuple[Column, Column]) -> Spans:
    """An MPI call's wait is that for other ranks, or NONE if it is not known."""
    wait, is_call = spans.wait.copy(), spans.kind == int(Kind.MPI)
    wait[is_call] = waits_of(calls, spans.id[is_call])
    return evolve(spans, wait=wait)


def _moved(window: Window, move: Callable[[Column], Column]) -> Window:
    times = {"start", "end", "call_start", "call_end"}
    tables = {name: getattr(window, name) for name in ("spans", "instants", "open", "operations")}
    for name, table in tables.items():
        tables[name] = evolve(table, **{each: move(getattr(table, each)) for each in times & table.columns().keys()})
    return evolve(window, **tables)


def _number_sites(process: Process, numbers: dict[Source, int]) -> Column:
    """Each site's number among the sources. The last entry stands for any site that has no description."""
    last = max((number for number in process.sites if 0 <= number < 1 << dp.DP_SITE_BITS), default=0)
    sources = (Source(site.model, site.location, site.name, site.caller) for site in map(process.site, range(last + 2)))
    return np.array([numbers.setdefault(source, len(numbers)) for source in sources], np.int32)
