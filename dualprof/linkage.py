"""The libraries that a program would load, and the parallel runtimes' symbols in them, read without running it."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import frozen
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from dualprof import capabilities
from dualprof.errors import DualprofError
from dualprof.symbols.image import has_debug_info

CONSTRUCT_PREFIXES = ("GOMP_", "GOACC_", "__kmpc_", "__tgt_", "__pgi_uacc_")
MPI_PREFIXES = ("MPI_", "PMPI_", "mpi_")
# In the order in which csrc/mpi/library.c tries them.
MPI_MARKS = {"ompi_mpi_comm_world": "open-mpi", "MPIR_Dup_fn": "mpich", "PMPI_Abi_get_version": "standard-mpi"}
_RUNTIME_PREFIXES = (*CONSTRUCT_PREFIXES, *MPI_PREFIXES, *MPI_MARKS, "ompt_start_tool", "dualprof_owner")
_LIBGOMP_MESSAGE = b"\nlibgomp: "
_DEFAULT_FOLDERS = (Path("/lib64"), Path("/usr/lib64"), Path("/lib"), Path("/usr/lib"))


@frozen
class Module:
    """One ELF file. The symbol sets hold only the names of OpenMP, OpenACC and MPI."""

    path: Path
    machine: str
    static: bool
    needed: tuple[str, ...]
    rpath: tuple[Path, ...]
    runpath: tuple[Path, ...]
    imports: frozenset[str]
    exports: frozenset[str]
    contains_libgomp: bool
    names_pmpi: bool  # in its full symbol table
    uses_gprof: bool
    has_debug_info: bool


@frozen
class Linkage:
    modules: tuple[Module, ...]
    """The program, then its libraries in the order in which the loader searches them for a symbol."""
    missing: tuple[str, ...]


def read_module(path: Path) -> Module:
    try:
        with path.open("rb") as file:
            return _describe(path, ELFFile(file))
    except OSError as error:
        raise DualprofError(f"cannot read {path}: {error.strerror}; check the file and its permissions") from error
    except (ELFError, ValueError, OverflowError) as error:
        raise DualprofError(f"{path} is not a whole ELF program ({error}); name a compiled program") from error


def read_linkage(path: Path) -> Linkage:
    """Follow the preloaded and needed libraries breadth first, by the dynamic loader's rules."""
    program = read_module(path)
    preloaded = [] if program.static else os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    modules = {path.resolve(): program}
    found: dict[str, bool] = {}
    pending: deque[tuple[Module, tuple[Path, ...]]] = deque([(program, program.rpath)])
    while pending:
        module, inherited_rpath = pending.popleft()
        for name in (*(preloaded if module is program else ()), *module.needed):
            if name in found:
                continue
            library = _first_loadable(_candidates(name, module, inherited_rpath), program.machine)
            found[name] = library is not None
            if library and modules.setdefault(library.path.resolve(), library) is library:
                pending.append((library, library.rpath + inherited_rpath))
    return Linkage(tuple(modules.values()), tuple(name for name in found if not found[name]))


def _candidates(name: str, module: Module, inherited_rpath: tuple[Path, ...]) -> list[Path]:
    if "/" in name:
        return [Path(name)]
    folders = [*(() if module.runpath else inherited_rpath), *capabilities.loader_path(), *module.runpath]
    cached = capabilities.loader_cache().get(name, ())
    return [*(folder / name for folder in folders), *cached, *(folder / name for folder in _DEFAULT_FOLDERS)]


def _first_loadable(candidates: list[Path], machine: str) -> Module | None:
    for path in filter(os.path.isfile, candidates):
        try:
            module = read_module(path)
        except DualprofError:
            continue
        if module.machine == machine:
            return module
    return None


def _describe(path: Path, elf: Any) -> Module:
    if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
        raise DualprofError(f"{path} is an object or core file, not a program; name the linked program")
    tags = [tag for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()]
    needed = tuple(tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED")
    is_program = elf["e_type"] == "ET_EXEC" or any(_marks_pie(tag) for tag in tags)
    runpath = _folders(path, is_program, [tag.runpath for tag in tags if tag["d_tag"] == "DT_RUNPATH"])
    rpath = _folders(path, is_program, [tag.rpath for tag in tags if tag["d_tag"] == "DT_RPATH"])
    symbols = list(_runtime_symbols(elf))
    constants = elf.get_section_by_name(".rodata")
    return Module(
        path=path,
        machine=elf.get_machine_arch(),
        static=is_program and not any(elf.iter_segments("PT_INTERP")),
        needed=needed,
        rpath=() if runpath else rpath,
        runpath=runpath,
        imports=frozenset(symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"),
        exports=frozenset(symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"),
        # A message of libgomp's survives stripping, which its symbols in a static link do not.
        contains_libgomp=constants is not None and _LIBGOMP_MESSAGE in constants.data(),
        names_pmpi=any(b"PMPI_Comm_rank\0" in table.stringtable.data() for table in elf.iter_sections("SHT_SYMTAB")),
        uses_gprof=any(b"\0__monstartup\0" in table.stringtable.data() for table in elf.iter_sections("SHT_DYNSYM")),
        has_debug_info=has_debug_info(elf, path),
    )


def _marks_pie(tag: Any) -> bool:
    df_1_pie = 0x08000000
    return bool(tag["d_tag"] == "DT_FLAGS_1" and tag["d_val"] & df_1_pie)


def _folders(path: Path, is_program: bool, lists: list[str]) -> tuple[Path, ...]:
    # The loader follows links to find a program's origin, but not a library's.
    origin = str((path.resolve() if is_program else path).parent)
    entries = [entry for joined in lists for entry in joined.split(":") if entry]
    return tuple(Path(re.sub(r"\$ORIGIN\b|\$\{ORIGIN\}", lambda _: origin, entry)) for entry in entries)


def _runtime_symbols(elf: Any) -> Iterator[Any]:
    for table in elf.iter_sections("SHT_DYNSYM"):
        names = table.stringtable.data()
        # Decoding every symbol of every library would take seconds.
        if any(prefix.encode() in names for prefix in _RUNTIME_PREFIXES):
            yield from (symbol for symbol in table.iter_symbols() if symbol.name.startswith(_RUNTIME_PREFIXES))
