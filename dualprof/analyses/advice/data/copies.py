"""Judges each copy and allocation once, by the first of the analyses that objects to it."""

import numpy as np

from dualprof.analyses.advice.data import repeated_alloc, same_content, unused
from dualprof.analyses.advice.data.moves import Judged, Moves
from dualprof.analyses.advice.evidence import Ledger
from dualprof.correlate import Window
from dualprof.model import NONE, Column, Kind, Operations, Process, Timing, among
from dualprof.model.offload import CUDA, has_cupti, hides_kernels
from dualprof.model.rows import mixed, select

_MAX_UNDECIDED = 1 << 16
_HOST_DATA = 6  # acc_construct_host_data
_MOVES = (Kind.UPLOAD, Kind.DOWNLOAD, Kind.ALLOC, Kind.FREE)
_WASTES = (
    *(same_content.DuplicateTransfer, same_content.RoundTrip),
    *(repeated_alloc.RepeatedAlloc, unused.UnusedAlloc, unused.UnusedTransfer),
)
# Anything smaller is a scalar, an array's descriptor or, under GCC, a kernel's arguments.
_MIN_BYTES = 256
_MIN_BYTES_UNDER_GCC = 1024
# A call that takes longer than this, and a nanosecond a byte, has waited for other work on the device.
_LONGEST_CALL_NS = 500_000


class Copies:
    def __init__(self, process: Process, ledger: Ledger) -> None:
        sites = process.sites
        self._ledger = ledger
        under_gcc = any((site.callee or "").startswith("GO") and site.kind == Kind.COMPUTE for site in sites.values())
        self._least_bytes = _MIN_BYTES_UNDER_GCC if under_gcc else _MIN_BYTES
        lending = (number for number, site in sites.items() if site.attributes.get("parent_construct") == _HOST_DATA)
        self._lending_sites = [] if has_cupti(process) else list(lending)
        self._cuda_sites = [number for number, site in sites.items() if site.model == CUDA and site.kind != Kind.WAIT]
        self._sees_all_uses = not hides_kernels(process)
        is_queued = any(process.timing(site) == Timing.ENQUEUE for site in process.totals)
        self._calls_may_wait = is_queued or has_cupti(process) or hides_kernels(process)
        self._contents = same_content.Contents() if process.facts.get("hash") == "1" else None
        self._allocations = repeated_alloc.Allocations()
        self._undecided = Moves.empty()
        self._uses: dict[int, int] = {}
        self._blind_since: Column = np.zeros(0, np.int64)
        self._blind_count = self._releases = 0

    @staticmethod
    def matters(process: Process) -> bool:
        return process.has(*_MOVES)

    def add(self, window: Window) -> None:
        self._note_blind_spots(window)
        if not len(window.operations):
            return
        fresh = self._moves(window.operations)
        self._ledger.add(Judged, site=fresh.site, count=np.ones(len(fresh)))
        if self._contents:
            self._contents.judge(fresh)
        self._allocations.judge(fresh)
        moves = Moves.join([self._undecided, fresh])
        if self._sees_all_uses:
            unused.judge(moves)
        waits = np.flatnonzero(self._is_latest(moves))[-_MAX_UNDECIDED:]
        self._undecided = moves[waits]
        self._enter(moves[np.setdiff1d(np.arange(len(moves)), waits, assume_unique=True)])

    def finish(self, *, saw_the_end: bool) -> None:
        if saw_the_end and self._sees_all_uses:
            unused.judge_at_exit(self._undecided, self._is_latest(self._undecided))
        self._enter(self._undecided)

    def _note_blind_spots(self, window: Window) -> None:
        """Kernels that we cannot see may run in a pause, and in a library that is lent device addresses."""
        constructs = select(window.spans, (Kind.DATA,))
        lent = constructs.start[np.isin(constructs.site, self._lending_sites)]
        times = np.sort(np.concatenate([self._blind_since, select(window.instants, (Kind.PAUSE,)).start, lent]))
        self._blind_count += max(len(times) - 4 * _MAX_UNDECIDED, 0)
        self._blind_since = times[-4 * _MAX_UNDECIDED :]

    def _is_latest(self, moves: Moves) -> Column:
        """Whether nothing has used its device since."""
        devices, blind = np.array(list(self._uses), np.int64), self._blind_count + len(self._blind_since)
        return np.isin(moves.epoch, mixed(devices, np.array(list(self._uses.values()), np.int64) + blind))

    def _moves(self, operations: Operations) -> Moves:
        uses = self._blind_count + np.searchsorted(self._blind_since, operations.call_end)
        is_kernel, between_devices = (operations.kind == int(kind) for kind in (Kind.KERNEL, Kind.DEVICE_COPY))
        is_cuda = np.isin(operations.site, self._cuda_sites)  # Its addresses are not known, so it may use any data.
        for device in {*self._uses, *np.unique(operations.device).tolist()}:
            here = operations.device == device
            counts = np.cumsum(is_kernel & (here | (operations.device == NONE)) | between_devices | is_cuda)
            counts += self._uses.get(device, 0)
            uses[here] += counts[here]
            self._uses[device] = int(counts[-1])
        is_large = (operations.bytes >= self._least_bytes) | (operations.bytes == NONE)
        wanted = among(operations.kind, _MOVES) & is_large & ~is_cuda
        chosen = operations[wanted]
        releases = np.cumsum(np.append(self._releases, chosen.kind == int(Kind.FREE)))
        self._releases = int(releases[-1])
        time = chosen.end - chosen.start
        if self._calls_may_wait:
            time = np.where(chosen.timing == Timing.DEVICE, time, np.minimum(time, _LONGEST_CALL_NS + chosen.bytes))
        return Moves(
            **{name: getattr(chosen, name) for name in ("kind", "site", "construct", "device", "bytes", "hash")},
            host_address=chosen.host_address,
            device_address=chosen.device_address,
            time=time,
            is_untimed=~chosen.is_timed,
            epoch=mixed(chosen.device, uses[wanted]),
            releases=releases[:-1],
            verdict=np.zeros(len(chosen), np.int64),
            blamed=chosen.site.copy(),
        )

    def _enter(self, moves: Moves) -> None:
        for kind in _WASTES:
            found = moves[moves.verdict == kind.verdict]
            counts = found.kind != int(Kind.FREE)
            amounts = {"bytes": np.maximum(found.bytes, 0) * counts, "untimed": found.is_untimed * counts}
            self._ledger.add(kind, site=found.blamed, count=counts, saving_ns=found.time, **amounts)
