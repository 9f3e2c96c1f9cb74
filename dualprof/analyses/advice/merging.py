"""What a whole run saves, when each of its processes saves something."""

from collections.abc import Iterator, Sequence

import numpy as np

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.ranks import Rank


def job_savings(ranks: Sequence[Rank], fixes: Sequence[Sequence[tuple[int, Cause]]], wall_ns: int) -> list[int]:
    """For each fix, given the causes that it removes with their processes' indices."""
    return [min(round(saving), wall_ns) for saving in _savings(ranks, fixes)]


def _savings(ranks: Sequence[Rank], fixes: Sequence[Sequence[tuple[int, Cause]]]) -> Iterator[float]:
    """Ranks wait for each other, so only what the most loaded saves counts, until another becomes the most loaded."""
    members = {index: (row, share) for row, rank in enumerate(ranks) for index, share in rank.shares.items()}
    in_job = np.array([rank.number is not None for rank in ranks])
    loads = {
        "active": np.array([rank.load_ns for rank in ranks]),
        "end": np.array([rank.end_ns - rank.mpi_ns for rank in ranks]),
    }
    for causes in fixes:
        if causes[0][1].load == "job":
            yield sum(cause.saving_ns for _, cause in causes)
            continue
        saved, load = np.zeros(len(ranks)), loads[causes[0][1].load]
        for index, cause in causes:
            saved[members[index][0]] += cause.saving_ns * members[index][1]
        yield max(load[in_job].max(initial=0) - (load - saved)[in_job].max(initial=0), saved[~in_job].sum())
