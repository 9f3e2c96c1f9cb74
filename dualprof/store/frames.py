"""Reads the processes' trees of frames and names their code. The names stay in the trace, as sites' locations do."""

import json
import os
import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from attrs import astuple, define, field

from dualprof.errors import DualprofError
from dualprof.model import Notice, Process
from dualprof.model.format import Owner
from dualprof.progress import track
from dualprof.store.database import connect, typed_columns
from dualprof.store.locations import key_of, read_binaries, shown, why_no_lines
from dualprof.store.processes import has_table, optional_rows_of
from dualprof.symbols import Binary, State
from dualprof.symbols.code import Code, Level, level_of, symbolize
from dualprof.symbols.libraries import Party, party_of_module

_CACHE = "CREATE TABLE IF NOT EXISTS code (binary, offset, state, value, PRIMARY KEY (binary, offset)) WITHOUT ROWID"
_COLUMNS = "id parent owner module offset"
_ABOVE_CALLERS = f"""
    WITH RECURSIVE wanted(number) AS (
        SELECT frame FROM callers WHERE process = ?1
        UNION SELECT parent FROM frames JOIN wanted ON process = ?1 AND id = number
    ) SELECT {typed_columns(_COLUMNS)} FROM frames WHERE process = ?1 AND id IN wanted"""
_PARTIES = {Owner.OF_RUNTIME: Party.RUNTIME, Owner.OF_PROFILER: Party.PROFILER, Owner.OF_SYSTEM: Party.LANGUAGE}
_UNNAMED = (Party.RUNTIME, Party.PROFILER)
_Answers = dict[int, tuple[State, Code]]


class StoredFrame(NamedTuple):
    parent: int
    owner: int
    offset: int
    binary: Binary | None = None
    party: Party = Party.PROGRAM
    code: Code = Code()

    @property
    def module(self) -> str | None:
        return os.path.basename(shown(self.binary.path)) if self.binary else None


def read_tree(connection: sqlite3.Connection, row: int, *, only_callers: bool = False) -> dict[int, StoredFrame]:
    """By number, parents first, and as yet without their code."""
    binaries, tree = read_binaries(connection, row), dict[int, StoredFrame]()
    parties = {number: party_of_module(binary.path) for number, binary in binaries.items()}
    if only_callers and has_table(connection, "callers"):
        rows = connection.execute(_ABOVE_CALLERS, (row,)).fetchall()
    else:
        rows = optional_rows_of(connection, "frames", row, _COLUMNS)
    for number, parent, owner, module, offset in sorted(rows):
        party = _PARTIES.get(owner) or parties.get(module, Party.PROGRAM)
        tree[number] = StoredFrame(parent, owner, offset, binaries.get(module), party)
    return tree


@define
class Addresses:
    """What has to be named in some trees."""

    wanted: dict[tuple[Binary, Party], set[int]] = field(factory=lambda: defaultdict(set))
    calls: dict[Binary | None, set[int]] = field(factory=lambda: defaultdict(set))  # those that leave the program
    functions: dict[Binary, set[tuple[int, int, str]]] = field(factory=lambda: defaultdict(set))

    def add(self, tree: Mapping[int, StoredFrame]) -> None:
        for frame in tree.values():
            if frame.binary and frame.party not in _UNNAMED:
                self.wanted[frame.binary, frame.party].add(frame.offset)
            if frame.party != Party.PROGRAM and (caller := tree.get(frame.parent)) and caller.party == Party.PROGRAM:
                self.calls[caller.binary].add(caller.offset)

    def merge(self, later: "Addresses") -> None:
        for own, other in zip(astuple(self, recurse=False), astuple(later, recurse=False), strict=True):
            for key, values in other.items():
                own[key] |= values


class Names(NamedTuple):
    codes: dict[tuple[Binary | None, int], Code]
    notices: list[Notice]


def read_frames(
    processes: Sequence[Process], names: Names | None = None, *, only_callers: bool = False
) -> tuple[list[dict[int, StoredFrame]], list[Notice]]:
    """Each process's tree. Without `names` all are resolved here and together, since ranks share their binaries."""
    trees, addresses = read_trees(processes, only_callers=only_callers)
    codes, notices = names or name_code(addresses, processes)
    named = [
        {number: StoredFrame(*at[:-1], codes.get((at.binary, at.offset), at.code)) for number, at in tree.items()}
        for tree in trees
    ]
    return named, notices


