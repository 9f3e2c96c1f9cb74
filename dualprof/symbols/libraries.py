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
_HEADERS = re.compile(
    r"^/usr/(local/)?(include|lib\w*)/|/include/(c\+\+|bits)/|/lib\w*/(gcc|clang)/|/site-packages/"
    # What package managers install, and what build systems download.
    r"|/(opt/spack|_deps|vcpkg_installed|\.conan2?|nix/store|\w*conda\w*/(envs/[^/]+/)?include)/"
    # Libraries that hold the directives of their users' loops, wherever they lie.
    r"|/(Kokkos\w*|AMReX|Cabana|Tpetra)_\w+\.(hpp|h|H|cpp)$|/include/(RAJA|camp|desul|thrust|boost|alpaka|xtensor)/"
    r"|/Eigen/(CXX11/)?src/|/armadillo_bits/"
)
_NAMESPACES = re.compile(r"(Kokkos\w*|RAJA|Eigen|thrust|arma|amrex|alpaka|boost|std|__gnu_\w+)::")
_INSTALLED = re.compile(r"^(/usr)?/lib\w*/|/(site|dist)-packages/|/(lib)?python[\d.]*\w?(\.so[\d.]*)?$")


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


def is_library_code(file: str | None, function: str | None) -> bool:
    """Without debug information, only the function's name can tell."""
    return is_library_header(file) if file else bool(_NAMESPACES.match(function or ""))


@cache
def is_installed(module: str) -> bool:
    """Whether it came with the system or with Python, even if it has lines."""
    return bool(_INSTALLED.search(module))
