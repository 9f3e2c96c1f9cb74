"""Imbalance, contention, serial time, small regions and the efficiencies, on hand-built traces."""

import pytest
from attrs import astuple, evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from dualprof.analyses.summary import summarize
from dualprof.model import Kind
from dualprof.reports.advice import print_advice
from tests.support.advice import advice_of, found, savings
from tests.support.traces import MS, Program, run_of


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def work(team, *durations):
    for worker, duration in zip(team, durations, strict=True):
        worker.work(duration)


def region(program, line, *durations, **options):
    with program.region(line, len(durations), **options) as team:
        work(team, *durations)
    return program


def codes(advice):
    return {notice.code for notice in advice.warnings}


def test_an_even_region_is_clean(program):
    advice = advice_of(region(program, 10, 100, 100))
    assert advice.findings == ()
    assert astuple(advice.efficiency)[:4] == (1, 1, 1, 1)


def test_imbalance_is_the_slowest_less_the_mean(program):
    (finding,) = advice_of(region(program, 10, 100, 20, 20, 20)).findings
    assert (finding.kind, finding.line, finding.count, finding.bytes) == ("imbalance", 10, 1, None)
    assert finding.saving_ns == 60 * MS
    assert "100 ms" in finding.message
    assert "40.0 ms" in finding.message


def test_imbalance_is_judged_for_each_instance(program):
    with program.region(10) as team:
        for step in range(6):
            work(team, *((30, 10) if step % 2 else (10, 30)))
            team.barrier(12)
    assert found(program) == [("imbalance", 12, 60)]


def test_imbalance_names_the_uneven_one_of_two_loops(program):
    with program.region(10) as team:
        for worker, duration in zip(team, (90, 10), strict=True):
            worker.do(Kind.LOOP, 11, duration)
            worker.do(Kind.LOOP, 15, 200)
        team.barrier(15)
    assert found(program) == [("imbalance", 11, 40)]


def test_a_long_single_is_named(program):
    with program.region(10, 4) as team:
        team[2].do(Kind.SINGLE, 11, 80)
        team.barrier(14)
    assert found(program) == [("imbalance", 11, 60)]


def test_a_thread_that_starts_late_is_no_imbalance(program):
    advice = advice_of(region(program, 10, 100, 100, late=20))
    assert (advice.findings, codes(advice)) == ((), {"late_threads"})


def test_less_than_a_hundredth_is_left_out(program):
    assert found(region(region(program, 10, 1000, 982), 20, 24, 0)) == [("imbalance", 20, 12)]


def test_nested_teams_share_the_clock(program):
    with program.region(10) as outer:
        outer[1].work(100)
        with program.region(20, [0, 2]) as inner:
            work(inner, 100, 20)
    assert found(program) == [("imbalance", 20, 20)]


def test_regions_inside_a_kernel_are_the_kernels(program):
    with program.main.span(Kind.KERNEL, 5, id=program.new_id(), device=0):
        region(program, 10, 100, 20)
    advice = advice_of(program)
    assert (advice.findings, advice.efficiency) == ((), None)


def test_regions_of_two_threads_at_once_share_the_clock(program):
    for threads in ([0, 1], [2, 3]):
        with program.region(10, threads) as team:
            work(team, 100, 20)
    assert found(program) == [("imbalance", 10, 40)]


def test_waiting_at_the_barrier_behind_a_lock_is_contention(program):
    with program.region(10) as team:
        team[0].hold(12, 100)
        team[1].hold(12, 100, since=100)
    assert found(program) == [("contention", 12, 100)]


def test_a_starved_thread_is_contention(program):
    with program.region(10) as team:
        for _ in range(10):
            team[0].hold(12, 10)
        team[1].hold(12, 10, since=100)
    assert found(program) == [("contention", 12, 50), ("imbalance", 10, 5)]


