"""Hotspots of hand-built traces, whose answers are exact."""

import random
import re
import sqlite3
from contextlib import closing

import pytest

from dualprof import DualprofError
from dualprof.analyses.hotspots import find_hotspots
from dualprof.analyses.hotspots.stretches import code_during, in_words
from dualprof.model import Kind
from dualprof.model.format import SampleFlag, dp
from dualprof.reports.hotspots import print_hotspots
from tests.support.advice import windows_of
from tests.support.samples import SampledProgram
from tests.support.traces import MS, Program, run_of

REGION = [(Kind.PARALLEL, 10)]


def times(recording, name="self_ns", **options):
    """Milliseconds by function, which must not depend on how the timeline falls into windows."""
    found = find_hotspots(recording, **options)
    with windows_of(1):
        assert find_hotspots(recording, **options).rows == found.rows
    return {row.function: round(getattr(row, name) / MS) for row in found.rows if getattr(row, name)}


def codes(found):
    return {notice.code for notice in found.warnings}


@pytest.fixture
def program(tmp_path):
    return SampledProgram(tmp_path)


@pytest.fixture
def uneven(program):
    """20 ms alone; then of three threads one works for 50 ms and two for 10."""
    program.run(program.main, "main:5 prepare:30", 20)
    with program.region(10, threads=3) as team:
        for worker in team:
            program.run(worker, "main:10 gomp/x main*:11 shared:40", 10, inside=REGION)
        program.run(team[1], "main:10 gomp/x main*:12+late:50", 40, inside=REGION)
    return program


