"""Regions, phases between barriers, and kernels that are too short to pay for their own start."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import NamedTuple

from attrs import frozen

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.devices.launches import launch_costs
from dualprof.analyses.advice.evidence import amount, event_cost_ns
from dualprof.analyses.advice.library_fixes import library_fix
from dualprof.analyses.advice.threads import serial
from dualprof.analyses.advice.threads.sums import PhaseTime, RegionTime, UnseenWait
from dualprof.analyses.advice.wording import Case, times
from dualprof.model import Kind, Location, Site

MIN_COUNT = 50
_FEW_PHASES = 4  # a region with fewer is judged as a whole
_LONGEST_WORK_NS = 200_000
_JITTER_NS = 5000  # with less work than this, threads differ by chance
# A runtime needs less than this to wake a team and to let it go. The rest is spent waiting for a core.
_LONGEST_START_NS = 50_000
_LONGEST_START_NS_A_THREAD = 2000
_SPINNING_START_NS = 10_000
_EVENTS_A_PHASE = 2
_EVENTS_A_REGION = 3  # beside those of its phases


class Split(NamedTuple):
    small: list["SmallRegions"]
    uneven: list[PhaseTime]  # those whose imbalance is not counted in `small`
    delay_ns: int  # what starting and stopping took beyond what a runtime needs


def split_phases(study: Study) -> Split:
    phases, runs = study.of(PhaseTime), {each.site: each.count for each in study.of(RegionTime)}
    phases_in: dict[int, int] = defaultdict(int)
    for phase in phases:
        phases_in[phase.region] += phase.count
    groups = defaultdict(list)
    for phase in phases:
        as_a_whole = phases_in[phase.region] < _FEW_PHASES * runs.get(phase.region, 0)
        groups[phase.region if as_a_whole else phase.site, phase.region].append(phase)
    lead_in: dict[int, int] = defaultdict(int)  # The runtime is at work before it reports a region.
    for gap in study.of(serial.Gap):
        if gap.time_ns < serial.SHORTEST_NS * gap.count:
            lead_in[gap.site] += min(gap.time_ns, _JITTER_NS // 10 * gap.count)
    wholes = {key: reduce(add, group) for key, group in groups.items()}
    counts = {key: runs.get(key[1], whole.count) if key[0] == key[1] else whole.count for key, whole in wholes.items()}
    of_all_callers = Counter[Location]()
    for (site, _), count in counts.items():
        of_all_callers[study.process.site(site).location] += count
    small, uneven, delay_ns = [], [], 0
    for (site, region), group in groups.items():
        whole, count = wholes[site, region], counts[site, region]
        is_frequent = of_all_callers[study.process.site(site).location] >= MIN_COUNT
        is_small = is_frequent and whole.work_ns < _LONGEST_WORK_NS * count
        by_chance = is_small and (whole.work_ns < _JITTER_NS * count or whole.imbalance_ns < whole.overhead_ns)
        events = _EVENTS_A_PHASE * whole.count + _EVENTS_A_REGION * count * (site == region)
        lost = whole.overhead_ns + whole.imbalance_ns * by_chance + lead_in[site]
        lost -= round(events * event_cost_ns(study.process))
        delay = max(lost - whole.count * (_LONGEST_START_NS + _LONGEST_START_NS_A_THREAD * study.team), 0)
        delay_ns += delay
        if is_small:
            small.append(SmallRegions(site=site, count=count, saving_ns=lost - delay, work_ns=whole.work_ns))
        if not by_chance:
            uneven += group
    return Split(small, uneven, round(delay_ns * study.share))


def _short_kernels(study: Study) -> Iterator["SmallRegions"]:
    for cost in launch_costs(study):
        if not (cost.is_doubtful or cost.calls_for_queuing):
            yield SmallRegions(site=cost.site, count=cost.count, saving_ns=cost.fused_ns, work_ns=cost.work_ns)


@frozen(kw_only=True)
class SmallRegions(Cause):
    kind = "small_regions"
    work_ns: int = amount()  # of the average thread

    @classmethod
    def find(cls, study: Study) -> list["SmallRegions"]:
        unseen = (
            cls(site=each.site, count=each.count, saving_ns=each.wait_ns, work_ns=each.work_ns, from_totals=True)
            for each in study.of(UnseenWait)
            if each.is_small
        )
        return [*study.in_wall_time([*split_phases(study).small, *unseen]), *_short_kernels(study)]

    def shared_fix(self, site: Site) -> str:
        """They are merged with each other, or the loop around them all becomes the parallel one."""
        return "kernels" if site.kind == Kind.KERNEL else "teams"

    def describe(self, case: Case) -> tuple[str, str]:
        count, work, cost = times(self.count), case.each(self.work_ns), case.each(self.saving_ns)
        if case.site.kind == Kind.KERNEL:
            later = (
                f" Else add {case.clause('nowait', 'async')}, so that the next launch overlaps this one; "
                "results change "
                "if anything uses its data before a wait."
            )
            collapse = "" if case.has("collapse") else " (`collapse`)"
            works, costs = ("about", "") if case.totals.device_count else ("at most", "at least ")
            return (
                f"This kernel is launched {count}. It works for {works} {work}, "
                f"and each launch costs {costs}{cost} more.",
                f"Launch fewer and larger kernels: move the loop around it into the construct{collapse}, or fuse it "
                "with its neighbours. Results change if one launch needs what another wrote."
                f"{'' if case.has('nowait') or case.has('async') else later}",
            )
        asleep = ""
        if self.saving_ns > (_SPINNING_START_NS + _LONGEST_START_NS_A_THREAD // 10 * case.team) * self.count:
            asleep = "Threads seem to sleep: first try OMP_WAIT_POLICY=active and OMP_PROC_BIND=true. "
        message, fix = _explain_team(case, count, work, cost)
        return message, asleep + (library_fix(case, self.kind) or fix)


def _explain_team(case: Case, count: str, work: str, cost: str) -> tuple[str, str]:
    if case.site.kind in (Kind.PARALLEL, Kind.TEAMS):
        serial_runs = (
            "raise the limit in its `if` clause" if case.has("if") else "keep those serial with an `if` clause"
        )
        return (
            f"This region runs {count} with {work} of work a thread, and starting and ending it costs {cost} more.",
            "Make the loop around it the parallel one, or merge it with neighbouring regions into one "
            f"{case.directive('parallel')}. If only some runs are short, {serial_runs}. Results change "
            "if a run needs "
            "an earlier one's and no barrier is left between them, and floating-point sums are reordered.",
        )
    nowait = "" if case.has("nowait") else ", or add `nowait`"
    return (
        f"The team meets at this barrier {count} after {work} of work a thread, and each meeting costs {cost}.",
        f"Do more between barriers: fuse neighbouring loops{nowait}. Results change if the code after "
        "the barrier uses what another thread wrote before it, such as a reduction, or overwrites what it reads.",
    )
