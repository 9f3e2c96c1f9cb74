"""What a process's timeline shows, as typed sums by site."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from attrs import evolve, field, fields, frozen

from dualprof.model import Column, Process
from dualprof.model.format import dp
from dualprof.model.rows import starts_of_runs

_CLOCK_READS_AN_EVENT = 2
_MOST_EVENT_NS = 2000
_EVENTS_AN_MPI_CALL = 5  # two and a transfer, which is as long as three
_E = TypeVar("_E", bound="Evidence")

Records = dict[str, list[dict[str, int]]]
"""Evidence as plain values, by the name of its class."""


def amount(*, waiting: bool = False) -> Any:
    """A field that is summed. Past the end of a timeline it grows with its region's time, or with its waiting."""
    return field(default=0, metadata={"waiting": waiting})


@frozen(kw_only=True)
class Evidence:
    """Its fields are amounts, and keys that tell records apart."""

    classes: ClassVar[dict[str, type["Evidence"]]] = {}
    amounts: ClassVar[dict[str, bool]]  # each with whether it is waiting
    in_regions: ClassVar[bool] = False
    """Whether it grows with its region, where the timeline stops early."""

    site: int
    region: int = 0  # the site of the region around it
    count: int = amount()

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        cls.classes[cls.__name__] = cls
        cls.amounts = {each.name: each.metadata["waiting"] for each in fields(cls) if each.metadata}

    def scaled(self: _E, factor: float, waiting: float | None = None) -> _E:
        factors = {name: waiting if waits and waiting else factor for name, waits in self.amounts.items()}
        return evolve(self, **{name: round(getattr(self, name) * by) for name, by in factors.items()})

    def __add__(self: _E, other: _E) -> _E:
        return evolve(self, **{name: getattr(self, name) + getattr(other, name) for name in self.amounts})


class Ledger:
    """Sums columns into evidence."""

    def __init__(self) -> None:
        self._sums: dict[tuple[str, tuple[tuple[str, int], ...]], Counter[str]] = defaultdict(Counter)

    def add(self, kind: type[Evidence], **columns: Column) -> None:
        """There may be three keys, each no larger than a site."""
        if not len(columns["site"]):
            return
        keys = {name: columns.pop(name).astype(np.int64) for name in list(columns) if name not in kind.amounts}
        group, rows = _groups(
            np.asarray(sum(key << index * dp.DP_SITE_BITS for index, key in enumerate(keys.values())))
        )
        sums = [
            [float(each.sum())] if len(rows) == 1 else np.bincount(group, each).tolist() for each in columns.values()
        ]
        for values in zip(*(key[rows].tolist() for key in keys.values()), *sums, strict=True):
            named = tuple(zip((*keys, *columns), values, strict=True))
            self._sums[kind.__name__, named[: len(keys)]].update(dict(named[len(keys) :]))

    def records(self) -> Records:
        found: Records = {}
        for (kind, keys), sums in sorted(self._sums.items()):
            if any(sums.values()):
                found.setdefault(kind, []).append(dict(keys) | {name: round(value) for name, value in sums.items()})
        return found


def _groups(keys: Column) -> tuple[Column, Column]:
    """Each row's group, and a row of each group."""
    if (keys == keys[0]).all():
        return keys, np.zeros(1, np.int64)
    ordered = np.sort(keys)
    distinct = ordered[starts_of_runs(ordered)]
    group, rows = np.searchsorted(distinct, keys), np.empty(len(distinct), np.int64)
    rows[group] = np.arange(len(keys))
    return group, rows


def evidence_in(records: Records) -> Iterator[Evidence]:
    return (Evidence.classes[name](**row) for name, rows in records.items() for row in rows)


def event_cost_ns(process: Process, *, with_saving: bool = True) -> float:
    """What recording one event added to the program, from the speeds of the clock and the disk in that process."""
    cost_ns = _CLOCK_READS_AN_EVENT * process.clock_read_ns + with_saving * _saving_ns(process)
    return float(np.clip(cost_ns, 0, _MOST_EVENT_NS))


def mpi_call_cost_ns(process: Process) -> float:
    """As the process timed it; an estimate if it made few calls, or did not get to `MPI_Finalize`."""
    timed_ns = process.number("mpi.call_ticks") * process.ns_per_tick
    if not timed_ns:
        return _EVENTS_AN_MPI_CALL * event_cost_ns(process)
    return min(timed_ns + _EVENTS_AN_MPI_CALL * _saving_ns(process), _EVENTS_AN_MPI_CALL * _MOST_EVENT_NS)


def _saving_ns(process: Process) -> float:
    return process.number("word_saving_ps") / 1000
