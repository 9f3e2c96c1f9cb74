"""What timeline viewers call processes and tracks."""

import os

from dualprof.model import CUDA_STREAM, NONE, Process
from dualprof.model.offload import stream_name
from dualprof.query.slices import Track
from dualprof.query.stream import Stream


def process_name(process: Process) -> str:
    return " ".join([*map(os.path.basename, process.command[:1]), process.label])


def device_name(process: Process, device: int) -> str:
    name = process.facts.get(f"device.{device}")
    return ("device" if device == NONE else f"device {device}") + (f" ({name})" if name else "")


def track_name(stream: Stream, track: Track) -> str:
    if track.role in ("thread", "mutexes"):
        thread = stream.threads[track.owner][1]
        name = f"{thread.role} thread {thread.tid}" + (" mutexes" if track.role == "mutexes" else "")
    elif track.role == "memory":
        name = "device memory"
    elif track.group is None:
        name = "synchronous" if track.role == "stream" else "no known queue"
    elif track.group == CUDA_STREAM:
        name = stream_name(CUDA_STREAM)
    else:
        name = f"{track.role} {track.group}"
    return f"{name} (overlap {track.lane})" if track.lane else name
