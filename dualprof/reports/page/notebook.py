"""Runs and results as a notebook shows them."""

from html import escape

from dualprof.model import Recording
from dualprof.reports.page import run_page
from dualprof.reports.page.document import render


def framed_page(recording: Recording) -> str:
    """The frame keeps the page's scripts and styles apart from the notebook's."""
    page = escape("".join(run_page(recording)))
    style = "width: 100%; height: 760px; border: 0; resize: vertical"
    return f'<iframe title="dualprof report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def fragment(result: object) -> str:
    """Plain HTML, which needs no script. The template has the name of the result's class."""
    name = type(result).__name__.lower()
    return "".join(render(f"notebook/{name}.html", None, **{name: result}))
