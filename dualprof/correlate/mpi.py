"""One process's MPI calls, with what each began and completed. A job's are held at once, so columns are narrow."""

import numpy as np
from attrs import evolve, frozen

from dualprof.correlate.window import Window
from dualprof.model import NONE, Column, Field, Kind, Table, among
from dualprof.model.format import dp
from dualprof.model.rows import find, pick, select

_INSTANTS = range(Kind.MPI_SEND, Kind.MPI_CANCELLED + 1)
_TAG_BITS, _PATTERN_BITS = 32, 4


@frozen(eq=False)
class Calls(Table):
    """In the order of their starts."""

    start: Column
    length: Column
    site: Column


@frozen(eq=False)
class Transfers(Table):
    """In the order in which they were begun, which is the order in which they match."""

    post: Column  # the call that began it
    later: Column  # how many calls after that one it was complete
    communicator: Column  # an index into the log's
    peer: Column  # a rank in MPI_COMM_WORLD; a collective's root
    bytes: Column

    def done(self, rows: Column) -> Column:
        calls: Column = self.post[rows].astype(np.int64) + self.later[rows]
        return calls


@frozen(eq=False)
class Ends(Transfers):
    """Of messages. A probe is one too."""

    kind: Column
    tag: Column


@frozen(eq=False)
class Parts(Transfers):
    """In collectives."""

    turn: Column
    pattern: Column
    members: Column
    blocks: Column


@frozen(eq=False)
class Log:
    calls: Calls
    ends: Ends
    parts: Parts
    communicators: Column
    span_ids: Column  # of the calls, if they were asked for


@frozen(eq=False)
class _Seen(Table):
    id: Column
    start: Column
    length: Column
    site: Column


@frozen(eq=False)
class _Marks(Table):
    call: Column  # the id of its span
    kind: Column
    link: Column
    peer: Column
    tag: Column
    communicator: Column
    turn: Column
    bytes: Column


def narrow(column: Column) -> Column:
    low, high = int(column.min(initial=0)), int(column.max(initial=0))
    dtype = np.min_scalar_type(min(low, -high - 1) if low < 0 else high)
    return column.astype(dtype if dtype.itemsize < 8 else np.int64)


class LogReader:
    def __init__(self) -> None:
        self._calls: list[_Seen] = []
        self._marks: list[_Marks] = []

    def add(self, window: Window) -> None:
        calls, marks = select(window.spans, (Kind.MPI,)), select(window.instants, _INSTANTS)
        self._calls.append(_Seen(calls.id, calls.start, narrow(calls.end - calls.start), narrow(calls.site)))
        marks = marks[np.argsort(marks.id, kind="stable")]
        owners, fields = find(marks.id, window.fields.owner), window.fields

        def values(field: int, default: int = 0) -> Column:
            column, rows = np.full(len(marks) + 1, default), np.flatnonzero(fields.field == int(field))
            column[owners[rows]] = fields.value[rows]
            return column[:-1]

        envelope = values(Field.ENVELOPE)
        rest = (envelope >> _TAG_BITS, envelope.astype(np.int32), values(Field.COMMUNICATOR, dp.DP_MPI_WORLD))
        rest += (values(Field.TURN), np.maximum(values(Field.BYTES), 0))  # type: ignore[assignment]
        self._marks.append(_Marks(marks.parent, marks.kind, *map(narrow, (marks.link, *rest))))

    def finish(self, *, with_ids: bool) -> Log:
        seen, marks = _Seen.join(self._calls), _Marks.join(self._marks)
        self._calls, self._marks = [], []
        seen = seen[np.lexsort((seen.id, seen.start))]
        marks = evolve(marks, call=find(seen.id, marks.call), link=marks.link.astype(np.int64))
        marks = marks[marks.call != NONE]
        is_arrival = marks.kind == int(Kind.MPI_RECEIVE)
        post, done = np.arange(len(marks)), marks.call.copy()
        posts = _partners(marks, is_arrival, Kind.MPI_POST)
        post[posts != NONE] = posts[posts != NONE]
        ends = _partners(marks, ~is_arrival, Kind.MPI_DONE)
        done[ends != NONE] = marks.call[ends[ends != NONE]]
        is_real = _partners(marks, ~is_arrival, Kind.MPI_CANCELLED) == NONE
        first = np.minimum(marks.call[post], done)
        communicators, numbers = np.unique(marks.communicator, return_inverse=True)

        def common(*kinds: int) -> tuple[Column, list[Column]]:
            rows = np.flatnonzero(among(marks.kind, kinds) & is_real)
            rows = rows[np.lexsort((post[rows], first[rows]))]
            columns = (first[rows], done[rows] - first[rows], numbers[rows], marks.peer[rows], marks.bytes[rows])
            return rows, list(map(narrow, columns))

        rows, columns = common(Kind.MPI_SEND, Kind.MPI_RECEIVE, Kind.MPI_PROBE)
        messages = Ends(*columns, kind=marks.kind[rows], tag=narrow(marks.tag[rows]))  # type: ignore[misc]
        rows, columns = common(Kind.MPI_COLLECTIVE)
        members, pattern = np.divmod(marks.tag[rows].astype(np.int64), 1 << _PATTERN_BITS)
        parts = Parts(*columns, *map(narrow, (marks.turn[rows], pattern, members)), blocks=marks.link[rows] == NONE)  # type: ignore[misc]
        calls = Calls(seen.start, narrow(seen.length), narrow(seen.site))
        return Log(calls, messages, parts, communicators.astype(np.int64), seen.id if with_ids else seen.id[:0].copy())


def _partners(marks: _Marks, wanted: Column, kind: int) -> Column:
    """For each wanted mark, the one of this kind that has its request."""
    rows, asking = np.flatnonzero(marks.kind == int(kind)), np.flatnonzero(wanted & (marks.link != NONE))
    partners = np.full(len(marks), NONE)
    partners[asking] = pick(rows, find(marks.link[rows], marks.link[asking]))
    return partners
