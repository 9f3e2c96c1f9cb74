"""Carries what the start of a timeline showed over to the whole run, by the recorder's exact totals."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.data.moves import Judged, Waste
from dualprof.analyses.advice.devices.turns import OnDevice, Timed
from dualprof.analyses.advice.evidence import Evidence
from dualprof.analyses.advice.tasks.task_overhead import TINY_TASK_NS, TaskOverhead
from dualprof.analyses.advice.threads.contention import Contention
from dualprof.analyses.advice.threads.serial import Gap
from dualprof.analyses.advice.threads.small_regions import MIN_COUNT
from dualprof.analyses.advice.threads.sums import RegionTime, UnseenWait
from dualprof.model import MUTEX_KINDS, Kind, Process, Totals

_MAX_GROWTH = 2  # waiting that grew faster than this, against its region's time, has a cause that was not seen
_SMALL_REGION_NS = 20_000
_TASK_COST_NS = 300
_MAX_CLAIMS = 200
# How much of its region's waiting a cause can explain, over its own: threads also wait for it at the next barrier.
_REACH = {Contention: 2.2, TaskOverhead: 15}


def extrapolate(study: Study) -> list[Evidence]:
    process, team = study.process, max(study.team, 1)
    seen = {each.site: each for each in study.of(RegionTime) if each.time_ns > 0}
    kinds = (Kind.PARALLEL, Kind.TEAMS)
    regions = {site: totals for site, totals in process.totals.items() if process.site(site).kind in kinds}
    unseen_wait = {
        site: max(totals.wait_ns - (seen[site].wait_ns if site in seen else 0), 0) for site, totals in regions.items()
    }
    found = [*_moves(study), *_device_work(study), *_gaps(study)]
    for order, (cause, owed) in enumerate(sorted(_unseen_causes(study, team), key=lambda pair: -pair[1])):
        explained = _claim(cause, owed, unseen_wait, process) if order < _MAX_CLAIMS else owed
        found.append(evolve(cause, saving_ns=explained // team))
    by_region = defaultdict(list)
    for each in study.evidence:
        if each.in_regions:
            by_region[each.region or each.site].append(each)
    for site, totals in regions.items():
        wait = float(unseen_wait[site])
        if site in seen:
            by_time = max(totals.time_ns / seen[site].time_ns, 1)
            by_wait = min(1 + wait / max(seen[site].wait_ns, 1), _MAX_GROWTH * by_time)
            by_count = totals.count / seen[site].count if totals.count > seen[site].count > 0 else None
            for each in by_region[site]:
                count = round(each.count * (by_count or (by_time if each.count > 1 else 1)))
                found.append(evolve(each.scaled(by_time, by_wait), count=count))
            wait -= (by_wait - 1) * seen[site].wait_ns
        if wait >= 1 and not _is_a_kernels(process, site):
            is_small = totals.count >= MIN_COUNT and totals.time_ns < _SMALL_REGION_NS * totals.count
            times = {"wait_ns": round(wait / team), "work_ns": max(totals.time_ns - totals.wait_ns // team, 0)}
            found.append(UnseenWait(site=site, count=totals.count, is_small=is_small, **times))
    return list(_with_exact_task_counts(found, process))


def _with_exact_task_counts(found: Sequence[Evidence], process: Process) -> Iterator[Evidence]:
    counts: Counter[int] = Counter()
    for each in found:
        counts[each.site] += each.count * isinstance(each, TaskOverhead)
    for each in found:
        if isinstance(each, TaskOverhead) and each.count and each.site in process.totals:
            each = evolve(each, count=each.count * process.totals[each.site].count // counts[each.site])
        yield each


def _is_a_kernels(process: Process, region: int) -> bool:
    location = process.site(region).location
    return bool(process.device_ns) and any(
        site.kind == Kind.KERNEL and site.location == location for site in process.sites.values()
    )


def _unseen_causes(study: Study, team: int) -> Iterator[tuple[Contention | TaskOverhead, int]]:
    """Mutexes and tiny tasks that the timeline does not show, each with the threads' time that it takes."""
    contended = study.of(Contention)
    known = {each.site for each in (*contended, *study.of(TaskOverhead))}
    # Those that waited for a holder elsewhere are in that holder's figure.
    has_contention = any(each.saving_ns * 100 > (study.until_ns or 0) for each in contended)
    for site, totals in study.process.totals.items():
        kind, count = study.process.site(site).kind, totals.count
        if kind in MUTEX_KINDS and team > 1 and not has_contention:
            waits = totals.wait_ns - sum(each.wait_ns for each in contended if each.site == site)
            if site not in known or waits > _MAX_GROWTH * totals.wait_ns // 3:
                yield Contention(site=site, count=count, wait_ns=totals.wait_ns, from_totals=True), waits
        elif kind == Kind.TASK and site not in known and totals.time_ns - totals.wait_ns < TINY_TASK_NS * count:
            yield TaskOverhead(site=site, count=count, cost_ns=count * _TASK_COST_NS), count * _TASK_COST_NS


