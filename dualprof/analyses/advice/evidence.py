"""What a process's timeline shows, as typed sums by site."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from attrs import evolve, field, fields, frozen

from dualprof.model import Column, Process
from dualprof.model.format import dp
from dualprof.model.rows import starts_of_runs

_CLOCK_READS_AN_EVENT = 2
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
    in_regions: ClassVar[bool] = False
    """Whether it grows with its region, where the timeline stops early."""

    site: int
    region: int = 0  # the site of the region around it
    count: int = amount()

    def __init_subclass__(cls) -> None:
        cls.classes[cls.__name__] = cls

    def _amounts(self) -> dict[str, bool]:
        return {each.name: each.metadata["waiting"] for each in fields(type(self)) if each.metadata}

    def scaled(self: _E, factor: float, waiting: float | None = None) -> _E:
        factors = {name: waiting if waits and waiting else factor for name, waits in self._amounts().items()}
        return evolve(self, **{name: round(getattr(self, name) * by) for name, by in factors.items()})

    def __add__(self: _E, other: _E) -> _E:
        return evolve(self, **{name: getattr(self, name) + getattr(other, name) for name in self._amounts()})


class Ledger:
    """Sums columns into evidence."""

    def __init__(self) -> None:
        self._sums: dict[tuple[str, tuple[str, ...], tuple[int, ...]], Column | float] = defaultdict(float)

    def add(self, kind: type[Evidence], **columns: Column) -> None:
        """There may be three keys, each no larger than a site. Give one kind the same columns each time."""
        if not len(columns["site"]):
            return
        keys = {
            each.name: columns.pop(each.name) for each in fields(kind) if each.name in columns and not each.metadata
        }
        packed = sum(key.astype(np.int64) << index * dp.DP_SITE_BITS for index, key in enumerate(keys.values()))
        group, rows = _groups(np.asarray(packed))
        sums = np.array(
            [each.sum(keepdims=True) if len(rows) == 1 else np.bincount(group, each) for each in columns.values()]
        )
        for values, row in zip(zip(*(key[rows].tolist() for key in keys.values()), strict=True), sums.T, strict=True):
            self._sums[kind.__name__, (*keys, *columns), values] += row

    def records(self) -> Records:
        found: Records = {}
        for (kind, names, keys), sums in sorted(self._sums.items()):
            if any(amounts := np.asarray(sums).tolist()):
                found.setdefault(kind, []).append(dict(zip(names, map(round, (*keys, *amounts)), strict=True)))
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


def event_cost_ns(process: Process) -> float:
    """What recording one event added to the program, from the clock's speed as that process measured it."""
    return _CLOCK_READS_AN_EVENT * min(max(process.clock_read_ns, 0.0), 1000.0)