def read_trees(
    processes: Sequence[Process], *, only_callers: bool = False
) -> tuple[list[dict[int, StoredFrame]], Addresses]:
    trees, addresses = [], Addresses()
    for database, own in groupby(processes, lambda process: process.database):
        with connect(Path(database)) as connection:
            for process in own:
                trees.append(read_tree(connection, process.row, only_callers=only_callers))
                addresses.add(trees[-1])
                binaries = read_binaries(connection, process.row)
                symbols = optional_rows_of(connection, "functions", process.row, "module offset size t:name")
                for module, offset, size, name in symbols:
                    if module in binaries:
                        addresses.functions[binaries[module]].add((offset, size, name))
    return trees, addresses


def name_code(addresses: Addresses, processes: Sequence[Process]) -> Names:
    """The names are kept in the trace of one of these processes."""
    keeper = next((each for each in processes if each.writable), processes[0])
    codes: dict[tuple[Binary | None, int], Code] = {}
    stale: dict[State, set[str]] = defaultdict(set)
    for (binary, party), offsets in track(list(addresses.wanted.items()), "Finding functions"):
        answers = _name(binary, offsets, addresses.calls[binary], party == Party.PROGRAM, keeper)
        symbols = sorted(addresses.functions[binary])
        for offset, (state, code) in answers.items():
            codes[binary, offset] = code if code.levels else code._replace(levels=_from_symbols(symbols, offset))
            if state in (State.REBUILT, State.MISSING) and party == Party.PROGRAM:
                stale[state].add(shown(binary.path))
    return Names(codes, [why_no_lines(state, sorted(paths)) for state, paths in stale.items()])


def _name(binary: Binary, offsets: set[int], calls: set[int], with_lines: bool, keeper: Process) -> _Answers:
    cached = _read_cache(keeper, key_of(binary))
    answers = {offset: cached[offset] for offset in offsets & cached.keys()}
    # Debug information may have been installed since.
    missing = {offset for offset in offsets if offset not in answers or answers[offset][0] != State.OK}
    if not missing:
        return answers
    state, found = symbolize(binary, missing, calls=calls, with_lines=with_lines)
    fresh = {offset: (state, code) for offset, code in found.items() if answers.get(offset) != (state, code)}
    _write_cache(keeper, key_of(binary), fresh)
    return dict.fromkeys(missing, (state, Code())) | answers | fresh


def _from_symbols(symbols: Sequence[tuple[int, int, str]], offset: int) -> tuple[Level, ...]:
    """Those that were stored as the program ended."""
    index = bisect_right(symbols, offset, key=lambda symbol: symbol[0]) - 1
    return (level_of(symbols[index][2]),) if index >= 0 and offset < symbols[index][0] + symbols[index][1] else ()


def _read_cache(keeper: Process, key: str) -> _Answers:
    rows, cached = [], {}
    with suppress(DualprofError), connect(Path(keeper.database)) as connection:
        query = f"SELECT {typed_columns('offset t:state t:value')} FROM code WHERE binary = ?"
        rows = connection.execute(query, (key,)).fetchall()
    for offset, state, value in rows:
        with suppress(ValueError, TypeError, OverflowError, RecursionError):  # A damaged one is looked up again.
            levels, calls = json.loads(value)
            cached[offset] = State(state), Code(tuple(_checked(*level) for level in levels), str(calls))
    return cached


def _checked(function: Any, file: Any, line: Any, *traits: Any) -> Level:
    return Level(str(function), str(file) if file else None, int(line) % 2**31 if line else None, *map(bool, traits))


def _write_cache(keeper: Process, key: str, answers: _Answers) -> None:
    rows = [(key, offset, state.value, json.dumps(code)) for offset, (state, code) in answers.items()]
    if rows and keeper.writable:
        with suppress(DualprofError), connect(Path(keeper.database), patience_s=2) as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(_CACHE)
            connection.executemany("INSERT OR REPLACE INTO code VALUES (?, ?, ?, ?)", rows)
            connection.execute("COMMIT")
