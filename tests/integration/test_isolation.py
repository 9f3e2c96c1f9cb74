"""What is meant for the program reaches it whole, and does not steer our own Python."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.jobs import PROGRAMS, program, region_count
from tests.support.profiling import LIBRARY, cli, execute, record, summary
from tests.support.toolchains import build

COMMAND = Path(sys.executable).with_name("dualprof")
BROKEN = ("numpy", "json", "sitecustomize", "encodings", "pandas", "startup")


@pytest.fixture
def hostile(tmp_path):
    """An environment. The folder that it names is also the current one."""
    for name in BROKEN:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the module of a user was imported')")
    return {
        **dict.fromkeys(("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONPLATLIBDIR"), str(tmp_path)),
        **dict.fromkeys(("PYTHONINSPECT", "PYTHONSAFEPATH", "PYTHONVERBOSE", "PYTHONPROFILEIMPORTTIME"), "1"),
        **dict.fromkeys(("PYTHONMALLOC", "PYTHONHASHSEED", "NPY_DISABLE_CPU_FEATURES"), "nonsense"),
        "PYTHONSTARTUP": "startup.py",
        "PYTHONWARNINGS": "error",
        "PYTHONIOENCODING": "utf-16",
    }


def test_the_program_gets_its_environment_byte_for_byte(tmp_path, hostile):
    odd = {"f%%": "() { :\n}", "PYTHON\udcff": "\udcfe=", "DUALPROF_HELD_X": "", "LC_CTYPE": "C", "OMP_PLACES": "{0}"}
    given = {"A": "", **hostile, **odd}
    done = subprocess.run([COMMAND, "run", "/usr/bin/env", "-0"], env=given, cwd=tmp_path, capture_output=True)
    seen = [tuple(entry.split("=", 1)) for entry in os.fsdecode(done.stdout).split("\0")[:-1]]
    assert (seen[: len(given)], done.stderr) == (list(given.items()), b"")
    assert all(name.startswith("DUALPROF_RUN") or "dualprof" in v or "asan" in v for name, v in seen[len(given) :])


@pytest.mark.parametrize("arguments", [["summarize"], ["query", "SELECT count(*) FROM spans"], ["--version"]])
def test_other_commands_are_not_steered_and_record_nothing(tmp_path, hostile, arguments):
    record([program("rank.c"), 3], tmp_path)
    loading = {**dict.fromkeys(("LD_PRELOAD", "ACC_PROFLIB", "OMP_TOOL_LIBRARIES"), LIBRARY), "OMP_NUM_THREADS": "x"}
    done = execute([COMMAND, *arguments], tmp_path, {**hostile, **loading}, input="")
    assert (done.stdout, done.stderr) == (execute([COMMAND, *arguments], tmp_path).stdout, "")
    assert summary(tmp_path).run == 1


def test_only_the_recorder_is_kept_out_of_our_process(tmp_path):
    record([program("rank.c"), 3], tmp_path)
    command, variables = [COMMAND, "query", "FROM range(1000000)"], {"LD_PRELOAD": f"{LIBRARY} libanl.so.1:{LIBRARY}"}
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        mapped = Path(f"/proc/{job.pid}/maps").read_text()
        job.terminate()
        job.communicate()
    assert ("libanl" in mapped, "libdualprof.so" in mapped) == (True, False)


@pytest.mark.usefixtures("hostile")
def test_python_m_passes_over_the_current_folder(tmp_path):
    assert "does not exist" in cli(tmp_path, "summarize", status=2).stderr


def test_doctor_judges_the_programs_environment(tmp_path):
    variables = {"OMP_TOOL": "disabled", "PYTHONHOME": tmp_path}
    assert "OMP_TOOL=disabled" in execute([COMMAND, "doctor", program("rank.c", "clang")], tmp_path, variables).stdout


@pytest.mark.parametrize("ignored", [[], [signal.SIGPIPE], [signal.SIGXFSZ]])
def test_ignored_signals_are_passed_on_from_any_parent(tmp_path, ignored):
    def ignore():
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    look = ["grep", "SigIgn", "/proc/self/status"]
    alone, recorded = (execute([*way, *look], tmp_path, preexec_fn=ignore).stdout for way in ([], [COMMAND, "run"]))
    assert recorded == alone


def test_the_program_is_told_its_pid_and_a_users_tools_stay_first(tmp_path):
    command = [COMMAND, "run", "sh", "-c", "echo $(($$ - DUALPROF_RUN_PID)) $OMP_TOOL_LIBRARIES"]
    assert execute(command, tmp_path, {"OMP_TOOL_LIBRARIES": "a.so:b.so"}).stdout == f"0 a.so:b.so:{LIBRARY}\n"


def test_a_library_that_binds_deeply_is_recorded(tmp_path):
    library = build(PROGRAMS / "rank.c", "clang", "-fopenmp", "-Idualprof/include", shared=True)
    execute([COMMAND, "run", build(PROGRAMS / "deep_binding.c", "gcc", "-ldl"), library, 7], tmp_path)
    assert region_count(summary(tmp_path)) == 7
