"""OMPT's device tracing and its older callbacks, as tests/scripted plays them."""

import pytest

from dualprof.model import NONE, Field, Kind, Timing
from tests.support import offload
from tests.support.profiling import WholeTimeline, counts, summary, warning_codes
from tests.support.toolchains import line_of

OPERATIONS = ("kernel", "upload", "download", "alloc", "free")
FAULTS = ("empty", "late", "unordered", "reversed", "unmatched")
TRACED = {
    "tracing": {},
    "whole-buffers": {},
    "no-device-finalize": {},
    "no-emi-tracing": {},
    "bad-thread-ids": {},
    "drift": {},
    "drift-translated": {},
    "drift-coarse-clock": {},
    "empty-buffers": {"empty": 1},
    "late-records": {"late": 28},
    "unordered-records": {"unordered": 27},
    "reversed-records": {"reversed": 5},
    "unknown-ids": {"unmatched": 5},
}
TESTED_APART = {"no-emi", "no-device-lookup", "lookup-some", "lookup-nothing"}
TESTED_APART |= {"unknown-values", "map-and-unload", "after-finalize", "openmp-6", "stuck", "stuck-and-idle"}


def line(marker):
    return line_of(offload.scenario_source("ompt"), marker)


def paired(truth, folder):
    """The timeline, and each true operation with the recorded one. No record may harm the host's side."""
    assert (truth["bad_device_calls"], truth["records_lost"]) == (0, 0)
    timeline = WholeTimeline(folder)
    events = [event for event in truth["events"] if event["kind"] in OPERATIONS]
    recorded = offload.operations_of(timeline, *OPERATIONS)
    assert [(each.kind, each.line) for each in recorded] == [(event["kind"], event["line"]) for event in events]
    assert NONE not in {each.construct for each in recorded}
    pairs = list(zip(events, recorded, strict=True))
    assert all(each.bytes == event["bytes"] for event, each in pairs if event["kind"] in ("upload", "download"))
    return timeline, pairs


def worst_error_ns(timeline, pairs):
    origin = timeline.process.started_monotonic_ns
    return max(
        abs(origin + time - event[name])
        for event, each in pairs
        for name, time in (("device_start_ns", each.start), ("device_end_ns", each.end))
    )


def test_every_scenario_is_covered():
    assert set(offload.scenario_names("ompt")) == {*TRACED, *TESTED_APART}


@pytest.mark.parametrize("scenario", TRACED)
def test_records_land_within_ten_microseconds_and_faults_are_counted(tmp_path, scenario):
    truth = offload.record_scenario("ompt", scenario, tmp_path)
    assert truth["records_delivered"] == truth["records"] == 28
    timeline, pairs = paired(truth, tmp_path)
    usable = [(event, each) for event, each in pairs if event["fault"] not in ("reversed", "unknown_id")]
    assert [each for _, each in pairs if each.timing == Timing.DEVICE] == [each for _, each in usable]
    assert worst_error_ns(timeline, usable) <= 10_000
    faults = {fault: count for fault in FAULTS if (count := timeline.process.number(f"device_records.{fault}"))}
    assert faults == TRACED[scenario]
    result = summary(tmp_path)
    assert warning_codes(result) == set(["device_records"] * bool(faults) + ["device_times"] * (usable != pairs))
    true_ns = dict.fromkeys(OPERATIONS, 0)
    for event, _ in usable:
        true_ns[event["kind"]] += event["device_end_ns"] - event["device_start_ns"]
    (kernel,), (device,) = result.offload.kernels, result.offload.devices
    assert (kernel.count, kernel.timing, kernel.total_ns) == (20, "device", pytest.approx(true_ns["kernel"], rel=1e-3))
    assert device.busy_ns == pytest.approx(true_ns["kernel"] + true_ns["upload"] + true_ns["download"], rel=1e-3)
    assert (device.timing, device.untimed_operations) == ("device", len(pairs) - len(usable))


def test_a_runtime_that_only_translates_device_times(tmp_path):
    truth = offload.record_scenario("ompt", "drift-translated", tmp_path, withheld=["ompt_get_device_time"])
    assert worst_error_ns(*paired(truth, tmp_path)) <= 10_000
    assert not summary(tmp_path).warnings


