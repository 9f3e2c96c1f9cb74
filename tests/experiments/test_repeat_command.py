"""`run --repeat` and `--group` on real programs, with what all experiments share: input, limits and signals."""

import json
import os
import signal
import subprocess
import sys

import pytest

import dualprof
from dualprof.experiments.launchers import forwarding
from dualprof.experiments.runner import OutOfBudgetError, Runner
from tests.support import mpi
from tests.support.experiments import MPIRUN, experiment, program
from tests.support.jobs import eventually
from tests.support.profiling import cli_json, execute, record
from tests.support.toolchains import require


def groups(folder):
    with dualprof.open(folder / "trace.db") as trace:
        return sorted({tuple(each.number for each in trace.group(run.number)) for run in trace.runs})


def test_diff_takes_groups_whole(tmp_path):
    alone = {"OMP_NUM_THREADS": 1}  # On a busy machine, threads hold each other up for longer than they sleep.
    first = experiment(tmp_path, "run", "--repeat", 5, program("napper.c"), 10, input="piped\n", environment=alone)
    assert (first.stdout, "will run 5 times" in first.stderr.splitlines()[0]) == ("slept\n" * 5, True)
    (tmp_path / "input").write_text("filed\n")
    with open(tmp_path / "input") as file:
        experiment(tmp_path, "run", "--repeat=5", program("napper.c"), 600, stdin=file, environment=alone)
    assert (tmp_path / "runs").read_text() == "piped\n" * 5 + "filed\n" * 5
    assert "above 50%: " in experiment(tmp_path, "diff", "--fail-above", 50, status=1).stderr
    result = cli_json(tmp_path, "diff", "--before-run", 7, "--run", 2)
    assert (result["before"]["runs"], result["after"]["runs"]) == ([6, 7, 8, 9, 10], [1, 2, 3, 4, 5])
    assert result["noise"] > 0
    assert cli_json(tmp_path, "diff", "--before-run", 1, "--run", 2)["noise"] is None


def test_a_run_that_fails_is_no_gain(tmp_path):
    record([program("napper.c"), 100], tmp_path, input="")
    record([program("napper.c"), 0, 2, "fail"], tmp_path, status=7, input="")
    gate = experiment(tmp_path, "diff", "--fail-above", 5, "--format", "json", status=2)
    assert (json.loads(gate.stdout)["gains"], "later run exited with status 7" in gate.stderr) == ([], True)
    assert "exit_status" in [each["code"] for each in json.loads(gate.stdout)["warnings"]]


def test_repeats_say_if_nothing_is_recorded(tmp_path):
    record([program("napper.c"), 0], tmp_path, input="")
    said = experiment(tmp_path, "run", "--repeat", 2, "true").stderr
    assert (said.count("nothing was recorded"), "in the group" in said) == (1, False)


def test_named_groups_may_take_turns(tmp_path):
    for name in ("old", "new.1", "old", "new.1"):
        experiment(tmp_path, "run", "--group", name, program("napper.c"), 0)
    assert groups(tmp_path) == [(1, 3), (2, 4)]
    assert dualprof.open(tmp_path / "trace.db").run().info().group == "new.1"


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [("fail", 7, "exited with status 7"), ("die", 137, "was killed by signal 9"), ("hang", 124, "was still running")],
)
def test_a_run_that_goes_wrong_ends_the_series(tmp_path, fault, status, words):
    limit = ["--timeout", "5s"] if fault == "hang" else []
    done = experiment(tmp_path, "run", "--repeat", 4, *limit, program("napper.c"), 0, 2, fault, status=status)
    assert f"in run 2 of 4, the program {words}" in done.stderr
    assert groups(tmp_path) == [(1, 2)]


def test_an_interruption_ends_the_program_and_keeps_the_runs(tmp_path):
    script = ["sh", "-c", f"{program('napper.c')} 0 3 hang; true"]
    command = [sys.executable, "-m", "dualprof", "run", "--repeat", "9", *script]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        print("a pipe that stays open", file=process.stdin, flush=True)
        pid = eventually(lambda: (tmp_path / "hung").exists() and (tmp_path / "hung").read_text())
        process.send_signal(signal.SIGTERM)
        assert "2 runs in the group" in process.stderr.read()  # It ends only once the program has closed it too.
    assert (process.returncode, bool(pid)) == (128 + signal.SIGTERM, True)
    with dualprof.open(tmp_path / "trace.db") as trace:
        assert dualprof.diff(trace.group(), trace.group()).after.runs == (1, 2)


def test_the_budget_ends_a_run_and_starts_none_that_cannot_fit():
    with pytest.raises(OutOfBudgetError):
        Runner("tune", ["sleep", "200"], os.environ, budget_ns=10**8).run({})
    with pytest.raises(OutOfBudgetError):
        Runner("tune", ["sleep", "200"], os.environ, budget_ns=10**12).run({}, expected_ns=10**13)


def test_around_mpirun_each_step_has_its_own_group(tmp_path):
    require("mpirun")
    launch = " ".join([*MPIRUN, "-n", "2", str(program("napper.c")), "0"])
    experiment(tmp_path, "run", "--repeat", 2, "sh", "-c", f"{launch}; {launch}")
    assert groups(tmp_path) == [(1, 3), (2, 4)]


def test_under_mpirun_a_named_group_takes_each_launch(tmp_path):
    require("mpirun")
    launch = [*MPIRUN, "-n", 2, sys.executable, "-m", "dualprof", "run", "--group", "old", program("napper.c"), 0]
    for _ in range(2):
        execute(launch, tmp_path, stdin=subprocess.DEVNULL)
    assert groups(tmp_path) == [(1, 2)]


def test_a_lone_rank_is_refused_only_if_it_would_start_mpi_again(tmp_path):
    rank = {"PMI_RANK": 0, "PMI_SIZE": 1}
    experiment(tmp_path, "run", "--repeat", 2, "true", environment=rank)
    done = experiment(tmp_path, "run", "--repeat", 2, mpi.program("known.c", "mpich"), environment=rank, status=2)
    assert "put the launcher inside" in done.stderr


def test_open_mpi_is_told_what_other_hosts_need():
    require("mpirun")
    assert forwarding(["mpirun", "a", ":", "b"], {}, ["X"]) == ["mpirun", "-x", "X", "a", ":", "-x", "X", "b"]
    assert forwarding(["srun", "a"], {}, ["X"]) == ["srun", "a"]


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["--repeat", "0", "true"], {}, "from 1 to"),
        (["--repeat", "3", "--budget", "soon", "true"], {}, "expected a time"),
        (["--budget", "1s", "true"], {}, "goes with --repeat"),
        (["--group", "a b", "true"], {}, "letters"),
        (["--repeat", "3", "no-such-program"], {}, "not found"),
        (["--repeat", "3", "true"], {"PMI_RANK": 0, "PMI_SIZE": 4}, "`dualprof run --repeat 3 -- mpirun -n 4 true`"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, arguments, environment, cause):
    (line,) = experiment(tmp_path, "run", *arguments, environment=environment, status=2).stderr.splitlines()
    assert cause in line
