"""The advice as text, and its short form for the summary."""

from collections import Counter
from collections.abc import Sequence

from dualprof.analyses.advice import MIN_SHARE, Advice, Efficiency, Finding
from dualprof.reports.hotspots import print_top_hotspots
from dualprof.reports.terminal import Cell, Terminal, run_title, shortened
from dualprof.units import duration, percent, plural, size

DEFAULT_TOP = 5
_NAMED_PLACES = 4
_POOR_SERIAL_EFFICIENCY = 0.9
_LARGE_SHARE = 0.2  # if all findings save less, the code's own speed matters more
# With one of these, finding nothing does not show that there is nothing.
_BLINDING = (
    "empty",
    "one_thread",
    "shared_core",
    "late_threads",
    "running",
    "unfinished",
    "on_host",
    "extrapolated",
    "rank_imbalance",
    "damaged",
    "not_hashed",
    "unhashed",
    "uncollected",
    "unreadable",
    "newer_format",
    "missing_ranks",
    "unmatched_messages",
    "unhooked",
    "too_many_runtimes",
    "threads",
    "no_target_events",
    "no_copies",
    "no_ompt",
    "no_callbacks",
    "other_tool",
    "static_runtime",
    "after_finalize",
)


def print_advice(advice: Advice, top: int | None = None) -> None:
    terminal = Terminal()
    title = run_title(advice.run, advice.rank)
    terminal.line((title, "bold"), f": {duration(advice.wall_ns)}, {plural(len(advice.findings), 'finding')}")
    print_efficiency(terminal, advice.efficiency)
    top = DEFAULT_TOP if top is None else top
    for number, finding in enumerate(advice.findings[:top], 1):
        _print_finding(terminal, number, finding, advice.wall_ns)
    if rest := advice.findings[top:]:
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(each.kind for each in rest).items())
        saving = duration(sum(each.saving_ns for each in rest))
        terminal.line()
        terminal.line(f"{plural(len(rest), 'smaller finding')} ({kinds}): {saving} in all; --top shows more")
    if not advice.findings:
        terminal.line()
        if any(notice.code in _BLINDING for notice in advice.warnings):
            terminal.line("No findings, but this run cannot show that the program is clean: see the notes.")
        else:
            verdict = "This run is clean" + " of waiting and overheads" * bool(advice.work)
            terminal.line((verdict, "bold green"), f": no cause costs {MIN_SHARE:.0%} of it or more.")
            if advice.efficiency and advice.efficiency.serial < _POOR_SERIAL_EFFICIENCY:
                terminal.line(
                    "A short time before the first region or after the last is not judged; try a longer input."
                )
    if sum(finding.saving_ns for finding in advice.findings) < _LARGE_SHARE * advice.wall_ns:
        print_top_hotspots(terminal, advice.hotspots[:DEFAULT_TOP], advice.cpu_ns)
        if advice.work:
            terminal.paragraph("  ", f"{advice.work} To gain more, make that code faster, or run it less.")
    terminal.notices(advice.warnings)


def _saving(finding: Finding, wall_ns: int) -> str:
    moved = "" if finding.bytes is None else f" and {size(finding.bytes)}"
    return f"{duration(finding.saving_ns)} ({percent(finding.saving_ns / max(wall_ns, 1))}){moved}"


def _print_finding(terminal: Terminal, number: int, finding: Finding, wall_ns: int) -> None:
    terminal.line()
    terminal.line(
        (f"{number}. {finding.title}", "bold"),
        f" at {shortened(finding.where, 120)}: ",
        (f"saves {_saving(finding, wall_ns)}", "green"),
    )
    if finding.source:
        terminal.line((f"   {finding.line} | ", "dim"), (finding.source.replace("\t", " "), "cyan"))
    terminal.paragraph("   ", finding.message)
    if also := finding.also:
        named = ", ".join(
            f"{shortened(str(place), 70)} ({duration(place.saving_ns)})" for place in also[:_NAMED_PLACES]
        )
        more = f" and {len(also) - _NAMED_PLACES:,} more" * (len(also) > _NAMED_PLACES)
        terminal.paragraph(("   Also: ", "bold"), named + more)
    terminal.paragraph(("   Fix: ", "bold"), finding.fix)


def print_efficiency(terminal: Terminal, efficiency: Efficiency | None) -> None:
    if not efficiency:
        return
    of_ranks = f"MPI {percent(efficiency.mpi)} x " * (efficiency.mpi is not None)
    terminal.line(
        f"  parallel efficiency {percent(efficiency.parallel)} = {of_ranks}",
        f"serial efficiency {percent(efficiency.serial)} x ",
        f"load balance {percent(efficiency.load_balance)} x scheduling {percent(efficiency.scheduling)}",
    )
    if of_ranks:
        parts = (
            f" (serialisation {percent(efficiency.mpi_serialisation)} x transfer {percent(efficiency.mpi_transfer)})"
        )
        terminal.line(
            f"  MPI efficiency {percent(efficiency.mpi)} = load balance {percent(efficiency.mpi_load_balance)} x ",
            f"communication {percent(efficiency.mpi_communication)}",
            parts * (efficiency.mpi_transfer is not None),
        )


def print_top_findings(terminal: Terminal, findings: Sequence[Finding], wall_ns: int, advise: str) -> None:
    if findings:
        terminal.heading(f"Findings ({advise} says what to change)")
        rows: list[list[Cell]] = [
            [
                finding.title,
                (_saving(finding, wall_ns), "green"),
                shortened(finding.where, 70) + f" and {len(finding.also):,} more" * bool(finding.also),
            ]
            for finding in findings
        ]
        terminal.table(["cause", "saves", "location"], rows)
