"""Names the code that ran in the gaps of a delay: a construct if the timeline has one there, else what was sampled."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from attrs import frozen

from dualprof.analyses.hotspots.stretches import paths_during
from dualprof.analyses.mpi.delays import Delay
from dualprof.analyses.mpi.replay import Graph
from dualprof.correlate import Window
from dualprof.model import NONE, Column, Kind, Location, Process, Site, name_of
from dualprof.model.rows import select
from dualprof.model.samples import Frame
from dualprof.passes import Pass, walk

_CONSTRUCTS = (Kind.PARALLEL, Kind.TEAMS, Kind.COMPUTE, Kind.WAIT, Kind.RANGE)
_MOST_RANKS = 4  # of the late ones and of the others, for each delay
_LEAST_SHARE = 0.5  # of the time to explain
_LEAST_SAMPLED_SHARE = 0.25
_LEAST_SHARE_ON_A_CORE = 0.05
_MOST_NAMED_FRAMES = 4
_K = TypeVar("_K")
_Gaps = Mapping[tuple[int, bool], tuple[Column, Column]]
"""One process's, by the delay's index and whether they were late."""


@frozen
class Culprit:
    location: Location
    words: str


class _TimeInGaps(Pass[Counter[tuple[int, bool, int]]]):
    def __init__(self, process: Process, gaps: Mapping[str, _Gaps]) -> None:
        self._gaps = gaps[process.uid]
        self._until_ns = max(int(ends.max()) for _, ends in self._gaps.values())
        self._times: Counter[tuple[int, bool, int]] = Counter()
        self.is_done = not process.has(*_CONSTRUCTS)

    def add(self, window: Window) -> None:
        spans = select(window.spans, _CONSTRUCTS)
        spans = spans[spans.region == NONE]
        for key, (starts, ends) in self._gaps.items():
            gap = np.maximum(np.searchsorted(starts, spans.start, side="right") - 1, 0)
            inside = spans[(starts[gap] <= spans.start) & (spans.end <= ends[gap])]
            times = np.bincount(inside.site, inside.end - inside.start)
            self._times.update({(*key, site): int(times[site]) for site in np.flatnonzero(times).tolist()})
        self.is_done = window.end_ns > self._until_ns

    def finish(self) -> Counter[tuple[int, bool, int]]:
        return self._times


def find_culprits(graph: Graph, delays: Sequence[Delay]) -> list[Culprit | None]:
    gaps = _choose_gaps(graph, delays)
    processes = [graph.matched.job.process_of(member) for member in gaps]
    counts: Counter[tuple[int, bool]] = Counter()
    for own in gaps.values():
        counts.update({key: len(starts) for key, (starts, _) in own.items()})
    # A late gap's mean less another gap's mean: of the whole, of each construct, and of each call path.
    wholes = [0.0] * len(delays)
    constructs: list[dict[Site, float]] = [defaultdict(float) for _ in delays]
    paths: list[dict[tuple[Frame, ...], float]] = [defaultdict(float) for _ in delays]
    callers: dict[str, set[Frame]] = defaultdict(set)
    by_uid = {process.uid: own for process, own in zip(processes, gaps.values(), strict=True)}
    found = walk(processes, [partial(_TimeInGaps, gaps=by_uid)]).of(_TimeInGaps) if processes else []
    for process, own, times in zip(processes, gaps.values(), found, strict=True):
        weights = {key: (1 if key[1] else -1) / counts[key] for key in own}
        for (index, is_late, site), time_ns in times.items():
            constructs[index][process.site(site)] += time_ns * weights[index, is_late]
        whole_run = (np.array([process.start_ns]), np.array([process.end_ns]))
        everywhere, *sampled = paths_during(process, [whole_run, *own.values()], process.main_thread)
        for path, _ in everywhere:
            for caller, callee in zip(path.frames, path.frames[1:], strict=False):
                callers[callee.function].add(caller)
        for (key, (starts, ends)), own_paths in zip(own.items(), sampled, strict=True):
            wholes[key[0]] += int((ends - starts).sum()) * weights[key]
            for path, sampled_ns in own_paths:
                frames = tuple(frame for frame in path.frames if not frame.is_library)
                paths[key[0]][frames] += sampled_ns * weights[key]
    return [
        _with_function(_construct(sites, whole, ranges=False), stacks, whole)
        or _sampled(stacks, whole, callers, _function_to_reorder(graph, delay))
        or _construct(sites, whole, ranges=True)
        for delay, sites, stacks, whole in zip(delays, constructs, paths, wholes, strict=True)
    ]


def _function_to_reorder(graph: Graph, delay: Delay) -> str | None:
    """A late call changes places with a line of its own function."""
    return None if delay.kind == "rank_imbalance" else graph.site_of(int(delay.calls[0])).location.function


def _choose_gaps(graph: Graph, delays: Sequence[Delay]) -> dict[int, dict[tuple[int, bool], tuple[Column, Column]]]:
    """Of a few members, on their own clocks."""
    gaps: dict[int, dict[tuple[int, bool], tuple[Column, Column]]] = defaultdict(dict)
    for index, delay in enumerate(delays):
        for is_late, nodes in ((True, delay.work), (False, delay.usual)):
            weights = np.bincount(graph.member[nodes], graph.gap[nodes] if is_late else None)
            for member in np.argsort(-weights, kind="stable")[: min(_MOST_RANKS, np.count_nonzero(weights))].tolist():
                own = nodes[graph.member[nodes] == member]
                starts, ends = graph.start[own] - graph.gap[own], graph.start[own]
                gaps[member][index, is_late] = (
                    graph.matched.unaligned(member, starts),
                    graph.matched.unaligned(member, ends),
                )
    return gaps


def _largest(amounts: Mapping[_K, float], least: float) -> _K | None:
    return max((key for key in amounts if amounts[key] >= least > 0), key=amounts.__getitem__, default=None)


def _construct(times: Mapping[Site, float], whole: float, *, ranges: bool) -> Culprit | None:
    site = _largest(
        {site: time for site, time in times.items() if (site.kind == Kind.RANGE) == ranges}, _LEAST_SHARE * whole
    )
    if not site:
        return None
    what = {Kind.PARALLEL: "parallel region", Kind.WAIT: "wait for the device", Kind.RANGE: f"range {site.name}"}
    return Culprit(site.location, f"this {what.get(site.kind) or name_of(Kind, site.kind) + ' construct'}")


def _least_sampled(times: Mapping[tuple[Frame, ...], float], whole: float) -> float:
    """Samples leave out the time that a rank waited for a core."""
    return _LEAST_SAMPLED_SHARE * min(max(sum(times.values()), _LEAST_SHARE_ON_A_CORE * whole), whole)


def _with_function(construct: Culprit | None, times: Mapping[tuple[Frame, ...], float], whole: float) -> Culprit | None:
    """A construct without a line says little, and one with a line may call much."""
    leaves: dict[str, float] = defaultdict(float)
    for frames, time in times.items():
        if frames and not frames[-1].function.startswith("["):
            leaves[frames[-1].function] += time
    function = _largest(leaves, _least_sampled(times, whole))
    if not construct or function in (None, construct.location.function):
        return construct
    return Culprit(construct.location, f"{construct.words}, where it runs {function}")


def _sampled(
    times: Mapping[tuple[Frame, ...], float], whole: float, callers: Mapping[str, set[Frame]], home: str | None
) -> Culprit | None:
    """Goes down the call paths while one function has much of the time, and then back up out of shared helpers.

    If the path goes through the function `home`, that is the place.
    """
    path: list[Frame] = []
    least = _least_sampled(times, whole)
    while True:
        lines: dict[str, dict[Frame, float]] = defaultdict(lambda: defaultdict(float))
        for frames, time in times.items():
            if len(frames) > len(path) and list(frames[: len(path)]) == path:
                lines[frames[len(path)].function][frames[len(path)]] += time
        function = _largest({name: sum(own.values()) for name, own in lines.items()}, least)
        if function is None:
            break
        path.append(max(lines[function], key=lines[function].__getitem__))
    depth = len(path)
    while depth > 1 and (
        len(callers[path[depth - 1].function]) > 1 or (path[depth - 2].line and not path[depth - 1].line)
    ):
        depth -= 1
    depth = max((at for at, frame in enumerate(path, 1) if frame.function == home), default=depth)
    if not path or (depth == 1 and not path[0].line and len(path) == 1):
        return None
    named = " > ".join(
        map(str, path[max(min(depth - 2, len(path) - _MOST_NAMED_FRAMES), 0) :][: _MOST_NAMED_FRAMES + 2])
    )
    return Culprit(path[depth - 1].location, named)
