from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from dualprof import api
from dualprof.analyses.views.slices import Slicer
from dualprof.analyses.views.stream import Stream
from dualprof.cli.options import add_grouping
from dualprof.cli.sources import add_sources, open_run
from dualprof.cli.times import add_stretch, chosen_stretch
from dualprof.errors import DualprofError
from dualprof.model import Notice
from dualprof.reports.destination import destination
from dualprof.reports.terminal import print_warnings

_TIMELINES, _TABLES = ("perfetto", "otf2"), ("parquet", "sqlite")


def configure(parser: ArgumentParser) -> None:
    add_sources(parser, scheduler=False)
    parser.add_argument("--to", required=True, type=str.lower, choices=(*_TIMELINES, *_TABLES), help="the format")
    parser.add_argument("-o", "--output", required=True, metavar="PATH", help="a file; a folder for OTF2 and Parquet")
    add_grouping(parser)
    add_stretch(parser)


def execute(options: Namespace) -> None:
    if options.to in _TABLES and (options.start, options.end) != (None, None):
        raise DualprofError(f"--start and --end are for perfetto and otf2; in {options.to}, select by start_ns")
    if options.to == "otf2" and not find_spec("otf2"):
        raise DualprofError("--to otf2 needs the otf2 package: pip install 'dualprof[otf2]'")
    write = _write_tables if options.to in _TABLES else _write_timeline
    with ExitStack() as traces:
        run = open_run(options, lambda file: traces.enter_context(api.open(file)))
        with destination(options.output, folder=options.to in ("otf2", "parquet")) as path:
            warnings = write(run, options, path)
    print_warnings(warnings)


def _write_timeline(run: api.Run, options: Namespace, path: Path) -> tuple[Notice, ...]:
    if options.to == "otf2":
        from dualprof.reports.exports.otf2 import write
    else:
        from dualprof.reports.exports.perfetto import write
    stream = Stream(run._recording_in_job, f"Writing {options.to}")
    write(Slicer(stream, chosen_stretch(options, run._recording_in_job.wall_ns), options.group_by), path)
    return stream.warnings()


def _write_tables(run: api.Run, options: Namespace, path: Path) -> tuple[Notice, ...]:
    from dualprof.reports.exports.tables import write_tables

    return write_tables(run._recording_in_job, path, options.to)
