"""Reads a process's timeline, one block at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dualprof.model import Column, Process
from dualprof.store.database import explained, is_locked, open_database, typed_columns
from dualprof.store.sealing import unpack

_CHECKED_EVENTS = 16_000_000  # about a tenth of a second of reading
_LEAST_BLOCK_COST_IN_EVENTS = 1000
_MOST_BLOCK_EVENTS = 1 << 19


class Block(NamedTuple):
    """A stretch of one thread's words. Ticks are counted from the process's start."""

    row: int
    thread: int
    sequence: int
    slot: int
    start_tick: int
    end_tick: int
    tasks_created: int
    events: int
    checksum: int

    def is_plausible(self) -> bool:
        named = 0 <= self.thread < 1 << 22 and 0 <= self.slot < 1 << 14 and 0 <= self.tasks_created < 1 << 56
        return named and 0 <= self.start_tick <= self.end_tick < 1 << 56 and 0 <= self.events < _MOST_BLOCK_EVENTS


def list_blocks(
    connection: sqlite3.Connection, process: int, events: int, columns: str
) -> tuple[list[tuple[int, ...]], bool]:
    """Also tells whether the index is damaged. It has all but the words, so either it or the table may be."""
    query = f"SELECT DISTINCT {typed_columns(f'id events {columns}')} FROM blocks {{}} WHERE process = ?"
    try:
        indexed = connection.execute(query.format(""), (process,)).fetchall()
    except sqlite3.DatabaseError as error:
        if is_locked(error):
            raise
        indexed = None
    rows = indexed
    if rows is None or sum(row[1] for row in rows) != events:
        try:
            stored = connection.execute(query.format("NOT INDEXED"), (process,)).fetchall()
            rows = stored if rows is None or sum(row[1] for row in stored) == events else rows
        except sqlite3.DatabaseError as error:
            if is_locked(error) or rows is None:
                raise
    return [row[2:] for row in rows], rows is not indexed


_shared: ContextVar[dict[Path, sqlite3.Connection] | None] = ContextVar("connections", default=None)


@contextmanager
def sharing_connections() -> Iterator[None]:
    """For readers of many short processes: opening a trace costs more than reading one of them."""
    connections: dict[Path, sqlite3.Connection] = {}
    token = _shared.set(connections)
    try:
        yield
    finally:
        _shared.reset(token)
        for connection in connections.values():
            connection.close()


class BlockReader:
    def __init__(self, process: Process) -> None:
        self._path = Path(process.database)
        columns = "id thread sequence slot start_tick end_tick tasks_created events checksum"
        with explained(self._path):
            self._pool = _shared.get()
            known = {} if self._pool is None else self._pool
            self._connection = known[self._path] = known.get(self._path) or open_database(self._path)
            rows, _ = list_blocks(self._connection, process.row, process.timeline_events, columns)
        listed = filter(Block.is_plausible, map(Block._make, rows))
        self.blocks = sorted(listed, key=lambda block: (block.start_tick, block.sequence))
        if (missing := process.timeline_events - sum(block.events for block in self.blocks)) > 0:
            # One damaged block, of no thread, stands for all whose rows are lost.
            end_tick = max((block.end_tick for block in self.blocks), default=0)
            self.blocks.append(Block(-1, -1, 0, 0, end_tick, end_tick, 0, missing, 0))

    def close(self) -> None:
        if self._pool is None:
            self._connection.close()

    def words(self, block: Block) -> Column | None:
        """None if the block is damaged."""
        stored = self.stored(block)
        return None if stored is None else unpack(stored)

    def stored(self, block: Block) -> Column | None:
        """As it lies in the trace. None if that does not match its checksum."""
        with explained(self._path):
            try:
                row = self._connection.execute("SELECT words FROM blocks WHERE id = ?", (block.row,)).fetchone()
            except sqlite3.DatabaseError as error:
                if is_locked(error):
                    raise
                return None
        if not row or not isinstance(row[0], bytes) or len(row[0]) % 8 or not block.is_plausible():
            return None
        words = np.frombuffer(row[0], "<i8")
        return words if int(words.sum()) == block.checksum else None


def count_damaged_events(process: Process, run_events: int) -> int:
    """Checks blocks without decoding them: all those of a small run, and an even sample of a large one."""
    if not process.timeline_events:
        return 0
    with closing(BlockReader(process)) as reader:
        cost = sum(max(block.events, _LEAST_BLOCK_COST_IN_EVENTS) for block in reader.blocks)
        share = process.timeline_events / run_events
        sample = reader.blocks[:: -1 - int(cost / (share * _CHECKED_EVENTS))]
        if all(reader.stored(block) is not None for block in sample):
            return 0
        return sum(block.events for block in reader.blocks if reader.stored(block) is None)
