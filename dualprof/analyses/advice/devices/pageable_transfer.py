"""Repeated copies of host memory that is not pinned, which the driver must stage."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.devices.turns import OnDevice, Turns
from dualprof.analyses.advice.evidence import Ledger, amount
from dualprof.analyses.advice.wording import Case
from dualprof.model import NONE, Column, Kind, Site
from dualprof.model.offload import CUDA, find_gpu
from dualprof.model.rows import previous_alike
from dualprof.units import plural, size

_MIN_BYTES = 256 << 10  # the time of a smaller copy is mostly its latency
_MAX_REMEMBERED = 1 << 16
# Bytes a nanosecond from pinned memory, by the oldest generation of GPU that has such a link: PCIe 5, 4 and 3.
_LINKS = {9: 48, 8: 24, 0: 12}


@frozen(kw_only=True)
class PinnedCopies(OnDevice):
    bytes: int = amount()
    time_ns: int = amount()


class HostBuffers:
    """Pinning a buffer costs about what copying it does, so its first copy is not charged."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._earlier: Column = np.zeros(0, np.int64)

    def note_copies(self, turns: Turns) -> None:
        rows = np.flatnonzero((turns.work.pinned != NONE) & (turns.work.bytes >= _MIN_BYTES))
        copies = turns.work[rows]
        time, is_pinned = copies.end - copies.start, copies.pinned == 1
        self._ledger.add(
            PinnedCopies, site=copies.site[is_pinned], bytes=copies.bytes[is_pinned], time_ns=time[is_pinned]
        )
        buffers = np.append(self._earlier, np.where(copies.host_address == NONE, copies.site, copies.host_address))
        charged = ~is_pinned & (previous_alike(buffers)[len(self._earlier) :] != NONE)
        self._earlier = np.unique(buffers[-_MAX_REMEMBERED:])
        amounts = {"bytes": copies.bytes, "time_ns": time, "saving_ns": turns.awaited[rows], "count": charged}
        columns = {"site": copies.site, "gpu": np.maximum(copies.gpu, 0), **amounts}
        self._ledger.add(PageableTransfer, **{name: column[charged] for name, column in columns.items()})


@frozen(kw_only=True)
class PageableTransfer(Cause, OnDevice):
    """In the ledger, its saving is all the time that the host waited for these copies."""

    kind = "pageable_transfer"
    gpu: int
    bytes: int = amount()
    time_ns: int = amount()
    pinned_ns: int = amount()
    is_measured: bool = False  # whether the run's own pinned copies gave that

    @classmethod
    def find(cls, study: Study) -> Iterator["PageableTransfer"]:
        pinned = study.of(PinnedCopies)
        measured = sum(each.bytes for each in pinned) / max(sum(each.time_ns for each in pinned), 1)
        for each in study.of(cls):
            generation = gpu.generation if (gpu := find_gpu(study.process, each.gpu)) else 0
            pinned_ns = round(each.bytes / (measured or _LINKS[max(key for key in _LINKS if key <= generation)]))
            saving_ns = min(each.saving_ns, each.time_ns - pinned_ns)
            yield evolve(each, saving_ns=saving_ns, pinned_ns=pinned_ns, is_measured=bool(measured))

    def shared_fix(self, site: Site) -> str:
        """The same arrays go up at one place and come down at another."""
        return "pinning"

    def describe(self, case: Case) -> tuple[str, str]:
        now, then = (f"{size(self.bytes * 1e9 / max(time_ns, 1))}/s" for time_ns in (self.time_ns, self.pinned_ns))
        copies = plural(self.count, "upload" if case.site.kind == Kind.UPLOAD else "download")
        basis = (
            "this run's pinned copies reach" if self.is_measured else "such a GPU's link usually gives pinned memory"
        )
        flag = "" if case.site.model == CUDA else " NVIDIA's compilers do that with `-gpu=pinned`."
        return (
            f"{copies}{case.of_variables} ({size(self.bytes)}) used pageable host memory, at {now}; {basis} {then}.",
            "Pin the host's arrays once, before the loop: call `cuMemHostRegister` or `cudaHostRegister` on them, or "
            f"allocate them with `cudaMallocHost`.{flag} A queued copy of pinned memory really is asynchronous, so "
            "results change if the host touches the data before a wait.",
        )
