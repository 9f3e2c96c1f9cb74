"""Runs and results as a notebook shows them."""

from html import escape

from dualprof.analyses.diff import Diff
from dualprof.analyses.scaling import Scaling
from dualprof.model import Recording
from dualprof.reports.page import run_page
from dualprof.reports.page.diff import diff_page
from dualprof.reports.page.document import render
from dualprof.reports.page.scaling import scaling_page


def framed_page(recording: Recording) -> str:
    """The frame keeps the page's scripts and styles apart from the notebook's."""
    page = escape("".join(run_page(recording)))
    style = "width: 100%; height: 760px; border: 0; resize: vertical"
    return f'<iframe title="dualprof report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def fragment(result: object) -> str:
    """Plain HTML, which needs no script."""
    if isinstance(result, Diff):
        return "".join(diff_page(result, in_notebook=True))
    if isinstance(result, Scaling):
        return "".join(scaling_page(result, in_notebook=True))
    name = type(result).__name__.lower()
    return "".join(render(f"notebook/{name}.html", None, **{name: result}))
