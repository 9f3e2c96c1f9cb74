"""The list of commands. Each is a module with `configure(parser)` and `execute(options)`, imported when it is used."""

import argparse
import gc
import io
import sys
from importlib import import_module
from typing import NoReturn

from dualprof import progress
from dualprof.errors import DualprofError
from dualprof.scratch import remove_abandoned

_ALLOCATIONS_A_COLLECTION = 100_000  # Python's own 700 spends a tenth of a short command on what imports make
COMMANDS = {
    "run": "record a program",
    "summarize": "show where the time went",
    "hotspots": "show the functions, lines and call paths that took the CPU time",
    "advise": "say what to change, and what it would save",
    "diff": "set two runs side by side",
    "scale": "measure how a program scales with its threads, and forecast it",
    "tune": "try settings that need no rebuild, and print those that are proven faster",
    "report": "write one self-contained HTML page",
    "export": "write the trace for other tools",
    "query": "run SQL over the event model",
    "status": "show where each thread is now, or was when its process died",
    "runs": "list a trace's runs, or drop old ones",
    "collect": "bring what killed processes left on this host beside the trace",
    "doctor": "say what can be recorded here, and why not",
    "libpath": "print the path of libdualprof.so",
    "env": "print shell exports after which the bare name libdualprof.so loads",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DualprofError(f"{message}; see `{self.prog} --help`")


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--version"]:
        from dualprof import __version__

        print(f"dualprof {__version__}")
        return 0
    if not arguments or arguments[0] not in COMMANDS:
        _refuse_or_help(arguments)
    name = arguments[0]
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    command = import_module(f"dualprof.cli.{name}")
    gc.freeze()
    parser = _Parser(prog=f"dualprof {name}", description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.")
    command.configure(parser)
    # Files may stand between options, but that way of parsing mishandles "--".
    is_plain = "--" in arguments or name in ("scale", "tune")  # These two end with a program's own options.
    options = (parser.parse_args if is_plain else parser.parse_intermixed_args)(arguments[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    progress.allow()
    remove_abandoned()
    remove_abandoned(".")
    return int(command.execute(options) or 0)


def _refuse_or_help(arguments: list[str]) -> NoReturn:
    parser = _Parser(prog="dualprof", description="A profiler for OpenMP and OpenACC programs.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    parser.parse_args(arguments)
    parser.error("the command comes first")
