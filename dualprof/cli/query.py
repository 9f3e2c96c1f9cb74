import os
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from dualprof import api
from dualprof.cli.options import add_format
from dualprof.cli.sources import add_sources, open_run
from dualprof.errors import DualprofError
from dualprof.model import Notice
from dualprof.query import VIEWS
from dualprof.reports.rows import print_rows
from dualprof.reports.terminal import print_warnings


def configure(parser: ArgumentParser) -> None:
    add_sources(parser, scheduler=False)
    parser.add_argument("sql", metavar="SQL", help=f"one query, in DuckDB's SQL, on the views {', '.join(VIEWS)}")
    add_format(parser)


def execute(options: Namespace) -> None:
    if os.path.exists(options.sql):
        raise DualprofError(f"{options.sql} is a file, not a query; give the SQL last, as in 'SELECT * FROM spans'")
    with ExitStack() as traces:
        result = open_run(options, lambda file: traces.enter_context(api.open(file))).query(options.sql)
        chosen = [] if options.rank is None else [Notice("one_rank", f"the views hold only rank {options.rank}")]
        print_warnings([*chosen, *result.warnings])
        print_rows(result, options.format)
