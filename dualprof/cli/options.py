"""The options that several commands share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError

DEFAULT_TRACE = "trace.db"


def whole_number(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(f"expected a whole number, not {text!r}")
    return min(int(text[:100]), sys.maxsize)


def add_trace(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=DEFAULT_TRACE, metavar="FILE", help="the trace (default: trace.db)")


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("--run", type=whole_number, metavar="N", help="which run (default: the latest)")


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=("text", "json", "csv"), default="text", help="default: text"
    )


def add_grouping(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--group-by",
        type=str.lower,
        choices=("stream", "queue"),
        default="stream",
        help="device work (default: stream)",
    )


def add_no_source(parser: ArgumentParser) -> None:
    parser.add_argument("--no-source", action="store_true", help="leave all source text out of the page")


def add_page(parser: ArgumentParser) -> None:
    parser.add_argument("--html", type=_page_name, metavar="PAGE.html", help="also write a page")
    add_no_source(parser)


def _page_name(text: str) -> str:
    if text.endswith(".db"):
        raise ArgumentTypeError(f"expected the name of the page, such as page.html, not the trace {text!r}")
    return text
