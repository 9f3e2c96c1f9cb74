"""`dualprof run` becomes the program. It starts every rank of a job, so it imports nothing that it can do without."""

import os

from dualprof.cli.become import become
from dualprof.cli.inherited import original_environment
from dualprof.errors import DualprofError
from dualprof.native import library_path
from dualprof.quoting import shell_path

HELP = """usage: dualprof run [options] [--] PROGRAM [ARGUMENT...]

Record a program. Its input, output, signals and exit status stay its own.

options:
  -o, --output FILE   the trace (default: trace.db); %p is the pid, %r the rank, %h the host
  --max-size SIZE     the timeline's budget for each process, such as 500M; 0 keeps totals only (default: 1GiB)
  --hash              hash transferred data, so that `advise` can find needless copies
  --detail full       add frequent events that no default result needs
  -h, --help          show this"""

_VARIABLES = {
    "-o": "DUALPROF_OUTPUT",
    "--output": "DUALPROF_OUTPUT",
    "--max-size": "DUALPROF_MAX_SIZE",
    "--detail": "DUALPROF_DETAIL",
}


def run(arguments: list[str]) -> int:
    environment = original_environment()
    command = list(arguments)
    while command and command[0].startswith("-"):
        option = command.pop(0)
        if option == "--":
            break
        if option in ("-h", "--help"):
            print(HELP)
            return 0
        _apply_option(option, command, environment)
    if not command:
        raise DualprofError("name the program to record: dualprof run -- ./app")
    _add_library(environment)
    environment["DUALPROF_RUN"] = os.urandom(8).hex() + (f":{os.getcwd()}" if os.stat(".").st_nlink else "")
    environment["DUALPROF_RUN_PID"] = str(os.getpid())
    return become(command, environment)


def _apply_option(option: str, rest: list[str], environment: dict[str, str]) -> None:
    if option == "--hash":
        environment["DUALPROF_HASH"] = "1"
        return
    if option.startswith("--"):
        name, attached, value = option.partition("=")
    else:
        name, attached, value = option[:2], option[2:], option[2:].removeprefix("=")
    if name not in _VARIABLES:
        raise DualprofError(f"run has no option {option}; `dualprof run --help` lists them")
    if not attached:
        value = rest.pop(0) if rest and not rest[0].startswith("--") else ""
    if not value:
        raise DualprofError(f"{name} needs a value; `dualprof run --help` says which")
    if name == "--max-size" and not _is_size(value):
        raise DualprofError(f"--max-size {value}: expected a size such as 500M or 2GiB, or 0 for totals only")
    if name == "--detail" and value.lower() not in ("default", "full"):
        raise DualprofError(f"--detail {value}: expected full or default")
    if name in ("-o", "--output"):
        value = os.path.expanduser(value)  # A shell leaves the ~ of --output=~/trace.db alone.
        if os.path.isdir(value) or value.endswith("/"):
            inside = shell_path(os.path.join(value, "trace.db"))
            raise DualprofError(f"{value} is a folder; name a file, such as {inside}")
    environment[_VARIABLES[name]] = value


def _is_size(text: str) -> bool:
    text = text.strip().lower()
    unit = text.lstrip("0123456789.")
    number = text.removesuffix(unit)
    units = [prefix + ending for prefix in "kmgt" for ending in ("", "b", "i", "ib")]
    if not number.replace(".", "", 1).isdigit() or unit.strip() not in ("", "b", *units):
        return False
    return bool(float(number) * 1024 ** " kmgt".find(unit.strip().removesuffix("b")[:1] or " ") < 2**62)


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
    if " " in library:  # LD_PRELOAD splits at spaces, and the search path does not.
        folder, library = os.path.split(library)
        append("LD_LIBRARY_PATH", folder)
    append("LD_PRELOAD", library)
    # AddressSanitizer refuses to start behind a preloaded library.
    append("ASAN_OPTIONS", "verify_asan_link_order=0")
