"""The sums of the call paths, for pprof and for flame graph tools. The field numbers are those of profile.proto."""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TypeVar

from dualprof.analyses.hotspots import Profile, ProfileSums, read_profiles
from dualprof.model import Notice, Recording
from dualprof.model.samples import COUNTERS, Frame
from dualprof.reports.exports.protobuf import Piece, encode, message, number, packed, text

_K = TypeVar("_K", bound=Hashable)
_SEPARATORS = re.compile(r"[;\x00-\x1f]")
_UNITS = {  # in the order of `sums_by_frames`
    **dict.fromkeys(("cpu", "idle", "kernel", "asleep"), "nanoseconds"),
    **dict.fromkeys(("page_faults", *COUNTERS), "count"),
}


def write_stacks(
    recording: Recording, path: Path, form: str, start_ns: int | None, end_ns: int | None
) -> tuple[Notice, ...]:
    profiles, notices = read_profiles(recording, start_ns, end_ns)
    if form == "pprof":
        with path.open("wb") as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as output:
            output.writelines(map(encode, _pprof_fields(recording, profiles)))
    else:
        path.write_text("".join(_collapsed_lines(profiles)), encoding="utf-8", errors="replace")
    if not any((profile.is_own & (profile.samples.cpu > 0)).any() for profile in profiles):
        reason = "no CPU time was sampled in the program's own code, so the export has none"
        return (Notice("few_samples", reason), *notices)
    return notices


def _collapsed_lines(profiles: Sequence[Profile]) -> Iterator[str]:
    times: Counter[str] = Counter()
    for frames, (cpu_ns, *_) in ProfileSums(profiles).by_frames.items():
        times[";".join(_SEPARATORS.sub("_", frame.function) for frame in frames)] += cpu_ns
    return (f"{stack} {time_ns // 1000}\n" for stack, time_ns in sorted(times.items()) if time_ns >= 1000)


def _numbering(_: type[_K], first: int = 1) -> dict[_K, int]:
    return defaultdict(count(first).__next__)


def _pprof_fields(recording: Recording, profiles: Sequence[Profile]) -> Iterator[list[Piece]]:
    strings, locations = _numbering(str, 0), _numbering(Frame)
    modules, functions = _numbering(str), _numbering(Frame)
    has_counters = {profile.has_counters for profile in profiles if profile.process.sample_period_ns} == {True}
    empty, kinds = strings[""], [name for name in _UNITS if name not in COUNTERS or has_counters]
    yield from (message(1, number(1, strings[name]) + number(2, strings[_UNITS[name]])) for name in kinds)
    for profile in profiles:
        rank = profile.process.rank
        label = [] if rank is None else message(3, number(1, strings["rank"]) + number(2, strings[str(rank)]))
        for frames, sums in ProfileSums([profile]).by_frames.items():
            yield message(
                2, packed(1, [locations[each] for each in frames[::-1]]) + packed(2, sums[: len(kinds)]) + label
            )
    for frame, index in locations.items():
        line = message(4, number(1, functions[frame._replace(line=None)]) + number(2, frame.line or 0))
        yield message(4, number(1, index) + number(2, modules[frame.module or ""]) + line)
    for frame, index in functions.items():
        # Without the symbol's own name, pprof leaves ours as it is.
        names = number(2, strings[frame.function]) + number(3, empty) + number(4, strings[frame.file or ""])
        yield message(5, number(1, index) + names)
    for module, index in sorted(modules.items(), key=lambda item: ".so" in item[0] or not item[0]):  # the program first
        is_resolved = [piece for field in (7, 8, 9, 10) for piece in number(field, 1)]  # so pprof looks for no file
        yield message(3, number(1, index) + number(5, strings[module]) + is_resolved)
    period_ns = max(profile.process.sample_period_ns for profile in profiles)
    yield number(9, recording.started_ns) + number(10, recording.wall_ns) + number(14, strings["cpu"])
    yield message(11, number(1, strings["cpu"]) + number(2, strings["nanoseconds"])) + number(12, period_ns)
    yield from (text(6, each) for each in strings)
