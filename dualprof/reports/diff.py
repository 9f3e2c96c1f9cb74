"""Two runs side by side, as text and as CSV."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby, islice

from attrs import frozen

from dualprof.analyses.diff import Diff, Side
from dualprof.analyses.diff.changes import SHORTEST_JUDGED_NS, Change, interval, place_of
from dualprof.analyses.diff.functions import FunctionChange
from dualprof.analyses.diff.pairing import Group, Partners
from dualprof.analyses.noise import Estimate, spread
from dualprof.reports.data import print_csv
from dualprof.reports.terminal import Cell, Terminal, command_line, shortened
from dualprof.units import NOT_OBSERVABLE, duration, percent, percent_change, size

_DEFAULT_TOP = 20
_MOST_CHANGES = 4
_NOTABLE_GROWTH = 0.05  # two runs of one program often differ by less
_NOTABLE_PROVEN_GROWTH = 0.01
_CSV_COLUMNS = ("model", "file", "line", "name", "count", "total_ns", "wait_ns", "bytes")
TITLES = {"lost": "Lost", "gained": "Gained", "moved": "May have moved"}
_STYLES = {"lost": "red", "gained": "green", "moved": "", "slight": "dim"}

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


COLUMNS: dict[str, tuple[_Measure, Callable[[int | None], str]]] = {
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


def verdicts(diff: Diff) -> list[tuple[str, Change]]:
    """By keys of TITLES. First comes the worst loss; or the best gain, if the run got faster and copies no more."""
    parts = {"lost": _notable(diff.losses), "gained": _notable(diff.gains), "moved": _notable(diff.moved)}
    if diff.after.wall_ns < diff.before.wall_ns and not any(loss.measure.endswith("bytes") for loss in parts["lost"]):
        parts = {"gained": [], **parts}
    return [(verdict, change) for verdict, changes in parts.items() for change in changes]


def wall_change(diff: Diff) -> Change | None:
    return next((each for each in (*diff.losses, *diff.gains, *diff.unchanged) if each.measure == "wall_ns"), None)


def closing_words(diff: Diff) -> tuple[str, str] | None:
    """A title and a text, where the verdicts do not say it all."""
    if fault := diff.after.fault_beside(diff.before):
        return "No gain is judged", f"the later run {fault}"
    if verdicts(diff):
        return None
    if diff.noise is not None:
        whole = wall_change(diff)
        return "Unchanged", "no time differs beyond the noise" + (
            f"; {whole.message}" if whole and whole.is_noise else ""
        )
    shortest = duration(SHORTEST_JUDGED_NS)
    return "No clear change", f"no matched construct of {shortest} or more changed by {_NOTABLE_GROWTH:.0%}"


def _print_verdict(terminal: Terminal, diff: Diff) -> None:
    for verdict, own in groupby(verdicts(diff), key=lambda pair: pair[0]):
        for _, change in islice(own, _MOST_CHANGES):
            terminal.line((f"{TITLES[verdict]}: ", f"bold {_STYLES[verdict]}".strip()), change.message)
    if closing := closing_words(diff):
        terminal.line((f"{closing[0]}: ", "bold"), closing[1])


def _print_runs(terminal: Terminal, diff: Diff) -> None:
    offloads = any(side.launches or side.upload_bytes is not None for side in (diff.before, diff.after))
    repeated = diff.noise is not None
    rows: list[list[Cell]] = [
        [
            label,
            run_numbers(side.runs),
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


def run_numbers(runs: Sequence[int]) -> str:
    if len(runs) == 1:
        return str(runs[0])
    return f"{runs[0]}-{runs[-1]}" if runs[-1] - runs[0] < len(runs) else f"{len(runs)} of {runs[0]}-{runs[-1]}"


@frozen
class Growth:
    """Of a construct's time."""

    text: str = ""
    verdict: str = "slight"  # or a key of TITLES
    value: float | None = None
    estimate: Estimate | None = None

    @property
    def interval(self) -> str:
        return interval(self.estimate.low, self.estimate.high) if self.estimate else ""


def growth_of(diff: Diff, old: Group | None, new: Group | None) -> Growth:
    if not old or not new or not old.lead.total_ns or new.lead.total_ns is None or old.only_queues != new.only_queues:
        return Growth()
    judged = {"lost": diff.losses, "gained": diff.gains, "moved": diff.moved, "slight": diff.unchanged}
    for verdict, changes in judged.items():
        for change in (each for each in changes if each.construct is new.lead):
            value = change.after / max(change.before, 1) - 1
            if change.is_noise or not _notable([change]):
                return Growth(
                    "unchanged" if change.is_noise else percent_change(value), "slight", value, change.estimate
                )
            return Growth("moved?" if verdict == "moved" else percent_change(value), verdict, value, change.estimate)
    # Among repeats, a figure without an interval would pass for a proven one.
    value = new.lead.total_ns / old.lead.total_ns - 1
    return Growth(percent_change(value), value=value) if diff.noise is None else Growth()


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
        name: column for name, column in COLUMNS.items() if any(column[0](group, side) for _, _, group, side in lines)
    }
    change = [">change", *[">interval"] * (diff.noise is not None)] if all(groups[0]) else [""]
    rows: list[list[Cell]] = []
    for partners, label, group, side in lines:
        lead, is_second = group.lead, label == "after" and all(partners)
        growth = growth_of(diff, *partners) if is_second else Growth()
        first_kind = (partners[0] or group).lead.kind
        named = f" {lead.name}" if lead.name and lead.kind != "kernel" else ""
        rows.append(
            [
                "" if is_second else shortened(lead.function or "unknown", 40),
                "" if is_second and lead.kind == first_kind else shortened(lead.kind + named, 28),
                ("only " * (not all(partners)) + label + ", queued" * group.only_queues, "dim"),
                *[(growth.text, _STYLES[growth.verdict]), (growth.interval, "dim")][: len(change)],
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
