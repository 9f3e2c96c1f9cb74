"""What can be recorded on this machine and for one program, and why not. The program is read, never run."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import frozen

from dualprof import capabilities
from dualprof.coverage import COVERAGE, Coverage
from dualprof.errors import DualprofError
from dualprof.linkage import CONSTRUCT_PREFIXES, MPI_MARKS, MPI_PREFIXES, Linkage, Module, read_linkage, read_module


@frozen
class Runtime:
    kind: str
    path: str
    coverage: Coverage


@frozen
class Problem:
    code: str
    message: str


@frozen
class Client:
    """The program or a library of it that holds OpenMP or OpenACC constructs, or MPI calls."""

    path: str
    debug_info: bool


@frozen
class Program:
    path: str
    interpreter: str | None
    debug_info: bool | None
    """None for a script."""
    clients: tuple[Client, ...]


@frozen
class Machine:
    clock: str
    compilers: tuple[str, ...]
    offload: tuple[str, ...]
    mpirun: str | None
    gpus: tuple[capabilities.Gpu, ...]


@frozen
class Diagnosis:
    machine: Machine
    program: Program | None
    runtimes: tuple[Runtime, ...]
    """The program's runtimes, or the installed ones when no program was named."""
    problems: tuple[Problem, ...]


def diagnose(program: str | None) -> Diagnosis:
    """Examine this machine and, if one is named, a program: a path, or a name on PATH."""
    if program is None:
        return Diagnosis(_machine(), None, tuple(_installed_runtimes()), ())
    path = _locate(program)
    interpreter = _interpreter(path)
    linkage = read_linkage(interpreter or path)
    mpi = _mpi_library(linkage)
    runtimes = (*_runtimes_in_use(linkage), *([_mpi_runtime(mpi)] if mpi else ()))
    clients = tuple(
        Client(str(module.path), module.has_debug_info)
        for module in linkage.modules
        if _is_client(module) or (mpi and _calls_mpi(module))
    )
    if interpreter:
        described = Program(str(path), str(interpreter), None, clients)
    else:
        described = Program(str(path), None, linkage.modules[0].has_debug_info, clients)
    problems = [*_loading_problems(linkage), *_runtime_problems(linkage), *_setting_problems(runtimes)]
    if not runtimes and not problems:
        problems.append(_no_runtime(described))
    problems += [
        Problem("no_debug_info", f"{client.path} has no debug information, so no source lines: compile it with -g")
        for client in clients
        if not client.debug_info
    ]
    return Diagnosis(_machine(), described, runtimes, tuple(problems))


def _machine() -> Machine:
    drivers = ("gcc", "g++", "gfortran", "clang", "clang++", "flang")
    offload = {"clang-offload": "clang to the host device", "gcc-nvptx": "GCC to NVIDIA GPUs"}
    mpirun = capabilities.find_program("mpirun")
    return Machine(
        clock="cycle counter" if capabilities.has_cycle_counter() else "CLOCK_MONOTONIC",
        compilers=tuple(str(path) for path in map(capabilities.find_compiler, drivers) if path),
        offload=tuple(text for name, text in offload.items() if capabilities.has(name)),
        mpirun=str(mpirun) if mpirun else None,
        gpus=capabilities.find_gpus(),
    )


def _locate(program: str) -> Path:
    path = Path(shutil.which(program) or os.path.expanduser(program))
    if not program or not os.path.exists(path):
        raise DualprofError(f"no program {program!r} here or on PATH; give its path, without its arguments")
    if not path.is_file():
        raise DualprofError(f"{path} is not a regular file; name the program itself")
    return path.absolute()


def _interpreter(path: Path) -> Path | None:
    """The program that runs `path`, if that is a script."""
    try:
        with path.open("rb") as file:
            first_line = file.readline(256)
    except OSError as error:
        raise DualprofError(f"cannot read {path}: {error.strerror}; check its permissions") from error
    words = os.fsdecode(first_line[2:]).split() if first_line.startswith(b"#!") else []
    if not words:
        return None
    if Path(words[0]).name == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word] or words
    interpreter = capabilities.find_program(words[0])
    if interpreter is None:
        raise DualprofError(f"{path} is a script for {words[0]!r}, which is missing; install it or mend the #! line")
    return interpreter


def _any_named(symbols: Iterable[str], prefixes: str | tuple[str, ...]) -> bool:
    return any(symbol.startswith(prefixes) for symbol in symbols)


def _is_client(module: Module) -> bool:
    return _any_named(module.imports, CONSTRUCT_PREFIXES) and not _any_named(module.exports, CONSTRUCT_PREFIXES)


def _calls_mpi(module: Module) -> bool:
    """MPI's own bindings for Fortran and C++ do too."""
    return _any_named(module.imports, MPI_PREFIXES) and not module.path.name.startswith("libmpi")


def _mpi_library(linkage: Linkage) -> Module | None:
    marks = {"PMPI_Type_size", "PMPI_Group_translate_ranks"}
    return next((module for module in linkage.modules[1:] if marks <= module.exports), None)


def _mpi_runtime(library: Module) -> Runtime:
    kind = next((kind for mark, kind in MPI_MARKS.items() if mark in library.exports), "unknown-mpi")
    return Runtime(kind, str(library.path), COVERAGE[kind])


