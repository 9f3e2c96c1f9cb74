"""Disk and memory are bounded, and totals stay exact."""

import re
from pathlib import Path

import pytest

import dualprof
from dualprof.cli.run import _is_size
from tests.support.jobs import (
    QUIET,
    both_runtimes,
    finish,
    messages,
    preloading,
    program,
    region_count,
    started,
    warnings_in,
)
from tests.support.profiling import counts, execute, record, summary, warning_codes
from tests.support.storage import sql

MB = 1 << 20
SIZES = {
    **dict.fromkeys(("2G", "2g", "2gb", "2GiB", "2 GB", " 2Gi ", "2048M", "2.0g", "2147483648"), 2 << 30),
    "1.5g": 3 << 29,
    ".5M": 1 << 19,
    "500M": 500 << 20,
    "64kB": 64 << 10,
    "100b": 100,
    "1T": 1 << 40,
    "0M": 0,
    **dict.fromkeys(("lots", "-1", "5X", "1,5G", "G", "1.2.3", "1e9", "9999999999T", "2GG", "."), None),
}


def memory_of(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) << 10


def spool_size(folder):
    (spool,) = (folder / "trace.db.parts").iterdir()
    return spool.stat().st_size


@both_runtimes
def test_ten_million_regions_under_eight_megabytes(tmp_path, compiler):
    command = [program("long_run.c", compiler), 10_000_000, 0]
    with started(command, tmp_path, {"DUALPROF_MAX_SIZE": "8MB"}) as process:
        assert spool_size(tmp_path) < 11e6
        finish(process)
    assert (tmp_path / "trace.db").stat().st_size < 4e6
    found = summary(tmp_path)
    assert (region_count(found), found.complete) == (10_000_000, True)
    assert 0 < found.timeline_end_ns < found.wall_ns
    assert found.dropped_events > 10 * found.events > 7e6
    assert "covers the first" in messages(found, "timeline_cut")


@both_runtimes
@pytest.mark.parametrize("budget", ["0", "100k"])
def test_totals_outlive_the_timeline_and_a_kill(tmp_path, compiler, budget):
    with started([program("long_run.c", compiler), 100_000, 0], tmp_path, {"DUALPROF_MAX_SIZE": budget}):
        pass
    found = summary(tmp_path)
    assert (region_count(found), found.complete, found.events > 0) == (100_000, False, budget != "0")
    assert found.constructs[0].total_ns > 100_000
    assert "exact" in messages(found, "timeline_cut")


def test_blocks_in_a_busy_threads_own_extents_outlive_a_kill(tmp_path):
    with started([program("long_run.c"), 500_000, 0], tmp_path) as process:
        sizes = re.findall(r"\.spool\nSize:\s*(\d+)", Path(f"/proc/{process.pid}/smaps").read_text())
    assert sizes.count("2048") == 1, "the test's folder must be on a local disk"
    found = summary(tmp_path)
    assert (region_count(found), found.dropped_events) == (500_000, 0)
    assert sql(tmp_path / "trace.db", "SELECT sum(events) FROM blocks") == [(found.events,)]


def test_a_disk_that_fills_up_between_extents_stops_only_the_timeline(tmp_path):
    disk = {**preloading("full_disk.c"), "DISK_BYTES": 9 * MB, "OMP_NUM_THREADS": 2, **QUIET}
    [warning] = warnings_in(record([program("long_run.c"), 500_000, 0], tmp_path, disk, input=""))
    assert "No space" in warning
    found = summary(tmp_path)
    assert (region_count(found), found.events > 500_000, found.dropped_events > 500_000) == (500_000, True, True)


@pytest.mark.parametrize("text", SIZES)
def test_the_library_and_the_command_read_sizes_alike(tmp_path, text):
    done = record([program("rank.c"), 1], tmp_path, {"DUALPROF_MAX_SIZE": text, **QUIET})
    valid = SIZES[text] is not None
    assert (_is_size(text), len(warnings_in(done))) == (valid, not valid)
    with dualprof.open(tmp_path / "trace.db") as trace:
        assert trace.run()._recording.processes[0].number("max_size") == (SIZES[text] if valid else 1 << 30)


@both_runtimes
def test_the_library_adds_little_memory_up_to_the_exit(tmp_path, compiler):
    def peak(run):
        command = [program("peak_memory.c"), program("long_run.c", compiler), 1_000_000, 0]
        return int(run(command, tmp_path, {"OMP_NUM_THREADS": 2}, input="").stdout.split()[-1])

    assert peak(record) - peak(execute) < 16e6
    assert 8 * sql(tmp_path / "trace.db", "SELECT sum(events) FROM blocks")[0][0] >= 32e6
    (tmp_path / "trace.db").unlink()


@both_runtimes
def test_nothing_grows_with_length_or_with_ended_threads(tmp_path_factory, compiler):
    def measure(regions, threads):
        folder = tmp_path_factory.mktemp("run")
        with started([program("long_run.c", compiler), regions, threads], folder, {"DUALPROF_MAX_SIZE": "100k"}) as run:
            used = memory_of(run), spool_size(folder)
            finish(run)
        found = summary(folder)
        assert (region_count(found), region_count(found, "long_run.c", "short")) == (regions, threads)
        assert found.processes[0].threads > threads
        return (*used, (folder / "trace.db").stat().st_size)

    # A worker of libgomp ends a little after its creator, so a loaded machine has a few more threads at once.
    for short, long in zip(measure(20_000, 100), measure(500_000, 3000), strict=True):
        assert long < short + 8 * MB


def test_names_made_at_run_time_and_missing_ends_are_bounded(tmp_path):
    done = record([program("many_sites.c"), 20_000, 1_000_000], tmp_path, {"DUALPROF_MAX_SIZE": 0, **QUIET})
    assert len(warnings_in(done)) == 1
    assert (tmp_path / "trace.db").stat().st_size < 3e6
    found = summary(tmp_path)
    assert sum(counts(found, "range").values()) == 20_000 + 4096
    assert {"too_many_ranges", "deep_ranges"} <= warning_codes(found)
