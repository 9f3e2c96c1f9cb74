from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from dualprof import api
from dualprof.cli.options import add_grouping
from dualprof.cli.sources import add_sources, open_run
from dualprof.cli.times import add_stretch
from dualprof.reports.exports import FORMATS
from dualprof.reports.terminal import print_warnings


def configure(parser: ArgumentParser) -> None:
    add_sources(parser, scheduler=False)
    parser.add_argument("--to", required=True, type=str.lower, choices=FORMATS, help="the format")
    parser.add_argument("-o", "--output", required=True, metavar="PATH", help="a file; a folder for OTF2 and Parquet")
    add_grouping(parser)
    add_stretch(parser)


def execute(options: Namespace) -> None:
    with ExitStack() as traces:
        run = open_run(options, lambda file: traces.enter_context(api.open(file)))
        stretch = {"start_ns": options.start, "end_ns": options.end}
        print_warnings(run.export(options.output, to=options.to, group_by=options.group_by, **stretch))
