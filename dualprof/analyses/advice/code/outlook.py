"""Where the time goes that no finding claims."""

from collections import Counter
from collections.abc import Collection, Sequence

from dualprof.analyses.advice.code.lines import is_chance
from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.stretches import by_function, in_words
from dualprof.correlate.paths import CallPath, Purpose
from dualprof.model import Location, Process
from dualprof.model.samples import Frame
from dualprof.symbols.libraries import Party

_NOTABLE_ALLOCATION_SHARE = 0.15

Work = Counter[tuple[tuple[Frame, ...], Party, Purpose]]
"""The program's own CPU time, by what tells call paths apart in all processes."""


def sum_work(profiles: Sequence[Profile]) -> Work:
    work: Work = Counter()
    for profile in (each for each in profiles if len(each.samples)):
        for path, (time_ns,) in profile.by_path(profile.samples.cpu * profile.is_own):
            work[path.frames, path.party, path.purpose] += time_ns
    return work


def describe_work(work: Work, processes: Sequence[Process], claimed: Collection[Location]) -> str:
    """By the user's functions, with their library calls and without those lines. Empty if the samples are too few."""
    times = [(CallPath(*key), time_ns) for key, time_ns in work.items()]
    times = [(path, time_ns) for path, time_ns in times if path.user_frame.location not in claimed]
    whole_ns = sum(time_ns for _, time_ns in times)
    if all(is_chance(whole_ns, process) for process in processes):
        return ""
    shares = by_function(times)
    words = f"The threads' work is in {in_words(shares)}."
    if call := shares[0].call:
        words += f" Most of {shares[0].frame.function} is its calls of {call}."
    allocating = by_function(pair for pair in times if pair[0].purpose in (Purpose.ALLOCATE, Purpose.FREE))
    if (share := sum(each.time_ns for each in allocating) / whole_ns) > _NOTABLE_ALLOCATION_SHARE:
        words += (
            f" Allocating and freeing take {share:.0%} of it, most for {allocating[0].frame}: reuse or reserve that "
            "memory, or try another allocator."
        )
    return words
