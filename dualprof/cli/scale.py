import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from dualprof import api
from dualprof.cli.experiment import add_program, program_in, repeat_count, start_runner
from dualprof.cli.options import add_page, whole_number
from dualprof.cli.run import output_path
from dualprof.errors import DualprofError
from dualprof.experiments import scale
from dualprof.reports.data import print_json
from dualprof.reports.scaling import print_scaling

_MOST_COUNTS = 256


def _thread_counts(text: str) -> list[int]:
    counts: set[int] = set()
    for item in re.findall(r"[^,\s]+", text) or [""]:
        ends = re.fullmatch(r"([0-9]{1,9})(?:(?:-|\.\.)([0-9]{1,9}))?", item)
        if not ends or not 0 < int(ends[1]) <= int(ends[2] or ends[1]) <= scale.MOST_THREADS:
            raise ArgumentTypeError(f"expected counts from 1 to {scale.MOST_THREADS}, as in 1,2,4 or 1-8, not {text!r}")
        counts.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    if len(counts) > _MOST_COUNTS:
        raise ArgumentTypeError(f"{text} has more than {_MOST_COUNTS} thread counts")
    return sorted(counts)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        default="scale.db",
        metavar="FILE",
        help="the trace (default: scale.db); without a program it is only read",
    )
    add(
        "--threads", type=_thread_counts, metavar="LIST", help="to run, as in 1,2,4 (default: doubling up to the cores)"
    )
    add("--forecast", type=_thread_counts, default=[], metavar="LIST", help="thread counts to forecast, as in 8,64")
    add("--repeat", type=repeat_count, metavar="N", help=f"runs of each count (default: {scale.DEFAULT_REPEATS})")
    add("--top", type=whole_number, default=5, metavar="N", help="constructs in the text (default: 5)")
    add_page(parser)
    add_program(parser, budget="no limit", timeout="ten times the slowest so far, and a minute")
    parser.set_defaults(parse_again=parser.parse_args)


def execute(options: Namespace) -> None:
    if options.program and options.program[0].endswith(".db"):  # a trace, named as other commands take it
        options = options.parse_again(["-o", *options.program], options)
    path, program = Path(output_path(options.output)), program_in(options)
    if path.suffix.lower() == ".html":
        raise DualprofError(f"-o names the trace; for a page, use --html {options.output}")
    if program and re.fullmatch(r"[0-9,]+", program[0]):
        raise DualprofError(f"{program[0]} is no program; separate thread counts with commas, as in 1,2,4")
    if program or options.threads or options.repeat or not (path.exists() or path.name != "scale.db"):
        runner = start_runner("scale", program, options.budget, options.timeout)
        scaling = scale.measure(
            runner, path, options.threads, options.repeat or scale.DEFAULT_REPEATS, options.forecast
        )
    else:
        scaling = api.open(path).scaling(options.forecast)
    if options.format == "json":
        print_json(scaling)
    else:
        print_scaling(scaling, options.top)
    if options.html is not None:  # last, so that a page that cannot be written costs no result
        from dualprof.reports.page.document import write
        from dualprof.reports.page.scaling import scaling_page

        write(options.html, scaling_page(scaling, not options.no_source))
