"""The rows of the views `samples` and `frames`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from dualprof.analyses.hotspots import Profile, ProfileSums, WeighEach
from dualprof.analyses.hotspots.rows import frames_of
from dualprof.correlate import Window
from dualprof.correlate.paths import CallPaths, call_paths, sites_of
from dualprof.model import NONE, Column, Notice
from dualprof.model.samples import COUNTERS, Frame
from dualprof.query.stream import Stream

_FRAMES_AT_ONCE = 20_000


class SampleRows:
    """Reads along with the stream. `frames` and `notices` are whole after the last process's batch."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._paths: dict[tuple[Frame, ...], int] = {}
        self._reader: WeighEach | None = None
        self.notices: dict[Notice, None] = {}

    def add(self, index: int, window: Window) -> None:
        """As its own process numbers it."""
        self._reader = self._reader or WeighEach(self._stream.recording.processes[index])
        if not self._reader.is_done:
            self._reader.add(window)

    def finish(self, index: int) -> Iterator[dict[str, Column]]:
        """After that process's last window."""
        processes, reader, self._reader = self._stream.recording.processes, self._reader, None
        if reader and processes[index].sample_period_ns:
            profile = Profile(processes[index], self._call_paths[index], reader.finish())
            self.notices.update(dict.fromkeys(ProfileSums([profile]).notices()))
            yield self._batch(index, profile)

    @cached_property
    def _call_paths(self) -> Sequence[CallPaths]:
        """Ranks share their binaries, so all are named at once."""
        return call_paths(self._stream.recording.processes)

    def frames(self) -> Iterator[list[dict[str, Any]]]:
        rows = (
            {"path": path, "depth": depth, "is_leaf": depth == len(frames) - 1, **frame._asdict()}
            for frames, path in self._paths.items()
            for depth, frame in enumerate(frames)
        )
        return iter(lambda: list(islice(rows, _FRAMES_AT_ONCE)), [])

    def _batch(self, index: int, profile: Profile) -> dict[str, Column]:
        samples, paths = profile.samples, profile.paths
        frames, of_frame = np.unique(samples.frame, return_inverse=True)
        shown = (frames_of(paths.of(frame)) for frame in frames.tolist())
        numbers = np.array([self._paths.setdefault(each, len(self._paths)) if each else NONE for each in shown], int)
        scopes, of_scope = np.unique(samples.scope, return_inverse=True)
        sites = np.array([(0, *sites_of(paths.tree, scope))[-1] for scope in scopes.tolist()], int)[of_scope]
        kinds = np.array([profile.process.site(site).kind for site in np.unique(sites).tolist()], int)
        amounts = ("page_faults", *(COUNTERS if profile.has_counters else ()))
        return {
            "process": np.full(len(samples), index),
            "thread": self._stream.thread_numbers(index, samples.thread),
            "tid": samples.tid,
            "time_ns": self._stream.aligned(index, samples.time),
            "activity": profile.activity,
            "path": numbers[of_frame],
            "site": np.where(sites > 0, self._stream.site_numbers(index, sites), NONE),
            "kind": np.where(sites > 0, kinds[np.unique(sites, return_inverse=True)[1]], NONE),
            "self_ns": samples.cpu * profile.is_own,
            **{f"{name}_ns": getattr(samples, name) for name in ("idle", "user", "kernel", "asleep", "preempted")},
            **{name: getattr(samples, name) for name in amounts},
        }
