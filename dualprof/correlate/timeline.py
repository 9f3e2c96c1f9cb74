"""Streams a process's timeline as windows of bounded size."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from dualprof.correlate.decode import Decoder
from dualprof.correlate.dependences import DependenceReader
from dualprof.correlate.devices import OperationJoiner
from dualprof.correlate.spans import Batch, SpanReader
from dualprof.correlate.window import Window
from dualprof.model import Column, Process
from dualprof.store import Block, BlockReader

WINDOW_EVENTS = 1 << 18
MIN_EVENTS_TO_READ_AHEAD = 3 * WINDOW_EVENTS
_BLOCK_OVERHEAD_EVENTS = 64  # keeps a window of many tiny blocks bounded too


class _Step(NamedTuple):
    horizon_ns: int
    batch: Batch
    events: int
    damaged: int


def _one_ahead(steps: Iterator[_Step]) -> Iterator[_Step]:
    """Pairing the next window takes about as long as using this one, and NumPy lets two threads work at once."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, steps, None)
        while step := coming.result():
            coming = thread.submit(next, steps, None)
            yield step


class Timeline:
    """Iterate over it once for the windows, in order of time. Where the size budget cut it, a window ends."""

    def __init__(self, process: Process, window_events: int | None = None) -> None:
        self.process = process
        self._events = self._damaged = 0
        self._window_events = window_events or WINDOW_EVENTS
        self._spans = SpanReader(process)

    def __iter__(self) -> Iterator[Window]:
        process = self.process
        joiner, dependences = OperationJoiner(process), DependenceReader()
        start_ns, phases = process.start_ns, ()
        steps = _one_ahead(self._steps()) if process.timeline_events >= MIN_EVENTS_TO_READ_AHEAD else self._steps()
        for horizon_ns, batch, events, damaged in steps:
            end_ns = min(horizon_ns, process.end_ns)
            ended = (batch.spans, batch.instants, batch.fields)
            is_last = horizon_ns > end_ns
            window = Window(
                *(start_ns, end_ns, *ended, batch.open),
                operations=joiner.add(*ended, is_last=is_last),
                dependences=dependences.add(*ended),
                find_states=batch.find_states,
                earlier_phases=phases,
                events_read=events,
                damaged_events=damaged,
                is_last=is_last,
            )
            yield window
            start_ns, phases = end_ns, vars(window).get("phases", ())

    def _steps(self) -> Iterator[_Step]:
        start_ns = self.process.start_ns
        for horizon_ns in self._horizons():
            yield _Step(horizon_ns, self._spans.read(start_ns, horizon_ns), self._events, self._damaged)
            start_ns = min(horizon_ns, self.process.end_ns)

    def _horizons(self) -> Iterator[int]:
        last_ns, cut_ns = self.process.start_ns, self.process.timeline_end_ns
        for horizon_ns in self._load():
            if cut_ns is not None and cut_ns <= min(horizon_ns, self.process.end_ns):
                last_ns, cut_ns = max(cut_ns, last_ns), None
                yield last_ns
            if horizon_ns > last_ns:
                yield (last_ns := horizon_ns)

    def _load(self) -> Iterator[int]:
        """After each batch of blocks, gives the time before which no later block has an event."""
        process, events = self.process, 0
        batch: list[tuple[Block, Column]] = []
        with closing(BlockReader(process)) as reader:
            decoder = Decoder(process, reader.blocks)
            for block in reader.blocks:
                # With many threads much lies ahead, and carrying it along must not outweigh the reading.
                if events >= max(self._window_events, len(self._spans.held)):
                    self._spans.add(*decoder.decode(batch))
                    batch, events = [], 0
                    yield min(process.start_ns + int(block.start_tick * process.ns_per_tick), process.end_ns)
                words = reader.words(block)
                self._events += block.events
                self._damaged += block.events * (words is None)
                batch.append((block, np.zeros(0, np.int64) if words is None else words))
                events += block.events + _BLOCK_OVERHEAD_EVENTS
        if batch:
            self._spans.add(*decoder.decode(batch))
        yield process.end_ns + 1
