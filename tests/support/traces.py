"""Build tiny traces by hand. Times are milliseconds, and each thread has a clock of its own.

program = Program(tmp_path)
with program.region(10) as team:
    team[0].work(30)
    team[1].work(10)
recording = program.recording()
"""

import sqlite3
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import count

import numpy as np
from attrs import evolve

from dualprof.correlate.timeline import Timeline
from dualprof.model import (
    DEVICE_KINDS,
    MUTEX_KINDS,
    NONE,
    WAITING_KINDS,
    Field,
    Kind,
    Location,
    Process,
    Recording,
    Site,
    Spans,
    Thread,
    Totals,
)
from dualprof.model.format import dp

MS = 1_000_000
_BLOCK_EVENTS = 2  # so that a test can choose windows of any size
_BORROWERS = (Kind.IMPLICIT_TASK, Kind.JOIN, Kind.TASKGROUP_WAIT)
_files = count()


class Worker:
    """One thread."""

    def __init__(self, program, number):
        self.program, self.number, self.now, self.events, self._created = program, number, 0, [], 0

    def event(self, kind, site=0, detail=0, **fields):
        pairs = [(Field[name.upper()], value) for name, values in fields.items() for value in np.atleast_1d(values)]
        self.events.append((round(self.now * MS), kind, site, detail, pairs))

    def work(self, duration):
        self.now += duration

    def until(self, moment):
        self.now = max(self.now, moment)

    @contextmanager
    def span(self, kind, line, detail=0, name=None, **fields):
        self.event(kind, self.program.site(kind, line, name), detail, **fields)
        yield
        self.event(Kind.END)

    def do(self, kind, line, duration):
        with self.span(kind, line):
            self.work(duration)

    def hold(self, line, duration, since=0, lock=1, kind=Kind.CRITICAL):
        """Ask for a mutex now, and get it at `since` or at once."""
        self.event(kind, self.program.site(kind, line), lock=lock)
        self.until(since)
        self.event(Kind.ACQUIRED)
        self.work(duration)
        self.event(Kind.RELEASED)

    def create(self, line, **depend):
        """A task for `run`. `depend` has addresses by `depend_in`, `depend_out` and so on."""
        site = self.program.site(Kind.TASK, line)
        self._created += 1
        link = self.number << dp.DP_SEQUENCE_BITS | self._created
        self.event(Kind.TASK_CREATE, site)
        if depend:
            self.event(Kind.DEPENDENCES, site, id=link, **depend)
        return line, link

    def running(self, task):
        return self.span(Kind.TASK, task[0], id=task[1])

    def run(self, task, duration, since=0):
        self.until(since)
        with self.running(task):
            self.work(duration)

    def operation(self, kind, line, duration=1, content=None, name=None, device=0, **fields):
        link = self.program.new_id()
        with self.span(kind, line, name=name, id=link, device=device, **fields):
            self.work(duration)
        if content is not None:
            self.event(Kind.CONTENT, id=link, hash=content)


class Team(list):
    def __init__(self, workers, line):
        super().__init__(workers)
        self._line, self._waiting = line, False

    def arrive(self, line=None):
        """Begin a barrier, or without a line the region's last. Tasks may run before `leave`."""
        for worker in self:
            kind = Kind.JOIN if line is None else Kind.BARRIER
            site = worker.program.site(kind if line else Kind.PARALLEL, line or self._line)
            worker.event(kind, site, dp.DP_UNCOUNTED * (worker is not self[0] or line is None))
        self._waiting = True

    def leave(self, cost=0):
        end = max(worker.now for worker in self) + cost
        for worker in self:
            worker.until(end)
            worker.event(Kind.END)
        self._waiting = False

    def barrier(self, line, cost=0):
        self.arrive(line)
        self.leave(cost)


