"""Finds the unit, line rows and function DIEs of an address, reading no more DWARF than that takes."""

import inspect
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, cast

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.dwarfinfo import DWARFInfo
from elftools.elf.elffile import ELFFile

from dualprof.symbols import dies
from dualprof.symbols.lines import LineTable, Row
from dualprof.symbols.names import source_name
from dualprof.symbols.survey import Survey

_SECTIONS = tuple(inspect.signature(DWARFInfo).parameters)
_UNITS_KEPT = 4
_SURVEY_SPEEDUP = 20
_LEAST_SURVEYED_BYTES = 200_000


class SourceLine(NamedTuple):
    file: str
    line: int


class Inlined(NamedTuple):
    function: str
    start: SourceLine | None
    call: SourceLine | None


class DebugInfo:
    def __init__(self, elf: ELFFile) -> None:
        self._dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        with suppress(Exception):  # Without dwz's shared file, only what was moved there is lost.
            self._dwarf.supplementary_dwarfinfo = elf.get_supplementary_dwarfinfo(self._dwarf)
        self._tables: dict[int, LineTable] = {}
        self._functions: dict[int, _FunctionSearch] = {}
        self.survey: Survey | None = None

    def is_worth_surveying(self, addresses: Iterable[int]) -> bool:
        units = {unit.cu_offset: unit.size for unit in map(self._unit_at, addresses) if unit}
        everything = self._dwarf.debug_info_sec.size if self._dwarf.debug_info_sec else 0
        return sum(units.values()) > max(_LEAST_SURVEYED_BYTES, everything // _SURVEY_SPEEDUP)

    def trim(self) -> None:
        """Bounds memory: pyelftools keeps all that it has parsed, at a hundred times the size in the file."""
        if len(self._tables) + len(self._functions) > 2 * _UNITS_KEPT:
            self._dwarf = _fresh(self._dwarf)
            self._tables.clear()
            self._functions.clear()

    def covers(self, address: int) -> bool:
        return self._unit_at(address) is not None

    def rows_at(self, address: int) -> list[Row]:
        unit = self._unit_at(address)
        if unit is None:
            return []
        if self.survey and (rows := self.survey.rows_at(address)):
            rows = self.survey.with_paths(rows, address) or self._table(unit).with_paths(rows)
            return rows or self._table(unit).rows_at(address)
        return self._table(unit).rows_at(address)

    def inlined_function(self, address: int) -> str:
        """The innermost inlined function that holds the address; empty if there is none."""
        if self.survey and (name := self.survey.inlined_function(address)) is not None:
            return name
        return next((call.function for call in reversed(self.inlined_at(address)) if call.function), "")

    def inlined_at(self, address: int) -> list[Inlined]:
        """The inlined calls that hold the address, outermost first."""
        if self.survey and self.survey.inlined_function(address) == "":
            return []
        function = self._function_at(address)
        calls = dies.inlined_at(function, address) if function else []
        return [Inlined(dies.function_name(die), self._line(die, "decl"), self._line(die, "call")) for die in calls]

    def language(self, address: int) -> str | None:
        unit = self._unit_at(address)
        die = unit.get_top_DIE() if unit else None
        # A unit that link-time optimization made mixes languages.
        if die and "GIMPLE" in dies.text(die, "DW_AT_producer") and (function := self._function_at(address)):
            die = [function, *dies.inlined_at(function, address)][-1]
        return dies.language(die) if die else None

    def program_name(self, address: int) -> str:
        """Of the Fortran main program in the address's unit; `main` if it has none."""
        function = self._function_at(address)
        return source_name(dies.program_name(function) if function else "", fortran=False) or "main"

    def _line(self, die: DIE, which: str) -> SourceLine | None:
        file, line = f"DW_AT_{which}_file", f"DW_AT_{which}_line"
        chain = dies.origins(die)
        with_file = next((source for source in chain if file in source.attributes), None)
        with_line = next((source for source in chain if line in source.attributes), None)
        if not with_file or not with_line:
            return None
        path = self._table(cast(CompileUnit, with_file.cu)).path(with_file.attributes[file].value)
        return SourceLine(path, with_line.attributes[line].value)

    def _table(self, unit: CompileUnit) -> LineTable:
        if unit.cu_offset not in self._tables:
            self._tables[unit.cu_offset] = LineTable(unit)
        return self._tables[unit.cu_offset]

    def _function_at(self, address: int) -> DIE | None:
        unit = self._unit_at(address)
        if unit is None:
            return None
        if unit.cu_offset not in self._functions:
            self._functions[unit.cu_offset] = _FunctionSearch(unit)
        return self._functions[unit.cu_offset].at(address)

    def _unit_at(self, address: int) -> CompileUnit | None:
        offset = _find(self._listed_units, address)
        if offset is None:
            offset = _find(self._unlisted_units, address)
        return None if offset is None else self._dwarf.get_CU_at(offset)

    @cached_property
    def _listed_units(self) -> list[tuple[int, int, int]]:
        table = self._dwarf.get_aranges()
        entries = [entry for entry in table.entries if entry.begin_addr and entry.length] if table else []
        return sorted((entry.begin_addr, entry.begin_addr + entry.length, entry.info_offset) for entry in entries)

    @cached_property
    def _unlisted_units(self) -> list[tuple[int, int, int]]:
        """clang leaves its units out of .debug_aranges."""
        listed = {offset for *_, offset in self._listed_units}
        spans = []
        for offset in [unit.cu_offset for unit in _fresh(self._dwarf).iter_CUs()]:
            if offset not in listed:
                with suppress(Exception):  # One unreadable unit must not hide the rest.
                    top = _fresh(self._dwarf).get_CU_at(offset).get_top_DIE()
                    spans += [(span.start, span.stop, offset) for span in dies.ranges(top)]
        return sorted(spans)


def _fresh(dwarf: DWARFInfo) -> DWARFInfo:
    """A reader of the same sections that has parsed nothing yet."""
    copy = DWARFInfo(**{name: getattr(dwarf, name) for name in _SECTIONS})
    copy.supplementary_dwarfinfo = dwarf.supplementary_dwarfinfo
    return copy


def _find(spans: list[tuple[int, int, int]], address: int) -> int | None:
    index = bisect_right(spans, address, key=lambda span: span[0]) - 1
    return spans[index][2] if index >= 0 and address < spans[index][1] else None


class _FunctionSearch:
    """Walks a unit only as far as the questions so far have needed."""

    def __init__(self, unit: CompileUnit) -> None:
        self._unseen: Iterator[DIE] = dies.subprograms(unit)
        self._seen: list[tuple[range, DIE]] = []

    def at(self, address: int) -> DIE | None:
        for span, die in self._seen:
            if address in span:
                return die
        for die in self._unseen:
            spans = dies.ranges(die)
            self._seen += [(span, die) for span in spans]
            if any(address in span for span in spans):
                return die
        return None
