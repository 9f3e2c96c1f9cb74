"""Runs one function on many items, and merges what it gives: here, in a pool, or on Dask."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from functools import partial, reduce
from operator import itemgetter
from typing import Any, Protocol, TypeVar

import numpy as np

from dualprof.errors import DualprofError
from dualprof.model import Column, Table
from dualprof.model.rows import mixed
from dualprof.progress import progress

_I = TypeVar("_I")
_R = TypeVar("_R")
_T = TypeVar("_T", bound=Table)
# Below this much work, starting workers costs more than they save.
_MIN_POOLED_EVENTS = 4_000_000
_PARTITION_ROWS = 1 << 20
_MAX_WORKERS = 4  # each holds a window, and login nodes are shared
_CONNECT_PATIENCE_S = 10
_FAN_IN = 8

_scheduler: ContextVar[str | None] = ContextVar("scheduler", default=None)
_pooled_function: ContextVar[Callable[[Any], Any]] = ContextVar("function")


class Mergeable(Protocol):
    def merge(self, later: Any) -> None: ...


_Parts = Sequence[Mergeable]
_Outcome = tuple[_R, _Parts]


@contextmanager
def using_scheduler(address: str | None) -> Iterator[None]:
    token = _scheduler.set(address)
    try:
        yield
    finally:
        _scheduler.reset(token)


def across(step: Callable[[_T], _R], tables: Sequence[_T], key: Callable[[_T], Column]) -> list[_R]:
    """The step across processes. Rows of their tables that have the same key meet in one call of `step`.

    Each call gets a partition of bounded size, with its rows in the tables' order. There must be a table.
    """
    count, kind = -(-sum(map(len, tables)) // _PARTITION_ROWS), type(tables[0])
    if count <= 1:
        return [step(kind.join(tables))]
    chosen = [(mixed(key(table)) % count).astype(np.min_scalar_type(count)) for table in tables]
    partitions = [
        kind.join([table[own == index] for table, own in zip(tables, chosen, strict=True)]) for index in range(count)
    ]
    return map_work(step, partitions, list(map(len, partitions)), "Joining processes")


def map_work(function: Callable[[_I], _R], items: Sequence[_I], costs: Sequence[int], description: str) -> list[_R]:
    """The results in order. `costs` are in events. The function, the items and the results must pickle."""
    return merge_work(partial(_without_parts, function), items, costs, description)[0]


def merge_work(
    function: Callable[[_I], _Outcome[_R]], items: Sequence[_I], costs: Sequence[int], description: str
) -> tuple[list[_R], Sequence[Any]]:
    """As `map_work`, for a function that also gives parts. Each is merged with its like of the other items."""
    workers = min(len(os.sched_getaffinity(0)), len(items), _MAX_WORKERS)
    outcomes: Iterator[_Outcome[_R]]
    if any(costs) and (address := _scheduler.get()):
        outcomes = _on_dask(function, items, address)
    elif workers > 1 and sum(costs) >= _MIN_POOLED_EVENTS:
        outcomes = _in_pool(function, items, workers)
    elif len(items) == 1:
        result, parts = function(items[0])  # It may show a finer progress bar.
        return [result], parts
    else:
        outcomes = map(function, items)
    results, merged = [], list[Mergeable]()
    with progress(description, sum(costs)) as advance:
        for (result, parts), cost in zip(outcomes, costs, strict=True):
            results.append(result)
            merged = _merged(merged, parts) if merged else list(parts)
            advance(cost)
    return results, merged


def _without_parts(function: Callable[[_I], _R], item: _I) -> _Outcome[_R]:
    return function(item), ()


def _merged(parts: list[Mergeable], later: _Parts) -> list[Mergeable]:
    for part, addition in zip(parts, later, strict=True):
        part.merge(addition)
    return parts


def _in_pool(function: Callable[[_I], _R], items: Sequence[_I], workers: int) -> Iterator[_R]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Any other way of starting would run the caller's script again in each worker.
    pool = ProcessPoolExecutor(
        workers, get_context("fork"), _pooled_function.set, (partial(_call_at, function, items),)
    )
    try:
        yield from pool.map(_call_pooled, range(len(items)))
    except BrokenProcessPool as error:
        raise DualprofError("an analysis worker was killed, perhaps for lack of memory; try a larger node") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _call_at(function: Callable[[_I], _R], items: Sequence[_I], index: int) -> _R:
    return function(items[index])


def _call_pooled(index: int) -> Any:
    """A forked worker has the function and the items already, so neither is pickled."""
    return _pooled_function.get()(index)


def _on_dask(function: Callable[[_I], _Outcome[_R]], items: Sequence[_I], address: str) -> Iterator[_Outcome[_R]]:
    """The workers merge the parts, as a tree. Its root comes with the last result."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise DualprofError("--scheduler needs Dask: pip install 'dualprof[dask]'") from error
    try:
        get_address_host_port(address)  # A client that is given a malformed address hangs as it closes.
        client = Client(address, timeout=_CONNECT_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DualprofError(f"no Dask scheduler answers at {address}; give the address that it printed") from error
    with client:
        try:
            shared = client.submit(pickle.loads, pickle.dumps(function), pure=False)  # sent once, not with each item
            level = client.map(_call_pickled, list(map(pickle.dumps, items)), function=shared, pure=False)
            *results, last = client.map(itemgetter(0), level, pure=False)
            level = client.map(itemgetter(1), level, pure=False)
            while len(level) > 1:
                groups = [level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN)]
                level = client.map(_merge_group, groups, pure=False)
            yield from ((future.result(), ()) for future in results)
            yield last.result(), level[0].result()
        except KilledWorker as error:
            raise DualprofError("Dask's workers keep dying on this trace; give each at least 1 GiB") from error


def _call_pickled(item: bytes, function: Callable[[Any], _R]) -> _R:
    """Dask would search an item for futures, object by object."""
    return function(pickle.loads(item))


def _merge_group(group: Sequence[_Parts]) -> _Parts:
    """Into a copy, since Dask may need a task's inputs again."""
    return reduce(_merged, group[1:], deepcopy(list(group[0])))
