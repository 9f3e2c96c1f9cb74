"""Calling contexts, and the metrics that are summed for them or for ranks."""

import numpy as np
from attrs import frozen

from dualprof.model.columns import NONE, Column
from dualprof.model.rows import pick


@frozen
class Metric:
    name: str  # as in JSON
    title: str  # for people


class ContextTree:
    """Paths of frames, outermost first. Each is stored once, as a node; NONE is the empty path.

    A frame is a number of the caller's, such as a site, below 2**32.
    """

    def __init__(self) -> None:
        self._nodes: dict[int, int] = {}
        self._keys: list[int] = []

    def add(self, parents: Column, frames: Column) -> Column:
        """The node of each item of a forest. `parents` are indices into it, and NONE at a root."""
        nodes, rows = np.full(len(frames), NONE), np.arange(len(frames))
        while (is_ready := (parents[rows] == NONE) | (nodes[parents[rows]] != NONE)).any():
            ready, rows = rows[is_ready], rows[~is_ready]
            keys, which = np.unique(pick(nodes, parents[ready]) << 32 | frames[ready], return_inverse=True)
            for key in keys.tolist():
                if self._nodes.setdefault(key, len(self._keys)) == len(self._keys):
                    self._keys.append(key)
            nodes[ready] = np.array([self._nodes[key] for key in keys.tolist()])[which]
        return nodes

    def path(self, node: int) -> tuple[int, ...]:
        frames = []
        while node != NONE:
            node, frame = divmod(self._keys[node], 1 << 32)
            frames.append(frame)
        return tuple(reversed(frames))
