"""Run a generated program, and list how the run and its trace depart from what was predicted."""

import os
import signal
import subprocess
import sys
from collections import Counter
from difflib import ndiff
from pathlib import Path

import dualprof
from tests.support.profiling import LIBRARY

_TIMEOUT_S = 30
_ENVIRONMENT = {"OMP_MAX_ACTIVE_LEVELS": "4", "OMP_STACKSIZE": "4M", "OMP_WAIT_POLICY": "passive"}
# These fit any program, and excuse nothing.
_REMARKS = {"not_observable", "shared_core", "on_host", "hold_times", "extrapolated", "threads_not_sampled"}
# Only with one of these may a count be too low. None may ever be too high.
_ADMITS_LOST_COUNTS = {"totals_lost"}
_ADMITS_LOST_SAMPLES = {"samples_lost", "lost_samples"}


def recording_of(seed):
    """The command's prefix and the variables with which this seed is recorded."""
    variables = {"DUALPROF_SAMPLE": os.environ.get("STRESS_SAMPLE") or ("1000" if seed % 2 else "0")}
    if seed % 3 == 0:
        return [sys.executable, "-m", "dualprof", "run", "--"], variables
    return [], {**variables, "LD_PRELOAD": LIBRARY}


def faults_alone(program, executable):
    return _run_faults(program, *_run([executable], executable.parent, {}))


def faults_recorded(program, executable, seed):
    prefix, variables = recording_of(seed)
    status, stdout, stderr = _run([*prefix, executable], executable.parent, variables)
    ours = [line for line in stderr if line.startswith("dualprof: ")]
    faults = _run_faults(program, status, stdout, [line for line in stderr if line not in ours])
    faults = faults or _trace_faults(program, executable.parent / "trace.db", ours)
    return faults + ours if faults else []


def _run(command, folder, variables):
    environment = {**os.environ, **_ENVIRONMENT, **variables}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams) as process:
        try:
            output = process.communicate(timeout=_TIMEOUT_S)
            status = process.returncode
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, status = process.communicate(), "a hang"
    return status, *(stream.decode(errors="replace").splitlines() for stream in output)


def _run_faults(program, status, stdout, stderr):
    faults = [] if status == program.status else [f"status: {status}, not {program.status}"]
    for name, wanted, found in (("stdout", program.stdout, stdout), ("stderr", program.stderr, stderr)):
        faults += [f"{name}: {line}" for line in ndiff(wanted, found) if line[0] in "+-"]
    return faults


def _trace_faults(program, path, said):
    if not program.may_warn and any(path.parent.glob("trace.db.parts/*.spool")):
        return ["trace: not whole when the command returned"]
    try:
        with dualprof.open(path) as trace:
            summaries = [run.summary() for run in trace.runs]
    except dualprof.DualprofError as error:
        refused = "storage" in program.may_warn and any("not recording" in line for line in said)
        return [] if refused else [f"trace: {error}"]
    if len(summaries) != 1:
        return [f"trace: {len(summaries)} runs"]
    (summary,) = summaries
    fitting = _REMARKS | program.may_warn | (_ADMITS_LOST_SAMPLES if "storage" in program.may_warn else set())
    faults = [f"warning {each.code}: {each.message}" for each in summary.warnings if each.code not in fitting]
    return faults + _count_faults(program, summary)


def _count_faults(program, summary):
    found = Counter()
    for row in summary.constructs:
        if row.kind != "device_init":  # The runtime's own doing, at whichever construct comes first.
            found[row.kind, Path(row.file or "").name, row.line or 0] += row.count
    may_be_low = any(warning.code in _ADMITS_LOST_COUNTS for warning in summary.warnings)
    if may_be_low:  # A killed program may never have found room to describe a site.
        found = Counter({key: count for key, count in found.items() if key[1] or program.status >= 0})
    excused = program.in_handlers if any(warning.code == "signal_handler" for warning in summary.warnings) else ()
    return [
        "count of {} at {}:{}: ".format(*key) + f"{found[key]}, not {program.counts[key]}"
        for key in sorted({*found, *program.counts} - program.uncounted)
        if found[key] > program.counts[key]
        or (found[key] < program.counts[key] and not may_be_low and key not in excused)
    ]
