"""Sets apart the spans that are only a part of something, so that counting spans of a kind counts its constructs."""

import numpy as np
from attrs import evolve, frozen

from dualprof.correlate import Window
from dualprof.model import TRANSFER_KINDS, Column, Ending, Kind, Mask, Spans, Table, among, name_of

TASK_RESUMED, TASK_SPLITTER, LAUNCH, COPY_CALL = range(200, 204)
_PARTS = {TASK_RESUMED: "task_resumed", TASK_SPLITTER: "task_splitter", LAUNCH: "launch", COPY_CALL: "copy_call"}
KIND_NAMES = [_PARTS.get(number) or name_of(Kind, number) for number in range(256)]

# A runtime need not report the end of an untied task, so some would be remembered for ever.
_MAX_SUSPENDED = 1 << 19


@frozen(eq=False)
class _Parts(Table):
    link: Column
    id: Column


class Classifier:
    """Takes one process's windows in order."""

    def __init__(self) -> None:
        self._first_parts = _Parts.empty()
        self._splitters: Column = np.zeros(0, np.int64)

    def classify(self, window: Window, following: Window | None) -> Window:
        """An export names a span as it begins, and a splitter's first child may fall in the following window."""
        handed = [_handing_over(each.instants) for each in (window, following) if each is not None]
        splitters = np.unique(np.concatenate([self._splitters, *handed]))
        self._splitters = splitters[np.isin(splitters, window.open.id)]
        resumed = self._find_resumed(window)
        return evolve(
            window, spans=_renamed(window.spans, resumed, splitters), open=_renamed(window.open, resumed, splitters)
        )

    def _find_resumed(self, window: Window) -> Column:
        """The ids of the spans that go on with a task that began earlier."""
        is_task = window.spans.kind == int(Kind.TASK)
        if not len(self._first_parts) and not (window.spans.ending[is_task] == int(Ending.SUSPENDED)).any():
            return np.zeros(0, np.int64)
        ended, running = window.spans[is_task], window.open[window.open.kind == int(Kind.TASK)]
        fresh = Spans.join([ended, running])
        parts = _Parts.join([self._first_parts, _Parts(fresh.link, fresh.id)[np.lexsort((fresh.id, fresh.start))]])
        firsts = parts[np.sort(np.unique(parts.link, return_index=True)[1])]
        over = np.setdiff1d(ended.link[ended.ending != int(Ending.SUSPENDED)], running.link)
        self._first_parts = firsts[~np.isin(firsts.link, over)][-_MAX_SUSPENDED:]
        resumed: Column = fresh.id[~np.isin(fresh.id, firsts.id)]
        return resumed


def _handing_over(instants: Spans) -> Column:
    """A task that only divides a taskloop hands its count to its first child, whose creation is then uncounted."""
    parents: Column = instants.parent[(instants.kind == int(Kind.TASK_CREATE)) & ~instants.counted]
    return parents


def _renamed(spans: Spans, resumed: Column, splitters: Column) -> Spans:
    kind = spans.kind.copy()
    is_task: Mask = kind == int(Kind.TASK)
    kind[kind == int(Kind.KERNEL)] = LAUNCH
    kind[among(kind, TRANSFER_KINDS)] = COPY_CALL
    for ids, part in ((splitters, TASK_SPLITTER), (resumed, TASK_RESUMED)):
        if len(ids):
            kind[is_task & np.isin(spans.id, ids)] = part
    is_whole = (kind == spans.kind) & ~among(kind, (Kind.IMPLICIT_DATA, Kind.ARGUMENTS))
    return evolve(spans, kind=kind, counted=(spans.counted | is_task) & is_whole)
