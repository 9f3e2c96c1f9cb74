import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from dualprof import api
from dualprof.analyses.diff.changes import Change
from dualprof.cli.options import add_format, add_page, whole_number
from dualprof.cli.pipes import reader_may_leave
from dualprof.errors import DualprofError
from dualprof.reports.data import print_json
from dualprof.reports.diff import print_diff, print_diff_as_csv
from dualprof.reports.terminal import print_warnings, printable
from dualprof.units import plural

LIMIT_PASSED = 1
_MOST_FAILURES = 10
_MOST_UNCLEAR = 3


def _percentage(text: str) -> float:
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ArgumentTypeError(f"expected a percentage of 0 or more, such as 10 or 2.5%, not {text!r}")
    return abs(value)  # -0 is 0


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "before", nargs="?", default="trace.db", metavar="BEFORE", help="a trace; alone, its last two runs or groups"
    )
    parser.add_argument("after", nargs="?", metavar="AFTER", help="the trace to compare it with")
    parser.add_argument(
        "--fail-above", type=_percentage, metavar="PERCENT", help="exit with 1 if time or bytes grew by more"
    )
    parser.add_argument(
        "--before-run", type=whole_number, metavar="N", help="default: the latest; in one file, the one before --run"
    )
    parser.add_argument("--run", "--after-run", type=whole_number, metavar="N", help="the later run (default: latest)")
    parser.add_argument("--top", type=whole_number, metavar="N", help="rows in each table of the text (default: 20)")
    add_format(parser)
    add_page(parser)


def _choose(options: Namespace) -> tuple[list[api.Run], list[api.Run]]:
    """A run stands for its group, unless both sides are of one."""
    if options.before.isdecimal() and not os.path.exists(options.before):
        raise DualprofError(f"there is no file {options.before}; choose runs by number with --before-run and --run")
    trace = api.open(options.before)
    if options.after is not None:
        return trace.group(options.before_run), api.open(options.after).group(options.run)
    last, after = trace.run(options.run), trace.group(options.run)
    numbers = {run.number for run in after}
    if options.before_run in numbers:
        return [trace.run(options.before_run)], [last]
    if options.before_run is not None:
        return trace.group(options.before_run), after
    earlier = [run.number for run in trace.runs if run.number < last.number and run.number not in numbers]
    if not earlier:
        held = f"only one {'group' if len(after) > 1 else 'run'}"
        held = held if len(trace.runs) == len(after) else f"no run before run {after[0].number}"
        raise DualprofError(f"{options.before} holds {held}; record another into it, or name a second trace")
    return trace.group(earlier[-1]), after


def _unclear(change: Change, limit: float) -> str:
    needed = change.estimate.repeats_to_settle(limit / 100) if change.estimate else None
    remedy = f"about {needed} repeats a side would settle it" if needed else "only a quieter machine can settle it"
    return f"unclear at {limit:g}%: {change.message}; {remedy}"


def execute(options: Namespace) -> int:
    diff = api.diff(*_choose(options))
    if options.html is not None:
        from dualprof.reports.page.diff import diff_page
        from dualprof.reports.page.document import write

        write(options.html, diff_page(diff, not options.no_source))
    with reader_may_leave():  # The gate's status does not depend on who reads.
        if options.format == "text":
            print_diff(diff, options.top)
        elif options.format == "json":
            print_json(diff)
        else:
            print_diff_as_csv(diff)
            print_warnings(diff.warnings)
    if options.fail_above is None:
        return 0
    failures = diff.above(options.fail_above)
    with reader_may_leave():
        for loss in failures[:_MOST_FAILURES]:
            print(f"dualprof: above {options.fail_above:g}%: {printable(loss.message)}", file=sys.stderr)
        if len(failures) > _MOST_FAILURES:
            print(f"dualprof: and {plural(len(failures) - _MOST_FAILURES, 'more loss')}", file=sys.stderr)
        for change in [] if failures else diff.unclear(options.fail_above)[:_MOST_UNCLEAR]:
            print(f"dualprof: {printable(_unclear(change, options.fail_above))}", file=sys.stderr)
    for name, side, other in (("earlier", diff.before, diff.after), ("later", diff.after, diff.before)):
        if fault := side.fault_beside(other):
            raise DualprofError(f"the {name} run {fault}, so --fail-above cannot judge it; record it again")
    return LIMIT_PASSED if failures else 0
