"""The gate on simulated groups."""

import numpy as np
import pytest

from dualprof.analyses.diff import compare, repeats
from dualprof.model import Kind, Location, Process, Recording, Site, Thread, Totals
from dualprof.reports.diff import print_diff

MS = 1_000_000


def group(random, means_ms, count=10, noise=0.05, upload=None, **facts):
    """Each mean is a region on a line of its own."""
    runs = []
    for number in range(1, count + 1):
        times = [round(MS * mean * random.lognormal(0, noise)) for mean in means_ms]
        sites = {line: Site(Kind.PARALLEL, "openmp", Location("f", "a.c", 1 + line)) for line in range(len(times))}
        totals = {line: Totals(1, time, time) for line, time in enumerate(times)}
        if upload:
            sites[99], totals[99] = Site(Kind.UPLOAD, "openmp", Location("g", "a.c", 99)), Totals(1, 1, 1, 0, upload)
        runs.append(Recording(number, 0, (Process(end_ns=sum(times), sites=sites, totals=totals, **facts),)))
    return runs


def test_many_constructs_raise_no_false_alarm():
    random = np.random.default_rng(1)
    diffs = [compare(group(random, [50] * 20, 5, 0.2), group(random, [50] * 20, 5, 0.2)) for _ in range(40)]
    assert sum(bool(diff.above(0)) for diff in diffs) <= 2
    assert np.mean([diff.noise for diff in diffs]) == pytest.approx(0.2 / np.sqrt(20), rel=0.2)


def test_one_loss_among_many_constructs_is_named_with_its_interval(capsys):
    random = np.random.default_rng(2)
    diff = compare(group(random, [50] * 20), group(random, [50] * 7 + [65] + [50] * 12))
    (loss,) = diff.above(10)
    assert loss.line == 8
    assert 0 < loss.low < 0.3 < loss.high
    print_diff(diff, None)
    text = capsys.readouterr().out
    assert text.startswith("Lost: f: parallel at a.c:8")
    assert text.count("unchanged") == 19


def test_a_loss_inside_the_noise_is_unclear_and_no_failure(capsys):
    random = np.random.default_rng(3)
    diff = compare(group(random, [500], 3, 0.2), group(random, [575], 3, 0.2))
    assert (diff.above(5), diff.losses, diff.gains) == ([], (), ())
    assert diff.unclear(5)[0].estimate.repeats_to_settle(0.05) > 3
    print_diff(diff, None)
    assert capsys.readouterr().out.startswith("Unchanged: ")


@pytest.mark.parametrize(("cpus", "growth", "fails"), [("0-3", 1, False), ("0-3", 1.15, True), ("0", 1, True)])
def test_a_neighbour_is_no_loss_unless_the_program_crowds_itself(monkeypatch, cpus, growth, fails):
    random, loads = np.random.default_rng(7), {}
    threads = {number: Thread(number, cpus=cpus) for number in range(2)}

    def side(mean_ms, least_load):
        for load in random.uniform(least_load, least_load + 0.8, 10):
            (run,) = group(random, [mean_ms * load], 1, 0.02, threads=threads, facts={"peak_threads": "2"})
            loads[run.wall_ns] = load
            yield run

    monkeypatch.setattr(repeats, "_load", lambda run: loads[run.wall_ns])
    diff = compare([*side(500, 1)], [*side(500 * growth, 2)])
    assert bool(diff.above(5)) == fails
    assert ("load" in {notice.code for notice in diff.warnings}) == (cpus == "0-3")


def test_bytes_are_judged_exactly_however_noisy_the_times():
    random = np.random.default_rng(4)
    diff = compare(group(random, [50], 2, 0.5, upload=1 << 20), group(random, [50], 2, 0.5, upload=17 << 16))
    assert [(loss.measure, loss.growth, loss.low) for loss in diff.above(5)] == [("upload_bytes", 1 / 16, None)]


def test_one_run_a_side_says_that_it_cannot_see_noise():
    random = np.random.default_rng(5)
    diff = compare(group(random, [500], 1), group(random, [900], 1))
    assert (diff.noise, [notice.code for notice in diff.warnings]) == (None, ["no_repeats"])
    assert diff.above(10)


def test_an_unfinished_repeat_is_left_out():
    random = np.random.default_rng(6)
    diff = compare(group(random, [500]), group(random, [500], 6) + group(random, [5], 1, exited=False))
    assert (diff.after.runs, diff.after.complete) == ((1, 2, 3, 4, 5, 6), True)
    assert [notice.code for notice in diff.warnings] == ["left_out"]
