"""The flame graph, the table of hotspots, and CPU time beside the lines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from dualprof.analyses.picture import calls
from dualprof.analyses.picture.steps import Cells, fit
from dualprof.units import duration, percent
from tests.support.page import back, cells, latest, place, program, reported


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("busy"), [program("busy.c")], {"DUALPROF_SAMPLE": 1000})


def shown(page):
    return sorted([row[0], *row[2:]] for row in cells(page, "#hot tbody tr"))


def expected(found):
    return sorted(
        [
            row.function,
            duration(row.self_ns),
            percent(row.self_ns / found.cpu_ns),
            *map(duration, (row.total_ns, row.idle_ns, row.kernel_ns)),
        ]
        for row in found.rows
        if row.total_ns or row.idle_ns
    )


def boxes(page):
    return page.eval_on_selector_all("#flame .frame", "all => all.map(box => box.getAttribute('name'))")


def test_the_figures_are_those_of_hotspots(visit, busy):
    page, run = visit(busy), latest(busy)
    assert shown(page) == expected(run.hotspots())
    assert cells(page, "#hot tbody tr")[0][:2] == ["spend", place("busy.c", "hot")]
    page.click("#by-line")
    assert shown(page) == expected(run.hotspots(by="line"))
    page.locator("#hot th").get_by_text("total", exact=True).click()
    assert cells(page, "#hot tbody tr")[-1][4] == duration(min(row.total_ns for row in run.hotspots(by="line").rows))


def test_they_follow_the_selected_construct_and_stretch(visit, busy):
    page, run, region = visit(busy), latest(busy), place("busy.c", "region")
    assert {"main", "first", "second", "recurse", "spend"} <= set(boxes(page))
    page.locator("#constructs .place", has_text=region).click()
    assert shown(page) == expected(run.hotspots(inside=region))
    assert {"main", "second"} <= set(boxes(page)) - {"first"} == set(boxes(page))
    expect(page.locator("#times-of")).to_contain_text(f"inside parallel {region}")
    page.click("#whole-run")
    assert shown(page) == expected(run.hotspots())

    start = next(run.spans("parallel")).start_ns
    page = visit(busy, f"#from=0&to={start}")
    assert "first" in boxes(page)
    assert "recurse" not in boxes(page)
    expect(page.locator("#scope")).to_contain_text("CPU time from 0 to")


def test_a_box_opens_its_line_with_its_time(visit, busy):
    page = visit(busy)
    lines = {(row.function, f"busy.c:{row.line}"): row for row in latest(busy).hotspots(by="line").rows}
    page.locator("#flame .frame[name=first] rect").hover()
    expect(page.locator("#tip")).to_contain_text(f"first{place('busy.c', 'from_first')}")
    page.locator("#flame .frame[name=first] rect").click()
    call = lines["first", place("busy.c", "from_first")]
    expect(page.locator("#code .row[aria-current] .total")).to_have_text(duration(call.total_ns))
    hot = lines["spend", place("busy.c", "hot")]
    expect(page.locator("#code .row", has_text="@hot").locator(".cpu")).to_have_text(duration(hot.self_ns))
    assert "second" not in boxes(page)
    back(page)
    assert "second" in boxes(page)


def test_search_and_callers(visit, busy):
    page = visit(busy)
    page.fill("#search", "[no(")
    expect(page.locator("#no-hotspot")).to_have_text("Nothing matches the search.")
    page.fill("#search", "SPEND")
    assert [row[0] for row in cells(page, "#hot tbody tr")] == ["spend"]
    fills = (page.get_attribute(f"#flame .frame[name={name}] rect", "fill") for name in ("spend", "first", "second"))
    assert next(fills) != next(fills) == next(fills)
    page.locator("#hot a").first.click()
    callers = [row[0] for row in cells(page, "#callers tbody tr")]
    assert callers[0] == f"{place('busy.c', 'from_first')} first"
    assert sorted(each.split()[1] for each in callers) == ["first", "recurse", "second"]
    page.click("#upwards")
    assert boxes(page)[:3] == ["callers of spend", "spend", "first"]


def test_a_run_without_samples_says_so(visit, uneven):
    expect(visit(uneven).locator("#hotspots")).to_contain_text("without sampling")


def test_paths_that_do_not_fit_keep_their_own_time(visit, busy, tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "MAX_NODES", 3)
    latest(busy).report(tmp_path / "report.html")
    page, found = visit(tmp_path), latest(busy).hotspots()
    expect(page.locator("#hotspots")).to_contain_text("Not every call path fits")
    expect(page.locator("#scope")).to_contain_text(duration(found.cpu_ns))
    assert "[rare paths]" in boxes(page)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2**16 - 1), st.integers(1, 99))), st.integers(4, 20))
def test_longer_steps_lose_no_time(rows, most):
    context, step, time = np.array(rows, np.int64).reshape(-1, 3).T
    fitted, bits = fit(Cells(context, step, time, time, time), most)
    assert len(fitted) <= most
    for row in range(len(fitted)):
        assert fitted.cpu[row] == time[(context == fitted.context[row]) & (step >> bits == fitted.step[row])].sum()
    assert fitted.cpu.sum() == time.sum()
