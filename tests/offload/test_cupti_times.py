"""A GPU's own times, from the stand-in CUPTI and from the real one."""

import pytest

import dualprof
from dualprof.model import CUDA_STREAM, NO_STREAM, NONE
from tests.support import cupti, mpi, offload, profiling
from tests.support.offload import ARRAY_BYTES, DRIVERS, marked, operations_of
from tests.support.profiling import WholeTimeline, counts, summary, warning_codes
from tests.support.toolchains import build, line_of

WORK = ("kernel", "upload", "download")
CLOCK_SLACK_NS = 100_000
MIB = 1 << 20
# The spins of a kernel, and the doubles of a copy. On an H200 the events bracket 1 ms more than one of GCC's kernels.
SIZES = {"standin": (1, 1 << 17), "gpu": (1 << 20, 1 << 25)}


@pytest.mark.parametrize(
    ("driver", "name"), [*cupti.on_drivers("solver_acc.c", "solver_acc.f90", "solver_omp.c", "clang:solver_omp.c")]
)
def test_synchronous_work_lies_within_its_call_and_counts_stay(tmp_path, driver, name):
    cupti.record(driver, name, tmp_path / "with")
    cupti.record(driver, name, tmp_path / "without", DUALPROF_CUPTI=0)
    result, before = summary(tmp_path / "with"), summary(tmp_path / "without")
    assert (counts(result), offload.moved(result)) == (counts(before), offload.moved(before))
    assert {row.timing for row in (*result.offload.kernels, *result.offload.transfers)} == {"device"}
    assert warning_codes(result) <= {"not_observable", "shared_core"}
    if name.endswith(".c"):
        assert sorted(offload.moved(result).values()) == [ARRAY_BYTES, 2 * ARRAY_BYTES, 4 * ARRAY_BYTES]
        assert counts(result, "kernel") == {("kernel", marked(name, each)): 20 for each in ("sweep", "copy_back")}
    for each in operations_of(WholeTimeline(tmp_path / "with"), *WORK):
        assert each.call_start - CLOCK_SLACK_NS < each.start < each.end
        # The driver returns from an upload once it has staged the data, and LLVM queues all its work.
        assert each.kind == "upload" or name.startswith(cupti.CLANG) or each.end < each.call_end + CLOCK_SLACK_NS


@pytest.mark.parametrize("driver", DRIVERS)
def test_queues_are_the_drivers_streams(tmp_path, driver):
    cupti.record(driver, "queues_acc.c", tmp_path)
    work = operations_of(WholeTimeline(tmp_path), *WORK)
    queues = {(each.stream, each.queue) for each in work}
    assert (len(queues), set(dict(queues)), len(set(dict(queues).values()) - {1, 2, NONE})) == (2, {1, 2}, 2)
    for stream in (1, 2):
        moments = [time for each in work if each.stream == stream for time in (each.start, each.end)]
        assert moments == sorted(moments)
    result = summary(tmp_path)
    (device,) = result.offload.devices
    assert (device.timing, device.untimed_operations, warning_codes(result)) == ("device", 0, set())
    assert [lane.bytes for lane in device.streams] == [7 * ARRAY_BYTES, 12 * ARRAY_BYTES]
    assert (
        max(lane.busy_ns for lane in device.streams) <= device.busy_ns <= sum(lane.busy_ns for lane in device.streams)
    )


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(("memory", "version"), [("pinned", 12), ("pageable", 13)])
def test_queued_times_agree_with_cuda_events(tmp_path, driver, memory, version):
    name, (spins, doubles) = "events_acc.c", SIZES[driver]
    times = {"CUDA_STANDIN_H200": "brief=2000 lengthy=20000"}
    done = cupti.record(driver, name, tmp_path, spins, doubles, int(memory == "pinned"), version=version, **times)
    timeline, result = WholeTimeline(tmp_path), summary(tmp_path)
    brief, lengthy = (
        [each for each in operations_of(timeline, "kernel") if each.line == marked(name, marker)]
        for marker in ("brief", "lengthy")
    )
    assert ({each.stream for each in brief}, {each.stream for each in lengthy}) == ({1}, {2})
    means = {row.line: row.total_ns / row.count for row in result.offload.kernels}
    assert means[marked(name, "lengthy")] / means[marked(name, "brief")] == pytest.approx(10, rel=0.05)
    bracketed = {"kernel": lengthy[2::4], **{kind: operations_of(timeline, kind) for kind in ("upload", "download")}}
    for kind, work in bracketed.items():
        # The median, since a late host lengthens what the events bracket.
        ratios = sorted(
            (each.end - each.start) / time for each, time in zip(work, cupti.printed(done, kind), strict=True)
        )
        print(memory, kind, ratios)
        assert ratios[2] == pytest.approx(1, rel=0.05)
    rows = {(row.direction, row.bytes, row.host_memory) for row in result.offload.transfers}
    assert rows == {(direction, 5 * 8 * doubles, memory) for direction in ("upload", "download")}


