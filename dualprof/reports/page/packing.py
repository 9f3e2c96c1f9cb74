"""Data as scripts/packing.js reads it."""

import base64
import json
import zlib
from collections.abc import Mapping

from markupsafe import Markup

from dualprof.model import Column
from dualprof.reports.terminal import printable, shortened

_LONGEST_LABEL = 120


def label(text: str | None) -> str:
    return shortened(printable(text or ""), _LONGEST_LABEL)


def pack(facts: Mapping[str, object], **columns: Column) -> Markup:
    """The header's length, the header, and the columns, each padded so that the next is aligned."""
    shapes = [(name, column.dtype.name, column.size) for name, column in columns.items()]
    header = json.dumps({**facts, "columns": shapes}, ensure_ascii=False).encode(errors="replace")
    parts = [len(header).to_bytes(8, "little"), header, *(column.tobytes() for column in columns.values())]
    whole = b"".join(part + bytes(-len(part) % 8) for part in parts)
    return Markup(base64.b64encode(zlib.compress(whole, 3)).decode())
