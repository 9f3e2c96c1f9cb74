"""Which loops only wait, by the machine code that real compilers make."""

import pytest
from elftools.elf.elffile import ELFFile

from dualprof.symbols import Binary
from dualprof.symbols.loops import waiting_loops
from tests.support.toolchains import ROOT, build

SOURCE = ROOT / "tests" / "programs" / "hotspots" / "loops.c"
AARCH64 = ("--target=aarch64-linux-gnu", "-nostdlib", "-fuse-ld=lld", "-mno-outline-atomics")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "toolchain", [("gcc",), ("clang",), ("clang", *AARCH64), ("clang", *AARCH64, "-march=armv8.1-a")], ids=" ".join
)
def test_only_loops_that_wait_are_found(toolchain, level):
    library = build(SOURCE, *toolchain, level, shared=True)
    with ELFFile.load_from_path(library) as elf:
        symbols = [each for each in elf.get_section_by_name(".dynsym").iter_symbols() if each.name.startswith("w")]
    functions = {each.name: range(each["st_value"], each["st_value"] + each["st_size"]) for each in symbols}
    binary = Binary(str(library), None, library.stat().st_size, library.stat().st_mtime_ns)
    found = waiting_loops(binary, [offset for offsets in functions.values() for offset in offsets])
    waiting = {name for name, offsets in functions.items() if not found.isdisjoint(offsets)}
    like_an_update = {"waits_for_a_lock"} if toolchain[1:] == AARCH64 else set()
    assert waiting | like_an_update == {name for name in functions if name.startswith("waits")}
    assert len(waiting) >= 6
