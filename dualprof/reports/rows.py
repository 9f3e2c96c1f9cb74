"""A query's answer as text, JSON or CSV, a page at a time."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from rich.cells import cell_len

from dualprof.query.results import Result
from dualprof.reports.data import print_csv
from dualprof.reports.terminal import printable

Page = Sequence[Sequence[Any]]


def print_rows(result: Result, form: str) -> None:
    pages = result.pages()
    names, first = next(pages)
    rest = chain([first], (rows for _, rows in pages))
    if form == "json":
        _print_json(list(_distinct(names)), rest)
    elif form == "csv":
        print_csv(names, chain.from_iterable(rest))
    else:
        _print_table(names, first, rest)


def _distinct(names: Sequence[str]) -> Iterator[str]:
    """A join can give two columns one name, and an object cannot hold both."""
    used = set()
    for name in names:
        while name in used:
            name += "_"
        used.add(name)
        yield name


def _as_json(value: Any) -> Any:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else str(value)


def _print_json(names: Sequence[str], pages: Iterable[Page]) -> None:
    separator = "["
    for row in chain.from_iterable(pages):
        sys.stdout.write(f"{separator}\n  {json.dumps(dict(zip(names, map(_as_json, row), strict=True)))}")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def _print_table(names: Sequence[str], first: Page, pages: Iterable[Page]) -> None:
    """Columns widen as later pages need it."""
    is_number = [any(type(row[index]) in (int, float, Decimal) for row in first) for index in range(len(names))]
    widths = [0] * len(names)
    header: Page = [names]
    for page in pages:
        lines = [["NULL" if value is None else printable(str(value)) for value in row] for row in (*header, *page)]
        widths = [max(width, *map(cell_len, column)) for width, *column in zip(widths, *lines, strict=True)]
        for cells in lines:
            print("  ".join(map(_padded, cells, widths, is_number)).rstrip())
        header = []


def _padded(cell: str, width: int, to_right: bool) -> str:
    room = " " * (width - cell_len(cell))
    return room + cell if to_right else cell + room
