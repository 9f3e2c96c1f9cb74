"""What a runtime newer than ours brings is known, or is left alone with a note."""

import pytest

from tests.support import offload
from tests.support.duties import PROGRAMS
from tests.support.jobs import messages
from tests.support.profiling import WholeTimeline, execute, record, summary, warning_codes
from tests.support.toolchains import build


def run_newer_libgomp(folder, *plugin_flags):
    versions = f"-Wl,--version-script={PROGRAMS / 'newer_libgomp.map'}"
    runtime = build(PROGRAMS / "newer_libgomp.c", "gcc", versions, shared=True)
    plugin = build(PROGRAMS / "newer_plugin.c", "gcc", *plugin_flags, shared=True)
    command = [build(PROGRAMS / "newer_program.c", "gcc", runtime), plugin]
    assert record(command, folder).stdout == execute(command, folder).stdout
    return summary(folder)


def test_unknown_entry_points_and_versions_keep_their_arguments(tmp_path):
    found = run_newer_libgomp(tmp_path)
    assert "GOMP_" in messages(found, "unknown_entry")
    assert not {"barrier", "taskwait"} & {row.kind for row in found.constructs}


def test_fills_queued_device_copies_and_rectangles_are_recorded(tmp_path):
    found = run_newer_libgomp(tmp_path)
    assert {row.kind: row.bytes for row in found.constructs if row.bytes} == {
        "device_copy": 200,
        "download": 300,
        "upload": 400,
    }
    assert [row.count for row in found.constructs if row.name == "memset"] == [1]


@pytest.mark.parametrize("flag", ["-DSESSIONS", "-DVERSION=4"])
def test_an_unknown_plugin_is_left_alone(tmp_path, flag):
    found = run_newer_libgomp(tmp_path, flag)
    assert "not observable" in messages(found, "unknown_plugin")
    assert [row.kind for row in found.constructs] == ["parallel"]


def test_the_data_operations_of_openmp_6(tmp_path):
    offload.record_scenario("ompt", "openmp-6", tmp_path)
    found = summary(tmp_path)
    moved = {(row.kind, row.name, row.count, row.bytes) for row in found.constructs if row.kind not in ("data", "wait")}
    assert moved == {("upload", None, 4, 400), ("download", None, 4, 800), ("other_data_op", "memset", 2, None)}
    assert found.offload.transfers
    assert "unknown_value" not in warning_codes(found)


def test_an_unknown_value_gets_a_note(tmp_path):
    offload.record_scenario("ompt", "unknown-values", tmp_path)
    assert "type 29" in messages(summary(tmp_path), "unknown_value")


def test_an_idle_device_is_not_asked_for_records(tmp_path):
    assert offload.record_scenario("ompt", "stuck-and-idle", tmp_path)["flushes"] == 0


def test_a_flush_that_never_returns_does_not_keep_the_program_from_ending(tmp_path):
    assert offload.record_scenario("ompt", "stuck", tmp_path)["flushes"] == 1
    found = summary(tmp_path)
    assert (found.complete, "device_stuck" in warning_codes(found)) == (True, True)
    assert [row.count for row in found.constructs if row.kind == "kernel"] == [20]


def test_llvms_number_for_synchronous_work(tmp_path):
    def streams(scenario):
        (tmp_path / scenario).mkdir()
        offload.record_scenario("acc", scenario, tmp_path / scenario)
        return [(each.kind, each.stream) for each in offload.operations_of(WholeTimeline(tmp_path / scenario))]

    assert streams("llvm") == streams("nvidia")
