"""Fills the templates, and puts the styles and scripts into the one file."""

import base64
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import jinja2
from markupsafe import Markup

from dualprof import units
from dualprof.analyses.constructs import as_written
from dualprof.reports.destination import destination
from dualprof.reports.hotspots import activity_in_words
from dualprof.reports.offload import lane_name
from dualprof.reports.page.sources import Sources
from dualprof.reports.summary import CONSTRUCT_COLUMNS
from dualprof.reports.terminal import command_line, moment, printable, shortened

_FOLDER = Path(__file__).parent
_LONGEST_TEXT = 1200
MOST_ROWS = 500


def write(output: str, page: Iterable[str]) -> None:
    with destination(output) as path, path.open("w", encoding="utf-8") as file:
        file.writelines(page)


def _as_text(value: object) -> object:
    """Bounds every text of the page. Escaping comes after this."""
    return shortened(printable(value), _LONGEST_TEXT) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup((_FOLDER / name).read_text("utf-8"))


def _modules() -> dict[str, str]:
    """For an import map, through which the scripts import each other with no request."""
    scripts, vendor = _FOLDER / "scripts", _FOLDER / "vendor"
    paths = {path.relative_to(scripts): path for path in scripts.rglob("*.js")}
    paths |= {path.relative_to(_FOLDER): path for path in vendor.glob("*.js")}
    return {
        str(name): f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for name, path in paths.items()
    }


def render(template: str, sources: Sources | None, **values: object) -> Iterator[str]:
    """Without `sources`, locations are plain text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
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
        percent_change=units.percent_change,
        product=math.prod,
        plural=units.plural,
        number=lambda count: units.NOT_OBSERVABLE if count is None else f"{count:,}",
        short=lambda text, width=120: shortened(printable(str(text)), width),
        command_line=command_line,
        moment=moment,
        activity_in_words=activity_in_words,
        stream_name=lambda lane: lane_name(lane, "stream"),
    )
    environment.globals.update(
        sources=sources,
        asset=_asset,
        modules=_modules,
        construct_columns=CONSTRUCT_COLUMNS,
        as_written=as_written,
        most_rows=MOST_ROWS,
        few=100,
    )
    return environment.get_template(template).generate(values)
