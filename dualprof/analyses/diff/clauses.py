"""The variables that a directive's text says it copies, for runtimes that do not name them."""

import os
import re

from dualprof.symbols.source import Source

_COPYING = {
    "upload": {"to", "tofrom", "copy", "copyin", "pcopy", "pcopyin", "device"},
    "download": {"from", "tofrom", "copy", "copyout", "pcopy", "pcopyout", "self", "host"},
}
_SECTION = re.compile(r"\[(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]")
_CLAUSE = re.compile(r"(\w+)\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")
_FORTRAN_SECTION = re.compile(r"\((?:[^()]|\([^()]*\))*\)")


def copied_variables(file: str, line: int, direction: str, language: str | None = None) -> list[str]:
    try:
        directive = Source(file, language).directive_at(line) if os.path.isfile(file) else None
    except OSError:
        return []
    if not directive:
        return []
    variables = []
    for clause, arguments in _CLAUSE.findall(_SECTION.sub("", directive.clauses)):
        modifiers, _, names = _FORTRAN_SECTION.sub("", arguments).rpartition(":")
        types = set(re.findall(r"\w+", modifiers)) & {"to", "from", "tofrom", "alloc", "release", "delete"}
        how = (types or {"tofrom"}) if clause == "map" else {clause}
        if how & _COPYING[direction] and (clause, directive.model) != ("device", "omp"):
            variables += [name.strip() for name in names.split(",") if name.strip()]
    return list(dict.fromkeys(variables))
