"""Build the libraries with clang's sanitizers, and collect what those report."""

import fcntl
import platform
import shlex
from functools import cache
from pathlib import Path

from dualprof import capabilities
from dualprof.native import library_path
from tests.support.profiling import execute
from tests.support.toolchains import ROOT, require

ADDRESS = "address,undefined"
THREAD = "thread"


def _address_flags(clang):
    """For compiling and for linking. The loader puts an auxiliary library in front, where it sees every malloc."""
    names = ("libclang_rt.asan.so", f"libclang_rt.asan-{platform.machine()}.so")
    paths = (Path(execute([clang, f"-print-file-name={name}"], ROOT).stdout.strip()) for name in names)
    runtime = next(path for path in paths if path.is_absolute())
    starter, sealer = (ROOT / "tests/programs/storage" / name for name in ("start_sanitizer.c", "plain_sealer.c"))
    linking = ["-fno-sanitize-link-runtime", f"-Wl,--auxiliary={runtime},-rpath,{runtime.parent}", str(starter)]
    linking += ["-Wl,--wrap=seal_in_own_process", f"-I{ROOT}/csrc", f'-DPLAIN_LIBRARY="{library_path()}"', str(sealer)]
    # Linked first, the C library gives its symbols their versions; without one, `realpath` is the oldest.
    linking += ["-lc", str(runtime)]
    # The sanitizer's own `backtrace` would add a frame; the C library's has a second name.
    return "-D__gmon_start__=renamed_gmon_start -Dbacktrace=__backtrace", shlex.join(linking)


@cache
def sanitized_build(sanitizers):
    """The folder of both libraries. With ADDRESS any program can load them; with THREAD, one that is built so too."""
    require("clang")
    clang = capabilities.find_compiler("clang")
    compiling, linking = _address_flags(clang) if sanitizers == ADDRESS else ("", "")
    settings = {
        "C_COMPILER": clang,
        "C_FLAGS": f"-O0 -gline-tables-only -fsanitize={sanitizers} {compiling}",
        "SHARED_LINKER_FLAGS": linking,
        "INTERPROCEDURAL_OPTIMIZATION": "OFF",
    }
    folder = ROOT / "build" / "sanitized" / sanitizers.replace(",", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        execute(["cmake", ROOT, *(f"-DCMAKE_{name}={value}" for name, value in settings.items())], folder, timeout=None)
        execute(["cmake", "--build", "."], folder, timeout=None)
    return folder


def reporting_to(folder):
    """Variables that send reports to files, and leave the program's signals and memory limits its own."""
    common = f"log_path={folder}/sanitizer-report:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0"
    address = "detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1:detect_odr_violation=0"
    return {
        "ASAN_OPTIONS": f"{common}:{address}:quarantine_size_mb=1",
        "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
        "TSAN_OPTIONS": f"{common}:exitcode=0:atexit_sleep_ms=0:report_thread_leaks=0",
    }


def reports_in(folder):
    return "\n".join(path.read_text(errors="replace") for path in sorted(folder.glob("sanitizer-report*")))
