"""Symbol names as the user wrote them."""

import re
from functools import cache
from typing import Any

LAMBDA = "{lambda}"

_OFFLOAD_ENTRY = re.compile(r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l\d+(?:_\d+)?(?:_debug__|_omp_outlined\w*)*")
_MODULE_PREFIX = re.compile(r"^__[a-z][\w.$]*_MOD_")
# Device code spells the dots of a suffix as dollars; clang's lambdas (`$_0`) are not suffixes.
_SUFFIX = re.compile(r"(?:\.|@|\$(?:\d+|_omp_fn|_omp_cpyfn|constprop|isra|part|lto_priv)\b).*", re.DOTALL)
_NAMELESS_BODY = re.compile(r"_*omp_outlined\w*")
_FORTRAN_EXTERNAL = re.compile(r"[a-z]\w*_")
_FLANG_PROCEDURE = re.compile(r"_Q(?:[MSF][a-z0-9_]*)*P([a-z]\w*)")
_OPERATOR = re.compile(r'\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|"" \w+|[-+*/%^&|~!=,]+| [^(<]+)')
_MANGLED_TYPE = re.compile(r"(Z+N?K?L?|N)?[1-9]\d*[A-Za-z_][\w$]{2,}")
_CLOSURE = re.compile(r"\{lambda[^}]*\}|\$_\d+|'lambda\d*'")


def user_function(symbol: str, *, fortran: bool = True) -> str:
    """The source name of a symbol or kernel; empty for a compiler's helper that names no function."""
    name = source_name(symbol, fortran=fortran)
    return without_signature(name) if "<" in name else name


def source_name(symbol: str, *, fortran: bool) -> str:
    """`fortran` says whether a trailing underscore can be the compiler's."""
    name, in_module = _MODULE_PREFIX.subn("", symbol)
    name = _SUFFIX.sub("", name)
    if entry := _OFFLOAD_ENTRY.fullmatch(name):
        name = entry[1]
    if name.startswith("_Z"):
        return without_signature(_demangle(name))
    if _NAMELESS_BODY.fullmatch(name):
        return ""
    if procedure := _FLANG_PROCEDURE.fullmatch(name):
        return procedure[1]
    if name in ("MAIN__", "_QQmain"):
        return "main"
    if fortran and not in_module and _FORTRAN_EXTERNAL.fullmatch(name) and name.islower():
        return name[:-1]
    return name


def kernel_name(symbol: str) -> str:
    """A CUDA kernel's name without its parameters. Template arguments stay, since they tell kernels apart."""
    if not symbol.startswith("_Z"):
        return symbol
    name, depth = _demangle(symbol).removeprefix("void "), 0
    for index in reversed(range(len(name)) if name.endswith(")") else ()):
        depth += (name[index] == ")") - (name[index] == "(")
        if not depth:
            return name[:index]
    return name


def kokkos_label(label: str) -> str:
    """A kernel without one is named after the types of its functor and tag, which older versions leave mangled."""
    return "/".join(_demangle(part) if _MANGLED_TYPE.fullmatch(part) else part for part in label.split("/"))


def is_template(symbol: str) -> bool:
    """Whether it names an instantiation, or a member of one."""
    name = _demangle(_SUFFIX.sub("", symbol)) if symbol.startswith("_Z") else symbol
    return "<" in _OPERATOR.sub("", name.replace("(anonymous namespace)", "")).partition("(")[0]


def is_outlined(symbol: str) -> bool:
    """Whether the symbol is a construct's body, which the compiler moved out of the user's function."""
    return any(
        mark in symbol for mark in ("._omp_fn.", "..omp_par", "omp_outlined", ".omp_task_entry.", "__omp_offloading_")
    )


def without_signature(declaration: str) -> str:
    """A C++ name without its return type, parameters and template arguments, which compilers spell differently."""
    operators: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        operators.append(match[0])
        return f"@{len(operators) - 1}@"

    text = _OPERATOR.sub(set_aside, declaration.replace("(anonymous namespace)::", ""))
    for innermost in (r"\([^()]*\)", r"<[^<>]*>", r"\[abi:\w+\]| (?:const|volatile|&&?)(?=$|::| [cv&])"):
        count = 1
        while count:
            text, count = re.subn(innermost, "", text)
    words = _CLOSURE.sub(LAMBDA, text).replace(" ::", "::").split()
    if not words:
        return declaration
    name = re.sub(r"@(\d+)@", lambda match: operators[int(match[1])], words[-1])
    return name.replace(f"{LAMBDA}::operator()", LAMBDA)


def _demangle(name: str) -> str:
    ffi, library = _cxx_runtime()
    text = getattr(library, "__cxa_demangle")(name.encode(errors="replace"), ffi.NULL, ffi.NULL, ffi.NULL)
    return str(ffi.string(ffi.gc(text, library.free)).decode(errors="replace")) if text else name


@cache
def _cxx_runtime() -> tuple[Any, Any]:
    from cffi import FFI  # Only C++ pays for this import.

    ffi = FFI()
    ffi.cdef("char *__cxa_demangle(const char *, char *, size_t *, int *); void free(void *);")
    return ffi, ffi.dlopen("libstdc++.so.6")
