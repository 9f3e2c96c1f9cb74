"""The page's figures, its tables, and the selection in its address."""

import re

import pytest
from playwright.sync_api import expect

from dualprof.units import duration, percent
from tests.support import callers
from tests.support.page import back, cells, latest, place, program, reported, view
from tests.support.profiling import cli
from tests.support.toolchains import line_of


def test_the_figures_are_those_of_summarize_and_advise(visit, uneven):
    page, summary, findings = visit(uneven), latest(uneven).summary(), latest(uneven).advice().findings
    assert [row[3:] for row in cells(page, "#constructs tbody tr")] == [
        [
            f"{row.count:,}",
            duration(round(row.share * summary.wall_ns)),
            percent(row.share),
            duration(row.total_ns),
            duration(row.wait_ns),
        ]
        for row in summary.constructs
    ]
    parts = {row[0]: row[1:] for row in cells(page, "#breakdown tr")}
    assert parts["waiting"][0] == duration(summary.breakdown.waiting_ns)
    assert parts["serial"][0] == duration(summary.breakdown.serial_ns)
    assert parts["serial efficiency"][1] == percent(summary.efficiency.serial)
    savings = page.locator(".finding .saving").all_text_contents()
    assert savings == [f"saves {duration(f.saving_ns)} {percent(f.saving_ns / summary.wall_ns)}" for f in findings]
    assert not re.search(r"-0(\.0)?%", page.inner_text("body"))


def test_the_waits_add_up_to_the_wall_times(visit, uneven):
    page, summary = visit(uneven), latest(uneven).summary()
    *parts, whole = page.eval_on_selector_all(".heat th[data-value]", "all => all.map(each => +each.dataset.value)")
    assert sum(parts) == whole == summary.breakdown.waiting_ns
    lopsided = next(row for row in summary.constructs if row.function == "lopsided")
    assert parts[0] == pytest.approx(lopsided.wait_ns / 2, rel=0.01)
    waits = page.locator(".heat tbody tr", has_text="lopsided").locator("td").all()
    sleeper, other = (int(cell.get_attribute("data-wait")) for cell in waits)
    assert other > sleeper


def test_no_construct_takes_more_time_than_its_region(visit, tmp_path):
    page = visit(reported(tmp_path, [program("deep.c")], {"OMP_NUM_THREADS": 4}))
    page.locator("#constructs th").get_by_text("time", exact=True).click()
    assert cells(page, "#constructs tbody tr")[0][1] == "parallel"
    text = cli(tmp_path, "summarize").stdout
    for meaning in ("time: its part of the wall time", "summed: all its executions added up"):
        expect(page.locator("#constructs")).to_contain_text(meaning)
        assert meaning in text


def test_the_table_sorts_and_filters(visit, uneven, browser):
    page = visit(uneven)
    counts = sorted(row.count for row in latest(uneven).summary().constructs)

    def click(title, column):
        page.locator("#constructs th").get_by_text(title, exact=True).click()
        return [row[column] for row in cells(page, "#constructs tbody tr")]

    assert click("count", 3) == [f"{count:,}" for count in reversed(counts)]
    assert click("count", 3) == [f"{count:,}" for count in counts]
    assert [text.split()[0] for text in click("construct", 1)] == ["critical", "parallel", "parallel", "range"]
    page.fill("#filter", "nothing like it")
    expect(page.locator("#no-match")).to_be_visible()
    page.fill("#filter", "PARALLEL lopsided")
    expect(page.locator("#no-match")).to_be_hidden()
    expect(page.locator("#constructs tbody tr:visible")).to_have_count(1)
    if browser.browser_type.name == "chromium":
        page.goto("about:blank")
        page.go_back()
    else:  # Firefox's driver loses a page that comes back from the cache.
        page.reload()
    expect(page.locator("#filter")).to_have_value("PARALLEL lopsided")
    expect(page.locator("#constructs tbody tr:visible")).to_have_count(1)


