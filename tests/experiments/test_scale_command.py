"""`scale` on programs whose work is sleep. The benchmark `forecasts` holds it to 10%; here the machine may be busy."""

import json

import pytest

import dualprof
from dualprof.analyses.scaling import Point, Scaling
from dualprof.model import Field, Kind
from dualprof.reports.scaling import verdict
from tests.support.experiments import MPIRUN, PROGRAMS, experiment, program
from tests.support.profiling import WholeTimeline, cli, record
from tests.support.toolchains import line_of, require
from tests.support.traces import MS

# A thread that wakes two units late makes a true imbalance, larger than the planted losses.
UNIT_MS = 60


@pytest.mark.parametrize(
    ("shape", "compiler", "cause", "on_2", "on_16"),
    [
        ("serial", "gcc", "serial", 29, 8),
        ("few_dynamic", "gcc", "few_iterations", 25, 5),
        ("few_static", "gcc", "few_iterations", 24, 6),
        ("few_static", "clang", "few_iterations", 24, 6),
        ("one_long", "clang", "imbalance", 31, 14),
        ("lock", "gcc", "contention", 48.5, 25.5),
        ("chain", "gcc", "task_chain", 32, 12),
    ],
)
def test_a_forecast_names_what_stops_the_scaling(tmp_path, shape, compiler, cause, on_2, on_16):
    command = [program("shapes.c", compiler), shape, str(UNIT_MS)]
    scaling = dualprof.scale(command, [2], forecast=[1, 16], repeat=1, output=tmp_path / "scale.db")
    (region,) = (each for each in scaling.constructs if each.kind == "parallel")
    assert (region.line, region.cause) == (line_of(PROGRAMS / "shapes.c", shape), cause)
    _, measured, forecast = (point.time_ns / MS / UNIT_MS for point in region.points)
    assert 0.9 * on_16 < forecast < 1.1 * on_16 + 4 * max(measured - on_2, 0)
    assert [point.measured for point in scaling.points] == [False, True, False]
    assert all(point.low_ns <= point.wall_ns <= point.high_ns for point in scaling.points)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_loop_whose_work_falls_to_one_thread_is_not_taken_for_serial_code(tmp_path, compiler):
    command = [program("shapes.c", compiler), "first_half", str(UNIT_MS)]
    scaling = dualprof.scale(command, [2], forecast=[16], repeat=1, output=tmp_path / "scale.db")
    (region,) = (each for each in scaling.constructs if each.kind == "parallel")
    assert region.cause == "imbalance"
    assert region.points[1].time_ns < 0.7 * region.points[0].time_ns


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("detail", ["default", "loops"])
def test_iterations_are_recorded_only_on_request(tmp_path, compiler, detail):
    record([program("loops.c", compiler)], tmp_path, {"DUALPROF_DETAIL": detail})
    timeline = WholeTimeline(tmp_path)
    sizes = timeline.fields.value[timeline.fields.field == Field.ITERATIONS]
    assert sorted(sizes) == ([2, 4, 7, 11, 13, 100_000] if detail == "loops" else [])
    assert (timeline.instants.kind == Kind.DISPATCH).sum() <= (1100 if detail == "loops" else 0)


def test_json_text_and_a_later_reading_agree(tmp_path):
    arguments = ["scale", "--threads", "1, 2,600", "--forecast", "4", "--repeat", 1, "--format", "json", "--"]
    done = experiment(tmp_path, *arguments, program("napper.c"), 400)
    result = json.loads(done.stdout)
    assert "will run 3 times" in done.stderr
    assert [(point["threads"], point["measured"]) for point in result["points"]] == [
        (1, True),
        (2, True),
        (4, False),
        (600, True),
    ]
    assert {"shared_core", "forecast"} <= {each["code"] for each in result["warnings"]}
    assert result["points"][1]["computation"] < 0.8  # Each thread sleeps as long as one alone.
    text = cli(tmp_path, "scale", "scale.db", "--forecast", "4").stdout
    assert text.startswith(f"Best: {result['best_threads']} thread")
    assert "4  forecast" in text


@pytest.mark.parametrize(("high_ms", "is_open"), [(450, False), (900, True)])
def test_a_forecast_that_is_best_comes_with_its_range(high_ms, is_open):
    ran = Point(1, True, 500 * MS, 490 * MS, 510 * MS, 1.0)
    forecast = Point(64, False, 250 * MS, 100 * MS, high_ms * MS, 2.0)
    text = verdict(Scaling(("app",), 64, 1, 2, (ran, forecast), (), ()))
    assert f"range is 100 ms to {high_ms} ms" in text
    assert ("may be no gain" in text) == is_open


def test_a_count_that_fails_is_named_and_the_others_are_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scaling = dualprof.scale([program("napper.c"), "0", "2", "fail"], [1, 2], repeat=2)
    assert [(point.threads, point.runs) for point in scaling.points] == [(1, (1, 3))]
    assert scaling.warnings[0].message == "on 2 threads the program exited with status 7: no convergence"


def test_the_budget_keeps_what_was_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scaling = dualprof.scale([program("napper.c"), "0", "2", "hang"], [1, 2], budget_ns=2 * 10**9)
    assert ([point.threads for point in scaling.points], scaling.warnings[0].code) == ([1], "budget")


def test_around_mpirun_the_ranks_are_one_run(tmp_path):
    require("mpirun")
    command = [*MPIRUN, "-n", "2", program("shapes.c"), "few_dynamic"]
    scaling = dualprof.scale(command, [2], forecast=[1, 16], repeat=1, output=tmp_path / "scale.db")
    assert scaling.points[1].runs == (1,)
    assert scaling.points[0].wall_ns > 480e6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--threads", "0,2", "true"], "expected counts"),
        (["--threads", "1", "2", "4", "true"], "commas"),
        (["--threads", "1"], "name the program"),
        (["-o", "r%r.db", "true"], "one trace"),
        (["--", "true"], "no finished OpenMP run"),
        (["--threads", "1", "false"], "exited with status 1"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, arguments, cause):
    assert cause in cli(tmp_path, "scale", *arguments, status=2).stderr.splitlines()[-1]
