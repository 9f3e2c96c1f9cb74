"""Reading samples: how quickly addresses get their names, and how many of a real program's stacks are whole."""

import json
import random
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from elftools.elf.elffile import ELFFile

import dualprof
from benchmarks import applications
from benchmarks.support import (
    DUALPROF,
    Figure,
    NotMeasuredError,
    Options,
    execute,
    interleave,
    median_wall_ns,
    ratio,
    scratch_folder,
)

ADDRESSES = 3000
MOST_TIME_OF_LLVM = 2
MOST_BROKEN_PERCENT = 1
_SYMBOLIZE = """
import json, os, sys, time
from dualprof.symbols import Binary
from dualprof.symbols.code import symbolize

path, offsets = sys.argv[1], [int(each, 16) for each in sys.argv[2:]]
started, status = time.monotonic_ns(), os.stat(path)
found = symbolize(Binary(path, None, status.st_size, status.st_mtime_ns), offsets)[1]
lines = [[level.line or 0 for level in reversed(found[each].levels)] for each in offsets]
print(json.dumps([time.monotonic_ns() - started, lines]))
"""


def symbols(options: Options) -> Iterator[Figure]:
    """Ours is timed from opening the file, with loading `symbolic` but without starting Python."""
    if not (library := next(Path("/usr/lib").glob("*/libpython3*d.so.1.0"), None)):
        raise NotMeasuredError("it needs a large library with debug information: install Debian's libpython3-dbg")
    with ELFFile.load_from_path(library) as elf:
        table = elf.get_section_by_name(".symtab").iter_symbols()
        functions = [(each["st_value"], each["st_size"]) for each in table if each["st_info"]["type"] == "STT_FUNC"]
    chance, functions = random.Random(0), [each for each in functions if each[1]]
    addresses = [hex(start + chance.randrange(size)) for start, size in chance.choices(functions, k=ADDRESSES)]
    commands = {
        "ours": [sys.executable, "-c", _SYMBOLIZE, library, *addresses],
        "llvm": ["llvm-symbolizer", "--output-style=JSON", f"--obj={library}", *addresses],
    }
    runs = interleave({name: partial(execute, command) for name, command in commands.items()}, options.rounds)
    ours_ns, lines = sorted(json.loads(run.stdout) for run in runs["ours"])[options.rounds // 2]
    llvm_ns, answers = median_wall_ns(runs["llvm"]), json.loads(runs["llvm"][0].stdout)
    detail = f"{ours_ns / 1e6:.0f} and {llvm_ns / 1e6:.0f} ms, in {library.stat().st_size / 1e6:.0f} MB"
    yield Figure(
        f"{ADDRESSES:,} addresses: time / llvm-symbolizer's", ratio(ours_ns, llvm_ns), MOST_TIME_OF_LLVM, detail
    )
    differing = sum(own != [each["Line"] for each in its["Symbol"]] for own, its in zip(lines, answers, strict=True))
    yield Figure("addresses whose chains of lines differ, %", 100 * differing / ADDRESSES, 1)


def stacks(options: Options) -> Iterator[Figure]:
    with scratch_folder() as folder:
        execute([DUALPROF, "run", "--", *applications.gromacs(options.scale, max(options.threads))], folder)
        with dualprof.open(folder / "trace.db") as trace:
            [(cut, count)] = trace.run().query(
                "SELECT count(*) FILTER (path IN (SELECT path FROM frames WHERE function = '[cut]')), count(*) "
                "FROM samples"
            )
    yield Figure("gromacs: cut stacks, %", 100 * cut / count, MOST_BROKEN_PERCENT, f"{cut:,} of {count:,}")


SECTIONS = {"symbols": symbols, "stacks": stacks}
