"""Names the code that ran in given stretches of time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dualprof.correlate.paths import CallPath, call_paths
from dualprof.model import Column, Process
from dualprof.model.samples import Activity, Frame
from dualprof.store.samples import read_samples

_LEAST_NAMED_SHARE = 0.1
_MOST_NAMED = 3


class CodeShare(NamedTuple):
    frame: Frame  # the user's function, at its costliest line
    time_ns: int
    share: float
    call: str = ""  # the library function in which it spends most of that time


def by_function(times: Iterable[tuple[CallPath, float]]) -> list[CodeShare]:
    """The largest first. Time in a standard library is its caller's."""
    lines: dict[str, Counter[Frame]] = defaultdict(Counter)
    calls: dict[str, Counter[str]] = defaultdict(Counter)
    for path, time_ns in times:
        if time_ns >= 1:
            frame = path.user_frame
            lines[frame.function][frame] += round(time_ns)
            calls[frame.function][path.call] += round(time_ns)
    whole, shares = sum(own.total() for own in lines.values()), []
    for function, own in lines.items():
        [(frame, _)], [(call, call_ns)] = own.most_common(1), calls[function].most_common(1)
        shares.append(CodeShare(frame, own.total(), own.total() / whole, call * (2 * call_ns > own.total())))
    return sorted(shares, key=lambda each: -each.time_ns)


def code_during(process: Process, starts: Column, ends: Column, thread: int | None = None) -> list[CodeShare]:
    """The program's own code that ran or slept then, on one thread or on all. Empty if no sample falls there.

    Moments are counted from the run's start, and stretches may overlap.
    """
    return by_function(paths_during(process, [(starts, ends)], thread)[0])


def paths_during(
    process: Process, choices: Sequence[tuple[Column, Column]], thread: int | None = None
) -> list[list[tuple[CallPath, float]]]:
    """The same as call paths with their times, for several choices of stretches."""
    samples, (paths,) = read_samples(process)[0], call_paths([process])
    samples = samples if thread is None else samples[samples.thread == thread]
    samples = samples[np.isin(paths.activities(samples), (Activity.USER, Activity.IO))]
    moments, found = samples.time - samples.asleep // 2, []
    for choice in choices:
        begun, ended = (np.searchsorted(np.sort(each), moments, side="right") for each in choice)
        own = samples[begun > ended]
        frames, which = np.unique(own.frame, return_inverse=True)
        times = np.bincount(which, own.cpu + own.asleep).tolist()
        found.append(list(zip(map(paths.of, frames.tolist()), times, strict=True)))
    return found


def in_words(shares: Sequence[CodeShare]) -> str:
    """Such as "solve (app.c:12) 70% and pack (app.c:40) 25%"; empty if there are none."""
    named = [each for each in shares[:_MOST_NAMED] if each.share >= _LEAST_NAMED_SHARE or each is shares[0]]
    words = [f"{each.frame} {each.share:.0%}" for each in named]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
