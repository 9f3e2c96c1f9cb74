"""Planted losses on a GPU. The stand-ins take as long as an H200 did; only a real GPU can check a saving by repair."""

from statistics import median

import pytest

import dualprof
from tests.support import cupti, profiling
from tests.support.offload import DRIVERS, marked
from tests.support.profiling import summary, warning_codes

LOSSES = "losses_acc.c"
MIB = 1 << 20
# The program, case, finding and marker; then the rounds and size on the stand-ins, and on a GPU.
PLANTED = {
    "tiny": (LOSSES, "tiny", "device_idle", "tiny", (2000, 1), (20_000, 1)),
    "host": (LOSSES, "host", "device_idle", "wide", (10, 1), (50, 1 << 17)),
    "gangs": (LOSSES, "narrow", "narrow_kernel", "narrow", (2, 1), (10, 1 << 14)),
    "teams": ("teams_omp.c", "narrow", "narrow_kernel", "narrow", (2, 1), (10, 1 << 14)),
    "clang:teams": ("clang:teams_omp.c", "narrow", "narrow_kernel", "narrow", (2, 1), (10, 1 << 16)),
    "clang:tiny": ("clang:teams_omp.c", "tiny", "small_regions", "tiny", (20_000, 1), (50_000, 1)),
    "pageable": (LOSSES, "pageable", "pageable_transfer", "upload", (20, MIB), (20, 16 * MIB)),
}


def advice(folder):
    with dualprof.open(folder / "trace.db") as trace:
        return trace.run().advice()


def plant(driver, case, folder, repaired=0, run=cupti.record, **more):
    name, argument, _, _, *sizes = PLANTED[case]
    return run(driver, name, folder, argument, repaired, *sizes[driver == "gpu"], **more)


@pytest.mark.parametrize(("driver", "case"), [*cupti.on_drivers(*PLANTED)])
def test_the_planted_loss_comes_first_and_goes_with_its_repair(tmp_path, driver, case):
    name, _, kind, marker, *_ = PLANTED[case]
    plant(driver, case, tmp_path / "slow")
    plant(driver, case, tmp_path / "repaired", 1)
    first = advice(tmp_path / "slow").findings[0]
    assert (first.kind, marked(name, marker) in {first.line, *(place.line for place in first.also)}) == (kind, True)
    left = [each.saving_ns for each in advice(tmp_path / "repaired").findings if each.title == first.title]
    assert sum(left) < first.saving_ns / 2


def test_the_idle_gpu_names_the_hosts_code(tmp_path):
    plant("standin", "host", tmp_path, DUALPROF_SAMPLE=1000)
    first = advice(tmp_path).findings[0]
    assert "prepare_on_host (losses_acc.c:" in first.message
    assert first.count == 9  # the gaps between ten kernels
    assert first.saving_ns >= 9 * 9_900_000


@pytest.mark.gpu
@pytest.mark.parametrize("case", PLANTED)
def test_the_saving_is_within_a_quarter_of_the_repairs(tmp_path, case):
    plant("gpu", case, tmp_path)
    slow, repaired = (
        median(cupti.printed(plant("gpu", case, tmp_path, side, cupti.run_alone), "loop")[0] for _ in range(3))
        for side in (0, 1)
    )
    saving_ns = advice(tmp_path).findings[0].saving_ns
    print(f"{case}: {slow / 1e6:.1f} ms, repaired {repaired / 1e6:.1f} ms; predicted {saving_ns / 1e6:.1f} ms less")
    assert saving_ns == pytest.approx(slow - repaired, rel=0.25)


@pytest.mark.gpu
@pytest.mark.parametrize(("case", "is_queued"), [("tiny", 0), ("tiny", 1), ("clang:tiny", 0)])
def test_device_times_add_under_3_us_to_a_launch(tmp_path, case, is_queued):
    def launch_us(switch):
        done = plant("gpu", case, tmp_path, is_queued, **({} if switch else {"DUALPROF_CUPTI": 0}))
        return cupti.printed(done, "loop")[0] / PLANTED[case][-1][0] / 1000

    without, with_cupti = map(min, zip(*((launch_us(False), launch_us(True)) for _ in range(5)), strict=True))
    print(f"a launch takes {without:.1f} us, and {with_cupti:.1f} us with device times")
    assert with_cupti - without < 3


