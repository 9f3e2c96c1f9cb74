"""The summary's device section."""

from collections import Counter
from collections.abc import Sequence
from math import prod

from dualprof.analyses.constructs import Construct
from dualprof.analyses.devices import Device, Lane, Offload, Transfer, run_time
from dualprof.analyses.shapes import Shape
from dualprof.model import NO_STREAM
from dualprof.model.offload import CUDA, stream_name
from dualprof.reports.terminal import Cell, Terminal, shortened
from dualprof.units import NOT_OBSERVABLE, duration, percent, plural, size

_TIMED_ON = {"device": "device", "host": "host", "mixed": "device and host", "enqueue": "not timed"}
_TOWARDS = {"upload": "up", "download": "down", "device_copy": "within devices"}
_MOST_LANES = 8
_LOCATION_WIDTH = 50


def _timed_on(timing: str | None) -> str:
    return _TIMED_ON.get(timing or "enqueue", NOT_OBSERVABLE)


def _cut(count: int, top: int) -> str:
    return f" (top {top} of {count:,})" if count > top else ""


def print_offload(terminal: Terminal, offload: Offload, group_by: str, top: int) -> None:
    if offload.kernels:
        _print_kernels(terminal, offload.kernels, offload.shapes, top)
    if offload.transfers:
        _print_transfers(terminal, offload.transfers, top)
    if {None, "enqueue"} & ({row.timing for row in offload.kernels} | {row.timing for row in offload.transfers}):
        terminal.line(("  not timed: the host only saw this work being queued, and the device gave no times", "dim"))
    several = len({(device.pid, device.rank) for device in offload.devices}) > 1
    for device in sorted(offload.devices, key=lambda device: -(device.busy_ns or 0))[:top]:
        _print_device(terminal, device, several)
        _print_lanes(terminal, device.streams if group_by == "stream" else device.queues, group_by)
    if len(offload.devices) > top:
        terminal.line((f"  and {plural(len(offload.devices) - top, 'more device')}", "dim"))


def _print_kernels(terminal: Terminal, kernels: Sequence[Construct], shapes: Sequence[Shape], top: int) -> None:
    terminal.heading(f"Kernels: {sum(row.count for row in kernels):,} launched{_cut(len(kernels), top)}")
    # Only kernels that share a line need their names, which compilers make up.
    sharing = Counter(row.location for row in kernels)
    shape_of = {(shape.location, shape.name): shape for shape in shapes}
    rows: list[list[Cell]] = []
    for row in kernels[:top]:
        time_ns = run_time(row)
        needs_name = sharing[row.location] > 1 or not row.line or row.model == CUDA
        name = f" ({shortened(row.name, 30)})" if row.name and needs_name else ""
        sizes = _sizes(shape_of.get((row.location, row.name))) if shapes else []
        mean = duration(time_ns / row.count if time_ns is not None and row.count else None)
        place = shortened(str(row.location), _LOCATION_WIDTH) + name
        rows.append([f"{row.count:,}", duration(time_ns), mean, _timed_on(row.timing), *sizes, place])
    titles = [">blocks x threads", ">occupancy"] if shapes else []
    terminal.table([">launches", ">time", ">mean", "timed on", *titles, "location"], rows)


def _sizes(shape: Shape | None) -> list[Cell]:
    if shape is None:
        return [NOT_OBSERVABLE] * 2
    return [f"{prod(shape.grid):,} x {prod(shape.block):,}", percent(shape.occupancy)]


def _print_transfers(terminal: Terminal, transfers: Sequence[Transfer], top: int) -> None:
    totals = {word: [row.bytes for row in transfers if row.direction == kind] for kind, word in _TOWARDS.items()}
    sums = ", ".join(f"{size(sum(filter(None, sizes)))} {word}" for word, sizes in totals.items() if any(sizes))
    terminal.heading(f"Transfers: {sums or 'bytes not observable'}{_cut(len(transfers), top)}")
    named = any(row.variable for row in transfers[:top])
    knows_memory = any(row.host_memory for row in transfers[:top])
    rows: list[list[Cell]] = [
        [
            row.direction,
            *[shortened(row.variable or "(unknown)", 24)] * named,
            f"{row.count:,}",
            size(row.bytes),
            f"{size(row.bytes_per_second)}/s" if row.bytes_per_second else NOT_OBSERVABLE,
            *[row.host_memory or NOT_OBSERVABLE] * knows_memory,
            _timed_on(row.timing),
            shortened(str(row.location), _LOCATION_WIDTH) + (f" and {row.places - 1} more" if row.places > 1 else ""),
        ]
        for row in transfers[:top]
    ]
    figures = [">count", ">bytes", ">bandwidth", *["memory"] * knows_memory]
    terminal.table(["direction", *["variable"] * named, *figures, "timed on", "location"], rows)


def _print_device(terminal: Terminal, device: Device, name_process: bool) -> None:
    owner = f" of process {device.pid}" if device.rank is None else f" of rank {device.rank}"
    busy = "busy time not observable"
    if device.busy_ns is not None:
        within = "" if device.until_ns is None else f" of the first {duration(device.until_ns)}"
        busy = f"busy {duration(device.busy_ns)}{within} (timed on the {_timed_on(device.timing)})"
        if device.untimed_operations:
            busy += f" besides {plural(device.untimed_operations, 'untimed operation')}"
    number = "" if device.device is None else f" {device.device}"
    name = f" ({shortened(device.name, 24)})" if device.name and device.name != "unknown" else ""
    peak = size(device.peak_bytes) if device.peak_bytes else "not observable"
    terminal.heading(f"Device{number}{name}{owner if name_process else ''}: {busy}, peak memory {peak}")


def _print_lanes(terminal: Terminal, lanes: Sequence[Lane], group_by: str) -> None:
    if all(lane.id is None for lane in lanes):
        if lanes and group_by == "queue":
            terminal.line(("  the runtime named no queue", "dim"))
        return
    busiest = sorted(lanes, key=lambda lane: (-(lane.busy_ns or 0), -lane.kernels - lane.copies))[:_MOST_LANES]
    rows: list[list[Cell]] = [
        [lane_name(lane, group_by), f"{lane.kernels:,}", f"{lane.copies:,}", size(lane.bytes), duration(lane.busy_ns)]
        for lane in lanes
        if lane in busiest
    ]
    terminal.table([group_by, ">kernels", ">copies", ">bytes", ">busy"], rows)
    if len(lanes) > _MOST_LANES:
        terminal.line((f"  and {len(lanes) - _MOST_LANES:,} more; --format json lists all", "dim"))


def lane_name(lane: Lane, group_by: str) -> str:
    if group_by == "queue":
        return "unknown" if lane.id is None else str(lane.id)
    return stream_name(NO_STREAM if lane.id is None else lane.id)
