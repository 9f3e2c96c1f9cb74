"""One row for each construct, from the recorder's totals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import evolve, field, frozen

from dualprof.model import (
    DEVICE_KINDS,
    TRANSFER_KINDS,
    Caller,
    Kind,
    Location,
    Process,
    Timing,
    Totals,
    name_of,
)

_PARTS_OF_OTHERS = {Kind.IMPLICIT_TASK, Kind.JOIN, Kind.TASKGROUP_WAIT, Kind.IMPLICIT_DATA, Kind.ARGUMENTS}
# Every thread of the team runs these at once, so their time is the mean over the team.
_TEAM_WIDE = {Kind.LOOP, Kind.SECTIONS, Kind.BARRIER, Kind.WORKSHARE, Kind.DISTRIBUTE, Kind.SCOPE}
_WITH_BYTES = {*TRANSFER_KINDS, Kind.ALLOC, Kind.FREE, Kind.MPI}
_WITHOUT_WAIT = {Kind.COMPUTE, Kind.DATA, *DEVICE_KINDS} - {Kind.WAIT}


@frozen
class CallerRow:
    """The part of a construct that one place called for."""

    file: str | None
    line: int | None
    function: str | None
    name: str | None  # its Kokkos label or range
    count: int
    total_ns: int | None
    wait_ns: int | None
    share: float | None
    location: Location = field(repr=False, metadata={"json": False})
    is_kokkos: bool = field(default=False, repr=False, metadata={"json": False})

    def part_of(self, wall_ns: int) -> int | None:
        return None if self.share is None else round(self.share * wall_ns)


@frozen
class Construct:
    model: str
    kind: str
    file: str | None
    line: int | None
    function: str | None
    name: str | None
    count: int
    total_ns: int | None
    wait_ns: int | None
    bytes: int | None
    share: float | None  # of the wall time; a construct's share includes those of the constructs inside it
    timing: str | None  # of a device operation: "device", "host", or "enqueue" if the host only saw it queued
    approximate: bool
    address: str | None
    location: Location = field(repr=False, metadata={"json": False})
    # The costliest first; they add up to the construct. There are none unless it has several, or is a library's.
    callers: tuple[CallerRow, ...] = field(default=(), metadata={"csv": False})
    is_generic: bool = field(default=False, repr=False, metadata={"json": False})  # a library's or a template's
    directive: Location | None = field(default=None, repr=False, metadata={"json": False})  # if it is a caller's part

    def part_of(self, wall_ns: int) -> int | None:
        """Unlike `total_ns`, this never exceeds the run's wall time."""
        return None if self.share is None else round(self.share * wall_ns)


class _Key(NamedTuple):
    model: str
    kind: int
    location: Location
    name: str | None


def list_constructs(processes: Sequence[Process]) -> list[Construct]:
    """The costliest first. Processes add up."""
    sums: dict[_Key, Totals] = defaultdict(Totals)
    timings: dict[_Key, set[Timing | None]] = defaultdict(set)
    by_caller: dict[_Key, dict[Caller, Totals]] = defaultdict(lambda: defaultdict(Totals))
    approximate, matched, generic = set(), set(), set()
    for process in processes:
        for number, totals in process.totals.items():
            site = process.site(number)
            if site.kind and site.kind not in _PARTS_OF_OTHERS:
                key = _Key(site.model, site.kind, site.location, site.name)
                if number in process.matched_sites:
                    matched.add(key)
                sums[key] += totals if site.kind != Kind.MPI or number in process.matched_sites else _unmatched(totals)
                by_caller[key][site.caller or Caller()] += totals
                if site.is_generic:
                    generic.add(key)
                timings[key].add(process.timing(number))
                if site.location.approximate:
                    approximate.add((key.kind, key.location))
    _join_data_regions(sums)
    all_ns = sum(process.duration_ns for process in processes)
    rows = [
        _row(key, totals, timings[key], all_ns, (key.kind, key.location) in approximate) for key, totals in sums.items()
    ]
    rows = [
        evolve(row, wait_ns=None) if key.kind == Kind.MPI and key not in matched else row
        for key, row in zip(sums, rows, strict=True)
    ]
    rows = [
        evolve(row, callers=_callers(key, by_caller[key], timings[key], all_ns), is_generic=key in generic)
        if by_caller.get(key, {}).keys() - {Caller()}
        else row
        for key, row in zip(sums, rows, strict=True)
    ]
    return sorted(rows, key=lambda row: (-(row.share or 0), -(row.bytes or 0), row.line or 0, row.kind))


