"""OpenACC on several streams, with the stand-in driver and CUPTI."""

import re

import pytest
from playwright.sync_api import expect

from dualprof.units import duration, size
from tests.support import cupti
from tests.support.offload import ARRAY_BYTES, operations_of
from tests.support.page import cells, latest, point, press
from tests.support.profiling import WholeTimeline


@pytest.fixture(scope="module")
def queues(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queues")
    cupti.record("standin", "queues_acc.c", folder)
    latest(folder).report(folder / "report.html")
    return folder


def test_the_totals_each_way_and_the_streams_are_the_summarys(visit, queues):
    page, offload = visit(queues), latest(queues).summary().offload
    totals = page.locator("#device-totals b").all_text_contents()
    assert totals == [
        duration(sum(row.total_ns for row in offload.kernels)),
        size(9 * ARRAY_BYTES),
        size(10 * ARRAY_BYTES),
    ]
    assert [(row[1], row[5]) for row in cells(page, "#streams tbody tr")[1:]] == [
        (f"async {lane.id}", duration(lane.busy_ns)) for lane in offload.devices[0].streams
    ]
    assert [row[1:3] for row in cells(page, "#kernels tbody tr")] == [
        [str(row.count), duration(row.total_ns)] for row in offload.kernels
    ]


def test_a_streams_lane_has_the_devices_times_with_bytes_and_direction(visit, queues):
    work, colours = operations_of(WholeTimeline(queues), "upload", "download"), set()
    for kind, words in (("upload", "to the device"), ("download", "to the host")):
        copy = next(each for each in work if (each.kind, each.stream) == (kind, 2))
        page = visit(queues, f"#from={copy.start}&to={copy.end}")
        down = page.evaluate("lanes.clientHeight") - 11
        point(page, 0.8, down)
        expect(page.locator("#tip")).to_contain_text(f"{duration(copy.end - copy.start)}, from")
        expect(page.locator("#tip")).to_contain_text(f"{size(2 * ARRAY_BYTES)} {words}")
        colours.add(page.evaluate(f"canvas.getContext('2d').getImageData(canvas.width - 20, {down}, 1, 1).data.join()"))
    assert len(colours) == 2
    point(page, 0.02, down)
    expect(page.locator("#tip")).to_contain_text(re.compile("device 0 async 2.*the device's own times"))


def test_a_kernels_row_lights_only_its_kernels(visit, tmp_path):
    """Its line also has copies."""
    cupti.record("standin", "arguments_acc.c", tmp_path)
    run = latest(tmp_path)
    run.report(tmp_path / "report.html")
    copied = {row.line for row in run.summary().offload.transfers}
    line = next(row.line for row in run.summary().offload.kernels if row.line in copied)
    page = visit(tmp_path, "#from=0&to=1000")
    page.locator("#kernels .place", has_text=f":{line} ").click()
    press(page, "t", "ArrowDown")
    expect(page.locator("#readout")).to_contain_text(re.compile(rf"· kernel .*:{line} "))
    lit = """async () => {
        const [{ isSelected }, { readTimeline }] = [await import("selection.js"), await import("timeline/data.js")];
        return (await readTimeline()).labels.filter(isSelected).map((label) => label.span);
    }"""
    assert page.evaluate(lit) == ["kernel"]
