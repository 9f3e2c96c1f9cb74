"""What the library borrows from the program, it leaves as it found."""

import os
import shutil
from pathlib import Path

import pytest

from dualprof import capabilities
from dualprof.model import Kind
from tests.support.duties import line, program
from tests.support.jobs import QUIET, both_runtimes, messages, warnings_in
from tests.support.profiling import WholeTimeline, counts, execute, record, summary, warning_codes


def output_alone(command, folder, **options):
    return execute(command, folder, **options).stdout


@pytest.mark.parametrize("kind", ["task", "undeferred", "copied", "depend", "parallel", "taskloop", "taskgroup"])
def test_recursion_takes_at_most_64_more_bytes_of_stack_a_level(tmp_path, kind):
    command = [program("deep.cpp"), kind]
    assert 0 <= int(record(command, tmp_path).stdout) - int(output_alone(command, tmp_path)) <= 64
    assert max(counts(summary(tmp_path), "task", "parallel").values()) == 200


def test_workers_never_call_the_programs_allocator(tmp_path):
    assert record([program("allocator.c")], tmp_path).stdout == "0\n"
    assert list(counts(summary(tmp_path), "critical").values()) == [20_000]


@both_runtimes
@pytest.mark.parametrize("how", ["closed", "next", "listing"])
def test_no_descriptor_of_ours_is_ever_seen(tmp_path, compiler, how):
    assert record([program("descriptors.c", compiler), how], tmp_path).stdout == "0\n"
    found = summary(tmp_path)
    assert (counts(found, "critical"), found.dropped_events) == (
        {("critical", line("descriptors.c", "critical")): 300_000},
        0,
    )


@pytest.mark.parametrize(("how", "folder"), [("all-used", "out"), ("renamed", "moved")])
def test_the_timeline_outlasts_a_full_table_and_a_renamed_folder(tmp_path, how, folder):
    done = record([program("descriptors.c"), how, "then"], tmp_path, {**QUIET, "DUALPROF_OUTPUT": "out/trace.db"})
    assert (done.stdout, done.stderr, os.listdir(tmp_path / folder)) == ("0\n", "", ["trace.db"])
    assert (WholeTimeline(tmp_path / folder).spans.kind == Kind.CRITICAL).sum() == 900_000


def test_the_timeline_goes_on_after_a_passing_failure_which_is_named(tmp_path):
    done = record([program("descriptors.c"), "none-allowed", "then"], tmp_path, QUIET)
    found = summary(tmp_path)
    assert len(warnings_in(done)) == 1
    assert "Too many open files" in messages(found, "timeline_gap")
    assert (sum(counts(found, "critical").values()), found.timeline_end_ns) == (900_000, found.wall_ns)
    assert 600_000 < found.dropped_events < 945_000  # an extent that is mapped already takes some
    kept = (WholeTimeline(tmp_path).spans.kind == Kind.CRITICAL).sum()
    assert kept == pytest.approx(900_000 - found.dropped_events / 3, rel=0.001)


@both_runtimes
@pytest.mark.parametrize("how", ["range", "range-stack", "range-nodefer", "jump", "jump-stack", "jump-nodefer"])
def test_handlers_that_come_in_or_jump_out(tmp_path, compiler, how):
    descriptor, cancellable, signals = record([program("handlers.c", compiler), how], tmp_path).stdout.split()
    assert (descriptor, cancellable) == ("3", "1")
    found = summary(tmp_path)
    assert counts(found, "critical") == {("critical", line("handlers.c", "critical")): 200_000}
    assert (WholeTimeline(tmp_path).spans.kind == Kind.CRITICAL).sum() == 200_000
    assert found.complete
    if how.startswith("range"):
        missing = int(signals) - counts(found, "range").get(("range", line("handlers.c", "handler")), 0)
        assert missing <= found.dropped_events <= 2 * missing
        assert ("signal_handler" in warning_codes(found)) == (missing > 0)


@pytest.mark.parametrize("arguments", [[], ["trap"]])
def test_floating_point_flags_and_traps(tmp_path, arguments):
    assert record([program("rounding.c", "gcc", "-lm"), *arguments], tmp_path).stdout == "0\n"
    assert sorted(counts(summary(tmp_path), "critical").values()) == [9, 30_000]


@both_runtimes
@pytest.mark.parametrize("ending", ["return", "_exit", "quick_exit"])
@pytest.mark.parametrize("who", ["thread", "deaf-thread", "timer", "children"])
def test_nothing_acts_after_the_end_and_the_trace_is_whole(tmp_path, compiler, who, ending):
    done = record([program("late.c", compiler), who, ending], tmp_path, QUIET, status=7)
    assert (done.stdout, done.stderr) == ("buffered" * (ending == "return"), "")
    assert os.listdir(tmp_path) == ["trace.db"]
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(tmp_path / "trace.db", tmp_path / "elsewhere")
    found = summary(tmp_path / "elsewhere")
    assert (sum(counts(found, "critical").values()), found.complete) == (200_000, True)


def test_the_tool_slot_is_left_to_archer(tmp_path):
    command = [program("race_free.c", "clang", "-fsanitize=thread")]
    archer = Path(execute([capabilities.find_compiler("clang"), "-print-file-name=libarcher.so"], tmp_path).stdout)
    options = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1:atexit_sleep_ms=0", "LD_LIBRARY_PATH": archer.parent}
    done = record(command, tmp_path, {**options, **QUIET})
    assert done.stdout == output_alone(command, tmp_path, environment=options)
    assert done.stderr.splitlines() == warnings_in(done)
    assert "Archer" in messages(summary(tmp_path), "other_tool")
