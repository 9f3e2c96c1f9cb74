"""`tune` on real programs whose work is sleep."""

import json
import signal
import subprocess
import sys

import pytest

import dualprof
from dualprof.experiments.candidates import gather
from dualprof.experiments.runner import Outcome
from tests.support.experiments import MPIRUN, experiment, program
from tests.support.jobs import eventually
from tests.support.profiling import cli, record
from tests.support.toolchains import require


def test_it_proves_a_schedule_and_reports_the_output(tmp_path):
    environment = {"OMP_SCHEDULE": "static", "OMP_NUM_THREADS": 2}
    done = experiment(tmp_path, "tune", "--", program("tunable.c"), "uneven", 30, environment=environment)
    assert done.stdout.startswith("Proven faster: ")
    assert any(f"\nexport OMP_SCHEDULE={value}\n" in done.stdout for value in ("dynamic", "static,1"))
    assert "will run some tens of times" in done.stderr.splitlines()[0]
    assert "the output changes beyond what varies anyway: `result 16.0" in done.stdout
    assert "fresh pairs; the output changes" in done.stdout
    assert [*tmp_path.iterdir()] == []


@pytest.mark.optin
def test_around_mpirun_a_setting_reaches_every_rank(tmp_path):
    require("mpirun")
    command = [*MPIRUN, "-n", 2, program("tunable.c"), "uneven", 60]
    environment = {"OMP_SCHEDULE": "static", "OMP_NUM_THREADS": 2}
    done = experiment(tmp_path, "tune", "--format", "json", "--", *command, environment=environment)
    assert json.loads(done.stdout)["settings"]["OMP_SCHEDULE"] in ("dynamic", "static,1")


def test_an_interruption_still_gives_the_result(tmp_path):
    command = [sys.executable, "-m", "dualprof", "tune", "--format", "json", program("napper.c"), "0", "3", "hang"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        eventually((tmp_path / "hung").exists)
        process.send_signal(signal.SIGTERM)
        result = json.load(process.stdout)
    assert process.returncode == 128 + signal.SIGTERM
    assert (result["schema"], result["settings"], result["warnings"][0]["code"]) == (1, {}, "interrupted")
    assert result["best_ns"] == result["baseline_ns"] > 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_only_a_loop_that_obeys_the_variable_is_a_reason_to_try_schedules(tmp_path, compiler):
    def loop(name):
        record([program("tunable.c", compiler), name, 1], tmp_path)
        run = dualprof.open(tmp_path / "trace.db").run()
        return gather(Outcome(1), {}, run._recording, run.advice()).schedule_loop

    assert loop("even") is None
    assert loop("uneven").endswith(" uneven")


def test_a_program_without_openmp_gets_no_advice_and_the_reason():
    tuning = dualprof.tune(["true"])
    assert (tuning.settings, tuning.trials, tuning.warnings[0].code) == ({}, (), "not_recorded")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name the program"),
        (["sh", "-c", "echo no input >&2; exit 3"], "exited with status 3: no input"),
        (["--budget", "100ms", "sleep", "200"], "did not end within the budget"),
        (["--timeout", "0.1", "sleep", "200"], "was still running"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, arguments, cause):
    assert cause in cli(tmp_path, "tune", *arguments, status=2).stderr.splitlines()[-1]
