"""Places one address of a binary that is known to be the recorded one."""

from contextlib import suppress

from attrs import evolve

from dualprof.symbols.calls import CallGraph, Edge
from dualprof.symbols.constructs import ENDLESS_SINGLE, ROUTINE, kind_of
from dualprof.symbols.debuginfo import DebugInfo, Inlined, SourceLine
from dualprof.symbols.image import Image, Symbol, is_fortran
from dualprof.symbols.lines import Row
from dualprof.symbols.machine import Use
from dualprof.symbols.names import is_outlined, source_name
from dualprof.symbols.places import NOWHERE, Address, Place, Role
from dualprof.symbols.pragmas import Call, Frame, Pragmas

_DEEPEST_NESTING = 8


class Locator:
    def __init__(self, image: Image, debug: DebugInfo | None, built_ns: int) -> None:
        self._image = image
        self._debug = debug
        self._graph = CallGraph(image)
        self._languages: dict[str, str | None] = {}  # of each file, from the unit that it is part of
        self._pragmas = Pragmas(built_ns, self._languages)
        self._calls: dict[int, Call] = {}
        self._folded: set[Symbol] = set()

    def place(self, address: Address) -> Place:
        place = self._place(address)
        inside = address.offset - (address.role == Role.RETURN)
        if place.line and self._image.function_at(inside) in self._folded:
            place = evolve(place, approximate=True)
        may_not_wait = address.callee == ENDLESS_SINGLE and not self._pragmas.ends_in_barrier(place)
        return evolve(place, language=self._languages.get(place.file or ""), may_not_wait=may_not_wait)

    def _is_fortran(self, file: str) -> bool:
        return is_fortran(file, self._languages.get(file))

    def _place(self, address: Address) -> Place:
        if address.role == Role.ENTRY:
            return self._body(address)
        if address.role == Role.TAIL:
            function = self._image.function_at(address.offset)
            return self._tail(function, address.callee) if function else NOWHERE
        if address.rough_line and (at := self._line(address.offset - 1)):
            frame = Frame(self._function_name(address.offset - 1), None, at._replace(line=address.rough_line))
            return self._pragmas.at_or_after(kind_of(address.callee or ""), frame)
        return self._return(address.offset, address.callee)

    def _body(self, address: Address) -> Place:
        """The compiler or the linker may keep one of several equal bodies, and only the calls then tell them apart."""
        place, body = self._entry(address.offset), self._image.function_at(address.offset)
        if body is None or not place.line:
            return place
        twin = None
        with suppress(Exception):  # The body's own line is still better than none.
            twin = self._twin(address, body, place) if address.call else None
        if twin or sum("._omp_fn." in name for name in self._image.names_of(body)) > 1:
            self._folded.add(body)
        return twin or place

    def _twin(self, address: Address, body: Symbol, own: Place) -> Place | None:
        kind, edge = kind_of(address.callee or ""), self._graph.call_before(address.call)
        edges = [edge] if edge else []
        if edge and edge.target and not edge.enters_runtime:
            edges = self._graph.tail_calls(edge.target, lambda jump: kind_of(jump.name) is kind)
        caller = self._image.function_at(edges[0].end - 1) if edges else None
        passed = self._graph.bodies_passed(caller) if caller else {}
        peers = [peer for peer, loaded in passed.items() if loaded == body and kind_of(peer.name) is kind]
        ours = [peer for peer in peers if peer in edges]
        if caller is None or len(ours) != 1:
            return None
        is_callers_own = caller.name.partition(".")[0] == body.name.partition(".")[0]
        if is_callers_own and list(passed.values()).count(body) == 1 and len(self._image.names_of(body)) == 1:
            return None  # The usual case, which needs no look at the inlined functions.
        others = (self._entry(other.start) for other in self._graph.bodies_near(caller))
        return self._pragmas.twin(kind, self._call(ours[0].end), [self._call(peer.end) for peer in peers], own, others)

    def _entry(self, address: int) -> Place:
        rows = self._rows(address)
        function = self._function_name(address)
        if not rows:
            return Place(function, None, None, approximate=False)
        line, approximate = self._pragmas.body(rows)
        approximate = approximate or rows[0].address != address or self._may_be_misplaced(address, line.file)
        return Frame(function, None, line).place(approximate=approximate)

    def _may_be_misplaced(self, entry: int, file: str) -> bool:
        """Only the source can correct the line that g++ gives to the inner body of a combined construct."""
        if file.endswith(".c") or self._is_fortran(file) or self._pragmas.has_source(file):
            return False
        body = self._image.function_at(entry)
        return body is None or self._graph.is_nested(body)

    def _return(self, address: int, callee: str | None) -> Place:
        edge = self._graph.call_before(address)
        if edge is None:
            # Through a pointer, anything may have been called: only the source can vouch for the line.
            return self._pragmas.confirmed(kind_of(callee or ""), self._innermost(address - 1))
        if edge.enters_runtime or edge.name == callee:
            place, caller = self._runtime_call(edge), self._image.function_at(address - 1)
            return evolve(place, approximate=True) if place.line and caller and self._graph.is_shared(caller) else place
        if edge.target:
            return self._tail(edge.target, callee)
        if callee is None:  # No known entry point was called, so this import may be a runtime that we do not know.
            return self._pragmas.confirmed(kind_of(""), self._innermost(address - 1))
        return Place(source_name(edge.name, fortran=self._image.has_fortran) or None, None, None, approximate=False)

    def _tail(self, function: Symbol, callee: str | None) -> Place:
        jumps = self._graph.tail_calls(function, lambda edge: edge.enters_runtime and _may_be(edge.name, callee))
        places = {self._runtime_call(jump) for jump in jumps}
        lines = {(place.file, place.line) for place in places}
        if len(lines) == 1:
            return max(places, key=lambda place: (place.approximate, place.function or ""))
        return Place(self._function_name(function.start), None, None, approximate=False)

    def _runtime_call(self, edge: Edge) -> Place:
        kind, function = kind_of(edge.name), self._image.function_at(edge.end - 1)
        if function is None:
            frame = self._innermost(edge.end - 1)
            return self._pragmas.own_line(kind, frame) or self._pragmas.confirmed(kind, frame)
        body = self._graph.body_passed(function, edge)
        place = self._entry(body.start) if body else self._pragmas.own_line(kind, self._innermost(edge.end - 1))
        may_be_merged = kind.one_call_each and self._graph.is_joined(function, edge)
        if place and not may_be_merged:
            return place
        branches = (other for other in self._graph.edges(function) if other.use in (Use.CALL, Use.JUMP))
        call, rivals = (
            self._call(edge.end),
            [self._call(other.end) for other in branches if kind_of(other.name) is kind],
        )
        place = place or self._pragmas.choose(kind, call, rivals)
        if place.line and may_be_merged and self._pragmas.lacks_calls(kind, call, rivals):
            return evolve(place, approximate=True)
        return place

    def _innermost(self, address: int) -> Frame:
        return Frame(self._lexical_name(address), None, self._line(address))

    def _lexical_name(self, address: int, depth: int = 0) -> str | None:
        with suppress(Exception):  # The symbol table still names a function when the DIEs cannot be read.
            if self._debug and (name := self._debug.inlined_function(address)):
                return name
        return self._function_name(address, depth)

    def _call(self, end: int) -> Call:
        if end not in self._calls:
            at = self._line(end - 1)
            frames = [Frame(self._function_name(end - 1), self._start(end - 1), at)]
            for call in self._inlined(end - 1):
                caller = frames.pop()
                frames += [caller._replace(at=call.call), Frame(call.function or caller.function, call.start, at)]
            start = frames[-1].start
            if at and start and at.file != start.file and self._is_fortran(at.file):  # an include among statements
                frames.append(frames[-1]._replace(start=SourceLine(at.file, 1)))
            self._calls[end] = Call(end, frames[::-1])
        return self._calls[end]

    def _line(self, address: int) -> SourceLine | None:
        rows = self._rows(address)
        return SourceLine(rows[-1].file, rows[-1].line) if rows else None

    def _start(self, address: int) -> SourceLine | None:
        function = self._image.function_at(address)
        if function is None:
            return None
        entry = self._image.parts(function)[0]
        rows = self._rows(entry.start)
        if not rows or not rows[0].line or entry.name.endswith(".cold"):
            return None
        return self._pragmas.body(rows)[0] if is_outlined(entry.name) else SourceLine(rows[0].file, rows[0].line)

    def _function_name(self, address: int, depth: int = 0) -> str | None:
        """The user's function behind the symbol that holds an address."""
        function = self._image.function_at(address)
        if function is None:
            return None
        rows = self._rows(address)
        fortran = self._is_fortran(rows[0].file) if rows else self._image.has_fortran
        if rows and self._debug and function.name.split(".")[0] in ("MAIN__", "main") and fortran:
            return self._debug.program_name(address)
        if name := source_name(function.name, fortran=fortran):
            return name
        # clang's task bodies are named after nobody: they belong to the function that creates them.
        creator = self._graph.creator(function) if depth < _DEEPEST_NESTING else None
        return self._lexical_name(creator, depth + 1) if creator else None

    def _rows(self, address: int) -> list[Row]:
        rows = []
        with suppress(Exception):  # The symbol table still names the function when the DWARF is damaged.
            if self._debug:
                rows = self._debug.rows_at(address)
                for file in {row.file for row in rows} - self._languages.keys():
                    self._languages[file] = self._debug.language(address)
        return rows

    def _inlined(self, address: int) -> list[Inlined]:
        with suppress(Exception):  # The line table is still good when the DIEs cannot be read.
            return self._debug.inlined_at(address) if self._debug else []
        return []


def _may_be(name: str, callee: str | None) -> bool:
    if callee is None or name.rstrip("_") == callee.rstrip("_"):
        return True
    # A recorder may name one entry point for its whole family, such as GOMP_critical_start for the named form.
    return kind_of(name) is kind_of(callee) and kind_of(name) is not ROUTINE and name.startswith("GO")
