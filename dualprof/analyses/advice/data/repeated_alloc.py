"""Device memory that is allocated for the same host data, freed, and allocated again."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.data.moves import REPEATED_ALLOC, Moves, Waste
from dualprof.analyses.advice.wording import Case
from dualprof.model import NONE, Column, Kind, Table, among
from dualprof.model.rows import find, mixed, previous_alike

_MAX_REMEMBERED = 1 << 16
_MAX_STAGED_BYTES = 128 << 10  # libgomp gathers small variables in a buffer, whose address says nothing


@frozen(eq=False)
class _History(Table):
    """Allocations and releases."""

    data: Column  # of an allocation: which host data it is for
    memory: Column
    is_release: Column
    verdict: Column
    blamed: Column


class Allocations:
    def __init__(self) -> None:
        self._earlier = _History.empty()

    def judge(self, moves: Moves) -> None:
        rows = np.flatnonzero(among(moves.kind, (Kind.ALLOC, Kind.FREE)))
        if not len(rows):
            return
        own = moves[rows]
        memory = mixed(own.device, own.device_address)
        fresh = _History(_host_data(own, moves), memory, own.kind == int(Kind.FREE), own.verdict, own.blamed)
        history = _History.join([self._earlier, fresh])
        is_release, index = history.is_release.astype(bool), np.arange(len(history))
        allocation = previous_alike(history.memory)
        releases = np.flatnonzero(is_release & (allocation != NONE) & ~is_release[allocation])
        released_at = np.full(len(history) + 1, len(history))
        released_at[allocation[releases]] = releases
        previous = previous_alike(np.where(is_release, index, history.data))
        verdict = np.where(~is_release & (released_at[previous] < index), REPEATED_ALLOC, history.verdict)
        blamed = history.blamed.copy()
        verdict[releases], blamed[releases] = verdict[allocation[releases]], blamed[allocation[releases]]
        moves.verdict[rows], moves.blamed[rows] = verdict[-len(rows) :], blamed[-len(rows) :]

        is_kept = np.append(~is_release, False)
        is_kept[previous[released_at[previous] < len(history)]] = False
        is_kept[releases] = is_kept[allocation[releases]]
        kept = np.flatnonzero(is_kept[:-1])[-_MAX_REMEMBERED:]
        self._earlier = _History(history.data, history.memory, is_release, verdict, blamed)[kept]


def _host_data(allocations: Moves, moves: Moves) -> Column:
    """GCC gives no host address. Then its construct's first copy tells which data it is, or else its site and size."""
    is_direct = (moves.kind == int(Kind.UPLOAD)) & (moves.bytes > _MAX_STAGED_BYTES)
    copies = moves[(is_direct | (moves.kind == int(Kind.DOWNLOAD))) & (moves.construct != NONE)]
    copied = np.append(copies.host_address, NONE)[find(copies.construct, allocations.construct)]
    is_known = allocations.host_address != NONE
    address = np.where(is_known, allocations.host_address, copied)
    return mixed(allocations.device, allocations.bytes, address, allocations.site * (address == NONE))


@frozen(kw_only=True)
class RepeatedAlloc(Waste):
    kind, verdict = "repeated_alloc", REPEATED_ALLOC

    def describe(self, case: Case) -> tuple[str, str]:
        name = case.variable
        around = case.directive(f"target data map(alloc: {name})", f"data create({name})")
        update = case.directive("target update", "update")
        return (
            f"{self.what(case, 'allocation')} repeated an earlier one for the same data, after it was freed.",
            f"Allocate it once, with {around} around the loop, and move its contents with {update} where they change. "
            "Results change if an update is missing: constructs no longer copy data that is present.",
        )
