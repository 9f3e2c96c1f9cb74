"""Finds each construct's partner in another run, by function, place and order. It judges nothing."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from attrs import evolve, frozen

from dualprof.analyses.constructs import Construct
from dualprof.errors import DualprofError
from dualprof.model import DEVICE_KINDS, Kind, Location, Recording, name_of
from dualprof.store.database import connect
from dualprof.store.processes import rows_of

REGIONS = ("parallel", "teams", "compute")  # a port may turn any of these into another
_OPERATIONS = {name_of(Kind, kind) for kind in DEVICE_KINDS}
# The name says which construct this is. Other names, such as a kernel's, differ between compilers.
_TOLD_BY_NAME = ("range", "data")
_MAX_COMPARISONS = 200_000
_T = TypeVar("_T")


@frozen(eq=False)
class Group:
    """A construct with what it caused: a compute construct's kernel, copies and teams, or a data construct's copies."""

    lead: Construct
    members: tuple[Construct, ...]

    @property
    def file(self) -> str:
        return os.path.basename(self.lead.file or "")

    @property
    def line(self) -> int:
        return self.lead.line or 0

    def of_kind(self, kind: str) -> list[Construct]:
        return [member for member in self.members if member.kind == kind]

    @property
    def only_queues(self) -> bool:
        """Whether its time on the host leaves out the work that it started."""
        own_ns = self.lead.total_ns or 0
        return any(
            member.timing == "enqueue" or (member.timing == "device" and (member.total_ns or 0) > own_ns)
            for member in self.members
        )

    def bytes(self, kind: str) -> int:
        return sum(member.bytes or 0 for member in self.of_kind(kind))


Partners = tuple[Group | None, Group | None]


def lead_of(partners: Partners) -> Construct:
    """The later run's, if it has one."""
    return next(group.lead for group in reversed(partners) if group)


def growth_ns(partners: Partners) -> int:
    old, new = (group.lead.total_ns or 0 if group else 0 for group in partners)
    return new - old


def variable_of(row: Construct) -> str | None:
    """Without its section, whose spelling may change."""
    return row.name.split("[")[0].split("(")[0].strip() or row.name if row.name else None


def merge(rows: Sequence[Construct]) -> Construct:
    """Rows of one kind at one place, as one."""

    def total(name: str) -> int | None:
        known = [getattr(row, name) for row in rows if getattr(row, name) is not None]
        return sum(known) if known else None

    names = ", ".join(dict.fromkeys(row.name for row in rows if row.name))
    sums = {name: total(name) for name in ("count", "total_ns", "wait_ns", "bytes", "share")}
    return evolve(rows[0], name=names or None, **sums)  # type: ignore[arg-type]


def _groups(constructs: Iterable[Construct]) -> Iterator[Group]:
    places: dict[Location, list[Construct]] = defaultdict(list)
    for row in constructs:
        places[row.location].append(row)
    for rows in places.values():
        owners = sorted((row for row in rows if row.kind in ("compute", "data")), key=lambda row: row.kind)
        if owners:
            caused = [owners[0], *(row for row in rows if _is_caused_by(owners[0], row))]
            yield Group(owners[0], tuple(caused))
            rows = [row for row in rows if row not in caused]
        yield from (Group(row, (row,)) for row in rows if row.kind not in _OPERATIONS)
        for kind in sorted(_OPERATIONS.intersection(row.kind for row in rows)):
            calls = [row for row in rows if row.kind == kind]
            yield Group(merge(calls), tuple(calls))


def _is_caused_by(owner: Construct, row: Construct) -> bool:
    inside = owner.kind == "compute" and owner.line is not None and row.kind not in ("compute", *_TOLD_BY_NAME)
    return inside or row.kind in _OPERATIONS


def pair(runs: Sequence[Recording], constructs: Sequence[Iterable[Construct]]) -> list[Partners]:
    """Every construct of both runs is in exactly one group of the result."""
    sides = [sorted(_groups(each), key=_order) for each in constructs]
    old_build, new_build = map(binaries, runs)
    if old_build and new_build and (old_build <= new_build or new_build <= old_build):
        places = _split(sides, lambda group: (_identity(group), group.lead.location))
        return [partners for alike in places for partners in zip_longest(*alike)]
    # Counts and times tell constructs apart only if both runs did the same work in the same way.
    same_input = len({(*each.command[1:], each.thread_count) for run in runs for each in run.processes[:1]}) == 1
    kept = set.intersection(*({(_identity(group), group.file) for group in side} for side in sides))
    # Static functions of one name stay apart, as far as their files kept their names.
    lists = _split(sides, lambda group: (_identity(group), (_identity(group), group.file) in kept and group.file))
    moved = [(old[0].file, old[0].line, shift) for old, new in lists if (shift := _shift(old, new)) is not None]
    found = [partners for old, new in lists for partners in _by_place(old, new, moved, same_input)]
    lone = [partners for partners in found if not all(partners) and lead_of(partners).kind in REGIONS]
    ported = [sorted(filter(None, (partners[side] for partners in lone)), key=_order) for side in (0, 1)]
    found = [partners for partners in found if all(partners) or lead_of(partners).kind not in REGIONS]
    return found + [each for alike in _split(ported, lambda group: group.lead.function) for each in _align(*alike)]


