"""Decides each device operation's times and who took them. The device's own times and the hashes arrive later."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from dualprof.model import (
    CUDA_STREAM,
    DEVICE_KINDS,
    NO_STREAM,
    NONE,
    Column,
    Field,
    Fields,
    Kind,
    Operations,
    Process,
    Spans,
    Table,
    Timing,
    among,
)
from dualprof.model.offload import CUDA, find_gpu, has_cupti
from dualprof.model.rows import find, mixed, pick

_MAX_PENDING = 1 << 18
_FROM_FIELDS = ("construct", "device", "queue", "bytes", "host_address", "device_address", "gangs", "workers", "vector")
_AXES = ("grid_y", "grid_z", "block_y", "block_z")
_ONLY_IN_RECORDS = ("gpu", "pinned", "grid_x", "block_x", *_AXES, "registers", "shared_bytes")
_FROM_RECORDS = ("queue", "bytes", *_ONLY_IN_RECORDS)
_HASH_MASK = (1 << 56) - 1


@frozen(eq=False)
class _Reports(Table):
    """A device's record of an operation, or else its hash."""

    link: Column
    clock: Column
    start: Column
    duration: Column
    hash: Column
    queue: Column
    bytes: Column
    gpu: Column
    pinned: Column
    grid_x: Column
    grid_y: Column
    grid_z: Column
    block_x: Column
    block_y: Column
    block_z: Column
    registers: Column
    shared_bytes: Column


class OperationJoiner:
    """Holds operations back, in order, until all that is expected about them has come."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._pending = Operations.empty()
        self._reports = _Reports.empty()
        self._hashed_kinds = (Kind.UPLOAD, Kind.DOWNLOAD) if process.facts.get("hash") == "1" else ()
        self._guessed_offsets: dict[int, int] = {}
        self._cuda_sites = [number for number, site in process.sites.items() if site.model == CUDA]
        self._directives = Operations.empty()  # one for each of the driver's queues that they have used

    def add(self, spans: Spans, instants: Spans, fields: Fields, *, is_last: bool) -> Operations:
        fresh = spans[among(spans.kind, DEVICE_KINDS)]
        reports = instants[among(instants.kind, (Kind.DEVICE_RECORD, Kind.CONTENT))]
        if not (len(fresh) or len(reports) or len(self._pending)):
            return self._pending
        pending = Operations.join([self._pending, self._issued(fresh[np.lexsort((fresh.id, fresh.end))], fields)])
        self._reports = self._apply(pending, _Reports.join([self._reports, _reports(reports, fields)]))[-_MAX_PENDING:]
        awaited = (self._expected(pending.site) == Timing.DEVICE) & (pending.timing == NONE)
        awaited |= among(pending.kind, self._hashed_kinds) & (pending.hash == NONE)
        ready = (
            len(pending) if is_last or not awaited.any() else max(int(awaited.argmax()), len(pending) - _MAX_PENDING)
        )
        self._pending = pending[ready:]
        if has_cupti(self._process):
            self._place_cuda_work(pending[:ready])
            _find_occupancy(self._process, pending[:ready])
        return pending[:ready]

    def _place_cuda_work(self, operations: Operations) -> None:
        """It has only the driver's numbers, and takes its device and stream from the directives that share those."""
        is_cuda = np.isin(operations.site, self._cuda_sites)
        known = Operations.join([self._directives, operations[~is_cuda & (operations.gpu != NONE)]])
        known = self._directives = known[np.unique(mixed(known.gpu, known.queue), return_index=True)[1]]
        rows = np.flatnonzero(is_cuda & (operations.kind != int(Kind.WAIT)))
        gpu = operations.gpu[rows]
        same_gpu = find(known.gpu, gpu)
        same_queue = find(mixed(known.gpu, known.queue), mixed(gpu, operations.queue[rows]))
        operations.device[rows] = np.where(same_gpu == NONE, gpu, pick(known.device, same_gpu))
        operations.stream[rows] = pick(known.stream, same_queue, CUDA_STREAM)

    def _expected(self, sites: Column) -> Column:
        distinct, which = np.unique(sites, return_inverse=True)
        timings = map(self._process.timing, distinct.tolist())
        return np.array([NONE if timing is None else timing for timing in timings], np.int64)[which]

    def _issued(self, calls: Spans, fields: Fields) -> Operations:
        """Where the device times a site, the host's call holds more than the operation, so it is no stand-in."""
        timing = self._expected(calls.site)
        timing[timing == Timing.DEVICE] = NONE
        issued = Operations(
            **{name: getattr(calls, name) for name in ("id", "link", "thread", "kind", "site")},
            **{name: fields.of(calls.id, Field[name.upper()]) for name in _FROM_FIELDS},
            call_start=calls.start,
            call_end=calls.end,
            start=calls.start.copy(),
            end=np.where(timing == NONE, calls.start, calls.end),
            timing=timing,
            stream=fields.of(calls.id, Field.STREAM, NO_STREAM),
            **{name: np.full(len(calls), NONE) for name in ("hash", "occupancy", *_ONLY_IN_RECORDS)},
        )
        if has_cupti(self._process):  # The driver numbers queues in its own way, which must not mix with the runtime's.
            issued.queue[:] = NONE
        return issued

    def _apply(self, operations: Operations, reports: _Reports) -> _Reports:
        """Gives those that match no operation yet."""
        if not len(operations) or not len(reports):
            return reports
        order = np.argsort(operations.link, kind="stable")
        rows = order[np.searchsorted(operations.link[order], reports.link, side="right") - 1]
        matched = operations.link[rows] == reports.link
        hashes = matched & (reports.hash != NONE)
        operations.hash[rows[hashes]] = reports.hash[hashes]
        for clock in np.unique(reports.clock[matched & (reports.clock != NONE)]).tolist():
            chosen = matched & (reports.clock == clock)
            self._place(operations, rows[chosen], reports[chosen], clock)
        return reports[~matched]

    def _place(self, operations: Operations, rows: Column, records: _Reports, clock: int) -> None:
        samples = self._process.clocks.get(clock)
        if not samples:
            # Without the device's clock, all that is known is that no operation starts before it was issued.
            offset = self._guessed_offsets.setdefault(clock, int((operations.call_start[rows] - records.start).max()))
            samples = ((0, offset),)
        start = np.maximum(to_host_time(records.start, samples), 0)
        end = np.maximum(to_host_time(records.start + records.duration, samples), start)
        is_first = operations.timing[rows] != Timing.DEVICE
        operations.start[rows[is_first]], operations.end[rows[is_first]] = start[is_first], end[is_first]
        operations.timing[rows] = Timing.DEVICE
        # A runtime may carry out one operation in several calls.
        np.minimum.at(operations.start, rows, start)
        np.maximum.at(operations.end, rows, end)
        for name in _FROM_RECORDS:
            values = getattr(records, name)
            getattr(operations, name)[rows[values != NONE]] = values[values != NONE]


