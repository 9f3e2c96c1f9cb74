"""Gives sites their source locations, and keeps those in the trace so that it can be read without the binaries."""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dualprof.errors import DualprofError
from dualprof.model import NOWHERE, Kind, Location, Notice, Site
from dualprof.model.format import AddressRole, Model, name_of
from dualprof.progress import track
from dualprof.store.database import connect, typed_columns
from dualprof.store.processes import rows_of
from dualprof.symbols import (
    ENDLESS_SINGLE,
    Address,
    Binary,
    Place,
    Role,
    State,
    is_fortran,
    kernel_name,
    resolve,
    user_function,
)
from dualprof.symbols.launches import resolve_launches
from dualprof.symbols.names import kokkos_label

_SITE_COLUMNS = "id kind model role module offset parent line t:name? t:file? t:function? t:callee? t:attributes?"
_CACHE_COLUMNS = "offset role t:callee t:state t:function? t:file? line? approximate"
_MAY_NOT_WAIT = "may_not_wait"  # a word in the cache's `state`, after the language
_FLANG_FILE = "FIRModule"  # what flang gives its runtime in place of the file's name
# Each warning's code, its cause for one module and for several, and the remedy.
_WHY_NO_LINES = {
    State.NO_DEBUG_INFO: ("no_debug_info", "has no debug information", "have no debug information", "compile with -g"),
    State.REBUILT: (
        "rebuilt",
        "was rebuilt after the run",
        "were rebuilt after the run",
        "read a trace once before rebuilding, and it keeps them",
    ),
    State.MISSING: ("missing_binary", "is gone", "are gone", "summarize once where the program is"),
}
_MOST_NAMED_MODULES = 3


class _Raw(NamedTuple):
    """A site as the recorder described it."""

    kind: int
    model: int
    role: int
    binary: Binary | None
    offset: int
    line: int
    name: str | None
    file: str | None
    function: str | None
    callee: str | None
    attributes: str | None
    symbol: str | None
    folder: str | None  # where the program ran

    def addresses(self) -> list[Address]:
        """A call to CUDA has those of its callers too, innermost first."""
        if self.model != Model.CUDA:
            return [self.address()]
        callers = map(int, re.findall(r"[0-9]{1,18}", str(_parse(self.attributes).get("callers", ""))))
        kernel = user_function(self.name, fortran=False) if self.name else None
        return [Address(offset, Role.LAUNCH, kernel) for offset in (self.offset, *callers)]

    def address(self) -> Address:
        role = Role(self.role) if self.role in tuple(Role) else Role.RETURN
        callee = None if self.role == AddressRole.INSIDE else self.callee
        call = _parse(self.attributes).get("call") if role == Role.ENTRY else None
        rough_line = self.line if self.file == _FLANG_FILE else 0
        return Address(self.offset, role, callee, rough_line, call if isinstance(call, int) else 0)


