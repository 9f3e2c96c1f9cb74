"""The summary's part on MPI."""

from dualprof.analyses.mpi import Mpi
from dualprof.reports.terminal import Cell, Terminal
from dualprof.units import duration, plural, size


def print_mpi(terminal: Terminal, mpi: Mpi, top: int) -> None:
    waiting = "" if mpi.wait_ns is None else f", and {duration(mpi.wait_ns)} waiting for other ranks"
    terminal.heading(f"MPI: a rank spends {duration(mpi.calls_ns)} in calls{waiting}")
    terminal.line(
        f"  Apart from those, start-up takes {duration(mpi.startup_ns)} and shutdown {duration(mpi.shutdown_ns)}."
    )
    ranks = sorted(mpi.ranks, key=lambda rank: -rank.outside_ns)
    # Of many, the busiest and the idlest.
    shown = mpi.ranks if len(ranks) <= top else [*ranks[: top - top // 2], *ranks[len(ranks) - top // 2 :]]
    if len(ranks) > 1 and shown:
        rows: list[list[Cell]] = [
            [str(rank.rank), *map(duration, (rank.outside_ns, rank.calls_ns, rank.wait_ns))] for rank in shown
        ]
        terminal.table([">rank", ">outside MPI", ">in calls", ">waiting"], rows)
    if mpi.traffic[:top]:
        more = f"; the largest {top} of {mpi.pairs:,} pairs" * (mpi.pairs > top)
        terminal.heading(f"Traffic ({plural(mpi.messages, 'message')} with {size(mpi.bytes)}{more})")
        rows = [
            [
                str(pair.sender),
                str(pair.receiver),
                f"{pair.messages:,}",
                size(pair.bytes),
                size(pair.bytes // pair.messages),
            ]
            for pair in mpi.traffic[:top]
        ]
        terminal.table([">from", ">to", ">messages", ">bytes", ">each"], rows)