def _find_occupancy(process: Process, operations: Operations) -> None:
    is_launch = operations.grid_x != NONE
    for name in _AXES:
        getattr(operations, name)[is_launch & (getattr(operations, name) == NONE)] = 1
    for number in np.unique(operations.gpu[is_launch]).tolist():
        if gpu := find_gpu(process, number):
            rows = is_launch & (operations.gpu == number)
            threads = (operations.block_x * operations.block_y * operations.block_z)[rows]
            share = gpu.occupancy(threads, operations.registers[rows], operations.shared_bytes[rows])
            operations.occupancy[rows] = np.rint(1000 * share)


def to_host_time(times: Column, samples: Sequence[tuple[int, int]]) -> Column:
    """Between samples of both clocks it interpolates; outside them it keeps the overall rate."""
    device, host = np.array(sorted(samples), np.float64).T
    host = np.maximum.accumulate(host)
    rate = (host[-1] - host[0]) / (device[-1] - device[0]) if device[-1] > device[0] else 1.0
    inside = np.clip(times, device[0], device[-1])
    mapped = np.interp(inside, device, host) + (times - inside) * rate
    return np.clip(np.rint(mapped), -(2.0**60), 2.0**60).astype(np.int64)  # type: ignore[no-any-return]


def _reports(instants: Spans, fields: Fields) -> _Reports:
    ids = instants.id
    return _Reports(
        link=instants.link,
        clock=fields.of(ids, Field.CLOCK),
        start=fields.of(ids, Field.DEVICE_START),
        duration=fields.of(ids, Field.DEVICE_DURATION),
        hash=np.where(instants.kind == int(Kind.CONTENT), fields.of(ids, Field.HASH) & _HASH_MASK, NONE),
        **{name: fields.of(ids, Field[name.upper()]) for name in _FROM_RECORDS},
    )
