"""The findings that rest on samples, in hand-built traces whose answers are exact."""

import pytest

from dualprof.model import Kind
from dualprof.model.format import SampleFlag
from dualprof.reports.advice import print_advice
from tests.support.advice import advice_of, found, savings
from tests.support.samples import SampledProgram

REGION = [(Kind.PARALLEL, 10)]
CALL = SampleFlag.AFTER_SYSTEM_CALL


@pytest.fixture
def program(tmp_path):
    return SampledProgram(tmp_path)


def even_region(program, duration=10, path="main:10 main*:11", **values):
    with program.region(10) as team:
        for worker in team:
            program.run(worker, path, duration, inside=REGION, **values)


def between_regions(program, *steps):
    even_region(program)
    for step in steps:
        step()
    even_region(program)
    return advice_of(program)


def faulting(folder, peak_pages, duration=20):
    """Each of five steps touches 20,000 pages, which takes half of its threads' time, and frees them in 2 ms."""
    program = SampledProgram(folder, facts={"peak_pages": peak_pages})
    for _ in range(5):
        even_region(program, duration, "main:10 main*:11 fill:30", kernel=0.5, page_faults=500)
        program.run(program.main, "main:12 release:40 libc/free libc/munmap", 2, kernel=1, flags=CALL)
    return advice_of(program)


def test_memory_that_is_touched_again_and_again_is_one_finding(tmp_path):
    advice = faulting(tmp_path, peak_pages=20_000)
    first = advice.findings[0]
    assert savings(advice)[0] == ("page_faults", 30, 48)  # The first step's fifth stays.
    assert "given back in main (program.c:12)" in first.message
    assert "MALLOC_TRIM_THRESHOLD_" in first.fix
    assert "ARENA" not in first.fix
    assert "serial" not in [finding.kind for finding in advice.findings]


@pytest.mark.parametrize(("call", "advised"), [("free", "MALLOC_ARENA_MAX=1`."), ("munmap", "being zero.")])
def test_settings_for_malloc_are_those_that_can_work(program, call, advised):
    even_region(program, 40, kernel=0.5, page_faults=500)
    even_region(program, 4, f"main:10 main*:12 libc/{call}", kernel=1, flags=CALL)
    assert advice_of(program).findings[0].fix.endswith(advised)


def test_memory_that_is_touched_once_counts_only_if_that_takes_long(tmp_path):
    assert "page_faults" not in [finding.kind for finding in faulting(tmp_path, peak_pages=100_000).findings]
    first = faulting(tmp_path, peak_pages=10**6, duration=120).findings[0]
    assert (first.kind, first.line) == ("page_faults", 30)
    assert "huge pages" in first.fix


@pytest.mark.parametrize(
    ("call", "kernel", "advised"),
    [("fprintf", 0.1, "in binary"), ("write", 0.9, "fewer and larger"), ("fflush", 0.9, "less often")],
)
def test_output_is_no_serial_code(program, call, kernel, advised):
    advice = between_regions(program, lambda: program.run(program.main, f"main:5 dump:20 libc/{call}", 40, kernel))
    assert savings(advice) == [("io", 20, 40)]
    assert call in advice.findings[0].message
    assert advised in advice.findings[0].fix.partition(". ")[0]


def test_serial_code_beside_output_is_named_and_no_time_counts_twice(program):
    advice = between_regions(
        program,
        lambda: program.run(program.main, "main:5 dump:20 libc/fwrite", 40),
        lambda: program.run(program.main, "main:6 sort_cells:50", 45),
        lambda: program.run(program.main, "main:7 pack:60 libc/memcpy", 15),
    )
    assert savings(advice) == [("io", 20, 40), ("serial", 10, 30)]
    assert "sort_cells (program.c:50) 75% and pack (program.c:60) 25%" in advice.findings[1].message
    assert advice.findings[1].fix.startswith("In sort_cells and pack, or around the call in main (program.c:6), put")


@pytest.mark.parametrize(("call", "advised"), [("qsort", "Sort in"), ("memset", "Leave out"), ("rand", "Draw the")])
def test_a_directive_is_not_advised_for_a_librarys_loop(program, call, advised):
    (finding,) = between_regions(program, lambda: program.run(program.main, f"main:5 libc/{call}", 40)).findings
    assert f"main (program.c:5) 100%, mostly in {call}." in finding.message
    assert finding.fix.startswith(advised)


def test_files_that_are_written_through_mpi_are_output(program):
    def write():
        with program.main.span(Kind.MPI, 20, name="MPI_File_write_all"):
            program.run(program.main, "main:5 dump:20 mpi/PMPI_File_write_all libc/pwrite", 40, kernel=0.5)

    advice = between_regions(program, write)
    assert savings(advice) == [("io", 20, 40)]
    assert "collective" in advice.findings[0].fix


@pytest.mark.parametrize("preempted_us", [0, 900])
def test_imbalance_names_the_late_code_and_a_lost_core(program, preempted_us):
    with program.region(10) as team:
        program.run(team[0], "main:10 main*:11 shared:40", 10, inside=REGION)
        program.run(team[1], "main:10 main*:12 late:50", 50, inside=REGION, preempted_us=preempted_us)
    (finding,) = advice_of(program).findings
    assert "The others wait for late (program.c:50) 100%." in finding.message
    assert ("without a core" in finding.message) == bool(preempted_us)


def test_a_run_with_nothing_to_fix_says_where_its_time_goes(program, capsys):
    even_region(program, 30, "main:10 main*:11 flux:30 libc/pow")
    even_region(program, 10, "main:10 main*:12 grow:40 libc/malloc")
    print_advice(advice_of(program))
    text = " ".join(capsys.readouterr().out.split())
    assert "work is in flux (program.c:30) 75% and grow (program.c:40) 25%. Most of flux is its calls of pow." in text
    assert "Allocating and freeing take 25% of it, most for grow (program.c:40)" in text


def test_a_sleep_is_not_advised_to_be_parallel(program):
    (finding,) = between_regions(program, lambda: program.sleep(program.main, "main:5 nap:20 libc/usleep", 40)).findings
    assert (finding.kind, "asleep, in nap (program.c:20)" in finding.message) == ("serial", True)
    assert "parallel for" not in finding.fix


def test_output_in_the_background_costs_nothing(program):
    with program.region(10) as team:
        for worker in team:
            program.run(worker, "main:10 main*:11", 50, inside=REGION)
    program.sleep(program.worker(2), "logger:70 libc/read", 50, SampleFlag.AFTER_IO)
    assert found(program) == []


@pytest.mark.parametrize(
    ("path", "values"),
    [("", {"flags": SampleFlag.AFTER_PAUSE}), ("", {"changed_registers": 0}), (" libc/sched_yield", {})],
    ids=["pause", "registers", "yield"],
)
def test_threads_that_take_turns_spin(program, path, values):
    with program.region(10) as team:
        for working, waiting in (team, team[::-1]):
            program.run(working, "main:10 main*:13 solve:30", 30, inside=REGION)
            program.run(waiting, f"main:10 main*:12{path}", 30, inside=REGION, **values)
    advice = advice_of(program)
    assert savings(advice) == [("spinning", 12, 30)]
    assert "around it is in solve (program.c:30)" in advice.findings[0].message


def test_a_few_samples_make_no_finding(program):
    advice = between_regions(program, lambda: program.run(program.main, "main:5 libc/printf", 3))
    assert "io" not in [finding.kind for finding in advice.findings]
