"""Chooses the directive that a call or an outlined body came from.

GCC gives many of its calls no line, so they show whichever line came before them. The source settles it when only
one directive can have made the call; any other choice is marked approximate.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from attrs import evolve

from dualprof.symbols.constructs import BARRIER, BODY, ROUTINE, SINGLE, UNKNOWN, Kind, Trust
from dualprof.symbols.debuginfo import SourceLine
from dualprof.symbols.lines import Row
from dualprof.symbols.places import Place
from dualprof.symbols.source import Directive, Source

_MACRO_USE = re.compile(r"\s*(?:[A-Z_][A-Z0-9_]+\s*(?:[({]|for\b|$)|(?i:omp_|acc_|\w*pragma))")
_NO_CODE = re.compile(r"[\s}]*(?:!.*)?")
_ROUTINE_CALL = re.compile(r"\b(?:omp|acc|(?i:p?mpi))_\w+\s*\(")


class Frame(NamedTuple):
    """A function that holds an instruction, directly or through inlining."""

    function: str | None
    start: SourceLine | None  # where the function or outlined body begins
    at: SourceLine | None

    def place(self, *, approximate: bool) -> Place:
        if self.at is None or not self.at.line:
            return Place(self.function, None, None, approximate=False)
        return Place(self.function, self.at.file, self.at.line, approximate)


class Call(NamedTuple):
    address: int
    frames: list[Frame]  # innermost first


class Pragmas:
    def __init__(self, built_ns: int, languages: Mapping[str, str | None]) -> None:
        self._languages = languages
        self._built_ns = built_ns
        self._sources: dict[str, Source | None] = {}

    def body(self, rows: Sequence[Row]) -> tuple[SourceLine, bool]:
        """The directive of an outlined body, from the rows at its entry, and whether that is approximate."""
        file, line = rows[0].file, rows[0].line
        source = self._source(file)
        if source is None:
            return SourceLine(file, line), False
        # The function before this one may have left a row at its end.
        for row in rows:
            directive = source.directive_at(row.line) if row.file == file else None
            if directive and BODY.made_by(directive):
                return SourceLine(file, directive.first), False
        around = [found for found in source.directives if found.first <= line and BODY.made_by(found)]
        around = [found for found in around if line <= source.block_end(found.first)]
        # g++ puts the inner bodies of a combined construct at the end of its block.
        if combined := [found for found in around if _is_combined(found)]:
            return SourceLine(file, combined[-1].first), len(combined) > 1 or _uses_macro(source, line)
        if _uses_macro(source, line):
            return SourceLine(file, line), False
        return SourceLine(file, around[-1].first if around else line), True

    def has_source(self, path: str) -> bool:
        return self._source(path) is not None

    def ends_in_barrier(self, single: Place) -> bool:
        """Whether the source shows that. Where the line is in doubt, it must hold for each `single` of the file."""
        source = self._source(single.file) if single.file else None
        found = [each for each in source.directives if SINGLE.made_by(each)] if source else []
        found = [each for each in found if single.approximate or each.first == single.line]
        return bool(found) and all(each.words == ("single",) and "nowait" not in each.clauses for each in found)

    def own_line(self, kind: Kind, frame: Frame) -> Place | None:
        """The place of a call whose own line can be believed."""
        if kind is UNKNOWN:
            return self.confirmed(kind, frame)
        if kind.trust is not Trust.OWN_LINE:
            return None
        source = self._source(frame.at.file) if frame.at else None
        if kind is ROUTINE or not frame.at or not source or _uses_macro(source, frame.at.line):
            return frame.place(approximate=False)
        place = self.confirmed(kind, frame)
        return None if place.approximate else place

    def confirmed(self, kind: Kind, frame: Frame) -> Place:
        """The frame's own line, approximate unless the source shows a construct of the kind there."""
        source = self._source(frame.at.file) if frame.at else None
        if frame.at is None or source is None:
            return frame.place(approximate=True)
        directive = source.directive_at(frame.at.line)
        if directive and kind.made_by(directive):
            return Place(frame.function, frame.at.file, directive.first, approximate=False)
        calls_routine = kind in (ROUTINE, UNKNOWN) and _ROUTINE_CALL.search(source.text(frame.at.line))
        return frame.place(approximate=not calls_routine)

    def at_or_after(self, kind: Kind, frame: Frame) -> Place:
        """The first directive of the kind from the frame's line on; approximate if that is a later line."""
        place = self.confirmed(kind, frame)
        source = self._source(place.file) if place.file and place.approximate else None
        later = (found.first for found in source.directives if kind.made_by(found)) if source else ()
        return evolve(place, line=next((line for line in later if line > (place.line or 0)), place.line))

    def choose(self, kind: Kind, call: Call, rivals: Sequence[Call]) -> Place:
        """The place of a call whose line is in doubt. `rivals` are all the function's calls of its kind."""
        # A call without a line also falls into whichever inlined function came before it.
        options = [(frame, found) for frame in call.frames if (found := self._candidates(kind, frame))]
        if not options:
            return self._without_candidates(call.frames[0])
        frame, candidates = options[0]
        assert frame.start
        peers = sorted(
            (_line_in(frame, rival), rival.address) for rival in rivals if self._holder(kind, rival) == frame.start
        )
        directive, certain = self._pick(kind, candidates, frame, call, peers)
        return Place(frame.function, frame.start.file, directive.first, approximate=not certain)

    def twin(self, kind: Kind, call: Call, peers: Sequence[Call], own: Place, others: Iterable[Place]) -> Place | None:
        """The directive of a call that passes a folded body, or None if nothing shows that the body is folded.

        `own` is the body's place, and `peers` are the calls that pass it. The sign of folding is a directive beside the
        call that has no body among the `others`, and a call that `own` does not account for.
        """
        source = self._source(own.file) if own.file else None
        if source is None or not source.directive_at(own.line or 0):
            return None
        options = [
            (frame, {(frame.start.file, found.first): found for found in directives})
            for frame in call.frames
            if frame.start and (directives := self._candidates(kind, frame))
        ]
        at_home = [option for option in options if (own.file, own.line) in option[1]]
        for frame, candidates in (at_home or options)[:1]:
            assert frame.start
            near = [(_line_in(frame, peer), peer.address) for peer in peers if self._holder(kind, peer) == frame.start]
            if at_home and len(near) < 2:
                return None
            taken = {(other.file, other.line) for other in others} - {(own.file, own.line)}
            twins = [found for line, found in candidates.items() if line not in taken]
            if len(twins) > len(at_home[:1]):
                directive, _ = self._pick(kind, twins, frame, call, sorted(near))
                return Place(frame.function, frame.start.file, directive.first, approximate=True)
        return None

    def lacks_calls(self, kind: Kind, call: Call, rivals: Sequence[Call]) -> bool:
        """Whether the function has more directives of the kind than calls, so that one call may serve two."""
        frame = next((frame for frame in call.frames if self._candidates(kind, frame)), None)
        if frame is None:
            return False
        return sum(self._holder(kind, rival) == frame.start for rival in rivals) < len(self._candidates(kind, frame))

    def _pick(
        self, kind: Kind, candidates: list[Directive], frame: Frame, call: Call, peers: list[tuple[int, int]]
    ) -> tuple[Directive, bool]:
        line = _line_in(frame, call)
        source = self._source(frame.start.file) if frame.start else None
        assert source
        if len(candidates) == 1 and len(peers) == 1:
            return candidates[0], True
        on_line = next((found for found in candidates if found.first <= line <= _header_end(source, found)), None)
        if on_line and kind is BARRIER and on_line.words == ("barrier",):
            if not any(other == line and address < call.address for other, address in peers):
                return on_line, True
        elif on_line and kind.trust is not Trust.END and sum(other == line for other, _ in peers) == 1:
            return on_line, True
        if kind is BARRIER and frame.start and len(candidates) > 1:
            # The region's own barrier stands in for that of its last construct.
            last = candidates[-1]
            rest = range(source.block_end(last.first) + 1, source.block_end(frame.start.line))
            is_last = all(_NO_CODE.fullmatch(source.text(number)) for number in rest)
            if is_last and source.directive_at(frame.start.line) and last.words != ("barrier",):
                candidates = candidates[:-1]
        if len(peers) == len(candidates):
            if kind.trust is Trust.END and kind is not BARRIER:
                candidates = sorted(candidates, key=lambda found: source.block_end(found.first))
            return candidates[[address for _, address in peers].index(call.address)], False
        before = [found for found in candidates if found.first <= line]
        after = [found for found in candidates if found.first > line]
        if kind.trust is Trust.END:
            return (before[-1] if before else after[0]), False
        return on_line or (after[0] if after else before[-1]), False

    def _without_candidates(self, frame: Frame) -> Place:
        source = self._source(frame.at.file) if frame.at else None
        directive = source.directive_at(frame.at.line) if source and frame.at else None
        place = frame.place(approximate=True)
        return evolve(place, line=directive.first) if directive else place

    def _holder(self, kind: Kind, call: Call) -> SourceLine | None:
        return next((frame.start for frame in call.frames if self._candidates(kind, frame)), None)

    def _candidates(self, kind: Kind, frame: Frame) -> list[Directive]:
        """The directives of a kind in the frame's own code, which leaves out the bodies outlined from it."""
        source = self._source(frame.start.file) if frame.start else None
        if source is None or frame.start is None:
            return []
        return [found for found in source.own_directives(frame.start.line, BODY.made_by) if kind.made_by(found)]

    def _source(self, path: str) -> Source | None:
        """The file, unless it is gone or was edited after the build."""
        if path not in self._sources:
            self._sources[path] = None
            with suppress(OSError):
                if os.path.isfile(path) and os.stat(path).st_mtime_ns <= self._built_ns:
                    self._sources[path] = Source(path, self._languages.get(path))
        return self._sources[path]


def _uses_macro(source: Source, line: int) -> bool:
    """Whether the line starts with what may expand to a directive."""
    return not source.is_fortran and bool(_MACRO_USE.match(source.text(line)))


def _is_combined(directive: Directive) -> bool:
    return len({"target", "teams", "distribute", "parallel", "taskloop", "loop"}.intersection(directive.words)) > 1


def _line_in(holder: Frame, call: Call) -> int:
    return next((frame.at.line for frame in call.frames if frame.start == holder.start and frame.at), 0)


def _header_end(source: Source, directive: Directive) -> int:
    """gcc starts a loop on the line of its `for`."""
    return source.next_statement(directive) if "for" in directive.words else directive.last
