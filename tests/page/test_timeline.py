"""The timeline, by pointer and by keys."""

import re
import signal

import pytest
from playwright.sync_api import expect

from dualprof.model import Kind
from tests.support.page import (
    AXIS,
    BAND,
    MARKUP,
    ROW,
    back,
    latest,
    place,
    point,
    press,
    program,
    reported,
    settle,
    view,
)
from tests.support.profiling import WholeTimeline, cli
from tests.support.toolchains import ROOT, build


def test_markup_in_a_name_stays_text(visit, uneven):
    page = visit(uneven)
    assert MARKUP not in (uneven / "report.html").read_text()
    expect(page.locator("#constructs .name")).to_have_text(MARKUP)
    point(page, 0.6, AXIS + BAND + 8)
    expect(page.locator("#tip")).to_contain_text(f"range {MARKUP}")
    page.locator("#constructs tr", has_text=MARKUP).locator(".place").click()
    expect(page.locator("#highlight")).to_contain_text(MARKUP)
    expect(page.locator("#code .row[aria-current]")).to_contain_text(MARKUP)
    assert page.locator("#constructs tbody b, #tip b, #code b, #highlight b, body > b").count() == 0


def test_it_zooms_moves_and_fits_again(visit, uneven):
    page = visit(uneven)
    whole = view(page)
    picture = page.evaluate("canvas.toDataURL()")
    assert whole == (0, latest(uneven).summary().wall_ns)
    page.click("#zoom-in")
    assert view(page) == pytest.approx((whole[1] / 4, 3 * whole[1] / 4), abs=2)
    assert page.evaluate("canvas.toDataURL()") != picture
    point(page, 0.5, 30)
    before = page.url
    page.keyboard.down("Control")
    page.mouse.wheel(0, -300)
    page.wait_for_function("before => location.href != before", arg=before)
    page.keyboard.up("Control")
    start, end = view(page)
    assert end - start < 0.4 * whole[1]
    page.mouse.down()
    point(page, 0.25, 30)
    page.mouse.up()
    moved = view(page)
    assert moved[0] > start
    assert moved[1] - moved[0] == end - start
    page.keyboard.down("Shift")
    page.mouse.down()
    point(page, 0.5, 30)
    page.mouse.up()
    page.keyboard.up("Shift")
    selected = view(page)
    assert moved[0] < selected[0] < selected[1] < moved[1]
    press(page, *"+" * 22)
    start, end = view(page)
    assert end - start == 100
    page.click("#zoom-reset")
    assert view(page) == whole


def test_the_wheel_scrolls_the_page(visit, uneven):
    page = visit(uneven, height=600)
    page.click("#zoom-in")
    zoomed = view(page)
    for turn in (60, -60):
        point(page, 0.5, 30)
        before = page.evaluate("scrollY")
        page.mouse.wheel(0, turn)
        page.wait_for_function("before => scrollY != before", arg=before)
    assert view(page) == zoomed


def test_what_one_sees_is_the_state(visit, uneven):
    page = visit(uneven)
    point(page, 0.9, 30)
    expect(page.locator("#tip")).to_contain_text("thread 0 at")
    before = page.text_content("#tip")
    press(page, "+")
    expect(page.locator("#tip")).not_to_have_text(before)

    zoomed = view(page)
    page.keyboard.down("Shift")
    page.mouse.down()
    point(page, 0.901, 30)
    page.mouse.up()
    page.keyboard.up("Shift")
    assert view(page) == zoomed

    expect(page.locator("#expand")).to_have_attribute("aria-pressed", "true")
    for lane in range(2):
        point(page, 0.02, AXIS + lane * (BAND + 2) + 8)
        page.mouse.down()
        page.mouse.up()
    expect(page.locator("#expand")).to_have_attribute("aria-pressed", "false")
    page.click("#expand")
    expect(page.locator("#expand")).to_have_attribute("aria-pressed", "true")


@pytest.mark.parametrize("width", [1280, 800])
def test_all_works_by_keyboard(visit, uneven, width):
    page = visit(uneven, width=width, height=700)
    whole = view(page)
    page.locator(".heat .place", has_text="lopsided").focus()
    press(page, "Enter", "+")
    assert view(page) != whole
    expect(page.locator(":focus")).to_be_in_viewport()
    expect(page.locator("canvas")).to_be_in_viewport()
    press(page, "t", "ArrowDown")
    expect(page.locator("#readout")).to_contain_text(
        re.compile(r"thread 0 · parallel · .* lopsided · [\d.]+ m?s, from")
    )
    first = page.text_content("#readout")
    press(page, "ArrowRight")
    assert page.text_content("#readout") != first
    press(page, "ArrowUp", "Enter")
    expect(page.locator("#code .row[aria-current]")).to_contain_text("dualprof_range_begin")
    page.focus("#zoom-in")
    press(page, "0")
    assert view(page) == whole