def test_time_is_summed_over_threads_and_callers(uneven):
    recording = uneven.recording()
    assert list(times(recording).items()) == [("late", 40), ("shared", 30), ("prepare", 20)]
    assert times(recording, "total_ns")["main"] == 90
    assert [(row.path, row.line) for row in find_hotspots(recording, "path").rows[:2]] == [
        (("main", "late"), 50),
        (("main", "shared"), 40),
    ]
    lines = {row.line: row.total_ns // MS for row in find_hotspots(recording, "line").rows if row.function == "main"}
    assert lines == {5: 20, 11: 30, 12: 40}


def test_waiting_is_charged_to_the_code_that_was_waited_for(uneven):
    assert times(uneven.recording(), "idle_ns") == {"late": 80, "prepare": 40}


def test_past_the_timeline_idle_time_follows_what_was_seen(program):
    for _ in range(4):
        with program.region(10) as team:
            program.run(team[0], "main:10 main*:11 late:50", 10, inside=REGION)
        program.run(program.main, "main:5 prepare:30", 5)
    recording = program.recording(cut=12)
    assert times(recording, "idle_ns") == {"late": 40, "prepare": 20}
    assert "extrapolated" in codes(find_hotspots(recording))


@pytest.mark.parametrize(
    ("sampled", "used", "is_said"), [(0, 66, True), (50, 100, True), (85, 100, False), (2, 9, False)]
)
def test_cpu_time_that_no_sample_stands_for_is_named(tmp_path, sampled, used, is_said):
    program = SampledProgram(tmp_path, facts={"cpu_user_ns": (used - 5) * MS, "cpu_kernel_ns": 5 * MS})
    with program.region(10) as team:
        program.run(team[0], "main:10 main*:11 work:40", sampled)
        team[0].until(used)
    recording = program.recording()
    notes = [notice.message for notice in find_hotspots(recording).warnings if notice.code == "missed_cpu"]
    said = [[float(figure) for figure in re.findall(r"([\d.]+) ms", note)] for note in notes]
    assert said == [[used - sampled, used]] * is_said
    assert "missed_cpu" not in codes(find_hotspots(recording, end_ns=MS))


def test_a_mutex_is_blamed_on_its_holder_and_waiting_is_no_work(program):
    with program.region(10, threads=3) as team:
        program.run(team[2], "main:10 main*:13 bystander:70", 30)
        for worker in team[:2]:
            worker.event(Kind.CRITICAL, program.site(Kind.CRITICAL, 12), lock=1)
        program.run(team[1], "main:10 main*:12 gomp/wait", 20, kind=Kind.CRITICAL)
        for worker, path, duration in ((team[0], "first:50", 20), (team[1], "second:60", 10)):
            worker.event(Kind.ACQUIRED)
            program.run(worker, f"main:10 main*:12 {path}", duration)
            worker.event(Kind.RELEASED)
    recording = program.recording()
    assert times(recording) == {"bystander": 30, "first": 20, "second": 10}
    assert times(recording, "idle_ns") == {"first": 20, "second": 5, "bystander": 5}
    assert find_hotspots(recording).activity.runtime_ns == 20 * MS


def test_a_sleep_is_blamed_only_while_others_wait(program):
    with program.region(10) as team:
        program.sleep(team[0], "main:10 main*:11 libc/usleep", 60)
        program.run(team[1], "main:10 main*:12 work:40", 20)
    recording = program.recording()
    assert (times(recording), times(recording, "idle_ns")) == ({"work": 20}, {"usleep": 40})


@pytest.mark.parametrize("seed", range(5))
def test_idle_time_adds_up_to_the_waiting(program, seed):
    choose, expected = random.Random(seed), 0
    for _ in range(6):
        with program.region(10, threads=4) as team:
            lengths = [choose.randint(1, 9) for _ in team]
            for worker, length in zip(team, lengths, strict=True):
                program.run(worker, f"main:10 main*:11 part{choose.randint(0, 3)}:40", length)
        expected += 4 * max(lengths) - sum(lengths)
    rows = find_hotspots(program.recording()).rows
    assert sum(row.idle_ns for row in rows) == pytest.approx(expected * MS, rel=1e-4)


@pytest.mark.parametrize(
    ("stack", "path"),
    [
        ("_start libc/__libc_start_main main:3 f:9", "main f"),
        ("_start libc/__libc_start_main libc/ : : f:9", "main [app] f"),
        ("_start libc/__libc_start_main libc/exit libc/ :", "[app]"),
        ("main:3 f:9 ours/x gomp/x ours/x f*:10+g:20", "main f g"),
        ("main:3 f:9 gomp/x *:10+*:11 g:20", "main f g"),
        ("main:3 gomp/x f*:10", "main f"),
        ("main:3 GOMP_parallel gomp_team_start main*:4", "main"),
        ("main:3 f:9 f:9 f:8", "main f f f"),
        ("main:3 THREAD libc/clone libc/start_thread ours/x work:9", "main work"),
        ("main:3 libc/qsort libc/msort compare:9", "main qsort compare"),
        ("main:3 ours/x libc/__fprintf_chk libc/_IO_do_write libc/__write", "main fprintf"),
        ("main:3 libc/__memmove_avx_unaligned_erms", "main memmove"),
        ("main:3 CUT kernel", "main [cut] kernel"),
    ],
)
def test_paths_are_those_that_the_user_wrote(program, stack, path):
    program.run(program.main, stack, 2)
    first, *others = find_hotspots(program.recording(), "path").rows
    assert (" ".join(first.path), first.self_ns) == (path, 2 * MS)
    assert all(row.total_ns == 2 * MS for row in [*others, *find_hotspots(program.recording()).rows])


def test_each_moment_has_one_activity(program):
    main = program.main
    program.run(main, "main:3", 10, kernel=0.3, page_faults=7, preempted_us=100)
    program.run(main, "main:4 gomp/x libc/syscall", 2, kernel=1)
    program.run(main, "main:4 ours/x", 1)
    program.run(main, "main:5 ours/x mpi/PMPI_Allreduce progress libc/poll", 4)
    program.run(main, "main:6 libc/fwrite", 5, kernel=0.8)
    program.sleep(main, "main:6 libc/recv", 6, SampleFlag.AFTER_IO)
    program.sleep(main, "main:7 libc/nanosleep", 8)
    program.worker(1).until(main.now - 9)
    program._sample(program.worker(1), "mpi/progress", (), asleep_us=9000, thread=dp.DP_NO_THREAD, tid=99)
    recording = program.recording()
    activity = find_hotspots(recording).activity
    names = ("user", "kernel", "runtime", "mpi", "io", "asleep", "preempted")
    assert [getattr(activity, f"{name}_ns") / MS for name in names] == [7, 3, 3, 4, 11, 8, 1]
    assert (activity.page_faults, activity.cycles) == (70, None)
    assert times(recording) == {"main": 10, "fwrite": 5}


def test_counters_show_where_the_processor_has_them(tmp_path):
    program = SampledProgram(tmp_path, facts={"counters": "cycles,instructions,cache_misses"})
    program.run(program.main, "main:3", 2, counters=(100, 250, 3))
    found = find_hotspots(program.recording())
    assert (found.activity.cycles, found.rows[0].instructions, found.rows[0].cache_misses) == (200, 500, 6)


def test_inside_takes_a_construct_a_range_a_line_or_a_function(uneven):
    with uneven.main.span(Kind.RANGE, 20, name="check: all"):
        uneven.run(uneven.main, "main:21 shared:40", 5, inside=[(Kind.RANGE, 20, "check: all")])
    recording = uneven.recording()
    for place in ("program.c:10", "./program.c:~10 main"):
        assert times(recording, inside=place) == {"late": 40, "shared": 30}
    assert times(recording, inside="check: all") == {"shared": 5}
    assert times(recording, inside="program.c:12") == times(recording, inside="late") == {"late": 40}
    assert times(recording, start_ns=10 * MS, end_ns=25 * MS) == {"shared": 15, "prepare": 10}
    with pytest.raises(DualprofError, match=r"'gram.c:10'.*such as program.c:10"):
        find_hotspots(recording, inside="gram.c:10")


def test_inside_takes_a_function_without_its_class_and_in_any_case(program):
    for path in ("main:5 grid::Cell::hot:30", "main:6 shot:40", "main:7 Step:50", "main:8 step:60"):
        program.run(program.main, path, 10)
    recording = program.recording()
    found = [set(times(recording, inside=name)) for name in ("hot", "CELL::HOT", "step", "STEP")]
    assert found == [{"grid::Cell::hot"}, {"grid::Cell::hot"}, {"step"}, {"step", "Step"}]


def test_a_teams_waiting_for_cores_does_not_lengthen_serial_code(program):
    program.run(program.main, "main:5 prepare:30", 20)
    with program.region(10) as team:
        for worker in team:
            program.run(worker, "main:10 main*:11 shared:40", 10, inside=REGION, preempted_us=3000)
    assert times(program.recording(), "idle_ns") == {"prepare": 20}


def test_the_layers_of_a_library_make_way_for_the_users_functions(program, capsys):
    layers = " ".join(f"std::__a_layer_of_the_library_{number}" for number in range(9))
    program.run(program.main, f"main:5 step:20 {layers} libc/memset", 20)
    program.run(program.main, "main:6 dump:30 text:40", 5)
    for by, expected in (("function", r"\bdump\n"), ("path", r"main > step > std::\w+_0 > \.\.\. > memset")):
        print_hotspots(find_hotspots(program.recording(), by), 5, None)
        assert re.search(expected, capsys.readouterr().out)


def test_ranks_add_up(uneven):
    assert times(run_of(uneven.process(), uneven.process(start=7)), "idle_ns") == {"late": 160, "prepare": 80}


def test_a_stretch_names_its_code(uneven):
    process = uneven.process()
    assert in_words(code_during(process, [25 * MS], [45 * MS], thread=1)) == (
        "late (program.c:50) 75% and shared (program.c:40) 25%"
    )
    assert code_during(process, [31 * MS], [70 * MS], thread=2) == []


def test_damaged_samples_are_counted(uneven):
    recording = uneven.recording()
    with closing(sqlite3.connect(recording.processes[0].database)) as connection, connection:
        blob = bytearray(connection.execute("SELECT records FROM samples").fetchone()[0])
        blob[25] ^= 1
        connection.execute("UPDATE samples SET records = ?", (blob,))
    found = find_hotspots(recording)
    assert found.samples == 89
    assert "1 damaged sample had" in str(found.warnings)


def test_a_run_without_samples_says_so(tmp_path):
    program = Program(tmp_path)
    with program.region(10) as team:
        team[0].work(5)
    found = find_hotspots(program.recording(), inside="program.c:10")
    assert (found.rows, found.period_ns, found.activity.user_ns) == ((), None, None)
    assert "not_sampled" in codes(found)
