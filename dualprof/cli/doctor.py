import os
from argparse import ArgumentParser, Namespace

from dualprof.cli.inherited import held_variables
from dualprof.cli.options import add_format
from dualprof.doctor import Problem, diagnose
from dualprof.reports.data import print_json, print_objects_as_csv
from dualprof.reports.doctor import render


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("program", nargs="?", metavar="PROGRAM", help="read, never run")
    add_format(parser)


def execute(options: Namespace) -> None:
    os.environ.update(held_variables())  # It judges the environment that the program would get.
    diagnosis = diagnose(options.program)
    if options.format == "text":
        print(render(diagnosis))
    elif options.format == "json":
        print_json(diagnosis)
    else:
        print_objects_as_csv(Problem, diagnosis.problems)
