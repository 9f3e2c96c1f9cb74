"""Add samples to the traces of `traces.py`. Times are milliseconds.

program = SampledProgram(tmp_path)
program.run(program.main, "main:3 solve:12", 30)
program.run(program.main, "main:4 libc/fprintf", 5, kernel=1)
"""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np

from dualprof.model.format import Owner, SampleFlag
from dualprof.store.samples import RECORD
from tests.support.traces import MS, Program

PID = 1  # the tid of the first thread
_MODULES = {
    "": ("/gone/app", Owner.OF_PROGRAM),
    "libc": ("/gone/libc.so.6", Owner.OF_SYSTEM),
    "gomp": ("/gone/libgomp.so.1", Owner.OF_RUNTIME),
    "ours": ("/gone/libdualprof.so", Owner.OF_PROFILER),
    "mpi": ("/gone/libmpi.so.40", Owner.OF_PROGRAM),
}
_MARKERS = {"CUT": Owner.FRAMES_MISSING, "THREAD": Owner.THREAD_START}


class SampledProgram(Program):
    """A path is frames such as `solve:12` or `libc/write`. Functions that are inlined into a frame follow a `+`."""

    def __init__(self, folder, facts=None, **options):
        facts = {"sample_period_ns": str(MS), **{name: str(value) for name, value in (facts or {}).items()}}
        super().__init__(folder, facts=facts, pid=PID, **options)
        self._frames, self._code, self._records = {}, {}, []

    def _frame(self, parent, owner, module=0, offset=0):
        return self._frames.setdefault((parent, owner, module, offset), len(self._frames) + 1)

    def _path(self, path):
        frame = 0
        for word in path.split():
            module, _, code = word.rpartition("/")
            if word in _MARKERS:
                frame = self._frame(frame, _MARKERS[word])
            else:
                offset = self._code.setdefault((module, code), len(self._code) + 1)
                frame = self._frame(frame, _MODULES[module][1], list(_MODULES).index(module) + 1, offset)
        return frame

    def _sample(self, worker, path, inside, **values):
        record, scope = np.zeros(1, RECORD), 0
        for kind, line, *name in inside:
            scope = self._frame(scope, Owner.OPEN_SITE, offset=self.site(kind, line, *name))
        known = {"frame": self._path(path), "scope": scope, "thread": worker.number, "tid": worker.number + 1}
        for name, value in {"tick": round(worker.now * MS), "changed_registers": 3, **known, **values}.items():
            record[name] = value
        record["check"] = -int(record.view("<u4")[2:].sum()) % 2**32
        self._records.append(record)

    def run(self, worker, path, duration, kernel=0, inside=(), **values):
        """One sample in the middle of each millisecond. `kernel` is a share; `inside` has (kind, line) pairs."""
        for _ in range(duration):
            worker.work(0.5)
            kernel_us = round(1000 * kernel)
            self._sample(worker, path, inside, user_us=1000 - kernel_us, kernel_us=kernel_us, **values)
            worker.work(0.5)

    def sleep(self, worker, path, duration, flags=SampleFlag.AFTER_SLEEP, inside=()):
        worker.work(duration)
        self._sample(worker, path, inside, asleep_us=duration * 1000, flags=flags)

    def process(self, **options):
        process = super().process(**options)
        tables = {
            "modules (process, id, size, mtime_ns, path, build_id)": [
                (0, number, 0, 0, path, f"id-{name}") for number, (name, (path, _)) in enumerate(_MODULES.items(), 1)
            ],
            "frames (process, id, parent, owner, module, offset)": [
                (0, number, *frame) for frame, number in self._frames.items()
            ],
            "code (binary, offset, state, value)": [
                (f"id-{module}", offset, "ok", json.dumps([list(map(self._level, code.split("+"))), ""]))
                for (module, code), offset in self._code.items()
            ],
            "samples (id, process, count, records)": [
                (first, 0, len(part), b"".join(map(bytes, part)))
                for first in range(0, len(self._records), 100)
                if (part := self._records[first : first + 100])
            ],
        }
        with closing(sqlite3.connect(process.database)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            for table, rows in tables.items():
                connection.execute(f"CREATE TABLE {table}")
                connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(table.split(',')))})", rows)
        return process

    def _level(self, text):
        """`solve*:12` is a body that was outlined from `solve`."""
        name, line = re.fullmatch(r"(.*?)(?::(\d*))?", text).groups()
        return name.rstrip("*"), self._file if line else None, int(line) if line else None, name.endswith("*")
