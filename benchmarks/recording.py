"""What recording costs, against no tool, EZTrace and tools that do the least possible.

Every time is the least of interleaved rounds, and "added" is that less the time with no tool.
Sums are over one each of parallel, barrier, loop, task and critical.
"""

import json
import math
import re
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from attrs import frozen

from benchmarks import applications, tools
from benchmarks.support import (
    DUALPROF,
    PROGRAMS,
    Figure,
    Options,
    Run,
    Setup,
    execute,
    interleave,
    median_wall_ns,
    ratio,
    run_under,
    scratch_folder,
)
from tests.support.toolchains import build

CONSTRUCTS = ("parallel", "barrier", "loop", "task", "critical")
SITES = 10_000
# "Does not grow" needs a margin for noise.
NO_GROWTH = 1.25
SIMULATED = {"instructions": ["Ir"], "first-level cache misses": ["I1mr", "D1mr", "D1mw"]}

Tool = Callable[[], Setup]
Variant = tuple[str, Tool]


def least_printed(runs: Sequence[Run]) -> float:
    return min(float(run.stdout.split()[-1]) for run in runs)


@frozen
class Costs:
    """Runs of empty constructs, by compiler, tool and construct."""

    runs: Mapping[tuple[str, Tool, str], list[Run]]

    def each_ns(self, compiler: str, tool: Tool, construct: str) -> float:
        return least_printed(self.runs[compiler, tool, construct])

    def added_ns(self, compiler: str, tool: Tool, constructs: Sequence[str] = CONSTRUCTS) -> float:
        return sum(
            self.each_ns(compiler, tool, name) - self.each_ns(compiler, tools.no_tool, name) for name in constructs
        )

    def added_to_process_ms(self, compiler: str, tool: Tool) -> float:
        with_tool, without = (
            sum(min(run.wall_ns for run in self.runs[compiler, each, name]) for name in CONSTRUCTS)
            for each in (tool, tools.no_tool)
        )
        return (with_tool - without) / 1e6


def construct_program(compiler: str, constructs: Sequence[str] = CONSTRUCTS) -> Path:
    flags = ["-fopenacc" if "openacc" in constructs else "-fopenmp"]
    if "many_barriers" in constructs:
        flags.append("-DMANY_SITES")
    return build(PROGRAMS / "empty_constructs.c", compiler, *flags)


def measure(variants: Sequence[Variant], constructs: Sequence[str], threads: int, count: int, rounds: int) -> Costs:
    baselines = [(compiler, tools.no_tool) for compiler, _ in variants]
    jobs = {
        (compiler, tool, name): partial(
            run_under, tool(), [construct_program(compiler, constructs), name, str(count)], threads
        )
        for name in constructs
        for compiler, tool in dict.fromkeys([*baselines, *variants])
    }
    return Costs(interleave(jobs, rounds))


def compare(name: str, ours: float, theirs: float, limit: float | None, unit: str = "ns") -> Figure:
    return Figure(name, ratio(ours, theirs), limit, f"{ours:.0f} / {theirs:.0f} {unit}")


def ompt(options: Options) -> Iterator[Figure]:
    variants = [("clang", tool) for tool in (tools.dualprof, tools.eztrace, tools.clock_only)]
    for threads in options.threads:
        costs = measure(variants, CONSTRUCTS, threads, options.count, options.rounds)
        ours, eztrace, clock = (costs.added_ns(*variant) for variant in variants)
        of_eztrace, of_clock = (0.22, 1.5) if threads == 1 else (0.25, 2)
        yield compare(f"{threads} thread(s): time added, over EZTrace's", ours, eztrace, of_eztrace)
        yield compare("    the clock-only tool's, over EZTrace's", clock, eztrace, None)
        for name in CONSTRUCTS:
            ours_here, eztrace_here = (costs.added_ns(*variant, [name]) for variant in variants[:2])
            yield compare(f"    {name}", ours_here, eztrace_here, None)
        yield compare(f"{threads} thread(s): time added, over a clock-only tool's", ours, clock, of_clock)
        ours, eztrace = (costs.added_to_process_ms(*variant) for variant in variants[:2])
        yield compare(f"{threads} thread(s): added to the whole process, over EZTrace's", ours, eztrace, 0.4, "ms")


