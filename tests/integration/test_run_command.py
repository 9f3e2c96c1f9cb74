"""`dualprof run` becomes the program, as a shell would start it."""

import os
import shlex
import signal
import socket
import subprocess
import sys

import pytest

import dualprof
from tests.support.jobs import PROGRAMS, both_runtimes, program, region_count
from tests.support.profiling import cli, execute, summary
from tests.support.toolchains import build

RUN = f"{shlex.quote(sys.executable)} -m dualprof run"
OURS = (
    *("DUALPROF_RUN", "DUALPROF_RUN_PID", "LD_PRELOAD", "ACC_PROFLIB", "OMP_TOOL_LIBRARIES", "ASAN_OPTIONS"),
    *("NVTX_INJECTION64_PATH", "LD_LIBRARY_PATH"),
)


def run(folder, *arguments, **options):
    return cli(folder, "run", *arguments, **options)


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def test_streams_arguments_and_status_are_the_programs(tmp_path):
    text = 'cat; printf "[%s]" "$@"; echo error >&2; exit 42'
    done = run(tmp_path, "--", "sh", "-c", text, "sh", "a b", "", "--hash", "--", input="in\n", status=42)
    assert (done.stdout, done.stderr) == ("in\n[a b][][--hash][--]", "error\n")
    assert os.listdir(tmp_path) == []


def test_signals_reach_the_program_and_end_the_command(tmp_path):
    run(tmp_path, "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    command = [*shlex.split(RUN), "sh", "-c", "trap 'exit 9' INT; echo $$; while :; do sleep 0.01; done"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as job:
        assert int(job.stdout.readline()) == job.pid
        job.send_signal(signal.SIGINT)
        assert job.wait(60) == 9


@pytest.mark.parametrize("traps", ["", "trap '' INT HUP TERM;", "trap '' PIPE;", "trap '' XFSZ;"])
def test_ignored_signals_and_descriptors_are_inherited(tmp_path, traps):
    def seen(launcher):
        text = f"{traps} {launcher} grep -E 'Sig(Ign|Blk)' /proc/self/status; {launcher} ls /proc/self/fd 7<. <&-; :"
        return execute(["sh", "-c", text], tmp_path).stdout

    assert seen(RUN) == seen("")


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LANG": "C.UTF-8"}])
def test_the_environment_only_gains_what_loads_the_library(tmp_path, locale):
    given = {"ODD": "a\udcff\nb=c", "PYTHONPATH": str(PROGRAMS.parents[2]), "LD_PRELOAD": "libm.so.6", **locale}
    output = subprocess.check_output([*shlex.split(RUN), "/usr/bin/env", "-0"], env=given, cwd=tmp_path)
    seen = dict(entry.split("=", 1) for entry in os.fsdecode(output).split("\0")[:-1])
    assert seen["LD_PRELOAD"].startswith("libm.so.6:")
    assert {name: seen[name] for name in seen.keys() - OURS} == {name: given[name] for name in given.keys() - OURS}


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("no-such-program", 127, "not found"),
        ("./no such", 127, "not found"),
        ("", 127, "not found"),
        ("bare", 127, "did you mean ./bare"),
        ("./orphan", 127, "interpreter"),
        ("./text", 126, "Permission denied"),
        ("./bin", 126, "cannot be run"),
        ("./binary", 126, "cannot be run"),
        ("./bare", 8, ""),
        ("on-path", 8, ""),
    ],
)
def test_programs_that_cannot_simply_be_started(tmp_path, name, status, words):
    (tmp_path / "bin").mkdir()
    (tmp_path / "text").touch()
    for path, text in {"bare": "exit 8", "bin/on-path": "exit 8", "orphan": "#!/no/such\n", "binary": "\0\1"}.items():
        script(tmp_path / path, text)
    done = run(tmp_path, "--", name, environment={"PATH": f"/usr/bin:/bin:{tmp_path}/bin"}, status=status)
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == bool(words)


def test_a_static_program_runs_with_a_warning(tmp_path):
    static = build(PROGRAMS / "peak_memory.c", "gcc", "-static")
    assert "statically linked" in run(tmp_path, static, "/bin/true").stderr


def test_it_runs_in_a_deleted_folder(tmp_path):
    command = f"mkdir gone; cd gone; rmdir ../gone; {shlex.quote(sys.executable)} -I -m dualprof run echo alive"
    assert execute(["sh", "-c", command], tmp_path).stdout == "alive\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-o", "a b.db"], "OUTPUT=a b.db"),
        (["-oa.db"], "OUTPUT=a.db"),
        (["-o=a.db"], "OUTPUT=a.db"),
        (["--output=~/a.db", "--"], "OUTPUT=/home/someone/a.db"),
        (["--max-size", "1.5gb", "--hash"], "MAX_SIZE=1.5gb"),
        (["--max-size=0"], "MAX_SIZE=0"),
        (["--detail", "FULL"], "DETAIL=FULL"),
        (["--hash"], "HASH=1"),
    ],
)
def test_options_as_people_type_them(tmp_path, options, expected):
    done = run(tmp_path, *options, "env", environment={"HOME": "/home/someone"})
    assert f"DUALPROF_{expected}" in done.stdout.splitlines()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "name the program"),
        ("-o a.db --", "name the program"),
        ("-o -- true", "needs a value"),
        ("-o --hash true", "needs a value"),
        ("-o . true", "is a folder"),
        ("-o new/ true", "is a folder"),
        ("--max-size -5 true", "such as 500M"),
        ("--detail all true", "expected full"),
        ("--fast true", "no option --fast"),
    ],
)
def test_bad_options_get_one_line(tmp_path, arguments, words):
    (message,) = run(tmp_path, *arguments.split(), status=2).stderr.splitlines()
    assert words in message


@both_runtimes
def test_patterns_and_spaces_in_paths(tmp_path, compiler):
    folder = tmp_path / "my: work"
    folder.mkdir()
    (folder / "an app").symlink_to(program("rank.c", compiler))
    done = run(folder, "-o", "new one/%h %r %p 5%%.db", "./an app", 4, environment={"PMIX_RANK": 7})
    (path,) = (folder / "new one").iterdir()
    with dualprof.open(path) as trace:
        found = trace.run().summary()
    assert path.name == f"{socket.gethostname()} 7 {found.processes[0].pid} 5%.db"
    assert (region_count(found), found.processes[0].command, done.stdout) == (4, ("./an app", "4"), "")


def test_a_script_is_one_run_and_the_next_is_another(tmp_path):
    gcc, clang = program("rank.c", "gcc"), program("rank.c", "clang")
    script(tmp_path / "job.sh", f"#!/bin/sh\n'{gcc}' 1 & '{clang}' 20; wait; mkdir -p sub; cd sub; '{gcc}' $1\n")
    assert "recorded in" in run(tmp_path, "./job.sh", 300).stderr
    run(tmp_path, "./job.sh", 500)
    found = [summary(tmp_path, number) for number in (1, None)]
    assert [(each.run, len(each.processes), region_count(each)) for each in found] == [(1, 3, 321), (2, 3, 521)]