def test_a_click_on_a_span_opens_its_line(visit, uneven):
    page = visit(uneven)
    point(page, 0.5, AXIS + BAND + 8)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#code .row[aria-current]")).to_contain_text("dualprof_range_begin")
    expect(page.locator("#highlight")).to_contain_text("range")


def test_a_location_brings_its_spans_into_view(visit, uneven):
    page = visit(uneven, "#from=0&to=1000000")
    page.locator("#constructs tr", has_text="critical").locator(".place").click()
    start, end = view(page)
    timeline = WholeTimeline(uneven)
    locks = timeline.spans[timeline.spans.kind == Kind.CRITICAL]
    assert start <= locks.start.min() <= end == start + 1_000_000
    back(page)
    assert view(page) == (0, 1_000_000)
    expect(page.locator("#highlight")).to_be_hidden()


def test_every_span_of_deep_tasks_can_be_reached(visit, deep):
    page = visit(deep)
    rows = int(WholeTimeline(deep).spans.depth.max()) + 1
    assert rows > 100
    page.click("#expand")
    height = page.evaluate("lanes.scrollTop = lanes.scrollHeight, lanes.clientHeight")
    point(page, 0.7, height - 8 - ROW / 2)
    expect(page.locator("#tip")).to_contain_text(f"task{place('deep.c', 'task')}")
    assert "without the tasks" not in page.text_content("#tip")
    page.evaluate("lanes.scrollTop = 0")
    page.locator("#constructs tr", has_text="single").locator(".place").click()
    press(page, "t", "ArrowDown")
    expect(page.locator("#readout")).to_contain_text(re.compile("single.* without the tasks that ran inside it"))


def test_it_follows_the_colour_scheme(visit, uneven, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be told to change its scheme")
    page = visit(uneven)
    corner = "canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]"
    assert page.evaluate(corner) > 200
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"{corner} < 50")
    page.emulate_media(color_scheme="light")


@pytest.mark.parametrize(
    ("turns", "environment", "note"),
    [
        (150_000, {}, "Not every span fits"),
        (1, {"OMP_NUM_THREADS": 300}, "too many threads"),
        (1, {"DUALPROF_MAX_SIZE": "0"}, "timeline"),
        (1, {"DUALPROF_PAUSED": "1"}, "paused"),
    ],
)
def test_the_page_says_what_it_leaves_out(visit, tmp_path, turns, environment, note):
    reported(tmp_path, [program("uneven.c"), 1, turns], environment)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    expect(visit(tmp_path).locator("#timeline")).to_contain_text(note)


def test_a_cut_timeline_keeps_the_whole_runs_figures(visit, tmp_path):
    page = visit(reported(tmp_path, [program("uneven.c"), 1, 300_000], {"DUALPROF_MAX_SIZE": "1M"}))
    expect(page.locator("#timeline")).to_contain_text("timeline was cut")
    expect(page.locator(".heat tfoot")).to_contain_text("past the timeline's end")
    page.locator("#constructs tr", has_text="critical").locator(".place").click()
    expect(page.locator("#code .marks a[aria-current]")).to_contain_text("600,000")


def test_a_killed_run_leads_to_its_source(visit, tmp_path):
    dying = build(ROOT / "tests" / "programs" / "jobs" / "rank.c", "gcc", "-fopenmp", "-Idualprof/include")
    page = visit(reported(tmp_path, [dying, 3, 20, "kill"], status=-signal.SIGKILL))
    expect(page.locator("header .flag")).to_have_text("unfinished")
    page.locator("#constructs .place", has_text="sleep_in_region").click()
    expect(page.locator("#code .row[aria-current]")).to_contain_text("// @sleep")


def test_the_last_of_64_threads_can_be_reached(visit, tmp_path):
    page = visit(reported(tmp_path, [program("uneven.c"), 1, 1], {"OMP_NUM_THREADS": 64}))
    height = page.evaluate("lanes.scrollTop = lanes.scrollHeight, lanes.clientHeight")
    point(page, 0.02, height - 8)
    expect(page.locator("#tip")).to_contain_text("thread 63")
    page.locator(".heat tbody tr", has_text="lopsided").locator("td").last.scroll_into_view_if_needed()
    settle(page)
    page.locator(".heat tbody tr", has_text="lopsided").locator("td").last.hover()
    expect(page.locator("#tip")).to_contain_text(re.compile("thread 63.*lopsided.*waits"))
    page.locator(".heat .place", has_text="lopsided").click()
    expect(page.locator("#expand")).to_have_attribute("aria-pressed", "true")


def test_a_stretch_can_be_chosen(visit, uneven, tmp_path):
    cli(tmp_path, "report", uneven / "trace.db", "--start", "50ms", "--end", "0.1")
    page = visit(tmp_path)
    assert view(page) == (50e6, 100e6)
    page.locator("#constructs tr", has_text="critical").locator(".place").click()
    expect(page.locator("#readout")).to_contain_text("draws no span of critical")
