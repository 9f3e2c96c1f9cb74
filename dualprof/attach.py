"""The variables that make a program record itself. `dualprof run` imports this, so it is light."""

import os

from dualprof.errors import DualprofError
from dualprof.native import library_path

_LONGEST_GROUP = 40


def attach(environment: dict[str, str], group: str | None = None) -> None:
    """For one run. Its id is also how a trace knows the run's group."""
    _add_library(environment)
    run_id = (f"{group}." if group else "") + os.urandom(8).hex()
    environment["DUALPROF_RUN"] = run_id + (f":{os.getcwd()}" if os.stat(".").st_nlink else "")
    environment["DUALPROF_RUN_PID"] = "0"  # Being set at all makes sampling the default.


def asks_for_cupti(environment: dict[str, str]) -> bool:
    return environment.get("DUALPROF_CUPTI", "").lower() not in ("", "0", "false", "no", "off")


def group_of(run_id: str) -> str | None:
    return run_id.rpartition(".")[0] or None


def check_group(name: str) -> str:
    if not 0 < len(name) <= _LONGEST_GROUP or not all(c.isascii() and (c.isalnum() or c in "._-") for c in name):
        raise DualprofError(f"--group {name}: expected a name of up to {_LONGEST_GROUP} letters, digits, . _ and -")
    return name


def _add_library(environment: dict[str, str]) -> None:
    def append(name: str, value: str, separator: str = ":") -> None:
        environment[name] = separator.join(filter(None, (environment.get(name), value)))

    library = library_path()
    if ":" in library:
        raise DualprofError(f"the loader cannot preload {library}; install dualprof in a path without a colon")
    # For a runtime that is linked statically, and so cannot be found from outside.
    append("ACC_PROFLIB", library, ";")
    # A runtime that was opened with RTLD_DEEPBIND does not see a preloaded tool.
    append("OMP_TOOL_LIBRARIES", library)
    # NVTX looks for a tool once, perhaps before any runtime is loaded.
    environment.setdefault("NVTX_INJECTION64_PATH", library)
    if asks_for_cupti(environment):  # So does NVIDIA's driver.
        environment.setdefault("CUDA_INJECTION64_PATH", library)
    if " " in library:  # LD_PRELOAD splits at spaces, and the search path does not.
        folder, library = os.path.split(library)
        append("LD_LIBRARY_PATH", folder)
    append("LD_PRELOAD", library)
    # AddressSanitizer refuses to start behind a preloaded library.
    append("ASAN_OPTIONS", "verify_asan_link_order=0")
