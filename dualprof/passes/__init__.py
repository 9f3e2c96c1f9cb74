"""How timelines are read: each once for a command, here, in a pool or on Dask."""

from dualprof.passes.driver import Pass, Results, Starter, Sums, stream, walk
from dualprof.passes.workers import across, using_scheduler

__all__ = ["Pass", "Results", "Starter", "Sums", "across", "stream", "using_scheduler", "walk"]
