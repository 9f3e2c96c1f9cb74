from argparse import ArgumentParser, Namespace

from dualprof.cli.options import add_no_source
from dualprof.cli.sources import add_sources, open_run
from dualprof.cli.times import add_stretch
from dualprof.errors import DualprofError


def configure(parser: ArgumentParser) -> None:
    add_sources(parser, scheduler=False)
    parser.add_argument("-o", "--output", default="report.html", metavar="PAGE.html", help="default: report.html")
    add_stretch(parser)
    add_no_source(parser)


def execute(options: Namespace) -> None:
    if misplaced := [file for file in options.files if file.lower().endswith(".html")]:
        raise DualprofError(f"{misplaced[0]} stands where the trace belongs; name the page with -o")
    open_run(options).report(options.output, start_ns=options.start, end_ns=options.end, source=not options.no_source)
