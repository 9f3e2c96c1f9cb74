"""Drive a report in a browser."""

import dualprof
from tests.support.profiling import record
from tests.support.toolchains import ROOT, build, line_of

PROGRAMS = ROOT / "tests" / "programs" / "report"
MARKUP = "</script><b>"
AXIS, BAND, ROW = 22, 26, 17  # the timeline's heights, in pixels


def program(name, *flags):
    return build(PROGRAMS / name, "gcc", "-fopenmp", "-Idualprof/include", *flags)


def place(name, marker):
    return f"{name}:{line_of(PROGRAMS / name, marker)}"


def latest(folder):
    return dualprof.open(folder / "trace.db").run()


def reported(folder, command, environment=None, **options):
    """Records, and writes `folder / "report.html"`."""
    record(command, folder, environment, **options)
    latest(folder).report(folder / "report.html")
    return folder


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def view(page):
    """The timeline's stretch."""
    settle(page)
    return tuple(page.evaluate("[view.dataset.start, view.dataset.end].map(Number)"))


def point(page, across, down):
    """Moves the mouse to a share of the timeline's width, so many pixels below its top."""
    page.locator("canvas").scroll_into_view_if_needed()
    settle(page)
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down)


def cells(page, selector):
    """The texts of these rows' cells."""
    return page.eval_on_selector_all(selector, "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def back(page):
    """Within the page. Firefox's driver would wait for a load."""
    page.evaluate("new Promise((done) => (addEventListener('popstate', () => done(), { once: true }), history.back()))")
