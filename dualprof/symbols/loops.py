"""Tells from its machine code whether a loop only waits for another thread.

Such a loop tests memory, and each round is like the last: nothing that it computes reaches the next round, apart from
a count of the rounds that decides nothing. On one thread it would never end.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from dualprof.symbols.calls import CallGraph
from dualprof.symbols.image import Image
from dualprof.symbols.places import Binary, State
from dualprof.symbols.resolver import state_of

_LONGEST_LOOP = 24
_MOST_STEPS = 300
_SHARED = "shared"  # stands for what another thread may change
# Clocks, the kernel, and the exclusive loads with which any atomic update retries.
_NO_WAITING = ("sys", "svc", "rdt", "mrs", "ldxr", "ldaxr")
_HARMLESS_CALLS = re.compile(
    r"__kmpc_flush|sched_yield|(u|nano)sleep|omp_test_\w*lock|pthread_\w+_trylock|__atomic_load"
)
_COUNTS = re.compile(r"(mov\w*|add|sub|inc|dec|lea|ldr\w*|str\w*)$")
_ATOMIC = re.compile(r"lock |xchg|cas|swp")
_ZEROES = re.compile(r"(v?p?xor\w*|sub)$")
_X86_REGISTER = re.compile(r"(r\d+)[dwb]?|[xyz](mm\d+)|[re]?([abcd])[xlh]|[re]?(si|di|bp|sp)l?")
_FLAGS = {"rflags", "nzcv"}
_STACK = ("bp", "sp", "r29")


class _Instruction(NamedTuple):
    name: str
    next: tuple[int, ...]  # none after what no waiting loop holds
    reads: frozenset[str] = frozenset()  # registers, and memory by its operand
    writes: frozenset[str] = frozenset()
    steers: frozenset[str] = frozenset()  # those reads that decide a branch or an address


def waiting_loops(binary: Binary, offsets: Collection[int]) -> set[int]:
    """Those of the instructions that are in such a loop. Whatever the file holds, this raises nothing."""
    with suppress(Exception), ExitStack() as resources:
        if state_of(binary) == State.OK:
            path = Path(binary.path).absolute()
            code = _Code(Image(resources.enter_context(ELFFile.load_from_path(str(path))), path, resources))
            return {offset for offset in offsets if any(map(_only_waits, code.cycles(offset)))}
    return set()


def _only_waits(cycle: Sequence[_Instruction]) -> bool:
    sources: dict[str, frozenset[str]] = {}  # what each place's value was made from, as the round began
    inputs = []
    for step in cycle:
        inputs.append({name: sources.get(name, frozenset([name])) for name in step.reads})
        sources.update(dict.fromkeys(step.writes, frozenset().union(*inputs[-1].values())))
    for _ in range(len(sources).bit_length()):
        sources = {name: own.union(*(sources.get(each, ()) for each in own)) for name, own in sources.items()}
    carried = {name for name, own in sources.items() if name in own}
    changing = {name for name, own in sources.items() if own & carried}
    shared = {_SHARED, *(name for name, own in sources.items() if _SHARED in own)}
    for step, own in zip(cycle, inputs, strict=True):
        fed = {name for name, origins in own.items() if origins & changing}
        if fed & step.steers or (fed and not _COUNTS.match(step.name)):
            return False
    tests = (own.values() for step, own in zip(cycle, inputs, strict=True) if len(step.next) > 1)
    return any(origins & shared for own in tests for origins in own)


class _Code:
    def __init__(self, image: Image) -> None:
        import capstone  # Only a run with hot code pays for this import.

        self._image, self._graph, self._capstone = image, CallGraph(image), capstone
        self._is_x86 = image.machine == "EM_X86_64"
        machine = (capstone.CS_ARCH_X86, capstone.CS_MODE_64) if self._is_x86 else (capstone.CS_ARCH_ARM64, 0)
        self._decoder = capstone.Cs(*machine)
        self._decoder.detail = True
        self._known: dict[int, _Instruction] = {}

    def cycles(self, start: int) -> Iterator[list[_Instruction]]:
        paths = [[start]]
        for _ in range(_MOST_STEPS):
            if not paths:
                return
            path = paths.pop()
            if path[-1] not in self._known:
                self._known[path[-1]] = self._decode(path[-1])
            for target in self._known[path[-1]].next:
                if target == start:
                    yield [self._known[address] for address in path]
                elif target not in path and len(path) < _LONGEST_LOOP:
                    paths.append([*path, target])

    def _decode(self, address: int) -> _Instruction:
        capstone, found = self._capstone, next(self._decoder.disasm(self._image.code(address, 16), address, 1), None)
        if found is None or found.group(capstone.CS_GRP_RET) or found.mnemonic.startswith(_NO_WAITING):
            return _Instruction("", ())
        name, end, operands = found.mnemonic, address + found.size, found.operands
        if found.group(capstone.CS_GRP_CALL) or name in ("bl", "blr"):
            edge, result = self._graph.call_before(end), frozenset(["a" if self._is_x86 else "r0"])
            return _Instruction(
                name, (end,) if edge and _HARMLESS_CALLS.match(edge.name) else (), frozenset([_SHARED]), result
            )
        reads, writes = ({self._register(found, each) for each in own} - {"rip", "zr"} for own in found.regs_access())
        if found.group(capstone.CS_GRP_JUMP):
            if operands[-1].type != capstone.CS_OP_IMM:
                return _Instruction(name, ())
            reads -= _FLAGS if name.startswith(("cb", "tb")) else set()
            targets = (operands[-1].imm, end)[: 1 if name in ("jmp", "b") else 2]
            return _Instruction(name, targets, frozenset(reads), steers=frozenset(reads))
        if name in ("nop", "lock or"):  # The latter is GCC's fence.
            return _Instruction(name, (end,))
        if _ZEROES.match(name) and len(set(found.op_str.split(", "))) == 1:
            reads = set()
        if name in ("cmp", "cmn", "tst", "test"):  # capstone has AArch64's write their first operand
            reads, writes = reads | writes - _FLAGS, writes & _FLAGS
        elif name.startswith("swp"):  # and knows nothing of this one's
            stored, loaded = (self._register(found, each.reg) for each in operands[:2])
            reads, writes = reads - {loaded} | {stored}, {loaded}
        return (
            self._with_memory(found, reads, writes)
            if name != "lea"
            else _Instruction(name, (end,), frozenset(reads), frozenset(writes))
        )

    def _with_memory(self, found: Any, reads: set[str], writes: set[str]) -> _Instruction:
        name, end, steers = found.mnemonic, found.address + found.size, set[str]()
        for operand in (each for each in found.operands if each.type == self._capstone.CS_OP_MEM):
            base, index = (self._register(found, each) for each in (operand.mem.base, operand.mem.index))
            place = f"[{base} {index} {operand.mem.disp + end * (base == 'rip')}]"
            steers |= {base, index} & reads
            if self._is_x86:
                stores = operand is found.operands[0] and not name.startswith(("cmp", "test", "bt"))
            else:
                stores = name.startswith("st")
            if not stores or _ATOMIC.match(name):
                reads |= {place, _SHARED}
            elif index or base not in (*_STACK, "rip"):  # It could be what the loop reads by another name.
                return _Instruction(name, ())
            else:
                reads |= set() if name.startswith(("mov", "vmov", "st", "set")) else {place}
                writes.add(place)
        return _Instruction(name, (end,), frozenset(reads), frozenset(writes), frozenset(steers))

    def _register(self, found: Any, number: int) -> str:
        """One name for all the widths of a register."""
        name = found.reg_name(number) or "" if number else ""
        if self._is_x86:
            return next(filter(None, match.groups())) if (match := _X86_REGISTER.fullmatch(name)) else name
        name = {"fp": "x29", "xzr": "zr", "wzr": "zr"}.get(name, name)
        return re.sub(r"^[bhsdq](?=\d)", "v", re.sub(r"^[wx](?=\d)", "r", name))
