"""Hotspots and activity as text, and their short forms for the summary and the advice."""

import os
from collections.abc import Sequence

from dualprof.analyses.hotspots import ActivityTimes, Hotspot, Hotspots
from dualprof.reports.terminal import Cell, Terminal, run_title, shortened
from dualprof.symbols.libraries import is_library_code
from dualprof.units import NOT_OBSERVABLE, duration, percent, plural

DEFAULT_TOP = 15
_PATH_WIDTH = 100
_NOTABLE_SHARE = 0.01
_ACTIVITIES = {
    "user_ns": "user code",
    "kernel_ns": "kernel",
    "runtime_ns": "runtime",
    "mpi_ns": "MPI",
    "io_ns": "I/O",
    "asleep_ns": "asleep",
    "preempted_ns": "preempted",
}


def print_hotspots(found: Hotspots, top: int | None, inside: str | None) -> None:
    terminal = Terminal()
    title = run_title(found.run, found.rank) + (f", inside {inside}" if inside else "")
    rate = f", one for each {duration(found.period_ns)} of a thread's CPU time" if found.samples else ""
    terminal.line((title, "bold"), f": {plural(found.samples, 'sample')}{rate}")
    print_activity(terminal, found.activity)
    top = DEFAULT_TOP if top is None else top
    listed = sorted(found.rows, key=_only_passes_through)
    # Code that only sleeps would come last, though the others may wait for it longest.
    rows = [*listed[:top], *(row for row in listed[top:] if top and row.idle_ns > found.rows[0].self_ns / 10)]
    if rows:
        terminal.line()
        print_table(terminal, rows, found.cpu_ns)
        more = f"; --top shows all {len(found.rows):,} rows" * (len(found.rows) > len(rows))
        terminal.line((f"  total includes callees; idle is other threads' waiting for this code{more}", "dim"))
    terminal.notices(found.warnings)


def _only_passes_through(row: Hotspot) -> bool:
    """A container's layers of templates would crowd out the user's own callers."""
    return not (row.self_ns or row.idle_ns or row.asleep_ns) and is_library_code(row.file, row.function)


def print_top_hotspots(terminal: Terminal, rows: Sequence[Hotspot], cpu_ns: int) -> None:
    if shown := [row for row in rows if row.self_ns >= _NOTABLE_SHARE * cpu_ns or row is rows[0]]:
        terminal.heading("Where the CPU time goes (`dualprof hotspots` shows lines and call paths)")
        print_table(terminal, shown, cpu_ns)


def print_activity(terminal: Terminal, activity: ActivityTimes) -> None:
    if activity.user_ns is not None:
        terminal.paragraph("  thread time: ", activity_in_words(activity))


def activity_in_words(activity: ActivityTimes) -> str:
    times = {title: getattr(activity, name) for name, title in _ACTIVITIES.items()}
    parts = [f"{title} {duration(ns)}" for title, ns in times.items() if ns != 0]
    parts.append(plural(activity.page_faults or 0, "page fault"))
    if activity.cycles:
        parts.append(f"{(activity.instructions or 0) / activity.cycles:.2f} instructions a cycle")
    return ", ".join(parts)


def print_table(terminal: Terminal, rows: Sequence[Hotspot], cpu_ns: int) -> None:
    extras = [name for name in ("kernel", "asleep") if any(_extra(row, name) > _NOTABLE_SHARE * cpu_ns for row in rows)]
    counted, by_path = any(row.cycles for row in rows), any(row.path for row in rows)
    header = [">self", ">share", ">total", ">idle", *(f">{name}" for name in extras), *[">IPC", ">misses"] * counted]
    cells: list[list[Cell]] = [
        [
            duration(row.self_ns),
            percent(row.self_ns / max(cpu_ns, 1)),
            duration(row.total_ns),
            duration(row.idle_ns),
            *(duration(_extra(row, name)) for name in extras),
            *(_counters(row) if counted else ()),
            shortened(_place(row), 40),
            (_path(row.path) if row.path else shortened(row.function, 70), "cyan"),
        ]
        for row in rows
    ]
    terminal.table([*header, "location", "path" if by_path else "function"], cells)


def _extra(row: Hotspot, name: str) -> int:
    return int(getattr(row, f"{name}_ns"))


def _counters(row: Hotspot) -> tuple[str, str]:
    rate = f"{(row.instructions or 0) / row.cycles:.2f}" if row.cycles else NOT_OBSERVABLE
    return rate, f"{row.cache_misses or 0:,}"


def _place(row: Hotspot) -> str:
    return f"{os.path.basename(row.file)}:{row.line}" if row.file else row.module or ""


def _path(functions: Sequence[str]) -> str:
    """A long one loses the insides of libraries, and then keeps its first and its last functions."""
    names = [shortened(name, 40) for name in functions]
    if len(" > ".join(names)) > _PATH_WIDTH:
        inner = [is_library_code(None, name) for name in functions[:-1]]
        for index in reversed(range(1, len(inner))):
            if inner[index - 1] and inner[index]:
                names[index : index + 1] = [] if names[index + 1] == "..." else ["..."]
    kept = len(names) - 1
    while kept > 2 and len(" > ".join([names[0], *names[-kept:]])) > _PATH_WIDTH:
        kept -= 1
    return " > ".join(names if kept == len(names) - 1 else [names[0], "...", *names[-kept:]])
