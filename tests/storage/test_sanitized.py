"""The C code under AddressSanitizer and UBSan, and its own concurrency under ThreadSanitizer."""

import random
import shutil
import sys
from collections import Counter

import pytest

from tests.storage.mutations import mutate_spool, record_originals, spools_in
from tests.support import offload
from tests.support.profiling import execute, record, summary
from tests.support.sanitizers import ADDRESS, THREAD, reporting_to, reports_in, sanitized_build
from tests.support.storage import PROGRAMS, program
from tests.support.toolchains import ROOT, build

RECORDER_TESTS = ("tests/integration", "tests/offload", "tests/storage/test_sealing.py", "libgomp_tests")
# The sanitizer itself needs memory, stack and libraries, takes over dlopen, cannot run beside GCC's, and
# stops libomp from joining a main thread that has left. Two tests need the library to lie in the package.
SPOILED = (
    "adds_little_memory",
    "small_stacks",
    "only_the_c_library",
    "search_paths",
    "bound_deep",
    "AddressSanitizer",
    "main_leaves",
    "is_told_its_pid",
    "without_a_usable_cupti",
)
FLAGS = ("-Icsrc", "-Idualprof/include")


def run_checked(command, folder, environment):
    done = record(command, folder, {**reporting_to(folder), **environment}, status=None)
    assert not reports_in(folder), reports_in(folder)
    assert done.returncode == 0, done.stderr
    return done


def counts_by_kind(command, folder, environment):
    run_checked(command, folder, environment)
    found = Counter()
    for row in summary(folder).constructs:
        found[row.kind] += row.count
    return found


@pytest.fixture(scope="module")
def sanitized():
    return {"LD_PRELOAD": sanitized_build(ADDRESS) / "libdualprof.so"}


def test_the_sanitizer_sees_the_heap_of_a_program_that_was_built_without_it(tmp_path, sanitized):
    (tmp_path / "overflow.c").write_text(
        "#include <stdlib.h>\n#include <string.h>\nint main(int n, char **v) { memset(malloc(8), 0, 8 + n); }"
    )
    record([build(tmp_path / "overflow.c", "gcc", "-O0")], tmp_path, {**sanitized, **reporting_to(tmp_path)}, status=1)
    assert "heap-buffer-overflow" in reports_in(tmp_path)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("ending", "settings"),
    [("exit", {"DUALPROF_DETAIL": "full"}), ("fork", {"DUALPROF_MAX_SIZE": "20k"}), ("churn", {})],
    ids=["detail", "fork and budget", "churn"],
)
def test_host_programs(tmp_path, sanitized, compiler, ending, settings):
    found = counts_by_kind([program("mixture", compiler), 600, ending], tmp_path, {**sanitized, **settings})
    assert (found["parallel"], found["lock"], found["task"]) == (600, 2400, 3000)


OFFLOADING = {
    "clang": lambda: ([offload.clang_program("solver_omp.c")], offload.device_environment()),
    "gcc": lambda: ([offload.nvptx_program("queues_acc.c")], offload.standin_environment()),
    "device records": lambda: ([offload.scripted_program("ompt"), "unordered-records"], {}),
    "short structs": lambda: ([offload.scripted_program("acc"), "short"], {}),
}


@pytest.mark.parametrize("prepare", OFFLOADING.values(), ids=OFFLOADING)
def test_offloading_programs(tmp_path, sanitized, prepare):
    command, environment = prepare()
    found = counts_by_kind(command, tmp_path, {**sanitized, **environment, "DUALPROF_HASH": 1})
    assert min(found["kernel"], found["upload"]) > 0


@pytest.mark.parametrize("cases", [300, pytest.param(10_000, marks=pytest.mark.optin)])
def test_the_sealer_on_mutated_spools(tmp_path, cases):
    sealer = sanitized_build(ADDRESS) / "libdualprof_seal.so"
    driver = build(PROGRAMS / "seal_each.c", "gcc", *FLAGS, sealer)
    originals = [spools_in(folder)[0] for folder in record_originals(tmp_path)[0]]
    spools, accepted = [tmp_path / f"{index}.spool" for index in range(100)], 0
    for first in range(0, cases, len(spools)):
        for seed, spool in enumerate(spools, first):
            chance = random.Random(seed)
            mutate_spool(shutil.copy(chance.choice(originals), spool), chance)
        accepted += int(run_checked([driver, *spools], tmp_path, {"LD_PRELOAD": sealer}).stdout)
    assert cases / 2 < accepted < cases


@pytest.mark.parametrize(
    ("mode", "budget"), [("", "1G"), ("", "300k"), ("pause", "1G"), ("leave", "1M")], ids=lambda value: value or "plain"
)
def test_concurrency(tmp_path, mode, budget):
    library = sanitized_build(THREAD) / "libdualprof.so"
    driver = build(PROGRAMS / "plain_threads.c", "clang", *FLAGS, f"-fsanitize={THREAD}", library)
    environment = {"LD_PRELOAD": library, "DUALPROF_MAX_SIZE": budget, "DUALPROF_HASH": 1}
    found = counts_by_kind([driver, 1100, mode], tmp_path, environment)
    if mode != "pause":
        assert (found["parallel"], found["task"], found["critical"]) == (2200, 6600, 6600)
        assert found["kernel"] >= 1400


def test_device_records_from_a_helper_thread(tmp_path):
    scenarios, flags = offload.scenario_source("ompt"), ("-D_GNU_SOURCE", "-O0", f"-fsanitize={THREAD}")
    others = sorted(set(scenarios.parent.glob("*.c")) - {scenarios})
    runtime = build(offload.SCRIPTED / "truth.c", "clang", offload.SCRIPTED / "driver.c", *others, *flags, shared=True)
    command = [build(scenarios, "clang", runtime, *flags), "tracing"]
    found = counts_by_kind(command, tmp_path, {"LD_PRELOAD": sanitized_build(THREAD) / "libdualprof.so"})
    assert found["kernel"] == 20


@pytest.mark.optin
@pytest.mark.timeout(0)
def test_the_recorders_whole_suite(tmp_path):
    environment = {"TEST_LIBRARY": sanitized_build(ADDRESS) / "libdualprof.so", **reporting_to(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", *RECORDER_TESTS, "-k", f"not ({' or '.join(SPOILED)})"]
    done = execute(command, ROOT, environment, status=None, timeout=None)
    assert not reports_in(tmp_path), reports_in(tmp_path)
    assert done.returncode == 0, done.stdout
