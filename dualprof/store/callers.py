"""Gives the sites of shared constructs their callers. docs/locations.md has the rules."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from dualprof.model import NOWHERE, Caller, Kind, Location, Process, Site
from dualprof.model.format import Owner
from dualprof.store.database import connect
from dualprof.store.frames import StoredFrame, read_frames, read_tree
from dualprof.store.processes import optional_rows_of, rows_of
from dualprof.symbols import is_fortran
from dualprof.symbols.code import Level
from dualprof.symbols.libraries import Party, is_installed, is_library_code
from dualprof.symbols.names import LAMBDA

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp", ".tcc", ".cuh")
_NEAR = 2  # lines between a directive and the call that it becomes


class _Link(NamedTuple):
    """How a site was reached."""

    frame: int
    range: int
    path: int  # equal for equal paths, in any process
    code: int  # tells a template's instantiations apart


class _Reached(NamedTuple):
    process: Process
    links: dict[int, _Link]
    derived: dict[int, int]  # the parent of each site that is part of another


class _Use(NamedTuple):
    process: int
    site: int
    link: _Link


class _Step(NamedTuple):
    level: Level
    is_library: bool

    @property
    def location(self) -> Location:
        return Location(self.level.function or None, self.level.file, self.level.line)


def with_callers(processes: Sequence[Process]) -> list[Process]:
    """Ranks mostly reach the same sites in the same ways, and the first of those stands for the rest."""
    numbers: dict[Hashable, int] = {}
    distinct, alike = list[_Reached](), []
    for database, own in groupby(processes, lambda process: process.database):
        with connect(Path(database)) as connection:
            for process in own:
                links, derived = _read_links(connection, process.row)
                ways = tuple((number, link.range, link.path, link.code) for number, link in links.items())
                key = tuple(process.sites.items()), ways, tuple(derived.items())
                alike.append(numbers.setdefault(key, len(distinct)))
                if alike[-1] == len(distinct):
                    distinct.append(_Reached(process, links, derived))
    sites = _sites_with_callers(distinct)
    return [evolve(process, sites=sites[number]) for process, number in zip(processes, alike, strict=True)]


def _sites_with_callers(reached: Sequence[_Reached]) -> Sequence[Mapping[int, Site]]:
    processes, uses = [each.process for each in reached], defaultdict[object, list[_Use]](list)
    for index, (process, links, _) in enumerate(reached):
        for number in links.keys() & process.sites.keys():
            site = process.sites[number]
            uses[site.kind, site.location, site.name].append(_Use(index, number, links[number]))
    # Naming a path's code takes a while, and most programs' constructs stand for themselves.
    wanted = [each for each in uses.values() if _may_have_callers(processes, each)]
    if not wanted:
        return [process.sites for process in processes]
    # One process's samples are named in the same go, which saves reading the debug information again for them.
    trees, _ = read_frames(processes, only_callers=len(processes) > 1)
    sites = [dict(process.sites) for process in processes]
    for each in wanted:
        for use, site in zip(each, _split(processes, trees, each), strict=True):
            sites[use.process][use.site] = site
    for own_sites, (_, _, derived) in zip(sites, reached, strict=True):
        for number, parent in sorted(derived.items()):
            if number in own_sites and (whole := own_sites.get(parent)) and whole.caller:
                own_sites[number] = evolve(own_sites[number], caller=whole.caller, is_generic=whole.is_generic)
    return sites


def _read_links(connection: sqlite3.Connection, row: int) -> tuple[dict[int, _Link], dict[int, int]]:
    """Also the parent of each site that is part of another."""
    rows = optional_rows_of(connection, "callers", row, "site frame range")
    if not rows:
        return {}, {}
    paths: dict[int, int] = {}
    for number, frame in read_tree(connection, row, only_callers=True).items():
        paths[number] = hash((paths.get(frame.parent, 0), frame.offset))
    sites = {number: rest for number, *rest in rows_of(connection, "sites", row, "id offset parent")}
    links = {site: _Link(at, around, paths.get(at, 0), sites[site][0]) for site, at, around in rows if site in sites}
    return links, {number: parent for number, (_, parent) in sites.items() if parent}


def _may_have_callers(processes: Sequence[Process], uses: Sequence[_Use]) -> bool:
    at = processes[uses[0].process].sites[uses[0].site].location
    ways = {(use.link.path, use.link.range and processes[use.process].site(use.link.range).name) for use in uses}
    return len(ways) > 1 or not at.line or is_library_code(at.file, at.function)


def _split(
    processes: Sequence[Process], trees: Sequence[Mapping[int, StoredFrame]], uses: Sequence[_Use]
) -> Iterator[Site]:
    """The sites of one construct, in the order of its uses."""
    sites = [processes[use.process].sites[use.site] for use in uses]
    at, paths, is_template = sites[0].location, dict[int, list[_Step]](), False
    for use in {use.link.path: use for use in uses}.values():
        steps = list(_steps(trees[use.process], use.link.frame))
        inside = 0 if sites[0].kind == Kind.RANGE else _count_inside(steps, at)
        is_template |= any(step.level.is_template for step in steps[:inside])
        own = [step for step in steps[inside:] if not step.is_library]
        # Past a library without lines, its inner functions would say no more than the construct's own.
        paths[use.link.path] = [step for step in own if step.level.line or at.line] or own or steps[inside:]
    has_instances = is_template and len({use.link.code for use in uses}) > 1
    depth = _count_wrappers(paths.values()) if has_instances else 0
    places = {path: steps[depth].location if steps else NOWHERE for path, steps in paths.items()}
    if sites[0].kind == Kind.RANGE:
        yield from (evolve(site, location=places[use.link.path]) for site, use in zip(sites, uses, strict=True))
        return
    callers = [_caller(places[use.link.path], processes[use.process].sites.get(use.link.range)) for use in uses]
    is_librarys = is_library_code(at.file, at.function) or (not at.line and any(each.line for each in places.values()))
    if not is_librarys and len(set(callers)) == 1:
        yield from sites
        return
    is_generic = is_librarys or (has_instances and len(set(places.values())) > 1)
    for site, caller in zip(sites, callers, strict=True):
        yield evolve(site, caller=caller, is_generic=is_generic and caller.location != NOWHERE)


def _caller(place: Location, around: Site | None) -> Caller:
    return Caller(place, around.name, around.is_kokkos_kernel) if around else Caller(place)


def _steps(tree: Mapping[int, StoredFrame], number: int) -> Iterator[_Step]:
    """The innermost first, without the frames of runtimes and of start-up code."""
    while (frame := tree.get(number)) and frame.parent < number:
        number = frame.parent
        if frame.owner != Owner.OF_PROGRAM or frame.party is not Party.PROGRAM:
            continue
        for level in reversed(frame.code.levels or (Level(""),)):
            is_fortrans_main = level.function == "main" and not level.is_body and is_fortran(level.file or "")
            if not is_fortrans_main and level.function != "_start":
                is_foreign = frame.binary is not None and is_installed(frame.binary.path)
                yield _Step(level, is_foreign or is_library_code(level.file, level.function))


def _count_inside(steps: Sequence[_Step], directive: Location) -> int:
    """How many are the function that holds the directive. After a tail call there is none."""
    name = directive.function or ""
    for index, (level, _) in enumerate(steps):
        # GCC does not qualify the name of a local function where it is inlined.
        is_alike = name.endswith(f"::{level.function.replace('operator()', LAMBDA)}") or not level.function
        is_near = level.file == directive.file and abs((level.line or -_NEAR) - (directive.line or 1)) <= _NEAR
        is_opener = index == 0 or steps[index - 1].level.is_body
        if level.function != name and not (is_opener and (is_alike or (index == 0 and is_near))):
            return index
    return len(steps)


def _count_wrappers(paths: Iterable[Sequence[_Step]]) -> int:
    """A template is often reached through other templates in headers, whose lines are the same for all its uses."""
    for depth, steps in enumerate(zip(*paths, strict=False)):
        if len({step.location for step in steps}) > 1:
            return depth
        if not steps[0].level.is_template and os.path.splitext(steps[0].level.file or "")[1] not in _HEADERS:
            break
    return 0
