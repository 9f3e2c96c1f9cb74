"""`scale`: recorded runs on several numbers of threads."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from attrs import evolve

from dualprof.analyses.advice.wording import times
from dualprof.analyses.scaling import Scaling, find_scaling
from dualprof.errors import DualprofError
from dualprof.experiments.runner import OutOfBudgetError, Runner
from dualprof.model import Notice, Recording
from dualprof.store import StoredTrace
from dualprof.store.database import holds_trace
from dualprof.store.parts import parts_folder
from dualprof.units import duration, plural

DEFAULT_REPEATS = 3
MOST_THREADS = 4096
_GROUP = re.compile(r"(?P<series>scale-[0-9a-f]{8})-(?P<threads>[0-9]{1,4})")


def _usual_threads() -> list[int]:
    """The powers of two up to the cores that we may use, and those."""
    cores = len(os.sched_getaffinity(0))
    return sorted({1 << power for power in range(cores.bit_length())} | {cores})


def measure(
    runner: Runner, path: Path, threads: Sequence[int] | None, repeats: int, forecast: Sequence[int]
) -> Scaling:
    """What was measured up to an interruption or the budget's end is the result."""
    _check_counts([*(threads or ()), *forecast])
    if repeats < 1:
        raise ValueError(f"cannot run it {repeats} times")
    if "%" in str(path):
        raise DualprofError(f"{path}: scale keeps all its runs in one trace, so its name can have no %")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise DualprofError(f"cannot write {path}: its folder is missing or read-only")
    holds_trace(path)
    series, counts = f"scale-{os.urandom(4).hex()}", sorted({*(threads or _usual_threads())})
    runner.announce(f"{times(repeats * len(counts))} (on {', '.join(map(str, counts))} threads)")
    done: dict[int, list[int]] = {count: [] for count in counts}
    notices, failed = list[Notice](), set[int]()
    # The counts take turns, so that a machine's drift falls on all alike.
    plan = [count for index in range(repeats) for count in (counts[::-1] if index % 2 else counts)]
    try:
        for index, count in enumerate(plan, 1):
            if count in failed:
                continue
            settings = runner.recording(f"{series}-{count}") | _settings(runner, path, count)
            outcome = runner.run(settings, expected_ns=max(done[count], default=0))
            if outcome.failure:
                failed.add(count)
                notices.append(Notice("failed", f"on {plural(count, 'thread')} the program {outcome.failure}"))
            else:
                done[count].append(outcome.wall_ns)
                _require_trace(path)
            result = outcome.failure or duration(outcome.wall_ns)
            runner.say(f"run {index} of {len(plan)}, on {plural(count, 'thread')}: {result}")
    except OutOfBudgetError:
        notices.append(Notice("budget", f"the budget of {duration(runner.budget_ns)} ran out {_after(done, plan)}"))
    except KeyboardInterrupt:
        if not any(done.values()):
            raise
        notices.append(Notice("interrupted", f"interrupted {_after(done, plan)}"))
    if not any(done.values()):
        raise DualprofError(f"nothing was measured: {notices[0].message}")
    with closing(StoredTrace(path)) as trace:
        # A run that failed is its count's last, and may look finished.
        runs = {count: own[: len(done[count])] for count, own in _runs_of(trace, series).items()}
        scaling = _judge(runs, forecast, path)
    return evolve(scaling, command=runner.command, warnings=(*notices, *scaling.warnings))


def _check_counts(counts: Sequence[int]) -> None:
    if not all(0 < count <= MOST_THREADS for count in counts):
        raise ValueError(f"thread counts are from 1 to {MOST_THREADS}")


def _after(done: dict[int, list[int]], plan: Sequence[int]) -> str:
    return f"after {sum(map(len, done.values()))} of {plural(len(plan), 'run')}"


def _settings(runner: Runner, path: Path, threads: int) -> dict[str, str]:
    _, comma, inner = runner.environment.get("OMP_NUM_THREADS", "").partition(",")  # of nested teams
    detail = "full" if runner.environment.get("DUALPROF_DETAIL", "").lower() == "full" else "loops"
    return {"OMP_NUM_THREADS": f"{threads}{comma}{inner}", "DUALPROF_OUTPUT": str(path), "DUALPROF_DETAIL": detail}


def _require_trace(path: Path) -> None:
    if not path.exists() and not parts_folder(path).exists():
        raise _nothing_recorded(path)


def _nothing_recorded(path: Path) -> DualprofError:
    return DualprofError(f"no finished OpenMP run was recorded in {path}; `dualprof doctor PROGRAM` says what can be")


def read(trace: StoredTrace, forecast: Sequence[int]) -> Scaling:
    _check_counts(forecast)
    if group := _GROUP.fullmatch(trace.entry(None).group or ""):
        return _judge(_runs_of(trace, group["series"]), forecast, trace.path)
    every, runs = [trace.load(entry, entry.started_ns, locate=True) for entry in trace.runs], defaultdict(list)
    for run in (run for run in every if _job(run) == _job(every[-1])):
        runs[max(1, *(process.thread_count for process in run.processes))].append(run)
    return _judge(runs, forecast, trace.path)


def _job(run: Recording) -> object:
    return run.processes[0].command, len(run.processes)


def _runs_of(trace: StoredTrace, series: str) -> dict[int, list[Recording]]:
    runs = defaultdict(list)
    for launch in trace.launches():
        if (group := _GROUP.fullmatch(launch.group or "")) and group["series"] == series:
            runs[int(group["threads"])].append(trace.load(launch, launch.started_ns, locate=True))
    return runs


def _judge(runs: dict[int, list[Recording]], forecast: Sequence[int], path: Path) -> Scaling:
    finished = {
        count: [run for run in own if all(each.exited for each in run.processes)] for count, own in runs.items()
    }
    if not any(finished.values()):
        raise _nothing_recorded(path)
    return find_scaling({count: own for count, own in finished.items() if own}, forecast)
