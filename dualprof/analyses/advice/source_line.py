"""What the source shows at the line that a finding names."""

import os
import re
from contextlib import suppress
from itertools import islice

from attrs import frozen

from dualprof.model import Location
from dualprof.symbols.source import Directive, Source

_LARGEST_FILE = 64 << 20
_LONGEST_LINE = 300
_OF_THE_MODELS = re.compile(r"\b(omp|acc)(\b|_)", re.IGNORECASE)
_OWN_TO_A_THREAD = re.compile(r"omp_get_thread_num|threadprivate|thread_local|__thread\b", re.IGNORECASE)


@frozen
class Surroundings:
    directive: str = ""  # the whole one on the line, in lower case
    loops: tuple[str, ...] = ()  # the directives of the loops in its region
    uses_own_data: bool = False  # the region uses the thread number, or the file has variables for each thread


def surroundings(location: Location) -> Surroundings:
    """For a line that `source_line` quotes. Outside any region of its own file, the file stands for the region."""
    line = location.line or 0
    try:
        source = Source(location.file or "", location.language)
    except OSError:
        return Surroundings()
    starts = (each.first for each in reversed(source.directives) if each.first <= line and _is_region(each))
    first = next((start for start in starts if line <= source.block_end(start)), None)
    region = range(first, source.block_end(first) + 1) if first else range(1, source.length + 1)
    above = (source.text(number) for number in range(1, region.start))
    code = [*map(source.text, region), *(text for text in above if "omp_get_thread_num" not in text)]
    loops = [each for each in source.directives if each.first in region and "for" in each.words]
    own = source.directive_at(line)
    return Surroundings(
        _text(own) if own else "",
        tuple(_text(loop) for loop in loops if loop.words[0] != "end"),
        any(map(_OWN_TO_A_THREAD.search, code)),
    )


def _is_region(directive: Directive) -> bool:
    return "parallel" in directive.words and directive.words[0] not in ("end", "cancel", "cancellation")


def _text(directive: Directive) -> str:
    return " ".join((*directive.words, directive.clauses)).lower()


def source_line(location: Location, started_ns: int) -> str | None:
    """A file that changed after the run is quoted only where the line still is a directive or a runtime's call."""
    file, line = location.file, location.line
    if not file or not line or not 0 < line < _LARGEST_FILE:
        return None
    with suppress(OSError, ValueError, StopIteration):
        if os.path.isfile(file) and (status := os.stat(file)).st_size <= _LARGEST_FILE:
            with open(file, encoding="utf-8", errors="replace", newline="\n") as lines:
                text = next(islice(lines, line - 1, None)).strip()[:_LONGEST_LINE]
            if text and (status.st_mtime_ns <= started_ns or _OF_THE_MODELS.search(text)):
                return text
    return None
