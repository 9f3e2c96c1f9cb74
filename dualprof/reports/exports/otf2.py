"""An OTF2 archive, through the `otf2` package's low-level interface."""

import ctypes
import errno
from collections import Counter, deque
from itertools import repeat
from pathlib import Path
from typing import Any

import _otf2
import numpy as np
from cffi import FFI

from dualprof.query.slices import BEGIN, INSTANT, MESSAGE, Marks, Slicer
from dualprof.reports.exports.otf2_calls import event_writer, function
from dualprof.reports.exports.otf2_definitions import Definitions
from dualprof.reports.exports.otf2_mpi import MpiRecords
from dualprof.reports.stopping import undisturbed

_EVENT_CHUNK_BYTES = 256 * 1024  # the least that OTF2 allows
_DEFINITION_CHUNK_BYTES = 4 * 1024 * 1024

_ffi: Any = FFI()
_ffi.cdef("void *malloc(size_t); void free(void *);")
_libc = _ffi.dlopen(None)


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value


def _allocate(data: Any, file_type: int, location: int, chunk: Any, size: int) -> Any:
    """Refusing a second chunk makes OTF2 write the first. Left alone, it keeps 128 MiB for every thread."""
    if chunk[0]:
        return _ffi.NULL
    chunk[0] = _libc.malloc(size)
    return chunk[0]


def _free(data: Any, file_type: int, location: int, chunk: Any, final: bool) -> None:
    _libc.free(chunk[0])
    chunk[0] = _ffi.NULL


def _note_error(data: Any, file: Any, line: int, caller: Any, code: int, text: Any, arguments: Any) -> int:
    """OTF2 would print each error, and passes over some, such as a failure to write a file's end."""
    if code > 0:
        _errors.append(code)
    return code


_errors: list[int] = []
_ON_ERROR = _ffi.callback("int(void *, void *, uint64_t, void *, int, void *, void *)", _note_error)
_ON_MEMORY = [
    _ffi.callback("void *(void *, uint8_t, uint64_t, void **, uint64_t)", _allocate),
    _ffi.callback("void(void *, uint8_t, uint64_t, void **, _Bool)", _free),
]
_MEMORY_CALLBACKS = _ffi.new("void *[]", _ON_MEMORY)
_FLUSH_CALLBACKS = _otf2.FlushCallbacks(pre_flush=lambda *_: _otf2.FLUSH, post_flush=None)
_ENTER, _LEAVE = (event_writer(name, "uint32_t") for name in ("Enter", "Leave"))


def write(slicer: Slicer, path: Path) -> None:
    """A signal must not raise inside a callback, so each step is undisturbed. A failed archive is never closed."""
    _errors.clear()
    function("Error_RegisterCallback", "void *(*)(void *, void *)")(_ON_ERROR, _ffi.NULL)
    messages = slicer.stream.messages
    try:
        with undisturbed():
            archive = _Archive(slicer, path, MpiRecords(slicer, messages) if messages else None)
        for process, marks in slicer:
            with undisturbed():
                archive.add(process, marks[marks.type != INSTANT])
        with undisturbed():
            archive.close()
    except _otf2.Error as error:
        _check()
        raise OSError(errno.EIO, error.description) from error


def _check() -> None:
    if _errors:
        raise OSError(errno.EIO, _otf2.Error_GetDescription(_otf2.ErrorCode(_errors[0])))


class _Archive:
    """A track is a location, and a label is a region, each under its own number."""

    def __init__(self, slicer: Slicer, folder: Path, mpi: MpiRecords | None) -> None:
        self._slicer, self._mpi = slicer, mpi
        chunks = (_EVENT_CHUNK_BYTES, _DEFINITION_CHUNK_BYTES)
        self._handle = _otf2.Archive_Open(
            str(folder), "traces", _otf2.FILEMODE_WRITE, *chunks, _otf2.SUBSTRATE_POSIX, _otf2.COMPRESSION_NONE
        )
        _otf2.Archive_SetFlushCallbacks(self._handle, _FLUSH_CALLBACKS, None)
        set_memory = function("Archive_SetMemoryCallbacks", "int (*)(uintptr_t, void *, void *)")
        set_memory(_address(self._handle), _MEMORY_CALLBACKS, _ffi.NULL)
        _otf2.Archive_SetSerialCollectiveCallbacks(self._handle)
        _otf2.Archive_SetCreator(self._handle, "dualprof")
        _otf2.Archive_OpenEvtFiles(self._handle)
        self._process = 0
        self._writers: dict[int, Any] = {}
        self._events: Counter[int] = Counter()
        self._last_ns = 0

    def add(self, process: int, marks: Marks) -> None:
        if process != self._process:
            self._close_writers()
            self._process = process
        self._last_ns = int(marks.time.max(initial=self._last_ns))
        order = np.argsort(marks.track, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(marks.track[order])) + 1) if len(order) else ():
            track = int(marks.track[rows[0]])
            self._events[track] += len(rows)
            writer, times = self._writer(track), marks.time[rows].tolist()
            if self._slicer.tracks[track].role == "memory":
                for time, value in zip(times, marks.value[rows].tolist(), strict=True):
                    _otf2.EvtWriter_Metric(writer, None, time, 0, [_otf2.TYPE_UINT64], [_otf2.MetricValue(value)])
            elif self._mpi and (marks.type[rows] == MESSAGE).any():
                self._add_with_messages(self._mpi, track, marks[rows])
            else:
                calls = map((_LEAVE, _ENTER).__getitem__, (marks.type[rows] == BEGIN).tolist())
                arguments = (repeat(_address(writer)), repeat(0), times, marks.label[rows].tolist())
                deque(map(type(_ENTER).__call__, calls, *arguments), maxlen=0)
            _check()

    def _add_with_messages(self, mpi: MpiRecords, track: int, marks: Marks) -> None:
        writer, records = self._writer(track), mpi.calls(self._process, marks[marks.type == MESSAGE])
        address = _address(writer)
        for kind, time, label in zip(marks.type.tolist(), marks.time.tolist(), marks.label.tolist(), strict=True):
            if kind != MESSAGE:
                (_ENTER if kind == BEGIN else _LEAVE)(address, 0, time, label)
            elif record := next(records):
                record[0](address, 0, time, *record[1])
            else:
                self._events[track] -= 1

    def _writer(self, track: int) -> Any:
        if track not in self._writers:
            self._writers[track] = _otf2.Archive_GetEvtWriter(self._handle, track)
        return self._writers[track]

    def _close_writers(self) -> None:
        while self._writers:
            _otf2.Archive_CloseEvtWriter(self._handle, self._writers.popitem()[1])
            _check()

    def close(self) -> None:
        self._close_writers()
        _otf2.Archive_OpenDefFiles(self._handle)
        for track in range(len(self._slicer.tracks)):  # Readers want both files of every location.
            _otf2.Archive_CloseDefWriter(self._handle, _otf2.Archive_GetDefWriter(self._handle, track))
            if not self._events[track]:
                self._writer(track)
                self._close_writers()
        _otf2.Archive_CloseDefFiles(self._handle)
        _otf2.Archive_CloseEvtFiles(self._handle)
        definitions = Definitions(_otf2.Archive_GetGlobalDefWriter(self._handle), self._slicer)
        definitions.write(self._events, self._last_ns, self._mpi)
        _check()
        _otf2.Archive_Close(self._handle)
        _check()
