"""GCC's own OpenACC and OpenMP tests behave the same with the library, sampling at 1 kHz, as without.

Pass -s for the numbers. Each test takes a fixed sample; with GCC_SUITE=all it takes every test that runs on the host.
"""

import hashlib
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from attrs import evolve

import dualprof
from libgomp_tests.dejagnu import build_case, read_case, unpack_suite
from tests.support.aarch64 import CROSS, EMULATOR, preloading
from tests.support.profiling import LIBRARY, execute

pytestmark = [pytest.mark.optin, pytest.mark.timeout(3 * 3600)]

ON_HOST = ("-fopenacc", "-DACC_DEVICE_TYPE_host=1", "-DACC_MEM_SHARED=1")
PLAIN_LIMIT_S = 10
TESTS_OF_A_FEATURE = 12
OPENMP_FEATURES = {
    "task reductions": r"task_reduction|in_reduction|reduction *\(task",
    "scan": r"inscan",
    "detach": r"detach *\(",
    "cancellation": r"OMP_CANCELLATION",
    "taskloop": r"omp.* taskloop",
    "OMP_PROC_BIND": r"OMP_PROC_BIND",
}
OPENACC_FEATURES = {"profiling interface": r"acc_prof_register", "data": r"acc data", "async": r"async"}
LEAVE_A_CONSTRUCT_OPEN = {
    "libgomp.oacc-c-c++-common/acc_prof-dispatch-1.c",  # switches end events off for every tool
    "libgomp.oacc-fortran/stop-3.f",  # these exit inside one
    "libgomp.oacc-fortran/stop-1.f",
    "libgomp.c/pr66133.c",
    "libgomp.c/sections-2.c",
}


@pytest.fixture(scope="module")
def suite():
    return unpack_suite()


def features_of(case, features):
    text = case.source.read_text(errors="replace")
    return [name for name, pattern in features.items() if re.search(pattern, text)]


def sample_order(suite, folders, flags, features):
    """Some tests of each feature first, then the others, shuffled the same way each time."""
    cases = [read_case(source, flags) for folder in folders for source in (suite / folder).iterdir()]
    cases = sorted(filter(None, cases), key=lambda case: hashlib.sha256(case.name.encode()).digest())
    present = {case.name: features_of(case, features) for case in cases}
    first = [case for name in features for case in [c for c in cases if name in present[c.name]][:TESTS_OF_A_FEATURE]]
    return list({case.name: case for case in first + cases}.values())


def outcome(case, program, folder, loading, limit_s):
    """The exit status and the lines printed, less numbers and order, which vary with timing. None past the limit."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    environment = {**case.environment, **loading, "DUALPROF_QUIET": 1, "DUALPROF_SAMPLE": "1kHz"}
    try:
        done = execute(
            [*(EMULATOR if case.cross else ()), program],
            folder,
            environment,
            None,
            timeout=limit_s,
            errors="replace",
            input="",
        )
    except subprocess.TimeoutExpired:
        return None
    output = re.sub(r"(?m)^dualprof: .*\n", "", done.stdout + done.stderr)
    return done.returncode, sorted(re.sub(r" *(0x[0-9a-f]+|\d+)", "N", output).splitlines())


def trace_fault(folder, ends_whole, tally):
    if not any(folder.glob("trace.db*")):
        tally["without an event"] += 1
        return None
    with dualprof.open(folder / "trace.db") as trace:
        summary = trace.run().summary()
    tally["traces opened"] += 1
    tally.update(f"warning {warning.code}" for warning in summary.warnings)
    return "the trace is incomplete" if ends_whole and not summary.complete else None


def compare(case, program, plain, folder, loading, tally):
    """What is wrong under the library, or None."""
    recorded = outcome(case, program, folder, loading, 12 * PLAIN_LIMIT_S)
    if not recorded or recorded[0] != plain[0]:
        return f"{plain} became {recorded}"
    fault = trace_fault(folder, plain[0] == 0 and case.name not in LEAVE_A_CONSTRUCT_OPEN, tally)
    if recorded != plain and "GOMP_DEBUG" in case.environment:
        tally["with libgomp's debug log, which shows our callbacks"] += 1
    elif recorded != plain:
        if all(outcome(case, program, folder, {}, PLAIN_LIMIT_S) == plain for _ in range(20)):
            return f"{plain} became {recorded}"
        tally["with output that varies anyway"] += 1
    return fault


def check_sample(cases, size, features, folder, loading):
    tally, faults = Counter(), {}
    for case in cases:
        if tally["compared"] >= size and os.environ.get("GCC_SUITE") != "all":
            break
        program = build_case(case)
        plain = program and outcome(case, program, folder, {}, PLAIN_LIMIT_S)
        if not plain or (plain[0] != 0) != case.should_fail:
            tally["left out: unbuildable, slow or failing without the library"] += 1
            continue
        tally.update(["compared", case.source.parent.name, *features_of(case, features)])
        if fault := compare(case, program, plain, folder, loading, tally):
            faults[case.name] = fault
            print(case.name, program, fault[:1000], flush=True)
    print(*(f"{count:5} {what}" for what, count in sorted(tally.items())), f"{len(faults):5} differ", sep="\n")
    assert not faults
    assert tally["compared"] >= size
    assert all(tally[name] for name in features)


def test_openacc_suite(suite, tmp_path):
    folders = ["libgomp.oacc-c", "libgomp.oacc-c-c++-common", "libgomp.oacc-fortran"]
    cases = sample_order(suite, folders, ON_HOST, OPENACC_FEATURES)
    check_sample(cases, 220, OPENACC_FEATURES, tmp_path / "run", {"ACC_PROFLIB": LIBRARY})


def test_openmp_suite(suite, tmp_path):
    folders = ["libgomp.c", "libgomp.c++", "libgomp.c-c++-common", "libgomp.fortran"]
    cases = sample_order(suite, folders, ["-fopenmp"], OPENMP_FEATURES)
    check_sample(cases, 420, OPENMP_FEATURES, tmp_path / "run", {"LD_PRELOAD": LIBRARY})


def test_openmp_suite_on_aarch64(suite, tmp_path):
    cases = sample_order(suite, ["libgomp.c", "libgomp.c-c++-common"], ["-fopenmp"], OPENMP_FEATURES)
    cases = [evolve(case, cross=CROSS) for case in cases]
    check_sample(cases, 120, OPENMP_FEATURES, tmp_path / "run", preloading(tmp_path / "library"))
