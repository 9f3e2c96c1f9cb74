"""Judges partners: which differences are large enough to mean something, and which savings are real."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve, field, frozen

from dualprof.analyses.constructs import Construct
from dualprof.analyses.diff.clauses import copied_variables
from dualprof.analyses.diff.pairing import REGIONS, Group, Partners, growth_ns, lead_of, variable_of
from dualprof.model import NOWHERE, Location
from dualprof.units import duration, percent_change, plural, size

SHORTEST_JUDGED_NS = 10_000_000
_SHORTEST_JUDGED_WALL_NS = 100_000_000
_MIN_SHARE = 0.01
# Compilers differ in how they pass scalars and array descriptors.
_MIN_BYTES = 1024
_MIN_BYTES_A_COPY = 128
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


def _change(
    measure: str, at: Location, values: Sequence[int], base: int, message: str, variables: Sequence[str] = ()
) -> Change:
    before, after = values
    growth = (after - before) / base if base else None
    return Change(measure, at.function, at.file, at.line, before, after, growth, tuple(variables), message, at)


def place_of(location: Location) -> str:
    """Its file and line, or its address."""
    return str(evolve(location, function=None)) if location.line or location.address else ""


def _where(location: Location) -> str:
    return f" at {place_of(location)}" if place_of(location) else ""


def _subject(row: Construct) -> str:
    what = f"{row.kind} {row.name}" if row.kind == "range" else row.kind
    return f"{row.function}: " * bool(row.function) + what + _where(row.location)


def _times(before: int, after: int) -> str:
    change = f"{duration(abs(after - before))} {'more' if after > before else 'less'}"
    return f"{change} ({duration(before)} -> {duration(after)}, {percent_change(after / max(before, 1) - 1)})"


def wall_change(before_ns: int, after_ns: int) -> Iterator[Change]:
    if max(before_ns, after_ns) >= _SHORTEST_JUDGED_WALL_NS and before_ns != after_ns:
        message = f"the whole run takes {_times(before_ns, after_ns)}"
        yield _change("wall_ns", NOWHERE, (before_ns, after_ns), before_ns, message)


def find_time_changes(groups: Sequence[Partners], before_ns: int, after_ns: int) -> tuple[list[Change], list[Change]]:
    """The losses and gains; and the changes that may only be work that moved. The times are sums over processes."""
    shortest_ns, run_ns = max(SHORTEST_JUDGED_NS, _MIN_SHARE * min(before_ns, after_ns)), after_ns - before_ns
    changes, moved = list[Change](), list[Change]()
    for partners, old, new in ((each, *rows) for each in groups for rows in _timed_pairs(*each)):
        if old.total_ns is None or new.total_ns is None or max(old.total_ns, new.total_ns) < shortest_ns:
            continue
        times, extra_ns = (old.total_ns, new.total_ns), new.total_ns - old.total_ns
        doubts = list(_elsewhere(groups, partners, old, new, run_ns))
        most, some = ([f", but {why}" for ns, why in doubts if part * ns >= abs(extra_ns)] for part in (2, 10))
        figures = " -> ".join(map(duration, times)) + most[0] if most else _times(*times) + "".join(some[:1])
        message = f"{_subject(new)} takes {figures}"
        if extra_ns:
            (moved if most else changes).append(_change("time_ns", new.location, times, times[0], message))
    # A construct without a partner may only be work that moved, unless the run's time changed to match.
    outermost = [each for each in groups if lead_of(each).kind in _OUTERMOST]
    unexplained_ns = run_ns - sum(map(growth_ns, filter(all, outermost)))
    for partners in (each for each in outermost if not all(each)):
        lead, extra_ns = lead_of(partners), growth_ns(partners)
        if abs(extra_ns) >= shortest_ns and min(run_ns / extra_ns, unexplained_ns / extra_ns) >= 1 / 2:
            what = f"{'is new, and takes' if extra_ns > 0 else 'is gone, and took'} {duration(abs(extra_ns))}"
            times = max(-extra_ns, 0), max(extra_ns, 0)
            changes.append(_change("time_ns", lead.location, times, 0, f"{_subject(lead)} {what}"))
    return _largest_first(changes), _largest_first(moved)


def _largest_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: -abs(change.after - change.before))


def _elsewhere(
    groups: Sequence[Partners], own: Partners, old: Construct, new: Construct, run_ns: int
) -> Iterator[tuple[int, str]]:
    """How much of a construct's change may be work that moved, with each reason to think so."""
    saved_ns = (old.total_ns or 0) - (new.total_ns or 0)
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
    if old.only_queues == new.only_queues:
        yield old.lead, new.lead
    # The construct of an asynchronous kernel ends before the kernel does.
    first, second = ([row for row in group.of_kind("kernel") if row.timing == "device"] for group in (old, new))
    if len(first) == len(second) == 1 and new.lead.kind != "kernel":
        yield first[0], second[0]


