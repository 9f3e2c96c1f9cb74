"""Who waits for whom in an MPI job. docs/mpi.md explains each step."""

from collections.abc import Sequence

from attrs import frozen

from dualprof.analyses.mpi.figures import Mpi, describe_mpi, mpi_notices, with_waits
from dualprof.analyses.mpi.job import ReadCalls
from dualprof.analyses.mpi.matched import Matched, match
from dualprof.analyses.mpi.replay import Graph, build_graph
from dualprof.model import Notice, Process
from dualprof.passes import Results

__all__ = ["Communication", "Mpi", "ReadCalls", "communication_of"]


@frozen(eq=False)
class Communication:
    processes: tuple[Process, ...]  # with the waiting for other ranks in their totals
    figures: Mpi
    notices: tuple[Notice, ...]
    matched: Matched
    graph: Graph | None


def communication_of(processes: Sequence[Process], results: Results) -> Communication | None:
    """None without MPI. `results` are those of a walk with ReadCalls."""
    if Communication not in results.derived:
        matched = match(processes, results.of(ReadCalls))
        results.derived[Communication] = _describe(processes, matched) if matched else None
    found: Communication | None = results.derived[Communication]
    return found


def _describe(processes: Sequence[Process], matched: Matched) -> Communication:
    processes = with_waits(processes, matched)
    figures = describe_mpi(processes, matched)
    return Communication(processes, figures, tuple(mpi_notices(matched, figures)), matched, build_graph(matched))
