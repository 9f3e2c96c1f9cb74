"""Damage costs only what it hit, and is reported."""

import json
import os
import shutil
import sqlite3

import pytest

from dualprof.model.format import dp, ffi
from tests.support.profiling import WholeTimeline, counts, summary, warning_codes
from tests.support.storage import (
    assert_refused,
    chunks_of,
    command,
    names_in,
    only_spool,
    overwrite,
    record_rounds,
    regions_by_run,
    sql,
)

ROUNDS = 10_000
PAGE = 4096


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A folder with a spool of several blocks, and beneath it `sealed` with the same as a trace."""
    folder = tmp_path_factory.mktemp("whole")
    record_rounds(folder, ROUNDS, "kill")
    shutil.copytree(folder / "trace.db.parts", folder / "sealed" / "trace.db.parts")
    assert "damaged" not in warning_codes(summary(folder / "sealed"))
    return folder


@pytest.fixture
def spool(whole, tmp_path):
    shutil.copytree(whole / "trace.db.parts", tmp_path / "trace.db.parts")
    return only_spool(tmp_path)


@pytest.fixture
def trace(whole, tmp_path):
    return shutil.copy(whole / "sealed" / "trace.db", tmp_path / "trace.db")


def assert_only_second_block_is_lost(folder, whole):
    [(lost, start_tick, end_tick)] = sql(
        whole / "sealed" / "trace.db", "SELECT events, start_tick, end_tick FROM blocks WHERE sequence = 1"
    )
    before, after = summary(whole / "sealed"), summary(folder)
    assert "damaged" in warning_codes(after)
    assert (after.events, after.dropped_events) == (before.events - lost, lost)
    assert counts(after) == counts(before)
    good, damaged = WholeTimeline(whole / "sealed"), WholeTimeline(folder)
    start, end = (tick * good.process.ns_per_tick for tick in (start_tick, end_tick))
    outside = [
        sorted(spans.start[(spans.start < start - 1) | (spans.start > end + 1)].tolist())
        for spans in (good.spans, damaged.spans)
    ]
    assert outside[0] == outside[1]


@pytest.mark.parametrize("offset", [0, 8, 12, 24, 32, 48, 5000], ids=lambda offset: f"byte {offset}")
def test_a_damaged_block_of_a_spool(spool, whole, tmp_path, offset):
    start, _ = chunks_of(spool.read_bytes(), dp.DP_CHUNK_BLOCK)[1]
    overwrite(spool, start + offset, b"\xa5\x5a")
    assert_only_second_block_is_lost(tmp_path, whole)


def test_a_spool_that_is_cut_between_blocks(spool, tmp_path):
    os.truncate(spool, chunks_of(spool.read_bytes(), dp.DP_CHUNK_BLOCK)[1][1])
    found = summary(tmp_path)
    assert "damaged" in warning_codes(found)
    assert list(counts(found, "parallel").values()) == [ROUNDS]


@pytest.mark.parametrize("chunk_type", [dp.DP_CHUNK_NOTES, dp.DP_CHUNK_SLOT], ids=["notes", "slot"])
def test_the_loss_of_any_other_chunk_is_reported(spool, tmp_path, chunk_type):
    overwrite(spool, chunks_of(spool.read_bytes(), chunk_type)[0][0], bytes(32))
    found = summary(tmp_path)
    assert "damaged" in warning_codes(found)
    assert found.events > ROUNDS


def test_a_damaged_note_costs_only_itself(spool, whole, tmp_path):
    overwrite(spool, spool.read_bytes().index(b"command\0"), b"?")
    found = summary(tmp_path)
    assert "damaged" in warning_codes(found)
    assert found.processes[0].command == ()
    assert counts(found) == counts(summary(whole / "sealed"))


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE blocks SET words = zeroblob(length(words))",
        "UPDATE blocks SET words = substr(words, 1, 1001)",
        "UPDATE blocks SET words = 'text'",
        "UPDATE blocks SET start_tick = -5",
        "UPDATE blocks SET events = 1e18",
        "DELETE FROM blocks",
    ],
)
def test_a_damaged_row_of_a_trace(trace, whole, tmp_path, change):
    sql(trace, f"{change} WHERE sequence = 1")
    assert_only_second_block_is_lost(tmp_path, whole)


def test_a_lost_page_within_a_block(trace, whole, tmp_path):
    [(words,)] = sql(trace, "SELECT words FROM blocks WHERE sequence = 1")
    mark = b"findable"
    sql(trace, "UPDATE blocks SET words = ? WHERE sequence = 1", bytes(60000) + 2 * mark + words)
    overwrite(trace, trace.read_bytes().index(mark) // PAGE * PAGE, bytes(PAGE))
    with pytest.raises(sqlite3.DatabaseError, match="malformed"):
        sql(trace, "SELECT words FROM blocks WHERE sequence = 1")
    assert_only_second_block_is_lost(tmp_path, whole)


def test_a_lost_index_costs_nothing(trace, whole, tmp_path):
    [(page,)] = sql(trace, "SELECT rootpage FROM sqlite_master WHERE name = 'blocks_in_order'")
    overwrite(trace, (page - 1) * PAGE, bytes(PAGE))
    assert len(WholeTimeline(tmp_path).spans) == len(WholeTimeline(whole / "sealed").spans)


def field_at(name):
    return ffi.offsetof("struct dp_process", name)


BAD_HEADERS = {
    "empty": lambda spool: os.truncate(spool, 0),
    "short": lambda spool: os.truncate(spool, 100),
    "magic": lambda spool: overwrite(spool, 0, b"junk"),
    "host": lambda spool: overwrite(spool, field_at("host"), b"\xff"),
    "run key": lambda spool: overwrite(spool, field_at("run_key"), b"?"),
    "newer": lambda spool: overwrite(spool, field_at("version"), b"\x63\0\0\x63"),
}


@pytest.mark.parametrize("spoil", BAD_HEADERS.values(), ids=BAD_HEADERS)
def test_an_unreadable_spool_troubles_no_later_run(tmp_path, spoil):
    trace = tmp_path / "trace.db"
    record_rounds(tmp_path, 1, "kill")
    spool = only_spool(tmp_path)
    spoil(spool)
    assert_refused(command("summarize", trace), spool.name)
    record_rounds(tmp_path, 2)
    assert regions_by_run(trace) == [2]
    assert spool.name not in command("summarize", trace).stdout
    assert spool.name in command("runs", trace).stderr


def test_an_unreadable_rank_is_reported_with_its_job_until_that_is_dropped(tmp_path):
    trace = tmp_path / "trace.db"
    job = {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2, "SLURM_NNODES": 1}
    record_rounds(tmp_path, 1, "kill", SLURM_PROCID=0, **job)
    spool = only_spool(tmp_path)
    os.truncate(spool, 100)
    record_rounds(tmp_path, 2, SLURM_PROCID=1, **job)
    record_rounds(tmp_path, 3)
    for run, expected in ((1, True), (2, False)):
        warnings = json.loads(command("summarize", trace, "--run", run, "--format", "json").stdout)["warnings"]
        assert any(spool.name in warning["message"] for warning in warnings) == expected
    assert command("runs", trace, "--keep", 1).status == 0
    assert names_in(tmp_path) == ["trace.db"]


def test_strangers_among_the_spools_are_passed_over(tmp_path):
    record_rounds(tmp_path, 4, "kill")
    parts = tmp_path / "trace.db.parts"
    os.mkfifo(parts / "fifo.spool")
    (parts / "folder.spool").mkdir()
    (parts / "loop.spool").symlink_to("loop.spool")
    (parts / "notes.txt").write_text("mine")
    assert regions_by_run(tmp_path / "trace.db") == [4]
    assert names_in(parts) == ["fifo.spool", "folder.spool", "loop.spool", "notes.txt"]