def pair_callers(old: Iterable[Construct], new: Iterable[Construct]) -> list[Partners]:
    """Function and Kokkos label tell them apart first, and then their order."""
    sides = [sorted((Group(row, (row,)) for row in rows), key=_order) for rows in (old, new)]
    lists = _split(sides, lambda group: (group.lead.function, group.lead.name))
    return [partners for alike in lists for partners in _by_place(*alike, [], alike=True)]


def binaries(run: Recording) -> set[object]:
    """Those that hold the first process's constructs."""
    for process in run.processes[:1]:
        with suppress(DualprofError), connect(Path(process.database)) as connection:
            used = {module for (module,) in rows_of(connection, "sites", process.row, "module?")}  # not by samples
            modules = rows_of(connection, "modules", process.row, "id t:build_id? size mtime_ns")
            return {build_id or (size, mtime_ns) for number, build_id, size, mtime_ns in modules if number in used}
    return set()


def _order(group: Group) -> tuple[str, int, int, str]:
    return group.file, group.line, len(group.lead.address or ""), group.lead.address or ""


def _identity(group: Group) -> object:
    return group.lead.function, group.lead.kind, group.lead.kind in _TOLD_BY_NAME and group.lead.name


def _split(sides: Iterable[Iterable[_T]], key: Callable[[_T], object]) -> list[tuple[list[_T], list[_T]]]:
    """For each key, what has it in the earlier run and in the later."""
    found: dict[object, tuple[list[_T], list[_T]]] = defaultdict(lambda: ([], []))
    for index, side in enumerate(sides):
        for each in side:
            found[key(each)][index].append(each)
    return list(found.values())


def _shift(old: list[Group], new: list[Group]) -> int | None:
    """By how many lines all of these moved, if they did so together."""
    shifts = {second.line - first.line for first, second in zip(old, new, strict=False)}
    return shifts.pop() if len(old) == len(new) and len(shifts) == 1 and old[0].file == new[0].file else None


def _by_place(old: list[Group], new: list[Group], moved: list[tuple[str, int, int]], alike: bool) -> list[Partners]:
    """Those that are where their neighbours in the file say they should be pair first, and the rest by order."""
    if not old or not new or old[0].file != new[0].file or _shift(old, new) is not None:
        return _align(old, new)
    known = [(line, shift) for file, line, shift in moved if file == old[0].file]
    _, above = max((each for each in known if each[0] < old[0].line), default=(0, 0))
    _, below = min((each for each in known if each[0] > old[-1].line), default=(0, None))
    if alike and above != below:  # An edit may have put a new construct on an old one's line.
        return _align(old, new)
    at_line = {group.line: group for group in reversed(new) if group.line}
    placed = {group: at_line.pop(group.line + above) for group in old if group.line + above in at_line}
    rest = [group for group in old if group not in placed], [group for group in new if group not in placed.values()]
    return [*placed.items(), *_align(*rest)]


def _align(old: list[Group], new: list[Group]) -> list[Partners]:
    """Keeps the order, and leaves out those of the longer list that make the others most alike."""
    if len(old) > len(new):
        return [(second, first) for first, second in _align(new, old)]
    spare = len(new) - len(old)
    if not spare or not old or len(old) * spare > _MAX_COMPARISONS:
        return list(zip_longest(old, new))
    # best[i][s] is the most likeness that old[i:] can reach once s of `new` are left out.
    best = [[0.0] * (spare + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        for s in reversed(range(spare + 1)):
            paired = _likeness(old, i, new, i + s) + best[i + 1][s]
            best[i][s] = max(paired, best[i][s + 1]) if s < spare else paired
    partners: list[Partners] = []
    i = 0
    for j, group in enumerate(new):
        pairs = i < len(old) and best[i][j - i] == _likeness(old, i, new, j) + best[i + 1][j - i]
        partners.append((old[i] if pairs else None, group))
        i += pairs
    return partners


def _closeness(first: int | None, second: int | None) -> float:
    return min(first, second) / max(first, second) if first and second else 0


def _likeness(old: list[Group], i: int, new: list[Group], j: int) -> float:
    """What does not vary from run to run weighs more than time."""
    first, second = old[i], new[j]
    names = [{variable_of(row) for row in group.members if row.bytes} - {None} for group in (first, second)]
    return (
        2 * _closeness(first.lead.count, second.lead.count)
        + sum(_closeness(first.bytes(kind), second.bytes(kind)) for kind in ("upload", "download"))
        + len(names[0] & names[1]) / max(len(names[0] | names[1]), 1)
        + _closeness(first.lead.total_ns, second.lead.total_ns)
        + (first.lead.location == second.lead.location) / 2
        + sum(0 != _distance(old, i, step) == _distance(new, j, step) for step in (-1, 1)) / 8
    )


def _distance(groups: list[Group], index: int, step: int) -> int:
    """In lines, to a neighbour; 0 if there is none."""
    return groups[index + step].line - groups[index].line if 0 <= index + step < len(groups) else 0


def pair_members(old: Group | None, new: Group | None) -> Iterator[tuple[Construct | None, Construct | None]]:
    """Copies are paired by variable where both runs name them. Otherwise each side's are merged, as GCC's come."""
    members = [list(group.members) if group else [] for group in (old, new)]
    if old and new and old.lead.kind != new.lead.kind:
        yield old.lead, new.lead
        members = [[row for row in group.members if row is not group.lead] for group in (old, new)]
    for sides in _split(members, lambda row: row.kind):
        by_variable = not all(sides) or all(row.name and row.bytes for side in sides for row in side)
        for first, second in _split(sides, variable_of) if by_variable else [sides]:
            yield merge(first) if first else None, merge(second) if second else None
