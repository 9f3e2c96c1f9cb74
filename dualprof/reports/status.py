"""Each thread's place, as text and as rows."""

from collections.abc import Iterator

from dualprof.analyses.mpi.deadlock import describe_circle, named_ranks
from dualprof.analyses.status import ProcessStatus, Status, ThreadStatus
from dualprof.reports.terminal import Terminal, run_title
from dualprof.units import duration

CSV_HEADER = (
    *("pid", "rank", "alive", "tid", "depth", "kind", "file", "line", "function", "name", "state", "elapsed_ns"),
    *("holder_tid", "holder_file", "holder_line", "waits_for"),
)


def csv_rows(status: Status) -> Iterator[list[object]]:
    for process in status.processes:
        for thread in process.threads:
            who: list[object] = [process.pid, process.rank, process.alive, thread.tid]
            if not thread.stack:
                yield who + [None] * (len(CSV_HEADER) - len(who))
            for depth, frame in enumerate(thread.stack):
                holder = thread.holder if frame.state == "waiting" else None
                held = [holder.tid, holder.file, holder.line] if holder else [None] * 3
                what = [frame.kind, frame.file, frame.line, frame.function, frame.name, frame.state, frame.elapsed_ns]
                ranks = " ".join(map(str, thread.waits_for)) if frame.kind == "mpi" else ""
                yield [*who, depth, *what, *held, ranks or None]


def _state(process: ProcessStatus) -> tuple[str, str]:
    if process.exited:
        return "exited", ""
    if process.alive is None:
        return "may still be running; times go up to its last event", "yellow"
    return ("running", "green") if process.alive else ("died; times go up to its last event", "red")


def print_status(status: Status) -> None:
    terminal = Terminal()
    terminal.line((run_title(status.run, status.rank), "bold"))
    for process in status.processes:
        rank = "" if process.rank is None else f" (rank {process.rank})"
        terminal.line()
        terminal.line((f"Process {process.pid}{rank} on {process.host}: ", "bold"), _state(process))
        for thread in process.threads:
            _print_thread(terminal, thread, process.exited)
        if process.deadlocked:
            tids = ", ".join(map(str, process.deadlocked))
            terminal.line(
                "  ", (f"Deadlock: each of these threads waits for what one of them holds: {tids}", "bold red")
            )
    for circle in status.circles:
        terminal.line()
        terminal.paragraph(("Deadlock: ", "bold red"), describe_circle(circle))
    terminal.notices(status.warnings)


def _print_thread(terminal: Terminal, thread: ThreadStatus, exited: bool) -> None:
    since = "" if exited else f" for {duration(thread.quiet_ns)}"
    idle = "" if thread.stack else f": outside any construct{since}"
    terminal.line(f"  thread {thread.tid}{idle}")
    for frame in thread.stack:
        verb = {"inside": "in", "holding": "holds", "waiting": "waits for", "polled": "last polled"}[frame.state]
        what = " ".join(filter(None, (verb, frame.kind * (frame.kind != "mpi" or not frame.name), frame.name)))
        style = "red" if frame.state == "waiting" else ""
        terminal.line("    ", (f"{what:<20}", style), f" {duration(frame.elapsed_ns):>9}  {frame.location}")
    if thread.waits_for:
        terminal.line("    ", (f"waits for {named_ranks(thread.waits_for)}", "red"))
    if thread.holder:
        terminal.line(
            "    ", (f"held by thread {thread.holder.tid}", "red"), f", which took it at {thread.holder.location}"
        )