def test_an_approximate_line_is_found_and_sorted_as_any_other(visit, tmp_path):
    page = visit(reported(tmp_path, [program("twins.c")]), width=800)
    page.locator("#constructs th").get_by_text("location", exact=True).click()
    places = [row[2] for row in cells(page, "#constructs tbody tr")]
    lines = [int(re.search(r":~?(\d+)", each)[1]) for each in places]
    assert lines == sorted(lines)
    assert page.eval_on_selector_all(".place span", "all => all.every(name => name.getClientRects().length <= 1)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 800
    approximate = next(each for each in places if "~" in each)
    page.fill("#filter", approximate.split()[0].replace("~", ""))
    expect(page.locator("#constructs tbody tr:visible").first).to_contain_text(approximate)


def test_a_shared_construct_leads_to_its_callers(visit, tmp_path):
    page = visit(reported(tmp_path, [callers.program("wrappers.c")], callers.PASSIVE))
    row = page.locator("#constructs tr", has_text="apply")
    row.get_by_text("2 callers").click()
    row.locator(".callers .place", has_text=f":{line_of(callers.PROGRAMS / 'wrappers.c', 'uneven')} ").click()
    expect(page.locator("#code .row[aria-current]")).to_contain_text("@uneven")


def test_back_and_a_pasted_link_restore_the_selection(visit, uneven):
    page = visit(uneven)
    whole = view(page)
    page.locator(".finding .place", has_text="lopsided").first.click()
    page.click("#zoom-in")
    page.click("nav a[href='#constructs']")
    zoomed, address = view(page), page.url
    assert f"line={place('uneven.c', 'lopsided')}" in address
    back(page)
    assert view(page) == whole
    back(page)
    expect(page.locator("#source")).to_be_hidden()
    page = visit(uneven, address[address.index("#") :])
    assert view(page) == zoomed
    expect(page.locator("#code .row[aria-current]")).to_contain_text("// @lopsided")
    expect(page.locator("#highlight")).to_contain_text(place("uneven.c", "lopsided"))


def test_an_address_that_fits_nothing_does_no_harm(visit, uneven):
    page = visit(uneven, "#line=other.c:3&place=%3Cb%3E&from=x&to=-1&%zz")
    expect(page.locator("#remarks")).to_have_text("This page has no such file.")
    assert view(page) == (0, latest(uneven).summary().wall_ns)


def test_a_notebook_shows_a_run_its_summary_and_its_advice(visit, uneven, tmp_path):
    run = latest(uneven)
    outputs = (
        f"<div id='out{n}'>{each._repr_html_()}</div>" for n, each in enumerate([run, run.summary(), run.advice()])
    )
    (tmp_path / "notebook.html").write_text(f"<!DOCTYPE html><meta charset=utf-8><h2>own</h2>{''.join(outputs)}")
    page = visit(tmp_path / "notebook.html", ready="#out2")
    assert page.evaluate("getComputedStyle(document.querySelector('h2')).fontSize") == "24px"
    expect(page.locator("#out1 .headline")).to_have_text(duration(run.summary().wall_ns))
    expect(page.locator("#out1 tbody tr", has_text="critical")).to_contain_text("2,000")
    expect(page.locator("#out2 .finding")).to_have_count(len(run.advice().findings))
    frame = page.frame_locator("#out0 iframe")
    frame.locator("body[data-ready] .finding .place", has_text="lopsided").first.click()
    expect(frame.locator("#code .row[aria-current]")).to_contain_text("// @lopsided")


@pytest.mark.parametrize("output", ["trace.db", "missing/page.html", "."])
def test_a_place_that_cannot_be_written_is_refused(uneven, output):
    before = sorted(uneven.iterdir())
    assert output in cli(uneven, "report", "-o", output, status=2).stderr
    assert sorted(uneven.iterdir()) == before
    assert latest(uneven).summary().complete