def _kinds(module: Module) -> dict[str, str]:
    """The kinds of runtime that a module is, each with the prefix of the calls it serves. Names prove nothing."""
    if "__kmpc_fork_call" in module.exports:
        if "ompt_start_tool" in module.exports | module.imports:
            return {"ompt": "__kmpc_", "gcc-on-ompt": "GOMP_"}
        return {"no-ompt": "__kmpc_"}
    if "GOMP_barrier" in module.exports:
        return {"libgomp": "GOMP_", "libgomp-openacc": "GOACC_"}
    if "__tgt_register_lib" in module.exports:
        return {"libomptarget": "__tgt_"}
    return {"nvidia-openacc": "__pgi_uacc_"} if _any_named(module.exports, "__pgi_uacc_") else {}


def _installed_runtimes() -> Iterator[Runtime]:
    paths = filter(None, map(capabilities.find_library, ("libgomp", "libomp", "libiomp5", "libomptarget")))
    distinct = {path.resolve(): path for path in reversed(list(paths))}
    for path in sorted(distinct.values(), key=lambda path: path.name):
        for kind in _kinds(read_module(path)):
            if kind != "gcc-on-ompt":
                yield Runtime(kind, str(path), COVERAGE[kind])
    libraries = filter(None, map(capabilities.find_library, ("libmpi", "libmpich", "libmpi_abi")))
    yield from map(_mpi_runtime, map(read_module, {path.resolve(): path for path in libraries}.values()))


def _runtimes_in_use(linkage: Linkage) -> Iterator[Runtime]:
    # Registering offload code is no construct: GCC adds that call to programs of either model.
    calls = {name for module in linkage.modules if _is_client(module) for name in module.imports}
    calls = {name for name in calls if not name.startswith("GOMP_offload_")}
    for module in linkage.modules:
        served = calls & module.exports
        calls -= served
        for kind, prefix in _kinds(module).items():
            if _any_named(served, prefix):
                yield Runtime(kind, str(module.path), COVERAGE[kind])


def _loading_problems(linkage: Linkage) -> Iterator[Problem]:
    program = linkage.modules[0]
    if program.static:
        yield Problem(
            "static_program",
            f"{program.path} is statically linked, so the recorder cannot be loaded into it: link it without -static",
        )
    if program.machine != read_module(Path(sys.executable)).machine:
        yield Problem(
            "other_architecture", f"{program.path} is built for {program.machine}: install and run dualprof there"
        )
    if program.path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID):
        yield Problem(
            "setuid",
            f"{program.path} is set-user-ID or set-group-ID, so the loader may refuse the recorder: run a plain copy",
        )
    if program.uses_gprof:
        yield Problem(
            "gprof",
            f"{program.path} is built with -pg, which hides GCC's constructs in libraries' constructors and in "
            "libraries that it loads later: link it without -pg",
        )
    for name in linkage.missing:
        yield Problem(
            "missing_library", f"{name} is needed but not found: load its module or add its folder to LD_LIBRARY_PATH"
        )


def _runtime_problems(linkage: Linkage) -> Iterator[Problem]:
    program = linkage.modules[0]
    if program.names_pmpi and not _any_named(program.imports, MPI_PREFIXES) and not _mpi_library(linkage):
        yield Problem(
            "static_mpi",
            f"MPI is linked statically into {program.path}, so its calls count as the program's own time: link with "
            "the shared library",
        )
    for module in linkage.modules:
        if "dualprof_owner" in module.exports:
            continue
        is_shared_runtime = _kinds(module) and module is not linkage.modules[0]
        if module.contains_libgomp and not module.static and not is_shared_runtime:
            yield Problem(
                "static_runtime",
                f"libgomp is linked statically into {module.path}, so its OpenMP constructs cannot be recorded: "
                "link with the shared libgomp.so.1",
            )
        if "ompt_start_tool" in module.exports and not _kinds(module):
            yield Problem(
                "own_tool",
                f"{module.path} has an OMPT tool of its own, and a runtime takes one tool: "
                "build without it to record OpenMP through OMPT",
            )


def _setting_problems(runtimes: Iterable[Runtime]) -> Iterator[Problem]:
    if not any(runtime.kind in ("ompt", "gcc-on-ompt") for runtime in runtimes):
        return
    if os.environ.get("OMP_TOOL", "").lower() == "disabled":
        yield Problem("tools_disabled", "OMP_TOOL=disabled keeps the runtime from starting the recorder: unset it")
    first_tool = os.environ.get("OMP_TOOL_LIBRARIES", "").split(":")[0]
    if first_tool and not Path(first_tool).name.startswith("libdualprof"):
        yield Problem("own_tool", f"OMP_TOOL_LIBRARIES names {first_tool}, and a runtime takes one tool: unset it")


def _no_runtime(program: Program) -> Problem:
    subject = "is a script whose interpreter calls" if program.interpreter else "and its libraries call"
    return Problem(
        "no_runtime",
        f"{program.path} {subject} no OpenMP or OpenACC runtime, and no MPI. Libraries that it loads later and "
        "programs that it starts are still recorded: name one of those to examine it. Otherwise compile with -fopenmp "
        "or -fopenacc",
    )