class Program:
    """One process. `main` is its first thread."""

    def __init__(self, folder, file="program.c", model="openmp", cpus="0-63", **process):
        self._folder, self._file, self._model, self._cpus, self._process = folder, file, model, cpus, process
        self._sites, self._ids = {}, count(1)
        self.workers = [Worker(self, 0)]
        self.main = self.workers[0]

    def new_id(self):
        return next(self._ids)

    def site(self, kind, line, name=None):
        site = Site(kind, self._model, Location("main", self._file, line), name)
        return self._sites.setdefault(site, len(self._sites) + 1)

    def worker(self, number):
        self.workers += [Worker(self, fresh) for fresh in range(len(self.workers), number + 1)]
        return self.workers[number]

    @contextmanager
    def region(self, line, threads=2, late=0, cost=0):
        """`threads` is a size or a list of numbers. Workers start `late`, and the last barrier takes `cost`."""
        team = Team(map(self.worker, range(threads) if isinstance(threads, int) else threads), line)
        link, site, primary = self.new_id(), self.site(Kind.PARALLEL, line), team[0]
        primary.event(Kind.PARALLEL, site, id=link)
        primary.event(Kind.IMPLICIT_TASK, site, len(team))
        for index, worker in enumerate(team[1:], 1):
            worker.until(primary.now + late)
            worker.event(Kind.IMPLICIT_TASK, site, len(team), member=index << dp.DP_ID_BITS | link)
        yield team
        if not team._waiting:
            team.arrive()
        team.leave(cost)
        for worker in [*team, primary]:
            worker.event(Kind.END)

    def process(self, start=0, cut=None):
        """It begins at `start` in its run. With `cut` its timeline is whole only until then."""
        path = self._folder / f"built-{next(_files)}.db"
        _write_blocks(path, self.workers)
        events = sum(len(worker.events) for worker in self.workers)
        process = Process(
            start_ns=round(start * MS),
            end_ns=round((start + max(worker.now for worker in self.workers)) * MS),
            thread_count=len(self.workers),
            events=events,
            timeline_events=events,
            sites={number: site for site, number in self._sites.items()},
            threads={worker.number: Thread(worker.number + 1, cpus=self._cpus) for worker in self.workers},
            database=str(path),
            uid=path.name,
            **self._process,
        )
        cut_ns = None if cut is None else round((start + cut) * MS)
        return evolve(process, **_totals(process), timeline_end_ns=cut_ns)

    def recording(self, **options):
        return run_of(self.process(**options))


def run_of(*processes):
    return Recording(1, 0, processes)


def _write_blocks(path, workers):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute(
            "CREATE TABLE blocks (id INTEGER PRIMARY KEY, process, thread, sequence, slot, start_tick, end_tick,"
            " tasks_created, events, checksum, words)"
        )
        for worker in workers:
            connection.executemany("INSERT INTO blocks VALUES (NULL, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?)", _blocks(worker))


def _blocks(worker):
    created, last = 0, worker.events[0][0] if worker.events else 0
    for sequence, first in enumerate(range(0, len(worker.events), _BLOCK_EVENTS)):
        events = worker.events[first : first + _BLOCK_EVENTS]
        start = last
        words = []
        for time, kind, site, detail, fields in events:
            words.append(detail << dp.DP_DETAIL_SHIFT | site << dp.DP_SITE_SHIFT | kind)
            words += [int(value) << dp.DP_VALUE_SHIFT | field for field, value in [(Field.GAP, time - last), *fields]]
            last = time
        block = np.array(words, "<i8")
        row = (worker.number, sequence, worker.number, start, last, created, len(events), int(block.sum()))
        yield (*row, block.tobytes())
        created += sum(event[1] == Kind.TASK_CREATE for event in events)


def _totals(process):
    """What the recorder would have summed, for teams that do not nest."""
    windows = list(Timeline(process))
    spans = Spans.join([table for window in windows for table in (window.spans, window.instants)])
    rows = [
        dict(zip(spans.columns(), row, strict=True)) for row in zip(*map(list, spans.columns().values()), strict=True)
    ]
    region_sites = {row["link"]: int(row["site"]) for row in rows if row["kind"] == Kind.PARALLEL}
    totals, split, starters = defaultdict(Totals), defaultdict(float), set()
    for row in rows:
        kind, site, own, duration = (
            int(value) for value in (row["kind"], row["site"], row["own"], row["end"] - row["start"])
        )
        wait = own * (kind in WAITING_KINDS or kind in MUTEX_KINDS)
        time = duration if kind in (Kind.PARALLEL, *MUTEX_KINDS) else own
        team = max(int(row["team_size"]), 1)
        if kind not in _BORROWERS and site:
            counted = int(row["counted"] and kind != Kind.DEPENDENCES)
            totals[site] += Totals(counted, time, time // team, wait)
        if row["region"] != NONE:
            totals[region_sites[row["region"]]] += Totals(wait_ns=wait)
            split["waiting_ns"] += (wait - duration * (kind == Kind.IMPLICIT_TASK)) / team
        elif kind == Kind.PARALLEL or kind in DEVICE_KINDS:
            split["active_ns"] += duration
            split["waiting_ns" if kind == Kind.PARALLEL else "device_ns"] += duration
            starters.add(row["thread"])
    return {"totals": dict(totals), "active_threads": len(starters), **{name: round(ns) for name, ns in split.items()}}
