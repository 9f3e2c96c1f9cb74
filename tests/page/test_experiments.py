"""The pages of `diff` and `scale`."""

import re

import pytest
from playwright.sync_api import expect

import dualprof
from dualprof.analyses.diff.changes import interval
from dualprof.units import duration, percent, percent_change
from tests.support import experiments
from tests.support.page import MARKUP, cells, latest, program
from tests.support.profiling import cli, execute, record
from tests.support.toolchains import ROOT, line_of

CHOSEN = "#code .row[aria-current]"
SLEEPER = ROOT / "tests" / "programs" / "diff" / "sleeper.c"


def compile_app(folder, text):
    (folder / "app.c").write_text(text)
    execute(["gcc", "-g", "-fopenmp", "-foffload=disable", "app.c", "-o", "app"], folder)


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Between two groups, the region moves down a line and gets far slower."""
    folder = tmp_path_factory.mktemp("edited")
    for group, (top, milliseconds) in enumerate([("", 20), (f"// {MARKUP}\n", 400)]):
        compile_app(folder, top + SLEEPER.read_text())
        for number in range(4):
            record(["./app", milliseconds], folder, {"DUALPROF_RUN": f"side{group}.{number:016x}"})
            latest(folder).summary()  # which keeps the lines of this build
    return folder


def test_a_diff_shows_what_changed_with_its_noise(visit, edited):
    cli(edited, "diff", "--html", "diff.html", "--fail-above", "1000000")
    trace = dualprof.open(edited / "trace.db")
    page, diff = visit(edited / "diff.html"), dualprof.diff(trace.group(1), trace.group())
    change = next(each for each in (*diff.losses, *diff.unchanged) if each.line)
    ((_, _, shown, _, _, times, _),) = cells(page, "#constructs tbody tr")
    verdict = "within noise" if change.is_noise else percent_change(change.growth)
    assert shown == verdict + interval(change.low, change.high)
    assert times == duration(diff.rows[0].before.total_ns) + duration(diff.rows[0].after.total_ns)
    expect(page.locator("#noise")).to_contain_text(percent(diff.noise))
    expect(page.locator(".track i")).to_have_count(8)
    page.locator("#constructs a.place").click()  # The earlier line is no link, since its file has changed.
    expect(page.locator(CHOSEN)).to_contain_text("#pragma omp parallel")
    expect(page.locator(f"{CHOSEN} + .marks")).to_contain_text("→")
    expect(page.locator("#remarks")).to_be_empty()


def test_one_run_a_side_says_so_and_a_loss_leads_to_its_line(visit, edited):
    cli(edited, "diff", "trace.db", "--before-run", 5, "--run", 8, "--html", "same.html", "--no-source")
    page = visit(edited / "same.html")
    expect(page.locator("#noise")).to_contain_text("cannot show noise")
    expect(page.locator("#holds")).to_have_text("holds no source code")
    record(["./app", 1], edited, {"DUALPROF_OUTPUT": "quick.db"})
    record(["./app", 600], edited, {"DUALPROF_OUTPUT": "quick.db"})
    cli(edited, "diff", "quick.db", "--html", "lost.html", "--fail-above", 5, status=1)
    page = visit(edited / "lost.html")
    page.locator(".change:has(.lost) a").click()
    expect(page.locator(CHOSEN)).to_contain_text("#pragma omp parallel")


def test_a_function_that_changed_leads_to_its_line(visit, tmp_path):
    for command in ([experiments.program("napper.c"), 0], [program("busy.c")]):
        record(command, tmp_path, {"DUALPROF_SAMPLE": 1000}, input="")
    cli(tmp_path, "diff", "--html", "diff.html")
    page, diff = visit(tmp_path / "diff.html"), dualprof.diff(*dualprof.open(tmp_path / "trace.db").runs)
    assert cells(page, "#functions tbody tr")[0][2:] == ["new", "0 ns", duration(diff.functions[0].after_ns)]
    page.locator("#functions .place").first.click()
    expect(page.locator(CHOSEN)).to_contain_text("@hot")


@pytest.fixture(scope="module")
def scaled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scaled")
    dualprof.scale([experiments.program("shapes.c"), "serial", "4"], [1, 2], repeat=1, output=folder / "scale.db")
    return folder


def test_scale_draws_the_speed_up_and_its_forecast(visit, scaled):
    cli(scaled, "scale", "--forecast", "8,64", "--html", "scale.html")
    page, scaling = visit(scaled / "scale.html"), dualprof.open(scaled / "scale.db").scaling([8, 64])
    assert [row[4].lstrip("~") for row in cells(page, "#points tbody tr")] == [
        f"{point.speedup:.2f}" for point in scaling.points
    ]
    expect(page.locator("#speedup .dot.forecast")).to_have_count(2)
    heights = page.eval_on_selector_all("#speedup circle", "all => all.map(dot => dot.cy.baseVal.value)")
    by_speedup = [
        height for _, height in sorted(zip((point.speedup for point in scaling.points), heights, strict=True))
    ]
    assert by_speedup == sorted(heights, reverse=True)
    line = line_of(experiments.PROGRAMS / "shapes.c", "serial")
    page.locator("#limits .place", has_text=f"shapes.c:{line}").click()
    expect(page.locator(f"{CHOSEN} + .marks")).to_contain_text(re.compile(r"on 1 → ~.* on 64"))
    expect(page.locator(f"{CHOSEN} + .marks")).to_contain_text("loses")


def test_a_notebook_shows_both(visit, edited, scaled, tmp_path):
    trace = dualprof.open(edited / "trace.db")
    results = dualprof.diff(trace.run(1), trace.run()), dualprof.open(scaled / "scale.db").scaling()
    (tmp_path / "notebook.html").write_text("<meta charset=utf-8>" + "".join(each._repr_html_() for each in results))
    page = visit(tmp_path / "notebook.html", ready="#speedup")
    expect(page.locator("#runs .headline")).to_contain_text("%")
    expect(page.locator("#speedup circle")).to_have_count(2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["diff", "--html", "trace.db"], "not the trace"),
        (["diff", "--html", "missing/page.html"], "cannot write"),
        (["scale", "-o", "page.html", "--", "./app"], "use --html"),
    ],
)
def test_a_mistake_is_named(edited, arguments, cause):
    assert cause in cli(edited, *arguments, status=2).stderr
