from argparse import ArgumentParser, Namespace

from attrs import evolve

from dualprof.analyses.hotspots import GROUPINGS, Hotspot
from dualprof.cli.options import add_format, whole_number
from dualprof.cli.sources import add_sources, open_run
from dualprof.cli.times import add_stretch
from dualprof.reports.data import print_json, print_objects_as_csv
from dualprof.reports.hotspots import print_hotspots
from dualprof.reports.terminal import print_warnings


def configure(parser: ArgumentParser) -> None:
    add_sources(parser)
    parser.add_argument("--by", type=str.lower, choices=GROUPINGS, default="function", help="default: function")
    parser.add_argument("--inside", metavar="PLACE", help="only in a construct's FILE:LINE, a range or a function")
    parser.add_argument("--top", type=whole_number, metavar="N", help="rows to list (default: 15 as text, else all)")
    add_stretch(parser)
    add_format(parser)


def execute(options: Namespace) -> None:
    found = open_run(options).hotspots(
        options.by, inside=options.inside, start_ns=options.start, end_ns=options.end, scheduler=options.scheduler
    )
    if options.format == "text":
        print_hotspots(found, options.top, options.inside)
    elif options.format == "json":
        print_json(evolve(found, rows=found.rows[: options.top]))
    else:
        print_objects_as_csv(Hotspot, found.rows[: options.top])
        print_warnings(found.warnings)
