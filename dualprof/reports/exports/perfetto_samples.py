"""The samples as Perfetto's callstack samples, from which it draws the flame graph of a selection."""

from collections.abc import Callable, Iterator

import numpy as np

from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.rows import frames_of
from dualprof.model import Column
from dualprof.model.samples import Frame
from dualprof.reports.exports.protobuf import Piece, message, number, text

_ROWS_AT_ONCE = 1 << 15
_USER_MODE = 2
_BUILD_IDS, _MAPPING_PATHS, _SOURCE_PATHS, _FUNCTION_NAMES, _MAPPINGS, _FRAMES, _CALLSTACKS = 16, 17, 18, 5, 19, 6, 7


class Callstacks:
    """Gives the contents of packets, with the number of packets that each stands for."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[int, object], int] = {}
        self._news: list[list[Piece]] = []

    def packets(
        self, profile: Profile, pid: int, tid_of: Callable[[int, int], int]
    ) -> Iterator[tuple[list[Piece], int]]:
        """`tid_of` gives Perfetto's number for a sample's thread and tid."""
        samples = profile.samples[profile.is_own & (profile.samples.cpu > 0)]
        frames, of_frame = np.unique(samples.frame, return_inverse=True)
        stacks: Column = np.array(
            [self._stack(frames_of(profile.paths.of(frame))) for frame in frames.tolist()], np.int64
        )
        _, first, of_thread = np.unique(samples.thread.astype(np.int64) << 32 | samples.tid, True, True)
        tids: Column = np.array(
            list(map(tid_of, samples.thread[first].tolist(), samples.tid[first].tolist())), np.int64
        )
        yield from ((message(12, entry), 1) for entry in self._news)  # interned_data
        self._news = []
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            about = number(2, pid) + number(3, tids[of_thread[rows]]) + number(4, stacks[of_frame[rows]])
            time = samples.time[rows]
            yield number(8, time) + message(66, about + number(5, _USER_MODE)), len(time)  # perf_sample

    def _intern(self, table: int, key: object, describe: Callable[[], list[Piece]]) -> int:
        if (table, key) not in self._numbers:
            about = describe()
            self._numbers[table, key] = len(self._numbers) + 1
            self._news.append(message(table, number(1, len(self._numbers)) + about))
        return self._numbers[table, key]

    def _string(self, table: int, value: str) -> int:
        return self._intern(table, value, lambda: text(2, value))

    def _mapping(self, module: str) -> int:
        def describe() -> list[Piece]:
            return number(2, self._string(_BUILD_IDS, "")) + number(7, self._string(_MAPPING_PATHS, module))

        return self._intern(_MAPPINGS, module, describe)

    def _frame(self, frame: Frame) -> int:
        def describe() -> list[Piece]:
            name, module = self._string(_FUNCTION_NAMES, frame.function), self._mapping(frame.module or "unknown")
            place = (
                number(5, self._string(_SOURCE_PATHS, frame.file)) + number(6, frame.line or 0) if frame.file else []
            )
            return number(2, name) + number(3, module) + number(4, len(self._numbers)) + place  # 4 tells frames apart

        return self._intern(_FRAMES, frame, describe)

    def _stack(self, frames: tuple[Frame, ...]) -> int:
        return self._intern(
            _CALLSTACKS, frames, lambda: [piece for frame in frames for piece in number(2, self._frame(frame))]
        )
