"""Whatever goes wrong with CUPTI leaves the program and its counts alone, with a note."""

import os
import subprocess
import time

import pytest

from tests.support import cupti, offload, profiling
from tests.support.offload import DRIVERS, marked
from tests.support.profiling import cli, counts, summary

ENDINGS = "endings_acc.c"
STATUS = 7


def notes(result):
    return {notice.code: notice.message for notice in result.warnings}


def launches(result):
    return counts(result, "kernel")["kernel", marked(ENDINGS, "kernel")]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    done = cupti.record("standin", ENDINGS, folder, "return", 20, status=STATUS, DUALPROF_CUPTI=0, DUALPROF_QUIET=1)
    return done, summary(folder)


def test_a_run_with_untimed_work_names_the_switch(plain):
    assert "--gpu-times" in notes(plain[1])["gpu_times"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"DUALPROF_CUPTI": "/nowhere/libcupti.so"}, "names no libcupti that can be loaded (/nowhere/libcupti.so"),
        ({"DUALPROF_CUPTI": offload.standin_driver}, "is no libcupti: it lacks"),
        ({"DUALPROF_CUPTI": 1}, "does not work with this driver"),  # NVIDIA's own, found in its wheel
        ({"DUALPROF_CUPTI": cupti.WHEELS / "cu13"}, "does not work with this driver"),
        ({"CUPTI_STANDIN_FAULT": "held"}, "another tool holds CUPTI"),
        ({"CUPTI_STANDIN_FAULT": "older"}, "has version 17"),
        ({"CUPTI_STANDIN_FAULT": "newer"}, "has version 140000"),
        ({"CUPTI_STANDIN_FAULT": "unsupported"}, "cannot trace this device"),
    ],
)
def test_without_a_usable_cupti_nothing_changes_and_a_note_says_why(tmp_path, plain, variables, cause):
    variables = {name: value() if callable(value) else value for name, value in variables.items()}
    done = cupti.record("standin", ENDINGS, tmp_path, "return", 20, status=STATUS, DUALPROF_QUIET=1, **variables)
    result = summary(tmp_path)
    assert (done.stdout, done.stderr, counts(result)) == (plain[0].stdout, plain[0].stderr, counts(plain[1]))
    assert cause in notes(result).pop("no_cupti")
    assert set(notes(result)) == {"no_cupti"}


def test_the_switch_finds_cupti_in_a_toolkit(tmp_path):
    folder = tmp_path / "cuda home" / "extras" / "CUPTI" / "lib64"
    folder.mkdir(parents=True)
    (folder / "libcupti.so.12").symlink_to(cupti.standin_cupti(12))
    variables = cupti.environment("standin", DUALPROF_CUPTI=0, CUDA_HOME=tmp_path / "cuda home")
    cli(tmp_path, "run", "--gpu-times", cupti.program(ENDINGS), environment=variables, status=STATUS)
    text = cli(tmp_path, "summarize").stdout
    assert all(part in text for part in ("timed on the device", "occupancy", "its runtime", "async 1"))


def test_the_switch_says_when_no_gpu_was_used(tmp_path):
    offload.record_on("clang", "solver_omp.c", tmp_path, environment={"DUALPROF_CUPTI": "yes"})
    assert "started no NVIDIA GPU" in notes(summary(tmp_path))["no_cupti"]


def test_dropped_records_are_counted(tmp_path):
    cupti.record("standin", ENDINGS, tmp_path, "return", 20, status=STATUS, CUPTI_STANDIN_FAULT="dropping")
    result = summary(tmp_path)
    assert (launches(result), result.offload.devices[0].untimed_operations) == (20, 5)
    assert "5 were dropped" in notes(result)["device_records"]
    assert "leave out 5 operations" in notes(result)["device_times"]