def find_byte_changes(groups: Sequence[Partners]) -> list[Change]:
    """By function, so that a copy which moves to another construct is no change."""
    by_function: dict[str | None, list[Partners]] = defaultdict(list)
    for partners in groups:
        by_function[lead_of(partners).function].append(partners)
    changes = []
    for kind in ("upload", "download"):
        all_before, _ = _sums(groups, kind)
        total_before, total_after = _sums(groups, kind, _MIN_BYTES_A_COPY)
        for own in by_function.values():
            before, after = _sums(own, kind, _MIN_BYTES_A_COPY)
            # Without a like change in the whole run, the copy only moved to another function.
            sign = 1 if after > before else -1
            extra = min(sign * (after - before), sign * (total_after - total_before))
            old_bytes, new_bytes = _sums(own, kind)
            if min(extra, sign * (new_bytes - old_bytes)) >= max(_MIN_BYTES, _MIN_SHARE * total_before):
                changes.append(_byte_change(own, kind, (old_bytes, new_bytes), all_before))
    return _largest_first(changes)


def _sums(groups: Sequence[Partners], kind: str, least_a_copy: int = 0) -> list[int]:
    sides = ([row for pair in groups if (group := pair[side]) for row in group.of_kind(kind)] for side in (0, 1))
    return [sum(row.bytes for row in rows if row.bytes and row.bytes >= least_a_copy * row.count) for rows in sides]


def _byte_change(groups: Sequence[Partners], kind: str, values: tuple[int, int], total_before: int) -> Change:
    before, after = values
    more = after > before
    ordered = [(old, new) if more else (new, old) for old, new in groups]
    lighter, heavier = max(ordered, key=lambda pair: _sums([pair], kind)[1] - _sums([pair], kind)[0])
    assert heavier
    location = heavier.lead.location
    variables, certain = _culprits(lighter.of_kind(kind) if lighter else [], heavier.of_kind(kind))
    copies = sum(row.count for row in heavier.of_kind(kind) if not variables or variable_of(row) in variables)
    # Only the later run's source is likely to be still as it was compiled.
    if not variables and more and location.file and location.line and not location.approximate:
        variables = copied_variables(location.file, location.line, kind)
        certain = len(variables) == 1
    listed = ", ".join(variables[:4]) + (", ..." if len(variables) > 4 else "")
    what = f"{'' if certain else 'among '}{listed}, in " if variables else ""
    message = (
        f"{location.function or 'unknown code'} {kind}s {size(abs(after - before))} {'more' if more else 'less'} "
        f"({size(before)} -> {size(after)}): {what}{plural(copies, 'transfer')}{_where(location)}"
        f"{'' if more else ' before'}"
    )
    return _change(f"{kind}_bytes", location, values, total_before, message, variables)


def _culprits(lighter: Sequence[Construct], heavier: Sequence[Construct]) -> tuple[list[str], bool]:
    """The variables that explain the difference, and whether each surely adds to it."""
    growth: Counter[str | None] = Counter()
    for sign, rows in ((-1, lighter), (1, heavier)):
        for row in rows:
            growth[variable_of(row)] += sign * (row.bytes or 0)
    extra = growth.total()
    unnamed = -growth.pop(None, 0)
    grown = [(name, amount) for name, amount in growth.most_common() if name and amount > _MIN_SHARE * extra]
    # What the other run copies without names may be any variable that is small enough.
    surely = [name for name, amount in grown if amount > unnamed]
    return (surely, True) if surely else ([name for name, _ in grown], len(grown) == 1)
