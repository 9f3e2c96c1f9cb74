"""Selecting and matching rows, without copying the columns that nobody asks for."""

from collections.abc import Callable, Iterable

import numpy as np

from dualprof.model.columns import NONE, Column, Mask, Spans, among

FOREVER = 1 << 62
"""The end of a span that is still open."""


class Rows:
    """Some spans. It has the columns of Spans, and fetches each on first use."""

    def __init__(self, fetch: Callable[[str], Column], length: int) -> None:
        self._fetch = fetch
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __getattr__(self, name: str) -> Column:
        column = self.__dict__[name] = self._fetch(name)
        return column

    def __getitem__(self, rows: Column) -> "Rows":
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return Rows(lambda name: getattr(self, name).take(rows), len(rows))


def select(spans: Spans, kinds: Iterable[int]) -> Rows:
    (rows,) = among(spans.kind, kinds).nonzero()
    return Rows(lambda name: getattr(spans, name).take(rows), len(rows))


def pick(column: Column, rows: Column, default: int = NONE) -> Column:
    """A row that is NONE gives the default."""
    padded = np.empty(len(column) + 1, column.dtype)
    padded[:-1], padded[-1] = column, default
    return padded.take(rows)


def look_up(ordered: Column, wanted: Column) -> Column:
    """Where each wanted value first is in a sorted column, or NONE."""
    if not len(ordered) or not len(wanted):
        return np.full(len(wanted), NONE)
    first, extent = int(ordered[0]), int(ordered[-1]) - int(ordered[0]) + 1
    if extent <= len(wanted) + 2 * len(ordered):  # Ids mostly count up, and a table is far quicker than a search.
        table = np.full(extent + 2, NONE)
        table[ordered[::-1] - (first - 1)] = np.arange(len(ordered))[::-1]
        return table.take(wanted - (first - 1), mode="clip")
    rows = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[rows] == wanted, rows, NONE)


def find(values: Column, wanted: Column) -> Column:
    """The same in a column that is not sorted."""
    order = np.argsort(values, kind="stable")
    return np.append(order, NONE)[look_up(values[order], wanted)]


def starts_of_runs(*keys: Column) -> Mask:
    """The rows that differ from the one before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def previous_alike(keys: Column) -> Column:
    """For each row, the last one before it with the same key, or NONE."""
    order = np.argsort(keys, kind="stable")
    previous = np.empty(len(keys), np.int64)
    previous[order] = np.where(starts_of_runs(keys[order]), NONE, np.roll(order, 1))
    return previous


def mixed(*columns: Column) -> Column:
    """One 64-bit key from several. Two that differ collide about once in 2**64."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = (key ^ column) * 0x2545F4914F6CDD1D
        key ^= key >> 29 & (1 << 35) - 1
    return key
