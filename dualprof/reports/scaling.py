"""Scaling, as text. A forecast always has a ~."""

from dualprof.analyses.scaling import ConstructScaling, Point, Scaling
from dualprof.reports.terminal import Cell, Terminal, command_line, shortened
from dualprof.units import duration, percent, plural

_NOTABLE_LOSS = 0.02  # of the wall time on the most threads
_MOST_COLUMNS = 8
_FACTORS = ("parallel", "serial", "load_balance", "scheduling")
POINT_COLUMNS = [">threads", "", ">wall", "range", ">speed-up"]
POINT_COLUMNS += [f">{name.replace('_', ' ')}" for name in (*_FACTORS, "computation")]


def print_scaling(scaling: Scaling, top: int) -> None:
    terminal = Terminal()
    terminal.paragraph(("Best: ", "bold green"), verdict(scaling))
    terminal.heading(f"Scaling of {command_line(scaling.command, 80)}")
    terminal.table(POINT_COLUMNS, map(point_row, scaling.points))
    if len(scaling.points) > 1:
        _print_constructs(terminal, scaling, top)
    terminal.notices(scaling.warnings)


def verdict(scaling: Scaling) -> str:
    points = {point.threads: point for point in scaling.points}

    def figures(threads: int) -> str:
        point, first = points[threads], scaling.points[0]
        gain = f", {point.speedup:.2f} times as fast as on {first.threads}" * (point is not first)
        return f"{plural(threads, 'thread')} ({marked_time(point.wall_ns, point.measured)}{gain})"

    if scaling.best_threads == scaling.best_measured_threads:
        return figures(scaling.best_threads)
    best = points[scaling.best_threads]
    is_open = best.high_ns >= points[scaling.best_measured_threads].wall_ns
    return (
        f"{figures(best.threads)} by the forecast, whose range is {_range(best)}"
        f"{' and so may be no gain' * is_open}; of those that ran, {figures(scaling.best_measured_threads)}"
    )


def _range(point: Point) -> str:
    return f"{duration(point.low_ns)} to {duration(point.high_ns)}"


def marked_time(ns: int, measured: bool) -> str:
    return "~" * (not measured) + duration(ns)


def point_row(point: Point) -> list[Cell]:
    factors = [*(getattr(point.efficiency, name, None) for name in _FACTORS), point.computation]
    source = plural(len(point.runs), "run") + ", crowded" * point.crowded if point.measured else "forecast"
    return [
        f"{point.threads:,}",
        (source, "yellow" if point.crowded else "dim" if point.measured else "cyan"),
        marked_time(point.wall_ns, point.measured),
        _range(point) * (len(point.runs) != 1),
        f"{'~' * (not point.measured)}{point.speedup:.2f}",
        *(percent(factor) if point.measured else "" for factor in factors),
    ]


def _name(construct: ConstructScaling) -> str:
    return "outside regions" if construct.kind == "serial" else shortened(str(construct.location), 50)


def limits_of(scaling: Scaling) -> list[ConstructScaling]:
    least_ns = _NOTABLE_LOSS * scaling.points[-1].wall_ns
    return [construct for construct in scaling.constructs if construct.cause and construct.lost_ns > least_ns]


def _print_constructs(terminal: Terminal, scaling: Scaling, top: int) -> None:
    limits = limits_of(scaling)
    if not limits:
        terminal.heading("Every construct scales")
        return
    terminal.heading("What stops scaling" + f" (top {top} of {len(limits)}; --top shows more)" * (len(limits) > top))
    counts = [point.threads for point in scaling.points]
    counts = [counts[0], *counts[1:][-_MOST_COLUMNS + 1 :]]
    rows = []
    for number, construct in enumerate(limits[:top], 1):
        times = {point.threads: marked_time(point.time_ns, point.measured) for point in construct.points}
        figures = [*(times.get(count, "-") for count in counts), duration(construct.lost_ns)]
        rows.append([f"{number}.", _name(construct), *figures, str(construct.scales_to or ""), construct.cause or ""])
    terminal.table(["", "construct", *(f">on {count}" for count in counts), ">lost", ">scales to", "cause"], rows)
    terminal.line()
    for number, construct in enumerate(limits[:top], 1):
        terminal.paragraph(f"  {number}. ", construct.message)