def gcc(options: Options) -> Iterator[Figure]:
    variants = [("gcc", tools.dualprof), ("clang", tools.dualprof)]
    for threads in options.threads:
        costs = measure(variants, CONSTRUCTS, threads, options.count, options.rounds)
        on_libgomp, on_libomp = (costs.added_ns(*variant) for variant in variants)
        yield compare(f"{threads} thread(s): time added on libgomp, over OMPT's", on_libgomp, on_libomp, 1.5)
        for name in CONSTRUCTS:
            on_libgomp, on_libomp = (costs.added_ns(*variant, [name]) for variant in variants)
            yield compare(f"    {name}", on_libgomp, on_libomp, 1.5)


def openacc(options: Options) -> Iterator[Figure]:
    variants = [("gcc", tools.dualprof), ("gcc", tools.empty_openacc_callbacks)]
    costs = measure(variants, ["openacc"], 1, options.count, options.rounds)
    ours, empty = (costs.each_ns(*variant, "openacc") for variant in variants)
    yield compare("a host construct, over one with empty callbacks", ours, empty, 3)
    ours, empty = (costs.added_ns(*variant, ["openacc"]) for variant in variants)
    yield compare("    the time added alone", ours, empty, None)


def sites(options: Options) -> Iterator[Figure]:
    variants = [("clang", tools.dualprof), ("gcc", tools.dualprof)]
    constructs = ["many_barriers", "barrier"]
    count = SITES * math.ceil(options.count / SITES)
    for threads in options.threads:
        costs = measure(variants, constructs, threads, count, options.rounds)
        for compiler, tool in variants:
            many, one = (costs.added_ns(compiler, tool, [name]) for name in constructs)
            yield compare(f"{threads} thread(s), {compiler}: added at 10,000 barriers, over one", many, one, NO_GROWTH)


def budget(options: Options) -> Iterator[Figure]:
    for threads in options.threads:
        for compiler in ("clang", "gcc"):
            variants = [(compiler, tools.dualprof_without_budget), (compiler, tools.dualprof)]
            costs = measure(variants, CONSTRUCTS, threads, options.count, options.rounds)
            spent, left = (costs.added_ns(*variant) for variant in variants)
            yield compare(f"{threads} thread(s), {compiler}: added once spent, over before", spent, left, NO_GROWTH)


def release(options: Options) -> Iterator[Figure]:
    if not options.baseline:
        return
    earlier = cache(partial(tools.release, options.baseline.absolute()))
    for threads in options.threads:
        for compiler in ("clang", "gcc"):
            variants = [(compiler, tools.dualprof), (compiler, earlier)]
            costs = measure(variants, CONSTRUCTS, threads, options.count, options.rounds)
            now, before = (costs.added_ns(*variant) for variant in variants)
            yield compare(f"{threads} thread(s), {compiler}: time added, over the baseline's", now, before, 1)


def sampling(options: Options) -> Iterator[Figure]:
    command = [build(PROGRAMS / "interruptions.c", "gcc", "-fopenmp"), "25"]
    setups = [tools.dualprof(), tools.dualprof_without_samples()]
    jobs = {index: partial(run_under, setup, command, 1) for index, setup in enumerate(setups)}
    sampled, plain = ([float(run.stdout) for run in runs] for runs in interleave(jobs, options.rounds).values())
    detail = f"{min(sampled):.2f} to {max(sampled):.2f}"
    yield Figure("percent of a thread's time that samples take", statistics.median(sampled), 1, detail)
    yield Figure("    the same without samples", abs(statistics.median(plain)), 0.2)


def simulate(compiler: str, tool: Tool, construct: str) -> dict[str, float]:
    """What one construct takes on one thread, by callgrind. The difference of two runs leaves the start out."""
    totals = []
    for count in (2 * SITES, 4 * SITES):
        with scratch_folder() as folder:
            # Through env, so that the tool is not loaded into Valgrind's own launcher.
            # Samples are left out: they follow the time, which Valgrind stretches.
            settings = [f"{name}={value}" for name, value in ({**tool().environment, "DUALPROF_SAMPLE": "0"}).items()]
            valgrind = ["valgrind", "--tool=callgrind", "--cache-sim=yes", "--trace-children=yes"]
            program = construct_program(compiler, [construct])
            command = ["env", "OMP_NUM_THREADS=1", *settings, program, construct, str(count)]
            execute([*valgrind, "--callgrind-out-file=counts", *command], folder)
            lines = dict(re.findall(r"^(events|summary): (.*)", (folder / "counts").read_text(), re.MULTILINE))
            totals.append(dict(zip(lines["events"].split(), map(int, lines["summary"].split()), strict=False)))
    return {
        unit: sum(totals[1][event] - totals[0][event] for event in events) / (2 * SITES)
        for unit, events in SIMULATED.items()
    }


