"""What the benchmarks share: interleaved runs, and figures judged against their limits."""

import math
import os
import platform
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from attrs import field, frozen

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "benchmarks" / "programs"
WORK = ROOT / "build" / "benchmarks"
DUALPROF = Path(sys.executable).with_name("dualprof")

Key = TypeVar("Key", bound=Hashable)
Command = Sequence[str | Path]


class NotMeasuredError(Exception):
    """Something that a figure needs is missing or failed."""


@frozen
class Options:
    count: int
    rounds: int
    threads: Sequence[int]
    scale: float
    baseline: Path | None = None


@frozen
class Run:
    stdout: str
    started_ns: int
    wall_ns: int
    peak_bytes: int
    cpu_ns: int


@frozen
class Setup:
    """The environment that attaches a tool, and the file that proves that it was attached."""

    environment: Mapping[str, str] = field(factory=dict)
    leaves: str | None = None


@frozen
class Figure:
    name: str
    value: float
    limit: float | None = None
    """The most that passes. Without one, the figure is only shown."""
    detail: str = ""

    @property
    def missed(self) -> bool:
        return self.limit is not None and not self.value <= self.limit

    def __str__(self) -> str:
        verdict = "" if self.limit is None else f"{'MISS' if self.missed else 'pass'} <= {self.limit:g}"
        value = "noise" if math.isnan(self.value) else f"{self.value:.2f}"
        return f"  {self.name:<58}{value:>9}  {verdict:<13} {self.detail}".rstrip()


def ratio(part: float, whole: float) -> float:
    """NaN, which passes no limit, when noise has made either cost vanish."""
    return part / whole if part > 0 and whole > 0 else math.nan


def execute(command: Command, folder: Path = ROOT, environment: Mapping[str, str] | None = None) -> Run:
    """Run and time a command, with no setting for a tool or runtime but those given."""
    inherited = {
        name: value for name, value in os.environ.items() if not re.match("DUALPROF_|G?OMP_|KMP_|ACC_|LD_PRELOAD", name)
    }
    environment = {**inherited, **(environment or {})}
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started_ns = time.monotonic_ns()
        try:
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=stdout, stderr=stderr)
        except OSError as error:
            raise NotMeasuredError(f"{command[0]}: {error.strerror}") from error
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall_ns = time.monotonic_ns() - started_ns
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode != 0:
            raise NotMeasuredError(f"{shlex.join(map(str, command))[:200]} failed: {stderr.read().strip()[-400:]}")
        return Run(
            stdout.read(), started_ns, wall_ns, usage.ru_maxrss * 1024, round((usage.ru_utime + usage.ru_stime) * 1e9)
        )


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder on the checkout's disk: /tmp may be memory, which would flatter a tracer."""
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


def run_under(setup: Setup, command: Command, threads: int) -> Run:
    with scratch_folder() as folder:
        # Unbound, two spinning threads may share a core for part of a run.
        run = execute(command, folder, {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true", **setup.environment})
        if setup.leaves and not any(folder.glob(setup.leaves)):
            raise NotMeasuredError(f"{command[0]} left no {setup.leaves}, so the tool was not attached")
    return run


def interleave(jobs: Mapping[Key, Callable[[], Run]], rounds: int) -> dict[Key, list[Run]]:
    """Run each job once a round, in alternating order, so that a machine's drift falls on all alike."""
    runs: dict[Key, list[Run]] = {key: [] for key in jobs}
    for index in range(rounds):
        for key in reversed(list(jobs)) if index % 2 else jobs:
            runs[key].append(jobs[key]())
    return runs


def median_wall_ns(runs: Iterable[Run]) -> float:
    return statistics.median(run.wall_ns for run in runs)


def report(sections: Mapping[str, Callable[[], Iterable[Figure]]]) -> int:
    """Print each section's figures as they come. The exit status is 1 if any missed or could not be measured."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"{model[1] if model else platform.machine()}, {cores} cores, load {load:.1f}")
    failed = False
    for name, measure in sections.items():
        print(f"\n{name}", flush=True)
        try:
            for figure in measure():
                print(figure, flush=True)
                failed |= figure.missed
        except NotMeasuredError as reason:
            print(f"  not measured: {reason}", flush=True)
            failed = True
    return int(failed)
