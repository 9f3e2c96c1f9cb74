"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator
from functools import partial

from dualprof.analyses.advice import advice_passes, advise
from dualprof.analyses.picture import Draw, assemble, plan_picture
from dualprof.analyses.picture.calls import calls_pass, gather_calls
from dualprof.analyses.picture.steps import WeighInSteps
from dualprof.analyses.summary import summarize
from dualprof.model import Recording
from dualprof.passes import walk
from dualprof.reports.page.document import render, write
from dualprof.reports.page.heat import heat_map
from dualprof.reports.page.marks import mark_lines
from dualprof.reports.page.profile import pack_profile, profile_notes
from dualprof.reports.page.sources import Sources
from dualprof.reports.page.timeline import pack_timeline, timeline_notes


def write_page(
    recording: Recording, output: str, start_ns: int | None, end_ns: int | None, with_source: bool = True
) -> None:
    write(output, run_page(recording, start_ns, end_ns, with_source))


def run_page(
    recording: Recording, start_ns: int | None = None, end_ns: int | None = None, with_source: bool = True
) -> Iterator[str]:
    plan = plan_picture(recording, *recording.stretch(start_ns, end_ns))
    results = walk(recording.processes, [*advice_passes(), partial(Draw, plan=plan), calls_pass(recording)])
    advice, picture = advise(recording, results), assemble(recording.processes, plan, results.of(Draw))
    summary = summarize(recording, results, advice)
    calls = gather_calls(recording.processes, results.of(WeighInSteps))
    sources = Sources(recording.built_ns, with_source)
    mark_lines(sources, summary, advice)
    yield from render(
        "run.html",
        sources,
        summary=summary,
        advice=advice,
        heat=heat_map(picture, recording.processes, summary),
        profile=pack_profile(calls, sources) if calls.nodes else None,
        profile_notes=list(profile_notes(calls)),
        timeline=pack_timeline(picture, summary, sources) if picture.lanes else None,
        timeline_notes=list(timeline_notes(picture, summary)),
    )
