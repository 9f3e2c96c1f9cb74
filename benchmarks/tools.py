"""dualprof, and the tools that it is measured against."""

from functools import cache
from pathlib import Path

from benchmarks.support import DUALPROF, PROGRAMS, WORK, Setup, execute, scratch_folder
from tests.support.toolchains import build


def no_tool() -> Setup:
    return Setup()


def release(command: Path) -> Setup:
    """With sampling, as `dualprof run` has it."""
    library = execute([command, "libpath"]).stdout.strip()
    return Setup({"LD_PRELOAD": library, "DUALPROF_SAMPLE": "on"}, leaves="trace.db")


@cache
def dualprof() -> Setup:
    return release(DUALPROF)


def dualprof_without_samples() -> Setup:
    return Setup({**dualprof().environment, "DUALPROF_SAMPLE": "off"}, leaves="trace.db")


def dualprof_without_budget() -> Setup:
    return Setup({**dualprof().environment, "DUALPROF_MAX_SIZE": "0"}, leaves="trace.db")


def clock_only() -> Setup:
    return Setup({"LD_PRELOAD": str(build(PROGRAMS / "clock_tool.c", "clang", shared=True))}, leaves="attached")


def empty_openacc_callbacks() -> Setup:
    return Setup({"ACC_PROFLIB": str(build(PROGRAMS / "empty_acc_tool.c", "gcc", shared=True))}, leaves="attached")


def eztrace(module: str = "ompt") -> Setup:
    """Debian's EZTrace, unpacked instead of installed because its package conflicts with a recent libomp."""
    home = WORK / "eztrace"
    if not home.exists():
        with scratch_folder() as folder:
            execute(["apt-get", "download", "libeztrace0"], folder)
            execute(["dpkg", "-x", next(folder.glob("*.deb")), "unpacked"], folder)
            (folder / "unpacked").rename(home)
    libraries = next(home.rglob("libeztrace-ompt.so")).parent
    environment = {
        "EZTRACE_TRACE": module,
        "LD_LIBRARY_PATH": str(libraries),
        "LD_PRELOAD": f"libeztrace-lib.so:libeztrace-{module}.so",
    }
    return Setup(environment, leaves="*_trace/**/*.evt")