def test_contention_is_charged_to_the_holder(program):
    with program.region(10, 3) as team:
        team[0].hold(12, 90, kind=Kind.LOCK)
        team[1].hold(20, 0, since=90, kind=Kind.LOCK)
        team[2].hold(20, 0, since=90.001, kind=Kind.LOCK)
    assert found(program) == [("contention", 12, 60)]


def test_different_locks_do_not_contend(program):
    with program.region(10) as team:
        team[0].hold(12, 100, lock=1)
        team[1].hold(12, 100, lock=2)
    assert found(program) == []


def test_serial_time_lies_between_two_regions(program):
    region(program, 10, 10, 10, 10, 10).main.work(100)
    advice = advice_of(region(program, 20, 10, 10, 10, 10))
    assert savings(advice) == [("serial", 20, 75)]
    assert "program.c:10" in advice.findings[0].message


@pytest.mark.parametrize(("before", "after", "expected"), [(15, 15, []), (100, 0, ["before"]), (0, 100, ["after"])])
def test_start_up_and_exit_are_serial_only_when_long(program, before, after, expected):
    program.main.work(before)
    region(program, 10, 10, 10).main.work(after)
    findings = advice_of(program).findings
    assert [(finding.line, round(finding.saving_ns / MS)) for finding in findings] == [(10, 50)] * len(expected)
    assert all(f"{word} this" in finding.message for word, finding in zip(expected, findings, strict=True))


def test_a_region_of_one_thread_is_serial(program):
    assert found(region(region(program, 10, 10, 10), 20, 100)) == [("serial", 20, 50)]


def test_pauses_and_device_work_are_not_serial(tmp_path):
    program = region(Program(tmp_path, paused_ns=100 * MS), 10, 10, 10)
    program.main.work(20)
    program.main.event(Kind.PAUSE)
    program.main.work(100)
    program.main.event(Kind.RESUME)
    region(program, 20, 10, 10).main.operation(Kind.KERNEL, 25, 100)
    assert found(region(program, 30, 10, 10)) == [("serial", 20, 10)]


def test_a_run_on_one_thread_says_what_cannot_show(program):
    region(program, 10, 10).main.work(100)
    advice = advice_of(region(program, 20, 10))
    assert advice.findings == ()
    assert "one_thread" in codes(advice)


def test_more_threads_than_cores_save_only_what_idle_cores_lose(tmp_path):
    program = region(Program(tmp_path, cpus="0-1", facts={"peak_threads": "4"}), 10, 100, 80, 10, 10)
    advice = advice_of(program)
    assert savings(advice) == [("imbalance", 10, 10)]
    assert "more threads (4) than cores" in advice.findings[0].message
    assert "shared_core" in codes(advice)


def short_regions(program):
    for _ in range(200):
        region(program, 10, 0.002, 0.001, cost=0.02)
    return program


def test_short_regions_lose_their_start(program):
    advice = advice_of(short_regions(program))
    assert savings(advice) == [("small_regions", 10, 4.1)]
    assert advice.findings[0].count == 200


def test_the_profilers_own_cost_is_not_blamed(tmp_path):
    assert found(short_regions(Program(tmp_path, clock_read_ns=1000))) == [("small_regions", 10, 2.1)]


def test_frequent_barriers_are_named(program):
    with program.region(10) as team:
        for _ in range(200):
            work(team, 0.001, 0.001)
            team.barrier(12, cost=0.01)
    assert found(program) == [("small_regions", 12, 2)]


def test_short_kernels_lose_their_launch(program):
    for _ in range(200):
        with program.main.span(Kind.COMPUTE, 10):
            program.main.work(0.01)
            program.main.operation(Kind.KERNEL, 10, 0.015)
    assert found(program) == [("small_regions", 10, 3)]


def test_the_efficiencies_follow_their_formulas(program):
    program.main.work(40)
    with program.region(10) as team:
        work(team, 30, 10)
        team.barrier(12)
        work(team, 10, 50)
    wall, outside, least, rest = 120, 20, 20, 10
    useful = wall - outside - rest - least
    expected = (useful / wall, 100 / wall, (100 - rest) / 100, useful / (100 - rest))
    assert astuple(advice_of(program).efficiency)[:4] == pytest.approx(expected)


