from argparse import ArgumentParser, Namespace

from attrs import evolve

from dualprof.analyses.constructs import Construct
from dualprof.cli.options import add_format, add_grouping, whole_number
from dualprof.cli.sources import add_sources, open_run
from dualprof.reports.data import print_json, print_objects_as_csv
from dualprof.reports.summary import print_summary
from dualprof.reports.terminal import print_warnings


def configure(parser: ArgumentParser) -> None:
    add_sources(parser)
    parser.add_argument(
        "--top", type=whole_number, metavar="N", help="constructs to list (default: 10 as text, else all)"
    )
    add_grouping(parser)
    add_format(parser)


def execute(options: Namespace) -> None:
    run = open_run(options)
    summary = run.summary(scheduler=options.scheduler)
    if options.format == "text":
        print_summary(summary, options.top, options.group_by, run._arguments)
    elif options.format == "json":
        print_json(evolve(summary, constructs=summary.constructs[: options.top]))
    else:
        print_objects_as_csv(Construct, summary.constructs[: options.top])
        print_warnings(summary.warnings)
