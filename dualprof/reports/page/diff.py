"""The page of `diff`."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress

from attrs import frozen

from dualprof.analyses.constructs import Construct
from dualprof.analyses.diff import Diff
from dualprof.analyses.diff.changes import interval
from dualprof.analyses.diff.functions import FunctionChange
from dualprof.analyses.diff.pairing import Partners, lead_of
from dualprof.analyses.noise import spread
from dualprof.model import Location
from dualprof.reports.diff import COLUMNS, TITLES, Growth, closing_words, growth_of, run_numbers, verdicts, wall_change
from dualprof.reports.page.document import MOST_ROWS, render
from dualprof.reports.page.packing import label
from dualprof.reports.page.sources import Sources
from dualprof.reports.summary import construct_title
from dualprof.units import duration

_WIDEST_RATIO = 4


@frozen
class _Row:
    lead: Construct
    partners: Partners
    growth: Growth
    figures: dict[str, list[tuple[int | None, str]]]  # by column, each side's value and text


def _row(diff: Diff, partners: Partners) -> _Row:
    sides = [(group, side) for group, side in zip(partners, (diff.before, diff.after), strict=True) if group]
    figures = {
        name: [(value := measure(*each), show(value)) for each in sides] for name, (measure, show) in COLUMNS.items()
    }
    return _Row(lead_of(partners), partners, growth_of(diff, *partners), figures)


def _across(growth: float) -> float:
    """In percent of a column's width. Half and double are equally far from its middle."""
    ratio = min(max(1 + growth, 1 / _WIDEST_RATIO), _WIDEST_RATIO)
    return round(50 + 50 * math.log(ratio, _WIDEST_RATIO), 1)


def _location(function: FunctionChange) -> Location:
    return Location(file=function.file, line=function.line)


def _outdated(diff: Diff) -> set[Location]:
    """The earlier run's places in files that were edited since, where they would now open the wrong line."""
    earlier, later = ({group.lead.location for pair in diff.groups if (group := pair[side])} for side in (0, 1))
    earlier |= {_location(function) for function in diff.functions or () if not function.after_ns}
    edited = set()
    for file in {location.file for location in earlier if location.file}:
        with suppress(OSError):
            if os.stat(file).st_mtime_ns > diff.before.built_ns:
                edited.add(file)
    return {location for location in earlier - later if location.file in edited}


def _mark_lines(sources: Sources, rows: list[_Row], outdated: set[Location]) -> None:
    for row in rows:
        for lead in {group.lead.location: group.lead for group in row.partners if group}.values():
            if lead.location not in outdated:
                times = " → ".join(duration(group.lead.total_ns) if group else "none" for group in row.partners)
                change = f"{times} {row.growth.text}".strip()
                link = sources.link(lead.location)
                sources.mark(lead.location, construct=label(construct_title(lead)), link=link, change=change)


def diff_page(diff: Diff, with_source: bool = True, *, in_notebook: bool = False) -> Iterator[str]:
    rows, outdated = [_row(diff, partners) for partners in diff.groups[:MOST_ROWS]], _outdated(diff)
    sources = None if in_notebook else Sources(diff.after.built_ns, with_source)
    if sources:
        _mark_lines(sources, rows, outdated)
    return render(
        "notebook/diff.html" if in_notebook else "diff.html",
        sources,
        diff=diff,
        rows=rows,
        columns=[name for name in COLUMNS if any(value for row in rows for value, _ in row.figures[name])],
        functions=[(each, _location(each)) for each in (diff.functions or ())[:MOST_ROWS]],
        verdicts=verdicts(diff),
        closing=closing_words(diff),
        whole=wall_change(diff),
        outdated=outdated,
        titles=TITLES,
        across=_across,
        interval=interval,
        run_numbers=run_numbers,
        spread=spread,
    )
