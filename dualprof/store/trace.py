"""A trace with the spools beside it, as numbered runs."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from attrs import evolve, frozen

from dualprof.attach import group_of
from dualprof.errors import DualprofError
from dualprof.model import Notice, Recording
from dualprof.progress import track
from dualprof.quoting import command_on
from dualprof.store.callers import with_callers
from dualprof.store.database import connect, holds_trace, is_writable, typed_columns
from dualprof.store.intake import Intake, LeftOut
from dualprof.store.integrity import check_tables
from dualprof.store.locations import Locations
from dualprof.store.parts import parts_folder
from dualprof.store.processes import PROCESS_TABLES, has_table, read_process
from dualprof.store.turns import note_turns

_RANK_START_SPREAD_NS = 10**10


@frozen
class Member:
    run_key: str
    started_ns: int
    uid: str
    row: int
    database: Path
    rank: int | None = None
    launch: str | None = None  # in a job step: the `dualprof run`, or first recording process, that it comes from


@frozen
class RunEntry:
    number: int
    members: tuple[Member, ...]

    @property
    def started_ns(self) -> int:
        return self.members[0].started_ns

    @property
    def run_key(self) -> str:
        return self.members[0].run_key

    @property
    def launch(self) -> str:
        """The id that it was started with. It is in the key, unless a job step gave that."""
        return self.members[0].launch or self.run_key.rpartition("-")[0]

    @property
    def group(self) -> str | None:
        return group_of(self.launch)

    @property
    def earliest_ns(self) -> int:
        """A rank whose spool is unreadable may have started before all the others."""
        return self.started_ns - (_RANK_START_SPREAD_NS if self.run_key.startswith("job-") else 0)


class StoredTrace:
    def __init__(self, path: Path, *, only_read: bool = False, with_timeline: bool = True) -> None:
        self.path = trace_meant_by(path)
        holds_trace(self.path)
        self.writable = not only_read and self.path.parent.is_dir() and is_writable(self.path)
        self._spools = Intake(self.path, may_seal=self.writable, with_timeline=with_timeline)
        self._damaged_tables = check_tables(self.path) if holds_trace(self.path) else {}
        self.runs = self._number_runs()

    @property
    def notices(self) -> list[Notice]:
        """Of all the spools and tables that could not be read."""
        spools = [spool.notice for spool in self._spools.left_out if os.path.lexists(spool.part.path)]
        return [*spools, *self._damaged_tables.values()]

    def close(self) -> None:
        self._spools.close()

    def _number_runs(self) -> list[RunEntry]:
        # The scratch copies came first: a process that exited since is in both, and the trace's is the later.
        scratch, _ = _read_members(self._spools.scratch) if self._spools.scratch else ([], 0)
        sealed, dropped = _read_members(self.path) if holds_trace(self.path) else ([], 0)
        members = sorted({member.uid: member for member in scratch + sealed}.values(), key=lambda m: m.started_ns)
        if not members:
            raise self._why_empty()
        by_key = groupby(sorted(members, key=lambda member: member.run_key), lambda member: member.run_key)
        groups = [launch for _, group in by_key for launch in _split_launches(tuple(group))]
        groups.sort(key=lambda group: group[0].started_ns)
        return [RunEntry(number, group) for number, group in enumerate(groups, dropped + 1)]

    def _why_empty(self) -> DualprofError:
        remedy = "record one with `dualprof run -- PROGRAM`"
        if self._spools.left_out:
            return DualprofError(f"{self.path} holds no run: {self._spools.left_out[-1].notice.message}")
        if not self.path.exists():
            return DualprofError(
                f"{self.path} does not exist; {remedy} (a program without OpenMP, OpenACC or MPI work leaves none)"
            )
        return DualprofError(f"{self.path} is empty: it holds no run; {remedy}")

    def entry(self, number: int | None) -> RunEntry:
        found = [entry for entry in self.runs if number in (None, entry.number)]
        if not self.runs:
            raise self._why_empty()
        if not found:
            first, last = self.runs[0].number, self.runs[-1].number
            held = f"only run {last}" if first == last else f"runs {first} to {last}"
            remedy = f"{command_on(self.path, 'runs')} lists them"
            raise DualprofError(f"{self.path} has no run {number}: it holds {held}; {remedy}")
        return found[-1]

    def group(self, entry: RunEntry) -> list[RunEntry]:
        """Its repeats, itself included. Where each launch made several job steps, those of the same step."""
        if not entry.group:
            return [entry]
        steps = self._steps()
        step = steps[entry.launch].index(entry)
        return [runs[step] for runs in steps.values() if runs[0].group == entry.group and step < len(runs)]

    def launches(self) -> list[RunEntry]:
        """The runs, with the job steps of one launch as one."""
        steps = self._steps().values()
        return [RunEntry(runs[0].number, tuple(each for run in runs for each in run.members)) for runs in steps]

    def _steps(self) -> dict[str, list[RunEntry]]:
        steps = defaultdict(list)
        for run in self.runs:
            steps[run.launch].append(run)
        return steps

    def load(self, entry: RunEntry, started_ns: int, *, locate: bool) -> Recording:
        """Times are counted from `started_ns`."""
        has_locations = holds_trace(self.path) and "locations" not in self._damaged_tables
        locations = Locations(self.path if has_locations else None, self.writable)
        processes = []
        for database, members in groupby(sorted(entry.members, key=lambda m: m.database), lambda m: m.database):
            rows = [member.row for member in members]
            with connect(database) as connection:
                sites = locations.read_sites(connection, rows) if locate else {}
                for row in track(rows, "Reading processes"):
                    process = read_process(connection, row, started_ns, sites.get(row, {}))
                    alive = False if database == self.path else self._spools.alive.get(process.uid)
                    writable = self.writable and database == self.path
                    processes.append(evolve(process, alive=alive, writable=writable, database=str(database.absolute())))
        processes = with_callers(processes) if locate else processes
        notices = [spool.notice for spool in self._left_out_of(entry)]
        notices += self._damaged_tables.values()
        notices += note_turns(processes) if entry.run_key.startswith("job-") else []
        return Recording(entry.number, started_ns, tuple(processes), (*notices, *locations.notices))

    def _left_out_of(self, entry: RunEntry) -> list[LeftOut]:
        """A spool that cannot say which run it is of concerns the one that had begun, and none that came later."""
        later = (run.started_ns for run in self.runs if run.number > entry.number)
        next_ns = next(later, 1 << 64) if self._spools.left_out else 0
        return [spool for spool in self._spools.left_out if entry.earliest_ns <= spool.started_ns < next_ns]

    def drop(self, entries: Sequence[RunEntry]) -> None:
        """Removes the oldest runs. The others keep their numbers."""
        if entries and not self.writable:
            raise DualprofError(f"{self.path} is read-only, so no run can be dropped from it")
        for entry in entries:
            if any(member.database != self.path for member in entry.members):
                remedy = f"if it was killed, run {command_on(self.path, 'collect')} on its hosts"
                raise DualprofError(f"run {entry.number} may still be running; {remedy}")
        if not entries:
            return
        with connect(self.path) as connection:
            rows = [(member.row, member.uid) for entry in entries for member in entry.members]
            connection.execute("BEGIN EXCLUSIVE")
            for table in (table for table in PROCESS_TABLES if has_table(connection, table)):
                still = "(SELECT id FROM processes WHERE id = ? AND uid = ?)"
                connection.executemany(f"DELETE FROM {table} WHERE process = {still}", rows)
            connection.executemany("DELETE FROM processes WHERE id = ? AND uid = ?", rows)
            connection.execute("INSERT OR REPLACE INTO meta VALUES ('dropped_runs', ?)", (entries[-1].number,))
            connection.execute("COMMIT")
            with suppress(sqlite3.OperationalError):  # Without room to shrink the file, later runs reuse its pages.
                connection.execute("VACUUM")
        self.runs = self.runs[len(entries) :]
        kept_from_ns = self.runs[0].earliest_ns if self.runs else entries[-1].started_ns
        for spool in self._spools.left_out:
            if spool.notice.code == "damaged" and spool.started_ns < kept_from_ns:
                with suppress(OSError):
                    spool.part.remove()


def trace_meant_by(path: Path) -> Path:
    """A folder stands for the trace whose spools it holds, or for the trace.db in it."""
    if not path.is_dir():
        return path
    if path.suffix == ".parts":
        return path.with_suffix("")
    inside = path / "trace.db"
    return inside if inside.exists() or parts_folder(inside).exists() else path


def _split_launches(members: tuple[Member, ...]) -> list[tuple[Member, ...]]:
    """Each rank's nth launch in a job step is of one run, provided that all ranks have equally many."""
    turns: dict[int | None, dict[str | None, int]] = defaultdict(dict)
    runs: dict[int, list[Member]] = defaultdict(list)
    for member in members:
        own = turns[member.rank]
        runs[own.setdefault(member.launch, len(own))].append(member)
    if all(member.launch for member in members) and len(set(map(len, turns.values()))) == 1:
        return list(map(tuple, runs.values()))
    return [members]


def _read_members(database: Path) -> tuple[list[Member], int]:
    """Also gives how many runs were dropped."""
    if not database.exists():
        return [], 0
    with connect(database) as connection:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return [], 0
        columns = typed_columns("t:run_key started_ns t:uid id rank?")
        rows = connection.execute(f"SELECT {columns} FROM processes").fetchall()
        launches = {}
        with suppress(sqlite3.DatabaseError):  # Damage to that table is reported apart.
            columns = typed_columns("process t:value")
            launches = dict(connection.execute(f"SELECT {columns} FROM facts WHERE key = 'launch'"))
        dropped = connection.execute(f"SELECT {typed_columns('value')} FROM meta WHERE key = 'dropped_runs'").fetchone()
    members = [
        Member(key, max(start, 0), uid, row, database, rank, launches.get(row)) for key, start, uid, row, rank in rows
    ]
    return members, max(dropped[0], 0) if dropped else 0
