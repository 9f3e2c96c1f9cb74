import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dualprof import api
from dualprof.analyses.runs import RunInfo
from dualprof.cli.options import add_format, add_run, add_trace, whole_number
from dualprof.errors import DualprofError
from dualprof.reports.data import as_data, field_names, print_csv, print_json
from dualprof.reports.terminal import Cell, Terminal, command_line, moment, print_warnings
from dualprof.store import StoredTrace
from dualprof.units import duration


def configure(parser: ArgumentParser) -> None:
    add_trace(parser)
    parser.add_argument("--keep", type=whole_number, metavar="N", help="drop all but the last N runs")
    add_run(parser)
    add_format(parser)


def execute(options: Namespace) -> None:
    if options.keep is not None and options.run is not None:
        raise DualprofError("--keep drops the oldest runs, and takes no --run; leave one of them out")
    stored = StoredTrace(Path(options.file))
    trace = api.Trace(stored)
    if options.keep is not None:
        trace.keep(options.keep)
    runs = [run.info() for run in (trace.runs if options.run is None else [trace.run(options.run)])]
    if options.format == "json":
        print_json({"runs": runs})
    elif options.format == "csv":
        print_csv(
            field_names(RunInfo), ([*{**as_data(run), "command": shlex.join(run.command)}.values()] for run in runs)
        )
    else:
        grouped = any(run.group for run in runs)
        header = [">run", "started", ">wall", ">processes", ">events", "state", *["group"] * grouped, "command"]
        Terminal().table(header, (_row(run, grouped) for run in runs))
    print_warnings(stored.notices)


def _row(run: RunInfo, grouped: bool) -> list[Cell]:
    state = "complete" if run.complete else "running" if run.running else "unfinished"
    counts = (f"{run.processes:,}", f"{run.events:,}")
    what = (*[run.group or ""] * grouped, command_line(run.command, 60))
    return [str(run.run), moment(run.started_ns), duration(run.wall_ns), *counts, state, *what]
