"""Which CPUs the threads may run on, and whether they have to share them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import zip_longest
from operator import or_

from attrs import frozen

from dualprof.model import Process

_ANY_NUMBER = 1 << 16


@frozen
class TeamSizes:
    """As far as a process's timeline was read."""

    largest: int  # the most threads that worked in one region, nested teams included
    running: int  # the most that were in regions at the same time
    is_whole: bool


@frozen
class Crowding:
    host: str
    cpus: str
    cpu_count: int
    threads: int


@cache
def cpu_mask(cpus: str) -> int:
    """One bit for each CPU of a list such as "0-3,8"."""
    mask = 0
    for first, last in re.findall(r"(\d{1,4})(?:-(\d{1,4}))?", cpus):
        mask |= ((2 << int(last or first)) - 1) >> int(first) << int(first)
    return mask


def bindings(process: Process, teams: TeamSizes | None = None) -> Counter[str]:
    """How many threads that ran at the same time had each set of CPUs."""
    counts = Counter(thread.cpus for thread in process.threads.values() if thread.cpus and thread.role != "helper")
    if not counts and process.facts.get("cpus"):
        return Counter([process.facts["cpus"]])
    share = min(_running(process, counts.total(), teams) / max(counts.total(), 1), 1)
    return Counter({cpus: round(count * share) for cpus, count in counts.items()})


def usable_cpus(process: Process) -> int:
    """How many CPUs its threads may run on between them."""
    return reduce(or_, map(cpu_mask, bindings(process)), 0).bit_count() or _ANY_NUMBER


def _running(process: Process, threads: int, teams: TeamSizes | None) -> int:
    """Pools that take turns sleep meanwhile. Without a whole timeline, the totals tell how many overlapped."""
    seen = teams.running if teams else 0
    if teams and seen and teams.is_whole:
        return seen
    if process.active_threads > 1:
        pools = max(math.ceil(process.active_ns / max(process.duration_ns, 1)), 1)
        threads = math.ceil(threads * pools / process.active_threads)
    helpers = sum(thread.role == "helper" for thread in process.threads.values())
    return max(min(threads, process.number("peak_threads") - helpers), seen, 1)


def find_crowding(processes: Sequence[Process], teams: Sequence[TeamSizes] = ()) -> Crowding | None:
    """The worst case of more threads than CPUs. Ranks on one host run at once; other processes may not."""
    by_rank: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    groups = []
    for process, seen in zip_longest(processes, teams):
        if process.rank is None:
            groups.append((process.host, bindings(process, seen)))
        else:
            by_rank[process.host, process.rank] |= bindings(process, seen)
    by_host: dict[str, Counter[str]] = defaultdict(Counter)
    for (host, _), counts in by_rank.items():
        by_host[host] += counts
    crowded = [case for host, counts in [*groups, *by_host.items()] for case in _crowded_sets(host, counts)]
    return max(crowded, key=lambda case: case.threads / case.cpu_count, default=None)


def _crowded_sets(host: str, counts: Counter[str]) -> Iterator[Crowding]:
    """A set of CPUs also has to carry the threads that are bound to a part of it."""
    masks = {cpus: cpu_mask(cpus) for cpus in counts}
    for cpus, mask in masks.items():
        threads = sum(counts[other] for other, inner in masks.items() if inner and inner | mask == mask)
        if threads > mask.bit_count():
            yield Crowding(host, cpus, mask.bit_count(), threads)
