"""What the phases of one barrier would take on another number of threads. docs/experiments.md gives the formulas."""

import math
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from attrs import field, frozen

from dualprof.analyses.scaling.directives import Schedule
from dualprof.analyses.scaling.shapes import UNLIMITED
from dualprof.model import NOWHERE, Location

_ONE_THREADS = 0.95  # of the work; with more, the others only pass through
_ALL_BUT = 0.99  # of a loop's work; that one thread has all of it does not show in how many iterations
_SLOW_HANDOVER_NS = 500


class Outlook(Enum):
    BEST = -1
    LIKELY = 0
    WORST = 1


class Reason(NamedTuple):
    """What a part of the time is due to. "work" is an even share."""

    cause: str
    location: Location = NOWHERE
    number: int = 0  # of iterations, or of threads


WORK = Reason("work")
DELAY = Reason("delay")  # idle time that the model does not explain
Times = dict[Reason, float]


@frozen
class Part:
    """A construct, or the code that none covers."""

    location: Location
    work_ns: float
    most_ns: float  # of the busiest thread
    is_serial: bool = False
    schedule: Schedule = field(factory=Schedule)
    sizes: Mapping[int, int] = field(factory=dict)  # weights, by iterations; empty if they are unknown
    replayed: Mapping[int, int] = field(factory=dict)
    may_hold_serial: bool = False
    is_loop: bool = False


@frozen
class Mutex:
    location: Location
    hold_ns: float
    holds: float
    handover_ns: float
    is_per_thread: bool = False  # each thread takes it, however many there are


@frozen
class Phase:
    """Times are sums over its runs."""

    team: int
    count: int
    work_ns: float
    parts: tuple[Part, ...]
    mutex: Mutex | None = None
    has_tasks: bool = False  # that make up most of it
    task_replay: Mapping[int, int] = field(factory=dict)


def phase_times(phase: Phase, threads: int, outlook: Outlook) -> Times:
    """They add up to the time on so many threads, without the runtime's overhead."""
    times: Times = defaultdict(float)
    times[WORK] = phase.work_ns / threads
    if phase.has_tasks and phase.task_replay.get(threads):
        times[Reason("task_chain")] = phase.work_ns * _task_share(phase.task_replay, threads, outlook) - times[WORK]
    else:
        serial = [part for part in phase.parts if part.is_serial]
        shared = [part for part in phase.parts if not part.is_serial]
        # Beside tasks or a dynamic loop, the other threads make up for the one that is busy alone.
        flexible_ns = sum(part.work_ns for part in shared if phase.has_tasks or part.schedule.kind != "static")
        alone_ns = sum(part.work_ns for part in serial)
        for part in serial:
            times[Reason("serial", part.location)] += max(1 - (1 + flexible_ns / alone_ns) / threads, 0) * part.work_ns
        for part in () if phase.has_tasks else shared:
            for reason, share in _excess_shares(part, phase.team, threads, outlook).items():
                times[reason] += share * part.work_ns
    if phase.mutex:
        times[Reason("contention", phase.mutex.location)] += _queueing(
            phase, phase.mutex, sum(times.values()), threads, outlook
        )
    return times


def _task_share(replay: Mapping[int, int], threads: int, outlook: Outlook) -> float:
    """No schedule beats the longer of the span and an even share, and no greedy one takes their sum (Graham)."""
    span, likely = replay[UNLIMITED] / replay[1], replay[threads] / replay[1]
    if outlook is Outlook.LIKELY:
        return likely
    return max(span, 1 / threads) if outlook is Outlook.BEST else max(span + (1 - span) / threads, likely)


def _excess_shares(part: Part, team: int, threads: int, outlook: Outlook) -> Times:
    """How much more of a part than an even share its busiest thread has."""
    even, measured = 1 / threads, part.most_ns / part.work_ns
    size = max(part.sizes, key=part.sizes.__getitem__, default=0)
    too_few, uneven = Reason("few_iterations", part.location, size), Reason("imbalance", part.location)
    if part.schedule.kind == "dynamic" and part.replayed.get(threads):
        share = part.replayed[threads] / part.replayed[1]
        whole = min(_whole_iterations(part, threads), share)
        return {too_few: whole - even, uneven: share - whole}
    whole, whole_measured = _whole_iterations(part, threads), _whole_iterations(part, team)
    if team == 1 or threads == 1 or whole_measured == 1:
        share = whole
    elif measured > _ONE_THREADS and (part.may_hold_serial or not part.is_loop):
        return {Reason("serial", part.location): measured - even}
    else:
        share = _uneven_share(part, (whole_measured, max(min(measured, _ALL_BUT), whole_measured)), whole, outlook)
    if outlook is Outlook.WORST and not part.sizes and threads > team:
        whole, share = min(2 * whole, whole_measured), max(min(share + whole, measured), share)
    return {too_few: whole - even, uneven: max(share - whole, 0)}


def _whole_iterations(part: Part, threads: int) -> float:
    """The busiest thread's share if all iterations cost the same."""
    chunk = max(part.schedule.chunk, 1)

    def share(size: int) -> float:
        return min(math.ceil(math.ceil(size / chunk) / threads) * chunk / size, 1)

    if not part.sizes:
        return 1 / threads
    return sum(weight * share(size) for size, weight in part.sizes.items()) / sum(part.sizes.values())


def _uneven_share(part: Part, known: tuple[float, float], whole: float, outlook: Outlook) -> float:
    """`known` has the share of the iterations and of the work that the busiest thread was seen to have."""
    iterations, work = known
    # The excess may be spread over all iterations, grow along them, or be one lump that no thread count divides.
    spread, lump = whole * work / iterations, (work - iterations) / (1 - iterations)
    in_one_lump = lump + (1 - lump) * whole
    if outlook is Outlook.BEST:
        return min(spread, in_one_lump)
    if outlook is Outlook.WORST or part.may_hold_serial or part.schedule.kind != "static":
        return in_one_lump
    return spread if part.schedule.chunk else 1 - (1 - whole) ** (math.log(1 - work) / math.log(1 - iterations))


def _queueing(phase: Phase, mutex: Mutex, unhindered_ns: float, threads: int, outlook: Outlook) -> float:
    """The threads first fall into line, and can then be no quicker than the mutex."""
    if threads == 1:
        return 0
    handover_ns = mutex.handover_ns + _SLOW_HANDOVER_NS * (outlook is Outlook.WORST)
    holds = mutex.holds * (threads / phase.team if mutex.is_per_thread else 1)
    turn_ns = mutex.hold_ns / mutex.holds + handover_ns * (outlook is not Outlook.BEST)
    held_ns, more_ns = holds * turn_ns, mutex.hold_ns * (holds / mutex.holds - 1) / threads
    in_line = unhindered_ns + more_ns + max(min(threads * phase.count, holds) - phase.count, 0) * turn_ns
    first_ns = (phase.work_ns - mutex.hold_ns) * phase.count / max(holds, threads * phase.count)
    if outlook is Outlook.BEST:
        return max(held_ns - unhindered_ns, 0)
    by_chance = math.hypot(unhindered_ns, held_ns) * (outlook is Outlook.WORST)  # arrivals that keep no step
    return max(in_line, held_ns + first_ns, by_chance) - unhindered_ns
