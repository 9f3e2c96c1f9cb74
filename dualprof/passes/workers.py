"""Runs one function on many items: here, in a pool, or on Dask."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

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

_scheduler: ContextVar[str | None] = ContextVar("scheduler", default=None)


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
    workers = min(len(os.sched_getaffinity(0)), len(items), _MAX_WORKERS)
    results: Iterator[_R]
    if any(costs) and (address := _scheduler.get()):
        results = _on_dask(function, items, address)
    elif workers > 1 and sum(costs) >= _MIN_POOLED_EVENTS:
        results = _in_pool(function, items, workers)
    elif len(items) == 1:
        return [function(items[0])]  # It may show a finer progress bar.
    else:
        results = map(function, items)
    gathered = []
    with progress(description, sum(costs)) as advance:
        for result, cost in zip(results, costs, strict=True):
            gathered.append(result)
            advance(cost)
    return gathered


def _in_pool(function: Callable[[_I], _R], items: Sequence[_I], workers: int) -> Iterator[_R]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Any other way of starting would run the caller's script again in each worker.
    pool = ProcessPoolExecutor(workers, get_context("fork"))
    try:
        yield from pool.map(function, items)
    except BrokenProcessPool as error:
        raise DualprofError("an analysis worker was killed, perhaps for lack of memory; try a larger node") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _on_dask(function: Callable[[_I], _R], items: Sequence[_I], address: str) -> Iterator[_R]:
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
            yield from (future.result() for future in client.map(function, items, pure=False))
        except KilledWorker as error:
            raise DualprofError("Dask's workers keep dying on this trace; give each at least 1 GiB") from error
