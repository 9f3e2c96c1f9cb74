"""Two runs side by side, as text and as CSV."""

import os
from collections.abc import Callable, Sequence

from dualprof.analyses.diff import Diff, Side
from dualprof.analyses.diff.changes import SHORTEST_JUDGED_NS, Change, interval, place_of
from dualprof.analyses.diff.functions import FunctionChange
from dualprof.analyses.diff.pairing import Group, Partners
from dualprof.analyses.noise import spread
from dualprof.reports.data import print_csv
from dualprof.reports.terminal import Cell, Terminal, command_line, shortened
from dualprof.units import NOT_OBSERVABLE, duration, percent, percent_change, size

_DEFAULT_TOP = 20
_MOST_CHANGES = 4
_NOTABLE_GROWTH = 0.05  # two runs of one program often differ by less
_NOTABLE_PROVEN_GROWTH = 0.01
_CSV_COLUMNS = ("model", "file", "line", "name", "count", "total_ns", "wait_ns", "bytes")

_Measure = Callable[[Group, Side], int | None]


def _number(value: int | None) -> str:
    return NOT_OBSERVABLE if value is None else f"{value:,}"


def _launches(group: Group, _: Side) -> int | None:
    return sum(row.count for row in group.of_kind("kernel")) or None


def _kernel_ns(group: Group, _: Side) -> int | None:
    return sum(row.total_ns or 0 for row in group.of_kind("kernel") if row.timing != "enqueue") or None


def _moved(kind: str) -> _Measure:
    return lambda group, side: (
        None if side.upload_bytes is None or group.lead.wait_ns is not None else group.bytes(kind)
    )


_COLUMNS: dict[str, tuple[_Measure, Callable[[int | None], str]]] = {
    "count": (lambda group, _: group.lead.count, _number),
    "time": (lambda group, _: group.lead.total_ns, duration),
    "wait": (lambda group, _: group.lead.wait_ns, duration),
    "launches": (_launches, _number),
    "in kernels": (_kernel_ns, duration),
    "uploaded": (_moved("upload"), size),
    "downloaded": (_moved("download"), size),
}


def print_diff(diff: Diff, top: int | None) -> None:
    terminal = Terminal()
    _print_verdict(terminal, diff)
    terminal.line()
    _print_runs(terminal, diff)
    top = _DEFAULT_TOP if top is None else top
    _print_functions(terminal, diff.functions or (), top)
    _print_groups(terminal, diff, "Side by side", [pair for pair in diff.groups if all(pair)], top)
    _print_groups(terminal, diff, "Without a partner", [pair for pair in diff.groups if not all(pair)], top)
    terminal.notices(diff.warnings)


def _notable(changes: Sequence[Change]) -> list[Change]:
    def is_notable(change: Change) -> bool:
        least = _NOTABLE_PROVEN_GROWTH if change.estimate else _NOTABLE_GROWTH
        return change.measure.endswith("bytes") or abs(change.growth or 1) >= least

    return list(filter(is_notable, changes))


def _print_verdict(terminal: Terminal, diff: Diff) -> None:
    """The first line is the worst loss; or the best gain, if the run got faster and copies no more."""
    losses, gains, moved = map(_notable, (diff.losses, diff.gains, diff.moved))
    parts = [("Lost: ", "bold red", losses), ("Gained: ", "bold green", gains)]
    if diff.after.wall_ns < diff.before.wall_ns and not any(loss.measure.endswith("bytes") for loss in losses):
        parts.reverse()
    for label, style, changes in (*parts, ("May have moved: ", "bold", moved)):
        for change in changes[:_MOST_CHANGES]:
            terminal.line((label, style), change.message)
    if not diff.after.complete:
        terminal.line(("No gain is judged: ", "bold"), "the later run did not finish")
    elif not (losses or gains or moved) and diff.noise is not None:
        whole = next((each for each in diff.unchanged if each.measure == "wall_ns" and each.estimate), None)
        terminal.line(
            ("Unchanged: ", "bold"), "no time differs beyond the noise" + f"; {whole and whole.message}" * bool(whole)
        )
    elif not (losses or gains or moved):
        judged = f"no matched construct of {duration(SHORTEST_JUDGED_NS)} or more changed by {_NOTABLE_GROWTH:.0%}"
        terminal.line(("No clear change: ", "bold"), judged)


