"""The page of `scale`."""

from collections.abc import Iterator

from dualprof.analyses.scaling import ConstructScaling, Point, Scaling
from dualprof.reports.page import curves
from dualprof.reports.page.curves import Curve, Dot
from dualprof.reports.page.document import render
from dualprof.reports.page.sources import Sources
from dualprof.reports.scaling import POINT_COLUMNS, limits_of, marked_time, point_row, verdict
from dualprof.reports.terminal import printable
from dualprof.units import plural

_MOST_CURVES = 12


def _dot(threads: int, measured: bool, first_ns: int, *times_ns: int) -> Dot:
    """The times are the typical one, the longest and the shortest."""
    speedup, low, high = (max(first_ns, 1) / max(each, 1) for each in times_ns)
    figures = f"{marked_time(times_ns[0], measured)}, speed-up {'~' * (not measured)}{speedup:.2f}"
    return Dot(threads, measured, speedup, low, high, f"{plural(threads, 'thread')}: {figures}")


def _whole_curve(points: tuple[Point, ...]) -> Curve:
    first_ns = points[0].wall_ns
    dots = [_dot(each.threads, each.measured, first_ns, each.wall_ns, each.high_ns, each.low_ns) for each in points]
    return Curve(dots, 760, 330)


def _own_curve(construct: ConstructScaling) -> Curve:
    first_ns = construct.points[0].time_ns
    return Curve(
        [_dot(each.threads, each.measured, first_ns, *[each.time_ns] * 3) for each in construct.points], 300, 130
    )


def _mark_lines(sources: Sources, scaling: Scaling) -> None:
    for construct in scaling.constructs:
        if construct.line:
            ends = dict.fromkeys((construct.points[0], construct.points[-1]))
            times = " → ".join(f"{marked_time(each.time_ns, each.measured)} on {each.threads:,}" for each in ends)
            sources.mark(construct.location, construct="parallel", link=sources.link(construct.location), change=times)
            if construct.cause:
                title, why = construct.cause.replace("_", " "), printable(construct.message)
                sources.mark(construct.location, finding=title, saving=construct.lost_ns, verb="loses", fix=why)


def scaling_page(scaling: Scaling, with_source: bool = True, *, in_notebook: bool = False) -> Iterator[str]:
    sources = None if in_notebook else Sources(scaling.built_ns, with_source)
    if sources:
        _mark_lines(sources, scaling)
    limits = limits_of(scaling)
    return render(
        "notebook/scaling.html" if in_notebook else "scaling.html",
        sources,
        scaling=scaling,
        verdict=verdict(scaling),
        curve=_whole_curve(scaling.points),
        margins=curves,
        columns=POINT_COLUMNS,
        rows=[[cell if isinstance(cell, str) else cell[0] for cell in point_row(point)] for point in scaling.points],
        limits=limits,
        own_curves=[_own_curve(construct) for construct in limits[:_MOST_CURVES]],
        marked_time=marked_time,
    )
