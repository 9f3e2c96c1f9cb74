"""Seeded random programs as hand-built traces, each with the truth that its readers must find."""

import random
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from attrs import evolve

from dualprof.model import Kind
from tests.support.traces import MS, Program, run_of

TASKS_LINE, UPLOAD_LINE = 50, 70


class Generated:
    """`working` and `waiting` are milliseconds by tid. Tasks are known by their lines."""

    def __init__(self, folder, seed):
        self._random, self._program = random.Random(seed), Program(folder)
        self.working, self.waiting = Counter(), Counter()
        self.edges, self.span, self.device_times = set(), 0, []
        self._next_thread = 3
        for _ in range(self._random.randint(1, 3)):
            self._region([0, 1, 2], 10)
        self._tasks()
        self._uploads()

    def _work(self, worker, duration):
        self.working[worker.number + 1] += duration
        worker.work(duration)

    def _wait_for(self, team):
        end = max(worker.now for worker in team)
        self.waiting.update({worker.number + 1: end - worker.now for worker in team})

    def _region(self, threads, line):
        choose = self._random
        with self._program.region(line, threads, late=choose.randint(0, 2)) as team:
            for _ in range(choose.randint(1, 3)):
                free = 0
                for worker in team:
                    self._work(worker, choose.randint(1, 9))
                    if line < 30 and choose.random() < 0.2:
                        self._next_thread += 1
                        self._region([worker.number, self._next_thread - 1], line + 10)
                for worker in sorted(team, key=lambda worker: worker.now) if choose.random() < 0.5 else ():
                    self.waiting[worker.number + 1] += max(free - worker.now, 0)
                    self.working[worker.number + 1] += 3
                    worker.hold(line + 1, 3, since=free, lock=team[-1].number + 1)
                    free = worker.now
                self._wait_for(team)
                team.barrier(line + 2)

    def _tasks(self):
        """One thread runs them all in turn, inside the barrier."""
        choose, clauses = self._random, {}
        for line in range(TASKS_LINE, TASKS_LINE + 12):
            types = choose.choices(["in", "out", "mutex", "set"], [4, 2, 2, 1], k=choose.randint(1, 3))
            named = [(kind, choose.choice([8, 16, 24])) for kind in types]
            clauses[line] = [*named[1:], ("all", 0)] if choose.random() < 0.15 else named
        durations = {line: choose.randint(1, 9) for line in clauses}
        with self._program.region(40) as team:
            tasks = []
            for line, items in clauses.items():
                depend = {f"depend_{kind}": [at for each, at in items if each == kind] for kind, _ in items}
                tasks.append(team[0].create(line, **depend))
                self._work(team[0], 0.001)
            team.arrive()
            self.waiting[2] += team[0].now - team[1].now
            for task in tasks:
                team[1].run(task, durations[task[0]], since=team[0].now)
            self.working[2] += sum(durations.values())
            self._wait_for(team)
        self.edges, turns = _edges(clauses)
        finish = {}
        for line, duration in durations.items():
            finish[line] = duration + max((finish[a] for a, b in self.edges | turns if b == line), default=0)
        self.span = max(finish.values())

    def _uploads(self):
        """No kernel uses them. The host's call takes 20 ms, and the device's record of some is lost."""
        main = self._program.main
        for index in range(6):
            link, start = self._program.new_id(), round(main.now * MS)
            with main.span(Kind.UPLOAD, UPLOAD_LINE, id=link, device=0, bytes=4096, device_address=4096):
                main.work(20)
            time_ns = self._random.randint(1, 9) * MS if not index or self._random.random() < 0.6 else None
            self.device_times.append(time_ns)
            if time_ns:
                main.event(Kind.DEVICE_RECORD, id=link, clock=0, device_start=start, device_duration=time_ns)

    def recording(self):
        process, site = self._program.process(), self._program.site(Kind.UPLOAD, UPLOAD_LINE)
        timed = list(filter(None, self.device_times))
        totals = {**process.totals, site: evolve(process.totals[site], device_ns=sum(timed), device_count=len(timed))}
        return run_of(evolve(process, pid=1, totals=totals, clocks={0: ((0, 0),)}))

    def damaged_recording(self):
        """Some blocks are spoiled, and some are gone."""
        recording = self.recording()
        with closing(sqlite3.connect(recording.processes[0].database)) as trace, trace:
            blocks = [row for (row,) in trace.execute("SELECT id FROM blocks")]
            for harm in ("UPDATE blocks SET checksum = 1", "DELETE FROM blocks"):
                trace.executemany(f"{harm} WHERE id = ?", [(row,) for row in self._random.sample(blocks, 3)])
        return recording


def _edges(clauses):
    """(earlier, later) by the standard's rules; and the turns that tasks of one mutexinoutset take."""
    addresses = {address for items in clauses.values() for _, address in items}
    generations, edges, turns = defaultdict(list), set(), set()
    for task, items in clauses.items():
        types = defaultdict(set)
        for kind, address in [("out", each) for each in addresses] if ("all", 0) in items else items:
            types[address].add(kind)
        for address, kinds in types.items():
            kind, earlier = kinds.pop() if len(kinds) == 1 else "out", generations[address]
            if kind == "out" or not earlier or earlier[-1][0] != kind:
                earlier.append((kind, []))
            elif kind == "mutex":
                turns.add((earlier[-1][1][-1], task))
            earlier[-1][1].append(task)
            edges |= {(other, task) for _, tasks in earlier[-2:-1] for other in tasks}
    return edges, turns
