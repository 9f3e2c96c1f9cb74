"""What `run --repeat`, `scale` and `tune` share."""

import sys
from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dualprof.cli.inherited import original_environment
from dualprof.cli.times import length_ns
from dualprof.errors import DualprofError
from dualprof.experiments.runner import Runner
from dualprof.quoting import printable

_MOST_REPEATS = 10_000


def repeat_count(text: str) -> int:
    if not text.strip().isdecimal() or not 0 < int(text[:20]) <= _MOST_REPEATS:
        raise ArgumentTypeError(f"expected a number of runs from 1 to {_MOST_REPEATS:,}, not {text!r}")
    return int(text)


def add_program(parser: ArgumentParser, *, budget: str, timeout: str) -> None:
    parser.add_argument(
        "--budget", type=length_ns, metavar="TIME", help=f"stop after so long, such as 90s or 10m (default: {budget})"
    )
    parser.add_argument("--timeout", type=length_ns, metavar="TIME", help=f"end a longer run (default: {timeout})")
    parser.add_argument("--format", type=str.lower, choices=("text", "json"), default="text", help="default: text")
    parser.add_argument("program", nargs=REMAINDER, metavar="-- PROGRAM", help="with its arguments, or its launcher")


def program_in(options: Namespace) -> list[str]:
    return list(options.program[1:] if options.program[:1] == ["--"] else options.program)


def start_runner(
    ours: str,
    command: Sequence[str],
    budget_ns: int | None,
    timeout_ns: int | None,
    environment: Mapping[str, str] | None = None,
) -> Runner:
    if not command:
        raise DualprofError(f"name the program: dualprof {ours} -- ./app")
    environment = environment or original_environment()
    stdin = 0 if sys.__stdin__ else None
    return Runner(ours, command, environment, budget_ns=budget_ns, timeout_ns=timeout_ns, stdin=stdin, say=_say)


def _say(line: str) -> None:
    """In lines, which also suit a batch job's log."""
    if sys.stderr:
        with suppress(OSError):
            print(f"dualprof: {printable(line)}", file=sys.stderr, flush=True)
