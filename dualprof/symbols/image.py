"""An ELF file's identity, functions, code and imports."""

import os
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, Section
from elftools.elf.segments import NoteSegment

DEBUG_ROOT = Path("/usr/lib/debug")

# Tables are unpacked in bulk: parsing them an entry at a time takes seconds in a large library.
_SYMBOL = struct.Struct("<IBxHQQ")
_RELOCATION = struct.Struct("<Q4xI8x")
_STT_FUNC, _STT_FILE = 2, 4
_SHF_EXECINSTR = 4
_FORTRAN_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18", ".cuf")


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


def is_fortran(path: str, language: str | None = None) -> bool:
    """The suffix decides only where the language of the compilation unit is unknown."""
    return language == "fortran" if language else path.lower().endswith(_FORTRAN_SUFFIXES)


def build_id(elf: ELFFile) -> str | None:
    holders = (
        part for part in chain(elf.iter_sections(), elf.iter_segments()) if isinstance(part, NoteSection | NoteSegment)
    )
    notes = (note for holder in holders for note in holder.iter_notes())
    return next((str(note["n_desc"]) for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), None)


class Image:
    """A 64-bit little-endian module, with its separate debug file if it has one."""

    def __init__(self, elf: ELFFile, path: Path, files: ExitStack) -> None:
        self.machine: str = elf["e_machine"]
        self._elf = elf
        self._sections = list(elf.iter_sections())
        self._code = [section for section in self._sections if section["sh_flags"] & _SHF_EXECINSTR]
        self.debug = elf if _has_lines(elf) else _separate_debug_file(elf, path.resolve(), files)

    def function_at(self, address: int) -> Symbol | None:
        index = bisect_right(self._functions, address, key=lambda symbol: symbol.start) - 1
        if index >= 0 and address < self._functions[index].start + self._functions[index].size:
            return self._functions[index]
        return None

    def names_of(self, function: Symbol) -> list[str]:
        """There are several where the linker folded identical functions."""
        first, last = (bisect_left(self._functions, (function.start + step,)) for step in (0, 1))
        return [symbol.name for symbol in self._functions[first:last]]

    def function_named(self, name: str) -> Symbol | None:
        return next(iter(self._by_name.get(name, [])), None)

    def parts(self, function: Symbol) -> list[Symbol]:
        """The function's hot part, then its cold one. Static functions share names, so those stand alone."""
        name = function.name.removesuffix(".cold")
        hot, cold = self._by_name.get(name, []), self._by_name.get(f"{name}.cold", [])
        return hot + cold if len(hot) == len(cold) == 1 else [function]

    def neighbours(self, function: Symbol, reach: int) -> list[Symbol]:
        """The functions around one, nearest first."""
        centre = bisect_left(self._functions, function)
        indices = range(max(0, centre - reach), min(len(self._functions), centre + reach))
        return [self._functions[index] for index in sorted(indices, key=lambda index: abs(index - centre))[1:]]

    def code(self, address: int, size: int) -> bytes:
        section = self._code_section(address)
        if section is None:
            return b""
        skipped = address - section["sh_addr"]
        self._elf.stream.seek(section["sh_offset"] + skipped)
        return self._elf.stream.read(min(size, section["sh_size"] - skipped))

    def is_stub(self, address: int) -> bool:
        section = self._code_section(address)
        return section is not None and section.name.startswith(".plt")

    @cached_property
    def imports(self) -> dict[int, str]:
        """The symbol that the loader puts in each address slot."""
        names = [name for name, *_ in _symbols(self._elf, "SHT_DYNSYM")]
        tables = (section for section in self._sections if section["sh_type"] == "SHT_RELA" and section["sh_addr"])
        entries = (entry for table in tables for entry in _RELOCATION.iter_unpack(table.data()))
        return {slot: names[index] for slot, index in entries if index}

    @cached_property
    def has_fortran(self) -> bool:
        return any(
            name.startswith("_gfortran_") or (kind == _STT_FILE and is_fortran(name))
            for name, kind, *_ in self._symbol_table
        )

    def _code_section(self, address: int) -> Section | None:
        return next((part for part in self._code if 0 <= address - part["sh_addr"] < part["sh_size"]), None)

    @cached_property
    def _symbol_table(self) -> list[tuple[str, int, int, int]]:
        full = _symbols(self._elf, "SHT_SYMTAB") or (self.debug and _symbols(self.debug, "SHT_SYMTAB"))
        return full or _symbols(self._elf, "SHT_DYNSYM")

    @cached_property
    def _functions(self) -> list[Symbol]:
        table = self._symbol_table
        return sorted(Symbol(start, size, name) for name, kind, start, size in table if kind == _STT_FUNC and size)

    @cached_property
    def _by_name(self) -> dict[str, list[Symbol]]:
        index: dict[str, list[Symbol]] = {}
        for function in self._functions:
            index.setdefault(function.name, []).append(function)
        return index


def _symbols(elf: ELFFile, table_type: str) -> list[tuple[str, int, int, int]]:
    """The name, type, address and size of each entry; the size is 0 for what another module defines."""
    table = next(elf.iter_sections(table_type), None)
    if table is None:
        return []
    strings = elf.get_section(table["sh_link"]).data()
    return [
        (strings[name : strings.find(0, name)].decode(errors="replace"), info & 15, start, size if section else 0)
        for name, info, section, start, size in _SYMBOL.iter_unpack(table.data())
    ]


def has_debug_info(elf: ELFFile, path: Path) -> bool:
    with ExitStack() as files:
        return _has_lines(elf) or _separate_debug_file(elf, path.resolve(), files) is not None


def _has_lines(elf: ELFFile) -> bool:
    return elf.has_section(".debug_line") or elf.has_section(".zdebug_line")


def _separate_debug_file(elf: ELFFile, path: Path, files: ExitStack) -> ELFFile | None:
    identity, link = build_id(elf), elf.get_dwarf_link()
    for candidate in _debug_file_paths(path, identity, os.fsdecode(link.filename) if link else None):
        with suppress(Exception):  # A damaged candidate must not hide a good one.
            if candidate.is_file():
                debug = files.enter_context(ELFFile.load_from_path(str(candidate)))
                same = build_id(debug) == identity if identity else link and _crc(candidate) == link.checksum
                if same and _has_lines(debug):
                    return debug
    return None


def _crc(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _debug_file_paths(path: Path, identity: str | None, link: str | None) -> Iterator[Path]:
    if identity:
        yield DEBUG_ROOT / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    if link:
        for folder in (path.parent, path.parent / ".debug", DEBUG_ROOT / path.parent.relative_to("/")):
            yield folder / link
