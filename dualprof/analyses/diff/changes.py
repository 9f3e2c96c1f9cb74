"""Judges partners: which differences are large enough to mean something, and which savings are real."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve, field, frozen

from dualprof.analyses.constructs import Construct
from dualprof.analyses.diff.callers import main_caller
from dualprof.analyses.diff.pairing import REGIONS, Group, Partners, growth_ns, lead_of, merge
from dualprof.analyses.diff.repeats import Judge
from dualprof.analyses.noise import Estimate
from dualprof.model import NOWHERE, Location
from dualprof.units import duration, percent_change

SHORTEST_JUDGED_NS = 10_000_000
_SHORTEST_JUDGED_WALL_NS = 100_000_000
MIN_SHARE = 0.01
_WIDEST_GROWTH = 10  # of an interval that is worth printing
# A wait can grow because other work shrank. What it costs shows in the construct around it.
_WAITS = ("barrier", "taskwait", "wait", "other_sync")
_NOT_JUDGED = (*_WAITS, "device_init", "device_shutdown")
_OUTERMOST = (*REGIONS, "data")
_ENDS_WITH_ITS_WORK = ("parallel", "teams", "kernel")


@frozen
class Change:
    measure: str  # "upload_bytes", "download_bytes", "time_ns" or "wall_ns"
    function: str | None
    file: str | None
    line: int | None
    before: int
    after: int
    growth: float | None  # 0.5 is half as much again; for bytes, of all that the run moves in that direction
    variables: tuple[str, ...]
    message: str
    location: Location = field(repr=False, metadata={"json": False})
    low: float | None = None  # the interval of a time's growth; None without repeats
    high: float | None = None
    estimate: Estimate | None = field(default=None, repr=False, metadata={"json": False})
    construct: Construct | None = field(default=None, repr=False, metadata={"json": False})  # the later run's

    @property
    def is_noise(self) -> bool:
        return self.estimate is not None and not self.estimate.is_clear


def change_at(
    measure: str, at: Location, values: Sequence[int], base: int, message: str, variables: Sequence[str] = ()
) -> Change:
    before, after = values
    growth = (after - before) / base if base else None
    return Change(measure, at.function, at.file, at.line, before, after, growth, tuple(variables), message, at)


def _within(change: Change, estimate: Estimate | None) -> Change:
    return evolve(change, low=estimate.low, high=estimate.high, estimate=estimate) if estimate else change


def interval(*ends: float) -> str:
    if min(ends) < 0 and max(ends) > _WIDEST_GROWTH:
        return "too noisy to tell"
    return " to ".join(f"{end:+.1%}" if max(map(abs, ends)) < 0.1 else percent_change(end) for end in ends)


def place_of(location: Location) -> str:
    """Its file and line, or its address."""
    return str(evolve(location, function=None)) if location.line or location.address else ""


def where(location: Location) -> str:
    return f" at {place_of(location)}" if place_of(location) else ""


def _subject(row: Construct) -> str:
    what = f"{row.kind} {row.name}" if row.name and (row.kind == "range" or row.directive) else row.kind
    return f"{row.function}: " * bool(row.function) + what + where(row.location)


def _times(before: int, after: int, estimate: Estimate | None) -> str:
    change = f"{duration(abs(after - before))} {'more' if after > before else 'less'}"
    growth = percent_change(after / max(before, 1) - 1) + (
        f" [{interval(estimate.low, estimate.high)}]" if estimate else ""
    )
    return f"{change} ({duration(before)} -> {duration(after)}, {growth})"


def wall_change(before_ns: int, after_ns: int, estimate: Estimate | None) -> Iterator[Change]:
    """Repeats show whether a short run's time means something, which is otherwise doubted."""
    times = (estimate.before_ns, estimate.after_ns) if estimate else (before_ns, after_ns)
    if max(times) >= (SHORTEST_JUDGED_NS if estimate else _SHORTEST_JUDGED_WALL_NS) and times[0] != times[1]:
        message = f"the whole run takes {_times(*times, estimate)}"
        yield _within(change_at("wall_ns", NOWHERE, times, times[0], message), estimate)


