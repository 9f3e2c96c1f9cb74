"""The OpenACC runtimes of other vendors, as tests/scripted plays them."""

from collections import Counter

import pytest

from dualprof.model import NO_STREAM, NONE, Field, Kind, Spans
from tests.support import offload
from tests.support.profiling import WholeTimeline, summary, warning_codes
from tests.support.toolchains import line_of

WHOLE = {"nvidia": 4, "cray": 2, "null-lookup": 4, "devel-omp": 5}  # with their device types
KINDS = {
    "enter_data": "data",
    "exit_data": "data",
    "update": "data",
    "compute_construct": "compute",
    "enqueue_launch": "kernel",
    "enqueue_upload": "upload",
    "enqueue_download": "download",
}
DEVICE_ADDRESSES = {"grid": 0x7E0000000000, "halo": 0x7E0000100000}
CLOCK_SLACK_NS = 50_000


def kind_of(event):
    name = event["kind"].removesuffix("_start")
    return KINDS.get(name, name)


def paired(truth, timeline):
    """Each event that begins something, with its span or instant, its site and its fields."""
    begins = [event for event in truth["events"] if not event["kind"].endswith("_end")]
    items = Spans.join([timeline.spans, timeline.instants])
    items = items[items.id.argsort()]
    assert [Kind(kind).name.lower() for kind in items.kind] == [kind_of(event) for event in begins]
    for index, event in enumerate(begins):
        own = timeline.fields[timeline.fields.owner == items.id[index]]
        fields = {Field(field).name.lower(): value for field, value in zip(own.field, own.value.tolist(), strict=True)}
        yield event, items[index : index + 1], timeline.process.site(int(items.site[index])), fields


def expected_fields(event):
    fields = {"runtime_thread": 1, "device_handle": 0xD0, "context_handle": 0xC0}
    if event["async"] != NO_STREAM:
        fields |= {"stream": event["async"], "queue": event["queue"], "async_handle": 0xA0 + event["async"]}
    if kind_of(event) not in ("data", "compute"):
        fields["device"] = 0
    if kind_of(event) == "kernel":
        fields |= {"gangs": 128, "workers": 4, "vector": 32}
    elif event["name"]:
        fields |= {"bytes": event["bytes"], "device_address": DEVICE_ADDRESSES[event["name"]]}
    return fields


def test_every_scenario_is_covered():
    assert set(offload.scenario_names("acc")) == {*WHOLE, "short", "shortest", "llvm"}


@pytest.mark.parametrize("scenario", WHOLE)
def test_all_events_with_every_field(tmp_path, scenario):
    truth = offload.record_scenario("acc", scenario, tmp_path)
    assert len({event["kind"] for event in truth["events"]}) == 25
    assert {event["callbacks"] for event in truth["events"]} == {1}
    timeline = WholeTimeline(tmp_path)
    for event, item, site, fields in paired(truth, timeline):
        line, where = event["line"], site.location
        assert (where.file, where.line, where.function) == (
            str(offload.scenario_source("acc")),
            line,
            event["function"],
        )
        assert site.name == event["name"] or not event["name"]
        assert (fields.pop("host_address", None) is not None) == (event["name"] in DEVICE_ADDRESSES)
        fields.pop("construct", None)
        assert fields == expected_fields(event)
        expected = {"version": 201711, "device_type": WHOLE[scenario], "device": 0, "device_api": 1, "vendor": 7}
        expected |= {"parent_construct": event["construct"], "implicit": event["implicit"], "end_line": line + 1}
        expected |= {"function_line": line - 1, "function_end_line": line + 2}
        assert {name: site.attributes.get(name) for name in expected} == expected, event
        start_ns = timeline.process.started_monotonic_ns + item.start[0]
        assert event["start_ns"] - CLOCK_SLACK_NS <= start_ns <= event["end_ns"] + CLOCK_SLACK_NS
    assert warning_codes(summary(tmp_path)) == {"gpu_times"}


def test_the_device_section(tmp_path):
    offload.record_scenario("acc", "nvidia", tmp_path)
    section = summary(tmp_path).offload
    source = offload.scenario_source("acc")
    assert {row.name: (row.line, row.count) for row in section.kernels} == {
        "step_sweep_gpu": (line_of(source, "sweep"), 4),
        "step_edges_gpu": (line_of(source, "edges"), 4),
        "solve_norm_gpu": (line_of(source, "norm"), 1),
    }
    assert {(row.direction, row.variable): (row.count, row.bytes) for row in section.transfers} == {
        (direction, variable): (count, 65536)
        for direction in ("upload", "download")
        for variable, count in (("grid", 1), ("halo", 4))
    }
    (device,) = section.devices
    assert (device.peak_bytes, device.busy_ns) == (65536 + 16384, None)
    assert [(lane.id, lane.kernels, lane.copies) for lane in device.streams] == [(None, 1, 2), (1, 4, 0), (2, 4, 8)]
    assert [lane.id for lane in device.queues] == [None, 11, 12]


@pytest.mark.parametrize("scenario", ["short", "shortest"])
def test_short_structs_give_what_they_cover_and_no_more(tmp_path, scenario):
    truth = offload.record_scenario("acc", scenario, tmp_path)
    covered = {"runtime_thread", "stream", "queue", "device", "bytes"} if scenario == "short" else set()
    for event, _, site, fields in paired(truth, WholeTimeline(tmp_path)):
        known = {name: value for name, value in fields.items() if name != "construct" and value != NONE}
        assert known == {name: value for name, value in expected_fields(event).items() if name in covered}
        assert site.location.file == str(offload.scenario_source("acc"))
        if event["name"]:
            assert site.name == (event["name"] if covered else None)
    result = summary(tmp_path)
    counted = Counter()
    for row in result.offload.transfers:
        counted[row.direction] += row.count
        assert (row.bytes is None) == (scenario == "shortest")
    assert counted == {"upload": 5, "download": 5}
    assert result.offload.devices[0].peak_bytes is None
    assert warning_codes(result) == {"gpu_times"}


def test_a_queued_download_is_hashed_after_the_wait_for_it(tmp_path):
    offload.record_scenario("acc", "nvidia", tmp_path, {"DUALPROF_HASH": "1"})
    copies = offload.operations_of(WholeTimeline(tmp_path), "upload", "download")
    ups, downs = (
        [each.hash for each in copies if (each.kind, each.name) == (kind, "halo")] for kind in ("upload", "download")
    )
    assert len({*ups, *downs} - {NONE}) == 5
    assert downs[:-1] == ups[1:]
    grid = [each.hash for each in copies if each.name == "grid"]
    assert grid[0] == grid[1] != NONE
