"""Build offload programs, the stand-in CUDA driver and the scripted runtimes, and read their ground truth."""

import contextlib
import json
import os
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from dualprof.model import Kind
from tests.support import profiling
from tests.support.toolchains import ROOT, build, clang_offload_flags, gcc_nvptx_flags, line_of

PROGRAMS = ROOT / "tests" / "programs" / "offload"
SCRIPTED = ROOT / "tests" / "scripted"
STANDIN = ROOT / "libgomp_tests" / "cuda_standin"
PREBUILT = ROOT / "prebuilt"  # only in the archive of scripts/pack-gpu-tests
ARRAY_BYTES = 8 << 18  # of most arrays in PROGRAMS
DRIVERS = ["standin", pytest.param("gpu", marks=pytest.mark.gpu)]

_C_FLAGS = ("-D_GNU_SOURCE", "-Wall", "-pthread")


def clang_program(name, *flags):
    """A program of PROGRAMS, or any source by its absolute path, for clang's host device."""
    return build(PROGRAMS / name, "clang", *clang_offload_flags(), *flags)


def nvptx_program(name, *flags):
    """The same with GCC's real device code. A name that ends in `_omp` means OpenMP, any other OpenACC."""
    if PREBUILT.is_dir():
        return prebuilt(name)
    model = "-fopenmp" if Path(name).stem.endswith("_omp") else "-fopenacc"
    return build(PROGRAMS / name, "gcc", model, *gcc_nvptx_flags(), *flags)


def prebuilt(name):
    return PREBUILT / name.replace(".", "_").replace(":", "_")


def device_environment():
    """Variables to add for clang's host device or a real GPU: with them, PROGRAMS fail if they stay on the host."""
    return {"EXPECT_DEVICE": "1"}


def standin_driver():
    """The stand-in `libcuda.so.1`, in a folder with no other library's soname."""
    first, *others = sorted(STANDIN.glob("*.c"))
    linking = "-Wl,-z,nodelete,-soname,libcuda.so.1"  # LLVM closes it while its threads still run.
    library = build(first, "gcc", *others, *_C_FLAGS, "-fvisibility=hidden", linking, shared=True)
    for name in ("libcuda.so", "libcuda.so.1"):  # LLVM asks for the first.
        with contextlib.suppress(FileExistsError):
            library.with_name(name).symlink_to(library.name)
    return library.with_name("libcuda.so.1")


def standin_environment(log=None, delay_us=0):
    """Variables to add so that an `nvptx_program` runs on the stand-in driver, which appends to `log`."""
    folders = [str(standin_driver().parent), os.environ.get("LD_LIBRARY_PATH")]
    return {
        **device_environment(),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders)),
        "CUDA_STANDIN_DELAY_US": str(delay_us),
        **({"CUDA_STANDIN_LOG": str(log)} if log else {}),
    }


def record_on(device, name, folder, *arguments, environment=None, **options):
    """Record a program of PROGRAMS on "clang" (its host device), "standin" (which delays its work) or "gpu"."""
    program = clang_program(name) if device == "clang" else nvptx_program(name)
    variables = standin_environment(delay_us=1000) if device == "standin" else device_environment()
    return profiling.record([program, *arguments], folder, {**variables, **(environment or {})}, **options)


def marked(name, marker):
    return line_of(PROGRAMS / name.rpartition(":")[2], marker)


def moved(summary):
    """{(kind, line): bytes} of the transfers."""
    found = Counter()
    for row in summary.constructs:
        if row.kind in ("upload", "download", "device_copy"):
            found[row.kind, row.line] += row.bytes
    return dict(found)


def operations_of(timeline, *kinds):
    """The operations of a `WholeTimeline` as objects, with their `line` and `name`, in the order they began."""
    columns = {name: column.tolist() for name, column in timeline.operations.columns().items()}
    found = [SimpleNamespace(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    for operation in found:
        site = timeline.process.site(operation.site)
        operation.kind, operation.line, operation.name = (
            Kind(operation.kind).name.lower(),
            site.location.line,
            site.name,
        )
    return sorted((each for each in found if not kinds or each.kind in kinds), key=lambda each: each.call_start)


def read_standin_log(log):
    """The stand-in's activities as dicts, in the order they ended. Kernels' argument uploads get kind `arguments`."""
    activities = [json.loads(line) for line in Path(log).read_text().splitlines()]
    last_upload = {}
    for activity in activities:
        if activity["kind"] == "upload":
            last_upload[activity["address"]] = activity
        elif activity["kind"] == "kernel" and activity["address"] in last_upload:
            last_upload.pop(activity["address"])["kind"] = "arguments"
    return activities


def scenario_source(interface):
    """The file whose marked lines the scenarios of "ompt" or "acc" report."""
    return SCRIPTED / interface / "scenarios.c"


def scripted_program(interface):
    """The program that plays the scenarios of "ompt" or "acc". Each is built by the compiler that has its header."""
    compiler = {"ompt": "clang", "acc": "gcc"}[interface]
    scenarios = scenario_source(interface)
    first, *others = sorted(set(scenarios.parent.glob("*.c")) - {scenarios})
    runtime = build(first, compiler, *others, SCRIPTED / "truth.c", SCRIPTED / "driver.c", *_C_FLAGS, shared=True)
    # Unoptimized, so that no call is merged or turned into a jump, and each code pointer has its line.
    return build(scenarios, compiler, runtime, *_C_FLAGS, "-O0")


def scenario_names(interface):
    return subprocess.run([scripted_program(interface)], capture_output=True, text=True, check=True).stdout.split()


def play(interface, scenario, environment=None, cwd=None, withheld=()):
    """Run a scenario with `environment` added, and return its truth. OMPT's lookups deny the `withheld` names."""
    command = [scripted_program(interface), scenario, *([" ".join(withheld)] if withheld else [])]
    variables = {**os.environ, **(environment or {})}
    done = subprocess.run(command, env=variables, cwd=cwd, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, f"{scenario} ended with status {done.returncode}: {done.stderr}"
    return {**json.loads(done.stdout), "stderr": done.stderr}


def record_scenario(interface, scenario, folder, environment=None, withheld=()):
    """`play` under the library; the trace is in `folder`."""
    variables = {"LD_PRELOAD": profiling.LIBRARY, **(environment or {})}
    if interface == "acc":
        variables["ACC_PROFLIB"] = profiling.LIBRARY
    return play(interface, scenario, variables, folder, withheld)


def of_kind(events, kind):
    """The events of one kind, from a truth's "events" or the stand-in's log."""
    return [event for event in events if event["kind"] == kind]