class Locations:
    def __init__(self, trace: Path | None, writable: bool) -> None:
        self._trace = trace
        self._writable = writable
        self._answers: dict[Binary, dict[Address, tuple[State, Place]]] = defaultdict(dict)
        self._sites: dict[tuple[_Raw, Location | None], Site] = {}
        self._files: set[str] = set()
        self._without_lines: dict[State, set[str]] = defaultdict(set)

    @property
    def notices(self) -> list[Notice]:
        return [why_no_lines(state, sorted(paths)) for state, paths in self._without_lines.items()]

    def read_sites(self, connection: sqlite3.Connection, rows: Sequence[int]) -> dict[int, dict[int, Site]]:
        """Each process's sites. All are resolved together, since ranks share their binaries."""
        described = {row: _read_raw(connection, row) for row in rows}
        wanted: dict[Binary, set[Address]] = defaultdict(set)
        for raw in {raw for sites in described.values() for _, _, raw in sites}:
            if raw.binary:
                wanted[raw.binary].update(raw.addresses())
        for binary in track(list(wanted), "Finding source lines"):
            self._resolve(binary, wanted[binary])
        self._files = {place.file for found in self._answers.values() for _, place in found.values() if place.file}
        return {row: self._locate_all(sites) for row, sites in described.items()}

    def _locate_all(self, described: list[tuple[int, int, _Raw]]) -> dict[int, Site]:
        sites: dict[int, Site] = {}
        for number, parent, raw in described:  # A parent has the smaller number.
            inherited = sites[parent].location if parent in sites else None
            if (raw, inherited) not in self._sites:
                location = inherited or self._locate(raw)
                attributes = _parse(raw.attributes)
                attributes.pop("call", None)  # An unrolled loop has several calls of one construct.
                attributes.pop("callers", None)
                if raw.kind == Kind.SINGLE and raw.callee == ENDLESS_SINGLE and not self._ends_in_barrier(raw):
                    attributes["timing"] = "none"
                name = kernel_name(raw.name) if raw.name and raw.model == Model.CUDA else raw.name
                name = kokkos_label(name) if name and (raw.callee or "").startswith("Kokkos::") else name
                site = Site(raw.kind, name_of(Model, raw.model), location, name, raw.callee, attributes)
                self._sites[raw, inherited] = site
            sites[number] = self._sites[raw, inherited]
        return sites

    def _ends_in_barrier(self, raw: _Raw) -> bool:
        place = self._answers[raw.binary][raw.address()][1] if raw.binary else None
        return bool(place and place.line and not place.may_not_wait)

    def _answer(self, binary: Binary, raw: _Raw) -> tuple[State, Place]:
        answers = [self._answers[binary][address] for address in raw.addresses()]
        return next((answer for answer in answers if answer[1].line), answers[0])

    def _locate(self, raw: _Raw) -> Location:
        language = self._answer(raw.binary, raw)[1].language if raw.binary else None
        may_be_fortran = not raw.file or raw.file == _FLANG_FILE or is_fortran(raw.file, language)
        given_function = user_function(raw.function, fortran=may_be_fortran) if raw.function else None
        if not raw.binary:
            file = self._whole_path(raw) if raw.file else None
            return Location(given_function, file, raw.line or None) if file or raw.function else NOWHERE
        state, place = self._answer(raw.binary, raw)
        if raw.file and raw.file != _FLANG_FILE and raw.line > 0 and state != State.REBUILT:
            # The compiler's own record of the directive.
            found = place.function if raw.role == AddressRole.RETURN else None
            file = self._whole_path(raw, place.file)
            return Location(_fuller_name(given_function, found), file, raw.line, language=language)
        if state in _WHY_NO_LINES:
            self._without_lines[state].add(shown(raw.binary.path))
        if place.line and raw.role != AddressRole.INSIDE:
            return Location(given_function or place.function, place.file, place.line, None, place.approximate, language)
        address = f"{os.path.basename(shown(raw.binary.path))}+{raw.offset:#x}"
        return Location(place.function or given_function or user_function(raw.symbol or "") or address, address=address)

    def _whole_path(self, raw: _Raw, from_debug_info: str | None = None) -> str:
        """Compilers and ranges name a file as it was typed. It stays so where nothing tells which folder is meant."""
        typed = raw.file or ""
        tail = os.path.normpath(typed)
        if os.path.isabs(tail):
            return tail
        while tail.startswith("../"):
            tail = tail[3:]
        if from_debug_info and from_debug_info.endswith(f"/{tail}"):
            return from_debug_info
        alike = [file for file in self._files if file.endswith(f"/{tail}")]
        beside = os.path.normpath(os.path.join(raw.folder or "", typed))
        return alike[0] if len(alike) == 1 else beside if not alike and os.path.isfile(beside) else typed

    def _resolve(self, binary: Binary, addresses: set[Address]) -> None:
        answers = self._answers[binary]
        answers.update(self._read_cache(key_of(binary)))
        # Debug information may have been installed since.
        missing = [address for address in addresses if address not in answers or answers[address][0] != State.OK]
        for resolver, is_launch in ((resolve, False), (resolve_launches, True)):
            if own := [address for address in missing if (address.role == Role.LAUNCH) == is_launch]:
                self._keep(binary, own, *resolver(binary, own))

    def _keep(self, binary: Binary, missing: Sequence[Address], state: State, places: Sequence[Place]) -> None:
        key, answers = key_of(binary), self._answers[binary]
        fresh = {address: (state, place) for address, place in zip(missing, places, strict=True)}
        if state in (State.OK, State.NO_DEBUG_INFO):
            self._write_cache(
                key, {address: found for address, found in fresh.items() if answers.get(address) != found}
            )
            answers.update(fresh)
        else:
            answers.update({address: found for address, found in fresh.items() if address not in answers})

    def _read_cache(self, key: str) -> dict[Address, tuple[State, Place]]:
        rows = []
        if self._trace:
            with suppress(DualprofError), connect(self._trace) as connection:
                query = f"SELECT {typed_columns(_CACHE_COLUMNS)} FROM locations WHERE binary = ?"
                rows = connection.execute(query, (key,)).fetchall()
        cached = {}
        for offset, role, callee, state, function, file, line, approximate in rows:
            with suppress(ValueError):
                state, *more = state.split(" ")
                language = next((word for word in more if word != _MAY_NOT_WAIT), None)
                place = Place(function, file, line, bool(approximate), language, _MAY_NOT_WAIT in more)
                callee, _, call = callee.partition(" ")
                cached[Address(offset, Role(role), callee or None, call=int(call or 0))] = (State(state), place)
        return cached

    def _write_cache(self, key: str, answers: dict[Address, tuple[State, Place]]) -> None:
        rows = [
            (key, at.offset, int(at.role), _cached_callee(at), words, to.function, to.file, to.line, to.approximate)
            for at, (state, to) in answers.items()
            if (words := " ".join(filter(None, (state.value, to.language, _MAY_NOT_WAIT * to.may_not_wait))))
        ]
        if rows and self._trace and self._writable:
            with suppress(DualprofError, UnicodeError), connect(self._trace, patience_s=2) as connection:
                connection.execute("BEGIN IMMEDIATE")
                connection.executemany("INSERT OR REPLACE INTO locations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
                connection.execute("COMMIT")


def _cached_callee(address: Address) -> str:
    """The call is part of the cache's key too."""
    return (address.callee or "") + (f" {address.call}" if address.call else "")


def key_of(binary: Binary) -> str:
    return binary.build_id or f"{shown(binary.path)}:{binary.size}:{binary.mtime_ns}"


def read_binaries(connection: sqlite3.Connection, row: int) -> dict[int, Binary]:
    modules = rows_of(connection, "modules", row, "id p:path t:build_id? size mtime_ns")
    return {number: Binary(os.fsdecode(path), *identity) for number, path, *identity in modules}


def _read_raw(connection: sqlite3.Connection, row: int) -> list[tuple[int, int, _Raw]]:
    binaries = read_binaries(connection, row)
    facts = dict(rows_of(connection, "facts", row, "t:key t:value"))
    sites = []
    for number, kind, model, role, module, offset, parent, *rest in rows_of(connection, "sites", row, _SITE_COLUMNS):
        described = [kind, model, role, binaries.get(module), offset, *rest]
        sites.append((number, parent, _Raw._make([*described, facts.get(f"symbol.{number}"), facts.get("folder")])))
    return sites


def why_no_lines(state: State, paths: list[str]) -> Notice:
    code, of_one, of_several, remedy = _WHY_NO_LINES[state]
    names = ", ".join(map(os.path.basename, paths[:_MOST_NAMED_MODULES]))
    more = ", ..." if len(paths) > _MOST_NAMED_MODULES else ""
    cause = f"{paths[0]} {of_one}" if len(paths) == 1 else f"{len(paths)} modules ({names}{more}) {of_several}"
    return Notice(code, f"{cause}, so lines are unknown; {remedy}")


def shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _fuller_name(given: str | None, from_debug_info: str | None) -> str | None:
    """clang gives a lambda the name of the function around it, or spells it in a way of its own."""
    if given and from_debug_info and "(" not in given and not from_debug_info.startswith(f"{given}::"):
        return given
    return from_debug_info or given


def _parse(attributes: str | None) -> dict[str, int | str]:
    with suppress(ValueError, AttributeError, RecursionError):
        return {key: value for key, value in json.loads(attributes or "{}").items() if isinstance(value, int | str)}
    return {}
