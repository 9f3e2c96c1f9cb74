"""Perfetto's protobuf trace. The field numbers are those of its trace.proto, which never change."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from attrs import evolve

from dualprof.analyses.hotspots import plain_profiles
from dualprof.model import NO_STREAM, NONE, Column, Timing, name_of
from dualprof.query.messages import Messages, Step
from dualprof.query.slices import COUNTER, END, INSTANT, MESSAGE, Label, Marks, Slicer, Track
from dualprof.reports.exports.names import device_name, process_name, track_name
from dualprof.reports.exports.perfetto_samples import Callstacks
from dualprof.reports.exports.protobuf import Piece, encode, fixed64, message, number, text

_ROWS_AT_ONCE = 1 << 15  # so that a batch stays in the cache
_ANNOTATIONS = ("stream", "queue", "bytes", "wait_ns", "timing", "unfinished", "peer", "tag")
_STATE_CLEARED, _NEEDS_STATE = 1, 2
_UNIT_SIZE_BYTES = 3
_FIRST_STAND_IN = 1 << 23  # above any pid of Linux
_FIRST_GROUP_UUID = 1 << 40  # of processes and devices; a track's is its number from 1


def write(slicer: Slicer, path: Path) -> None:
    descriptors = _Descriptors(slicer)
    with path.open("wb") as file:
        file.write(_opening())
        for _, marks in slicer:
            file.writelines(descriptors.news())
            if messages := slicer.stream.messages:
                marks = marks[np.isin(marks.step, (NONE, Step.SEND, Step.RECEIVE))]
            for first in range(0, len(marks), _ROWS_AT_ONCE):
                file.write(_events(marks[first : first + _ROWS_AT_ONCE], messages))
        file.writelines(descriptors.news())
        file.writelines(_samples(slicer, descriptors))


def _samples(slicer: Slicer, descriptors: "_Descriptors") -> Iterator[bytes]:
    callstacks = Callstacks()
    for index, profile in enumerate(plain_profiles(slicer.stream.recording.processes)):
        if len(profile.samples):
            yield from descriptors.process(index)
            tid_of = partial(descriptors.tid_of, index)
            times = slicer.stream.aligned(index, profile.samples.time)
            shown = evolve(profile, samples=evolve(profile.samples, time=times)).during(*slicer.stretch)
            for pieces, rows in callstacks.packets(shown, descriptors.pids[index], tid_of):
                yield _packet(number(13, _NEEDS_STATE) + pieces, rows)


def _packet(pieces: list[Piece], rows: int = 1) -> bytes:
    return encode(message(1, pieces + number(10, 1)), rows)  # Trace.packet, trusted_packet_sequence_id


def _interned(field: int, index: int, value: str) -> list[Piece]:
    return message(field, number(1, index + 1) + text(2, value))


def _opening() -> bytes:
    names = [piece for index, name in enumerate(_ANNOTATIONS) for piece in _interned(3, index, name)]
    values = [piece for each in Timing for piece in _interned(29, each, name_of(Timing, each))]
    return _packet(number(13, _STATE_CLEARED) + number(87, 1) + message(12, names + values))  # first_packet_on_sequence


def _annotation(name: str, field: int, values: Column, present: Column) -> list[Piece]:
    return message(4, number(1, _ANNOTATIONS.index(name) + 1, present) + number(field, values, present), present)


def _envelopes(marks: Marks, messages: Messages) -> list[Piece]:
    is_message = marks.type == MESSAGE
    if not is_message.any():
        return []
    rows, ends = marks.value * is_message, messages.job.ends
    columns = {name: getattr(ends, name)[rows].astype(np.int64) for name in ("peer", "tag", "bytes")}
    return [
        piece for name, column in columns.items() for piece in _annotation(name, 4, column, is_message & (column >= 0))
    ]


def _events(marks: Marks, messages: Messages | None) -> bytes:
    envelopes = _envelopes(marks, messages) if messages else []
    marks = evolve(marks, type=np.where(marks.type == MESSAGE, INSTANT, marks.type)) if envelopes else marks
    is_named = (marks.type != END) & (marks.type != COUNTER)
    label = marks.label + 1
    event = [
        *number(9, marks.type),  # TrackEvent.Type has the marks' own numbers.
        *number(11, marks.track + 1),
        *number(10, label, is_named),  # name_iid
        *number(3, label, is_named),  # category_iids
        *number(34, label, is_named),  # source_location_iid
        *number(30, marks.value, marks.type == COUNTER),
        *fixed64(47, marks.flow, marks.flow > 0),
        *fixed64(48, -marks.flow, marks.flow < NONE),  # terminating_flow_ids
        *_annotation("stream", 4, marks.stream, marks.stream != NO_STREAM),  # int_value
        *_annotation("queue", 4, marks.queue, marks.queue != NONE),
        *_annotation("bytes", 4, marks.bytes, marks.bytes != NONE),
        *_annotation("wait_ns", 4, marks.wait, marks.wait != NONE),
        *_annotation("timing", 17, marks.timing + 1, marks.timing != NONE),  # string_value_iid
        *_annotation("unfinished", 2, marks.unfinished, marks.unfinished != NONE),  # bool_value
        *envelopes,
    ]
    return _packet(number(8, marks.time) + number(13, _NEEDS_STATE) + message(11, event), len(marks))


class _Descriptors:
    """Describes tracks and labels before their first use."""

    def __init__(self, slicer: Slicer) -> None:
        self._slicer = slicer
        self._tracks_done = self._labels_done = 0
        self._groups: dict[tuple[int, int | None], int] = {}
        self.pids: dict[int, int] = {}
        self._tids: dict[tuple[int, int, int], int] = {}
        self._used_tids: set[int] = set()
        self._with_main_thread: set[int] = set()
        self._stand_ins = count(_FIRST_STAND_IN)

    def news(self) -> Iterator[bytes]:
        tracks, labels = self._slicer.tracks, self._slicer.labels
        for index in range(self._tracks_done, len(tracks)):
            yield from self._track(index, tracks[index])
        for index in range(self._labels_done, len(labels)):
            yield _label(index, labels[index])
        self._tracks_done, self._labels_done = len(tracks), len(labels)

    def _unused(self, tid: int) -> int:
        """Perfetto knows one host and no exec, so it would merge those that share a number. Names keep the real one."""
        tid = tid if tid not in self._used_tids and 0 < tid < _FIRST_STAND_IN else next(self._stand_ins)
        self._used_tids.add(tid)
        return tid

    def _tid(self, index: int, thread: int, tid: int) -> int:
        if (key := (index, thread, tid * (thread == NONE))) not in self._tids:
            pid = self.pids[index]
            is_main = tid == self._slicer.stream.recording.processes[index].pid and pid not in self._with_main_thread
            self._with_main_thread |= {pid} if is_main else set()
            self._tids[key] = pid if is_main else self._unused(tid)
        return self._tids[key]

    def tid_of(self, index: int, thread: int, tid: int) -> int:
        """For a sample of that process, whose thread may have no events, and so no track."""
        return self._tid(index, int(self._slicer.stream.thread_numbers(index, np.array([thread]))[0]), tid)

    def process(self, index: int) -> Iterator[bytes]:
        if index not in self.pids:
            process = self._slicer.stream.recording.processes[index]
            pid = self.pids[index] = self._unused(process.pid)
            words = [piece for word in process.command for piece in text(2, word)]
            about = number(1, pid) + words + text(6, process_name(process)) + text(8, process.host or None)
            yield self._group((index, None), message(3, about))

    def _track(self, index: int, track: Track) -> Iterator[bytes]:
        process = self._slicer.stream.recording.processes[track.process]
        yield from self.process(track.process)
        name = track_name(self._slicer.stream, track)
        if track.role == "thread":
            tid = self._tid(track.process, track.owner, self._slicer.stream.threads[track.owner][1].tid)
            about = message(4, number(1, self.pids[track.process]) + number(2, tid) + text(5, name))
        elif track.role == "mutexes":
            about = number(5, track.owner + 1)  # parent_uuid
        else:
            if (track.process, track.owner) not in self._groups:
                parent = number(5, self._groups[track.process, None])
                yield self._group((track.process, track.owner), parent + text(2, device_name(process, track.owner)))
            about = number(5, self._groups[track.process, track.owner])
            about += message(8, number(3, _UNIT_SIZE_BYTES)) if track.role == "memory" else []
        yield _descriptor(index + 1, about + text(2, name))

    def _group(self, key: tuple[int, int | None], about: list[Piece]) -> bytes:
        self._groups[key] = _FIRST_GROUP_UUID + len(self._groups)
        return _descriptor(self._groups[key], about)


def _descriptor(uuid: int, about: list[Piece]) -> bytes:
    return _packet(message(60, number(1, uuid) + about))


def _label(index: int, label: Label) -> bytes:
    location = label.source.location
    place = text(2, location.file) + text(3, location.function) + number(4, location.line or 0, bool(location.line))
    interned = (
        _interned(1, index, label.kind) + _interned(2, index, str(label)) + message(4, number(1, index + 1) + place)
    )
    return _packet(number(13, _NEEDS_STATE) + message(12, interned))
