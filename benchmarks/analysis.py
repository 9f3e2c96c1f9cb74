"""What reading a trace costs, at sizes up to 100 million events and 1,024 ranks."""

import json
import math
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks import applications, tools
from benchmarks.recording import construct_program
from benchmarks.support import DUALPROF, PROGRAMS, Figure, Options, Run, execute, interleave, scratch_folder
from tests.support.cluster import local_cluster
from tests.support.toolchains import build

MILLION = 10**6
MIB = 2**20
# On two threads under clang.
EVENTS_A_CONSTRUCT = {"loop": 14, "task": 3, "barrier": 4}
MAX_GROWTH = 11  # for ten times the events
RANKS = 1024
READERS = {
    "summarize": ["summarize"],
    "advise": ["advise"],
    "report": ["report", "-o", "out"],
    **{to: ["export", "--to", to, "-o", "out"] for to in ("perfetto", "parquet", "sqlite", "otf2")},
}


def record(folder: Path, construct: str, events: float, **variables: str) -> Run:
    count = max(round(events / EVENTS_A_CONSTRUCT[construct]), 1)
    environment = {"OMP_NUM_THREADS": "2", "DUALPROF_MAX_SIZE": "4G", **tools.dualprof().environment, **variables}
    return execute([construct_program("clang"), construct, str(count)], folder, environment)


def seconds(run: Run) -> float:
    return run.wall_ns / 1e9


def summarize(options: Options) -> Iterator[Figure]:
    for construct in ("loop", "task"):
        with scratch_folder() as folder:
            ran = seconds(record(folder, construct, 50 * MILLION * options.scale))
            first, repeat = (execute([DUALPROF, "summarize", "--format", "json"], folder) for _ in range(2))
        detail = f"{seconds(first):.2f} / {ran:.2f} s; {json.loads(first.stdout)['events']:,} events"
        yield Figure(f"{construct}: first summary, over the traced run", seconds(first) / ran, 1, detail)
        yield Figure(f"{construct}: seconds for a repeat", seconds(repeat), 1)
    with scratch_folder() as folder:
        record(folder, "loop", 10_000)
        yield Figure("seconds for a small trace", seconds(execute([DUALPROF, "summarize"], folder)), 1)


def application_size(options: Options) -> Iterator[Figure]:
    """As `dualprof run` records it, so with samples."""
    with scratch_folder() as folder:
        execute([DUALPROF, "run", "--", *applications.gromacs(options.scale, 2)], folder)
        size = (folder / "trace.db").stat().st_size
        with closing(sqlite3.connect(folder / "trace.db")) as trace:
            in_blocks, events = trace.execute("SELECT sum(length(words)), sum(events) FROM blocks").fetchone()
    yield Figure("GROMACS: bytes an event in the timeline", in_blocks / events, 4, f"{events:,} events")
    yield Figure("    in the whole trace, with its samples", size / events, 4, f"{size:,} bytes")


def _read(folder: Path, reader: str, command: Path = DUALPROF) -> Run:
    """From a copy, so that no reader finds what another stored."""
    with scratch_folder() as own:
        shutil.copy(folder / "trace.db", own)
        return execute([command, *READERS[reader]], own)


def growth(reader: str, options: Options) -> Iterator[Figure]:
    """Of CPU time. The short trace is read before and after the long one, so that a machine's drift falls on both."""
    events = 10 * MILLION * options.scale
    for construct in ("loop", "task"):
        with scratch_folder() as short, scratch_folder() as long:
            record(short, construct, events)
            record(long, construct, 10 * events)
            before, large, after = (_read(folder, reader) for folder in (short, long, short))
        short_s, long_s = (before.cpu_ns + after.cpu_ns) / 2e9, large.cpu_ns / 1e9
        detail = f"{long_s:.1f} / {short_s:.1f} s"
        yield Figure(f"{construct}: time for ten times the events", long_s / short_s, MAX_GROWTH, detail)
        yield Figure(f"{construct}: MiB of memory at {10 * events:,.0f} events", large.peak_bytes / MIB, 1024)
        if reader == "sqlite":
            least = min(seconds(before), seconds(after))
            yield Figure(f"{construct}: seconds for {events:,.0f} events", least, 15 * options.scale)


def _over(name: str, runs: Sequence[Run], others: Sequence[Run], limit: float) -> Figure:
    """Of the least wall times. The CPU times, with those of workers, are shown beside them."""
    wall, other_wall = (min(map(seconds, each)) for each in (runs, others))
    cpu, other_cpu = (min(run.cpu_ns for run in each) / 1e9 for each in (runs, others))
    return Figure(name, wall / other_wall, limit, f"{wall:.2f} / {other_wall:.2f} s; CPU {cpu:.2f} / {other_cpu:.2f} s")


