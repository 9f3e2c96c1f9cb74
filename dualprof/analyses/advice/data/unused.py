"""Device memory and uploads that no kernel could have used: `unused_alloc` and `unused_transfer`."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.data.moves import DUPLICATE_TRANSFER, UNUSED_ALLOC, UNUSED_TRANSFER, Moves, Waste
from dualprof.analyses.advice.wording import Case
from dualprof.model import NONE, Column, Kind, Mask, among
from dualprof.model.offload import has_cupti
from dualprof.model.rows import mixed, previous_alike, starts_of_runs


def _risk(case: Case) -> str:
    unseen = "" if has_cupti(case.process) else ", or one of a library such as cuBLAS, which is not seen"
    return f"Results change if a kernel uses it with other input{unseen}."


def judge(moves: Moves) -> None:
    """Finds what is freed or overwritten within its own epoch."""
    placed = moves.device_address != NONE
    rows = np.flatnonzero(among(moves.kind, (Kind.ALLOC, Kind.FREE)) & placed)
    previous = previous_alike(mixed(moves.epoch[rows], moves.device_address[rows]))
    is_release = moves.kind[rows] == int(Kind.FREE)
    paired = is_release & (previous != NONE) & ~is_release[previous]
    moves.verdict[rows[paired]] = moves.verdict[rows[previous[paired]]] = UNUSED_ALLOC

    is_upload = (moves.kind == int(Kind.UPLOAD)) & placed
    uploads = np.flatnonzero(is_upload & (moves.verdict == 0))
    # Of two equal copies, one is enough to go, and the duplicate is already charged.
    replacing = np.flatnonzero(is_upload & (moves.verdict != DUPLICATE_TRANSFER))
    is_lost = _is_covered_later(moves, uploads, rows[is_release], 0)
    for below in (0, 1):
        is_lost |= _is_covered_later(moves, uploads, replacing, below)
    moves.verdict[uploads[is_lost]] = UNUSED_TRANSFER


def _is_covered_later(moves: Moves, uploads: Column, covers: Column, below: int) -> Mask:
    """Tries the last of the `covers` that start nearest to each upload, and at least `below` bytes before it."""
    if not len(uploads) or not len(covers):
        return np.zeros(len(uploads), bool)
    rows = np.append(covers, uploads)
    is_cover = np.arange(len(rows)) < len(covers)
    order = np.lexsort((moves.device_address[rows] - below * ~is_cover, moves.epoch[rows]))
    rows, is_cover = rows[order], is_cover[order]
    latest = np.maximum.accumulate(np.where(is_cover | starts_of_runs(moves.epoch[rows]), np.arange(len(rows)), 0))
    cover, end = rows[latest], moves.device_address + moves.bytes
    covered = np.empty(len(rows), bool)
    covered[order] = is_cover[latest] & (cover > rows) & (end[cover] >= end[rows])
    return covered[len(covers) :]


def judge_at_exit(moves: Moves, is_latest: Mask) -> None:
    moves.verdict[is_latest & (moves.kind == int(Kind.ALLOC))] = UNUSED_ALLOC
    moves.verdict[is_latest & (moves.kind == int(Kind.UPLOAD)) & (moves.verdict == 0)] = UNUSED_TRANSFER


@frozen(kw_only=True)
class UnusedAlloc(Waste):
    kind, verdict = "unused_alloc", UNUSED_ALLOC

    def describe(self, case: Case) -> tuple[str, str]:
        return (
            f"No kernel ran on the device during the life of {self.what(case, 'allocation')}.",
            f"Take it out of this construct's {case.clause('map', 'create`, `copy` or `copyin')} clauses. "
            + _risk(case),
        )


@frozen(kw_only=True)
class UnusedTransfer(Waste):
    kind, verdict = "unused_transfer", UNUSED_TRANSFER

    def describe(self, case: Case) -> tuple[str, str]:
        bare = case.clause(f"map(alloc: {case.variable})", f"create({case.variable})")
        return (
            f"No kernel ran between {self.what(case, 'upload')} and the next copy to the same place, or the memory's "
            f"release.{self.timing_note}",
            "Drop this copy, and keep only the last before a kernel. If only the memory is needed, use "
            f"{bare}. {_risk(case)}",
        )
