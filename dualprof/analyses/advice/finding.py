"""From causes at sites to findings: one for each thing to fix."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from attrs import evolve, field, frozen

from dualprof.analyses.advice.callers import about_callers, assign_callers
from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.merging import job_savings
from dualprof.analyses.advice.outline import Outline
from dualprof.analyses.advice.source_line import Surroundings, source_line, surroundings
from dualprof.analyses.advice.wording import Case, labelled, library_of
from dualprof.analyses.ranks import Rank
from dualprof.model import TRANSFER_KINDS, Location, Recording, Totals
from dualprof.units import duration, plural

MIN_SHARE = 0.01
_MIN_SAVING_NS = 1_000_000  # less is a thread's start, or one turn of the scheduler
_MIN_REPEATS = 4  # so many places with the same fix, word for word, are a habit of the program

_Causes = list[tuple[int, Cause]]
"""Each with the index of its process."""


@frozen
class Place:
    file: str | None
    line: int | None
    function: str | None
    count: int
    bytes: int | None
    saving_ns: int  # if it alone were mended
    location: Location = field(repr=False, metadata={"json": False})
    name: str | None = None  # of a Kokkos kernel

    def __str__(self) -> str:
        return labelled(self.location, self.name)


@frozen
class Finding:
    kind: str
    file: str | None
    line: int | None
    function: str | None
    count: int
    bytes: int | None
    saving_ns: int  # the wall time that the run would shed with this one cause gone
    message: str
    fix: str
    source: str | None  # the line's text, if the file is there
    location: Location = field(repr=False, metadata={"json": False})
    aspect: str = field(default="", repr=False, metadata={"json": False})  # tells apart findings of one line
    name: str | None = field(default=None, kw_only=True)  # of a Kokkos kernel
    also: tuple[Place, ...] = ()  # the other places that the fix covers; the figures above include theirs

    @property
    def where(self) -> str:
        return labelled(self.location, self.name)

    @property
    def title(self) -> str:
        return f"{self.kind} ({self.aspect})" if self.aspect else self.kind


def list_findings(
    recording: Recording, outlines: Sequence[Outline], ranks: Sequence[Rank], found: Iterable[tuple[int, Cause]]
) -> tuple[Finding, ...]:
    """The largest saving first."""
    by_place: dict[Hashable, _Causes] = defaultdict(list)
    for index, cause in sorted(assign_callers(recording.processes, list(found)), key=lambda pair: -pair[1].saving_ns):
        if cause.saving_ns > 0 or cause.wasted_bytes is not None:
            site = cause.site_in(outlines[index].process)
            part = site.kind in TRANSFER_KINDS and site.kind, cause.at_caller and site.label
            by_place[cause.kind, site.location, cause.aspect, part].append((index, cause))
    places = list(by_place.values())
    savings = job_savings(ranks, places, recording.wall_ns)

    def matters(causes: _Causes, saving_ns: int) -> bool:
        return causes[0][1].wasted_bytes is not None or saving_ns >= max(MIN_SHARE * recording.wall_ns, _MIN_SAVING_NS)

    shared: dict[Hashable, list[int]] = defaultdict(list)
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number in sorted(range(len(places)), key=lambda number: -savings[number]):
        index, cause = places[number][0]
        if (fix := cause.shared_fix(cause.site_in(outlines[index].process))) is not None:
            shared[cause.kind, fix].append(number)
        elif matters(places[number], savings[number]):
            alone = _describe(recording, outlines, places[number], savings[number])
            alike[alone.title, alone.fix].append(number)
        elif cause.at_caller:  # Many callers may each lose too little to be listed.
            shared[cause.kind, cause.aspect, outlines[index].process.site(cause.site).location].append(number)
    groups = [*shared.values(), *(group for group in alike.values() if len(group) >= _MIN_REPEATS)]
    groups += [[number] for group in alike.values() if len(group) < _MIN_REPEATS for number in group]

    findings, wholes = [], [[pair for number in group for pair in places[number]] for group in groups]
    for (first, *others), whole, saving_ns in zip(
        groups, wholes, job_savings(ranks, wholes, recording.wall_ns), strict=True
    ):
        if matters(whole, saving_ns):
            lead = _describe(recording, outlines, places[first], savings[first])
            also = [_place(outlines, places[number], savings[number]) for number in others]
            findings.append(_with_others(lead, also, saving_ns) if also else lead)
    return tuple(sorted(findings, key=lambda finding: (-finding.saving_ns, -(finding.bytes or 0))))


def _with_others(lead: Finding, also: Sequence[Place], saving_ns: int) -> Finding:
    more = f"This place accounts for {duration(lead.saving_ns)}; the same holds at {plural(len(also), 'other place')}."
    return evolve(
        lead,
        count=lead.count + sum(place.count for place in also),
        bytes=None if lead.bytes is None else lead.bytes + sum(place.bytes or 0 for place in also),
        saving_ns=saving_ns,
        message=f"{lead.message} {more}",
        also=tuple(also),
    )


def _by_process(causes: _Causes) -> dict[int, list[Cause]]:
    """The process that the cause costs most comes first."""
    found = defaultdict(list)
    for index, cause in causes:
        found[index].append(cause)
    return dict(sorted(found.items(), key=lambda item: -sum(cause.saving_ns for cause in item[1])))


def _place(outlines: Sequence[Outline], causes: _Causes, saving_ns: int) -> Place:
    wholes = [type(own[0]).combined(own, outlines[index].process) for index, own in _by_process(causes).items()]
    site = wholes[0].site_in(outlines[next(iter(_by_process(causes)))].process)
    at, name = site.location, site.label if wholes[0].at_caller else None
    size = None if wholes[0].wasted_bytes is None else sum(each.wasted_bytes or 0 for each in wholes)
    return Place(at.file, at.line, at.function, sum(each.count for each in wholes), size, saving_ns, at, name)


def _describe(recording: Recording, outlines: Sequence[Outline], causes: _Causes, saving_ns: int) -> Finding:
    place, (index, own) = _place(outlines, causes, saving_ns), next(iter(_by_process(causes).items()))
    outline, process, at = outlines[index], outlines[index].process, place.location
    cause, sites = type(own[0]).combined(own, process), {each.site for each in own}
    source = source_line(at, recording.started_ns)
    directive = process.site(cause.site).location if cause.at_caller else at
    text = source_line(directive, recording.started_ns) if cause.at_caller else source
    around = surroundings(directive) if text else Surroundings()
    case = Case(
        process=process,
        site=cause.site_in(process),
        count=cause.count,
        totals=sum((process.totals.get(number, Totals()) for number in sites), Totals()),
        team=outline.threads,
        source=around.directive or (text or "").lower(),
        around=around,
        names=tuple(sorted({name for number in sites if (name := process.site(number).name)})),
        profile=outline.profile,
        sites=sites,
        library=library_of(directive) if cause.at_caller and process.site(cause.site).is_generic else None,
    )
    message, fix = cause.describe(case)
    message += about_callers(recording.processes, causes)
    if len(outlines) > 1 and cause.load != "job":
        message = f"In {process.label}: {message[0].lower()}{message[1:]}"
    if outline.team > outline.threads and place.bytes is None:
        message += f" There are more threads ({outline.team}) than cores, so part of this is waiting for a core."
        fewer = f"First run with at most {plural(outline.threads, 'thread')}, one for each core"
        fix = f"{fewer}, unless results depend on their number. {fix}"
    figures = (at.file, at.line, at.function, place.count, place.bytes, saving_ns)
    return Finding(cause.kind, *figures, message, fix, source, at, cause.aspect, name=place.name)
