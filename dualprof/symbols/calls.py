"""Which function calls, jumps to or takes the address of which."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dualprof.symbols.image import Image, Symbol
from dualprof.symbols.machine import STUB_SIZE, Use, references

_COMPILER_ENTRY_POINT = re.compile(r"GOMP_|GOACC_|__kmpc_|__tgt_")
_LIBRARY_ROUTINE = re.compile(r"omp_|ompx_|acc_|kmp_|llvm_omp_|mpi_|P?MPI_")
_LONGEST_CALL = 16
_LONGEST_TAIL_CHAIN = 4
_CREATOR_REACH = 200
_STUB_ALIGNMENT = 16
_LOADS = (Use.LOAD, Use.ARGUMENT)


class Edge(NamedTuple):
    end: int  # the address after the instruction
    use: Use
    name: str
    target: Symbol | None  # None when another module defines it

    @property
    def enters_runtime(self) -> bool:
        # Users call their own functions `omp_init` or `acc_sum`, so those prefixes count only in imports.
        return bool(_COMPILER_ENTRY_POINT.match(self.name) or (not self.target and _LIBRARY_ROUTINE.match(self.name)))


class CallGraph:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._edges: dict[Symbol, list[Edge]] = {}
        self._stubs: dict[int, str | None] = {}

    def edges(self, function: Symbol) -> list[Edge]:
        if function not in self._edges:
            parts = self._image.parts(function)
            found = (edge for part in parts for edge in self._scan(part.start, part.size))
            self._edges[function] = [edge for edge in found if edge.name and edge.target not in parts]
        return self._edges[function]

    def call_before(self, address: int) -> Edge | None:
        """The call that returns to `address`; None if it is indirect. Its name is empty if the callee was stripped."""
        start = next(
            start for start in range(address - _LONGEST_CALL, address + 1) if self._starts_code(start, address)
        )
        edges = self._scan(start, address - start)
        return next((edge for edge in edges if edge.end == address and edge.use is Use.CALL), None)

    def tail_calls(self, function: Symbol, wanted: Callable[[Edge], bool]) -> list[Edge]:
        """The wanted jumps by which a call of `function` can end, through other functions too."""
        found: list[Edge] = []
        level, seen = {function}, {function}
        for _ in range(_LONGEST_TAIL_CHAIN):
            jumps = [edge for caller in sorted(level) for edge in self.edges(caller) if edge.use is Use.JUMP]
            found += filter(wanted, jumps)
            level = {edge.target for edge in jumps if edge.target and not edge.enters_runtime} - seen
            seen |= level
        return found

    def creator(self, body: Symbol) -> int | None:
        """An address in the instruction that hands an outlined body to the runtime."""
        edges = (edge for function in self._image.neighbours(body, _CREATOR_REACH) for edge in self.edges(function))
        return next((edge.end - 1 for edge in edges if edge.use in _LOADS and edge.target == body), None)

    def is_nested(self, body: Symbol) -> bool:
        """Whether one of GCC's outlined bodies is started from another."""
        family = body.name.partition("._omp_fn.")[0] + "._omp_fn."
        kin = (other for other in self._image.neighbours(body, _CREATOR_REACH) if other.name.startswith(family))
        return any(edge.use in _LOADS and edge.target == body for other in kin for edge in self.edges(other))

    def is_shared(self, body: Symbol) -> bool:
        """Whether GCC folded an identical outlined body into this one, so that its lines serve both."""
        if "._omp_fn." not in body.name:
            return False
        others = self._image.neighbours(body, _CREATOR_REACH)
        stubs = (other for other in others if "._omp_fn." in other.name and other.size <= STUB_SIZE)
        return any(edge.use is Use.JUMP and edge.target == body for other in stubs for edge in self.edges(other))

    def body_passed(self, function: Symbol, call: Edge) -> Symbol | None:
        """The outlined body that a call gets as its first argument, if that is loaded just before it."""
        last = self._before(function, call, (Use.CALL, Use.JUMP, Use.ARGUMENT))
        return last.target if last and last.use is Use.ARGUMENT and "._omp_fn." in last.name else None

    def bodies_passed(self, function: Symbol) -> dict[Edge, Symbol]:
        """Each call into the runtime, with the outlined body whose address was last loaded before it."""
        passed, body = {}, None
        for edge in self.edges(function):
            if edge.use in _LOADS:
                body = edge.target if "._omp_fn." in edge.name else body
            elif body and edge.enters_runtime:
                passed[edge] = body
        return passed

    def bodies_near(self, function: Symbol) -> set[Symbol]:
        """The outlined bodies that a function loads, and all others that came from its text."""
        family = function.name.partition(".")[0] + "._omp_fn."
        near = (function, *self._image.neighbours(function, _CREATOR_REACH))
        loaded = (edge.target for edge in self.edges(function) if edge.target and "._omp_fn." in edge.name)
        return {*loaded, *(other for other in near if other.name.startswith(family))}

    def is_joined(self, function: Symbol, call: Edge) -> bool:
        """Whether a jump lands between a call and the one before it, as it does where two calls were merged."""
        previous = self._before(function, call, (Use.CALL,))
        stretch = range(previous.end if previous else function.start, call.end)
        code = self._image.code(function.start, function.size)
        found = references(self._image.machine, code, function.start)
        return any(jump.use is Use.JUMP and jump.target in stretch for jump in found)

    def _before(self, function: Symbol, call: Edge, uses: tuple[Use, ...]) -> Edge | None:
        earlier = (edge for edge in self.edges(function) if function.start < edge.end < call.end and edge.use in uses)
        return max(earlier, key=lambda edge: edge.end, default=None)

    def _starts_code(self, start: int, end: int) -> bool:
        return len(self._image.code(start, end - start)) == end - start

    def _scan(self, start: int, size: int) -> list[Edge]:
        edges = []
        for end, use, target, through_slot in references(self._image.machine, self._image.code(start, size), start):
            function = None if through_slot else self._image.function_at(target)
            if function and function.start == target:
                edges.append(Edge(end, use, function.name, function))
            elif function or use in _LOADS:
                continue
            elif name := self._image.imports.get(target) if through_slot else self._stub_name(target):
                edges.append(Edge(end, use, name, self._image.function_named(name)))
            elif not through_slot and self._image.code(target, 1):
                edges.append(Edge(end, use, "", None))
        return edges

    def stub_around(self, address: int) -> str | None:
        """The import that the stub with this instruction jumps to."""
        return self._stub_name(address - address % _STUB_ALIGNMENT)

    def _stub_name(self, address: int) -> str | None:
        if address not in self._stubs:
            code = self._image.code(address, STUB_SIZE) if self._image.is_stub(address) else b""
            slots = (found.target for found in references(self._image.machine, code, address) if found.through_slot)
            self._stubs[address] = self._image.imports.get(next(slots, 0))
        return self._stubs[address]
