"""However a program ends, what it recorded is there, and is marked unfinished."""

import random
import signal
import sys
import time

import pytest

import dualprof
from dualprof.model.format import dp
from tests.support.jobs import QUIET, both_runtimes, finish, line, program, region_count, started, warnings_in
from tests.support.profiling import WholeTimeline, cli, cli_json, counts, record, summary, warning_codes

STATUSES = {
    "kill": -signal.SIGKILL,
    "term": -signal.SIGTERM,
    "segfault": -signal.SIGSEGV,
    "abort": -signal.SIGABRT,
    "_exit": 3,
    "exit": 4,
    "exec": 0,
    "handler": signal.SIGTERM,
}


@both_runtimes
@pytest.mark.parametrize("thread", [0, 1])
@pytest.mark.parametrize("how", STATUSES)
def test_an_end_inside_a_region_loses_nothing(tmp_path, compiler, how, thread):
    done = record([program("ends.c", compiler), how, thread], tmp_path, QUIET, status=STATUSES[how])
    assert warnings_in(done) == []
    assert (tmp_path / "trace.db").exists() == (how in ("exit", "_exit", "handler"))
    found = summary(tmp_path)
    assert counts(found, "parallel", "critical") == {
        ("parallel", line("job.h", "regions")): 3000,
        ("parallel", line("ends.c", "last")): 1,
        ("critical", line("ends.c", "critical")): 1,
    }
    assert (found.complete, found.processes[0].complete, found.dropped_events) == (False, False, 0)
    assert "unfinished" in warning_codes(found)
    assert [path.name for path in tmp_path.glob("trace.db*")] == ["trace.db"]


@both_runtimes
@pytest.mark.parametrize("how", ["kill", "exit"])
def test_open_spans_are_marked_and_end_at_the_last_known_time(tmp_path, compiler, how):
    record([program("ends.c", compiler), how, 1], tmp_path, status=STATUSES[how])
    timeline = WholeTimeline(tmp_path)
    regions = timeline.spans.kind == dp.DP_PARALLEL
    unfinished = regions & (timeline.spans.ending == dp.DP_UNFINISHED)
    assert (regions.sum(), unfinished.sum()) == (3001, 1)
    assert timeline.process.site(timeline.spans.site[unfinished][0]).location.line == line("ends.c", "last")
    assert timeline.spans.end[unfinished][0] == pytest.approx(timeline.process.end_ns, abs=1000)


@both_runtimes
def test_a_thread_that_records_during_the_exit_loses_nothing(tmp_path, compiler):
    for _ in range(5):
        record([program("ends.c", compiler), "exit", 0, "busy"], tmp_path, status=4)
        found = summary(tmp_path)
        assert found.dropped_events == 0
        assert not warning_codes(found) & {"timeline_cut", "damaged"}


def test_a_kill_inside_an_openacc_construct(tmp_path):
    record([program("ends_acc.c", "gcc", "-fopenacc")], tmp_path, status=-signal.SIGKILL)
    finished, still_open = line("ends_acc.c", "finished"), line("ends_acc.c", "open")
    assert counts(summary(tmp_path), "compute") == {("compute", finished): 5, ("compute", still_open): 1}
    with dualprof.open(tmp_path / "trace.db") as trace:
        (thread,) = trace.run().status().processes[0].threads
    assert [(frame.kind, frame.line) for frame in thread.stack] == [("compute", still_open)]


def test_the_commands_say_that_a_killed_run_is_unfinished(tmp_path):
    record([program("ends.c"), "kill", 0], tmp_path, status=-signal.SIGKILL)
    assert cli_json(tmp_path, "summarize")["complete"] is False
    text = cli(tmp_path, "summarize").stdout
    assert "(unfinished)" in text
    assert f"ends.c:{line('ends.c', 'last')}" in text


@both_runtimes
def test_a_program_and_its_successor_are_one_run(tmp_path, compiler):
    with started([program("ends.c", compiler), "exec-self", 0], tmp_path) as process:
        with dualprof.open(tmp_path / "trace.db") as trace:
            assert [each.alive for each in trace.run().status().processes] == [False, True]
        finish(process)
    found = summary(tmp_path)
    assert (found.run, region_count(found)) == (1, 3007)
    assert [each.complete for each in found.processes] == [False, True]


@both_runtimes
def test_kills_at_random_moments(tmp_path, compiler):
    """Half of them come in a team of one, which is fast enough to be moving blocks, or past its budget."""
    chance, counter = random.Random(compiler), program("counter.c", compiler)
    for attempt in range(100):
        threads, budget = chance.choice([1, 2]), chance.choice(["1G", "1G", "200k", "0"])
        with started([counter, "count"], tmp_path, {"OMP_NUM_THREADS": threads, "DUALPROF_MAX_SIZE": budget}):
            time.sleep(chance.uniform(0, 0.01))
        own = int.from_bytes((tmp_path / "count").read_bytes(), sys.byteorder)
        found = summary(tmp_path)
        assert (found.run, found.complete) == (attempt + 1, False)
        assert region_count(found) - own in (0, 1)
        assert "damaged" not in warning_codes(found)
        if budget == "1G":
            assert (WholeTimeline(tmp_path).spans.kind == dp.DP_PARALLEL).sum() - own in (0, 1)
    (tmp_path / "trace.db").unlink()