def test_without_a_device_clock_durations_hold_and_places_are_rough(tmp_path):
    _, pairs = paired(offload.record_scenario("ompt", "lookup-some", tmp_path), tmp_path)
    for event, each in pairs:
        true_ns = event["device_end_ns"] - event["device_start_ns"]
        assert each.end - each.start == pytest.approx(true_ns, rel=1e-3)
        assert each.start >= each.call_start
    assert warning_codes(summary(tmp_path)) == {"device_clock"}


@pytest.mark.parametrize("withheld", ["ompt_flush_trace", "ompt_stop_trace"])
def test_either_flush_or_stop_brings_the_last_records(tmp_path, withheld):
    truth = offload.record_scenario("ompt", "tracing", tmp_path, withheld=[withheld])
    assert worst_error_ns(*paired(truth, tmp_path)) <= 10_000


@pytest.mark.parametrize(
    ("scenario", "withheld", "timing", "peak_bytes"),
    [
        ("no-device-lookup", "", "enqueue", 65536),
        ("tracing", "ompt_start_trace", "enqueue", 65536),
        ("tracing", "ompt_advance_buffer_cursor", "enqueue", 65536),
        ("no-emi", "", None, None),
    ],
)
def test_without_tracing_a_gpus_times_are_not_observable(tmp_path, scenario, withheld, timing, peak_bytes):
    truth = offload.record_scenario("ompt", scenario, tmp_path, withheld=[withheld])
    _, pairs = paired(truth, tmp_path)
    assert Timing.DEVICE not in {each.timing for _, each in pairs}
    assert {each.gangs for _, each in pairs if each.kind == "kernel"} == {64}
    result = summary(tmp_path)
    (kernel,), (device,) = result.offload.kernels, result.offload.devices
    assert (kernel.count, kernel.timing, device.busy_ns, device.peak_bytes) == (20, timing, None, peak_bytes)
    # The host's time in the constructs is still the device's, and not serial.
    assert result.breakdown.device_ns >= sum(event["device_end_ns"] - event["device_start_ns"] for event, _ in pairs)


def test_a_runtime_that_takes_no_callbacks_is_named(tmp_path):
    assert "no ompt_set_callback" in offload.record_scenario("ompt", "lookup-nothing", tmp_path)["stderr"]
    result = summary(tmp_path)
    assert result.offload is None
    assert "no_callbacks" in warning_codes(result)


def test_unknown_targets_and_operations_are_kept_as_numbers(tmp_path):
    paired(offload.record_scenario("ompt", "unknown-values", tmp_path), tmp_path)
    rows = {(row.kind, row.name) for row in summary(tmp_path).constructs if row.line == line("unknown_target")}
    assert rows >= {("data", "type 31"), ("other_data_op", "type 30"), ("other_data_op", "type 70002")}


def test_maps_loads_and_unloads(tmp_path):
    truth = offload.record_scenario("ompt", "map-and-unload", tmp_path)
    timeline, _ = paired(truth, tmp_path)

    def values(kind, field):
        return timeline.fields.of(timeline.instants.id[timeline.instants.kind == kind], field).tolist()

    (mapped,) = offload.of_kind(truth["events"], "map")
    assert (values(Kind.MAP, Field.BYTES), values(Kind.MAP, Field.CODE)) == ([mapped["bytes"]], [mapped["value"]])
    assert (
        values(Kind.DEVICE_LOAD, Field.INSTANCE) == values(Kind.DEVICE_UNLOAD, Field.INSTANCE) == [truth["module_id"]]
    )
    assert values(Kind.DEVICE_INITIALIZE, Field.DEVICE) == values(Kind.DEVICE_FINALIZE, Field.DEVICE) == [0]
    assert summary(tmp_path).offload.devices[0].name == "gfx90a"


def test_targets_after_finalize_are_recorded(tmp_path):
    paired(offload.record_scenario("ompt", "after-finalize", tmp_path), tmp_path)
    result = summary(tmp_path)
    assert counts(result, "kernel", "parallel") == {
        ("kernel", line("sweep")): 21,
        ("parallel", line("late_parallel")): 1,
    }
    assert result.complete
    assert "device_times" in warning_codes(result)