def test_a_record_in_flight_may_end_its_buffer(tmp_path):
    settings = {"CUPTI_STANDIN_FAULT": "incomplete", "CUDA_STANDIN_H200": "lengthy=300000"}
    cupti.record("standin", ENDINGS, tmp_path, "in_flight", 20, status=STATUS, **settings)
    result = summary(tmp_path)
    assert (launches(result), {"gpu_in_flight", "device_times"} <= set(notes(result))) == (20, True)


def test_work_whose_call_was_not_reported_is_still_busy_time(tmp_path):
    cupti.record("standin", "library_acc.c", tmp_path, "queued", 2, CUPTI_STANDIN_FAULT="hidden-launches")
    (kernel,) = summary(tmp_path).offload.kernels
    assert (kernel.model, kernel.name, kernel.line, kernel.count) == ("cuda", "gemm_kernel<double>", None, 2)


def test_migrations_that_cannot_be_counted_are_not_called_none(tmp_path):
    cupti.record("standin", "library_acc.c", tmp_path, "managed", CUPTI_STANDIN_FAULT="no-migrations")
    assert "not observable" in notes(summary(tmp_path))["no_migrations"]


def test_a_cupti_that_never_delivers_does_not_keep_the_program(tmp_path):
    cupti.record("standin", ENDINGS, tmp_path, "return", 20, status=STATUS, CUPTI_STANDIN_FAULT="stuck")
    result = summary(tmp_path)
    assert (launches(result), "device_stuck" in notes(result)) == (20, True)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(
    ("how", "status", "note"),
    [
        ("in_flight", STATUS, "gpu_in_flight"),
        ("fault", 1, "gpu_fault"),
        ("queued_fault", 1, "gpu_fault"),
        ("pause", STATUS, None),
    ],
)
def test_each_ending_is_the_programs_own(tmp_path, driver, how, status, note):
    arguments = (driver, ENDINGS, tmp_path, how, 20, 1 << 24)
    if driver == "standin":  # Its kernels only seem long.
        arguments = (*arguments[:-1], 1)
    settings = {"status": status, "DUALPROF_QUIET": 1, "CUDA_STANDIN_H200": "lengthy=100000"}
    alone, done = cupti.run_alone(*arguments, **settings), cupti.record(*arguments, **settings)
    result = summary(tmp_path)
    assert (done.stdout, done.stderr, launches(result)) == (alone.stdout, alone.stderr, 20)
    assert note in notes(result) if note else not notes(result)


def test_a_forked_child_keeps_its_counts(tmp_path):
    cupti.record("standin", ENDINGS, tmp_path, "fork", 20, status=STATUS)
    result = summary(tmp_path)
    assert [(row.count, row.timing) for row in result.offload.kernels] == [(20, "device")]
    assert (sum(counts(result, "download").values()), "gpu_fork" in notes(result)) == (1, True)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_job_that_hangs_and_is_killed_keeps_its_times(tmp_path, driver):
    variables = {**os.environ, **{name: str(value) for name, value in cupti.environment(driver).items()}}
    variables["LD_PRELOAD"] = profiling.LIBRARY
    with subprocess.Popen(
        [cupti.program(ENDINGS), "hang", "30"], cwd=tmp_path, env=variables, stdout=subprocess.PIPE
    ) as job:
        try:
            assert job.stdout.readline() == b"launched\n"
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline and summary(tmp_path).offload.devices[0].untimed_operations:
                time.sleep(0.2)
        finally:
            job.kill()
    result = summary(tmp_path)
    assert (launches(result), result.complete, result.offload.devices[0].untimed_operations) == (30, False, 0)


@pytest.mark.parametrize(("driver", "count"), [("standin", 3000), pytest.param("gpu", 50_000, marks=pytest.mark.gpu)])
def test_no_record_is_lost_among_many(tmp_path, driver, count):
    cupti.record(driver, ENDINGS, tmp_path, "return", count, status=STATUS)
    result = summary(tmp_path)
    assert [(row.count, row.timing) for row in result.offload.kernels] == [(count, "device")]
    assert (result.offload.devices[0].untimed_operations, notes(result)) == (0, {})
