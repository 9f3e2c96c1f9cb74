"""Why a construct stops scaling, in words."""

from collections.abc import Sequence
from itertools import pairwise

from attrs import field, frozen

from dualprof.analyses.advice.wording import place
from dualprof.analyses.scaling.model import DELAY, WORK, Reason, Times
from dualprof.model import NOWHERE, Location
from dualprof.units import duration, plural

_STALLED = 0.5  # of the ideal gain from one count to the next
_WEIGHT_OF_DELAY = 0.1  # It is mostly the machine's doing, so the program's own causes come first.
_NOTABLE_LOSS = 0.1


@frozen
class Share:
    """A construct's time on one number of threads."""

    threads: int
    measured: bool
    time_ns: int


@frozen
class ConstructScaling:
    kind: str  # "parallel" for an outermost region, or "serial" for all the time outside them
    file: str | None
    line: int | None
    function: str | None
    points: tuple[Share, ...]
    lost_ns: int  # on the most threads, against a perfect speed-up from the fewest
    scales_to: int | None  # the count from which the next gains less than half of what it should; None if none does
    cause: str | None  # of most of the loss; None if that is small
    message: str
    location: Location = field(repr=False, metadata={"json": False})


def describe(location: Location | None, points: Sequence[Share], last: Times) -> ConstructScaling:
    """`last` has the parts of the last point's time. Without a location it is the time outside regions."""
    first, final = points[0], points[-1]
    ideal_ns = first.time_ns * first.threads / final.threads
    lost_ns, losses = max(final.time_ns - ideal_ns, 0), {reason: ns for reason, ns in last.items() if reason != WORK}
    losses[Reason("more_work")] = losses.get(Reason("more_work"), 0) + last.get(WORK, 0) - ideal_ns
    reason = max(losses, key=lambda each: losses[each] * (_WEIGHT_OF_DELAY if each == DELAY else 1))
    steps = pairwise(points)
    stalls = (a.threads for a, b in steps if a.time_ns - b.time_ns < _STALLED * a.time_ns * (1 - a.threads / b.threads))
    is_notable, at = lost_ns > _NOTABLE_LOSS * final.time_ns, location or NOWHERE
    if location is None:
        cause, why = "serial", "It is outside all regions; `dualprof advise` on this trace says where"
    elif is_notable:
        cause, why = reason.cause, _why(reason, location)
        why += f" ({min(losses[reason] / lost_ns, 1):.0%} of the loss)"
    else:
        cause, why = None, "It scales"
    when = (
        f"{'takes' if final.measured else 'would take'} {duration(final.time_ns)} on {plural(final.threads, 'thread')}"
    )
    message = f"It {when}, where {duration(ideal_ns)} is ideal. {why}."
    kind = "serial" if location is None else "parallel"
    return ConstructScaling(
        kind, at.file, at.line, at.function, tuple(points), round(lost_ns), next(stalls, None), cause, message, at
    )


def _why(reason: Reason, region: Location) -> str:
    where = "" if reason.location in (NOWHERE, region) else f" {place(reason.location)}"
    return {
        "serial": f"One thread works alone{where}",
        "few_iterations": f"The work{where} comes in only {plural(reason.number, 'iteration')}",
        "imbalance": f"Threads get uneven shares{where}",
        "contention": f"Threads queue for the lock or critical section{where}",
        "task_chain": "Its tasks are too few, or wait for each other",
        "small_team": f"Its team stays at {plural(reason.number, 'thread')}, as by `num_threads` or `if`",
        "more_work": "Its work takes longer in all on more threads: they repeat it, or share cores, caches or memory",
        "overhead": "Threads are started and meet at barriers",
        "delay": "Threads wait for a core, or for the runtime to hand them work",
    }[reason.cause]
