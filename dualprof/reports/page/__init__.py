"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator
from functools import partial

from dualprof.analyses.advice import advice_passes, advise
from dualprof.analyses.mpi import communication_of
from dualprof.analyses.picture import Clocks, Draw, Plan, assemble, plan_picture
from dualprof.analyses.picture.calls import calls_pass, gather_calls
from dualprof.analyses.picture.steps import WeighInSteps
from dualprof.analyses.ranks import METRICS
from dualprof.analyses.summary import summarize
from dualprof.model import Recording
from dualprof.passes import Starter, walk
from dualprof.reports.page.document import render, write
from dualprof.reports.page.heat import heat_map
from dualprof.reports.page.marks import mark_lines
from dualprof.reports.page.profile import pack_profile, profile_notes
from dualprof.reports.page.ranks import list_ranks, traffic_map
from dualprof.reports.page.sources import Sources
from dualprof.reports.page.timeline import pack_timeline, timeline_notes


def write_page(
    recording: Recording, output: str, start_ns: int | None, end_ns: int | None, with_source: bool = True
) -> None:
    write(output, run_page(recording, start_ns, end_ns, with_source))


def _drawing(recording: Recording, plan: Plan) -> list[Starter]:
    return [partial(Draw, plan=plan), calls_pass(recording, plan.clocks)]


def run_page(
    recording: Recording, start_ns: int | None = None, end_ns: int | None = None, with_source: bool = True
) -> Iterator[str]:
    processes, stretch = recording.processes, recording.stretch(start_ns, end_ns)
    plan = plan_picture(recording, *stretch)
    drawn = results = walk(processes, [*advice_passes(), *_drawing(recording, plan)])
    advice, communication = advise(recording, results), communication_of(processes, results)
    matched = communication.matched if communication else None
    if matched and matched.is_moved:  # Only the first walk could tell how the hosts' clocks differ.
        plan = plan_picture(recording, *stretch, Clocks.of(matched))
        drawn = walk(processes, _drawing(recording, plan))
    summary, picture = summarize(recording, results, advice), assemble(processes, plan, drawn.of(Draw), matched)
    calls = gather_calls(processes, drawn.of(WeighInSteps))
    sources = Sources(recording.built_ns, with_source)
    mark_lines(sources, summary, advice)
    yield from render(
        "run.html",
        sources,
        summary=summary,
        advice=advice,
        heat=heat_map(picture, processes, summary),
        ranks=list_ranks(processes, summary),
        traffic=traffic_map(processes, summary),
        metrics={metric.name: metric.title for metric in METRICS},
        profile=pack_profile(calls, sources) if calls.nodes else None,
        profile_notes=list(profile_notes(calls)),
        timeline=pack_timeline(picture, summary, sources) if picture.lanes else None,
        timeline_notes=list(timeline_notes(picture, summary)),
    )
