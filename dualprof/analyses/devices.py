"""What the devices did: transfers by variable, and each device's busy time and memory."""

from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np
from attrs import define, field, frozen

from dualprof.analyses.constructs import Construct
from dualprof.analyses.shapes import HOST_MEMORIES, Seen, Shape, host_memories, list_shapes
from dualprof.correlate import Window
from dualprof.model import (
    NO_STREAM,
    NONE,
    TRANSFER_KINDS,
    WORK_KINDS,
    Kind,
    Location,
    Operations,
    Process,
    Timing,
    among,
    name_of,
)
from dualprof.model.intervals import Coverage
from dualprof.passes import Pass

_DIRECTIONS = [name_of(Kind, kind) for kind in TRANSFER_KINDS]


@frozen
class Transfer:
    """One variable's copies in one direction; or one line's, where the runtime names no variable."""

    direction: str
    variable: str | None
    count: int
    bytes: int | None
    total_ns: int | None
    timing: str | None
    bytes_per_second: float | None
    file: str | None  # of the construct that moved the most
    line: int | None
    places: int  # how many constructs moved it
    location: Location = field(repr=False, metadata={"json": False})
    host_memory: str | None = None  # "pinned", "pageable" or "mixed"


@frozen
class Lane:
    """A stream, or a runtime's queue. `id` is None for synchronous work, and where the queue is not known."""

    id: int | None
    kernels: int
    copies: int
    bytes: int | None
    busy_ns: int | None


@frozen
class Device:
    pid: int
    rank: int | None
    device: int | None
    name: str | None
    peak_bytes: int | None
    busy_ns: int | None
    timing: str | None  # "device", "host" or "mixed"
    untimed_operations: int  # only queued, as far as the host saw, and so not in `busy_ns`
    until_ns: int | None  # where a cut timeline ends, and with it `busy_ns` and the lanes
    streams: tuple[Lane, ...]
    queues: tuple[Lane, ...]


@frozen
class Offload:
    kernels: tuple[Construct, ...]
    transfers: tuple[Transfer, ...]
    devices: tuple[Device, ...]
    shapes: tuple[Shape, ...] = ()
    runtime_ns: int = 0  # the part of the wall time's `device` that is in no kernel, copy, allocation or wait


def run_time(operation: Construct) -> int | None:
    """The time that it took to queue an operation says nothing of how long it ran."""
    return operation.total_ns if operation.timing in ("device", "host") else None


def summarize_offload(
    processes: Sequence[Process],
    constructs: Sequence[Construct],
    devices: Sequence[Device],
    seen: Sequence[Seen],
    runtime_ns: int,
) -> Offload | None:
    kernels = sorted(
        (row for row in constructs if row.kind == "kernel"), key=lambda row: (-(run_time(row) or 0), -row.count)
    )
    groups: dict[tuple[str, str | Location], list[Construct]] = defaultdict(list)
    for row in constructs:
        if row.kind in _DIRECTIONS:
            groups[row.kind, row.name or row.location].append(row)
    memories = host_memories(processes, seen)
    transfers = [_transfer(rows, memories) for rows in groups.values()]
    transfers.sort(key=lambda row: (-(row.bytes or 0), row.line or 0))
    if not (kernels or transfers or devices):
        return None
    return Offload(tuple(kernels), tuple(transfers), tuple(devices), list_shapes(processes, seen), runtime_ns)


def _transfer(rows: list[Construct], memories: Container[tuple[str, Location, str | None, str]]) -> Transfer:
    used = [each for each in HOST_MEMORIES if any((row.kind, row.location, row.name, each) in memories for row in rows)]
    largest = max(rows, key=lambda row: row.bytes or 0)
    timed = [row for row in rows if run_time(row) is not None]
    timings = {row.timing for row in timed or rows}
    timed_ns = sum(row.total_ns or 0 for row in timed)
    return Transfer(
        direction=largest.kind,
        variable=largest.name,
        count=sum(row.count for row in rows),
        bytes=sum(row.bytes or 0 for row in rows) or None,
        total_ns=timed_ns if len(timed) == len(rows) else None,
        timing=timings.pop() if len(timings) == 1 else "mixed",
        bytes_per_second=sum(row.bytes or 0 for row in timed) * 1e9 / timed_ns if timed_ns else None,
        file=largest.file,
        line=largest.line,
        places=len({row.location for row in rows}),
        location=largest.location,
        host_memory="mixed" if len(used) > 1 else used[0] if used else None,
    )


