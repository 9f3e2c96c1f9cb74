"""The order that `depend` clauses impose. Runtimes report only some edges, so all are rebuilt from the clauses."""

import numpy as np
from attrs import evolve, frozen

from dualprof.model import NONE, Column, Dependences, Ending, Field, Fields, Kind, Spans, Table, among
from dualprof.model.rows import find, mixed, pick, select, starts_of_runs

_MAX_REMEMBERED = 1 << 19
_CLAUSES = range(Field.DEPEND_IN, Field.DEPEND_ALL + 1)
_OUT, _ALL = int(Field.DEPEND_OUT), int(Field.DEPEND_ALL)


@frozen(eq=False)
class _Items(Table):
    """Of depend clauses, in the order of their tasks' creation."""

    task: Column
    field: Column
    address: Column
    region: Column
    creator: Column  # a task, or the complement of a thread; only siblings depend on each other
    generation: Column
    follows: Column


class DependenceReader:
    """Remembers the latest generation of each address, as long as its creator can make more tasks."""

    def __init__(self) -> None:
        self._latest = _Items.empty()
        self._generations = 0

    def add(self, spans: Spans, instants: Spans, fields: Fields) -> Dependences:
        fresh = _items(instants, fields)
        found = self._order(_Items.join([self._latest, fresh]), len(self._latest)) if len(fresh) else None
        if len(latest := self._latest):
            ended = spans[spans.ending != int(Ending.SUSPENDED)]
            tasks, regions = (select(ended, kinds).link for kinds in ((Kind.TASK,), (Kind.PARALLEL, Kind.TEAMS)))
            self._latest = latest[~np.isin(latest.creator, tasks) & ~np.isin(latest.region, regions)][-_MAX_REMEMBERED:]
        return Dependences.empty() if found is None else found

    def _order(self, items: _Items, known: int) -> Dependences:
        """The first `known` items are from earlier windows."""
        family, is_all = mixed(items.region, items.creator), items.field == _ALL
        # Each omp_all_memory task ends the chains of all its siblings' addresses, and begins new ones.
        before, after = _nearest_in_family(family, is_all)
        chain = mixed(family, items.address, before)
        order = np.argsort(chain, kind="stable")
        # A task that names an address twice has one item, and writes if the two differ.
        firsts = np.flatnonzero(starts_of_runs(chain[order], items.task[order]))
        is_alike = np.minimum.reduceat(items.field[order], firsts) == np.maximum.reduceat(items.field[order], firsts)
        rows, count = order[firsts], np.diff(firsts, append=len(order))
        field = items.field[rows] = np.where(is_alike, items.field[rows], _OUT).astype(np.uint8)

        begins_chain = starts_of_runs(chain[rows])
        begins = begins_chain | starts_of_runs(field) | among(field, (_OUT, _ALL))
        leaders, group = rows[begins], np.cumsum(begins) - 1
        generation = np.where(leaders < known, items.generation[leaders], self._generations + np.arange(len(leaders)))
        self._generations += len(leaders)
        items.generation[order] = np.repeat(generation[group], count)
        follows = np.where(begins_chain[begins], pick(items.generation, before[leaders]), np.roll(generation, 1))
        items.follows[rows] = np.where(leaders < known, items.follows[leaders], follows)[group]

        lasts = rows[np.roll(begins_chain, -1)]
        self._latest = items[np.sort(lasts[after[lasts] == NONE])]
        ended, fresh = lasts[after[lasts] != NONE], items[rows[rows >= known]]
        closing, nothing = items[after[ended]], np.zeros(len(ended), np.int64)
        return Dependences.join(
            [
                Dependences(
                    fresh.task, fresh.field, fresh.address, fresh.generation, fresh.follows, count[rows >= known]
                ),
                Dependences(
                    closing.task, closing.field, items.address[ended], nothing + NONE, items.generation[ended], nothing
                ),
            ]
        )


def _nearest_in_family(family: Column, is_all: Column) -> tuple[Column, Column]:
    """For each ordinary item, the omp_all_memory item before it and the one after it; or NONE."""
    before, after = np.full(len(family), NONE), np.full(len(family), NONE)
    if is_all.any():
        order = np.argsort(family, kind="stable")
        for found, rows in ((before, order), (after, order[::-1])):
            marked = np.where(is_all[rows] | starts_of_runs(family[rows]), np.arange(len(rows)), 0)
            latest = rows[np.maximum.accumulate(marked)]
            found[rows] = np.where(is_all[latest] & ~is_all[rows], latest, NONE)
    return before, after


def _items(instants: Spans, fields: Fields) -> _Items:
    lists = select(instants, (Kind.DEPENDENCES,))
    if not len(lists):
        return _Items.empty()
    lists = lists[lists.link != NONE]  # The others are a taskwait's.
    clauses = fields[among(fields.field, _CLAUSES)]
    owners = find(lists.id, clauses.owner)
    rows = np.flatnonzero(owners != NONE)
    rows = rows[np.lexsort((lists.id[owners[rows]], lists.start[owners[rows]]))]
    clauses, lists, unknown = clauses[rows], lists[owners[rows]], np.full(len(rows), NONE)
    creator = np.where(lists.task == NONE, ~lists.thread, lists.task)
    items = _Items(lists.link, clauses.field, clauses.value, lists.region, creator, unknown, unknown.copy())
    takes_all = np.isin(items.task, items.task[items.field == _ALL])
    return evolve(
        items, field=np.where(takes_all, _ALL, items.field).astype(np.uint8), address=items.address * ~takes_all
    )
