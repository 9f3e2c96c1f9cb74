"""Task chains and task overhead, on hand-built traces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualprof.analyses.advice import advice_passes, advise
from dualprof.analyses.advice.tasks.longest_path import Edges, longest_paths
from dualprof.model import Kind
from dualprof.passes import walk
from tests.support.advice import advice_in_windows, advice_of, found, savings, windows_of
from tests.support.traces import MS, Program


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def chain(program, count=10):
    with program.region(10) as team:
        tasks = [team[0].create(12, depend_out=8) for _ in range(count)]
        team.arrive()
        for index, task in enumerate(tasks):
            team[index % 2].run(task, 10, since=10 * index)
    return program


def test_tasks_inside_a_barrier_are_work(program):
    with program.region(10) as team:
        tasks = [team[0].create(12) for _ in range(10)]
        team.arrive()
        for index, task in enumerate(tasks):
            team[index % 2].run(task, 10)
    assert found(program) == []


def test_a_chain_gives_work_and_span(program):
    advice = advice_of(chain(program))
    assert savings(advice) == [("task_chain", 12, 50)]
    assert "the work is 100 ms and the span (the critical path) 100 ms" in advice.findings[0].message
    assert advice.findings[0].count == 10


def test_the_line_that_makes_up_the_path_is_named(program):
    with program.region(10, 4) as team:
        first = team[0].create(11, depend_out=8)
        readers = [team[0].create(12, depend_in=8) for _ in range(4)]
        last = team[0].create(13, depend_out=8)
        team.arrive()
        team[1].run(first, 10)
        for worker, task in zip(team, readers, strict=True):
            worker.run(task, 30, since=10)
        team[2].run(last, 60, since=40)
    advice = advise(program.recording())
    assert savings(advice) == [("task_chain", 13, 52.5)]
    assert "the work is 190 ms and the span (the critical path) 100 ms" in advice.findings[0].message
    assert "60.0% of the path" in advice.findings[0].message


def test_only_siblings_depend_on_each_other(program):
    with program.region(10) as team:
        tasks = [worker.create(12, depend_out=8) for worker in team]
        other = team[0].create(12)
        team.arrive()
        team[1].run(other, 10)
        for task in tasks:
            team[0].run(task, 10)
    assert savings(advise(program.recording())) == [("imbalance", 10, 5)]


def test_waiting_for_each_task_makes_a_chain(program):
    with program.region(10) as team:
        team[1].event(Kind.JOIN, program.site(Kind.PARALLEL, 10))
        for index in range(10):
            task = team[0].create(12)
            with team[0].span(Kind.TASKWAIT, 14):
                team[1].run(task, 10)
                team[0].until(10 * index + 10)
        team[1].event(Kind.END)
    assert found(program) == [("task_chain", 12, 50)]


def test_tasks_that_create_the_next_at_their_end_make_a_chain(program):
    with program.region(10) as team:
        task = team[0].create(11)
        team.arrive()
        for index in range(10):
            worker = team[index % 2]
            worker.until(10 * index)
            with worker.running(task):
                worker.work(10)
                task = worker.create(12)
    assert found(program) == [("task_chain", 12, 50)]


def test_a_wait_for_dependences_inside_the_runtime_is_no_work(program):
    with program.region(10) as team:
        team[1].event(Kind.JOIN, program.site(Kind.PARALLEL, 10))
        team[1].run(team[0].create(12, depend_out=8), 50)
        team[0].run(team[0].create(12, depend_out=8), 50, since=50)
        team[1].until(100)
        team[1].event(Kind.END)
    assert savings(advise(program.recording())) == [("task_chain", 12, 50)]


def test_a_slow_producer_is_not_a_chain(program):
    with program.region(10) as team:
        team[1].event(Kind.JOIN, program.site(Kind.PARALLEL, 10))
        with team[0].span(Kind.SINGLE, 11):
            for _ in range(10):
                task = team[0].create(12)
                team[1].run(task, 2, since=team[0].now)
                team[0].work(10)
        team[1].until(100)
        team[1].event(Kind.END)
    assert savings(advise(program.recording())) == [("imbalance", 11, 40)]


@pytest.mark.parametrize("facts", [{}, {"word_saving_ps": "500000"}], ids=["quick disk", "slow disk"])
@pytest.mark.parametrize("cut", [None, 2])
def test_tiny_tasks_lose_their_creation_and_start(tmp_path, cut, facts):
    program = Program(tmp_path, facts=facts)
    with program.region(10) as team:
        team[1].event(Kind.JOIN, program.site(Kind.PARALLEL, 10))
        for _ in range(2500):
            team[1].run(team[0].create(12), 0.0002, since=team[0].now + 0.002)
            team[0].work(0.002)
        team[1].event(Kind.END)
    # Of 5 ms, the tasks' own 0.5 ms would take the two threads 0.25.
    (finding,) = advise(program.recording(cut=cut)).findings
    assert (finding.kind, finding.line, finding.count) == ("task_overhead", 12, 2500)
    assert finding.saving_ns == pytest.approx(4.75 * MS, rel=0.06)


def test_a_limit_on_events_stops_inside_a_barrier_and_scales_up(program):
    recording = chain(program, 200).recording()
    with windows_of(500):
        advice = advise(recording, walk(recording.processes, advice_passes(max_events=600)))
    assert [(kind, line) for kind, line, _ in savings(advice)] == [("task_chain", 12)]
    assert advice.findings[0].saving_ns == pytest.approx(1000 * MS, rel=0.02)
    assert "`dualprof advise` reads all" in advice.warnings[0].message


def test_a_chain_longer_than_a_window_keeps_its_span(program):
    assert (
        "span (the critical path) 1.00 s" in advice_in_windows(chain(program, 100).recording(), 500).findings[0].message
    )


@settings(max_examples=60)
@given(st.data())
def test_the_longest_path_agrees_with_a_plain_search(data):
    lengths = data.draw(st.lists(st.integers(1, 20), min_size=2, max_size=12))
    nodes = st.integers(0, len(lengths) - 1)
    pairs = sorted(
        {(min(pair), max(pair)) for pair in data.draw(st.lists(st.tuples(nodes, nodes))) if pair[0] != pair[1]}
    )
    finish = list(lengths)
    for source, target in pairs:
        finish[target] = max(finish[target], finish[source] + lengths[target])
    length, (source, target) = np.array(lengths), np.array(pairs, int).reshape(-1, 2).T
    order, group = np.arange(len(lengths)), np.zeros(len(lengths), int)
    assert longest_paths(length, order, Edges(source, target, length[source]), group)[1].sum() == max(finish)