def find_time_changes(
    groups: Sequence[Partners], before_ns: int, after_ns: int, judge: Judge
) -> tuple[list[Change], list[Change]]:
    """The changes, noise included; and those that may only be work that moved. The times are sums over processes."""
    shortest_ns, run_ns = max(SHORTEST_JUDGED_NS, MIN_SHARE * min(before_ns, after_ns)), after_ns - before_ns
    if judge.wall and judge.wall.allows_for_load:
        run_ns = round(before_ns * judge.wall.growth)
    changes, moved = list[Change](), list[Change]()
    judged = [
        (partners, old, new, (old.total_ns, new.total_ns))
        for partners in groups
        for old, new in _timed_pairs(*partners)
        if old.total_ns is not None and new.total_ns is not None and max(old.total_ns, new.total_ns) >= shortest_ns
    ]
    for partners, old, new, times in judged:
        if estimate := judge.of_construct(old, new, among=len(judged)):
            times = estimate.before_ns, estimate.after_ns
        extra_ns = times[1] - times[0]
        is_noise = estimate and not estimate.is_clear
        doubts = [] if is_noise else list(_elsewhere(groups, partners, old, new, -extra_ns, run_ns))
        most, some = ([f", but {why}" for ns, why in doubts if part * ns >= abs(extra_ns)] for part in (2, 10))
        figures = " -> ".join(map(duration, times)) + most[0] if most else _times(*times, estimate) + "".join(some[:1])
        if not most and not is_noise and (caller := main_caller(old, new)) and caller.location != NOWHERE:
            figures += f", mostly when called from {caller.location}"
        change = change_at("time_ns", new.location, times, times[0], f"{_subject(new)} takes {figures}")
        if extra_ns:
            (moved if most else changes).append(_within(evolve(change, construct=new), estimate))
    if judge.wall and not judge.wall.is_clear:
        return largest_first(changes), largest_first(moved)
    # A construct without a partner may only be work that moved, unless the run's time changed to match.
    outermost = [each for each in groups if lead_of(each).kind in _OUTERMOST]
    unexplained_ns = run_ns - sum(map(growth_ns, filter(all, outermost)))
    for partners in (each for each in outermost if not all(each)):
        lead, extra_ns = lead_of(partners), growth_ns(partners)
        if abs(extra_ns) >= shortest_ns and min(run_ns / extra_ns, unexplained_ns / extra_ns) >= 1 / 2:
            what = f"{'is new, and takes' if extra_ns > 0 else 'is gone, and took'} {duration(abs(extra_ns))}"
            times = max(-extra_ns, 0), max(extra_ns, 0)
            changes.append(change_at("time_ns", lead.location, times, 0, f"{_subject(lead)} {what}"))
    return largest_first(changes), largest_first(moved)


def largest_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: -abs(change.after - change.before))


def _elsewhere(
    groups: Sequence[Partners], own: Partners, old: Construct, new: Construct, saved_ns: int, run_ns: int
) -> Iterator[tuple[int, str]]:
    """How much of a construct's change may be work that moved, with each reason to think so."""
    waits_ns = sum(growth_ns(each) for each in groups if lead_of(each).kind in _WAITS)
    if saved_ns < 0:  # A loss stands, unless the construct took next to no time because it only queued its work.
        if old.kind not in _ENDS_WITH_ITS_WORK and 10 * (old.total_ns or 0) < -saved_ns:
            yield -waits_ns, f"waits take {duration(-waits_ns)} less"
        return
    if new.kind not in _ENDS_WITH_ITS_WORK:
        yield waits_ns, f"waits take {duration(waits_ns)} more"
    others = [(lead, each) for each in groups if each != own and (lead := lead_of(each)).kind in _OUTERMOST]
    beside_ns = sum(max(growth_ns(each), 0) for lead, each in others if lead.function == new.function)
    yield beside_ns, f"its function's other constructs take {duration(beside_ns)} more"
    takers = {lead.function for lead, each in others if not each[0] and lead.count >= new.count} - {new.function}
    taken_ns = sum(max(sum(growth_ns(each) for lead, each in others if lead.function == name), 0) for name in takers)
    yield taken_ns, f"functions with new constructs take {duration(taken_ns)} more"
    yield saved_ns + run_ns, f"the run saves {'only ' + duration(-run_ns) if run_ns < 0 else 'nothing'}"


def _timed_pairs(old: Group | None, new: Group | None) -> Iterator[tuple[Construct, Construct]]:
    if not old or not new or new.lead.kind in _NOT_JUDGED:
        return
    if new.lead.timing or old.lead.timing:  # An operation on its own, such as a library's kernel.
        if old.lead.timing == new.lead.timing:
            yield old.lead, new.lead
        return
    if old.only_queues == new.only_queues:
        yield old.lead, new.lead
    # The construct of queued work ends before that work does.
    for kind in ("kernel", "upload", "download") if old.only_queues or new.only_queues else ("kernel",):
        first, second = (_device_timed(group, kind) for group in (old, new))
        if first and second:
            yield first, second
        elif kind == "kernel" and old.only_queues != new.only_queues:  # A port between the host and a queue.
            if first and old.only_queues and not new.of_kind(kind):
                yield first, new.lead
            if second and new.only_queues and not old.of_kind(kind):
                yield old.lead, second


def _device_timed(group: Group, kind: str) -> Construct | None:
    rows = group.of_kind(kind)
    return merge(rows) if rows and all(row.timing == "device" for row in rows) else None
