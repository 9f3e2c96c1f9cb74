"""The functions, inlined ones too, and the lines that hold many addresses at once."""

import os
from collections.abc import Collection
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from dualprof.symbols.calls import CallGraph
from dualprof.symbols.debuginfo import DebugInfo
from dualprof.symbols.image import Image, is_fortran
from dualprof.symbols.names import is_outlined, is_template, user_function
from dualprof.symbols.places import Binary, State
from dualprof.symbols.resolver import state_of

_FORTRAN_MAINS = ("MAIN__", "_QQmain")
_DEEPEST_NESTING = 8


class Level(NamedTuple):
    """One function at an address. The line is the one that runs, or that calls the next level."""

    function: str  # empty if nothing names it
    file: str | None = None
    line: int | None = None
    is_body: bool = False  # the compiler split it off the function of this name
    is_template: bool = False


class Code(NamedTuple):
    levels: tuple[Level, ...] = ()  # outermost first
    calls: str = ""  # the imported function that the instruction calls


@cache
def _named(symbol: str, fortran: bool) -> tuple[str, bool, bool]:
    return user_function(symbol, fortran=fortran), is_outlined(symbol) or symbol in _FORTRAN_MAINS, is_template(symbol)


def level_of(symbol: str, file: str | None = None, line: int | None = None, *, fortran: bool = True) -> Level:
    function, *traits = _named(symbol, fortran)
    return Level(function, os.path.normpath(file) if file and line else None, line if file and line else None, *traits)


def symbolize(
    binary: Binary, offsets: Collection[int], *, calls: Collection[int] = (), with_lines: bool = True
) -> tuple[State, dict[int, Code]]:
    """Whatever the file holds, this raises nothing. `calls` are those offsets that are the last byte of a call."""
    if (state := state_of(binary)) != State.OK:
        return state, {}
    found: dict[int, Code] = {}
    with suppress(Exception), ExitStack() as resources:  # pyelftools raises errors of any type on a damaged file.
        path = Path(binary.path).absolute()
        reader = _Reader(resources.enter_context(ELFFile.load_from_path(str(path))), path, resources, with_lines)
        for offset in sorted(offsets):
            with suppress(Exception):
                found[offset] = Code(reader.levels(offset), reader.import_called(offset) if offset in calls else "")
    has_lines = any(level.line for code in found.values() for level in code.levels)
    return State.OK if has_lines or not with_lines else State.NO_DEBUG_INFO, found


class _Reader:
    def __init__(self, elf: ELFFile, path: Path, resources: ExitStack, with_lines: bool) -> None:
        self._image = Image(elf, path, resources)
        self._graph = CallGraph(self._image)
        self._debug = self._image.debug if with_lines else None
        self._base = next(elf.iter_segments("PT_LOAD"))["p_vaddr"]  # symbolic counts from here
        self._creators: dict[int, str] = {}

    def import_called(self, offset: int) -> str:
        edge = self._graph.call_before(offset + 1)
        return _named(edge.name, True)[0] if edge and not edge.target else ""

    def levels(self, offset: int, depth: int = 0) -> tuple[Level, ...]:
        levels = self._from_symbolic(offset) or self._from_pyelftools(offset)
        if not levels and (imported := self._graph.stub_around(offset)):
            return (Level(f"{_named(imported, False)[0]}@plt"),)
        if levels and levels[0].is_body and not levels[0].function and depth < _DEEPEST_NESTING:
            levels[0] = levels[0]._replace(function=self._creator(offset, depth))
        return tuple(self._with_program_name(level, offset) for level in levels)

    def _with_program_name(self, level: Level, offset: int) -> Level:
        """A Fortran main program and its regions have one symbol in every program; only the DWARF has their name."""
        if level.is_body and level.function == "main" and is_fortran(level.file or "") and self._dwarf:
            with suppress(Exception):
                return level._replace(function=self._dwarf.program_name(offset))
        return level

    def _from_symbolic(self, offset: int) -> list[Level]:
        rows = self._symbols.lookup(offset - self._base) if self._symbols else []
        if not any(row.line for row in rows) or not all(row.symbol and row.symbol != "<unknown>" for row in rows):
            return []
        return [level_of(row.symbol, row.full_path, row.line, fortran=row.lang == "unknown") for row in reversed(rows)]

    def _from_pyelftools(self, offset: int) -> list[Level]:
        """For what symbolic lacks: the lines of split DWARF, names that dwz moved away, and sizes of bare symbols."""
        symbol, rows, inlined = self._image.function_at(offset), [], []
        with suppress(Exception):  # The symbol table still names the function when the DWARF is damaged.
            if self._dwarf and (rows := self._dwarf.rows_at(offset)):
                inlined = self._dwarf.inlined_at(offset)
                self._dwarf.trim()
        if not symbol and not rows:
            return []
        fortran = is_fortran(rows[-1].file) if rows else self._image.has_fortran
        names = [symbol.name if symbol else "", *(call.function for call in inlined)]
        lines = [*(call.call or (None, None) for call in inlined), (rows[-1].file, rows[-1].line) if rows else ()]
        return [level_of(name, *at, fortran=fortran) for name, at in zip(names, lines, strict=True)]

    def _creator(self, offset: int, depth: int) -> str:
        """clang's task bodies are named after nobody: they belong to the function that creates them."""
        body = self._image.function_at(offset)
        if body and body.start not in self._creators:
            creator = self._graph.creator(body)
            names = [level.function for level in self.levels(creator, depth + 1)] if creator else []
            self._creators[body.start] = next(filter(None, reversed(names)), "")
        return self._creators[body.start] if body else ""

    @cached_property
    def _symbols(self) -> Any:
        with suppress(Exception):  # Then pyelftools does it all, slowly.
            if self._debug:
                from symbolic.debuginfo import Archive

                return next(Archive.open(os.fsencode(self._debug.stream.name)).iter_objects()).make_symcache()
        return None

    @cached_property
    def _dwarf(self) -> DebugInfo | None:
        with suppress(Exception):
            return DebugInfo(self._debug) if self._debug else None
        return None