def test_threads_that_a_team_leaves_out_are_outside_it(program):
    efficiency = advice_of(region(region(program, 10, 50, 50), 20, 50)).efficiency
    assert astuple(efficiency)[:4] == pytest.approx((0.75, 0.75, 1, 1))


def steps(program):
    for _ in range(20):
        region(program, 10, 30, 10).main.work(10)
    return program


def test_a_cut_timeline_is_scaled_up_and_says_so(program):
    advice = advice_of(steps(program).recording(cut=395))
    assert [(kind, line) for kind, line, _ in savings(advice)] == [("imbalance", 10), ("serial", 10)]
    assert [finding.saving_ns / MS for finding in advice.findings] == pytest.approx([200, 100], rel=0.06)
    assert advice.findings[0].count == 20
    assert any("first 395 ms" in notice.message for notice in advice.warnings if notice.code == "extrapolated")


def test_without_a_timeline_the_totals_speak(program):
    with program.region(20) as team:
        team[0].hold(22, 100)
        team[1].hold(22, 100, since=100)
    advice = advice_of(steps(program).recording(cut=0))
    assert {(kind, line) for kind, line, _ in savings(advice)} >= {
        ("imbalance", 10),
        ("contention", 22),
        ("serial", None),
    }
    assert (advice.efficiency.parallel, advice.efficiency.load_balance) == (pytest.approx(0.6), None)
    assert "extrapolated" in codes(advice)


def test_waiting_past_the_cut_is_charged_once(program):
    short_regions(program)
    region(program, 15, 300, 100)
    with program.region(20) as team:
        team[0].hold(22, 200)
        team[1].hold(22, 200, since=team[0].now)
    advice = advice_of(program.recording(cut=2))
    assert savings(advice) == [("contention", 22, 200), ("imbalance", 15, 100)]
    assert advice.efficiency.load_balance < 0.6


@pytest.mark.parametrize(("kind", "scale"), [("small_regions", 1), ("imbalance", 1000)])
def test_runs_are_counted_once_when_waiting_grows_past_the_cut(program, kind, scale):
    for run in range(800):
        region(program, 10, 0.004 * scale, (0.003 if run < 100 else 0.001) * scale)
    [finding] = advice_of(program.recording(cut=0.2 * scale)).findings
    assert (finding.kind, finding.count) == (kind, 800)
    assert finding.saving_ns / MS == pytest.approx(1.1 * scale, rel=0.01)


def test_acquisitions_are_counted_once_when_contention_grows_past_the_cut(program):
    for run in range(20):
        with program.region(20) as team:
            team[0].hold(22, 0.01 if run < 10 else 10)
            team[1].hold(22, 0.01, since=team[0].now)
            work(team, 10, 10)
    [finding] = [each for each in advice_of(program.recording(cut=95)).findings if each.kind == "contention"]
    assert finding.count == 40
    assert "Threads waited 100 ms" in finding.message


def test_ranks_run_side_by_side(tmp_path):
    ranks = [region(Program(tmp_path, rank=rank), 10, 100, 20).process() for rank in range(4)]
    assert found(run_of(*ranks)) == [("imbalance", 10, 40)]


def test_a_rank_gains_only_until_another_is_slowest(tmp_path):
    uneven, even = region(Program(tmp_path, rank=0), 10, 100, 20), region(Program(tmp_path, rank=1), 10, 90, 90)
    assert found(run_of(uneven.process(), even.process())) == [("imbalance", 10, 10)]


def test_uneven_ranks_are_named(tmp_path):
    ranks = [region(Program(tmp_path, rank=rank), 10, time, time) for rank, time in enumerate((100, 100, 400))]
    advice = advice_of(run_of(*(rank.process() for rank in ranks)))
    assert savings(advice) == [("rank_imbalance", 10, 200)]
    assert "rank 2 spends 400 ms" in advice.findings[0].message
    assert "rank_imbalance" in codes(advice)