def _claim(cause: Contention | TaskOverhead, own_ns: int, unseen_wait: dict[int, int], process: Process) -> int:
    """Takes its waiting from the region that it is most likely in: the one above it, or the one that fits best."""
    here = process.site(cause.site).location

    def distance(region: int) -> tuple[float, int]:
        there = process.site(region).location
        lines = (here.line or 0) - (there.line or 0)
        is_above = here.line and lines >= 0 and (here.file, here.function) == (there.file, there.function)
        return lines if is_above else math.inf, abs(unseen_wait[region] - own_ns)

    owed = own_ns
    for region in sorted((region for region, wait in unseen_wait.items() if wait), key=distance):
        explains_all = owed <= unseen_wait[region] <= _REACH[type(cause)] * owed
        taken = unseen_wait[region] if explains_all else min(owed, unseen_wait[region])
        unseen_wait[region] -= taken
        owed -= taken
        if owed <= 0 or isinstance(cause, TaskOverhead):
            break
    return own_ns - min(owed, 0)


def _moves(study: Study) -> Iterator[Evidence]:
    seen = {each.site: each.count for each in study.of(Judged)}
    for waste in study.of(Waste):
        count = study.process.totals.get(waste.site, Totals()).count
        yield waste.scaled(max(count / seen.get(waste.site, count or 1), 1)) if waste.count > 1 else waste
    yield from study.of(Judged)


def _device_work(study: Study) -> Iterator[Evidence]:
    seen = {each.site: each.count for each in study.of(Timed)}
    for each in study.of(OnDevice):
        count = study.process.totals.get(each.site, Totals()).count
        yield each if each.count == 1 else each.scaled(max(count / seen.get(each.site, count or 1), 1))


def _gaps(study: Study) -> Iterator[Evidence]:
    """A gap recurs as often as the construct after it, as far as the run's serial time allows."""
    gaps, totals = study.of(Gap), study.process.totals
    seen: Counter[int] = Counter()
    for gap in gaps:
        seen[gap.site] += gap.runs
    growth = [
        max(totals.get(gap.site, Totals()).count / max(seen[gap.site], 1) - 1, 0) * (gap.count > 1) for gap in gaps
    ]
    rest = max(study.split.serial_ns - sum(gap.time_ns for gap in gaps), 0)
    expected = sum(gap.time_ns * more for gap, more in zip(gaps, growth, strict=True))
    fit = min(rest / expected, _MAX_GROWTH) if expected else 0
    for gap, more in zip(gaps, growth, strict=True):
        yield evolve(gap.scaled(1 + more), time_ns=round(gap.time_ns * (1 + more * fit)))
    yield Gap(site=0, count=1, time_ns=round(rest - expected * fit))
