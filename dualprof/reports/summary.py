"""The summary as one screen of text."""

from collections.abc import Sequence

from attrs import astuple, evolve

from dualprof.analyses.constructs import CallerRow, Construct, as_written
from dualprof.analyses.ranks import METRICS, Ranks
from dualprof.analyses.summary import Summary
from dualprof.model import NOWHERE
from dualprof.model.offload import CUDA
from dualprof.quoting import suggestion
from dualprof.reports.advice import print_efficiency, print_top_findings
from dualprof.reports.hotspots import print_activity, print_top_hotspots
from dualprof.reports.mpi import print_mpi
from dualprof.reports.offload import print_offload
from dualprof.reports.terminal import Cell, Terminal, command_line, moment, run_title, shortened
from dualprof.units import duration, percent, plural

DEFAULT_TOP = 10
CONSTRUCT_COLUMNS = {
    "time": "its part of the wall time",
    "summed": "all its executions added up",
    "wait": "added up over threads",
}
_BAR_WIDTH = 30
_MODEL_STYLES = {"openmp": "cyan", "openacc": "green", "user": "magenta", "mpi": "yellow", "cuda": "blue"}


def print_summary(summary: Summary, top: int | None, group_by: str, arguments: tuple[str, ...] = ()) -> None:
    """`arguments` name this run to the commands that it suggests."""
    terminal = Terminal()
    _print_head(terminal, summary)
    _print_breakdown(terminal, summary)
    print_efficiency(terminal, summary.efficiency)
    print_activity(terminal, summary.activity)
    if summary.ranks:
        _print_ranks(terminal, summary.ranks)
    top = DEFAULT_TOP if top is None else top
    if summary.mpi:
        print_mpi(terminal, summary.mpi, top)
    if summary.constructs:
        _print_constructs(terminal, as_written(summary.constructs), summary.wall_ns, top)
    if summary.offload:
        print_offload(terminal, summary.offload, group_by, max(top // 2, 1))
    print_top_hotspots(terminal, summary.hotspots[: max(top // 2, 1)], summary.cpu_ns)
    print_top_findings(terminal, summary.findings, summary.wall_ns, suggestion("advise", arguments))
    terminal.notices(summary.warnings)


def _print_head(terminal: Terminal, summary: Summary) -> None:
    processes = summary.processes
    state: Cell = "" if summary.complete else (" (unfinished)", "yellow")
    terminal.line((run_title(summary.run, summary.rank), "bold"), state, f": {command_line(processes[0].command, 100)}")
    hosts = {process.host for process in processes}
    threads = max(process.peak_threads for process in processes)
    cpus = list(dict.fromkeys(cpus for process in processes for cpus in process.cpus))
    where = processes[0].host if len(hosts) == 1 else plural(len(hosts), "host")
    size = f"{plural(len(processes), 'process')} of up to " * (len(processes) > 1) + plural(threads, "thread")
    binding = f" on CPUs {shortened(' | '.join(cpus), 40)}" if cpus else ""
    if summary.timeline_end_ns < summary.wall_ns:
        covers = f"the first {duration(summary.timeline_end_ns)}"
    else:
        covers = "the whole run"
    timeline = f"timeline of {plural(summary.events, 'event')} covers {covers}"
    if not summary.events and summary.breakdown.unobserved_ns:
        timeline = "no timeline"
    elif summary.dropped_events and not summary.events:
        timeline = "no timeline, only totals"
    terminal.paragraph("  ", f"{moment(summary.started_ns)} on {where}, {size}{binding}; {timeline}")


def _print_breakdown(terminal: Terminal, summary: Summary) -> None:
    split = summary.breakdown
    parts = [
        ("serial", split.serial_ns, "blue"),
        ("parallel work", split.work_ns, "green"),
        ("waiting", split.waiting_ns, "red"),
        ("device", split.device_ns, "magenta"),
        *([("paused", split.paused_ns, "dim")] if split.paused_ns else []),
    ]
    if split.unobserved_ns:
        parts = [*(part for part in parts if part[1]), ("not observable", split.unobserved_ns, "yellow")]
    terminal.heading(f"Wall time {duration(summary.wall_ns)}")
    for name, time_ns, style in parts:
        share = time_ns / max(summary.wall_ns, 1)
        bar = "#" * round(share * _BAR_WIDTH)
        terminal.line(f"  {name:<14}{duration(time_ns):>9}{percent(share):>8}  ", (bar, style))
        if name == "device" and summary.offload and (runtime_ns := summary.offload.runtime_ns):
            figures = f"{duration(runtime_ns):>9}{percent(runtime_ns / max(summary.wall_ns, 1)):>8}"
            terminal.line((f"    {'its runtime':<12}{figures}  {_runtime_words(summary)}", "dim"))


def _runtime_words(summary: Summary) -> str:
    """A construct waits inside its runtime for a library's kernel that is ahead of its own."""
    is_shared = any(row.model == CUDA and row.kind == "kernel" for row in summary.constructs)
    if is_shared or any(notice.code == "unseen_work" for notice in summary.warnings):
        return "in constructs, which may wait there for other kernels"
    return "in constructs, outside their kernels, copies and waits"


def _print_ranks(terminal: Terminal, ranks: Ranks) -> None:
    titles = {metric.name: metric.title for metric in METRICS}
    terminal.heading(f"{ranks.count} ranks; the slowest is rank {ranks.slowest}, by {titles[ranks.slowest_by]}")
    spreads = {title: spread for name, title in titles.items() if (spread := getattr(ranks, name))}
    rows: list[list[Cell]] = [[title, *map(duration, astuple(spread))] for title, spread in spreads.items()]
    terminal.table(["", ">least", ">mean", ">most"], rows)


def construct_title(row: Construct) -> str:
    if row.kind in ("data", "mpi") and row.name:  # such as "enter data"
        return shortened(row.name, 28)
    return f"{row.kind} {shortened(row.name, 28)}" if row.name else row.kind


def _figures(row: Construct | CallerRow, wall_ns: int) -> list[Cell]:
    times = duration(row.part_of(wall_ns)), percent(row.share), duration(row.total_ns), duration(row.wait_ns)
    directive = row.directive if isinstance(row, Construct) else None
    via = f" via {evolve(directive, function=None) if directive.line else directive.function}" if directive else ""
    is_range_alone = isinstance(row, CallerRow) and row.name and row.location == NOWHERE
    return [f"{row.count:,}", *times, "" if is_range_alone else shortened(f"{row.location}{via}", 70)]


def _print_constructs(terminal: Terminal, constructs: Sequence[Construct], wall_ns: int, top: int) -> None:
    shown = constructs[:top]
    more = f" (top {len(shown)} of {len(constructs):,}; --top shows more)" if len(constructs) > top else ""
    terminal.heading(f"Constructs{more}")
    rows: list[list[Cell]] = []
    for row in shown:
        rows.append([(row.model, _MODEL_STYLES.get(row.model, "")), construct_title(row), *_figures(row, wall_ns)])
        callers = row.callers[: max(top // 3, 2)]
        rows += [
            ["", f"  caller {shortened(each.name or '', 26)}".rstrip(), *_figures(each, wall_ns)] for each in callers
        ]
        if rest := row.callers[len(callers) :]:
            rows.append(["", (f"  and {len(rest):,} more", "dim"), f"{sum(each.count for each in rest):,}", *[""] * 5])
    terminal.table(["model", "construct", ">count", ">time", ">share", ">summed", ">wait", "location"], rows)
    terminal.paragraph("  ", ("; ".join(f"{name}: {meaning}" for name, meaning in CONSTRUCT_COLUMNS.items()), "dim"))
    if any(row.approximate for row in shown):
        terminal.line(("  ~ marks an approximate line", "dim"))
