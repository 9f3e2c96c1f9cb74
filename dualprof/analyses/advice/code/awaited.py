"""What the samples add to a finding about threads that wait."""

from dualprof.analyses.advice.code.lines import is_chance
from dualprof.analyses.advice.wording import Case
from dualprof.analyses.hotspots.stretches import by_function, in_words

_LEAST_PREEMPTED_SHARE = 0.02


def awaited_code(case: Case) -> str:
    """A sentence to append, or nothing."""
    inside = case.profile.where(case.profile.is_inside(case.sites) & case.profile.is_own)
    if is_chance(inside.samples.idle.sum(), case.process):
        return ""
    shares = by_function((path, own[0]) for path, own in inside.by_path(inside.samples.idle))
    call = f", mostly in {shares[0].call}" * (shares[0].share > 0.5 and bool(shares[0].call))
    return f" The others wait for {in_words(shares)}{call}."


def doubt_from_preemption(case: Case, work_ns: int, saving_ns: int) -> str:
    """The same. A thread that loses its core looks like one that has more work."""
    samples = case.profile.samples
    preempted_ns = int(samples.preempted.sum())
    share = preempted_ns / max(preempted_ns + int(samples.cpu.sum()), 1)
    could_explain_ns = share * work_ns * (case.team - 1)
    if is_chance(preempted_ns, case.process) or share < _LEAST_PREEMPTED_SHARE or 2 * could_explain_ns < saving_ns:
        return ""
    return (
        f" In this run, threads stood without a core for {share:.0%} of their time, which may be the cause: before you "
        "change the code, measure with a core for each thread on an idle node."
    )
