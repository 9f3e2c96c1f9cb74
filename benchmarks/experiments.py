"""The gate's errors beside a busy neighbour, the forecasts' errors, and what `tune` finds."""

import json
import multiprocessing
import os
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import dualprof
from benchmarks.support import (
    DUALPROF,
    Command,
    Figure,
    Options,
    execute,
    interleave,
    median_wall_ns,
    scratch_folder,
)
from tests.support.experiments import program

SHAPES = ("serial", "few_dynamic", "few_static", "lock", "chain", "merge", "one_long", "ramp", "repeated", "pair")
MOST_FORECAST_ERROR_PERCENT = 10
TRIES, MOST_ERRORS = 20, 1
REPEATS, LIMITS_PERCENT = 20, (5, 10)
MOST_MISSED_GAIN_PERCENT = 30


def _keep_busy(seed: int) -> None:
    chance = random.Random(seed)
    while True:
        end = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < end:
            pass
        time.sleep(chance.expovariate(1))


@contextmanager
def _busy_neighbour() -> Iterator[None]:
    """A process for each core, which works and rests by turns, for a second on average."""
    workers = [multiprocessing.Process(target=_keep_busy, args=(core,)) for core in os.sched_getaffinity(0)]
    try:
        for worker in workers:
            worker.start()
        yield
    finally:
        for worker in filter(multiprocessing.Process.is_alive, workers):
            worker.kill()


def gate(source: str, name: str, size: int, options: Options) -> Iterator[Figure]:
    """Each group is recorded whole before the next, so a change of load may fall on one side alone."""
    failures, noises = Counter[tuple[str, int]](), []
    for _ in range(TRIES):
        with scratch_folder() as folder:
            with _busy_neighbour():
                for side, factor in (("same", 1), ("base", 1), ("loss", 1.15)):
                    command = [program(source), name, f"{factor * size * options.scale:g}"]
                    execute([DUALPROF, "run", "--repeat", str(REPEATS), "-o", f"{side}.db", *command], folder)
            base = dualprof.open(folder / "base.db").group()
            for side in ("same", "loss"):
                diff = dualprof.diff(base, dualprof.open(folder / f"{side}.db").group())
                failures.update((side, limit) for limit in LIMITS_PERCENT if diff.above(limit))
                noises.append(diff.noise)
    detail = f"of {TRIES}; {REPEATS} repeats a side, which differ by {statistics.median(noises):.1%}"
    for limit in LIMITS_PERCENT:
        yield Figure(f"gate at {limit}%: false alarms", failures["same", limit], MOST_ERRORS, detail)
        yield Figure(f"gate at {limit}%: losses of 15% missed", TRIES - failures["loss", limit], MOST_ERRORS, detail)


def forecasts(options: Options) -> Iterator[Figure]:
    """The truth is the program's wall time on that many threads, without the profiler."""
    for shape, compiler in ((shape, compiler) for shape in SHAPES for compiler in ("gcc", "clang")):
        # Under the passive policy, LLVM's runtime often leaves threads asleep while tasks are ready.
        environment = (
            {"KMP_BLOCKTIME": "5"} if (shape, compiler) == ("chain", "clang") else {"OMP_WAIT_POLICY": "passive"}
        )
        command = [program("shapes.c", compiler), shape, str(10 * options.scale)]
        with scratch_folder() as folder:
            scale = [DUALPROF, "scale", "--threads", "1,2", "--forecast", "6,16", "--format", "json", "--", *command]
            points = json.loads(execute(scale, folder, environment).stdout)["points"]
        for point in points[2:]:
            threads = {**environment, "OMP_NUM_THREADS": str(point["threads"])}
            truth = statistics.median(execute(command, environment=threads).wall_ns for _ in range(3))
            likely, low, high = (point[name] / 1e6 for name in ("wall_ns", "low_ns", "high_ns"))
            detail = f"forecast {likely:.0f} ms ({low:.0f} to {high:.0f}), measured {truth / 1e6:.0f} ms"
            error = 100 * abs(point["wall_ns"] / truth - 1)
            yield Figure(
                f"{shape}, {compiler}, {point['threads']} threads: error, %", error, MOST_FORECAST_ERROR_PERCENT, detail
            )


def _tune(command: Command) -> tuple[dict[str, str], int]:
    """The settings, and how long it took."""
    with scratch_folder() as folder:
        run = execute([DUALPROF, "tune", "--budget", "60s", "--format", "json", "--", *command], folder)
    return json.loads(run.stdout)["settings"], run.wall_ns


def tune_faults(options: Options) -> Iterator[Figure]:
    """The repair keeps its scratch array, which the slow program allocates at every step."""
    slow, repaired = ([program("tunable.c"), name, f"{20 * options.scale:g}"] for name in ("faults", "repaired"))
    settings, took_ns = _tune(slow)
    jobs = {
        "slow": lambda: execute(slow),
        "tuned": lambda: execute(slow, environment=settings),
        "repaired": lambda: execute(repaired),
    }
    ms = {name: median_wall_ns(runs) / 1e6 for name, runs in interleave(jobs, options.rounds).items()}
    missed = 100 * (ms["tuned"] - ms["repaired"]) / (ms["slow"] - ms["repaired"])
    detail = ", ".join(f"{name} {each:.0f} ms" for name, each in ms.items())
    yield Figure("the repair's gain that tune misses, %", missed, MOST_MISSED_GAIN_PERCENT, detail)
    yield Figure("its time, s", took_ns / 1e9, 60, " ".join(settings))


def tune_nothing(options: Options) -> Iterator[Figure]:
    """It runs for half a second, so that the least gain is not the limit in milliseconds."""
    found = [_tune([program("tunable.c"), "even", f"{200 * options.scale:g}"])[0] for _ in range(TRIES)]
    names = ", ".join(sorted({name for settings in found for name in settings}))
    yield Figure(
        "recommendations where nothing can be gained", sum(map(bool, found)), MOST_ERRORS, f"of {TRIES} {names}"
    )


SECTIONS = {
    "gate_computing": partial(gate, "tunable.c", "even", 20),
    "gate_sleeping": partial(gate, "shapes.c", "few_static", 8),
    "forecasts": forecasts,
    "tune_faults": tune_faults,
    "tune_nothing": tune_nothing,
}
