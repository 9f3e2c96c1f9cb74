"""Reads traces and the spools beside them."""

from dualprof.store.blocks import Block, BlockReader, count_damaged_events, sharing_connections
from dualprof.store.parts import collect
from dualprof.store.trace import RunEntry, StoredTrace, trace_meant_by

__all__ = [
    "Block",
    "BlockReader",
    "RunEntry",
    "StoredTrace",
    "collect",
    "count_damaged_events",
    "sharing_connections",
    "trace_meant_by",
]
