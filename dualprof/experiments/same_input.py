"""Gives every run the same standard input."""

import os
import select
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PIECE = 1 << 16
_PATIENCE_S = 0.05


class SameInput:
    """A file is read again. A pipe is remembered as far as it was read, since it may never end. A terminal is empty."""

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = None if descriptor is None or os.isatty(descriptor) else descriptor
        self._start: int | None = None
        self._kept: list[bytes] = []
        if self._descriptor is not None:
            with suppress(OSError):
                self._start = os.lseek(self._descriptor, 0, os.SEEK_CUR)

    @contextmanager
    def for_run(self) -> Iterator[int]:
        if self._descriptor is None:
            yield subprocess.DEVNULL
        elif self._start is not None:
            os.lseek(self._descriptor, self._start, os.SEEK_SET)
            yield self._descriptor
        else:
            (reading, writing), is_over = os.pipe(), threading.Event()
            feeder = threading.Thread(target=self._feed, args=(self._descriptor, writing, is_over), daemon=True)
            feeder.start()
            try:
                yield reading
            finally:
                is_over.set()
                os.close(reading)
                feeder.join(1)  # A child that outlives the program may hold the pipe.

    def _feed(self, source: int, writing: int, is_over: threading.Event) -> None:
        with suppress(OSError), open(writing, "wb") as pipe:
            pipe.writelines(self._kept)
            while not is_over.is_set():
                pipe.flush()
                if select.select([source], [], [], _PATIENCE_S)[0]:
                    if not (piece := os.read(source, _PIECE)):
                        return
                    self._kept.append(piece)
                    pipe.write(piece)