@pytest.mark.parametrize(("driver", "case"), [*cupti.on_drivers("teams", "clang:teams")])
def test_an_openmp_kernels_time_agrees_with_cuda_events(tmp_path, driver, case):
    done = plant(driver, case, tmp_path)
    result = summary(tmp_path)
    (kernel,), (shape,) = result.offload.kernels, result.offload.shapes
    assert (shape.grid, shape.line) == ((2, 1, 1), marked("teams_omp.c", "narrow"))
    # The construct is synchronous, so the events also bracket its launch, which a loaded host can make long.
    ratio = kernel.total_ns / kernel.count / cupti.printed(done, "kernel")[0]
    assert (0.95 if driver == "gpu" else 0) < ratio < 1.05


def test_tiny_synchronous_kernels(tmp_path):
    loop_ns = cupti.printed(plant("standin", "tiny", tmp_path), "loop")[0]
    result, (finding,) = summary(tmp_path), [each for each in advice(tmp_path).findings if "host" not in each.title]
    assert result.offload.kernels[0].total_ns == pytest.approx(2000 * 6400, rel=0.001)
    assert finding.title == "device_idle (synchronous launches)"
    assert 2000 * 45_000 < finding.saving_ns < 0.9 * loop_ns
    assert result.breakdown.device_ns > 0.8 * loop_ns
    assert 2000 * 48_000 < result.offload.runtime_ns < result.breakdown.device_ns - 2000 * 48_000


def test_the_hosts_times_of_tiny_kernels_are_not_taken_for_the_kernels(tmp_path):
    loop_ns = cupti.printed(plant("standin", "tiny", tmp_path, DUALPROF_CUPTI=0), "loop")[0]
    result = summary(tmp_path)
    is_short = result.offload.kernels[0].total_ns < 2000 * 600_000  # On a loaded machine they may not seem so.
    assert any("timed with their launch" in each.message for each in result.warnings) == is_short
    assert result.breakdown.device_ns > 0.8 * loop_ns


@pytest.mark.parametrize("driver", DRIVERS)
def test_waiting_for_a_library_is_no_saving(tmp_path, driver):
    more, size = ({"CUBLAS": cupti.real_cublas()}, 4096) if driver == "gpu" else ({}, 16)
    cupti.record(driver, "library_acc.c", tmp_path / "with", "products", 60, size, **more)
    cupti.record(driver, "library_acc.c", tmp_path / "without", "products", 60, size, DUALPROF_CUPTI=0, **more)
    result, blind = summary(tmp_path / "with"), advice(tmp_path / "without")
    products_ns = sum(row.total_ns for row in result.offload.kernels if row.model == "cuda")
    assert result.offload.devices[0].busy_ns >= 0.99 * products_ns > 60 * 1_000_000
    assert [each for each in advice(tmp_path / "with").findings if "host code" not in each.title] == []
    assert "may wait there for other kernels" in profiling.cli(tmp_path / "with", "summarize").stdout
    assert not blind.findings
    assert "libcublas" in next(each.message for each in blind.warnings if each.code == "gpu_times")


def test_data_that_only_an_unseen_library_uses_is_not_called_unused(tmp_path):
    cupti.record("standin", "library_acc.c", tmp_path, "queued", 3, 32, DUALPROF_CUPTI=0)
    assert (advice(tmp_path).findings, "gpu_times" in warning_codes(summary(tmp_path))) == ((), True)


def test_diff_compares_queued_work_by_the_devices_times(tmp_path):
    for index, times in enumerate(("brief=3000 lengthy=100", "brief=9000 lengthy=100")):
        cupti.record("standin", "events_acc.c", tmp_path, CUDA_STANDIN_H200=times, DUALPROF_OUTPUT=f"{index}.db")
    losses = profiling.cli_json(tmp_path, "diff", "0.db", "1.db")["losses"]
    (loss,) = (each for each in losses if "kernel" in each["message"])
    assert (loss["line"], loss["growth"]) == (marked("events_acc.c", "brief"), pytest.approx(2, rel=0.01))
