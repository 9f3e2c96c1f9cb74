"""The settings that are worth a trial, each with the evidence for it."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from attrs import field, frozen

from dualprof.analyses.advice import Advice, Finding
from dualprof.analyses.advice.code.page_faults import MALLOC_SETTINGS
from dualprof.analyses.binding import bindings, cpu_mask, find_crowding, usable_cpus
from dualprof.analyses.scaling.directives import Directives
from dualprof.experiments.runner import Outcome
from dualprof.model import Kind, Recording
from dualprof.units import percent, plural

_KEEP_MEMORY = dict(word.split("=") for word in MALLOC_SETTINGS.split())
_ARENA_BYTES = str(64 << 20)  # A thread's arena keeps its empty heaps only if the padding is as large as they are.
_MANY_FAULTS, _NOTABLE_KERNEL_SHARE, _LARGE_MEMORY_FAULTS = 2000, 0.03, 10_000
_MANY_BARRIERS_A_SECOND = 200
_POOR_EFFICIENCY = 0.6
_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


@frozen
class Candidate:
    family: str  # those of one family exclude each other
    settings: Mapping[str, str] = field(hash=False)
    reason: str
    risk: str | None = None


@frozen
class Evidence:
    """What a plain and a recorded run showed. Without a recording, only the first three are known."""

    plain: Outcome
    environment: Mapping[str, str]
    offers_huge_pages: bool = False
    findings: Mapping[str, str] = field(factory=dict)  # the costliest of each kind, in words
    efficiency: float = 1
    threads: int = 0  # of a process
    cpus: int = 0  # for each rank
    is_crowded: bool = False
    is_bound: bool = False
    shares_cpus: bool = False  # with other ranks
    barriers_a_second: float = 0
    schedule_loop: str | None = None  # the costliest that may obey OMP_SCHEDULE


def gather(plain: Outcome, environment: Mapping[str, str], run: Recording | None, advice: Advice | None) -> Evidence:
    if not run or not advice:
        return Evidence(plain, environment, _offers_huge_pages())
    process = max(run.processes, key=lambda each: each.active_ns)
    own, directives = [cpu_mask(cpus) for cpus in bindings(process)], Directives(run.started_ns)
    beside = {
        each.rank
        for each in run.processes
        if each.host == process.host and any(cpu_mask(cpus) & mask for cpus in bindings(each) for mask in own)
    }
    is_bound = len(own) > 1 or environment.get("OMP_PROC_BIND", "false").lower() != "false"
    # Threads that are bound to one place may be free to use more.
    cpus = max(usable_cpus(process), len(os.sched_getaffinity(0)) * (process.rank is None)) if own else 0
    sites = sorted(
        ((process.site(site), totals) for site, totals in process.totals.items()), key=lambda each: -each[1].time_ns
    )
    loops = (site for site, _ in sites if site.kind == Kind.LOOP)
    obeying = (site for site in loops if directives.schedule_of(site, process).obeys_variable is not False)
    barriers = sum(totals.count for site, totals in sites if site.kind in (Kind.PARALLEL, Kind.BARRIER))
    return Evidence(
        plain,
        environment,
        _offers_huge_pages(),
        findings={finding.kind: cost_in_words(finding, advice) for finding in reversed(advice.findings)},
        efficiency=advice.efficiency.parallel if advice.efficiency else 1,
        threads=process.thread_count * process.has(Kind.PARALLEL),
        cpus=max(cpus // max(len(beside), 1), 1),
        is_crowded=find_crowding(run.processes) is not None,
        is_bound=is_bound,
        shares_cpus=len(beside) > 1,
        barriers_a_second=barriers * 1e9 / max(process.duration_ns, 1),
        schedule_loop=next((str(site.location) for site in obeying), None),
    )


def cost_in_words(finding: Finding, advice: Advice) -> str:
    return f"{finding.kind} at {finding.location} costs {percent(finding.saving_ns / max(advice.wall_ns, 1))}"


def _offers_huge_pages() -> bool:
    """Whether malloc can ask for them, and does not get them anyway."""
    name, version = platform.libc_ver()
    with suppress(OSError, ValueError):
        is_new = name == "glibc" and tuple(map(int, version.split(".")[:2])) >= (2, 35)
        return is_new and "[madvise]" in _HUGE_PAGES.read_text()
    return False


def list_candidates(evidence: Evidence) -> list[Candidate]:
    """The likeliest first, so that a small budget is spent on those."""
    found = [*_memory(evidence), *_schedules(evidence)]
    if evidence.threads:
        found += [*_thread_counts(evidence), *_wait_policies(evidence), *_bindings(evidence)]
    given = {name: value.lower().replace(" ", "") for name, value in evidence.environment.items()}
    return [each for each in found if any(given.get(name) != value for name, value in each.settings.items())]


def _memory(evidence: Evidence) -> Iterator[Candidate]:
    plain = evidence.plain
    kernel_share = plain.kernel_ns / max(plain.user_ns + plain.kernel_ns, 1)
    reason = f"{plural(plain.page_faults, 'page fault')}, and {percent(kernel_share)} of the CPU time in the kernel"
    reason = evidence.findings.get("page_faults", reason)
    faults = "page_faults" in evidence.findings or (
        plain.page_faults > _MANY_FAULTS and kernel_share > _NOTABLE_KERNEL_SHARE
    )
    if faults:
        keep, risk = _KEEP_MEMORY, "freed memory stays with the process"
        yield Candidate("malloc", keep, reason, risk)
        if evidence.threads != 1:
            yield Candidate("malloc", {**keep, "MALLOC_TOP_PAD_": _ARENA_BYTES}, reason, risk)
            yield Candidate("malloc", {**keep, "MALLOC_ARENA_MAX": "1"}, reason, risk)
    tunables = evidence.environment.get("GLIBC_TUNABLES", "")
    if (
        evidence.offers_huge_pages
        and "hugetlb" not in tunables
        and (faults or plain.page_faults > _LARGE_MEMORY_FAULTS)
    ):
        value = ":".join(filter(None, (tunables, "glibc.malloc.hugetlb=1")))
        yield Candidate("huge_pages", {"GLIBC_TUNABLES": value}, reason, "sparsely used memory takes more room")


def _schedules(evidence: Evidence) -> Iterator[Candidate]:
    if not evidence.schedule_loop:
        return
    reason, uneven = f"the loop at {evidence.schedule_loop} may obey it", "imbalance" in evidence.findings
    risk = "results change if the code relies on which thread runs an iteration, and sums are reordered"
    for value in ("dynamic", "dynamic,16", "guided", "static,1") if uneven else ("static", "guided", "dynamic,64"):
        yield Candidate("schedule", {"OMP_SCHEDULE": value}, reason + ", and threads are uneven" * uneven, risk)


def _thread_counts(evidence: Evidence) -> Iterator[Candidate]:
    threads, cpus, reasons = evidence.threads, evidence.cpus, dict[int, str]()
    if threads != cpus:
        reasons[cpus] = f"it runs {plural(threads, 'thread')} on {plural(cpus, 'core')}"
    busy = min(threads, cpus)
    if evidence.efficiency < _POOR_EFFICIENCY:
        for count in (busy // 2, busy // 4, 1):
            reasons.setdefault(count, f"the parallel efficiency is {percent(evidence.efficiency)}")
    reasons.setdefault(busy // 2, "threads may share memory bandwidth, cache lines or a core, which no trace shows")
    _, comma, inner = evidence.environment.get("OMP_NUM_THREADS", "").partition(",")
    for count, reason in reasons.items():
        if count not in (0, threads):
            yield Candidate("threads", {"OMP_NUM_THREADS": f"{count}{comma}{inner}"}, reason, "sums are reordered")


def _wait_policies(evidence: Evidence) -> Iterator[Candidate]:
    if evidence.threads == 1:
        return
    passive, often = {"OMP_WAIT_POLICY": "passive"}, f"threads meet {evidence.barriers_a_second:,.0f} times a second"
    meets_often = evidence.barriers_a_second > _MANY_BARRIERS_A_SECOND
    if evidence.is_crowded:
        yield Candidate("waiting", passive, "threads outnumber cores, so one that spins holds up another")
    elif "spinning" in evidence.findings or (evidence.efficiency < _POOR_EFFICIENCY and meets_often):
        yield Candidate("waiting", passive, "threads wait much, and spinning may hold up those that work")
    if not evidence.is_crowded and (meets_often or "small_regions" in evidence.findings):
        yield Candidate("waiting", {"OMP_WAIT_POLICY": "active"}, often, "it is much slower where cores are shared")


def _bindings(evidence: Evidence) -> Iterator[Candidate]:
    if evidence.threads == 1 or evidence.shares_cpus:  # Each rank would bind its threads to the same cores.
        return
    if evidence.is_bound and evidence.is_crowded:
        yield Candidate("binding", {"OMP_PROC_BIND": "false"}, "the binding puts several threads on one core")
    if evidence.is_bound == evidence.is_crowded:
        reason = "the binding crowds them" if evidence.is_bound else "threads are free to move between cores"
        for policy in ("spread", "close")[: 1 + (evidence.threads < evidence.cpus)]:
            settings = {"OMP_PROC_BIND": policy, "OMP_PLACES": "cores"}
            yield Candidate("binding", settings, reason, "two programs that are bound so will share the same cores")
