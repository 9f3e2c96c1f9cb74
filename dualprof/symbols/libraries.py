"""Whose code a module, a function or a header is, going by its name."""

import os
import re
from enum import Enum, auto
from functools import cache


class Party(Enum):
    PROGRAM = auto()  # or any library that is none of the following
    LANGUAGE = auto()  # a language's standard library
    RUNTIME = auto()  # OpenMP's, OpenACC's or a device's
    MPI = auto()
    PROFILER = auto()


_MODULES = {
    Party.LANGUAGE: r"lib(c|m|mvec|pthread|rt|dl|gcc_s|atomic|stdc\+\+|c\+\+|c\+\+abi|gfortran|quadmath|flang_rt\w*"
    r"|FortranRuntime|ifcore\w*|imf|svml|irc|intlc|nvf|nvc|nvcpumath|jemalloc|tcmalloc\w*|mimalloc)[.-]",
    Party.RUNTIME: r"lib(cuda|cudart|cupti|nvidia-\w+|amdhip64|hsa-runtime64|ze_\w+)[.-]",
    Party.MPI: r"lib(mpi|mpich|mpifort|mpichfort|mpicxx|mpi_\w+|open-pal|open-rte|pmix|pmi2?|uc[pts]|fabric|psm2)[.-]"
    r"|mca_\w+\.so",
}
# Those of a library that is linked into the program.
_FUNCTIONS = {
    Party.RUNTIME: r"GOMP_|GOACC_|gomp_|goacc_|_*kmpc?_|__ompt_|__tgt_|kmp_\w+::",
    Party.MPI: r"P?MPI_[A-Z][a-z]",
    Party.LANGUAGE: r"_gfortran|_Fortran[Aa]|Fortran::(runtime|decimal)::|for_(write|read|open|close)",
}
_HEADERS = re.compile(r"^/usr/(local/)?(include|lib\w*)/|/include/(c\+\+|bits)/|/lib\w*/(gcc|clang)/|/site-packages/")


@cache
def party_of_module(path: str) -> Party:
    name = os.path.basename(path)
    return next((party for party, pattern in _MODULES.items() if re.match(pattern, name)), Party.PROGRAM)


@cache
def party_of_function(name: str) -> Party:
    return next((party for party, pattern in _FUNCTIONS.items() if re.match(pattern, name)), Party.PROGRAM)


@cache
def is_library_header(file: str) -> bool:
    return bool(_HEADERS.search(file))
