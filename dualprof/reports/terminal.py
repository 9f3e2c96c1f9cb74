"""Lines and tables: in colour on a terminal, plain in a pipe. Names from a trace are only ever text."""

import re
import shlex
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from dualprof.model import Notice
from dualprof.quoting import printable as printable

Cell = str | tuple[str, str]
"""Text, or text and its style."""

_PROSE_WIDTH = 120
_COMMAND = re.compile(r"`dualprof (?:'[^']*'|\"'\"|[^`])*`")


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def command_line(command: Sequence[str], width: int) -> str:
    return shortened(shlex.join(command), width)


def run_title(run: int, rank: int | None) -> str:
    return f"Run {run}" if rank is None else f"Run {run}, rank {rank}"


def moment(since_1970_ns: int) -> str:
    return datetime.fromtimestamp(since_1970_ns / 1e9).strftime("%Y-%m-%d %H:%M:%S")


def print_warnings(notices: Iterable[Notice]) -> None:
    """For a result whose own format has no place for them."""
    for notice in notices:
        print(f"dualprof: {printable(notice.message)}", file=sys.stderr)


def wrapped(text: str, width: int) -> list[str]:
    """Paths and suggested commands stay on one line, so that they can be pasted."""
    glued = _COMMAND.sub(lambda command: command[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines] or [""]


def _text(cell: Cell) -> Text:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text(printable(text), style)


class Terminal:
    def __init__(self) -> None:
        self._console = Console(highlight=False)

    def _print(self, text: Text) -> None:
        text.rstrip()
        self._console.print(text, soft_wrap=True)

    def line(self, *cells: Cell) -> None:
        self._print(Text().join(map(_text, cells)))

    def heading(self, title: str) -> None:
        self.line()
        self.line((title, "bold"))

    def paragraph(self, prefix: Cell, text: Cell) -> None:
        """Wrapped on a terminal, with later lines under the first. In a pipe it stays one line, for grep."""
        if not self._console.is_terminal:
            self.line(prefix, text)
            return
        lead = _text(prefix)
        body = _text(text)
        for part in wrapped(body.plain, max(min(self._console.width, _PROSE_WIDTH) - len(lead), 20)):
            self._print(Text().join([lead, Text(part, body.style)]))
            lead = Text(" " * len(lead))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """A header that starts with ">" is of a column that is aligned to the right."""
        titles = [Text(title.removeprefix(">"), "dim") for title in header]
        lines = [titles, *([_text(cell) for cell in row] for row in rows)]
        widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*lines, strict=True)]
        for cells in lines:
            for cell, title, width in zip(cells, header, widths, strict=True):
                cell.align("right" if title.startswith(">") else "left", width)
            self._print(Text("  ").join([Text(), *cells]))

    def notices(self, notices: Sequence[Notice]) -> None:
        if notices:
            self.heading("Notes")
        for notice in notices:
            self.paragraph("  - ", (notice.message, "" if notice.code == "not_observable" else "yellow"))