def shapes(options: Options) -> Iterator[Figure]:
    """The same number of regions, and so of events."""
    program, regions = build(PROGRAMS / "shapes.c", "gcc", "-fopenmp"), round(14_000 * options.scale)
    with ExitStack() as stack:
        folders = {shape: stack.enter_context(scratch_folder()) for shape in ("flat", "nested", "children")}
        for shape, folder in folders.items():
            execute(
                [program, shape, str(regions)], folder, {"OMP_WAIT_POLICY": "passive", **tools.dualprof().environment}
            )
        runs = interleave({shape: partial(_read, at, "advise") for shape, at in folders.items()}, options.rounds)
    for shape, what in (("nested", f"{regions:,} nested regions"), ("children", "300 short processes")):
        yield _over(f"advise on {what}, over flat regions", runs[shape], runs["flat"], 3)


def baseline(options: Options) -> Iterator[Figure]:
    """Only with --baseline. Each release reads what it recorded itself."""
    commands = {"ours": DUALPROF, "other": options.baseline.absolute()} if options.baseline else {}
    for construct in ("loop", "task") if commands else ():
        with ExitStack() as stack:
            folders = {name: stack.enter_context(scratch_folder()) for name in commands}
            for name, command in commands.items():
                library = execute([command, "libpath"]).stdout.strip()
                record(folders[name], construct, 10 * MILLION * options.scale, LD_PRELOAD=library)
            for reader in READERS:
                jobs = {name: partial(_read, folders[name], reader, command) for name, command in commands.items()}
                ours, other = interleave(jobs, options.rounds).values()
                yield _over(f"{construct}: {reader}, over the baseline", ours, other, 0.5 if reader == "report" else 1)


def symbols(options: Options) -> Iterator[Figure]:
    unit = build(PROGRAMS / "heavy_unit.cpp", "gcc", "-fopenmp", "-c")
    sections = execute(["size", "-A", unit]).stdout.splitlines()
    # The linker keeps one copy of the strings.
    debug_bytes = sum(int(line.split()[1]) for line in sections if line.startswith(".debug_") and "_str" not in line)
    copies = math.ceil(options.scale * max(500, 100 * MILLION / debug_bytes))
    with scratch_folder() as folder:
        objects = [build(PROGRAMS / "trivial.c", "gcc", "-fopenmp", "-c"), *[unit] * copies]
        execute(["g++", "-fopenmp", "-foffload=disable", *objects, "-o", "large"], folder)
        execute([folder / "large"], folder, tools.dualprof().environment)
        first = execute([DUALPROF, "summarize"], folder)
        detail = f"{2 * copies:,} sites, {(folder / 'large').stat().st_size / MILLION:.0f} MB"
    yield Figure("seconds for the first summary of a large binary", seconds(first), 15, detail)


def ranks(options: Options) -> Iterator[Figure]:
    count = max(round(RANKS * options.scale), 2)
    with scratch_folder() as folder:
        for rank in range(count):
            job = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_NTASKS": str(count), "SLURM_NNODES": "1"}
            record(folder, "loop", 50_000, SLURM_PROCID=str(rank), **job)
        shutil.copy(folder / "trace.db", folder / "copy.db")
        command = [DUALPROF, "advise", "--format", "json"]
        pooled, repeat = (execute(command, folder) for _ in range(2))
        with local_cluster(folder) as cluster:
            on_dask = execute([*command, "copy.db", "--scheduler", cluster.scheduler_address], folder)
    each = f"{1000 * seconds(pooled) / count:.1f} ms a rank of 50,000 events; {pooled.peak_bytes / MIB:.0f} MiB"
    yield Figure(f"seconds to advise on {count:,} ranks", seconds(pooled), None, each)
    yield Figure("    a repeat", seconds(repeat), None)
    yield Figure("    on two Dask workers", seconds(on_dask), None)
    yield Figure("    the client's CPU seconds of that", on_dask.cpu_ns / 1e9, None)
    yield Figure("    results that differ on Dask", int(on_dask.stdout != pooled.stdout), 0)


SECTIONS = {
    "summarize": summarize,
    "application-size": application_size,
    "symbols": symbols,
    "ranks": ranks,
    "shapes": shapes,
    "baseline": baseline,
    **{f"growth-{reader}": partial(growth, reader) for reader in READERS},
}