def _print_runs(terminal: Terminal, diff: Diff) -> None:
    offloads = any(side.launches or side.upload_bytes is not None for side in (diff.before, diff.after))
    repeated = diff.noise is not None
    rows: list[list[Cell]] = [
        [
            label,
            _run_numbers(side.runs),
            duration(side.wall_ns),
            *[percent(spread(side.walls_ns))] * repeated,
            f"{side.processes:,} x {side.threads:,}" if side.processes > 1 else f"{side.threads:,}",
            *([_number(side.launches), size(side.upload_bytes), size(side.download_bytes)] if offloads else []),
            command_line(side.command, 60),
        ]
        for label, side in (("before", diff.before), ("after", diff.after))
    ]
    device = [">launches", ">uploaded", ">downloaded"] if offloads else []
    times = [">runs", ">wall", ">noise"] if repeated else [">run", ">wall"]
    terminal.table(["", *times, ">threads", *device, "command"], rows)


def _print_functions(terminal: Terminal, changes: Sequence[FunctionChange], top: int) -> None:
    if not changes[:top]:
        return
    more = f" (top {top} of {len(changes):,}; --top shows more)" * (len(changes) > top)
    terminal.heading(f"Functions whose own CPU time changed{more}")
    rows: list[list[Cell]] = [
        [
            shortened(each.function, 60),
            (
                percent_change(each.after_ns / each.before_ns - 1) if each.before_ns else "new",
                "red" if each.after_ns > each.before_ns else "green",
            ),
            duration(each.before_ns),
            duration(each.after_ns),
            shortened(f"{os.path.basename(each.file)}:{each.line}" if each.file else each.module or "", 40),
        ]
        for each in changes[:top]
    ]
    terminal.table(["function", ">change", ">before", ">after", "location"], rows)


def _run_numbers(runs: Sequence[int]) -> str:
    if len(runs) == 1:
        return str(runs[0])
    return f"{runs[0]}-{runs[-1]}" if runs[-1] - runs[0] < len(runs) else f"{len(runs)} of {runs[0]}-{runs[-1]}"


def _growth(diff: Diff, old: Group, new: Group) -> tuple[Cell, Cell]:
    """The change, and its interval."""
    before, after = old.lead.total_ns, new.lead.total_ns
    if not before or after is None or old.only_queues != new.only_queues:
        return "", ""
    for changes, style in ((diff.losses, "red"), (diff.gains, "green"), (diff.moved, ""), (diff.unchanged, "dim")):
        for change in (each for each in changes if each.construct is new.lead):
            within = (interval(change.estimate.low, change.estimate.high) if change.estimate else "", "dim")
            shown = percent_change(change.after / max(change.before, 1) - 1)
            if change.is_noise or not _notable([change]):
                return ("unchanged" if change.is_noise else shown, "dim"), within
            return (shown, style) if style else "moved?", within
    # Among repeats, a figure without an interval would pass for a proven one.
    return (percent_change(after / before - 1) if diff.noise is None else "", "dim"), ""


def _print_groups(terminal: Terminal, diff: Diff, title: str, groups: Sequence[Partners], top: int) -> None:
    """One line a side, so that the figures to compare stand above each other."""
    if not groups:
        return
    terminal.heading(f"{title} (top {top} of {len(groups):,}; --top shows more)" if len(groups) > top else title)
    lines = [
        (partners, label, group, side)
        for partners in groups[:top]
        for label, group, side in zip(("before", "after"), partners, (diff.before, diff.after), strict=True)
        if group
    ]
    columns = {
        name: column for name, column in _COLUMNS.items() if any(column[0](group, side) for _, _, group, side in lines)
    }
    change = [">change", *[">interval"] * (diff.noise is not None)] if all(groups[0]) else [""]
    rows: list[list[Cell]] = []
    for partners, label, group, side in lines:
        lead, is_second = group.lead, label == "after" and all(partners)
        first_kind = (partners[0] or group).lead.kind
        named = f" {lead.name}" if lead.name and lead.kind != "kernel" else ""
        rows.append(
            [
                "" if is_second else shortened(lead.function or "unknown", 40),
                "" if is_second and lead.kind == first_kind else shortened(lead.kind + named, 28),
                ("only " * (not all(partners)) + label + ", queued" * group.only_queues, "dim"),
                *(_growth(diff, partners[0], group) if is_second and partners[0] else ("", ""))[: len(change)],
                *(show(measure(group, side)) for measure, show in columns.values()),
                shortened(place_of(lead.location), 40),
            ]
        )
    terminal.table(["function", "construct", "", *change, *(f">{name}" for name in columns), "location"], rows)


def print_diff_as_csv(diff: Diff) -> None:
    header = ["kind", "function", *(f"{side}_{name}" for side in ("before", "after") for name in _CSV_COLUMNS)]
    rows = (
        [
            row.kind,
            row.function,
            *(getattr(side, name, None) for side in (row.before, row.after) for name in _CSV_COLUMNS),
        ]
        for row in diff.rows
    )
    print_csv(header, rows)
