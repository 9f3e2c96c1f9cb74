from argparse import ArgumentParser, Namespace

from attrs import evolve

from dualprof.analyses.advice import Finding
from dualprof.cli.options import add_format, whole_number
from dualprof.cli.sources import add_sources, open_run
from dualprof.reports.advice import print_advice
from dualprof.reports.data import print_json, print_objects_as_csv
from dualprof.reports.terminal import print_warnings


def configure(parser: ArgumentParser) -> None:
    add_sources(parser)
    parser.add_argument("--top", type=whole_number, metavar="N", help="findings to list (default: 5 as text, else all)")
    add_format(parser)


def execute(options: Namespace) -> None:
    advice = open_run(options).advice(scheduler=options.scheduler)
    if options.format == "text":
        print_advice(advice, options.top)
    elif options.format == "json":
        print_json(evolve(advice, findings=advice.findings[: options.top]))
    else:
        print_objects_as_csv(Finding, advice.findings[: options.top])
        print_warnings(advice.warnings)