def instructions(options: Options) -> Iterator[Figure]:
    simulated = cache(simulate)

    def added(unit: str, compiler: str, tool: Tool, constructs: Sequence[str] = CONSTRUCTS) -> float:
        return sum(
            simulated(compiler, tool, name)[unit] - simulated(compiler, tools.no_tool, name)[unit]
            for name in constructs
        )

    for unit in SIMULATED:
        for name, tool in (("dualprof", tools.dualprof), ("EZTrace", tools.eztrace), ("the clock", tools.clock_only)):
            yield Figure(f"{unit} added by {name}", added(unit, "clang", tool))
        for compiler in ("clang", "gcc"):
            many, one = (added(unit, compiler, tools.dualprof, [name]) for name in ("many_barriers", "barrier"))
            yield Figure(f"{unit}, {compiler}: more at 10,000 barriers than at one", many - one)
    for name in CONSTRUCTS:
        on_libgomp, on_libomp = (
            added("instructions", compiler, tools.dualprof, [name]) for compiler in ("gcc", "clang")
        )
        yield compare(f"{name}: instructions on libgomp, over OMPT's", on_libgomp, on_libomp, 1.5, "")


def trace_size(compiler: str, construct: str, threads: int, count: int) -> tuple[int, int]:
    """The bytes of one trace, as the program left it, and its events."""
    with scratch_folder() as folder:
        environment = {"OMP_NUM_THREADS": str(threads), **tools.dualprof().environment}
        execute([construct_program(compiler), construct, str(count)], folder, environment)
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return size, json.loads(execute([DUALPROF, "summarize", "--format", "json"], folder).stdout)["events"]


def size(options: Options) -> Iterator[Figure]:
    for threads in options.threads:
        for compiler in ("clang", "gcc"):
            traces = [trace_size(compiler, name, threads, options.count) for name in CONSTRUCTS]
            total_bytes, events = map(sum, zip(*traces, strict=True))
            yield compare(f"{threads} thread(s), {compiler}: bytes an event", total_bytes, events, 4, "")


def start(options: Options) -> Iterator[Figure]:
    rounds = 5 * options.rounds
    for compiler in ("clang", "gcc"):
        program = build(PROGRAMS / "trivial.c", compiler, "-fopenmp")
        jobs = {
            tool: partial(run_under, tool(), [program], max(options.threads))
            for tool in (tools.dualprof, tools.no_tool)
        }
        recorded, bare = (median_wall_ns(runs) / 1e6 for runs in interleave(jobs, rounds).values())
        yield Figure(
            f"{compiler}: ms added to a trivial program", recorded - bare, 10, f"{recorded:.1f} - {bare:.1f} ms"
        )
    launchers = {
        "run": partial(run_under, Setup(leaves="trace.db"), [DUALPROF, "run", "--", program], 1),
        "python": partial(run_under, Setup(), [sys.executable, "-c", "pass"], 1),
    }
    runs = interleave(launchers, rounds)
    until_main = statistics.median(int(run.stdout) - run.started_ns for run in runs["run"]) / 1e6
    python = median_wall_ns(runs["python"]) / 1e6
    yield compare("`dualprof run` until main, over a bare Python start", until_main, python, 2, "ms")


def application(name: str, options: Options) -> Iterator[Figure]:
    threads = max(options.threads)
    command = APPLICATIONS[name](options.scale, threads)
    run_under(tools.no_tool(), command, threads)  # The first run reads its libraries from disk.
    jobs = {tool: partial(run_under, tool(), command, threads) for tool in (tools.dualprof, tools.no_tool)}
    runs = interleave(jobs, options.rounds)
    recorded, bare = (median_wall_ns(each) / 1e9 for each in runs.values())
    bare_times = [run.wall_ns / 1e9 for run in runs[tools.no_tool]]
    detail = f"{recorded:.2f} / {bare:.2f} s; runs with no tool took {min(bare_times):.2f} to {max(bare_times):.2f} s"
    yield Figure(f"{threads} thread(s): percent slower, sealing included", 100 * (recorded / bare - 1), 2, detail)


APPLICATIONS = {"gromacs": applications.gromacs, "scikit-learn": applications.scikit_learn}
SECTIONS = {
    **{
        section.__name__: section
        for section in (ompt, gcc, openacc, sites, budget, release, sampling, instructions, size, start)
    },
    **{name: partial(application, name) for name in APPLICATIONS},
}
