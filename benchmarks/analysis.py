"""What reading a trace costs, at sizes up to 100 million events and 1,024 ranks."""

import json
import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import tools
from benchmarks.recording import construct_program
from benchmarks.support import DUALPROF, PROGRAMS, Figure, Options, Run, execute, interleave, scratch_folder
from tests.support.cluster import local_cluster
from tests.support.toolchains import build

MILLION = 10**6
MIB = 2**20
# On two threads under clang.
EVENTS_A_CONSTRUCT = {"loop": 14, "task": 3, "barrier": 4}
# Ten times the events may take this much more than ten times as long.
LINEAR = 1.25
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


def _read(folder: Path, reader: str, command: Path = DUALPROF) -> Run:
    """From a copy, so that no reader finds what another stored."""
    with scratch_folder() as own:
        shutil.copy(folder / "trace.db", own)
        return execute([command, *READERS[reader]], own)


def growth(reader: str, options: Options) -> Iterator[Figure]:
    for construct in ("loop", "task"):
        runs = []
        for events in (10 * MILLION * options.scale, 100 * MILLION * options.scale):
            with scratch_folder() as folder:
                record(folder, construct, events)
                runs.append(_read(folder, reader))
        small, large = runs
        detail = f"{seconds(large):.1f} / {seconds(small):.1f} s"
        yield Figure(f"{construct}: time for ten times the events", large.wall_ns / small.wall_ns, 10 * LINEAR, detail)
        yield Figure(f"{construct}: MiB of memory at {events:,.0f} events", large.peak_bytes / MIB, 1024)


def _least_seconds(jobs: Mapping[str, Callable[[], Run]], rounds: int) -> dict[str, float]:
    """Of CPU time, with that of workers."""
    return {name: min(run.cpu_ns for run in runs) / 1e9 for name, runs in interleave(jobs, rounds).items()}


def shapes(options: Options) -> Iterator[Figure]:
    """The same number of regions, and so of events."""
    program, regions = build(PROGRAMS / "shapes.c", "gcc", "-fopenmp"), round(14_000 * options.scale)
    with ExitStack() as stack:
        folders = {shape: stack.enter_context(scratch_folder()) for shape in ("flat", "nested", "children")}
        for shape, folder in folders.items():
            execute(
                [program, shape, str(regions)], folder, {"OMP_WAIT_POLICY": "passive", **tools.dualprof().environment}
            )
        times = _least_seconds({shape: partial(_read, at, "advise") for shape, at in folders.items()}, options.rounds)
    for shape, what in (("nested", f"{regions:,} nested regions"), ("children", "300 short processes")):
        detail = f"{times[shape]:.2f} / {times['flat']:.2f} s"
        yield Figure(f"advise on {what}, over flat regions", times[shape] / times["flat"], 3, detail)


def baseline(options: Options) -> Iterator[Figure]:
    """Only with --baseline."""
    for construct in ("loop", "task") if options.baseline else ():
        with scratch_folder() as folder:
            record(folder, construct, 10 * MILLION * options.scale)
            for reader in READERS:
                commands = {"ours": DUALPROF, "other": options.baseline.absolute()}
                times = _least_seconds(
                    {name: partial(_read, folder, reader, at) for name, at in commands.items()}, options.rounds
                )
                detail = f"{times['ours']:.2f} / {times['other']:.2f} s"
                yield Figure(f"{construct}: {reader}, over the baseline", times["ours"] / times["other"], 1, detail)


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
    yield Figure("    results that differ on Dask", int(on_dask.stdout != pooled.stdout), 0)


SECTIONS = {
    "summarize": summarize,
    "symbols": symbols,
    "ranks": ranks,
    "shapes": shapes,
    "baseline": baseline,
    **{f"growth-{reader}": partial(growth, reader) for reader in READERS},
}