@define
class _Tally:
    kernels: int = 0
    copies: int = 0
    bytes: int = 0
    operations: int = 0
    on_device: int = 0
    on_host: int = 0
    busy: Coverage = field(factory=Coverage)

    def add(self, operations: Operations) -> None:
        is_copy = among(operations.kind, TRANSFER_KINDS)
        self.operations += len(operations)
        self.kernels += int((operations.kind == int(Kind.KERNEL)).sum())
        self.copies += int(is_copy.sum())
        self.bytes += int(np.maximum(operations.bytes[is_copy], 0).sum())
        self.on_device += int((operations.timing == Timing.DEVICE).sum())
        self.on_host += int((operations.timing == Timing.HOST).sum())
        self.busy.add(operations.start[operations.is_timed], operations.end[operations.is_timed])

    @property
    def known_bytes(self) -> int | None:
        return None if self.copies and not self.bytes else self.bytes

    @property
    def busy_ns(self) -> int | None:
        return self.busy.total_ns if self.on_device or self.on_host else None


class DeviceUse(Pass[list[Device]]):
    stored_as = list[Device]

    def __init__(self, process: Process) -> None:
        self._process = process
        self._devices: dict[int, _Tally] = defaultdict(_Tally)
        self._lanes: dict[tuple[int, str, int], _Tally] = defaultdict(_Tally)
        self._gpus: dict[int, int] = {}
        self.is_done = not process.has(*WORK_KINDS)

    def add(self, window: Window) -> None:
        work = window.operations[window.operations.is_work]
        for device in np.unique(work.device).tolist():
            own = work[work.device == device]
            self._devices[device].add(own)
            self._gpus[device] = max(self._gpus.get(device, NONE), int(own.gpu.max()))
            for grouping, column in (("stream", own.stream), ("queue", own.queue)):
                for lane in np.unique(column).tolist():
                    self._lanes[device, grouping, lane].add(own[column == lane])

    def finish(self) -> list[Device]:
        numbers = (key.removeprefix("peak_bytes.") for key in self._process.facts if key.startswith("peak_bytes."))
        with_memory = {int(number) for number in numbers if number.isascii() and number.isdigit()}
        return [self._device(number) for number in sorted({*self._devices, *with_memory})]

    def _device(self, number: int) -> Device:
        process, tally = self._process, self._devices[number]
        timings = ["device"] * bool(tally.on_device) + ["host"] * bool(tally.on_host)
        return Device(
            pid=process.pid,
            rank=process.rank,
            device=None if number == NONE else number,
            name=process.facts.get(f"gpu.{self._gpus.get(number)}.name")
            or process.facts.get(f"device.{number}")
            or None,
            peak_bytes=process.number(f"peak_bytes.{number}") or None,
            busy_ns=tally.busy_ns,
            timing="mixed" if len(timings) == 2 else timings[0] if timings else None,
            untimed_operations=tally.operations - tally.on_device - tally.on_host,
            until_ns=process.timeline_end_ns,
            streams=self._lanes_of(number, "stream", NO_STREAM),
            queues=self._lanes_of(number, "queue", NONE),
        )

    def _lanes_of(self, device: int, grouping: str, none: int) -> tuple[Lane, ...]:
        return tuple(
            Lane(None if key[2] == none else key[2], tally.kernels, tally.copies, tally.known_bytes, tally.busy_ns)
            for key, tally in sorted(self._lanes.items())
            if key[:2] == (device, grouping)
        )
