"""Figures and sentences that the recorder could get wrong."""

import re
import resource
import shlex
import shutil
import sys

import pytest

import dualprof
from tests.support import jobs, offload
from tests.support.duties import line, program
from tests.support.jobs import QUIET, both_runtimes, messages, warnings_in
from tests.support.profiling import LIBRARY, cli, execute, record, summary


@both_runtimes
@pytest.mark.parametrize("around", ["range", "parallel", "teams", "task"])
def test_a_workers_wait_reaches_every_row_around_it(tmp_path, compiler, around):
    record([program("waits.c", compiler), around], tmp_path, {"KMP_TEAMS_THREAD_LIMIT": 2})
    rows = [row for row in summary(tmp_path).constructs if row.kind in ("range", "parallel", "teams", "task")]
    waits = {row.line: row.wait_ns for row in rows}
    inner, middle, outer = (waits[line("waits.c", marker)] for marker in ("uneven", around, "outer"))
    assert 50e6 < inner <= middle <= outer < 2 * inner


@both_runtimes
def test_waiting_for_another_iteration_is_waiting(tmp_path, compiler):
    record([program("waits.c", compiler), "ordered"], tmp_path)
    found = summary(tmp_path)
    [row] = [row for row in found.constructs if row.name == "ordered depend"]
    assert (row.line, row.count >= 19, row.wait_ns == row.total_ns > 0) == (line("waits.c", "sink"), True, True)
    assert found.breakdown.waiting_ns >= row.wait_ns // 2 - 1000


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_a_deep_nest_keeps_all_its_indices(tmp_path, runtime):
    command = [program("deep_nest.c", "gcc")]
    preload = {"LD_PRELOAD": f"{LIBRARY} {runtime}.so.{1 if runtime == 'libgomp' else 5}"}
    assert execute(command, tmp_path, preload).stdout == execute(command, tmp_path).stdout
    found = summary(tmp_path)
    assert "counts as work" in messages(found, "deep_nest")
    assert [row.count for row in found.constructs if row.kind == "loop"] == [1]


def test_equal_uploads_that_libgomp_merges_with_others_are_duplicates(tmp_path):
    offload.record_on("standin", "merged_acc.c", tmp_path, environment={"DUALPROF_HASH": 1})
    with dualprof.open(tmp_path / "trace.db") as trace:
        hashes = trace.run().query("SELECT count(*) FROM operations WHERE kind = 'upload' GROUP BY hash")
        assert sorted(count for (count,) in hashes) == [1, 30]


def test_the_warning_that_there_is_no_room_needs_none(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16_384, 16_384))

    record([jobs.program("rank.c"), 100], tmp_path, preexec_fn=limit)
    found = summary(tmp_path)
    assert "File too large" in messages(found, "totals_lost")
    assert not any(
        word in warning.message for warning in found.warnings for word in ("exact", "ran none", "disk", "rest on")
    )
    assert (found.breakdown.serial_ns, found.breakdown.unobserved_ns) == (0, found.wall_ns)
    text = cli(tmp_path, "summarize").stdout
    assert "serial" not in text
    assert re.search(r"not observable .* 100.0%", text)
    cli(tmp_path, "report")
    assert "</i>not observable<" in (tmp_path / "report.html").read_text()


def test_workers_of_multiprocessing_end_normally(tmp_path):
    library = jobs.program("early.c", "gcc", "-shared", "-fPIC")
    script = f"""
import ctypes, multiprocessing
def work(): ctypes.CDLL({str(library)!r})
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
"""
    record([sys.executable, "-c", script], tmp_path)
    assert summary(tmp_path).complete


@pytest.mark.parametrize("name", ["my run.db", "it's $HOME;.db", "a\nb\x1b'\\.db"])
def test_the_suggested_command_can_be_pasted(tmp_path, name):
    [said] = warnings_in(record([jobs.program("rank.c"), 3], tmp_path, {"DUALPROF_OUTPUT": name}))
    assert said.isprintable()
    command = said.split("`")[1].replace("dualprof", f"{shlex.quote(sys.executable)} -m dualprof", 1)
    assert "parallel" in execute(["bash", "-c", command], tmp_path).stdout


def test_run_says_when_nothing_was_recorded(tmp_path):
    assert "nothing was recorded" in cli(tmp_path, "run", "--", "true").stderr
    assert "nothing was recorded" in cli(tmp_path, "run", "--", "bash", "-c", "/bin/true; exit").stderr
    script = ["bash", "-c", '"$0" 1; exit', jobs.program("rank.c")]
    assert not cli(tmp_path, "run", "--", *script, environment=QUIET).stderr
    assert not record(["true"], tmp_path).stderr


def test_a_copy_of_the_library_alone_can_seal(tmp_path):
    (tmp_path / "a b").mkdir()
    copy = shutil.copyfile(LIBRARY, tmp_path / "a b" / "tool.so")
    execute([jobs.program("rank.c"), 3], tmp_path, {"ACC_PROFLIB": copy})
    assert (tmp_path / "trace.db").exists()
