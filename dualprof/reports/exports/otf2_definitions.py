"""What the numbers in an OTF2 archive's events stand for."""

from collections.abc import Mapping
from typing import Any

import _otf2

from dualprof.query.slices import Label, Slicer, Track
from dualprof.reports.exports.names import device_name, process_name, track_name
from dualprof.reports.exports.otf2_mpi import MpiRecords, role_of_call

_PARADIGMS = {
    "openmp": ("OpenMP", "THREAD_FORK_JOIN"),
    "openacc": ("OpenACC", "ACCELERATOR"),
    "mpi": ("MPI", "PROCESS"),
}
# Any other kind is CODE. The role KERNEL is too new for most readers.
_ROLES = {
    "PARALLEL": "parallel teams",
    "LOOP": "loop distribute taskloop",
    "SECTIONS": "sections",
    "WORKSHARE": "workshare",
    "SINGLE": "single",
    "MASTER": "masked",
    "BARRIER": "barrier",
    "IMPLICIT_BARRIER": "join",
    "TASK": "task task_resumed task_splitter",
    "TASK_WAIT": "taskwait taskgroup_wait",
    "CRITICAL": "critical lock",
    "ORDERED": "ordered",
    "ATOMIC": "atomic",
    "FUNCTION": "kernel",
    "WRAPPER": "launch copy_call wait",
    "DATA_TRANSFER": "upload download device_copy",
    "ALLOCATE": "alloc",
    "DEALLOCATE": "free",
}
_ROLE_OF_KIND = {kind: role for role, kinds in _ROLES.items() for kind in kinds.split()}
_LONGEST_TEXT = 100_000  # A definition must fit a chunk.


class Definitions:
    def __init__(self, writer: Any, slicer: Slicer) -> None:
        self._writer = writer
        self._slicer = slicer
        self._strings: dict[str, int] = {}
        self._hosts: dict[str, int] = {}
        self._groups: dict[tuple[int, int | None], int] = {}

    def write(self, events: Mapping[int, int], last_ns: int, mpi: MpiRecords | None) -> None:
        writer, recording = self._writer, self._slicer.stream.recording
        _otf2.GlobalDefWriter_WriteClockProperties(writer, 10**9, 0, last_ns + 1, recording.started_ns)
        self._string("")  # Readers expect it to be the first.
        machine = self._string("machine")
        _otf2.GlobalDefWriter_WriteSystemTreeNode(writer, 0, machine, machine, _otf2.UNDEFINED_SYSTEM_TREE_NODE)
        for model, (name, kind) in _PARADIGMS.items():
            paradigm_class = getattr(_otf2, f"PARADIGM_CLASS_{kind}")
            _otf2.GlobalDefWriter_WriteParadigm(writer, _paradigm(model), self._string(name), paradigm_class)
        for index in range(len(recording.processes)):
            self._group(index, None)
        for number, track in enumerate(self._slicer.tracks):
            self._location(number, track, events[number])
        for number, label in enumerate(self._slicer.labels):
            self._region(number, label)
        if any(track.role == "memory" for track in self._slicer.tracks):
            self._memory_metric()
        if mpi:
            mpi.define(writer, self._string)

    def _string(self, text: str) -> int:
        if text not in self._strings:
            self._strings[text] = len(self._strings)
            encodable = text[:_LONGEST_TEXT].encode(errors="replace").decode()
            _otf2.GlobalDefWriter_WriteString(self._writer, self._strings[text], encodable)
        return self._strings[text]

    def _host(self, name: str) -> int:
        if name not in self._hosts:
            self._hosts[name] = len(self._hosts) + 1
            names = (self._string(name), self._string("node"))
            _otf2.GlobalDefWriter_WriteSystemTreeNode(self._writer, self._hosts[name], *names, 0)
        return self._hosts[name]

    def _group(self, index: int, device: int | None) -> int:
        if (index, device) not in self._groups:
            process = self._slicer.stream.recording.processes[index]
            if device is None:
                name, kind, creator = process_name(process), "PROCESS", _otf2.UNDEFINED_LOCATION_GROUP
            else:
                name, kind, creator = f"{device_name(process, device)} of {process.label}", "ACCELERATOR", index
            number = self._groups[index, device] = len(self._groups)
            about = (self._string(name), getattr(_otf2, f"LOCATION_GROUP_TYPE_{kind}"), self._host(process.host))
            _otf2.GlobalDefWriter_WriteLocationGroup(self._writer, number, *about, creator)
        return self._groups[index, device]

    def _location(self, number: int, track: Track, events: int) -> None:
        on_host = track.role in ("thread", "mutexes")
        kind = "CPU_THREAD" if on_host else "METRIC" if track.role == "memory" else "ACCELERATOR_STREAM"
        group = self._group(track.process, None if on_host else track.owner)
        about = (self._string(track_name(self._slicer.stream, track)), getattr(_otf2, f"LOCATION_TYPE_{kind}"))
        _otf2.GlobalDefWriter_WriteLocation(self._writer, number, *about, events, group)

    def _region(self, number: int, label: Label) -> None:
        name, location = self._string(str(label)), label.source.location
        function = label.source.name if label.kind == "mpi" else None  # Tools know a call by its canonical name.
        role = role_of_call(function) if function else _ROLE_OF_KIND.get(label.kind, "CODE")
        role, canonical = getattr(_otf2, f"REGION_ROLE_{role}"), self._string(function) if function else name
        about = (self._string(label.kind), role, _paradigm(label.source.model), _otf2.REGION_FLAG_NONE)
        place = (self._string(location.file or ""), location.line or 0, location.line or 0)
        _otf2.GlobalDefWriter_WriteRegion(self._writer, number, name, canonical, *about, *place)

    def _memory_metric(self) -> None:
        names = (self._string("device memory"), self._string("allocated on the device"))
        values = (_otf2.METRIC_TYPE_OTHER, _otf2.METRIC_ABSOLUTE_NEXT, _otf2.TYPE_UINT64, _otf2.BASE_BINARY, 0)
        _otf2.GlobalDefWriter_WriteMetricMember(self._writer, 0, *names, *values, self._string("bytes"))
        _otf2.GlobalDefWriter_WriteMetricClass(self._writer, 0, [0], _otf2.METRIC_ASYNCHRONOUS, _otf2.RECORDER_KIND_GPU)


def _paradigm(model: str) -> Any:
    return getattr(_otf2, f"PARADIGM_{model.upper() if model in _PARADIGMS else 'USER'}")
