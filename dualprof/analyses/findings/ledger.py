"""What the analyses find in one process, by site number."""

from collections import defaultdict

import numpy as np
from attrs import evolve, frozen

from dualprof.model import Column, Process
from dualprof.model.format import dp

_AMOUNTS = ("count", "lost_ns", "work_ns", "span_ns", "own_ns", "bytes")
_SITE_MASK = (1 << dp.DP_SITE_BITS) - 1
_CLOCK_READS_AN_EVENT = 2


@frozen
class Loss:
    """Sums for one cause at one site. The module that enters a cause says what its other figures mean."""

    cause: str
    site: int
    region: int = 0  # the site of the region around it
    other: int = 0  # a second site
    count: int = 0
    lost_ns: int = 0  # of the wall time
    work_ns: int = 0
    span_ns: int = 0
    own_ns: int = 0
    bytes: int = 0
    variant: str = ""

    def scaled(self, factor: float) -> "Loss":
        return evolve(self, **{name: round(getattr(self, name) * factor) for name in _AMOUNTS})

    def __add__(self, other: "Loss") -> "Loss":
        return evolve(self, **{name: getattr(self, name) + getattr(other, name) for name in _AMOUNTS})


@frozen
class Evidence:
    """All that findings need from a process's timeline."""

    losses: tuple[Loss, ...]
    team: int  # the most threads that worked in one region, nested teams included; 0 if none was seen
    until_ns: int | None  # where reading stopped, if that was before the process's end
    limited: bool  # it stopped at a limit on events, and the timeline has more
    running: int = 0  # the most threads that were in regions at the same time

    def of(self, *causes: str) -> list[Loss]:
        return [loss for loss in self.losses if loss.cause in causes]


class Ledger:
    def __init__(self) -> None:
        self._sums: dict[tuple[str, int], Column] = defaultdict(lambda: np.zeros(len(_AMOUNTS)))

    def add(
        self, cause: str, site: Column, region: Column | int = 0, other: Column | int = 0, **amounts: Column
    ) -> None:
        if not len(site):
            return
        keys = (site.astype(np.int64) << dp.DP_SITE_BITS | region) << dp.DP_SITE_BITS | other
        distinct, group = _groups(keys)
        sums = np.zeros((len(distinct), len(_AMOUNTS)))
        for name, column in amounts.items():
            sums[:, _AMOUNTS.index(name)] = column.sum() if group is None else np.bincount(group, column)
        for key, row in zip(distinct.tolist(), sums, strict=True):
            self._sums[cause, key] += row

    def losses(self) -> tuple[Loss, ...]:
        bits = dp.DP_SITE_BITS
        return tuple(
            Loss(cause, key >> 2 * bits, key >> bits & _SITE_MASK, key & _SITE_MASK, *map(round, sums.tolist()))
            for (cause, key), sums in sorted(self._sums.items())
            if sums.any()
        )


def _groups(keys: Column) -> tuple[Column, Column | None]:
    if (keys == keys[0]).all():
        return keys[:1], None
    ordered = np.sort(keys)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return distinct, np.searchsorted(distinct, keys)


def event_cost_ns(process: Process) -> float:
    """What recording one event added to the program, from the clock's speed as that process measured it."""
    return _CLOCK_READS_AN_EVENT * min(max(process.clock_read_ns, 0.0), 1000.0)