def test_the_skewed_clock_is_corrected(tmp_path):
    log = tmp_path / "driver.jsonl"
    cupti.record("standin", "queues_acc.c", tmp_path, CUDA_STANDIN_LOG=log)
    timeline, truth = WholeTimeline(tmp_path), offload.of_kind(offload.read_standin_log(log), "kernel")
    starts = sorted(each.start + timeline.process.started_monotonic_ns for each in operations_of(timeline, "kernel"))
    assert starts == pytest.approx(sorted(each["start_ns"] for each in truth), abs=20_000)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_librarys_kernel_has_its_name_line_and_stream(tmp_path, driver):
    name, library = "library_acc.c", {"CUBLAS": cupti.real_cublas()} if driver == "gpu" else {}
    done = cupti.record(driver, name, tmp_path, "queued", 1, 32, **library)
    assert done.stdout == cupti.run_alone(driver, name, tmp_path, "queued", 1, 32, **library).stdout
    result = summary(tmp_path)
    kernel, *_ = (row for row in result.offload.kernels if row.line == marked(name, "product"))
    assert (kernel.model, kernel.count, kernel.timing, kernel.function) == ("cuda", 1, "device", "multiply")
    assert not kernel.name.startswith("_Z")
    assert {each.stream for each in operations_of(WholeTimeline(tmp_path), "kernel") if each.name == kernel.name} == {3}
    (device,) = result.offload.devices
    assert device.busy_ns >= kernel.total_ns
    assert not [each for each in result.findings if each.kind.startswith("unused")]
    if driver == "standin":
        (shape,) = result.offload.shapes
        assert (kernel.name, kernel.total_ns) == ("gemm_kernel<double>", pytest.approx(2_200_000, rel=0.001))
        assert (shape.grid, shape.block, shape.registers) == ((32, 16, 1), (32, 8, 1), 32)
        assert (shape.shared_bytes, shape.occupancy, device.name) == (96 << 10, 0.25, "Stand-in GPU")
        with dualprof.open(tmp_path / "trace.db") as trace:
            rows = list(trace.run().query("SELECT model, grid_y, block_x, registers, occupancy FROM kernels"))
        assert rows == [("cuda", 16, 32, 32, 0.25)]


