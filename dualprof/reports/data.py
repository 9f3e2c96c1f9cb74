"""JSON and CSV."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

SCHEMA = 1
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and newline, which CSV can hold


def as_data(value: Any) -> Any:
    """attrs objects as dicts, without the fields that only serve the text reports."""
    if not attrs.has(type(value)):
        return [as_data(item) for item in value] if isinstance(value, list | tuple) else value
    return {name: as_data(getattr(value, name)) for name in field_names(type(value))}


def field_names(row_type: Any) -> list[str]:
    return [field.name for field in attrs.fields(row_type) if field.metadata.get("json", True)]


def print_json(result: Any) -> None:
    """An attrs object or a dict, with the schema's number."""
    print(json.dumps({"schema": SCHEMA, **as_data(result)}, indent=2, default=as_data))


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, and a terminal would obey control characters."""
    if isinstance(value, tuple):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    text = _CONTROLS.sub(lambda found: repr(found[0])[1:-1], value)
    return f"'{text}" if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith("\t") else text


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_as_cell, header))
    writer.writerows(map(_as_cell, row) for row in rows)


def print_objects_as_csv(row_type: Any, rows: Iterable[object]) -> None:
    names = [name for name in field_names(row_type) if attrs.fields_dict(row_type)[name].metadata.get("csv", True)]
    print_csv(names, ([getattr(row, name) for name in names] for row in rows))
