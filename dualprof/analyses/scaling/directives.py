"""What the source adds to a trace: a loop's schedule, and the length of one that GCC compiled inline."""

import re
from contextlib import suppress

from attrs import field, frozen

from dualprof.analyses.advice.source_line import source_line
from dualprof.model import Location, Process, Site
from dualprof.symbols.source import Directive, Source

_SCHEDULE = re.compile(r"\bschedule\s*\((?:[^:()]*:)?([^)]*)")
_KINDS = ("runtime", "dynamic", "guided", "static")
_C_LOOP = re.compile(
    r"for\s*\([^;=]*=\s*(\w+)\s*;\s*\w+\s*(<=?|!=)\s*(\w+)\s*;\s*(?:\+\+\s*\w+|\w+\s*\+\+|\w+\s*\+=\s*1)\s*\)"
)
_FORTRAN_LOOP = re.compile(r"do\s+(?:\d+\s+)?\w+\s*=\s*(\w+)\s*(,)\s*(\w+)\s*(?:!.*)?$")
_CONSTANT = (
    r"(?m)(?:#\s*define\s+{0}\s+|\b(?:const|constexpr|enum|parameter)\b[^;\n]*?\b{0}\s*=\s*)(\d+)\s*(?:[,;}})!]|$)"
)


@frozen
class Schedule:
    kind: str = "static"  # or "dynamic" or "guided"
    chunk: int = 0  # 0 if none is known
    obeys_variable: bool | None = False  # OMP_SCHEDULE; None if only the source could tell


@frozen
class Inline:
    """Of the code in a phase that no construct covers."""

    iterations: int | None = None
    schedule: Schedule = field(factory=Schedule)
    line: int | None = None  # of its loop
    has_serial_block: bool = False


class Directives:
    def __init__(self, started_ns: int) -> None:
        self._started_ns = started_ns
        self._sources: dict[str, Source] = {}

    def _source(self, at: Location) -> Source | None:
        if at.file and at.file not in self._sources and source_line(at, self._started_ns):
            with suppress(OSError):
                self._sources[at.file] = Source(at.file, at.language)
        return self._sources.get(at.file or "")

    def schedule_of(self, site: Site, process: Process) -> Schedule:
        source, callee = self._source(site.location), site.callee or ""
        directive = source.directive_at(site.location.line or 0) if source else None
        named = _schedule(source, directive) if source and directive and "for" in directive.words else None
        if named is None:
            kind = next((kind for kind in _KINDS if kind in callee), None)
            named = Schedule(kind) if kind else Schedule("dynamic", obeys_variable=None)
        if named.kind != "runtime":
            return named
        own_default = "dynamic" if callee.startswith("GOMP_") and "runtime.ompt" not in process.facts else "static"
        kind, _, chunk = process.facts.get("schedule", own_default).lower().rpartition(":")[2].partition(",")
        return Schedule(kind.strip() if kind.strip() in _KINDS else "static", _literal(chunk) or 0, obeys_variable=True)

    def inline(self, region: Location, barrier: Location) -> Inline:
        source = self._source(region)
        if not source or not region.line:
            return Inline()
        own = source.own_directives(region.line, lambda each: bool({"parallel", "task", "target"} & {*each.words}))
        own = [each for each in own if each.words[:1] != ("end",)]
        loops = [each for each in own if "for" in each.words and _schedule(source, each).kind == "static"]
        has_block = any({"master", "masked", "single"} & {*each.words} for each in own)
        if barrier != region and barrier.file == region.file:  # The others lie beyond another barrier.
            loops = [each for each in loops if each.first <= (barrier.line or 0) <= source.block_end(each.first) + 1]
        elif own and loops[-1:] != own[-1:] and len(loops) > 1:
            loops = []
        if not loops:
            return Inline(has_serial_block=has_block)
        return Inline(_iterations(source, loops[-1]), _schedule(source, loops[-1]), loops[-1].first, has_block)


def _schedule(source: Source, directive: Directive) -> Schedule:
    clause = _SCHEDULE.search(directive.clauses)
    kind, _, chunk = (part.strip() for part in (clause[1] if clause else "").partition(","))
    return Schedule(kind if kind in _KINDS else "static", (_value(source, chunk) or 0) if chunk else 0)


def _iterations(source: Source, directive: Directive) -> int | None:
    statement = source.text(source.next_statement(directive))
    loop = (_FORTRAN_LOOP if source.is_fortran else _C_LOOP).search(statement)
    if not loop or "collapse" in directive.clauses:
        return None
    first, last = _value(source, loop[1]), _value(source, loop[3])
    return None if first is None or last is None else max(last - first + (loop[2] in ("<=", ",")), 0) or None


def _literal(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\s*[0-9]{1,15}\s*", text) else None


def _value(source: Source, word: str) -> int | None:
    """A number, or a name that the file defines as one, once and for all."""
    if not word.isidentifier():
        return _literal(word)
    lines = "\n".join(text for text in map(source.text, range(1, source.length + 1)) if word in text)
    values = re.findall(_CONSTANT.format(word), lines)
    settings = re.findall(rf"\b{word}\s*=(?!=)|#\s*(?:define|ifndef)\s+{word}\b", lines)
    return _literal(values[0]) if len(values) == len(settings) == 1 else None
