"""What the sampler stored, read straight from the trace's tables, with the names of the ELF symbols."""

import re
import sqlite3
from contextlib import closing
from itertools import starmap

import numpy as np

from dualprof.model.format import dp
from dualprof.store.samples import RECORD, records_in
from tests.support.jobs import INCLUDE
from tests.support.toolchains import ROOT, build

PROGRAMS = ROOT / "tests" / "programs" / "sampler"
MISSING = "(missing)"
# Those of stacks.c.
PLANTED_PATHS = {
    "in_serial": {("main",)},
    "in_region": {("main", "opener")},
    "in_nested": {("main", "outer_opener", "inner_opener")},
    "in_task": {("main", "outer_opener")},
    "in_thread": {("main", "creator", "thread_body")},
    "in_handler": {("main", "raiser", "handler")},
    "in_callback": {("main", "sorter", "compare")},
    "in_realigned": {("main", "realigner")},
}


def program(name, compiler="gcc", *flags):
    return build(PROGRAMS / name, compiler, "-fopenmp", "-D_GNU_SOURCE", f"-I{INCLUDE}", "-ldl", *flags)


class Sampled:
    """One process of `folder / "trace.db"`; `index` counts in the order in which they started."""

    def __init__(self, folder, index=0):
        with closing(sqlite3.connect(folder / "trace.db")) as database:
            self.processes = database.execute("SELECT id FROM processes ORDER BY started_ns").fetchall()

            def rows(columns, table):
                return database.execute(f"SELECT {columns} FROM {table} WHERE process = ?", self.processes[index])

            self.facts = dict(rows("key, value", "facts"))
            self.warnings = dict(rows("code, message", "warnings"))
            self.frames = {row[0]: row[1:] for row in rows("id, parent, owner, module, offset", "frames")}
            self.functions = rows("module, offset, size, name", "functions").fetchall()
            self.callers = rows("site, original, frame", "callers").fetchall()
            self.kinds = dict(rows("id, kind", "sites"))
            self.counts = dict(rows("site, count", "totals"))
            self.samples = np.concatenate(
                [np.empty(0, RECORD), *starmap(records_in, rows("records, count", "samples"))]
            )
        self.paths = [self.path(frame) for frame in self.samples["frame"].tolist()]

    def path(self, frame):
        """The program's own functions, outermost first, without outlined bodies and start-up code."""
        names = []
        while frame:
            frame, owner, module, offset = self.frames[frame]
            held = (name for of, start, size, name in self.functions if of == module and 0 <= offset - start < size)
            name = MISSING if owner == dp.DP_FRAMES_MISSING else next(held, "") if owner == dp.DP_OF_PROGRAM else ""
            if name and "omp_" not in name and name != "_start":
                names.append(re.sub(r"^_ZL\d+(\w+)d$", r"\1", name.split(".")[0]))
        return tuple(reversed(names))

    def under(self, function):
        return self.samples[np.array([function in path for path in self.paths], bool)]

    def cpu_ms(self, function=None):
        samples = self.under(function) if function else self.samples
        return (samples["user_us"].sum() + samples["kernel_us"].sum()) / 1000

    def paths_to(self, function):
        return {path[: path.index(function)] for path in self.paths if function in path}