def split_by_callers(whole: Construct) -> list[Construct]:
    """Each place that calls it as a construct of its own. Only Kokkos's labels tell the parts of one place apart."""
    places = defaultdict(list)
    for part in whole.callers:
        places[part.location, part.name if part.is_kokkos else whole.name].append(part)

    def summed(parts: Sequence[CallerRow]) -> dict[str, Any]:
        known = (name for name in ("count", "total_ns", "wait_ns", "share") if getattr(whole, name) is not None)
        return {name: sum(getattr(part, name) or 0 for part in parts) for name in known}

    bare = evolve(whole, approximate=False, address=None, callers=(), directive=whole.location)
    return [
        evolve(bare, file=at.file, line=at.line, function=at.function, location=at, name=name, **summed(parts))
        for (at, name), parts in places.items()
    ]


def as_written(constructs: Sequence[Construct]) -> list[Construct]:
    """For people: a library's or a template's construct gives way to its callers, which are what the user wrote."""
    parts = [part for row in constructs if row.is_generic for part in split_by_callers(row)]
    repeats = repeated_by(parts)
    rows = [row for row in constructs if not row.is_generic and not repeats(row)]
    return sorted((*rows, *parts), key=lambda row: -(row.share or 0))


def repeated_by(parts: Iterable[Construct]) -> Callable[[Construct], bool]:
    """A Kokkos kernel is a range too, which says the same as its part of a region."""
    shown = {(part.location, part.name) for part in parts}
    return lambda row: row.kind == "range" and (row.location, row.name) in shown


def _callers(
    key: _Key, parts: Mapping[Caller, Totals], timings: set[Timing | None], all_ns: int
) -> tuple[CallerRow, ...]:
    rows = []
    for caller, totals in parts.items():
        at, own = caller.location, _row(key, totals, timings, all_ns, False)
        figures = own.count, own.total_ns, own.wait_ns, own.share
        rows.append(CallerRow(at.file, at.line, at.function, caller.name, *figures, at, caller.is_kokkos))
    return tuple(sorted(rows, key=lambda row: (-(row.share or 0), -row.count, row.line or 0)))


def _unmatched(totals: Totals) -> Totals:
    """To the recorder, all of an MPI call is waiting."""
    return evolve(totals, wait_ns=0)


def _join_data_regions(sums: dict[_Key, Totals]) -> None:
    """Runtimes report a structured data region as an enter and an exit at one place."""
    for enter in [key for key in sums if key.kind == Kind.DATA and key.name == "enter data"]:
        leave = enter._replace(name="exit data")
        if leave in sums and (enter.location.line or enter.location.address):
            sums[enter._replace(name=None)] += sums.pop(enter) + evolve(sums.pop(leave), count=0)


def _row(key: _Key, totals: Totals, timings: set[Timing | None], all_ns: int, approximate: bool) -> Construct:
    known = [each for each in timings if each is not None and key.kind in DEVICE_KINDS]
    timing = name_of(Timing, min(known)) if known else None
    is_timed = timing is not None if key.kind in DEVICE_KINDS else key.kind != Kind.SINGLE or None not in timings
    on_host_ns = totals.wall_ns if key.kind in _TEAM_WIDE else totals.time_ns
    wall_ns = totals.device_ns if timing == "device" else totals.wall_ns
    return Construct(
        model=key.model,
        kind=name_of(Kind, key.kind),
        file=key.location.file,
        line=key.location.line,
        function=key.location.function,
        name=key.name,
        count=totals.count,
        total_ns=(totals.device_ns if timing == "device" else on_host_ns) if is_timed else None,
        wait_ns=None if key.kind in _WITHOUT_WAIT or (key.kind == Kind.SINGLE and not is_timed) else totals.wait_ns,
        bytes=(totals.bytes or None) if key.kind in _WITH_BYTES else None,
        share=wall_ns / all_ns if is_timed and all_ns else None,
        timing=timing,
        approximate=approximate,
        address=key.location.address,
        location=evolve(key.location, approximate=approximate),
    )