def test_a_loop_outside_any_region_is_not_called_clean(program, capsys):
    program.main.do(Kind.LOOP, 10, 100)
    print_advice(advice_of(program))
    assert "cannot show that the program is clean" in capsys.readouterr().out


@pytest.mark.parametrize("exited", [True, False])
def test_only_a_finished_run_is_called_clean(tmp_path, capsys, exited):
    print_advice(advice_of(region(Program(tmp_path, exited=exited), 10, 100, 100)))
    assert ("This run is clean" in capsys.readouterr().out) == exited


def test_time_between_processes_is_serial(program):
    region(program, 10, 100, 100)
    split = summarize(run_of(program.process(), program.process(start=900))).breakdown
    assert (split.work_ns, split.serial_ns) == (200 * MS, 800 * MS)


def test_waiting_for_another_rank_is_not_serial(tmp_path):
    quick, slow = region(Program(tmp_path, rank=0), 10, 20, 20), region(Program(tmp_path, rank=1), 10, 100, 100)
    quick.main.work(80)
    job = run_of(region(quick, 20, 5, 5).process(), region(slow, 20, 5, 5).process())
    assert found(job) == [("rank_imbalance", 10, 40)]


@pytest.mark.parametrize(("second_start", "saving"), [(0, 40), (100, 80)])
def test_processes_add_up_only_in_turn(program, second_start, saving):
    region(program, 10, 100, 20)
    assert found(run_of(program.process(), program.process(start=second_start))) == [("imbalance", 10, saving)]


def test_the_fix_is_in_the_programs_language(tmp_path):
    program = region(Program(tmp_path, file="solver.F90"), 10, 10, 10)
    program.main.work(100)
    assert "`!$omp parallel do`" in advice_of(region(program, 20, 10, 10)).findings[0].fix


@pytest.mark.parametrize(
    ("text", "is_older", "quoted"),
    [("  FOR_ALL(i)", True, "FOR_ALL(i)"), ("x = 1;", False, None), ("#pragma omp for", False, "#pragma omp for")],
)
def test_the_source_line_is_quoted_unless_it_is_stale(tmp_path, text, is_older, quoted):
    source = tmp_path / "a b.c"
    source.write_text(f"\n{text}\n")
    recording = region(Program(tmp_path, file=str(source)), 2, 100, 20).recording()
    assert advice_of(evolve(recording, started_ns=2**62 * is_older)).findings[0].source == quoted


@pytest.mark.parametrize(
    ("clauses", "is_dynamic"), [("reduction(+: dynamic_energy)", False), ("schedule (monotonic: Dynamic, 4)", True)]
)
def test_the_schedule_is_read_from_its_clause(tmp_path, clauses, is_dynamic):
    source = tmp_path / "a.c"
    source.write_text(f"#pragma omp parallel for {clauses}\n")
    (finding,) = advice_of(region(Program(tmp_path, file=str(source)), 1, 100, 20)).findings
    assert ("already dynamic" in finding.fix) == is_dynamic


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.lists(st.integers(0, 50), min_size=3, max_size=3), st.integers(0, 20)), min_size=1, max_size=5
    )
)
def test_each_idle_second_is_charged_once(tmp_path_factory, phases):
    program, busy = Program(tmp_path_factory.mktemp("trace")), 0
    with program.region(1, 3) as team:
        for line, (durations, held) in enumerate(phases, 10):
            work(team, *durations)
            free = 0
            for worker in sorted(team, key=lambda worker: worker.now) if held else ():
                worker.hold(line + 100, held, since=free)
                free = worker.now
            team.barrier(line)
            busy += sum(durations) / 3 + held
    advice = advice_of(program)
    lost = advice.wall_ns / MS - busy
    # Each of a phase's two findings may fall below the threshold.
    dropped = 2 * len(phases) * max(advice.wall_ns / MS / 100, 1)
    assert lost - dropped <= sum(finding.saving_ns for finding in advice.findings) / MS <= lost + 0.001
