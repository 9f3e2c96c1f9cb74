"""Version 2 packs blocks, and version 3 samples too. The kept traces are never recorded again.

version2/trace.db is `mixture 40` under clang, and version3/trace.db is `mixture 400` under GCC, sampled at 5 kHz.
"""

import gzip
from pathlib import Path

import numpy as np
import pytest

import dualprof
from dualprof.model.format import dp
from dualprof.store.samples import records_in
from dualprof.store.sealing import unpack
from tests.support.profiling import WholeTimeline, counts, execute, record, summary, warning_codes
from tests.support.storage import PROGRAMS, program, record_rounds, regions_by_run, sql
from tests.support.toolchains import ROOT, build


def kept(version, folder):
    folder.mkdir(exist_ok=True)
    content = (Path(__file__).parent / f"version{version}" / "trace.db.gz").read_bytes()
    (folder / "trace.db").write_bytes(gzip.decompress(content))
    return folder / "trace.db"


def latest_blocks(trace):
    query = "SELECT words FROM blocks WHERE process = (SELECT max(id) FROM processes) ORDER BY thread, sequence"
    return [np.frombuffer(words, np.int64) for (words,) in sql(trace, query)]


def test_the_kept_trace_of_version_2(tmp_path):
    trace = kept(2, tmp_path)
    found, timeline = summary(tmp_path), WholeTimeline(tmp_path)
    assert (found.complete, found.wall_ns, found.events, found.dropped_events) == (True, 14123158, 2795, 0)
    assert counts(found, "parallel", "lock") == {("parallel", 34): 40, ("lock", 38): 160}
    spans, fields = timeline.spans, timeline.fields
    assert (len(spans), (spans.end - spans.start).sum(), spans.site.sum()) == (1120, 48144966, 9640)
    assert (len(fields), fields.value.sum()) == (193, 11348737071821303)
    record_rounds(tmp_path, 4)
    assert regions_by_run(trace) == [40, 4]


def test_the_kept_trace_of_version_3(tmp_path):
    trace = kept(3, tmp_path)
    found, samples = summary(tmp_path), np.concatenate([records_in(*row) for row in latest_samples(trace)])
    assert (found.complete, found.wall_ns, found.events, found.dropped_events) == (True, 30387292, 27601, 0)
    assert counts(found, "parallel", "lock") == {("parallel", 34): 400, ("lock", 38): 1600}
    assert [samples[name].sum() for name in ("tick", "user_us", "frame")] == [4895218974, 19800, 7424]
    assert dualprof.open(trace).run().hotspots().samples == 101
    record_rounds(tmp_path, 4)
    assert regions_by_run(trace) == [400, 4]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_spool_gives_the_same_words_to_both_versions(tmp_path, compiler):
    record([program("mixture", compiler), 300, "kill"], tmp_path, {"DUALPROF_DETAIL": "full"}, status=-9)
    old, new = kept(1, tmp_path / "old"), tmp_path / "trace.db"
    execute(["cp", "-r", "trace.db.parts", "old"], tmp_path)
    assert summary(tmp_path).constructs == summary(old.parent).constructs
    assert [sql(trace, "PRAGMA user_version") for trace in (old, new)] == [[(1,)], [(3,)]]
    plain, packed = latest_blocks(old), latest_blocks(new)
    assert [unpack(block).tolist() for block in packed] == [block.tolist() for block in plain]
    assert sum(map(len, packed)) < sum(map(len, plain)) / 2


def latest_samples(trace):
    return sql(trace, "SELECT records, count FROM samples WHERE process = (SELECT max(id) FROM processes) ORDER BY id")


def test_a_spool_gives_the_same_samples_packed_and_plain(tmp_path):
    record([program("mixture", "gcc"), 3000, "kill"], tmp_path, {"DUALPROF_SAMPLE": "5kHz"}, status=-9)
    old, new = kept(2, tmp_path / "old"), tmp_path / "trace.db"
    execute(["cp", "-r", "trace.db.parts", "old"], tmp_path)
    assert summary(tmp_path).constructs == summary(old.parent).constructs
    plain, packed = latest_samples(old), latest_samples(new)
    assert [records_in(*row).tobytes() for row in packed] == [records for records, _ in plain]
    assert 0 < sum(len(records) for records, _ in packed) < sum(len(records) for records, _ in plain)


@pytest.mark.parametrize("damage", ["records = substr(records, 9)", "records = x''", "count = count + 1"])
def test_damaged_packed_samples_are_counted(tmp_path, damage):
    trace = kept(3, tmp_path)
    sql(trace, f"UPDATE samples SET {damage} WHERE id = 1")
    [(lost, left)] = sql(trace, "SELECT sum(count * (id = 1)), sum(count * (id > 1)) FROM samples")
    found = dualprof.open(trace).run().hotspots()
    assert (found.samples, f"{lost} damaged sample" in str(found.warnings)) == (left, True)


@pytest.mark.parametrize("count", [-1, 5, 1 << 50])
def test_a_wrong_length_under_a_right_checksum_is_damage(tmp_path, count):
    trace = kept(2, tmp_path)
    [(row, events, content)] = sql(trace, "SELECT id, events, words FROM blocks ORDER BY events DESC LIMIT 1")
    words = np.frombuffer(content, np.int64).copy()
    words[0] = count << dp.DP_VALUE_SHIFT | dp.DP_PACKED
    sql(trace, "UPDATE blocks SET words = ?, checksum = ? WHERE id = ?", words.tobytes(), int(words.sum()), row)
    found = summary(tmp_path)
    assert ("damaged" in warning_codes(found), found.dropped_events) == (True, events)


def fuzz(cases):
    flags = ("-Icsrc", "-Idualprof/include", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    fuzzer = build(PROGRAMS / "fuzz_packing.c", "clang", ROOT / "csrc/seal/packing.c", *flags)
    return execute([fuzzer, cases], ROOT, {"ASAN_OPTIONS": "detect_leaks=0"}).stdout.split()


def test_any_words_come_back_and_no_damage_harms_the_decoder():
    """The hash pins the coding, which is part of the format."""
    assert fuzz(5000) == ["729b2a404d39df66", "4063"]


@pytest.mark.optin
def test_the_same_for_longer():
    assert 500_000 < int(fuzz(1_000_000)[1]) < 1_000_000
