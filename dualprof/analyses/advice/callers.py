"""Decides whether a finding on a shared construct belongs to its directive or to its callers."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from attrs import evolve

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.wording import place
from dualprof.model import MUTEX_KINDS, NOWHERE, WAITING_KINDS, Location, Process, Site
from dualprof.units import percent

_SPARED_RATE = 1 / 4  # of the loss, for its size, of the caller that loses most
_SPARED_SHARE = 0.1
_MOST_NAMED = 3


def _construct(site: Site) -> Hashable:
    return site.kind, site.location, site.name


def _called_from(site: Site) -> Location:
    return site.caller.location if site.caller else NOWHERE


def assign_callers(processes: Sequence[Process], found: Sequence[tuple[int, Cause]]) -> list[tuple[int, Cause]]:
    """A loss that all callers have is the directive's fault, unless that is a library's or a template's."""
    sites = [cause.site_in(processes[index]) for index, cause in found]
    losses: dict[Hashable, Counter[Location]] = defaultdict(Counter)
    for site, (_, cause) in zip(sites, found, strict=True):
        if site.caller and cause.saving_ns > 0:
            losses[_construct(site), cause.kind, cause.aspect][_called_from(site)] += cause.saving_ns
    sizes = _sizes(processes) if losses else {}
    placed = []
    spares = {key: _spares_some(own, sizes[key[0]]) for key, own in losses.items()}  # type: ignore[index]
    for site, (index, cause) in zip(sites, found, strict=True):
        is_callers = site.is_generic or spares.get((_construct(site), cause.kind, cause.aspect), False)
        placed.append((index, evolve(cause, at_caller=True) if is_callers and _called_from(site) != NOWHERE else cause))
    return placed


def _sizes(processes: Sequence[Process]) -> dict[Hashable, Counter[Location]]:
    """How much each caller uses a construct. The time of a barrier or a mutex is the loss itself, so those count."""
    sizes: dict[Hashable, Counter[Location]] = defaultdict(Counter)
    for process in processes:
        for number, totals in process.totals.items():
            if (site := process.site(number)).caller:
                is_wait = site.kind in WAITING_KINDS or site.kind in MUTEX_KINDS
                sizes[_construct(site)][_called_from(site)] += totals.count if is_wait else totals.time_ns
    return sizes


def _spares_some(losses: Counter[Location], sizes: Counter[Location]) -> bool:
    [(worst, most_ns)] = losses.most_common(1)
    spared = (size for at, size in sizes.items() if losses[at] * sizes[worst] < _SPARED_RATE * most_ns * size)
    return sum(spared) > _SPARED_SHARE * sizes.total()


def about_callers(processes: Sequence[Process], causes: Sequence[tuple[int, Cause]]) -> str:
    """What the finding's own place leaves unsaid: the directive, or the callers. It follows a sentence."""
    index, lead = causes[0]
    if lead.load != "active":  # It concerns the code between constructs.
        return ""
    if lead.at_caller:
        at = processes[index].site(lead.site).location
        return f" The directive is {place(at)}{f', in {at.function}' * bool(at.line and at.function)}."
    parts = Counter[Location]()
    for index, cause in causes:
        parts[_called_from(cause.site_in(processes[index]))] += max(cause.saving_ns, 0)
    known = [(at, ns / parts.total()) for at, ns in parts.most_common() if at != NOWHERE and ns]
    named = [f"{place(at)} ({percent(share)})" for at, share in known[:_MOST_NAMED]]
    more = f" and {len(known) - _MOST_NAMED:,} more" * (len(known) > _MOST_NAMED)
    return f" It arises in the calls {', '.join(named)}{more}." if len(known) > 1 else ""
