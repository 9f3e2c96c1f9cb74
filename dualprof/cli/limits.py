"""Under a limit on memory, compiled libraries end the process instead of raising. A parent then names the cause."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dualprof.errors import memory_limit, out_of_memory
from dualprof.reports.stopping import STOPS

_M_ARENA_MAX = -8
_PR_SET_PDEATHSIG = 1


@contextmanager
def watched() -> Iterator[None]:
    """With a limit, the body and all that follows run in a child. The parent exits as that does, or raises."""
    if not memory_limit():
        yield
        return
    import ctypes
    import mmap

    ended_in_python = mmap.mmap(-1, 1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it was ignored, there would be no status to wait for.
    if child := os.fork():
        status = _wait_for(child)
        if ended_in_python[0] or -status in STOPS:
            sys.exit(128 - status if status < 0 else status)
        raise out_of_memory()
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    libc.mallopt(_M_ARENA_MAX, 1)  # Each further one reserves 64 MB.
    try:
        yield
    finally:
        ended_in_python[0] = 1


def _wait_for(child: int) -> int:
    def pass_on(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in STOPS:
        signal.signal(number, pass_on)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
