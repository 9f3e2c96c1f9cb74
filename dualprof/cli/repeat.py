"""`dualprof run --repeat`, which stays the program's parent."""

from argparse import ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence

from dualprof.cli.experiment import repeat_count, start_runner
from dualprof.cli.times import length_ns
from dualprof.errors import DualprofError
from dualprof.experiments import repeat as series
from dualprof.reports.stopping import stoppable

TIMED_OUT = 124  # as timeout(1) has it


def repeat(command: Sequence[str], environment: dict[str, str], group: str | None, options: Mapping[str, str]) -> int:
    def value(name: str, parse: Callable[[str], int]) -> int | None:
        try:
            return parse(options[name]) if name in options else None
        except ArgumentTypeError as error:
            raise DualprofError(f"{name}: {error}") from error

    if not (count := value("--repeat", repeat_count)):
        raise DualprofError(f"{next(iter(options))} goes with --repeat N")
    limits = value("--budget", length_ns), value("--timeout", length_ns)
    with stoppable():
        done = series.repeat(start_runner(f"run --repeat {count}", command, *limits, environment), count, group)
    if done.failed and not done.failed.timed_out:
        return done.failed.status if done.failed.status > 0 else 128 - done.failed.status
    return TIMED_OUT if done.failed or not done.wall_ns else 0
