"""Deals recorded pieces of work out to another number of threads: each to the first that is free."""

import heapq
from collections.abc import Iterable, Sequence


def replay_chunks(lengths: Iterable[int], threads: int) -> int:
    """How long the busiest thread works."""
    free = [0] * threads
    for length in lengths:
        heapq.heapreplace(free, free[0] + length)
    return max(free)


def replay_graph(lengths: Sequence[int], edges: Iterable[tuple[int, int, int]], counts: Iterable[int]) -> list[int]:
    """How long it takes on each count of threads. An edge's target can begin once its source has run for its delay.

    Of the nodes that are ready the first starts, so give them in the order in which the runtime chose them.
    """
    after: list[list[tuple[int, int]]] = [[] for _ in lengths]
    inputs = [0] * len(lengths)
    for source, target, delay in edges:
        after[source].append((target, delay))
        inputs[target] += 1
    return [_replay(lengths, after, inputs.copy(), min(count, len(lengths))) for count in counts]


def _replay(lengths: Sequence[int], after: list[list[tuple[int, int]]], inputs: list[int], threads: int) -> int:
    free, earliest = [0] * threads, [0] * len(lengths)
    coming, ready, now = [(0, node) for node, count in enumerate(inputs) if not count], list[int](), 0
    while coming or ready:
        now = max(now, free[0], 0 if ready else coming[0][0])
        while coming and coming[0][0] <= now:
            heapq.heappush(ready, heapq.heappop(coming)[1])
        node = heapq.heappop(ready)
        heapq.heapreplace(free, now + lengths[node])
        for target, delay in after[node]:
            earliest[target] = max(earliest[target], now + delay)
            inputs[target] -= 1
            if not inputs[target]:
                heapq.heappush(coming, (earliest[target], target))
    return max(free, default=0)
