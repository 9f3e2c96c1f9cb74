from argparse import ArgumentParser, Namespace

from dualprof.cli.experiment import add_program, program_in, start_runner
from dualprof.experiments.tune import DEFAULT_BUDGET_NS, tune
from dualprof.reports.data import print_json
from dualprof.reports.tuning import print_tuning


def configure(parser: ArgumentParser) -> None:
    add_program(parser, budget="10m", timeout="for a setting on trial, three times the usual time and 2 s")


def execute(options: Namespace) -> None:
    tuning = tune(start_runner("tune", program_in(options), options.budget or DEFAULT_BUDGET_NS, options.timeout))
    if options.format == "json":
        print_json(tuning)
    else:
        print_tuning(tuning)