@pytest.mark.parametrize("driver", DRIVERS)
def test_copies_memsets_graphs_and_waits_of_cuda_code(tmp_path, driver):
    name = "library_acc.c"
    cupti.record(driver, name, tmp_path, "by_hand", 3)
    result, timeline = summary(tmp_path), WholeTimeline(tmp_path)
    rows = {
        (row.line, row.kind, row.name, row.count, row.bytes, row.timing)
        for row in result.constructs
        if row.model == "cuda"
    }
    node = (marked(name, "graph"), "other_data_op", "memset", 3, None, "device")
    if driver == "gpu":  # The driver may turn a graph's memset into a kernel.
        (node,) = (row for row in rows if (row[0], row[3], row[5]) == (node[0], 3, "device"))
    assert rows == {
        (marked(name, "upload"), "upload", None, 3, 3 * MIB, "device"),
        (marked(name, "memset"), "other_data_op", "memset", 3, None, "device"),
        (marked(name, "graph"), "other_data_op", "cuGraphLaunch", 3, None, "enqueue"),
        node,
        (marked(name, "wait"), "wait", None, 3, None, "host"),
        (marked(name, "either_way"), "other_data_op", "cuMemcpy", 3, None, "enqueue"),
        (marked(name, "either_way"), "download", None, 3, 3 * MIB, "device"),
    }
    memsets = [each for each in operations_of(timeline) if each.name == "memset"]
    sizes = (MIB // 2, MIB // 4) if node[2] == "memset" else (MIB // 2,)
    assert {(each.bytes, each.stream) for each in memsets} == {(size, CUDA_STREAM) for size in sizes}
    assert not [each for each in result.findings if each.kind.startswith("unused")]


@pytest.mark.parametrize("driver", DRIVERS)
def test_migrations_of_unified_memory_are_counted(tmp_path, driver):
    cupti.record(driver, "library_acc.c", tmp_path, "managed")
    result = summary(tmp_path)
    if driver == "gpu" and "no_migrations" in warning_codes(result):
        pytest.skip("this GPU or container reports no migrations")
    (moved,) = (row for row in result.offload.transfers if row.direction == "upload")
    assert (moved.variable, moved.bytes, moved.timing) == ("unified memory", 8 * MIB, "device")


@pytest.mark.parametrize(
    ("interface", "scenario", "streams"),
    [("ompt", "no-device-lookup", {NO_STREAM}), ("acc", "nvidia", {NO_STREAM, 1, 2})],
)
def test_other_runtimes_work_is_joined_to_its_lines(tmp_path, interface, scenario, streams):
    variables = cupti.environment("standin", CUDA_STANDIN_H200="scripted=1000")
    variables["LD_PRELOAD"] = f"{profiling.LIBRARY} {offload.standin_driver()}"
    offload.record_scenario(interface, scenario, tmp_path, {name: str(value) for name, value in variables.items()})
    result, work = summary(tmp_path), operations_of(WholeTimeline(tmp_path), *WORK)
    assert "cuda" not in {row.model for row in result.constructs}
    assert {row.timing for row in (*result.offload.kernels, *result.offload.transfers)} == {"device"}
    assert [row.total_ns / row.count for row in result.offload.kernels] == pytest.approx(
        [1e6] * len(streams), rel=0.001
    )
    assert line_of(offload.scenario_source(interface), "sweep") in {row.line for row in result.offload.kernels}
    assert ({each.stream for each in work}, len({each.queue for each in work})) == (streams, len(streams))
    assert not warning_codes(result) & {"device_times", "device_records"}
    # Each upload of 64 KiB was two calls, which took 6.6 us each.
    assert min(each.end - each.start for each in work if each.kind == "upload" and each.bytes == 1 << 16) > 13_000


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
@pytest.mark.parametrize("driver", [pytest.param("standin", marks=pytest.mark.optin), DRIVERS[1]])
def test_kernels_of_nvcc_are_on_the_lines_that_launch_them(tmp_path, driver, optimization):
    profiling.cli(tmp_path, "run", cupti.nvcc_program(driver, optimization), environment=cupti.environment(driver))
    rows = {(row.name, row.line, row.function, row.count, row.timing) for row in summary(tmp_path).offload.kernels}
    assert rows == {
        ("physics::advance<double>", marked("launches.cu", "advance"), "step", 3, "device"),
        ("reset", marked("launches.cu", "reset_in_step"), "step", 3, "device"),
        ("reset", marked("launches.cu", "reset"), "main", 1, "device"),
    }


def test_a_copy_beneath_mpi_is_on_the_line_of_that_call(tmp_path):
    program = build(offload.PROGRAMS / "aware_mpi.c", "gcc", *mpi.flags("mpich"))
    profiling.record([program], tmp_path, {**mpi.settings("mpich"), **cupti.environment("standin")})
    (copy,) = summary(tmp_path).offload.transfers
    assert (copy.line, copy.bytes, copy.timing) == (marked("aware_mpi.c", "call"), 4096, "device")


def test_a_librarys_first_kernel_has_its_line_without_preloading(tmp_path):
    cupti.run_alone("standin", "library_acc.c", tmp_path, "queued", 2, ACC_PROFLIB=profiling.LIBRARY)
    assert counts(summary(tmp_path), "kernel") == {("kernel", marked("library_acc.c", "product")): 2}
