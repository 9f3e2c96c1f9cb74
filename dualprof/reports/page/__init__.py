"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files

import jinja2

from dualprof import units
from dualprof.analyses.advice import Advice, advice_passes, advise
from dualprof.analyses.picture import Draw, Picture, assemble, plan_picture
from dualprof.analyses.summary import Summary, summarize
from dualprof.model import Recording
from dualprof.passes import walk
from dualprof.reports.destination import destination
from dualprof.reports.page.heat import heat_map
from dualprof.reports.page.payload import pack, timeline_notes
from dualprof.reports.terminal import command_line, moment, printable, shortened

_MAX_ROWS = 500  # of constructs; the other lists have a fifth as many
_LONGEST_TEXT = 600
_SCRIPTS = ("page.js", "trace.js", "paint.js", "timeline.js")


def _as_text(value: object) -> object:
    """Bounds every text of the page. Escaping comes after this."""
    return shortened(printable(value), _LONGEST_TEXT) if type(value) is str else value


def write_page(recording: Recording, output: str, start_ns: int | None, end_ns: int | None) -> None:
    plan = plan_picture(recording, *recording.stretch(start_ns, end_ns))
    with destination(output) as path, path.open("w", encoding="utf-8") as page:
        results = walk(recording.processes, [*advice_passes(), partial(Draw, plan=plan)])
        advice, picture = advise(recording, results), assemble(recording.processes, plan, results.of(Draw))
        page.writelines(render(summarize(recording, results, advice), advice, picture))


def render(summary: Summary, advice: Advice, picture: Picture) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        optimized=False,  # It is rendered once.
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        duration=units.duration,
        size=units.size,
        percent=units.percent,
        plural=units.plural,
        number="{:,}".format,
        short=lambda text, width=120: shortened(printable(str(text)), width),
        moment=moment,
    )
    folder = files(__name__)
    return environment.get_template("page.html").generate(
        summary=summary,
        advice=advice,
        command=command_line(summary.processes[0].command, 200),
        hosts=sorted({process.host for process in summary.processes}),
        notices=advice.warnings,
        heat=heat_map(picture),
        has_lanes=bool(picture.lanes),
        timeline_notes=list(timeline_notes(picture, summary)),
        most_rows=_MAX_ROWS,
        payload=pack(picture, summary),
        style=folder.joinpath("page.css").read_text("utf-8"),
        script="\n".join(folder.joinpath(name).read_text("utf-8") for name in _SCRIPTS),
    )
